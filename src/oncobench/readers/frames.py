"""Construction of a Cohort from DataFrames, with the checks that files get."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from oncobench.cohort import MUTATIONS, Cohort, Mutations
from oncobench.readers.assembler import MatrixSource, OmicsSources, assemble_cohort
from oncobench.readers.clinical.loading import join_tables
from oncobench.readers.clinical.samples import SampleIndex
from oncobench.readers.format_1 import adapt_mutations_spec
from oncobench.readers.omics.maf import VariantCalls
from oncobench.readers.omics.matrix_reader import read_matrix_frame
from oncobench.readers.omics.mutation_block import build_mutation_block
from oncobench.readers.omics.panels import GenePanels
from oncobench.readers.omics.symbols import SymbolMapper, resolve_symbol_mode
from oncobench.readers.spec import (
    ClinicalSpec,
    MutationsSpec,
    SampleKind,
    SymbolMode,
    TaskSpec,
    Transform,
    parse_spec,
)
from oncobench.readers.tabular.cells import to_text
from oncobench.readers.tabular.tables import TextTable


def from_frames(
    clinical: pd.DataFrame,
    *,
    tasks: Mapping[str, Mapping[str, Any]] | None = None,
    mutations: pd.DataFrame | None = None,
    sequenced: Collection[Any] | None = None,
    panel: Collection[str] | None = None,
    matrices: Mapping[str, pd.DataFrame] | None = None,
    transform: Transform = "auto",
    symbols: SymbolMode = "auto",
    samples: Sequence[SampleKind] | None = None,
    assayed_only: bool = False,
    **settings: Any,
) -> Cohort:
    """Build a Cohort from DataFrames.

    Parameters
    ----------
    clinical : DataFrame of shape (n_patients, n_columns)
        Covariates and outcomes. The ids are its index, unless ``id`` names a column.
    tasks : mapping of str to mapping, optional
        Tasks by name, each with the keys of a TOML's ``[tasks.NAME]`` section.
    mutations : DataFrame, optional
        One row per call, with a MAF's sample, gene and variant class columns.
    sequenced : collection, optional
        Ids of the sequenced samples. By default, only those with a call count as sequenced.
    panel : collection of str, optional
        The assayed genes. By default, the whole exome.
    matrices : mapping of str to DataFrame, optional
        Numeric blocks by name, as samples by features or features by samples.
    transform : {"auto", "none", "log2", "log2-cpm", "logged-counts", "rank"}, default="auto"
        Per-sample transform of every matrix.
    symbols : {"auto", "hgnc", "as-written"}, default="auto"
        Whether to map gene names to HGNC symbols. "auto" does if the table can be fetched.
    samples : sequence of {"primary", "recurrence", "metastasis", "normal", "model"}, optional
        Sample kinds to use, in order of preference. By default primary tumors or, where most
        patients have none, any tumor.
    assayed_only : bool, default=False
        Whether to exclude the patients who have no omics data.
    **settings
        Keys of a TOML's ``[clinical]`` section: ``id``, ``covariates``, ``categorical``,
        ``missing``, ``recode``, ``where`` and ``group``.

    Returns
    -------
    Cohort
        Its ``notes`` say what was converted, assumed or excluded.

    Raises
    ------
    InputError
        If a setting or a cell is invalid, or a covariate leaks an outcome.

    Examples
    --------
    >>> cohort = cohort_from_frames(
    ...     table,
    ...     id="patient",
    ...     covariates=["age", "stage"],
    ...     matrices={"expression": rna},
    ...     tasks={"survival": {"time": "os_months", "event": "os_status"}},
    ... )  # doctest: +SKIP
    """
    spec = parse_spec(ClinicalSpec, {"path": Path(), **settings}, "cohort_from_frames")
    task_specs = {
        name: parse_spec(TaskSpec, task, f'task "{name}"') for name, task in (tasks or {}).items()
    }
    table = TextTable.from_frame(clinical, "clinical")
    if spec.id:
        ids = table.get_column(spec.id)
    else:
        ids = pd.Series(map(to_text, clinical.index), table.cells.index, name="index", dtype=object)
    sample_index = SampleIndex(samples)
    columns = join_tables([(table, ids)], spec, sample_index)
    omics = OmicsSources(
        None if mutations is None else partial(_read_mutation_frame, mutations, sequenced, panel),
        {
            name: MatrixSource(partial(read_matrix_frame, frame, name), transform)
            for name, frame in (matrices or {}).items()
        },
        resolve_symbol_mode(symbols) if mutations is not None or matrices else "as-written",
    )
    return assemble_cohort(
        columns, spec, task_specs, omics, sample_index, assayed_only=assayed_only
    )


cohort_from_frames = from_frames  # The name that the top-level package exports.


def _read_mutation_frame(
    frame: pd.DataFrame,
    sequenced: Collection[Any] | None,
    panel: Collection[str] | None,
    sample_index: SampleIndex,
    mapper: SymbolMapper,
) -> Mutations:
    calls = VariantCalls(adapt_mutations_spec(MutationsSpec(path=[])))
    calls.add_frame(frame, MUTATIONS)
    return build_mutation_block(
        calls,
        calls.spec,
        sample_index,
        mapper,
        file_name=MUTATIONS,
        sequenced=None if sequenced is None else list(map(to_text, sequenced)),
        panels=None if panel is None else GenePanels({"panel": panel}, lambda _: "panel"),
    )
