"""In-memory tables of text that keep their row numbers for error messages."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd
import pyarrow as pa

from oncobench.errors import InputError, create_unknown_name_error
from oncobench.readers.tabular.cells import detect_decimal_mark, find_column_index, to_text
from oncobench.readers.tabular.frames import is_frame_file, list_frames, read_frame
from oncobench.readers.tabular.geo import MATRIX_SHEET, SAMPLES_SHEET
from oncobench.readers.tabular.h5ad import OBS_SHEET, X_SHEET
from oncobench.readers.tabular.rows import list_row_sheets, open_rows
from oncobench.readers.tabular.sheets import format_table_name
from oncobench.readers.tabular.workbooks import SPREADSHEET_SUFFIXES, load_worksheet

MAX_TABLE_CELLS = 50_000_000
MAX_TABLE_ROWS = 2_000_000
_DECIMAL_SAMPLE_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class TextTable:
    """A table whose cells are unparsed text.

    Attributes
    ----------
    file_name : str
        Name for messages.
    header : list of str
        Column names, possibly repeated.
    cells : DataFrame of shape (n_rows, n_columns)
        Indexed by one-based row number and by index into `header`.
    configured_decimal : str or None
        The user's ``decimal`` setting.
    delimiter : str or None
        None unless the source is delimited text.
    """

    file_name: str
    header: list[str]
    cells: pd.DataFrame
    configured_decimal: str | None = None
    delimiter: str | None = None

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, file_name: str) -> Self:
        """Convert the columns of a DataFrame to text.

        Parameters
        ----------
        frame : DataFrame
            Its index is ignored.
        file_name : str
            Name for messages.

        Returns
        -------
        TextTable
            With rows numbered from 1.
        """
        cells = frame.astype(object).map(to_text).astype(object)
        cells.index, cells.columns = pd.RangeIndex(1, len(frame) + 1), range(frame.shape[1])
        return cls(file_name, [to_text(name) for name in frame.columns], cells)

    @cached_property
    def decimal(self) -> str | None:
        """The configured decimal mark, or else the one detected over the first million cells."""
        n_rows = 10 + _DECIMAL_SAMPLE_CELLS // (len(self.header) or 1)
        distinct = pd.unique(self.cells.head(n_rows).to_numpy().ravel())
        return self.configured_decimal or detect_decimal_mark(pa.array(distinct, pa.string()))

    def find_column(self, *names: str) -> pd.Series[str] | None:
        """Look up an optional column.

        Parameters
        ----------
        *names : str
            Accepted names, in order of preference.

        Returns
        -------
        Series or None
            The cells, named as in the header, or None if no name matches.
        """
        index = find_column_index(self.header, names)
        return None if index is None else self.cells[index].rename(self.header[index])

    def get_column(self, *names: str) -> pd.Series[str]:
        """Look up a required column.

        Parameters
        ----------
        *names : str
            Accepted names, in order of preference.

        Returns
        -------
        Series
            The cells, named as in the header.

        Raises
        ------
        InputError
            If no name matches.
        """
        column = self.find_column(*names)
        if column is None:
            raise InputError(
                f"{self.file_name}: {create_unknown_name_error('column', names[0], self.header)}"
            )
        return column

    def find_unique_columns(self) -> list[str]:
        """Find the columns that have no repeated value.

        Returns
        -------
        list of str
            Column names.
        """
        return [name for index, name in enumerate(self.header) if self.cells[index].is_unique]


def list_sheets(path: Path) -> list[str]:
    """List the tables of a file that can hold several.

    Parameters
    ----------
    path : Path
        Any supported file.

    Returns
    -------
    list of str
        Names for the `sheet` of `read_table`. Empty for a format that holds one table.

    Raises
    ------
    InputError
        If the file is unreadable.
    """
    return list_frames(path) if is_frame_file(path) else list_row_sheets(path)


def find_default_sheet(path: Path, prefer_samples: bool) -> str | None:
    """Find the sheet that is read if none is named.

    Parameters
    ----------
    path : Path
        Any supported file.
    prefer_samples : bool
        True for `read_table`, and False for the readers of matrices and mutations.

    Returns
    -------
    str or None
        One of `list_sheets`, if there is any.
    """
    if path.suffix.lower() in SPREADSHEET_SUFFIXES:
        return getattr(load_worksheet(path, None), "name", None)
    names = list_sheets(path)
    has_matrix = names[:2] in ([SAMPLES_SHEET, MATRIX_SHEET], [OBS_SHEET, X_SHEET])
    return names[has_matrix and not prefer_samples] if names else None


def insert_index_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert a stored index or R's row names to leading columns.

    Parameters
    ----------
    frame : DataFrame
        Result of `read_frame`.

    Returns
    -------
    DataFrame
        An unnamed index becomes the column "", as in a CSV file. A default index is dropped.
    """
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        return frame
    names = ["" if name is None else name for name in frame.index.names]
    return frame.reset_index(names=names, allow_duplicates=True)


def read_table(path: Path, sheet: str | None = None, decimal: str | None = None) -> TextTable:
    """Read a whole table as text.

    Parameters
    ----------
    path : Path
        Any supported file, or ``FILE/SHEET``.
    sheet : str, optional
        One of `list_sheets`. By default the first table, or the samples of GEO and AnnData.
    decimal : {".", ","}, optional
        Decimal mark. By default it is detected.

    Returns
    -------
    TextTable
        The data rows.

    Raises
    ------
    InputError
        If the file is unreadable, or exceeds `MAX_TABLE_ROWS` or `MAX_TABLE_CELLS`.
    """
    if is_frame_file(path):
        frame = read_frame(path, sheet, prefer_samples=True, max_cells=MAX_TABLE_CELLS)
        return TextTable.from_frame(insert_index_columns(frame), format_table_name(path))
    rows: dict[int, list[str]] = {}
    with open_rows(path, sheet, prefer_samples=True) as stream:
        max_rows = min(MAX_TABLE_ROWS, MAX_TABLE_CELLS // len(stream.header))
        for number, cells in stream.rows:
            rows[number] = [cell.strip() for cell in cells]
            if len(rows) > max_rows:
                raise InputError(
                    f"{path.name} exceeds the limit of {MAX_TABLE_ROWS:,} rows or "
                    f"{MAX_TABLE_CELLS:,} cells for a clinical table. If it is a matrix, list it "
                    "under [matrices]."
                )
    frame = pd.DataFrame(list(rows.values()), list(rows), range(len(stream.header)), dtype=object)
    return TextTable(format_table_name(path), stream.header, frame, decimal, stream.delimiter)
