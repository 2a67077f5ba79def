"""Values in temporary files, whose arrays are memory-mapped and so shared by all processes."""

import mmap
import pickle
import uuid
from pathlib import Path
from typing import Any

from oncobench.errors import WorkspaceError

_ALIGNMENT_BYTES = 64


def dump_value(value: Any, directory: Path) -> str:
    """Pickle a value to a new file, with its array buffers out of band.

    Parameters
    ----------
    value : object
    directory : Path

    Returns
    -------
    str
        Path of the file.

    Raises
    ------
    WorkspaceError
        If the file cannot be written.
    """
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    views = [buffer.raw() for buffer in buffers]
    path = directory / uuid.uuid4().hex
    try:
        with path.open("wb") as file:
            pickle.dump((pickled, [view.nbytes for view in views]), file)
            for view in views:
                file.write(bytes(-file.tell() % _ALIGNMENT_BYTES))
                file.write(view)
    except OSError as error:
        raise create_write_error(error) from error
    return str(path)


def load_value(path: str) -> Any:
    """Unpickle a value, mapping its arrays copy-on-write.

    Parameters
    ----------
    path : str
        Output of `dump_value`.

    Returns
    -------
    object
        Writing to one of its arrays affects only this process.
    """
    with Path(path).open("rb") as file:
        pickled, sizes = pickle.load(file)
        offset = file.tell()
        mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    buffers = []
    for size in sizes:
        offset += -offset % _ALIGNMENT_BYTES
        buffers.append(mapped[offset : offset + size])
        offset += size
    return pickle.loads(pickled, buffers=buffers)


def create_write_error(error: OSError) -> WorkspaceError:
    """Describe a failure to write to the temporary directory.

    Parameters
    ----------
    error : OSError

    Returns
    -------
    WorkspaceError
    """
    return WorkspaceError(
        f"Cannot write the workers' temporary files: {error}. Finished folds are kept. Free some "
        "disk space or set TMPDIR to another directory, then run the same command again."
    )
