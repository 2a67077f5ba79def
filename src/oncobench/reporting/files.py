"""Writing of reports, tables and figures to user-specified paths."""

from pathlib import Path

from oncobench.errors import InputError


def write_output(path: Path, content: str | bytes, *, private: bool = False) -> None:
    """Write a file, creating its parent directories.

    Parameters
    ----------
    path : Path
        Destination. An existing file is overwritten.
    content : str or bytes
        File content. A string is encoded as UTF-8.
    private : bool, default=False
        Whether to make the file accessible only to the user, before it has any content.

    Raises
    ------
    InputError
        If `path` is not writable.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if private and (path.is_file() or not path.exists()):
            path.touch(0o600)
            path.chmod(0o600)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Choose another path with `out` (--out)."
        ) from error
