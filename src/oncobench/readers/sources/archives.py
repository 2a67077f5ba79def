"""Extraction of tar and zip archives into the cache: size-limited, and without path traversal."""

import shutil
import stat
import tarfile
import zipfile
from collections.abc import Generator
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, NamedTuple

from filelock import FileLock

from oncobench.cache_paths import get_cache_path
from oncobench.errors import InputError
from oncobench.readers.cache import (
    compute_digest,
    compute_fingerprint,
    stage_path,
)
from oncobench.readers.tabular.streams import (
    DECOMPRESSION_ERRORS,
    CorruptArchiveError,
    check_size,
    open_bytes,
)

MAX_MEMBERS = 20_000
_ARCHIVE_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")


class _Member(NamedTuple):
    """An entry of an archive. `content` is None for a directory."""

    name: str
    size: int
    is_special: bool
    content: IO[bytes] | None


def is_archive(path: Path) -> bool:
    """Test whether a path is a zip archive, or a file that is named like a tarball.

    Parameters
    ----------
    path : Path
        Any path.

    Returns
    -------
    bool
    """
    if not (path.name.lower().endswith(_ARCHIVE_SUFFIXES) and path.is_file()):
        return False
    if path.suffix.lower() != ".zip":
        return True
    with open_bytes(path) as stream:  # Older pandas gave a zip's text member the zip's own name.
        return stream.read(2) == b"PK"


def list_data_files(directory: Path) -> list[Path]:
    """List the files below a directory, except hidden files and macOS resource forks.

    Parameters
    ----------
    directory : Path
        Directory to search recursively.

    Returns
    -------
    list of Path
        Sorted.
    """
    return [
        file
        for file in sorted(directory.rglob("*"))
        if file.is_file()
        and not any(p.startswith((".", "__MACOSX")) for p in file.relative_to(directory).parts)
    ]


def resolve_archive_path(path: Path) -> Path:
    """Translate a path that names an archive, or leads into one, to the extracted copy.

    Parameters
    ----------
    path : Path
        For example ``clinical.tar.gz/clinical.tsv`` or ``expression.csv.zip``.

    Returns
    -------
    Path
        The member. For an archive itself, its only file, or else the directory of its files.
        Any other path is unchanged.
    """
    if archive := next(filter(is_archive, path.parents), None):
        return resolve_archive_path(extract_archive(archive.resolve()) / path.relative_to(archive))
    if not is_archive(path):
        return path
    directory = extract_archive(path.resolve())
    files = list_data_files(directory)
    return files[0] if len(files) == 1 else directory


def extract_archive(archive: Path) -> Path:
    """Extract an archive into the cache, replacing any earlier version of it.

    Parameters
    ----------
    archive : Path
        Zip file, or plain or compressed tarball.

    Returns
    -------
    Path
        Directory of its files, reused while the archive is unchanged.

    Raises
    ------
    CorruptArchiveError
        If the archive is truncated or corrupt.
    InputError
        If it exceeds a limit, or has a link or a path outside its directory.
    """
    digests = compute_digest(str(archive)), compute_fingerprint([archive])
    directory = get_cache_path("studies", *digests)
    if directory.is_dir():  # A read-only cache cannot be locked.
        return directory
    directory.parents[1].mkdir(parents=True, exist_ok=True)
    with FileLock(directory.parent.with_suffix(".lock")):
        if not directory.is_dir():
            shutil.rmtree(directory.parent, ignore_errors=True)
            with stage_path(directory) as temporary_directory:
                temporary_directory.mkdir(mode=0o700)
                _extract_members(archive, temporary_directory)
    return directory


def is_unsafe_path(name: str) -> bool:
    """Test whether a path could escape its base directory, on POSIX or on Windows.

    Parameters
    ----------
    name : str
        Path from an archive or a meta file.

    Returns
    -------
    bool
        True if it has a root, a drive or a ".." component.
    """
    return any(
        path.anchor or ".." in path.parts for path in (PurePosixPath(name), PureWindowsPath(name))
    )


def _extract_members(archive: Path, directory: Path) -> None:
    is_zip = archive.suffix.lower() == ".zip"
    total_size = 0
    try:
        with closing((_read_zip if is_zip else _read_tarball)(archive)) as members:
            for n_members, member in enumerate(members, 1):
                total_size += member.size
                check_size(archive, total_size, archive.stat().st_size)
                if n_members > MAX_MEMBERS:
                    raise InputError(f"{archive.name} exceeds the limit of {MAX_MEMBERS:,} files.")
                if member.is_special or is_unsafe_path(member.name):
                    raise InputError(
                        f'{archive.name} holds "{member.name}", which is a link or lies outside '
                        "its directory. Archive the files again with regular files only."
                    )
                if member.content:
                    target = directory / member.name
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with target.open("wb") as file:
                        shutil.copyfileobj(member.content, file)
    except (tarfile.TarError, zipfile.BadZipFile, *DECOMPRESSION_ERRORS) as error:
        raise CorruptArchiveError(
            f"{archive} is corrupt or truncated ({error}). Copy it again."
        ) from None
    except (RuntimeError, OSError) as error:  # A password, or an unsupported compression method.
        raise InputError(f"Cannot extract {archive}: {error}. Extract it yourself.") from None


def _read_tarball(archive: Path) -> Generator[_Member]:
    with open_bytes(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
        for entry in tar:
            content = tar.extractfile(entry) if entry.isfile() else None
            yield _Member(entry.name, entry.size, not (entry.isfile() or entry.isdir()), content)
        while stream.read(1 << 20):  # Read to the end, where the checksum is verified.
            pass


def _read_zip(archive: Path) -> Generator[_Member]:
    with zipfile.ZipFile(archive) as zip_file:
        for entry in zip_file.infolist():
            name = entry.filename.replace("\\", "/")  # Windows PowerShell writes backslashes.
            is_link = stat.S_ISLNK(entry.external_attr >> 16)
            with zip_file.open(entry) as content:
                yield _Member(name, entry.file_size, is_link, None if name[-1:] == "/" else content)
