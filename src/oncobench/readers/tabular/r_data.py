"""The data frames and matrices of R's .rds and .RData files."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncobench.readers.tabular.r_parsers import RNode, parse_r_file

R_SUFFIXES = (".rds", ".rda", ".rdata")
_INTEGER_NA = np.iinfo(np.int32).min
_SECONDS_BY_DATE_CLASS = {"Date": 86_400, "POSIXct": 1}


def read_r_tables(path: Path) -> dict[str, pd.DataFrame]:
    """Read every data frame and numeric matrix of an R file. The last file's result is cached.

    Parameters
    ----------
    path : Path
        An .rds or .RData file.

    Returns
    -------
    dict of str to DataFrame
        Tables by object name, with row names as the index. Those in a list or an S4 object are
        named by their element or slot: "data" in an .rds file, "maf$data" in a workspace. The
        caller must not modify them.

    Raises
    ------
    InputError
        If the file is unreadable or exceeds a size limit.
    """
    stat = path.stat() if path.is_file() else None
    return _read_tables(path, stat and (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


@functools.lru_cache(maxsize=1)
def _read_tables(path: Path, _file_state: object) -> dict[str, pd.DataFrame]:
    return {
        name or path.stem: table
        for object_name, node in parse_r_file(path).items()
        for name, table in _find_tables(object_name, node)
    }


def _find_tables(name: str, node: RNode) -> Iterator[tuple[str, pd.DataFrame]]:
    children: dict[str, RNode] = {}
    if "data.frame" in _get_attribute(node, "class"):
        yield name, _convert_data_frame(node)
    elif _is_matrix(node):
        yield name, _convert_matrix(node)
    elif node["type"] == "S4":
        children = node["attributes"]
    elif node["type"] == "vector":
        children = dict(zip(_get_element_names(node), node["data"], strict=True))
    for child_name, child in children.items():
        yield from _find_tables(f"{name}${child_name}" if name else child_name, child)


def _get_attribute(node: RNode, name: str) -> Any:
    values = (node.get("attributes") or {}).get(name, {}).get("data")
    return [] if values is None else values


def _get_element_names(node: RNode) -> list[str]:
    names = _get_attribute(node, "names") or [None] * len(node["data"])
    return [name or str(number) for number, name in enumerate(names, 1)]


def _is_matrix(node: RNode) -> bool:
    return node["type"] != "vector" and len(_get_attribute(node, "dim")) == 2


def _convert_matrix(node: RNode) -> pd.DataFrame:
    values = np.asarray(_convert_vector(node)).reshape(_get_attribute(node, "dim"), order="F")
    dimnames: list[RNode] = _get_attribute(node, "dimnames") or [{}, {}]
    row_names, column_names = dimnames
    return pd.DataFrame(values, row_names.get("data"), column_names.get("data"))


def _convert_data_frame(node: RNode) -> pd.DataFrame:
    names, columns = [], []
    for name, column in zip(_get_attribute(node, "names"), node["data"], strict=True):
        if _is_matrix(column) or "data.frame" in _get_attribute(column, "class"):
            nested = next(_find_tables(name, column))[1]  # Such as a Surv or a scale() column.
            names += [f"{name}.{key}" if nested.shape[1] > 1 else name for key in nested]
            columns += [values.to_numpy() for _, values in nested.items()]
        elif column.get("data") is not None:
            names.append(name)
            columns.append(_convert_vector(column))
    frame = pd.DataFrame(dict(enumerate(columns))).set_axis(names, axis=1)
    row_names = _get_attribute(node, "row.names")
    # R stores the default row names as the pair (NA, n_rows).
    is_default = isinstance(row_names, range) or len(row_names) != len(frame) or frame.empty
    if is_default or pd.isna(row_names[0]) or row_names[0] == _INTEGER_NA:
        return frame
    return frame.set_axis(pd.Index(row_names))


def _convert_vector(node: RNode) -> Any:
    """Return a one-dimensional array, with factors as their labels and dates as timestamps."""
    if node["type"] == "vector":
        cells = (map(str, cell.get("data", ())) for cell in node["data"])
        return np.array([", ".join(cell) for cell in cells], object)
    values = np.asarray(node["data"], object if node["type"] == "string" else None)
    if node["type"] == "integer" and (values == _INTEGER_NA).any():
        values = np.where(values == _INTEGER_NA, np.nan, values)
    classes = _get_attribute(node, "class")
    if "factor" in classes:
        labels = np.array([None, *_get_attribute(node, "levels")], object)
        return labels[np.nan_to_num(values.astype(float)).astype(int)]
    if "integer64" in classes:
        integers = values.astype(np.float64).view(np.int64)
        return pd.arrays.IntegerArray(integers, integers == np.iinfo(np.int64).min)
    if node["type"] == "double":  # R's NA is a signaling NaN, which makes NumPy warn in a cast.
        values = np.where(np.isnan(values), np.nan, values)
    for date_class in _SECONDS_BY_DATE_CLASS.keys() & set(classes):
        seconds = values.astype(float) * _SECONDS_BY_DATE_CLASS[date_class]
        return pd.to_datetime(seconds, unit="s", errors="coerce").to_numpy()
    return values
