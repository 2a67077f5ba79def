"""Conversion of a raw matrix to a Matrix block: joined to patients, deduplicated and scaled."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncobench.cohort import CLINICAL, MUTATIONS, Matrix
from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.clinical.leakage import is_outcome_key
from oncobench.readers.clinical.samples import SampleIndex, parse_tcga_barcode
from oncobench.readers.codes import NEGATIVES_CLIPPED
from oncobench.readers.format_1 import USES_FORMAT_1_RULES
from oncobench.readers.omics.count_detection import is_estimated_counts, is_logged_counts
from oncobench.readers.omics.matrix_panels import apply_panels
from oncobench.readers.omics.panels import GenePanels
from oncobench.readers.omics.symbols import SymbolMapper, normalize_feature_name
from oncobench.readers.spec import Transform
from oncobench.readers.tabular.cells import format_examples, normalize_header

# Summary rows of STAR, HTSeq and spreadsheets, and chromosome Y copies of pseudoautosomal genes.
_NON_GENE_NAME = re.compile(r"N_(unmapped|multimapping|noFeature|ambiguous)$|__|.*_PAR_Y$|Total$")
_MAX_LOGGED_COUNT = 32
_FEATURES_PER_COPY = 256  # Few enough to stay in the CPU cache.
# The transforms whose result is log2(counts per million + 1).
COUNT_TRANSFORMS = frozenset({"log2-cpm", "logged-counts"})
TRANSFORM_DESCRIPTIONS = {
    "none": "used as given, with no log taken",
    "log2": "on a linear scale, so log2(x + 1) was taken",
    "log2-cpm": "read counts, so each sample was normalized to log2(counts per million + 1)",
    "logged-counts": "log2(count + 1), so each sample was normalized to "
    "log2(counts per million + 1)",
    "rank": "each value was replaced by its quantile among the sample's features",
}


@dataclass(frozen=True, eq=False)
class RawMatrix:
    """A matrix with the names and values of its source.

    Attributes
    ----------
    file_name : str
        Name for messages.
    sample_ids : sequence of str of length n_samples
        Ids as written; "" for a row to ignore.
    features : sequence of str of length n_features
        Names as written, possibly repeated; "" for a column to ignore.
    values : ndarray of float32 of shape (n_samples, n_features)
        NaN where missing.
    has_entrez_ids : bool, default=False
        Whether the header names the features as Entrez ids.
    panels : GenePanels, optional
        By default every feature was assayed in every sample.
    common_only : bool, default=True
        Whether to keep only the features on all `panels`.
    """

    file_name: str
    sample_ids: Sequence[str]
    features: Sequence[str]
    values: NDArray[np.float32]
    has_entrez_ids: bool = False
    panels: GenePanels | None = None
    common_only: bool = True


def build_matrix_block(
    raw: RawMatrix,
    name: str,
    transform: Transform,
    sample_index: SampleIndex,
    mapper: SymbolMapper,
    clinical_keys: Collection[str],
) -> Matrix:
    """Select one sample per patient, average repeated features, and apply the transform.

    Parameters
    ----------
    raw : RawMatrix
        It is not modified.
    name : str
        Block name.
    transform : {"auto", "none", "log2", "log2-cpm", "logged-counts", "rank"}
        Per-sample transform. "auto" infers it from `name` and the values.
    sample_index : SampleIndex
        Joins ids to patients, and receives diagnostics.
    mapper : SymbolMapper
        Maps gene names.
    clinical_keys : collection of str
        Normalized names of outcomes and covariates, which are excluded from the features.

    Returns
    -------
    Matrix
        With sorted patients and features.

    Raises
    ------
    InputError
        If `name` is invalid, or no patient, feature or value remains.
    """
    if name in (CLINICAL, MUTATIONS) or not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(
            f'A matrix cannot be named "{name}". Use letters, digits and dashes, '
            f'and neither "{CLINICAL}" nor "{MUTATIONS}".'
        )
    diagnostics = sample_index.diagnostics
    row_by_patient = _select_rows(raw, name, sample_index)
    columns_by_feature = _group_columns(raw, name, diagnostics, mapper, clinical_keys)
    values = _gather_values(raw, list(row_by_patient.values()), list(columns_by_feature.values()))
    patients = pd.Index(list(row_by_patient), dtype=object)
    features = pd.Index(list(columns_by_feature), dtype=object)
    if raw.panels:
        sample_ids = [raw.sample_ids[row] for row in row_by_patient.values()]
        feature_mask, notes = apply_panels(
            values,
            sample_ids,
            features,
            raw.panels,
            mapper,
            block=name,
            common_only=raw.common_only,
        )
        features, values = features[feature_mask], values.compress(feature_mask, axis=1)
        diagnostics += notes
        for patient, panel in zip(
            patients, map(raw.panels.get_panel_name, sample_ids), strict=True
        ):
            if panel and panel not in raw.panels.genes:
                sample_index.absence_reasons[name][patient] = f'undefined gene panel "{panel}"'
    measured_mask = np.array([not np.isnan(sample).all() for sample in values])
    if not measured_mask.any():
        raise InputError(f"{raw.file_name} has no value for any patient. Check the file.")
    if not measured_mask.all():
        message = f"{name}: {(~measured_mask).sum()} samples with no value are excluded."
        diagnostics.append(Diagnostic("empty-samples", message))
        patients, values = patients[measured_mask], values[measured_mask]
    is_inferred = transform == "auto"
    if is_inferred:
        transform = _infer_transform(values, name, raw.file_name)
    if transform in ("log2", "log2-cpm") and np.nanmin(values) < 0:
        message = f"{name}: negative values were set to 0 before the log."
        diagnostics.append(Diagnostic(NEGATIVES_CLIPPED, message))
    apply_transform(values, transform)
    message = f"{name}: {TRANSFORM_DESCRIPTIONS[transform]}."
    diagnostics.append(Diagnostic("matrix-transform", message))
    return Matrix(patients, features, values, transform, is_inferred)


def is_copy_number_block(name: str) -> bool:
    """Test whether a block is named for copy number.

    Parameters
    ----------
    name : str
        Block name.

    Returns
    -------
    bool
    """
    return bool(re.search("^copy|copy.?n|cna|cnv", name, re.IGNORECASE))


def _select_rows(raw: RawMatrix, block: str, sample_index: SampleIndex) -> dict[str, int]:
    """Return each patient's row, sorted by patient. Of several aliquots, use the first by name."""
    patient_by_sample = sample_index.join_block(
        list(filter(None, raw.sample_ids)), block, raw.file_name
    )
    selected = [(name, row) for row, name in enumerate(raw.sample_ids) if name in patient_by_sample]
    row_by_patient: dict[str, int] = {}
    for sample_id, row in sorted(selected):
        first_row = row_by_patient.setdefault(patient_by_sample[sample_id], row)
        is_duplicate = first_row != row and raw.sample_ids[first_row] == sample_id
        if (
            is_duplicate
            and not parse_tcga_barcode(sample_id)
            and not np.array_equal(raw.values[first_row], raw.values[row], equal_nan=True)
        ):
            raise InputError(
                f'{raw.file_name} has "{sample_id}" twice, with different values. Keep one.'
            )
    if n_excluded := len(selected) - len(row_by_patient):
        message = f"{block}: {n_excluded} further aliquots are excluded; the first is used."
        sample_index.diagnostics.append(Diagnostic("aliquots-excluded", message))
    return dict(sorted(row_by_patient.items()))


def _group_columns(
    raw: RawMatrix,
    block: str,
    diagnostics: list[Diagnostic],
    mapper: SymbolMapper,
    clinical_keys: Collection[str],
) -> dict[str, list[int]]:
    """Return the column indices of each feature, sorted by its final name."""
    columns = defaultdict(list)
    for index, name in enumerate(raw.features):
        columns["" if _NON_GENE_NAME.match(name) else normalize_feature_name(name)].append(index)
    if unnamed := columns.pop("", []):
        message = f"{block}: {len(unnamed)} features that name no gene are dropped."
        diagnostics.append(Diagnostic("unnamed-features", message))
    keys = {name: normalize_header(name) for name in columns}
    if clinical := [
        name for name, key in keys.items() if key in clinical_keys or is_outcome_key(key)
    ]:
        message = (
            f"{block}: outcome and covariate columns are dropped: {format_examples(clinical)}."
        )
        diagnostics.append(Diagnostic("clinical-features", message))
        for name in clinical:
            del columns[name]
    if not columns:
        raise InputError(
            f"{raw.file_name} has no named feature. Check its header and first column."
        )
    if n_repeated := sum(len(indices) > 1 for indices in columns.values()):
        message = f"{block}: {n_repeated} names occur more than once; their values are averaged."
        diagnostics.append(Diagnostic("features-averaged", message))
    symbols = _map_features(columns, mapper, has_entrez_ids=raw.has_entrez_ids)
    diagnostics += mapper.pop_diagnostics(block)
    return dict(sorted((symbols[name], indices) for name, indices in columns.items()))


def _map_features(
    names: Collection[str], mapper: SymbolMapper, *, has_entrez_ids: bool
) -> dict[str, str]:
    """Map names and ids to symbols. Two that would collide may be two genes, and stay as is."""
    symbols = mapper.map_ids(names, has_entrez_ids=has_entrez_ids)
    others = [name for name in names if name not in symbols]
    is_gene_list = mapper.is_gene_list(others)
    symbols |= {name: mapper.map_symbol(name) if is_gene_list else name for name in others}
    series = pd.Series(symbols)
    for name in series.index[series.duplicated(keep=False) & (series != series.index)]:
        symbols[name] = name
        mapper.renamed.pop(name, None)
        mapper.mapped_ids.pop(name, None)
        mapper.ambiguous.add(name)
    return symbols


def _gather_values(
    raw: RawMatrix, rows: list[int], column_groups: list[list[int]]
) -> NDArray[np.float32]:
    """Copy `rows`, averaging each group of columns; shape (len(rows), len(column_groups))."""
    first_columns = [columns[0] for columns in column_groups]
    values = np.empty((len(rows), len(column_groups)), np.float32)
    for start in range(0, len(first_columns), _FEATURES_PER_COPY):
        chunk = slice(start, start + _FEATURES_PER_COPY)
        values[:, chunk] = raw.values[:, first_columns[chunk]][rows]
    for index, columns in enumerate(column_groups):
        if len(columns) > 1:
            values[:, index] = pd.DataFrame(raw.values[np.ix_(rows, columns)]).mean(axis=1)
    return values


def _infer_transform(values: NDArray[np.float32], block: str, file_name: str) -> Transform:
    """Infer the scale: log values are below about 50, counts are integers, ratios can be < 0."""
    if is_copy_number_block(block) or "methyl" in block.lower():
        return "none"
    max_value = np.nanmax(values)
    negative_fraction = sum(int((sample < 0).sum()) for sample in values) / values.size
    # Up to 10% may be fractional, because the counts of a repeated gene are averaged.
    n_fractional = sum(int((sample > np.floor(sample)).sum()) for sample in values)
    is_integer = n_fractional <= 0.1 * sum(int((sample > 0).sum()) for sample in values)
    count_threshold, linear_threshold = (20, 50) if block == "expression" else (100, 100)
    if is_integer and not negative_fraction and max_value > count_threshold:
        return "log2-cpm"
    if not (negative_fraction or USES_FORMAT_1_RULES.get()):
        if max_value > linear_threshold and is_estimated_counts(values, file_name):
            return "log2-cpm"
        if max_value < _MAX_LOGGED_COUNT and is_logged_counts(values):
            return "logged-counts"
    return "log2" if negative_fraction < 0.05 and max_value > linear_threshold else "none"


def apply_transform(values: NDArray[np.float32], transform: str) -> None:
    """Transform each row in place and independently, so that nothing leaks between patients.

    Parameters
    ----------
    values : ndarray of float32, shape (n_samples, n_features)
        Missing values stay NaN.
    transform : str
        A key of `TRANSFORM_DESCRIPTIONS`. "rank" gives (mid-rank - 0.5) / n_observed.
    """
    if transform == "none":
        return
    for sample in values:
        if transform == "rank":
            ranks = pd.Series(sample).rank()
            sample[:] = (ranks - 0.5) / max(ranks.count(), 1)
            continue
        linear = np.maximum(sample, 0, dtype=np.float64)  # Batch correction can leave values < 0.
        if transform == "logged-counts":
            if np.nanmax(linear) > _MAX_LOGGED_COUNT:
                raise InputError(
                    f'transform = "logged-counts" expects log2(count + 1), but a value is '
                    f'{np.nanmax(linear):g}. For counts that are not logged, use "log2-cpm".'
                )
            linear = np.exp2(linear) - 1
        if transform in COUNT_TRANSFORMS:
            linear *= 1e6 / (np.nansum(linear) or 1)
        sample[:] = np.log2(linear + 1)
