"""Downloads verified by SHA-256. If ``ONCOBENCH_MIRROR`` is set, no other host is contacted."""

import hashlib
import logging
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

from oncobench.cache_paths import get_cache_path
from oncobench.errors import InputError
from oncobench.readers.cache import stage_path

logger = logging.getLogger(__name__)

MAX_DOWNLOAD_BYTES = 20 << 30
_TIMEOUT_SECONDS = 5, 60  # Connect timeout and read timeout.


class DownloadError(InputError):
    """Every source of a file failed."""


@dataclass(frozen=True)
class Remote:
    """A published file.

    Parameters
    ----------
    name : str
        File name in the cache and in a mirror.
    sha256 : str or None
        Hexadecimal digest. None only for a file that its publisher rebuilds.
    urls : tuple of str
        Sources, tried in order.
    terms : str, default=""
        License or terms of use, logged after a download.
    """

    name: str
    sha256: str | None
    urls: tuple[str, ...]
    terms: str = ""


def download(remote: Remote, directory: Path | None = None) -> Path:
    """Download a file, unless a copy with the expected digest exists.

    Parameters
    ----------
    remote : Remote
        The file.
    directory : Path, optional
        Destination. By default, the cache.

    Returns
    -------
    Path
        The local file.

    Raises
    ------
    DownloadError
        If no source supplies a file with the expected digest.
    """
    target = directory / remote.name if directory else get_cache_path("downloads", remote.name)
    if target.is_file() and _has_expected_digest(target, remote):
        return target
    failures = []
    for source in _get_sources(remote):
        try:
            with stage_path(target) as temporary_path:
                _copy_source(source, temporary_path)
                if not _has_expected_digest(temporary_path, remote):
                    raise OSError("its SHA-256 does not match the pinned digest")
        except OSError as error:
            failures.append(f"  {source}: {error.strerror or error}")
        else:
            # Logged as a warning so that quiet=True does not hide the terms of use.
            logger.warning("Fetched %s. Terms: %s.", remote.name, remote.terms or "not stated")
            return target
    raise DownloadError(
        f"Could not download {remote.name} to {target.parent}:\n" + "\n".join(failures) + "\n"
        "Without internet access, set ONCOBENCH_MIRROR to a directory or URL that holds this file; "
        "`oncobench fetch --to DIR` builds one on a connected machine. "
        "The datasets breast and simulated need no download."
    )


def _get_sources(remote: Remote) -> list[str | Path]:
    mirror = os.getenv("ONCOBENCH_MIRROR")
    if not mirror:
        return list(remote.urls)
    if mirror.startswith(("http://", "https://")):
        return [f"{mirror.rstrip('/')}/{quote(remote.name)}"]
    directory = url2pathname(urlsplit(mirror).path) if mirror.startswith("file://") else mirror
    return [Path(directory).expanduser() / remote.name]


def _has_expected_digest(path: Path, remote: Remote) -> bool:
    if remote.sha256 is None:
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == remote.sha256


def _copy_source(source: str | Path, target: Path) -> None:
    if isinstance(source, Path):
        shutil.copyfile(source, target)
        return
    import pooch
    import requests

    try:
        with _DownloadProgress(target.name) as progress:
            fetch = pooch.HTTPDownloader(progress, chunk_size=1 << 16, timeout=_TIMEOUT_SECONDS)
            fetch(source, str(target), None)
    except (requests.ConnectionError, requests.Timeout) as error:
        raise OSError("the connection failed") from error


class _DownloadProgress:
    """Implements pooch's progress bar interface with rich, and enforces `MAX_DOWNLOAD_BYTES`."""

    total = 0

    def __init__(self, name: str) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn()
        console = Console(stderr=True)
        self._bar = Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal
        )
        self._task = self._bar.add_task(name, total=None)
        self._bytes_received = 0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def update(self, size: int) -> None:
        """Advance by `size` bytes."""
        self._bytes_received += size
        if max(self._bytes_received, self.total) > MAX_DOWNLOAD_BYTES:
            raise OSError(f"it exceeds the limit of {MAX_DOWNLOAD_BYTES >> 30} GB")
        self._bar.update(self._task, completed=self._bytes_received, total=self.total or None)

    def reset(self) -> None:
        """Restart the byte count."""
        self._bytes_received = 0

    def close(self) -> None:
        """Remove the bar."""
        if not self._bar.disable:
            self._bar.stop()
