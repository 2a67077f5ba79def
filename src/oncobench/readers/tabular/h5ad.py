"""The sample annotations and matrices of AnnData's .h5ad files."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd
from scipy import sparse

from oncobench.errors import InputError
from oncobench.readers.tabular.streams import check_cell_count, check_size

OBS_SHEET, X_SHEET = "obs", "X"


def list_h5ad_tables(path: Path) -> list[str]:
    """List the tables of an AnnData file.

    Parameters
    ----------
    path : Path
        An .h5ad file.

    Returns
    -------
    list of str
        Those of "obs", "X", "raw.X" and "layers.NAME" that it has.
    """
    with _open_h5ad(path) as file:
        names = [name for name in (OBS_SHEET, X_SHEET, "raw/X") if name in file]
        names += [f"layers/{name}" for name in file.get("layers", ())]
    return [name.replace("/", ".", 1) for name in names]


def read_h5ad_table(path: Path, name: str, max_cells: int) -> pd.DataFrame:
    """Read one table of an AnnData file, after checking its size.

    Parameters
    ----------
    path : Path
        An .h5ad file.
    name : str
        One of `list_h5ad_tables`.
    max_cells : int
        Limit on rows times columns.

    Returns
    -------
    DataFrame of shape (n_observations, n_columns)
        Indexed by observation name. A matrix's columns are the variable names.

    Raises
    ------
    InputError
        If the file is unreadable or too large, or anndata is not installed.
    """
    with _open_h5ad(path) as file:
        from anndata.io import read_elem

        observations = read_elem(file[OBS_SHEET])
        if name == OBS_SHEET:
            return observations
        variables = read_elem(file["raw/var" if name == "raw.X" else "var"])
        check_cell_count(path, len(observations) * len(variables), max_cells)
        values = read_elem(file[name.replace(".", "/", 1)])
        values = values.toarray() if sparse.issparse(values) else values
        return pd.DataFrame(values, observations.index, variables.index.rename(None))


@contextmanager
def _open_h5ad(path: Path) -> Iterator[Any]:
    if not find_spec("anndata"):
        raise InputError(f"Reading {path.name} requires the anndata extra: pip install anndata.")
    import h5py

    try:
        with h5py.File(path) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # anndata warns about files from its older versions.
            sizes: list[int] = []
            file.visititems(lambda _, element: sizes.append(getattr(element, "nbytes", 0)))
            check_size(path, sum(sizes), path.stat().st_size)
            yield file
    except InputError:
        raise
    except Exception as error:  # anndata has no base class for its errors.
        raise InputError(f"Cannot read {path} as AnnData ({error}). Check the file.") from None
