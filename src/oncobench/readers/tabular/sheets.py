"""Addressing of one table in a file that holds several, as ``FILE/SHEET``.

A sheet is a worksheet, an R object, an AnnData element, or a part of a GEO series matrix.
"""

from collections.abc import Sequence
from pathlib import Path

from oncobench.errors import InputError, create_unknown_name_error


def split_sheet(path: Path, sheet: str | None = None) -> tuple[Path, str | None]:
    """Separate a file from the sheet that its path names.

    Parameters
    ----------
    path : Path
        A file, or ``FILE/SHEET``.
    sheet : str, optional
        The sheet to return if `path` names none.

    Returns
    -------
    file : Path
    sheet : str or None
    """
    return (path.parent, path.name) if path.parent.is_file() else (path, sheet)


def format_table_name(path: Path) -> str:
    """Format a path for messages.

    Parameters
    ----------
    path : Path
        A file, or ``FILE/SHEET``.

    Returns
    -------
    str
        For example "clinical.csv" or "supplement.xlsx/Table S1".
    """
    file, sheet = split_sheet(path)
    return f"{file.name}/{sheet}" if sheet else file.name


def select_sheet(path: Path, sheet: str | None, names: Sequence[str]) -> str:
    """Validate the name of a sheet.

    Parameters
    ----------
    path : Path
        File to name in the error.
    sheet : str or None
        The requested sheet.
    names : sequence of str
        The file's sheets.

    Returns
    -------
    str
        `sheet`, or the first name if it is None.

    Raises
    ------
    InputError
        If `sheet` is not in `names`.
    """
    if sheet is not None and sheet not in names:
        raise InputError(f"{path.name}: {create_unknown_name_error('sheet', sheet, names)}")
    return sheet or names[0]
