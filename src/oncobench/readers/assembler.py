"""Assembly of a Cohort from clinical columns and omics blocks, for files and DataFrames alike."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from oncobench.cohort import MUTATIONS, Cohort, Matrix, Mutations
from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.clinical.adjustments import add_side_columns
from oncobench.readers.clinical.columns import ClinicalData
from oncobench.readers.clinical.covariates import assign_covariate_names, parse_covariate
from oncobench.readers.clinical.leakage import (
    collect_clinical_keys,
    exclude_leaking_covariates,
    find_leaking_features,
)
from oncobench.readers.clinical.outcomes import create_exclusions, parse_outcome
from oncobench.readers.clinical.samples import SampleIndex
from oncobench.readers.clinical.substitutes import report_substitutes
from oncobench.readers.clinical.unused_columns import report_unused_columns
from oncobench.readers.codes import COVARIATE_UNAVAILABLE
from oncobench.readers.omics.matrix_block import RawMatrix, build_matrix_block
from oncobench.readers.omics.panels import MissingPanelError
from oncobench.readers.omics.symbols import SYMBOLS_UNMAPPED, SymbolMapper, normalize_feature_name
from oncobench.readers.outcome_copies import create_copy_notes, exclude_outcome_copies
from oncobench.readers.spec import ClinicalSpec, SymbolMode, TaskSpec, Transform
from oncobench.readers.tabular.cells import normalize_header


class MatrixSource(NamedTuple):
    """A matrix that has not been read yet.

    Attributes
    ----------
    read : callable
        Maps the cohort's `SampleIndex` to a `RawMatrix`.
    transform : {"auto", "none", "log2", "log2-cpm", "logged-counts"}
        Transform to apply.
    """

    read: Callable[[SampleIndex], RawMatrix]
    transform: Transform


class OmicsSources(NamedTuple):
    """The omics blocks of a cohort, which are read one at a time to bound peak memory.

    Attributes
    ----------
    read_mutations : callable or None
        Maps the cohort's `SampleIndex` and a `SymbolMapper` to the mutations block.
    matrices : mapping of str to MatrixSource
        Matrices by block name.
    symbols : {"auto", "hgnc", "as-written"}
        Result of `resolve_symbol_mode`, so "auto" means that the HGNC table is unavailable.
    optional_blocks : collection of str, default=()
        The blocks that are marked as unusable, instead of raising, if they cannot be read.
    """

    read_mutations: Callable[[SampleIndex, SymbolMapper], Mutations] | None
    matrices: Mapping[str, MatrixSource]
    symbols: SymbolMode
    optional_blocks: Collection[str] = ()


def assemble_cohort(
    clinical: ClinicalData,
    spec: ClinicalSpec,
    tasks: Mapping[str, TaskSpec],
    omics: OmicsSources,
    sample_index: SampleIndex,
    *,
    optional_covariates: Sequence[str] = (),
    assayed_only: bool = False,
) -> Cohort:
    """Parse the covariates and outcomes, read the blocks, and account for every patient.

    Parameters
    ----------
    clinical : ClinicalData
        Joined clinical columns.
    spec : ClinicalSpec
        Covariate and group settings.
    tasks : mapping of str to TaskSpec
        Tasks by name.
    omics : OmicsSources
        Blocks to read.
    sample_index : SampleIndex
        The index that `clinical` was joined with. Its diagnostics become the cohort's notes.
    optional_covariates : sequence of str, default=()
        As in `read_dataset`.
    assayed_only : bool, default=False
        Whether to exclude the patients who are in no block.

    Returns
    -------
    Cohort
        The assembled cohort.

    Raises
    ------
    InputError
        If a covariate, a required task or a block is invalid.
    """
    clinical_keys = collect_clinical_keys(clinical, tasks) | {normalize_header(spec.group or "")}
    unassayed = sample_index.patients[:0]
    if assayed_only:
        # The cohort is not known yet, so an invalid cell may be that of an excluded patient.
        optional_tasks = {name: replace(task, optional=True) for name, task in tasks.items()}
        names = spec.covariates or []
        draft = _parse_clinical(clinical, spec, optional_tasks, sample_index.patients, names, names)
        blocks, unusable = _read_blocks(
            omics, sample_index, partial(_find_excluded_keys, clinical_keys, draft, sample_index)
        )
        assayed = [patient for block in blocks.values() for patient in block.patients]
        unassayed = sample_index.patients.difference(assayed)
        sample_index.patients = sample_index.patients.difference(unassayed)
        clinical = ClinicalData(
            [column.select_rows(~column.cells.index.isin(unassayed)) for column in clinical.columns]
        )
    cohort = _parse_with_optional(clinical, spec, tasks, sample_index.patients, optional_covariates)
    sample_index.diagnostics += cohort.notes
    if not assayed_only:  # Blocks are slow to read, so clinical errors are reported first.
        blocks, unusable = _read_blocks(
            omics, sample_index, partial(_find_excluded_keys, clinical_keys, cohort, sample_index)
        )
    exclusion_counts = {
        "filtered out by `where`": len(sample_index.filtered_patients),
        "has omics data but is not in the clinical table": len(sample_index.unmatched_ids),
        "no omics data": len(unassayed),
    }
    cohort = replace(
        cohort,
        blocks=blocks,
        excluded=create_exclusions(exclusion_counts),
        notes=tuple(sample_index.diagnostics),
        unusable=unusable,
        absence_reasons=sample_index.absence_reasons,
    )
    return exclude_outcome_copies(cohort)


def _find_excluded_keys(
    clinical_keys: set[str], cohort: Cohort, sample_index: SampleIndex, raw: RawMatrix, block: str
) -> set[str]:
    """Add to `clinical_keys` the keys of the matrix's features that copy clinical columns."""
    sample_index.register_alternate_ids(list(filter(None, raw.sample_ids)), raw.file_name)
    patient_by_sample = sample_index.select_samples(raw.sample_ids)
    patients = pd.Index([patient_by_sample.get(name, "") for name in raw.sample_ids], dtype=object)
    leaks, covariates = find_leaking_features(raw.features, raw.values, patients, cohort)
    keys = {name: normalize_header(normalize_feature_name(name)) for name in leaks + covariates}
    unnamed_leaks = [name for name in leaks if keys[name] not in clinical_keys]
    sample_index.diagnostics += create_copy_notes(block, unnamed_leaks)
    return {*clinical_keys, *keys.values()} - {""}


def _read_blocks(
    omics: OmicsSources,
    sample_index: SampleIndex,
    find_excluded_keys: Callable[[RawMatrix, str], set[str]],
) -> tuple[dict[str, Matrix | Mutations], dict[str, str]]:
    """Return the blocks, and the cause and remedy for each block that cannot be used."""
    if omics.symbols == "auto" and (omics.read_mutations or omics.matrices):
        sample_index.diagnostics.append(SYMBOLS_UNMAPPED)
    mapper = SymbolMapper(omics.symbols == "hgnc")
    blocks: dict[str, Matrix | Mutations] = {}
    unusable = {}

    def read_block(name: str) -> Matrix | Mutations:
        if omics.read_mutations and name not in omics.matrices:
            return omics.read_mutations(sample_index, mapper)
        source = omics.matrices[name]
        raw = source.read(sample_index)
        excluded_keys = find_excluded_keys(raw, name)
        return build_matrix_block(raw, name, source.transform, sample_index, mapper, excluded_keys)

    for name in [MUTATIONS] * bool(omics.read_mutations) + list(omics.matrices):
        n_diagnostics = len(sample_index.diagnostics)
        try:
            blocks[name] = read_block(name)
        except InputError as error:
            if name not in omics.optional_blocks and not isinstance(error, MissingPanelError):
                raise
            unusable[name] = str(error)
            mapper.pop_diagnostics(name)
            del sample_index.diagnostics[n_diagnostics:]
    return blocks, unusable


def _parse_with_optional(
    clinical: ClinicalData,
    spec: ClinicalSpec,
    tasks: Mapping[str, TaskSpec],
    patients: pd.Index,
    optional_covariates: Sequence[str],
) -> Cohort:
    """Add the optional covariates one by one, so that an invalid one affects no other."""
    defaults = clinical.find_default_covariates() if spec.covariates is None else []
    names = spec.covariates or defaults
    cohort = _parse_clinical(clinical, spec, tasks, patients, names, defaults)
    absent = [name for name in optional_covariates if name not in cohort.clinical]
    if spec.covariates is None:
        names = defaults = [name for name in optional_covariates if name not in absent]
    failures = []
    for name in absent:
        try:
            cohort = _parse_clinical(clinical, spec, tasks, patients, [*names, name], defaults)
        except InputError as error:
            failures.append(Diagnostic(COVARIATE_UNAVAILABLE, str(error)))
        else:
            names = [*names, name]
    return replace(cohort, notes=(*cohort.notes, *failures))


def _parse_clinical(
    clinical: ClinicalData,
    spec: ClinicalSpec,
    tasks: Mapping[str, TaskSpec],
    patients: pd.Index,
    names: Sequence[str],
    lenient_names: Sequence[str],
) -> Cohort:
    """Build a cohort without blocks. A covariate in `lenient_names` never raises an error."""
    notes: list[Diagnostic] = []
    by_name = {}
    for name in names:
        with _report_unusable(name, notes if name in lenient_names else None):
            by_name[name] = clinical[name]
    distinct = {(column.table, column.name): column for column in by_name.values()}
    all_columns = assign_covariate_names(list(distinct.values()))
    lenient_keys = {by_name[name].key for name in lenient_names if name in by_name}
    named = [name for name, column in all_columns.items() if column.key not in lenient_keys]
    values = {}
    for name, column in all_columns.items():
        with _report_unusable(name, None if name in named else notes):
            values[name] = parse_covariate(column, spec, notes, strict=name in named)
    columns = {name: all_columns[name] for name in values}
    covariates = pd.DataFrame(values, index=patients)
    outcomes = {}
    for name, task in tasks.items():
        try:
            outcomes[name] = parse_outcome(clinical, name, task, patients)
        except InputError as error:
            if not task.optional:
                raise
            message = f'The task "{name}" is not available. {error}'
            notes.append(Diagnostic("task-unavailable", message))
    outcomes = exclude_leaking_covariates(
        outcomes, tasks, clinical, columns, covariates, named=named
    )
    notes += report_substitutes(clinical, spec.covariates or (), len(patients))
    notes += report_unused_columns(clinical, all_columns.values(), tasks)
    groups = _parse_groups(clinical, spec.group, patients, notes) if spec.group else None
    if project := clinical.find_pooled_projects():
        hint = f'To keep one, set `where` on "{project.name}".'
        notes.append(Diagnostic("projects-pooled", "Several projects are pooled.", hint))
    cohort = Cohort(covariates, outcomes=outcomes, groups=groups, notes=tuple(notes))
    return add_side_columns(cohort, clinical, columns, tasks)


@contextmanager
def _report_unusable(covariate: str, notes: list[Diagnostic] | None) -> Iterator[None]:
    """Convert an `InputError` to a note, unless `notes` is None."""
    try:
        yield
    except InputError as error:
        if notes is None:
            raise
        message = f'The covariate "{covariate}" is not used. {error}'
        notes.append(Diagnostic("covariate-unusable", message))


def _parse_groups(
    clinical: ClinicalData, name: str, patients: pd.Index, notes: list[Diagnostic]
) -> pd.Series[Any]:
    groups = clinical[name].collapse_rows().casefolded.reindex(patients)
    if n_ungrouped := groups.isna().sum():
        message = f'{n_ungrouped} patients have no "{name}"; each is a group of one.'
        notes.append(Diagnostic("group-missing", message))
    return groups.where(groups.notna(), "patient " + patients.to_series()).rename(None)
