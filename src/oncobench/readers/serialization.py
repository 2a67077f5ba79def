"""The cache's format: a Dataset as JSON and NumPy files, loaded without pickle or copying.

It follows the record classes' names and fields, whose source is part of the cache key.
"""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from oncobench.cohort import Cohort, Dataset, Exclusion, Labels, Matrix, Mutations, Survival
from oncobench.diagnostics import Diagnostic

_RECORD_TYPES = {
    record_type.__name__: record_type
    for record_type in (Cohort, Dataset, Diagnostic, Exclusion, Labels, Matrix, Mutations, Survival)
}
_CONTAINER_TYPES = {"frame": pd.DataFrame, "series": pd.Series, "sparse": sparse.csr_array}
_MANIFEST_NAME = "dataset.json"


def save_dataset(dataset: Dataset, directory: Path) -> None:
    """Write a dataset.

    Parameters
    ----------
    dataset : Dataset
        Dataset to write.
    directory : Path
        Existing, empty directory.
    """
    manifest = json.dumps(_encode_value(dataset, directory))
    (directory / _MANIFEST_NAME).write_text(manifest, encoding="utf-8")


def load_saved_dataset(directory: Path) -> Dataset:
    """Load a dataset that `save_dataset` wrote.

    Parameters
    ----------
    directory : Path
        Its directory.

    Returns
    -------
    Dataset
        With numeric arrays memory-mapped copy-on-write, so that no caller can alter the files.
    """
    return _decode_value(json.loads((directory / _MANIFEST_NAME).read_bytes()), directory)


def _encode_value(value: Any, directory: Path) -> tuple[str, Any]:
    """Return a type tag and JSON content, writing numeric arrays to `directory`."""
    if is_dataclass(value):
        attributes = {field.name: getattr(value, field.name) for field in fields(value)}
        return type(value).__name__, _encode_value(attributes, directory)
    match value:
        case dict():
            return "dict", {key: _encode_value(item, directory) for key, item in value.items()}
        case tuple() | list():
            return "tuple", [_encode_value(item, directory) for item in value]
        case pd.DataFrame():
            columns = {name: column.to_numpy() for name, column in value.items()}
            return "frame", _encode_value((columns, value.index), directory)
        case pd.Series():
            return "series", _encode_value((value.to_numpy(), value.index), directory)
        case pd.Index():
            return "index", value.tolist()
        case sparse.csr_array():
            arguments = (value.data, value.indices, value.indptr), value.shape
            return "sparse", _encode_value(arguments, directory)
        case np.ndarray() if value.dtype == object:
            return "text", value.tolist()
        case np.ndarray():
            file_name = f"{len(list(directory.iterdir()))}.npy"
            np.save(directory / file_name, value)
            return "array", file_name
    return "plain", value


def _decode_value(encoded: list[Any], directory: Path) -> Any:
    tag, content = encoded
    match tag:
        case "plain":
            return content
        case "dict":
            return {key: _decode_value(item, directory) for key, item in content.items()}
        case "tuple":
            return tuple(_decode_value(item, directory) for item in content)
        case "index":
            return pd.Index(content, dtype=object)
        case "text":
            return np.array(content, dtype=object)
        case "array":
            return np.asarray(np.load(directory / content, mmap_mode="c"))
    arguments = _decode_value(content, directory)
    if tag in _RECORD_TYPES:
        return _RECORD_TYPES[tag](**arguments)
    return _CONTAINER_TYPES[tag](*arguments)
