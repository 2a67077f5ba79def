"""The worksheets of Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from oncobench.errors import InputError
from oncobench.readers.tabular.cells import to_text
from oncobench.readers.tabular.sheets import select_sheet
from oncobench.readers.tabular.streams import check_size

SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def list_worksheets(path: Path) -> list[str]:
    """List the worksheets of a workbook.

    Parameters
    ----------
    path : Path
        File with one of `SPREADSHEET_SUFFIXES`.

    Returns
    -------
    list of str
        Names, in order.
    """
    with _open_workbook(path) as workbook:
        return workbook.sheet_names


def load_worksheet(path: Path, sheet: str | None) -> Any:
    """Load one worksheet.

    Parameters
    ----------
    path : Path
        File with one of `SPREADSHEET_SUFFIXES`.
    sheet : str or None
        Worksheet name. By default, the first one with several columns.

    Returns
    -------
    python_calamine.CalamineSheet or None
        None if `sheet` is None and no worksheet has several columns.
    """
    with _open_workbook(path) as workbook:
        names = workbook.sheet_names
        worksheets = (
            workbook.get_sheet_by_name(name, load_merged_cells=False)
            for name in ([select_sheet(path, sheet, names)] if sheet else names)
        )
        return next((worksheet for worksheet in worksheets if worksheet.width > 1 or sheet), None)


def read_worksheet_rows(path: Path, sheet: str | None) -> Iterator[tuple[int, list[str]]]:
    """Read a worksheet as text.

    Parameters
    ----------
    path, sheet
        As in `load_worksheet`.

    Returns
    -------
    iterator of (int, list of str)
        The one-based number and the cells of each row.
    """
    worksheet = load_worksheet(path, sheet)
    rows = worksheet.to_python(skip_empty_area=False) if worksheet else []
    return ((number, list(map(to_text, row))) for number, row in enumerate(rows, 1))


@contextmanager
def _open_workbook(path: Path) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                uncompressed_size = sum(member.file_size for member in archive.infolist())
            check_size(path, uncompressed_size, path.stat().st_size)
        with CalamineWorkbook.from_path(path) as workbook:
            yield workbook
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as a spreadsheet: {error}. Check the file.") from None
