"""Binary formats, which are read whole as DataFrames: Parquet, R and AnnData."""

from pathlib import Path

import pandas as pd

from oncobench.errors import InputError
from oncobench.readers.tabular.h5ad import OBS_SHEET, X_SHEET, list_h5ad_tables, read_h5ad_table
from oncobench.readers.tabular.r_data import R_SUFFIXES, read_r_tables
from oncobench.readers.tabular.sheets import select_sheet, split_sheet
from oncobench.readers.tabular.streams import check_cell_count

MAX_FRAME_CELLS = 2_000_000_000
_PARQUET_SUFFIXES = (".parquet", ".pq")
FRAME_SUFFIXES = (*_PARQUET_SUFFIXES, *R_SUFFIXES, ".h5ad")


def is_frame_file(path: Path) -> bool:
    """Test whether a path is read by `read_frame`.

    Parameters
    ----------
    path : Path
        A file, or ``FILE/SHEET``. It need not exist.

    Returns
    -------
    bool
        True if the file has one of `FRAME_SUFFIXES`.
    """
    return split_sheet(path)[0].suffix.lower() in FRAME_SUFFIXES


def list_frames(path: Path) -> list[str]:
    """List the tables of a binary file.

    Parameters
    ----------
    path : Path
        File with one of `FRAME_SUFFIXES`.

    Returns
    -------
    list of str
        Names for the `sheet` of `read_frame`. Empty for Parquet.
    """
    if path.suffix.lower() in R_SUFFIXES:
        return list(read_r_tables(path))
    return list_h5ad_tables(path) if path.suffix.lower() == ".h5ad" else []


def read_frame(
    path: Path,
    sheet: str | None = None,
    *,
    prefer_samples: bool = False,
    max_cells: int = MAX_FRAME_CELLS,
) -> pd.DataFrame:
    """Read a table from a binary file.

    Parameters
    ----------
    path : Path
        A file with one of `FRAME_SUFFIXES`, or ``FILE/SHEET``.
    sheet : str, optional
        Name of an R object or of an AnnData element. By default, the first R table, or "X".
    prefer_samples : bool, default=False
        Whether the default AnnData element is "obs".
    max_cells : int, default=MAX_FRAME_CELLS
        Limit on rows times columns.

    Returns
    -------
    DataFrame
        With the stored index or row names, if any.

    Raises
    ------
    InputError
        If the file is unreadable or too large, or has no such table.
    """
    path, sheet = split_sheet(path, sheet)
    if path.suffix.lower() in _PARQUET_SUFFIXES:
        return _read_parquet(path, max_cells)
    if path.suffix.lower() not in R_SUFFIXES:
        sheet = sheet or (OBS_SHEET if prefer_samples else X_SHEET)
        return read_h5ad_table(path, select_sheet(path, sheet, list_frames(path)), max_cells)
    if not (tables := read_r_tables(path)):
        raise InputError(
            f"{path.name} holds no data frame or numeric matrix. Convert the object with "
            "as.data.frame(), and save it again."
        )
    frame = tables[select_sheet(path, sheet, list(tables))]
    check_cell_count(path, frame.size, max_cells)
    return frame.copy()


def _read_parquet(path: Path, max_cells: int) -> pd.DataFrame:
    from pyarrow import ArrowException, parquet

    try:
        metadata = parquet.read_metadata(path)
        check_cell_count(path, metadata.num_rows * metadata.num_columns, max_cells)
        return pd.read_parquet(path)
    except (OSError, ArrowException) as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}") from None
