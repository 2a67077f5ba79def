"""The exceptions that oncobench raises. Each message gives the cause, its location and a remedy."""

import difflib
from collections.abc import Iterable, Sequence

_MAX_LISTED_NAMES = 40


class OncobenchError(Exception):
    """Base class of all errors. The command line prints the message and exits with status 2."""


class InputError(OncobenchError):
    """A file, name or setting is invalid."""


class PluginError(OncobenchError):
    """A plugin cannot be loaded, or violates its contract."""


class WorkspaceError(OncobenchError):
    """The workspace cannot be read or written."""


class CorruptFileError(WorkspaceError):
    """A workspace file is missing, truncated or does not match its schema.

    Parameters
    ----------
    path : path-like
        The file.
    """

    def __init__(self, path: object) -> None:
        super().__init__(
            f"{path} is missing or damaged. Run the same sweep again: it recomputes only the "
            "missing results."
        )


class UnsuitableError(OncobenchError, ValueError):
    """A plugin does not support these features. A sweep skips the candidate and reports why."""


def format_names(names: Sequence[object], max_count: int) -> str:
    """Join names for a message.

    Parameters
    ----------
    names : sequence
        The names, in display order.
    max_count : int
        Names beyond this count are replaced by an ellipsis.

    Returns
    -------
    str
    """
    return ", ".join(map(str, names[:max_count])) + (", ..." if len(names) > max_count else "")


def create_unknown_name_error(category: str, name: str, valid_names: Iterable[str]) -> InputError:
    """Create the error for an unknown name, with the closest match and the valid names.

    Parameters
    ----------
    category : str
        What the name refers to, such as "task".
    name : str
        The unknown name.
    valid_names : iterable of str
        The accepted names.

    Returns
    -------
    InputError
    """
    names = sorted(valid_names)
    names_by_key = {candidate.casefold(): candidate for candidate in names}
    matches = difflib.get_close_matches(name.casefold(), names_by_key, n=1)
    hint = f' Did you mean "{names_by_key[matches[0]]}"?' if matches else ""
    available = format_names(names, _MAX_LISTED_NAMES) or "none"
    return InputError(f'Unknown {category} "{name}".{hint} Available: {available}.')
