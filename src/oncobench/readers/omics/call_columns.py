"""The columns of a mutation table and their quality flags, as listed in call_columns.toml."""

import functools
import re
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from oncobench.errors import InputError, create_unknown_name_error
from oncobench.readers.omics.variant_classes import classify_variant
from oncobench.readers.tabular.cells import (
    MISSING_MARKERS,
    find_column_index,
    format_examples,
    normalize_header,
)

QUALITY_COLUMNS = {
    "filter": "FILTER",
    "mutation_status": "Mutation_Status",
    "validation_status": "Validation_Status",
}
"""The MAF's name for each field that can disqualify a call."""

# Each required field's name in a MAF, and the key of [mutations] that names another column.
_REQUIRED_FIELDS = {
    "sample": ("Tumor_Sample_Barcode", "id"),
    "gene": ("Hugo_Symbol", "gene"),
    "class": ("Variant_Classification", "variant_class"),
}


def select_call_columns(
    header: Sequence[str],
    get_preview: Callable[[int], list[str]],
    named_columns: Mapping[str, str | None],
    file_name: str,
) -> dict[str, int]:
    """Select the column of each field of a call.

    Parameters
    ----------
    header : sequence of str
        Column names.
    get_preview : callable
        Maps a column index to the text of its first cells, which decide between class columns.
    named_columns : mapping of str to str or None
        By field, a column name that replaces detection.
    file_name : str
        Name for messages.

    Returns
    -------
    dict of str to int
        Column index by field.

    Raises
    ------
    InputError
        If a named column or a required field is absent.
    """
    candidates = find_call_columns(header)
    indices = {field: columns[0] for field, columns in candidates.items()}
    for index in candidates.get("class", []):
        cells = [cell for cell in get_preview(index) if cell.casefold() not in MISSING_MARKERS]
        if 2 * sum(classify_variant(cell).is_recognized for cell in cells) >= len(cells):
            indices["class"] = index
            break
    for field, name in named_columns.items():
        if name is not None:
            if (named_index := find_column_index(header, [name])) is None:
                raise InputError(
                    f"{file_name}: {create_unknown_name_error('column', name, header)}"
                )
            indices[field] = named_index
    for field in _find_missing_fields(indices.keys(), len(header) - len(set(indices.values()))):
        column, key = _REQUIRED_FIELDS[field]
        raise InputError(
            f"{file_name} has no {field} column such as {column}. Name it as `{key}` under "
            f"[mutations] in the TOML. Its columns: {format_examples(header, 20)}."
        )
    return indices


def is_maf_header(header: Sequence[str]) -> bool:
    """Test whether a table has the required columns of a mutation table.

    Parameters
    ----------
    header : sequence of str
        Column names.

    Returns
    -------
    bool
        True if `select_call_columns` would accept the header.
    """
    candidates = find_call_columns(header)
    n_unused = len(header) - len({columns[0] for columns in candidates.values()})
    return not _find_missing_fields(candidates.keys(), n_unused)


def find_failed_flags(field: str, text: str) -> list[str]:
    """List the values in a quality column's cell that disqualify the call.

    Parameters
    ----------
    field : str
        A key of `QUALITY_COLUMNS`.
    text : str
        The cell, possibly with several flags.

    Returns
    -------
    list of str
        The disqualifying values, as written.
    """
    rule = _load_vocabulary()[field]
    values = (value.strip() for value in re.split("[,;|]", text))
    keys = {value: normalize_header(value) for value in values}
    if "passing" in rule:
        return [
            value
            for value, key in keys.items()
            if key not in rule["passing"] and value.casefold() not in MISSING_MARKERS
        ]
    return [value for value, key in keys.items() if key.startswith(tuple(rule["failing"]))]


def find_call_columns(header: Sequence[str]) -> dict[str, list[int]]:
    """Find the columns that are named like each field of a call.

    Parameters
    ----------
    header : sequence of str
        Column names.

    Returns
    -------
    dict of str to list of int
        Column indices in order of preference, for the fields that have any.
    """
    keys = [normalize_header(name).replace("_", "") for name in header]
    candidates = {
        field: [
            index
            for pattern in map(re.compile, patterns)
            for index, key in enumerate(keys)
            if pattern.fullmatch(key)
        ]
        for field, patterns in _load_vocabulary()["columns"].items()
    }
    return {field: columns for field, columns in candidates.items() if columns}


def _find_missing_fields(fields: Collection[str], n_unused_columns: int) -> list[str]:
    """List absent fields. The class is optional if no unused column could hold it."""
    optional = set() if n_unused_columns else {"class"}
    return [field for field in _REQUIRED_FIELDS if field not in {*fields, *optional}]


@functools.cache
def _load_vocabulary() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
