"""Location of the on-disk caches, with a fallback for a read-only home directory."""

import atexit
import functools
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path


def get_cache_path(*parts: str) -> Path:
    """Return the path of a cache entry.

    Parameters
    ----------
    *parts : str
        Components of the entry's path relative to the cache directory.

    Returns
    -------
    Path
        A path under `ONCOBENCH_CACHE` or, by default, the user's cache directory. If the entry is
        absent there and that directory is not writable, a path under a private temporary directory.
    """
    directory = _get_configured_directory()
    if directory.joinpath(*parts).exists() or _ensure_writable(directory):
        return directory.joinpath(*parts)
    return _create_fallback_directory().joinpath(*parts)


def get_writable_cache_directory(name: str) -> Path:
    """Return a writable directory for a library's cache.

    Parameters
    ----------
    name : str
        Name of the subdirectory.

    Returns
    -------
    Path
        A subdirectory of the cache directory or, if that is not writable, of the fallback.

    Raises
    ------
    OSError
        If no temporary directory is writable either.
    """
    directory = _get_configured_directory() / name
    return directory if _ensure_writable(directory) else _create_fallback_directory() / name


def _get_configured_directory() -> Path:
    if directory := os.getenv("ONCOBENCH_CACHE"):
        return Path(directory).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("oncobench")


def _ensure_writable(directory: Path) -> bool:
    """Create `directory` if it is missing, and return whether a file can be created in it."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError:
        return False
    return True


@functools.cache
def _create_fallback_directory() -> Path:
    """Return a temporary directory that only this user can access.

    Its name is fixed, so that workers and later commands share it. It holds patient data and
    compiled code, so an existing directory is rejected unless it is private to this user.
    """
    if hasattr(os, "getuid"):
        directory = Path(tempfile.gettempdir(), f"oncobench-cache-{os.getuid()}")
        with suppress(OSError):
            directory.mkdir(mode=0o700, exist_ok=True)
            status = directory.lstat()
            is_private = status.st_uid == os.getuid() and not status.st_mode & 0o077
            if is_private and stat.S_ISDIR(status.st_mode):
                return directory
    directory = Path(tempfile.mkdtemp(prefix="oncobench-cache-"))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory
