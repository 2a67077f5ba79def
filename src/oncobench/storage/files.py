"""Atomic writes, JSON files and content digests."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from oncobench.errors import CorruptFileError, WorkspaceError
from oncobench.serialization import to_jsonable


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Provide a temporary path that is renamed to `target` if the block raises no error.

    Parameters
    ----------
    target : Path
        The file to create or replace, or the directory to create. Its parents are created.

    Yields
    ------
    Path
        A path that does not exist yet, with the directory and suffix of `target`.

    Raises
    ------
    OSError
        If writing or renaming fails. `target` is then unchanged.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    # A sibling with another name, so that no search for `target.name` finds an incomplete file.
    temporary_path = target.with_name(f".partial-{uuid.uuid4().hex}{target.suffix}")
    try:
        yield temporary_path
        temporary_path.replace(target)
    except BaseException:
        with suppress(OSError):
            temporary_path.unlink()
        shutil.rmtree(temporary_path, ignore_errors=True)
        raise


def write_bytes(path: Path, content: bytes) -> None:
    """Write a workspace file atomically, unless it already has this content.

    Parameters
    ----------
    path : Path
        The file.
    content : bytes
        Its new content.

    Raises
    ------
    WorkspaceError
        If the file cannot be written.
    """
    try:
        if path.exists() and path.read_bytes() == content:
            return
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(content)
    except OSError as error:
        raise WorkspaceError(
            f"Cannot write {path}: {error.strerror}. Finished folds are kept. Free some space or "
            "make the directory writable, then run the same command again; or use another "
            "workspace (--workspace)."
        ) from error


def write_json(path: Path, value: object) -> None:
    """Write a workspace JSON file atomically.

    Parameters
    ----------
    path : Path
        The file.
    value : object
        Any value that `to_jsonable` accepts.
    """
    write_bytes(path, json.dumps(to_jsonable(value), ensure_ascii=False, allow_nan=False).encode())


def read_json(path: Path) -> Any:
    """Read a workspace JSON file.

    Parameters
    ----------
    path : Path
        The file.

    Returns
    -------
    object

    Raises
    ------
    CorruptFileError
        If the file is missing or is not valid JSON.
    """
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise CorruptFileError(path) from error


def read_record[T](path: Path, decode: Callable[[Any], T]) -> T:
    """Read a workspace JSON file as a typed record.

    Parameters
    ----------
    path : Path
        The file.
    decode : callable
        The record's `from_json`.

    Returns
    -------
    object
        The result of `decode`.

    Raises
    ------
    CorruptFileError
        If the file is missing or does not match the record's schema.
    """
    data = read_json(path)
    try:
        return decode(data)
    except (AttributeError, KeyError, TypeError) as error:
        raise CorruptFileError(path) from error


def compute_digest(value: object) -> str:
    """Hash a value's JSON form. Board ids and candidate keys are such digests.

    Parameters
    ----------
    value : object
        Any value that `to_jsonable` accepts. The order of a mapping's keys is ignored.

    Returns
    -------
    str
        Twelve hexadecimal digits.
    """
    return hashlib.sha256(json.dumps(to_jsonable(value), sort_keys=True).encode()).hexdigest()[:12]
