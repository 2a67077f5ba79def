"""Reading of the files that a DatasetSpec names. It is imported only on a cache miss."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from oncobench.cohort import CLINICAL, MUTATIONS, Dataset
from oncobench.diagnostics import Diagnostic
from oncobench.errors import create_unknown_name_error
from oncobench.readers.assembler import MatrixSource, OmicsSources, assemble_cohort
from oncobench.readers.clinical.loading import read_clinical
from oncobench.readers.clinical.samples import SampleIndex
from oncobench.readers.omics.matrix_block import RawMatrix, is_copy_number_block
from oncobench.readers.omics.matrix_reader import read_matrix
from oncobench.readers.omics.mutation_reader import read_mutations
from oncobench.readers.omics.panel_files import read_matrix_panels
from oncobench.readers.sources.unused_sheets import report_unused_sheets
from oncobench.readers.spec import DatasetSpec, to_list
from oncobench.readers.splits import read_splits


def read_files(
    spec: DatasetSpec,
    diagnostics: Sequence[Diagnostic] = (),
    optional_covariates: Sequence[str] = (),
) -> Dataset:
    """Parse the files of a dataset, without the cache.

    Parameters
    ----------
    spec : DatasetSpec
        With absolute paths, and with ``symbols`` resolved by `resolve_symbol_mode`.
    diagnostics : sequence of Diagnostic, default=()
        Notes to put before the readers' own.
    optional_covariates : sequence of str, default=()
        As in `read_dataset`.

    Returns
    -------
    Dataset
        The cohort and its metadata.

    Raises
    ------
    InputError
        If a file or a setting is invalid.
    """
    for task in set(spec.default_tasks) - spec.tasks.keys():
        raise create_unknown_name_error("task in default_tasks", task, spec.tasks)
    sample_index = SampleIndex(
        spec.samples.keep, diagnostics=[*diagnostics, *report_unused_sheets(spec)]
    )
    clinical = read_clinical(spec.clinical, spec.samples, sample_index)
    omics = OmicsSources(
        partial(read_mutations, spec.mutations) if spec.mutations else None,
        {
            name: MatrixSource(partial(_read_named_matrix, spec, name), matrix.transform)
            for name, matrix in spec.matrices.items()
        },
        spec.symbols,
        [
            name
            for name, section in {MUTATIONS: spec.mutations, **spec.matrices}.items()
            if section and section.optional
        ],
    )
    cohort = assemble_cohort(
        clinical,
        spec.clinical,
        spec.tasks,
        omics,
        sample_index,
        optional_covariates=optional_covariates,
    )
    # Request unusable mutations by default, so that a sweep fails instead of omitting them.
    default_featurizers = (CLINICAL, "mutated") if MUTATIONS in cohort.unusable else ()
    unusable_matrices = cohort.unusable.keys() - {MUTATIONS}
    featurizers = [
        name for name in spec.featurizers if unusable_matrices.isdisjoint(name.split("+"))
    ]
    return Dataset(
        cohort,
        spec.name,
        spec.description,
        tuple(task for task in spec.default_tasks if task in cohort.outcomes),
        tuple(featurizers) or default_featurizers,
        spec.citation,
        spec.terms,
        missing_blocks=spec.missing_blocks,
        splits=read_splits(spec.splits, cohort.patients) if spec.splits else None,
    )


def _read_named_matrix(spec: DatasetSpec, name: str, sample_index: SampleIndex) -> RawMatrix:
    matrix, clinical = spec.matrices[name], spec.clinical
    is_clinical = matrix.path in to_list(clinical.path) and matrix.sheet == clinical.sheet
    raw = read_matrix(matrix, sample_index, is_clinical=is_clinical)
    mutations = spec.mutations if is_copy_number_block(name) else None
    panels = read_matrix_panels(matrix, mutations, sample_index)
    return replace(raw, panels=panels, common_only=matrix.genes == "common")
