"""The cache of parsed datasets, keyed by their input files and by the readers' source."""

import functools
import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from oncobench.cache_paths import get_cache_path
from oncobench.cohort import Dataset
from oncobench.readers.codes import GENE_IDS_UNMAPPED
from oncobench.readers.format_1 import USES_FORMAT_1_RULES
from oncobench.readers.serialization import load_saved_dataset, save_dataset

logger = logging.getLogger(__name__)

# Smaller files are hashed by content, because some file systems have coarse timestamps.
_MAX_HASHED_BYTES = 1 << 20
# The packages and modules whose code and data tables determine a cached dataset.
_SOURCE_PATHS = ("readers", "cohort", "diagnostics.py")
_PACKAGE_DIRECTORY = Path(__file__).parents[1]


def compute_digest(*parts: object) -> str:
    """Hash values by their ``repr``.

    Parameters
    ----------
    *parts : object
        Values with a deterministic ``repr``.

    Returns
    -------
    str
        20 hexadecimal digits.
    """
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def compute_fingerprint(paths: Iterable[Path]) -> str:
    """Compute a digest that changes when one of the files does.

    Parameters
    ----------
    paths : iterable of Path
        Files, and directories to search recursively.

    Returns
    -------
    str
        Digest of each file's path, size, and content (below 1 MB) or timestamps.
    """
    files = [file for path in paths for file in (path, *sorted(path.rglob("*"))) if file.is_file()]
    return compute_digest(*map(_get_file_state, files))


@contextmanager
def stage_path(target: Path) -> Iterator[Path]:
    """Provide a temporary path that atomically replaces `target` if the block succeeds.

    Parameters
    ----------
    target : Path
        Final path of the file or directory. Its parent is created.

    Yields
    ------
    Path
        Where to create the file or directory.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as directory:
        yield Path(directory, target.name)
        Path(directory, target.name).replace(target)


def load_or_build(key: object, version: object, build: Callable[[], Dataset]) -> Dataset:
    """Load a dataset from the cache, or build and store it.

    Parameters
    ----------
    key : object
        Identifies the dataset, by its ``repr``.
    version : object
        Identifies its inputs. A new version replaces the stored one.
    build : callable
        Builds the dataset on a cache miss.

    Returns
    -------
    Dataset
        Memory-mapped from the cache, unless the cache is not writable.
    """
    version_digest = compute_digest(version, _compute_source_fingerprint(_PACKAGE_DIRECTORY))
    key = key, USES_FORMAT_1_RULES.get()
    entry = get_cache_path("cohorts", compute_digest(key), version_digest)
    if dataset := _load_entry(entry):
        return dataset
    dataset = build()
    if any(note.code == GENE_IDS_UNMAPPED for note in dataset.cohort.notes):
        return dataset  # The next call retries the download.
    try:
        _save_entry(dataset, entry)
    except OSError as error:
        logger.warning(
            "The cohort was not cached (%s). Set ONCOBENCH_CACHE to a writable directory.", error
        )
    return _load_entry(entry) or dataset


def cached(build: Callable[..., Dataset]) -> Callable[..., Dataset]:
    """Cache the result of a dataset plugin until the plugin's file changes.

    Parameters
    ----------
    build : callable
        Builder that reads only pinned downloads, and takes only keyword options.

    Returns
    -------
    callable
        The builder, cached separately for each set of options.
    """
    file = Path(build.__code__.co_filename)

    @functools.wraps(build)
    def build_cached(**options: Any) -> Dataset:
        if not file.is_file():
            return build(**options)
        key = str(file), build.__qualname__, sorted(options.items())
        return load_or_build(key, compute_fingerprint([file]), lambda: build(**options))

    return build_cached


def _get_file_state(file: Path) -> tuple[object, ...]:
    stat = file.stat()
    is_hashed = stat.st_size < _MAX_HASHED_BYTES and os.access(file, os.R_OK)
    content = hashlib.sha256(file.read_bytes()).digest() if is_hashed else None
    return str(file), stat.st_size, content or (stat.st_mtime_ns, stat.st_ctime_ns)


@functools.cache
def _compute_source_fingerprint(package_directory: Path) -> str:
    """Fingerprint every file under `_SOURCE_PATHS`, data tables included, except bytecode."""
    files = []
    for name in _SOURCE_PATHS:
        path = package_directory / name
        sources = [
            file
            for file in (path, *sorted(path.rglob("*")))
            if file.is_file() and file.parent.name != "__pycache__"
        ]
        if not sources:
            raise FileNotFoundError(
                f"{path} has no source file, so the cohort cache's key would not cover it. "
                f"Reinstall oncobench or, if it was renamed, update _SOURCE_PATHS in {__name__}."
            )
        files += sources
    return compute_digest(*map(_get_file_state, files))


def _load_entry(entry: Path) -> Dataset | None:
    with suppress(OSError, ValueError, EOFError):
        return load_saved_dataset(entry)
    return None


def _save_entry(dataset: Dataset, entry: Path) -> None:
    from filelock import FileLock

    entry.parent.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(entry.parent.with_suffix(".lock")):
        if _load_entry(entry):
            return
        shutil.rmtree(entry.parent, ignore_errors=True)
        with stage_path(entry) as directory:
            directory.mkdir(mode=0o700)  # It holds patient data.
            save_dataset(dataset, directory)
