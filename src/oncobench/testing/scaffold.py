"""Creation of a working plugin file from a template."""

import re
from pathlib import Path

from oncobench.errors import InputError
from oncobench.plugins.discovery import TEMPLATE_DIRECTORY, discover_plugins, normalize_plugin_name

_RESERVED_NAMES = ("all", "none")


def write_plugin(kind: str, name: str, registry: Path) -> Path:
    """Write a new plugin file.

    Parameters
    ----------
    kind : {"dataset", "featurizer", "selector", "model"}
    name : str
        The plugin's name. It is normalized first.
    registry : Path
        The plugin directory, which is created if necessary.

    Returns
    -------
    Path
        The new file.

    Raises
    ------
    InputError
        If the name is invalid or taken, or the file cannot be written.
    """
    name = normalize_plugin_name(name.removesuffix(".py"))
    if not re.fullmatch(r"[a-z][a-z0-9-]*", name) or name in _RESERVED_NAMES:
        raise InputError(
            f'"{name}" is not a valid plugin name. Use letters, digits and hyphens, starting '
            f"with a letter, and neither {' nor '.join(_RESERVED_NAMES)}."
        )
    directory = registry / f"{kind}s"
    existing = discover_plugins([registry] if directory.is_dir() else []).get_file(kind, name)
    if existing:
        raise InputError(
            f'The {kind} "{name}" exists already, in {existing.path}. Use another name.'
        )
    path = directory / f"{name.replace('-', '_')}.py"
    template = (TEMPLATE_DIRECTORY / f"{kind}.txt").read_bytes()
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(template)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return path
