"""Parsing of calendar dates, for follow-up that is given as two dates."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime

import pandas as pd

from oncobench.readers.clinical.columns import ClinicalColumn

_TIME_OF_DAY = re.compile(r"[ t,]+\d{1,2}:\d\d.*")
_FILLER = re.compile(
    r"(?<=\d)(st|nd|rd|th)\b|\bof\b|\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|[年月日]"
)
_NUMERIC_FORMATS = {"dmy": "%d %m %y", "mdy": "%m %d %y", "ymd": "%y %m %d"}
_UNAMBIGUOUS_FORMATS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
_SPREADSHEET_EPOCH = date(1899, 12, 30).toordinal()
_SPREADSHEET_SERIAL = re.compile(r"([2-5]\d{4})(\.\d+)?")  # The years 1954 to 2064.


def is_date_column(column: ClinicalColumn) -> bool:
    """Test whether most values of a column are dates.

    Parameters
    ----------
    column : ClinicalColumn
        Unparsed column.

    Returns
    -------
    bool
        Numbers count as dates only under a name that contains "date".
    """
    cells = sorted(column.distinct_values)[:50]
    if "date" not in column.term:
        cells = ["" if re.fullmatch(r"[\d.]{1,7}", cell) else cell for cell in cells]
    return 2 * sum(bool(cell and _parse_date(cell)) for cell in cells) > len(cells)


def parse_date_columns(
    columns: Sequence[ClinicalColumn], date_order: str | None
) -> list[pd.Series[float]]:
    """Parse columns of dates that share one order of day, month and year.

    Parameters
    ----------
    columns : sequence of ClinicalColumn
        Columns without missing cells.
    date_order : {"dmy", "mdy", "ymd"} or None
        The order of all-numeric dates. By default, the only one that fits every cell.

    Returns
    -------
    list of Series
        Each column's dates, as day numbers.

    Raises
    ------
    InputError
        If a cell is not a date, or several orders fit and give different dates.
    """
    parsed = [[_parse_date(cell) for cell in column.casefolded] for column in columns]
    orders = [date_order] if date_order else list(_NUMERIC_FORMATS)
    for column, readings in zip(columns, parsed, strict=True):
        n_fitting = {order: sum(order in reading for reading in readings) for order in orders}
        orders = [order for order in orders if n_fitting[order] == max(n_fitting.values())]
        if any(invalid_mask := [orders[0] not in reading for reading in readings]):
            raise column.create_error(
                invalid_mask,
                f'"{column.get_first_cell(invalid_mask)}" is not a complete date in the same order '
                "as the other dates. Write it as YYYY-MM-DD, or leave the cell empty.",
            )
    # Nobody writes a two-digit year first with slashes or dots, where another order also fits.
    if len(orders) > 1 and any(column.cells.str.contains(r"\d[/.]\d").any() for column in columns):
        orders = [order for order in orders if order != "ymd"]
    for column, readings in zip(columns, parsed, strict=True):
        ambiguous_mask = [len({reading[order] for order in orders}) > 1 for reading in readings]
        if any(ambiguous_mask):
            choices = " or ".join(f'date_order = "{order}"' for order in orders)
            raise column.create_error(
                ambiguous_mask,
                f'"{column.get_first_cell(ambiguous_mask)}" is ambiguous: no date shows which '
                f"number is the day. Set {choices} in the task's settings.",
            )
    return [
        pd.Series([reading[orders[0]] for reading in readings], column.cells.index, dtype=float)
        for column, readings in zip(columns, parsed, strict=True)
    ]


def _parse_date(text: str) -> dict[str, int]:
    """Return the day number of lowercase `text` under each date order that fits it."""
    if serial := _SPREADSHEET_SERIAL.fullmatch(text):
        return dict.fromkeys(_NUMERIC_FORMATS, _SPREADSHEET_EPOCH + int(serial[1]))
    text = _FILLER.sub(" ", _TIME_OF_DAY.sub("", text))
    text = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1 \2 \3", text)
    tokens = [token if token.isdigit() else token[:3] for token in re.findall(r"\d+|[a-z]+", text)]
    if len(tokens) != 3:
        return {}
    text, year_code = " ".join(tokens), "%Y" if len(tokens[2]) == 4 else "%y"
    for date_format in _UNAMBIGUOUS_FORMATS:
        with suppress(ValueError):
            return dict.fromkeys(_NUMERIC_FORMATS, datetime.strptime(text, date_format).toordinal())
    days = {}
    for order, date_format in _NUMERIC_FORMATS.items():
        with suppress(ValueError):
            days[order] = datetime.strptime(text, date_format.replace("%y", year_code)).toordinal()
    return days
