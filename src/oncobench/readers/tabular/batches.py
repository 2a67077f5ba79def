"""Batched reading of large tables, with lines split by Arrow instead of Python."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from oncobench.errors import InputError
from oncobench.readers.tabular.rows import (
    MAX_LINES_PER_CELL,
    NumberedRow,
    RowStream,
    is_non_data_row,
    pad_rows,
    split_rows,
)
from oncobench.readers.tabular.sheets import split_sheet
from oncobench.readers.tabular.streams import iterate_lines, open_text

_CHARACTERS_PER_BATCH = 4 << 20
_SHEET_ROWS_PER_BATCH = 1000


@dataclass(frozen=True)
class CellBatch:
    """Selected columns of consecutive data rows.

    Attributes
    ----------
    row_numbers : sequence of int of length n_rows
        One-based row numbers in the file.
    cells : pyarrow.StringArray of length n_rows * n_columns
        Cell texts in row-major order.
    """

    row_numbers: Sequence[int]
    cells: pa.Array

    def get_column(self, index: int) -> pa.Array:
        """Return one column of the batch.

        Parameters
        ----------
        index : int
            Index among the selected columns.

        Returns
        -------
        pyarrow.StringArray of length n_rows
            Cell texts.
        """
        n_columns = len(self.cells) // len(self.row_numbers)
        return self.cells.take(np.arange(index, len(self.cells), n_columns))


def read_batches(path: Path, stream: RowStream, columns: Sequence[int]) -> Iterator[CellBatch]:
    """Read the same rows as ``stream.rows``, a few megabytes at a time.

    Parameters
    ----------
    path : Path
        The file that `stream` was opened from.
    stream : RowStream
        Supplies the header, the delimiter and the first row number.
    columns : sequence of int
        Indices of the columns to return, in output order.

    Yields
    ------
    CellBatch
        At least one row each.

    Raises
    ------
    InputError
        If a row is too long, or the file is truncated.
    """
    if stream.delimiter is None:
        while rows := list(islice(stream.rows, _SHEET_ROWS_PER_BATCH)):
            yield _create_batch(rows, columns)
        return
    row_number = stream.first_row_number
    for text in _read_chunks(split_sheet(path)[0], row_number):
        if batch := _split_with_arrow(text, row_number, stream.delimiter, stream.header, columns):
            yield batch
            row_number += len(batch.row_numbers)
            continue
        numbered_lines = enumerate(text.split("\n"), row_number)
        rows = list(split_rows(numbered_lines, stream.delimiter, len(stream.header)))
        _check_truncation(rows, stream.header, path)
        if rows := list(pad_rows(rows, stream.header, path)):
            yield _create_batch(rows, columns)
        row_number += text.count("\n")


def _read_chunks(path: Path, first_line_number: int) -> Iterator[str]:
    """Yield chunks of complete lines that do not end inside a quoted cell."""
    with open_text(path) as file:
        lines = iterate_lines(file, path)
        next(islice(lines, first_line_number - 2, None), None)
        while text := file.read(_CHARACTERS_PER_BATCH):
            for line in islice(lines, MAX_LINES_PER_CELL):
                text += line + "\n"
                if '"' not in text or text.count('"') % 2 == 0:
                    break
            yield text


def _create_batch(rows: list[NumberedRow], columns: Sequence[int]) -> CellBatch:
    cells = chain.from_iterable(map(row.__getitem__, columns) for _, row in rows)
    return CellBatch([number for number, _ in rows], pa.array(list(cells), pa.string()))


def _split_with_arrow(
    text: str, first_row_number: int, delimiter: str, header: list[str], columns: Sequence[int]
) -> CellBatch | None:
    """Split a chunk by the fast path. Return None unless every line is one complete data row."""
    lines = pc.split_pattern(pa.array([text.removesuffix("\n")]), "\n").flatten()
    rows = pc.split_pattern(lines, delimiter)
    if pc.any(pc.not_equal(pc.list_value_length(rows), len(header))).as_py():
        return None
    cells = rows.flatten()
    if '"' in text:
        quoted = pc.starts_with(pc.ascii_ltrim(cells, " "), '"')
        if not quoted.equals(pc.ends_with(cells, '"')) or '""' in text:
            return None
        cells = pc.if_else(quoted, pc.ascii_trim(cells, '" '), cells)
    offsets = np.arange(0, len(cells), len(header))
    if _has_non_data_row(cells, offsets, header):
        return None
    row_numbers = range(first_row_number, first_row_number + len(rows))
    return CellBatch(row_numbers, cells.take(np.add.outer(offsets, columns).ravel()))


def _has_non_data_row(cells: pa.Array, offsets: NDArray[np.intp], header: list[str]) -> bool:
    """Apply `is_non_data_row` only to rows whose first cell could start such a row."""
    labels = cells.take(offsets)
    distinct = pc.unique(labels)
    non_ids = distinct.filter(pc.invert(pc.match_substring_regex(distinct, r"^\w*\d\w*$")))
    triggers = [label for label in non_ids.to_pylist() if is_non_data_row([label], header)]
    candidate_mask = np.asarray(pc.is_in(labels, pa.array([*triggers, header[0]], pa.string())))
    rows = (cells[offset : offset + len(header)] for offset in offsets[candidate_mask].tolist())
    return any(is_non_data_row(row.to_pylist(), header) for row in rows)


def _check_truncation(rows: list[NumberedRow], header: list[str], path: Path) -> None:
    """Reject an unterminated last row if it is the only short one; editors shorten many rows."""
    *previous_rows, (number, cells) = rows
    is_short = len(cells) < len(header) and not is_non_data_row(cells, header)
    if is_short and previous_rows and all(len(row) >= len(header) for _, row in previous_rows):
        raise InputError(
            f"{path.name} is truncated in row {number}, after {len(cells)} of {len(header)} "
            "cells. Copy the file again, or complete that row."
        )
