"""Reading of a numeric matrix, in either orientation, from text, Parquet or a DataFrame.

Each format only converts its cells to a `_SplitTable`. The rules are shared: `_find_layout`
separates label columns from value columns, and `_orient_table` selects the id column, the feature
names and the orientation.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import chain, islice
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError, create_unknown_name_error
from oncobench.readers.clinical.samples import SampleIndex
from oncobench.readers.clinical.vocabulary import PATIENT_ID_KEYS, SAMPLE_ID_KEYS
from oncobench.readers.omics.gdc import read_star_counts
from oncobench.readers.omics.matrix_block import RawMatrix
from oncobench.readers.omics.symbols import GENE_KEYS
from oncobench.readers.spec import MatrixSpec
from oncobench.readers.tabular.batches import read_batches
from oncobench.readers.tabular.cells import (
    AMBIGUOUS_MARK,
    create_cell_error,
    detect_ambiguous_decimal,
    detect_decimal_mark,
    find_column_index,
    format_examples,
    format_invalid_number,
    normalize_header,
    parse_numbers,
    to_text,
)
from oncobench.readers.tabular.frames import is_frame_file, read_frame
from oncobench.readers.tabular.rows import open_rows

MAX_VALUES = 2_000_000_000
_PREVIEW_ROWS = 20
_DECIMAL_SAMPLE_CELLS = 30_000
# What aligners and their pipelines append to a sample's id. "_N" or "_2" would be another sample.
_ALIGNMENT_SUFFIX = re.compile(
    r"(?i)([._-]?(aligned|sorted(bycoord)?|markdup|dedup|accepted_hits)|[._](sort|out|star|hisat2))+$"
)
# Integers under these names count rows or annotate genes, even if they equal patient ids.
_NUMBERING_KEYS = {
    *("", "unnamed_0", "entrez_gene_id", "entrez", "entrez_id", "gene_id", "locus_id"),
    *("chr", "start", "end", "length"),
}
_LABEL_KEYS = {
    *("cytoband", "name", "description", "strand"),
    *_NUMBERING_KEYS,
    *GENE_KEYS,
    *PATIENT_ID_KEYS,
    *SAMPLE_ID_KEYS,
}


class _Layout(NamedTuple):
    """Indices of the columns that name or annotate a row, and of those that hold values."""

    label_columns: list[int]
    value_columns: list[int]


@dataclass(eq=False)
class _SplitTable:
    """A matrix in file orientation.

    `labels` has one list of length n_rows for each of `label_names`, and `values` has shape
    (n_rows, len(value_names)). `invalid_cells` maps a value column's index to the row number and
    text of its first cell that is neither a number nor missing.
    """

    file_name: str
    label_names: list[str]
    value_names: list[str]
    labels: list[list[str]]
    values: NDArray[np.float32]
    invalid_cells: dict[int, tuple[int, str]] = field(default_factory=dict)


def read_matrix(
    spec: MatrixSpec, sample_index: SampleIndex, *, is_clinical: bool = False
) -> RawMatrix:
    """Read a matrix from a file, or from a directory of GDC STAR counts.

    Parameters
    ----------
    spec : MatrixSpec
        Path and format settings.
    sample_index : SampleIndex
        Identifies the id column and the orientation, and receives diagnostics.
    is_clinical : bool, default=False
        Whether the file is also a clinical table. Its columns that mix text and numbers are then
        ignored, unless ``spec.include`` selects the columns.

    Returns
    -------
    RawMatrix
        Samples by features.

    Raises
    ------
    InputError
        If no id matches a patient, the orientation is ambiguous, or a cell is not a number.
    """
    path = spec.path
    if spec.sample_sheet:
        return read_star_counts(path, spec.sample_sheet, spec.column, sample_index)
    if path.is_dir():
        raise InputError(f"{path} is a directory. For GDC's STAR counts, also set `sample_sheet`.")
    if is_frame_file(path):
        table = _split_frame(read_frame(path, spec.sheet), path.name, sample_index.id_keys, spec)
    else:
        table = _split_text(spec, sample_index.id_keys)
    return _orient_table(table, sample_index, ignores_mixed=is_clinical and not spec.include)


def read_matrix_frame(frame: pd.DataFrame, name: str, sample_index: SampleIndex) -> RawMatrix:
    """Read a matrix from a DataFrame, by the rules and with the errors of `read_matrix`.

    Parameters
    ----------
    frame : DataFrame
        Its index is treated as a leading label column. It is not modified.
    name : str
        Name for messages.
    sample_index : SampleIndex
        Identifies the id column and the orientation, and receives diagnostics.

    Returns
    -------
    RawMatrix
        Samples by features.
    """
    table = _split_frame(frame, name, sample_index.id_keys, MatrixSpec(path=Path(name)))
    return _orient_table(table, sample_index)


def count_label_columns(
    header: Sequence[str], get_preview: Callable[[int], list[str]], id_keys: Sequence[str] = ()
) -> int:
    """Count the leading columns that name or annotate a row. The first always does.

    Parameters
    ----------
    header : sequence of str
        Column names.
    get_preview : callable
        Maps a column index to the text of its first cells.
    id_keys : sequence of str, default=()
        Further normalized names of id columns.

    Returns
    -------
    int
        Index of the first value column, or ``len(header)`` if there is none.
    """
    for index in range(1, len(header)):
        cells = get_preview(index)
        _, invalid_mask = parse_numbers(pa.array(cells, pa.string()), ".")
        is_text = invalid_mask.all() and any(map(_has_letter, cells))
        if normalize_header(header[index]) not in {*_LABEL_KEYS, *id_keys} and not is_text:
            return index
    return len(header)


def _find_layout(
    header: list[str],
    get_preview: Callable[[int], list[str]],
    id_keys: Sequence[str],
    spec: MatrixSpec,
) -> _Layout:
    """Take the leading label columns, and a gene or id column that stands among the values."""
    named = find_column_index(header, (*GENE_KEYS, *id_keys)) or 0
    starts_with_names = normalize_header(header[0]) in _LABEL_KEYS - _NUMBERING_KEYS
    first = 0 if named < 2 or starts_with_names else named
    order = sorted(range(len(header)), key=lambda index: index != first)
    n_labels = count_label_columns(
        [header[index] for index in order], lambda index: get_preview(order[index]), id_keys
    )
    excluded = _match_columns(header, spec.exclude, spec.path.name)
    included = _match_columns(header, spec.include, spec.path.name) if spec.include else set(order)
    labels = [index for index in order[:n_labels] if index not in excluded]
    selected = included - excluded
    values = [index for index in order[n_labels:] if index in selected]
    if not labels or (not values and (spec.include or spec.exclude)):
        raise InputError(
            f"{spec.path.name}: `include` and `exclude` leave no column of "
            f"{'values' if labels else 'names'}. Change them."
        )
    return _Layout(labels, values)


def _match_columns(header: list[str], patterns: Sequence[str], file_name: str) -> set[int]:
    """Return the indices of the columns that equal a pattern, or else match it as a glob."""
    indices_by_name, indices_by_key = defaultdict(list), defaultdict(list)
    for index, name in enumerate(header if patterns else []):
        indices_by_name[name].append(index)
        indices_by_key[normalize_header(name)].append(index)
    matches = set()
    for pattern in patterns:
        indices = indices_by_name.get(pattern)
        if not indices and re.search(r"[*?[]", pattern):
            names = enumerate(map(str.casefold, header))
            indices = [index for index, name in names if fnmatchcase(name, pattern.casefold())]
        elif not indices:
            indices = indices_by_key.get(normalize_header(pattern))
        if not indices:
            raise InputError(f"{file_name}: {create_unknown_name_error('column', pattern, header)}")
        matches.update(indices)
    return matches


def _split_text(spec: MatrixSpec, id_keys: Sequence[str]) -> _SplitTable:
    """Parse delimited text or a spreadsheet in batches, directly into float32."""
    path = spec.path
    decimal: str | None = spec.decimal
    with open_rows(path, spec.sheet) as stream:
        preview = list(islice(stream.rows, _PREVIEW_ROWS))
        stream = replace(stream, rows=chain(preview, stream.rows))
        layout = _find_layout(
            stream.header, lambda index: [r[index] for _, r in preview], id_keys, spec
        )
        n_labels, n_values = map(len, layout)
        value_mask = np.arange(n_labels + n_values) >= n_labels
        labels: list[list[str]] = [[] for _ in range(n_labels)]
        buffer = bytearray()  # Grows in place; concatenating arrays would double the peak memory.
        invalid_cells: dict[int, tuple[int, str]] = {}
        for batch in read_batches(path, stream, [*layout.label_columns, *layout.value_columns]):
            cells = batch.cells.filter(np.tile(value_mask, len(batch.row_numbers)))
            values, invalid_mask = parse_numbers(cells, decimal)
            if decimal in (None, AMBIGUOUS_MARK) and (invalid_mask.any() or not labels[0]):
                uses_all_cells = invalid_mask.any() or stream.delimiter == ";"
                sample = cells if uses_all_cells else cells[:_DECIMAL_SAMPLE_CELLS]
                decimal = detect_decimal_mark(sample)
                decimal = decimal or detect_ambiguous_decimal(sample, stream.delimiter)
                values, invalid_mask = parse_numbers(cells, decimal)
            for offset in np.flatnonzero(invalid_mask).tolist():
                row, column = divmod(offset, n_values)
                if column not in invalid_cells:
                    invalid_cells[column] = batch.row_numbers[row], cells[offset].as_py()
            for index, column_labels in enumerate(labels):
                column_labels += map(str.strip, batch.get_column(index).to_pylist())
            with np.errstate(over="ignore"):
                buffer += _replace_infinities(values.astype(np.float32)).data
            if len(labels[0]) * n_values > MAX_VALUES:
                raise InputError(
                    f"{path.name} exceeds the limit of {MAX_VALUES:,} values. Split it."
                )
    label_names, value_names = ([stream.header[index] for index in group] for group in layout)
    matrix = np.frombuffer(buffer, np.float32).reshape(len(labels[0]), n_values)
    return _SplitTable(path.name, label_names, value_names, labels, matrix, invalid_cells)


def _split_frame(
    frame: pd.DataFrame, file_name: str, id_keys: Sequence[str], spec: MatrixSpec
) -> _SplitTable:
    """Convert a DataFrame, parsing only its non-numeric columns as text."""
    header = [to_text(name) for name in frame.columns]
    if _has_label_index(frame, header, id_keys):
        header = [*map(to_text, frame.index.names), *header]
        parts = frame.index.to_frame(index=False), frame.reset_index(drop=True)
        frame = pd.concat(parts, axis=1, ignore_index=True)
    is_numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]

    def get_cells(index: int, n_rows: int | None = None) -> list[str]:
        return list(map(to_text, frame.iloc[:n_rows, index]))

    layout = _find_layout(
        header,
        lambda index: [] if is_numeric[index] else get_cells(index, _PREVIEW_ROWS),
        id_keys,
        spec,
    )
    value_frame = frame.iloc[:, layout.value_columns]
    invalid_cells = {}
    for column, index in enumerate(layout.value_columns):
        if not is_numeric[index]:
            cells = get_cells(index)
            values, invalid_mask = parse_numbers(pa.array(cells, pa.string()), spec.decimal)
            if invalid_mask.any():
                row = int(invalid_mask.argmax())
                invalid_cells[column] = row + 1, cells[row]
            value_frame.isetitem(column, values)
    with np.errstate(over="ignore"):
        matrix = _replace_infinities(value_frame.to_numpy(np.float32, na_value=np.nan))
    label_names, value_names = ([header[index] for index in group] for group in layout)
    labels = list(map(get_cells, layout.label_columns))
    return _SplitTable(file_name, label_names, value_names, labels, matrix, invalid_cells)


def _has_label_index(frame: pd.DataFrame, header: list[str], id_keys: Sequence[str]) -> bool:
    """Test whether the index is a column. A default one is only if the first column is values."""
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name is not None or not header:
        return True
    is_named_like_labels = normalize_header(header[0]) in {*_LABEL_KEYS, *id_keys}
    return pd.api.types.is_float_dtype(frame.iloc[:, 0]) and not is_named_like_labels


def _orient_table(
    table: _SplitTable, sample_index: SampleIndex, *, ignores_mixed: bool = False
) -> RawMatrix:
    if not table.values.size:
        raise InputError(f"{table.file_name} has no numeric column below its header.")
    names = [_resolve_alignment_path(name, sample_index) for name in table.value_names]
    table = replace(table, value_names=names)
    row_ids = _select_id_column(table, sample_index)
    is_transposed = _has_samples_in_columns(table, row_ids, sample_index)
    value_names = _blank_text_columns(table, sample_index, is_transposed, ignores_mixed)
    if not is_transposed:
        return RawMatrix(table.file_name, row_ids, value_names, table.values)
    if sample_index.has_id(table.label_names[0]):
        raise InputError(f"{table.file_name} has no column of gene names. Add one at the left.")
    index = _select_feature_column(table)
    has_entrez_ids = "entrez" in table.label_names[index].lower()
    return RawMatrix(
        table.file_name, value_names, table.labels[index], table.values.T, has_entrez_ids
    )


def _resolve_alignment_path(name: str, sample_index: SampleIndex) -> str:
    """Return the id in a featureCounts column name: "P1" for "bam/P1.sorted.bam"."""
    if not name.endswith((".bam", ".sam", ".cram")) or sample_index.has_id(name):
        return name
    path = PureWindowsPath(name)  # Accepts both path separators.
    candidates = path.stem, _ALIGNMENT_SUFFIX.sub("", path.stem) or path.parent.name
    return next(filter(sample_index.has_id, candidates), name)


def _select_id_column(table: _SplitTable, sample_index: SampleIndex) -> list[str]:
    """Select the label column that matches the most patients; a numbering only as a last resort."""
    candidates = [
        labels
        for name, labels in zip(table.label_names, table.labels, strict=True)
        if normalize_header(name) not in _NUMBERING_KEYS or not _is_numbering(labels)
    ]
    has_id_column = find_column_index(table.label_names, sample_index.id_keys) is not None
    has_ids = has_id_column or any(map(sample_index.has_id, chain(table.value_names, *candidates)))
    if not (candidates and has_ids):
        candidates = table.labels
    return max(reversed(candidates), key=lambda labels: sum(map(sample_index.has_id, set(labels))))


def _select_feature_column(table: _SplitTable) -> int:
    """Select the gene name column, or else the first that is not a row counter or an Entrez id."""
    index = find_column_index(table.label_names, GENE_KEYS)
    if index is not None and any(table.labels[index]):
        return index
    columns = enumerate(table.labels)
    return next(
        (index for index, labels in columns if any(labels) and not _is_numbering(labels)), 0
    )


def _has_samples_in_columns(
    table: _SplitTable, row_ids: list[str], sample_index: SampleIndex
) -> bool:
    """Compare fractions of matching ids, because Entrez ids include every small integer."""
    column_fraction, row_fraction = (
        sum(map(sample_index.has_id, names)) / len(names)
        for names in (set(table.value_names), set(row_ids))
    )
    if not column_fraction and not row_fraction:
        examples = [*table.value_names[-2:], *row_ids[:1]]
        raise sample_index.create_mismatch_error(examples, table.file_name)
    if column_fraction == row_fraction:
        raise InputError(
            f"{table.file_name}: both its header and its first column hold patient ids, so its "
            "orientation is ambiguous. Give the features names that are not ids."
        )
    return column_fraction > row_fraction


def _blank_text_columns(
    table: _SplitTable, sample_index: SampleIndex, is_transposed: bool, ignores_mixed: bool
) -> list[str]:
    """Return the value names, with "" for all-text columns. Raise for text among numbers."""
    names = list(table.value_names)
    for index, (row_number, cell) in table.invalid_cells.items():
        is_text = ignores_mixed or (np.isnan(table.values[:, index]).all() and _has_letter(cell))
        if not is_text or (is_transposed and sample_index.has_id(names[index])):
            problem = f"{format_invalid_number(cell)} To skip the column, list it in `exclude`."
            raise create_cell_error(table.file_name, row_number, names[index], problem)
        names[index] = ""
    if ignored := [table.value_names[index] for index in table.invalid_cells]:
        message = f"{table.file_name}: text columns are ignored: {format_examples(ignored)}."
        sample_index.diagnostics.append(Diagnostic("text-columns-ignored", message))
    return names


def _is_numbering(labels: list[str]) -> bool:
    return "".join(labels).isdigit()


def _has_letter(cell: str) -> bool:
    return bool(re.search("[A-Za-z]", cell))


def _replace_infinities(values: NDArray[np.float32]) -> NDArray[np.float32]:
    infinite_mask = np.isinf(values)
    return np.where(infinite_mask, np.nan, values) if infinite_mask.any() else values
