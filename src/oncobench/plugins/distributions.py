"""Recognition of installed libraries, wherever they are installed."""

import importlib.metadata
import site
import sysconfig
from functools import cache
from pathlib import Path

_LIBRARY_DIRECTORIES = (
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
)
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


def is_local_file(file: str) -> bool:
    """Check whether a module can change without a change of version.

    Parameters
    ----------
    file : str

    Returns
    -------
    bool
        False in the standard library, in site-packages, and for a file of a distribution that is
        installed elsewhere, as on ``PYTHONPATH``. True for an editable install.
    """
    return not (_is_installed(Path(file)) or _is_installed(Path(file).resolve()))


def _is_installed(path: Path) -> bool:
    if any(path.is_relative_to(directory) for directory in _LIBRARY_DIRECTORIES):
        return True
    return any(
        entry.name.removesuffix(".py") in _list_installed_names(entry.parent)
        for entry in (path, *path.parents)
    )


@cache
def _list_installed_names(directory: Path) -> frozenset[str]:
    """List the top-level modules of the distributions that are installed in `directory`."""
    names: set[str] = set()
    for distribution in importlib.metadata.distributions(path=[str(directory)]):
        if record := distribution.read_text("RECORD"):
            entries = (line.partition(",")[0].partition("/")[0] for line in record.splitlines())
            names.update(entry.removesuffix(".py") for entry in entries)
        elif not _is_source_tree(directory):
            # System packages omit RECORD. So does the egg-info that a build leaves in a checkout.
            names.update((distribution.read_text("top_level.txt") or "").split())
            names.add((distribution.metadata.get("Name") or "").lower().replace("-", "_"))
    return frozenset(names - {"", ".."})


def _is_source_tree(directory: Path) -> bool:
    roots = (directory, directory.parent)
    return any((root / name).exists() for root in roots for name in _PROJECT_FILES)
