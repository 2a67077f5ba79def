"""Detection of the id columns of the first clinical table and of a mutation table."""

import re
from contextlib import suppress

from oncobench.errors import InputError
from oncobench.readers.clinical.id_columns import find_id_column_name
from oncobench.readers.clinical.loading import read_clinical_table
from oncobench.readers.clinical.samples import SampleIndex, normalize_patient_id
from oncobench.readers.clinical.vocabulary import matches_pattern, to_term
from oncobench.readers.importer.file_roles import read_preview
from oncobench.readers.omics.call_columns import find_call_columns
from oncobench.readers.omics.maf import find_maf_files
from oncobench.readers.spec import DatasetSpec, MutationsSpec, to_list

_MAX_PREVIEWED_MAFS = 50


def detect_id_column(spec: DatasetSpec) -> str | None:
    """Find the column named like an id, or else the only one whose values the omics files use.

    Parameters
    ----------
    spec : DatasetSpec
        With at least one clinical table.

    Returns
    -------
    str or None
        The column name, or None if it is ambiguous.
    """
    table = read_clinical_table(to_list(spec.clinical.path)[0], spec.clinical)
    if (name := find_id_column_name(table)) is not None:
        return name
    mafs = find_maf_files(to_list(spec.mutations.path)) if spec.mutations else []
    omics_names = set()
    for path in (*mafs[:_MAX_PREVIEWED_MAFS], *(matrix.path for matrix in spec.matrices.values())):
        with suppress(InputError):
            header, rows = read_preview(path)
            text_cells = (cell for row in rows for cell in row if re.search("[A-Za-z]", cell))
            omics_names |= {*header, *(row[0] for row in rows), *text_cells}
    omics_ids = set(map(normalize_patient_id, omics_names))
    columns = [
        (name, table.cells[index])
        for index, name in enumerate(table.header)
        if table.cells[index].is_unique
    ]
    candidates = [
        name for name, cells in columns if cells.map(normalize_patient_id).isin(omics_ids).any()
    ] or [name for name, cells in columns if cells.str.contains("[A-Za-z]").all()]
    return candidates[0] if len(candidates) == 1 else None


def detect_sample_column(spec: MutationsSpec, sample_index: SampleIndex) -> str | None:
    """Find a mutation table's sample column by its values, if its header does not identify it.

    Parameters
    ----------
    spec : MutationsSpec
        Its first file is previewed.
    sample_index : SampleIndex
        Holds the ids of the clinical tables.

    Returns
    -------
    str or None
        The only column in which most values are known ids. None if the header has a standard
        sample column, or no single column matches.
    """
    try:
        header, rows = read_preview(find_maf_files(to_list(spec.path))[0])
    except InputError:  # The reader reports it.
        return None
    fields = find_call_columns(header)
    if "sample" in fields:
        return None
    field_indices = {index for indices in fields.values() for index in indices}
    names = [
        name
        for index, name in enumerate(header)
        if index not in field_indices
        and 2 * sum(sample_index.has_id(row[index].strip()) for row in rows) > len(rows)
        # A read count can equal a numeric id by chance.
        and (matches_pattern("id", to_term(name)) or not all(row[index].isdigit() for row in rows))
    ]
    return names[0] if len(names) == 1 else None
