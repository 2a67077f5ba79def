"""Exclusion of the normal samples of a table that has no patient column, such as GEO's."""

from collections.abc import Mapping

from oncobench.diagnostics import Diagnostic
from oncobench.readers.clinical.samples import parse_tcga_barcode
from oncobench.readers.clinical.vocabulary import SAMPLE_TYPE_KEYS
from oncobench.readers.omics.sample_types import parse_sample_kind
from oncobench.readers.sources.side_tables import JoinedTables
from oncobench.readers.spec import TaskSpec, Values

_MAX_SAMPLE_TYPES = 20  # A column with more values describes each sample in free text.


def propose_tumor_filter(
    joined: JoinedTables, tasks: Mapping[str, TaskSpec], diagnostics: list[Diagnostic]
) -> dict[str, Values]:
    """Propose a ``where`` condition if normal samples would otherwise count as patients.

    Parameters
    ----------
    joined : JoinedTables
        The clinical tables. A sample with a known patient is selected by its kind instead.
    tasks : mapping of str to TaskSpec
        The proposed tasks. Without a survival task, normals may be a class, and are kept.
    diagnostics : list of Diagnostic
        Receives the number of excluded rows.

    Returns
    -------
    dict of str to list of str
        The sample type column and its other values, or nothing.
    """
    if not any(task.time for task in tasks.values()):
        return {}
    linked_patients = {sample.patient for sample in joined.sample_index.samples.values()}
    for column in filter(
        None, map(joined.clinical.find_column, (*SAMPLE_TYPE_KEYS, "source_name"))
    ):
        types = column.cells.unique().tolist()
        kept_types = [text for text in types if parse_sample_kind(text) != "normal"]
        normal_ids = column.cells.index[~column.cells.isin(kept_types)]
        is_linked = any(name in linked_patients or parse_tcga_barcode(name) for name in normal_ids)
        if len(normal_ids) and 0 < len(kept_types) <= _MAX_SAMPLE_TYPES and not is_linked:
            message = f"{column.location}: {len(normal_ids)} normal samples are not patients."
            hint = "To keep them, delete `where` under [clinical]."
            diagnostics.append(Diagnostic("normals-filtered", message, hint))
            return {column.name: sorted(kept_types)}
    return {}
