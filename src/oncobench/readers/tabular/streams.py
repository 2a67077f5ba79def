"""Size-limited streams of a file's decompressed bytes and decoded text."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Buffer, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from oncobench.errors import InputError

MAX_BYTES = 100 << 30
MAX_COMPRESSION_RATIO = 300  # Real tables reach 100; gzip's maximum is about 1,000.
MAX_LINE_LENGTH = 64 << 20
DECOMPRESSION_ERRORS = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile)
_RATIO_EXEMPT_BYTES = 128 << 20
_SAMPLE_BYTES = 4 << 20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DECOMPRESSORS_BY_SIGNATURE: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}


class CorruptArchiveError(InputError):
    """A compressed file or tarball is truncated or corrupt."""


def check_size(path: Path, uncompressed_size: int, compressed_size: int) -> None:
    """Reject a file that is too large, or that expands like a decompression bomb.

    Parameters
    ----------
    path : Path
        File to name in the error.
    uncompressed_size, compressed_size : int
        Sizes in bytes of the part that has been read.

    Raises
    ------
    InputError
        If `MAX_BYTES` or `MAX_COMPRESSION_RATIO` is exceeded.
    """
    ratio_limit = max(_RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * compressed_size)
    if uncompressed_size > min(MAX_BYTES, ratio_limit):
        raise InputError(
            f"{path.name} exceeds the size limit of {MAX_BYTES >> 30} GB, or of "
            f"{MAX_COMPRESSION_RATIO} times its compressed size. If it is valid, decompress or "
            "split it."
        )


def check_cell_count(path: Path, n_cells: int, max_cells: int) -> None:
    """Reject a table that has too many cells.

    Parameters
    ----------
    path : Path
        File to name in the error.
    n_cells, max_cells : int
        Rows times columns, and their limit.

    Raises
    ------
    InputError
        If `n_cells` exceeds `max_cells`.
    """
    if n_cells > max_cells:
        raise InputError(f"{path.name} exceeds the limit of {max_cells:,} cells. Split it.")


class _SizeLimitedReader(io.RawIOBase):
    def __init__(self, path: Path, compressed: io.BufferedReader) -> None:
        self._path, self._compressed, self._bytes_read = path, compressed, 0
        self._stream = compressed
        for signature, decompress in _DECOMPRESSORS_BY_SIGNATURE.items():
            if re.match(signature, self._stream.peek(10)):
                self._stream = decompress(compressed)
                break

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        size = self._stream.readinto(buffer)
        self._bytes_read += size
        check_size(self._path, self._bytes_read, self._compressed.tell())
        return size


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """Open a file as a binary stream, decompressing it according to its first bytes.

    Parameters
    ----------
    path : Path
        Plain, gzip, bzip2 or xz file.

    Yields
    ------
    io.BufferedReader
        The decompressed bytes.

    Raises
    ------
    CorruptArchiveError
        If decompression fails.
    InputError
        If the file is unreadable or exceeds a size limit.
    """
    try:
        with path.open("rb") as compressed:
            size = path.stat().st_size
            check_size(path, size, size)
            yield io.BufferedReader(_SizeLimitedReader(path, compressed), 1 << 20)
    except DECOMPRESSION_ERRORS as error:
        raise CorruptArchiveError(
            f"{path} is corrupt or truncated ({error}). Copy it again."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror or error}. Check the path."
        ) from None


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Open a UTF-8, UTF-16 or Windows-1252 file as text with universal newlines.

    Parameters
    ----------
    path : Path
        Plain or compressed text file.

    Yields
    ------
    file object
        The decoded text.

    Raises
    ------
    InputError
        If the file is binary or a Git LFS pointer.
    """
    from charset_normalizer import from_bytes

    with open_bytes(path) as stream:
        sample = stream.read(_SAMPLE_BYTES)
    if sample.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    if len(sample) == _SAMPLE_BYTES:  # End the sample on a character boundary.
        sample = sample[: len(sample.rstrip(bytes(range(128, 256)))) // 2 * 2]
    # A 1-byte chunk disables the prose heuristics, which take valid UTF-8 tables for cp1252.
    match = from_bytes(sample, steps=1, chunk_size=1, threshold=100, cp_isolation=_ENCODINGS).best()
    if match is None or "\0" in str(match):
        raise InputError(f"{path} is not text. Save it as CSV or TSV in UTF-8, xlsx or Parquet.")
    encoding = match.encoding.replace("utf_8", "utf_8_sig")
    with open_bytes(path) as stream:
        yield io.TextIOWrapper(stream, encoding, errors="replace")


def iterate_lines(text: IO[str], path: Path) -> Iterator[str]:
    """Yield the lines of a stream without their terminators.

    Parameters
    ----------
    text : file object
        Stream from `open_text`.
    path : Path
        File to name in the error if a line exceeds `MAX_LINE_LENGTH`.

    Yields
    ------
    str
        The next line.
    """
    while line := text.readline(MAX_LINE_LENGTH):
        if len(line) == MAX_LINE_LENGTH:
            raise InputError(
                f"{path.name} has a line that exceeds the limit of {MAX_LINE_LENGTH >> 20} MB."
            )
        yield line.removesuffix("\n")


def read_lines(path: Path) -> list[str]:
    """Read the non-blank lines of a small text file.

    Parameters
    ----------
    path : Path
        Plain or compressed text file.

    Returns
    -------
    list of str
        Lines without surrounding whitespace.
    """
    with open_text(path) as text:
        return [line.strip() for line in iterate_lines(text, path) if line.strip()]


def read_key_values(path: Path) -> dict[str, str]:
    """Read the ``key: value`` lines of a cBioPortal meta file, case list or gene panel.

    Parameters
    ----------
    path : Path
        Text file. Lines without a colon are ignored.

    Returns
    -------
    dict of str to str
        Values by lowercase key.
    """
    parts = (line.partition(":") for line in read_lines(path))
    return {key.strip().lower(): value.strip() for key, colon, value in parts if colon}
