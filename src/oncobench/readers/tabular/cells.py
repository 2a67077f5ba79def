"""Parsing of single cells: missing-value markers, numbers and column names."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from oncobench.errors import InputError

_MISSING_WORDS = (
    *("not available", "not applicable", "not evaluated", "not reported", "not assessed"),
    *("not allowed to collect", "unknown", "pending", "discrepancy", "missing", "null"),
)
MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "<na>", "#n/a", "-", "--", "'--", "–", "\u2014", ".", "?"}
    | {*_MISSING_WORDS, *(f"[{words}]" for words in (*_MISSING_WORDS, "completed"))}
)
AMBIGUOUS_MARK = "?"
"""Decimal mark under which both ``1.234`` and ``1,234`` are invalid."""

# "None" is a category in a text column, but a missing value in a numeric one.
_NUMERIC_MISSING_MARKERS = pa.array(sorted(MISSING_MARKERS | {"none", "inf", "-inf"}))
_COMMON_MISSING_MARKERS = pa.array(["", "NA"])
_GDC_PREFIX = re.compile(
    r"^(project|cases|demographic|diagnoses|exposures|follow_ups)\.(?=\w+_|gender|race)"
)
_MAX_EXAMPLE_LENGTH = 100
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$"
_AMBIGUOUS_NUMBER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"  # Decimal mark or thousands separator.
_NUMBER_PATTERNS_BY_MARK = {
    ".": r"^[+-]?([\d,]*\.\d+|\d{1,3}(,\d{3}){2,})$",
    ",": r"^[+-]?([\d.]*,\d+|\d{1,3}(\.\d{3}){2,})$",
}


def normalize_header(name: str) -> str:
    """Convert a column name to the key by which it is matched.

    Parameters
    ----------
    name : str
        Column name as written.

    Returns
    -------
    str
        The name in snake case, without punctuation or a GDC entity prefix.
    """
    return re.sub(r"[\W_]+", "_", _GDC_PREFIX.sub("", name.casefold())).strip("_")


def find_column_index(header: Sequence[str], names: Iterable[str]) -> int | None:
    """Find the first of several names in a header, by exact spelling and then by key.

    Parameters
    ----------
    header : sequence of str
        Column names as written.
    names : iterable of str
        Names to look for, in order of preference.

    Returns
    -------
    int or None
        Index into `header`, or None if no name matches.
    """
    keys = [normalize_header(cell) for cell in header]
    for name in names:
        if name in header:
            return header.index(name)
        if normalize_header(name) in keys:
            return keys.index(normalize_header(name))
    return None


def to_text(value: Any) -> str:
    """Convert a spreadsheet or DataFrame value to the text that a CSV file would hold.

    Parameters
    ----------
    value : object
        Any scalar.

    Returns
    -------
    str
        ``"7"`` for 7.0, an ISO date for a midnight datetime, and ``""`` for a missing value.
    """
    if isinstance(value, str):
        return value.strip()
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return date.isoformat(value)
    return str(value)


def detect_decimal_mark(cells: pa.Array) -> str | None:
    """Detect the decimal mark from the cells that are unambiguous.

    Parameters
    ----------
    cells : pyarrow.StringArray
        Cell texts.

    Returns
    -------
    {".", ","} or None
        None if the cells show neither mark, or both.
    """
    unambiguous = pc.filter(cells, pc.invert(pc.match_substring_regex(cells, _AMBIGUOUS_NUMBER)))
    marks = [
        mark
        for mark, pattern in _NUMBER_PATTERNS_BY_MARK.items()
        if pc.any(pc.match_substring_regex(unambiguous, pattern)).as_py()
    ]
    return marks[0] if len(marks) == 1 else None


def detect_ambiguous_decimal(cells: pa.Array, delimiter: str | None) -> str | None:
    """Detect whether ``1.234`` could mean 1234: among integers, with semicolons or tabs.

    Parameters
    ----------
    cells : pyarrow.StringArray
        Cell texts.
    delimiter : str or None
        The file's delimiter; None if it is not delimited text.

    Returns
    -------
    str or None
        `AMBIGUOUS_MARK` if it could, otherwise None.
    """
    if delimiter not in (";", "\t"):
        return None
    has_integers = pc.any(pc.match_substring_regex(cells, r"^\d+$")).as_py()
    return AMBIGUOUS_MARK if has_integers and detect_decimal_mark(cells) is None else None


def parse_numbers(
    cells: pa.Array, decimal: str | None
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Parse cell texts as numbers.

    Parameters
    ----------
    cells : pyarrow.StringArray of length n_cells
        Cell texts, with or without thousands separators.
    decimal : {".", ",", "?"} or None
        Decimal mark. With None, ``1,234`` is invalid; with `AMBIGUOUS_MARK`, so is ``1.234``.

    Returns
    -------
    values : ndarray of shape (n_cells,)
        NaN where a cell is missing, infinite or invalid.
    invalid_mask : ndarray of bool of shape (n_cells,)
        True where a cell is neither a number nor a missing-value marker.
    """
    if decimal in (".", None):
        with suppress(pa.ArrowInvalid):  # Fast path: several times faster on a clean file.
            values = _cast_to_float(_replace_with_null(cells, _COMMON_MISSING_MARKERS))
            return values, np.zeros(len(cells), bool)
    text = pc.ascii_lower(pc.utf8_trim_whitespace(cells))
    text = _normalize_numbers(_replace_with_null(text, _NUMERIC_MISSING_MARKERS), decimal)
    valid = pc.fill_null(pc.match_substring_regex(text, _NUMBER), True)
    return _cast_to_float(pc.if_else(valid, text, None)), ~valid.to_numpy(zero_copy_only=False)


def format_invalid_number(cell: str) -> str:
    """Explain why a cell is not a valid number, and how to fix it.

    Parameters
    ----------
    cell : str
        Text that `parse_numbers` flagged as invalid.

    Returns
    -------
    str
        The cause and the remedy.
    """
    if re.match(_AMBIGUOUS_NUMBER, cell):
        return (
            f'"{cell}" may have a decimal mark or a thousands separator. '
            'Set decimal = "," or decimal = "." for this file in the TOML.'
        )
    return f'"{cell}" is not a number. Correct it, or leave the cell empty if it is unknown.'


def format_examples(names: Iterable[str], limit: int = 5) -> str:
    """Quote the first few names for a message.

    Parameters
    ----------
    names : iterable of str
        Names to list.
    limit : int, default=5
        Maximum number to show.

    Returns
    -------
    str
        For example ``"A", "B" and 3 more``.
    """
    names = list(names)
    suffix = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(f'"{_truncate_text(name)}"' for name in names[:limit]) + suffix


def create_cell_error(file_name: str, row: object, column: str, problem: str) -> InputError:
    """Create an error that locates a cell.

    Parameters
    ----------
    file_name : str
        Name of the file or DataFrame.
    row : int
        One-based row number.
    column : str
        Column name as written.
    problem : str
        The cause and the remedy.

    Returns
    -------
    InputError
        The error, for the caller to raise.
    """
    return InputError(f'{file_name}, row {row}, column "{column}": {problem}')


def _truncate_text(text: str) -> str:
    return text if len(str(text)) <= _MAX_EXAMPLE_LENGTH else f"{text[:_MAX_EXAMPLE_LENGTH]}..."


def _replace_with_null(cells: pa.Array, markers: pa.Array) -> pa.Array:
    missing = pc.is_in(cells, markers)
    return pc.if_else(missing, None, cells) if pc.any(missing).as_py() else cells


def _cast_to_float(text: pa.Array) -> NDArray[np.float64]:
    values = pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)


def _normalize_numbers(text: pa.Array, decimal: str | None) -> pa.Array:
    """Remove thousands separators and use a decimal point. Ambiguous cells keep a comma."""
    text = pc.replace_substring(text, "−", "-")
    separators = {",": ".", ".": ","}.get(decimal or "", "") + " '\u00a0\u202f\u2019"
    pattern = rf"^[+-]?[1-9]\d{{0,2}}([{separators}]\d{{3}})+([.,]\d+)?$"
    grouped = pc.match_substring_regex(text, pattern)
    if pc.any(grouped).as_py():
        text = pc.if_else(grouped, pc.replace_substring_regex(text, f"[{separators}]", ""), text)
    with_point = pc.replace_substring(text, ",", ".")
    if decimal in (".", ","):
        return with_point
    ambiguous = pc.replace_substring(text, ".", ",") if decimal == AMBIGUOUS_MARK else text
    return pc.if_else(pc.match_substring_regex(text, _AMBIGUOUS_NUMBER), ambiguous, with_point)
