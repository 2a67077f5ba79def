"""Row-by-row reading of delimited text and spreadsheets, with delimiter and header detection."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, dropwhile, islice, takewhile
from pathlib import Path
from statistics import median_high

from oncobench.errors import InputError
from oncobench.readers.tabular.cells import MISSING_MARKERS, format_examples
from oncobench.readers.tabular.geo import (
    MATRIX_SHEET,
    SAMPLES_SHEET,
    is_metadata_line,
    parse_sample_table,
)
from oncobench.readers.tabular.sheets import select_sheet, split_sheet
from oncobench.readers.tabular.streams import iterate_lines, open_text
from oncobench.readers.tabular.workbooks import (
    SPREADSHEET_SUFFIXES,
    list_worksheets,
    read_worksheet_rows,
)

MAX_LINES_PER_CELL = 50
_SUMMARY_LABEL = re.compile(r"(?i)\s*((grand )?totals?|sum|mean|average|```\w*):?\s*$")
_NUMERIC = re.compile(r"\s*[+-]?[\d.,]+\s*$")
_DELIMITERS = "\t;,|"
_HEADER_SEARCH_ROWS = 25  # Comment lines do not count.

type NumberedRow = tuple[int, list[str]]
type _NumberedLine = tuple[int, str]


@dataclass(frozen=True)
class RowStream:
    """An open table: its header and an iterator over its data rows.

    Attributes
    ----------
    header : list of str
        Column names.
    first_row_number : int
        One-based number of the first row below the header.
    rows : iterator of (int, list of str)
        Number and cells of each data row, padded to the length of `header`.
    delimiter : str or None
        None for a spreadsheet.
    """

    header: list[str]
    first_row_number: int
    rows: Iterator[NumberedRow]
    delimiter: str | None


@contextmanager
def open_rows(
    path: Path, sheet: str | None = None, *, prefer_samples: bool = False
) -> Iterator[RowStream]:
    """Open a table, skipping titles, comments, blank rows and totals.

    Parameters
    ----------
    path : Path
        Delimited text, optionally compressed, a spreadsheet, or ``FILE/SHEET``.
    sheet : str, optional
        Worksheet name; by default, the first one with several columns. For a GEO series matrix,
        "matrix" or "samples".
    prefer_samples : bool, default=False
        Whether the default sheet of a GEO series matrix is "samples".

    Yields
    ------
    RowStream
        The header and the data rows.

    Raises
    ------
    InputError
        If the file is empty or unreadable.
    """
    path, sheet = split_sheet(path, sheet)
    if path.suffix.lower() in SPREADSHEET_SUFFIXES:
        yield _create_row_stream(read_worksheet_rows(path, sheet), path, None)
        return
    if path.is_dir():
        names = format_examples(sorted(file.name for file in path.iterdir()))
        raise InputError(
            f"{path} is a directory or an archive of several files: {names}. Name one of them, "
            'as in path = "download.zip/clinical.tsv".'
        )
    with open_text(path) as text:
        numbered_lines = enumerate(iterate_lines(text, path), 1)
        lines: Iterator[_NumberedLine] = (
            pair for pair in numbered_lines if pair[1].strip(_DELIMITERS + ' "')
        )
        first_lines = list(islice(lines, 1))
        lines = chain(first_lines, lines)
        if first_lines and is_metadata_line(first_lines[0][1]):
            sheet = sheet or (SAMPLES_SHEET if prefer_samples else MATRIX_SHEET)
            if select_sheet(path, sheet, (SAMPLES_SHEET, MATRIX_SHEET)) == SAMPLES_SHEET:
                metadata = takewhile(is_metadata_line, (line for _, line in lines))
                header, *rows = parse_sample_table(metadata, path)
                yield RowStream(header, 1, enumerate(rows, 1), None)
                return
            lines = (pair for pair in lines if not is_metadata_line(pair[1]))
        head = _read_head_lines(lines)
        delimiter = _detect_delimiter([line for _, line in head])
        yield _create_row_stream(split_rows(chain(head, lines), delimiter), path, delimiter)


def list_row_sheets(path: Path) -> list[str]:
    """List the values that the `sheet` of `open_rows` accepts.

    Parameters
    ----------
    path : Path
        Delimited text or a spreadsheet.

    Returns
    -------
    list of str
        Empty for a plain table.
    """
    if path.suffix.lower() in SPREADSHEET_SUFFIXES:
        return list_worksheets(path)
    with open_text(path) as text:
        return [SAMPLES_SHEET, MATRIX_SHEET] if is_metadata_line(text.read(20).lstrip()) else []


def split_rows(
    numbered_lines: Iterable[_NumberedLine], delimiter: str, n_columns: int = 0
) -> Iterator[NumberedRow]:
    """Split lines into cells. A quote that opens no well-formed cell is an ordinary character.

    Parameters
    ----------
    numbered_lines : iterable of (int, str)
        Line numbers and lines.
    delimiter : str
        Cell delimiter.
    n_columns : int, default=0
        Expected length of the first row; 0 if unknown.

    Yields
    ------
    tuple of (int, list of str)
        The number of the row's first line, and its cells.
    """
    source = iter(numbered_lines)
    lookahead: deque[_NumberedLine] = deque()

    def peek_lines() -> Iterator[str]:
        for offset in range(MAX_LINES_PER_CELL):
            if offset >= len(lookahead):
                lookahead.extend(islice(source, offset + 1 - len(lookahead)))
            if offset < len(lookahead):
                yield lookahead[offset][1] + "\n"

    while numbered_line := (lookahead.popleft() if lookahead else next(source, None)):
        number, line = numbered_line
        cells = line.split(delimiter)
        if '"' in line:
            reader = csv.reader(
                chain([line + "\n"], peek_lines()),
                delimiter=delimiter,
                skipinitialspace=True,
                strict=True,
            )
            try:
                parsed = next(reader)
            except csv.Error:
                parsed = None
            continuation = list(islice(lookahead, reader.line_num - 1))
            # Lines that are complete rows do not belong to a multi-line cell.
            spans_complete_rows = continuation and all(
                text.count(delimiter) + 1 >= n_columns > 0 for text in (line, continuation[0][1])
            )
            if parsed is None or spans_complete_rows:
                cells = _split_malformed_line(line, delimiter, n_columns)
            else:
                cells = parsed
                for _ in continuation:
                    lookahead.popleft()
        n_columns = len(cells)
        yield number, cells


def is_non_data_row(cells: list[str], header: list[str]) -> bool:
    """Test for a blank row, comment, footnote, totals row or repeated header.

    Parameters
    ----------
    cells : list of str
        The row.
    header : list of str
        Column names, which recur in concatenated files.

    Returns
    -------
    bool
        True if the row should be skipped.
    """
    label = cells[0].strip() if cells else ""
    if cells == header:
        return True
    if _SUMMARY_LABEL.match(label):
        # "Average" can be a patient's risk group, in which case the row holds other text.
        return not any(
            cell[:1].isalpha() and cell.casefold() not in MISSING_MARKERS for cell in cells[1:]
        )
    is_note = not label or label[0] == "#" or label.count(" ") > 1 or is_metadata_line(label)
    return is_note and not any(map(str.strip, cells[1:]))


def pad_rows(rows: Iterable[NumberedRow], header: list[str], path: Path) -> Iterator[NumberedRow]:
    """Drop non-data rows, and pad or trim the others to the length of the header.

    Parameters
    ----------
    rows : iterable of (int, list of str)
        Row numbers and cells.
    header : list of str
        Column names.
    path : Path
        File to name in the error.

    Yields
    ------
    tuple of (int, list of str)
        Number and cells of each data row.

    Raises
    ------
    InputError
        If a row has a value beyond the last column.
    """
    n_columns = len(header)
    for number, cells in rows:
        if is_non_data_row(cells, header):
            continue
        if any(map(str.strip, cells[n_columns:])):
            raise InputError(
                f"{path.name}, row {number} has {len(cells)} cells, but the header has "
                f"{n_columns}. Quote any cell that contains the delimiter."
            )
        yield number, cells if len(cells) == n_columns else (cells + [""] * n_columns)[:n_columns]


def _is_comment(line: str) -> bool:
    """Test for a comment line. A header whose first column is named "#" is not one."""
    return line.startswith(("#", '"#')) and not re.match(r'"?#"?[\t;,|]"?\w', line)


def _take_head[T](rows: Iterable[T], get_line: Callable[[T], str]) -> list[T]:
    """Take the first non-comment rows. Below the first of them, "#2" is a patient id."""
    table_rows = dropwhile(lambda row: _is_comment(get_line(row)), rows)
    data_rows = (
        row
        for row in table_rows
        if not _is_comment(get_line(row)) or re.match(r'"?#\d', get_line(row))
    )
    return list(islice(data_rows, _HEADER_SEARCH_ROWS))


def _read_head_lines(lines: Iterator[_NumberedLine]) -> list[_NumberedLine]:
    """Read the first non-comment lines. A single "#gene,..." line above numbers is the header.

    So is one below "##" lines, as in VEP's output.
    """
    lines = dropwhile(lambda pair: pair[1].startswith("##") and _is_comment(pair[1]), lines)
    head = list(islice(lines, 2))
    if len(head) == 2 and re.match(r"#\w", head[0][1]):
        delimiters = r"\t" if "\t" in head[0][1] else "[;,]"
        names, cells = (re.split(delimiters, line) for _, line in head)
        is_header = names[0] == "#Uploaded_variation" or any(map(_NUMERIC.match, cells))
        if len(names) == len(cells) > 1 and all(names) and is_header:
            head[0] = head[0][0], head[0][1][1:]
    return _take_head(chain(head, lines), lambda pair: pair[1])


def _detect_delimiter(head: list[str]) -> str:
    """Sniff each line separately, because titles and decimal commas mislead a joint estimate."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    unquoted = [re.sub(r'"[^"]*"|[\'"]', "", line[:2000]) for line in head]
    candidates = {"\t"}
    for line in unquoted:
        with suppress(csv.Error):
            candidates.add(sniffer.sniff(line, _DELIMITERS).delimiter)

    def count_per_line(delimiter: str) -> float:
        return median_high([line.count(delimiter) for line in unquoted] or [0])

    best = max(sorted(candidates, key=_DELIMITERS.index), key=count_per_line)
    # R's write.table delimits with spaces.
    return " " if count_per_line(" ") and not count_per_line(best) else best


def _split_malformed_line(line: str, delimiter: str, n_columns: int) -> list[str]:
    """Split a line that has an unbalanced quote. Its other cells may still be quoted."""
    with suppress(csv.Error):
        if len(cells := next(csv.reader([line], delimiter=delimiter))) == n_columns:
            return cells
    return [cell.strip().strip('"') for cell in line.split(delimiter)]


def _create_row_stream(rows: Iterator[NumberedRow], path: Path, delimiter: str | None) -> RowStream:
    rows = (row for row in rows if any(map(str.strip, row[1])))
    head = _take_head(rows, lambda row: "\t".join(row[1]))
    if not head:
        raise InputError(f"{path} is empty. It needs a header and at least one data row.")
    header_index = _find_header_index([cells for _, cells in head])
    (header_number, header), body = head[header_index], head[header_index + 1 :]
    first_row_number = body[0][0] if body else header_number + 1
    # R writes no header cell above its row names.
    is_one_cell_short = all(len(cells) == len(header) + 1 for _, cells in body)
    if is_one_cell_short and any(cells[-1].strip() for _, cells in body):
        header = ["", *header]
    header = [" ".join(name.split()) for name in header]
    return RowStream(header, first_row_number, pad_rows(chain(body, rows), header, path), delimiter)


def _find_header_index(head: list[list[str]]) -> int:
    """Find the first nearly full row that is not followed by a fuller row of column names."""
    n_filled = [sum(bool(cell.strip()) for cell in cells) for cells in head]
    min_filled = max(min(2, max(n_filled)), 0.6 * max(n_filled))
    for index, cells in enumerate(head[:-1]):
        next_row = head[index + 1]
        # Column names are not numeric, and do not recur further down their columns.
        later_rows = (row for row in head[index + 2 :] if row != next_row)
        recurs = any(
            name == cell != ""
            for row in later_rows
            for name, cell in zip(next_row, row, strict=False)
        )
        next_is_header = not recurs and not any(map(_NUMERIC.match, next_row))
        is_above_row_names = all(len(row) == len(cells) + 1 for row in head[index + 1 :])
        next_is_header &= not (is_above_row_names and n_filled[index] == len(cells) > 2)
        is_title = next_is_header and n_filled[index + 1] > n_filled[index] + (not cells[0].strip())
        has_blank_id_name = len(cells) == 2 and not cells[0].strip() and not next_is_header
        if (n_filled[index] >= min_filled or has_blank_id_name) and not is_title:
            return index
    return len(head) - 1
