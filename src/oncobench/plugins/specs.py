"""Plugin specs: `name:option=value:option=value`, in lists joined by `,`, `+` or `/`."""

import contextlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from oncobench.errors import InputError

_LIST_FILE_SUFFIXES = (".txt", ".csv", ".tsv")
_LITERALS = {"true": True, "false": False, "none": None}


def split_specs(text: str) -> list[str]:
    """Split a comma-separated list of specs.

    Parameters
    ----------
    text : str
        An item that starts with ``option=`` continues the previous spec, so ``a,b:x=1,y=2`` has
        two specs.

    Returns
    -------
    list of str
    """
    normalized = re.sub(r",\s*(?=[\w.-]+=)", ":", text)
    return [spec.strip() for spec in normalized.split(",") if spec.strip()]


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """Parse one spec.

    Parameters
    ----------
    spec : str
        A value is a number, true, false, none, a list joined by ``;``, or else a string.

    Returns
    -------
    name : str
    options : dict
        Hyphens in option names become underscores.

    Raises
    ------
    InputError
        If a colon is not followed by ``option=``, or an option is repeated.
    """
    name, *assignments = re.split(r":(?=\s*[\w.-]+\s*=)", spec.strip())
    if ":" in name:
        raise InputError(f'Cannot parse "{spec}". Write options as name:option=value:option=value.')
    options: dict[str, Any] = {}
    for key, text in (assignment.split("=", 1) for assignment in assignments):
        option = normalize_option_name(key)
        if option in options:
            raise InputError(f'"{spec}" sets {option} twice. List the plugin once for each value.')
        options[option] = _parse_value(text.strip())
    return name, options


def normalize_option_name(name: str) -> str:
    """Convert an option's name to its canonical form.

    Parameters
    ----------
    name : str

    Returns
    -------
    str
        With underscores for hyphens.
    """
    return name.strip().replace("-", "_")


def format_spec(name: str, options: Mapping[str, Any]) -> str:
    """Format the canonical spec, whose options are sorted by name.

    Parameters
    ----------
    name : str
    options : mapping of str to object

    Returns
    -------
    str
    """
    return ":".join([name, *(f"{key}={_format_value(options[key])}" for key in sorted(options))])


def read_list_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Replace each path of a .txt, .csv or .tsv file by the file's tokens, such as gene symbols.

    Parameters
    ----------
    options : mapping of str to object

    Returns
    -------
    dict

    Raises
    ------
    InputError
        If a file cannot be read.
    """
    return {
        key: _read_tokens(Path(value))
        if isinstance(value, str) and value.endswith(_LIST_FILE_SUFFIXES)
        else value
        for key, value in options.items()
    }


def _parse_value(text: str) -> Any:
    if ";" in text:
        return [item.strip() for item in text.split(";") if item.strip()]
    for number_type in (int, float):
        with contextlib.suppress(ValueError):
            return number_type(text)
    return _LITERALS.get(text.lower(), text)


def _format_value(value: object) -> str:
    if isinstance(value, list | tuple):
        return ";".join(map(_format_value, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _read_tokens(path: Path) -> list[str]:
    import charset_normalizer

    try:
        text = str(charset_normalizer.from_bytes(path.read_bytes()).best() or "")
    except OSError as error:
        raise InputError(f"Cannot read the list {path}: {error.strerror}.") from error
    return re.findall(r"""[^\s,;"'\ufeff]+""", re.sub(r"(?m)^#.*", "", text))
