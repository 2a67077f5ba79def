"""Joining of clinical tables that the user did not name, which must not block the others."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.clinical.columns import ClinicalData
from oncobench.readers.clinical.loading import read_clinical
from oncobench.readers.clinical.samples import SampleIndex
from oncobench.readers.spec import ClinicalSpec, SamplesSpec, to_list
from oncobench.readers.tabular.sheets import format_table_name


class JoinedTables(NamedTuple):
    """Result of `join_side_tables`.

    Attributes
    ----------
    spec : ClinicalSpec
        With the usable side tables appended to ``path``.
    clinical : ClinicalData
        The columns of those tables.
    sample_index : SampleIndex
        Their patients and samples.
    """

    spec: ClinicalSpec
    clinical: ClinicalData
    sample_index: SampleIndex


def join_side_tables(
    spec: ClinicalSpec,
    samples: SamplesSpec,
    side_paths: Sequence[Path],
    diagnostics: list[Diagnostic],
) -> JoinedTables:
    """Read the required tables, and each side table that joins to them.

    Parameters
    ----------
    spec : ClinicalSpec
        Names the required tables.
    samples : SamplesSpec
        Optional sample table.
    side_paths : sequence of Path
        Further tables, in order of precedence.
    diagnostics : list of Diagnostic
        Receives each side table that is not used, with the cause.

    Returns
    -------
    JoinedTables

    Raises
    ------
    InputError
        If the required tables cannot be read.
    """

    def join_tables(paths: list[Path]) -> JoinedTables:
        extended, index = replace(spec, path=paths if len(paths) != 1 else paths[0]), SampleIndex()
        return JoinedTables(extended, read_clinical(extended, samples, index), index)

    try:
        return join_tables([*to_list(spec.path), *side_paths])
    except InputError:
        joined = join_tables(to_list(spec.path))
    for path in side_paths:
        try:
            joined = join_tables([*to_list(joined.spec.path), path])
        except InputError as error:
            message = f"{format_table_name(path)} is not used. {error}"
            diagnostics.append(Diagnostic("file-unused", message))
    return joined
