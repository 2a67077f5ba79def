"""Detection of the omics columns of a table that also holds the outcome."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import Path

import pyarrow as pa

from oncobench.diagnostics import Diagnostic
from oncobench.readers.clinical.columns import ClinicalData
from oncobench.readers.clinical.id_columns import list_id_candidates
from oncobench.readers.clinical.leakage import is_follow_up_key
from oncobench.readers.clinical.vocabulary import (
    OUTCOME_KEYS,
    PATIENT_ID_KEYS,
    SAMPLE_ID_KEYS,
    guess_covariate_role,
)
from oncobench.readers.codes import COLUMNS_UNUSED
from oncobench.readers.omics.symbols import (
    SymbolMapper,
    normalize_feature_name,
    resolve_symbol_mode,
)
from oncobench.readers.spec import DatasetSpec, MatrixSpec, to_list
from oncobench.readers.tabular.cells import format_examples, normalize_header, parse_numbers
from oncobench.readers.tabular.sheets import format_table_name

_FEATURE_ID = re.compile(
    r"ENS[A-Z]*[GT]\d{6,}|.+_at$|ILMN_\d|A_\d+_P\d|cg\d{8}|hsa[-._]|N[MR]_\d{6}|.+\|\d+$"
)
_AFFIXES_BY_BLOCK = {
    "expression": "rnaseq|m?rna|expr?|expression|gex?",
    "copy-number": "cn[av]?",
    "mutation-matrix": "mut|mutation|mutated",
    "methylation": "meth|methylation",
    "protein": "prot|protein|rppa|pp",
    "mirna": "mirna",
}
_AFFIX_PATTERNS = {
    block: re.compile(rf"(?i)(?:{affixes})[_.:]([^_]+)|([^_]+)[_.](?:{affixes})")
    for block, affixes in _AFFIXES_BY_BLOCK.items()
}
_SAMPLE_CELLS = 2_000_000
_MIN_GENES = 4  # Fewer are more likely markers of the clinical record, such as AR, PGR and AFP.
_MIN_NUMBERED_FEATURES = 20
_MIN_UNRECOGNIZED_FEATURES = 100
_SYMBOL_LIKE = re.compile(r"[A-Z][A-Z\d.-]+$|[A-Za-z]*\d[A-Za-z\d.-]*$")


def is_clinical_name(name: str) -> bool:
    """Test whether a column is named like a covariate or an outcome.

    Parameters
    ----------
    name : str
        Column name as written.

    Returns
    -------
    bool
    """
    key = normalize_header(name)
    return bool(guess_covariate_role(name)) or is_follow_up_key(key) or key in OUTCOME_KEYS


def extract_embedded_matrices(
    spec: DatasetSpec, clinical: ClinicalData, diagnostics: list[Diagnostic]
) -> tuple[DatasetSpec, ClinicalData]:
    """Add a block for the omics columns of each clinical table.

    Parameters
    ----------
    spec : DatasetSpec
        The detected files. A block that another file supplies is not added.
    clinical : ClinicalData
        The columns of its clinical tables.
    diagnostics : list of Diagnostic
        Receives the columns of each block, and the columns that are in none.

    Returns
    -------
    spec : DatasetSpec
        With the further matrices.
    clinical : ClinicalData
        The columns that are not features.
    """
    matrices, columns = dict(spec.matrices), clinical.columns
    tables = {column.table.file_name: column.table for column in columns}
    mapper = SymbolMapper(resolve_symbol_mode("auto") == "hgnc")
    has_predictors = spec.matrices or spec.mutations or clinical.find_default_covariates()
    min_genes = _MIN_GENES if has_predictors else 1
    for path in to_list(spec.clinical.path):
        if not (table := tables.get(format_table_name(path))):
            continue
        rows = table.cells.head(10 + _SAMPLE_CELLS // len(table.header)).to_numpy().tolist()
        names_by_block, n_text = _find_feature_columns(table.header, rows, mapper)
        for block, names in names_by_block.items():
            is_supplied = block in matrices or (block == "mutation-matrix" and spec.mutations)
            # If columns of an affix hold text, such as protein changes, the others are biased.
            if is_supplied or len(names) < max(min_genes, 10 * n_text[block]):
                message = (
                    f"{table.file_name}: columns that are named like genes are in no block: "
                    f"{format_examples(names)}."
                )
                hint = "To use them, list them in `covariates`, or in a matrix's `include`."
                diagnostics.append(Diagnostic(COLUMNS_UNUSED, message, hint))
                continue
            features = set(names)
            ids = {spec.clinical.id, *(column.name for column in list_id_candidates(table))}
            others = [name for name in table.header if name not in features and name not in ids]
            matrices[block] = _create_matrix_spec(path, names, others)
            if len(names) < _MIN_GENES:  # Their sum is no measure of the sequencing depth.
                matrices[block] = replace(matrices[block], transform="none")
            message = (
                f'{table.file_name}: {len(names)} columns, from "{names[0]}" to "{names[-1]}", are '
                f"the block {block}. Not in it: {format_examples(others)}."
            )
            hint = "To change that, edit its `include` or `exclude`."
            diagnostics.append(Diagnostic("embedded-matrix", message, hint))
            columns = [c for c in columns if c.table is not table or c.name not in features]
    return replace(spec, matrices=matrices), replace(clinical, columns=columns)


def _create_matrix_spec(path: Path, features: list[str], others: list[str]) -> MatrixSpec:
    """Select the features by the shortest setting: an affix, or the shorter of the two lists."""
    feature_set = set(features)
    for affix in re.findall(r"^[A-Za-z]+[_.:]?|[_.][A-Za-z]+$", features[0]):
        pattern = f"*{affix}" if affix[0] in "_." else f"{affix}*"
        if all(
            fnmatchcase(name.casefold(), pattern.casefold()) == (name in feature_set)
            for name in (*features, *others)
        ):
            return MatrixSpec(path=path, include=[pattern])
    if len(features) <= len(others):
        return MatrixSpec(path=path, include=features)
    return MatrixSpec(path=path, exclude=others)


def _find_feature_columns(
    header: list[str], rows: list[list[str]], mapper: SymbolMapper
) -> tuple[dict[str, list[str]], Counter[str | None]]:
    """Find the numeric columns that are genes, probes or other omics features.

    A run of adjacent numeric columns counts from its first feature name to its last, so that a
    clinical measurement beside the genes does not enter an omics block.

    An affix such as ``_cnv`` selects the block. The default is "mutation-matrix" if every value is
    0 or 1, and otherwise "expression". Return the names, and the number of text columns, by block.
    """
    if not rows:
        return {}, Counter()
    values, invalid_mask = parse_numbers(
        pa.array([c for row in rows for c in row], pa.string()), ","
    )
    is_numeric = ~invalid_mask.reshape(len(rows), -1).any(axis=0)
    is_binary = ~((values > 1) | (values % 1 > 0) | (values < 0)).reshape(len(rows), -1).any(axis=0)
    stem_counts = Counter(map(_get_numbered_stem, header))
    reserved_keys = {"", *PATIENT_ID_KEYS, *SAMPLE_ID_KEYS}

    def is_feature_name(name: str) -> bool:
        stem, bare_name = _get_numbered_stem(name), _split_affix(name)[1]
        return bool(
            _FEATURE_ID.match(bare_name)
            or (stem is not None and stem_counts[stem] >= _MIN_NUMBERED_FEATURES)
            or normalize_feature_name(bare_name).upper()
            in map(str.upper, mapper.get_candidates(normalize_feature_name(bare_name)))
        )

    candidates = [
        index
        for index, name in enumerate(header)
        if normalize_header(name) not in reserved_keys and not is_clinical_name(name)
    ]
    features: list[int] = []
    for is_run, group in groupby(candidates, lambda index: is_numeric[index]):
        run = list(group) if is_run else []
        matches = [index for index in run if is_feature_name(header[index])]
        if len(matches) < len(run) / 2 >= _MIN_UNRECOGNIZED_FEATURES / 2:
            matches = [i for i in run if _SYMBOL_LIKE.match(_split_affix(header[i])[1])]
        if matches:
            span = [index for index in run if matches[0] <= index <= matches[-1]]
            features += span if len(matches) >= 0.8 * len(span) else matches
    default_block = "mutation-matrix" if is_binary[features].all() else "expression"
    columns = defaultdict(list)
    for name in (header[index] for index in features):
        columns[_split_affix(name)[0] or default_block].append(name)
    n_text = Counter(
        _split_affix(header[index])[0] for index in candidates if not is_numeric[index]
    )
    return columns, n_text


def _get_numbered_stem(name: str) -> str | None:
    """Return "gene_" for "gene_12", and None for a name that does not end in a number."""
    stem = name.rstrip("0123456789")
    return None if stem == name else stem


def _split_affix(name: str) -> tuple[str | None, str]:
    """Return ("copy-number", "MYC") for "MYC_cnv", and (None, `name`) without an affix."""
    for block, pattern in _AFFIX_PATTERNS.items():
        if match := pattern.fullmatch(name):
            return block, match[1] or match[2]
    return None, name
