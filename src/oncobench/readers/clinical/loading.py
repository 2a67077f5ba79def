"""Reading of clinical and sample tables, and their join by patient."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.clinical.columns import ClinicalColumn, ClinicalData
from oncobench.readers.clinical.id_columns import find_id_column_name as find_id_column_name
from oncobench.readers.clinical.id_columns import (
    list_id_candidates,
    select_first_ids,
    select_matching_ids,
)
from oncobench.readers.clinical.samples import SampleIdentity, SampleIndex, normalize_patient_id
from oncobench.readers.clinical.vocabulary import SAMPLE_ID_KEYS, SAMPLE_TYPE_KEYS
from oncobench.readers.spec import ClinicalSpec, SamplesSpec, Value, Values, to_list
from oncobench.readers.tabular.cells import (
    MISSING_MARKERS,
    create_cell_error,
    normalize_header,
    to_text,
)
from oncobench.readers.tabular.tables import TextTable, read_table


def read_clinical(
    spec: ClinicalSpec, samples_spec: SamplesSpec, sample_index: SampleIndex
) -> ClinicalData:
    """Read the clinical tables and the sample table, and join them by patient.

    Parameters
    ----------
    spec : ClinicalSpec
        Clinical files and settings.
    samples_spec : SamplesSpec
        Optional sample table.
    sample_index : SampleIndex
        Receives the patients and samples.

    Returns
    -------
    ClinicalData
        The columns of the clinical tables, followed by those of the sample table.

    Raises
    ------
    InputError
        If a table is unreadable, or its ids are absent or inconsistent.
    """
    clinical_tables = _read_tables(spec, sample_index)
    tables: list[tuple[TextTable, pd.Series[str]]] = []
    for table in clinical_tables:
        if tables:
            patients = select_matching_ids(table, spec.id, sample_index)
        else:
            patients = select_first_ids(clinical_tables, spec.id)
        ids = _register_row_ids(table, patients, sample_index)
        _register_patients(table, ids, sample_index)
        tables.append((table, ids))
    if samples_spec.path:
        table = read_table(samples_spec.path)
        ids = table.get_column(*([samples_spec.id] if samples_spec.id else SAMPLE_ID_KEYS))
        if samples_spec.patient:
            patients = table.get_column(samples_spec.patient)
        else:
            patients = select_matching_ids(table, spec.id, sample_index)
        if (conflict_mask := _find_conflicting_ids(ids, patients)).any():
            problem = f'"{ids[conflict_mask].iloc[0]}" refers to two patients. Use unique ids.'
            raise create_cell_error(table.file_name, conflict_mask.idxmax(), str(ids.name), problem)
        _register_samples(table, ids, patients, samples_spec.type, sample_index)
        _register_patients(table, ids, sample_index)
        tables.append((table, ids))
    return join_tables(tables, spec, sample_index)


def join_tables(
    tables: Sequence[tuple[TextTable, pd.Series[str]]],
    spec: ClinicalSpec,
    sample_index: SampleIndex,
) -> ClinicalData:
    """Index tables by patient, and apply ``missing``, ``recode`` and ``where``.

    Parameters
    ----------
    tables : sequence of (TextTable, Series)
        Each table, with the patient or sample id of each of its rows.
    spec : ClinicalSpec
        Clinical settings.
    sample_index : SampleIndex
        Receives the cohort's patients, and those who fail ``where``.

    Returns
    -------
    ClinicalData
        The columns of all tables.

    Raises
    ------
    InputError
        If an id is empty, or no patient remains.
    """
    columns = [
        column for table, ids in tables for column in _index_by_patient(table, ids, sample_index)
    ]
    all_patients = {
        patient for _, ids in tables for patient in _resolve_patients(ids, sample_index)
    } - {""}
    clinical = ClinicalData(columns)
    if spec.missing or spec.recode:
        recodings = {clinical[name].key: mapping for name, mapping in spec.recode.items()}
        to_missing = dict.fromkeys(map(to_text, spec.missing), "")
        clinical = ClinicalData(
            [
                _recode_column(column, to_missing | recodings.get(column.key, {}))
                for column in columns
            ]
        )
    patients = all_patients
    for name, accepted_values in spec.where.items():
        clinical, matching_patients = _filter_rows(clinical, name, accepted_values)
        patients = patients & matching_patients
    if not patients:
        raise InputError(
            f"{tables[0][0].file_name} has no patient. Check the file, and any `where`."
        )
    sample_index.add_patients(all_patients)
    sample_index.patients = pd.Index(sorted(patients), dtype=object)
    sample_index.filtered_patients = all_patients - patients
    if spec.id and normalize_header(spec.id):
        sample_index.id_keys = normalize_header(spec.id), *sample_index.id_keys
    return clinical


def read_clinical_table(path: Path, spec: ClinicalSpec) -> TextTable:
    """Read one clinical table, without Biotab's extra headers and GDC's secondary diagnoses.

    Parameters
    ----------
    path : Path
        A file, or ``FILE/SHEET``.
    spec : ClinicalSpec
        Supplies the sheet and the decimal mark.

    Returns
    -------
    TextTable
    """
    return _blank_secondary_diagnoses(_drop_header_rows(read_table(path, spec.sheet, spec.decimal)))


def _read_tables(spec: ClinicalSpec, sample_index: SampleIndex) -> list[TextTable]:
    """Read the clinical tables. One without rows is skipped, unless all are."""
    tables = [read_clinical_table(path, spec) for path in to_list(spec.path)]
    if not tables:
        raise InputError("[clinical] names no file. Set its `path`.")
    if all(table.cells.empty for table in tables):
        raise InputError(f"{tables[0].file_name} has a header but no rows. Check the file.")
    sample_index.diagnostics += [
        Diagnostic("file-unused", f"{table.file_name} has a header but no rows, and is not used.")
        for table in tables
        if table.cells.empty
    ]
    return [table for table in tables if not table.cells.empty]


def _drop_header_rows(table: TextTable) -> TextTable:
    """Drop the further header rows of TCGA's Biotab files, which end with the CDE ids."""
    for index, cells in enumerate(table.cells.head(2).to_numpy()):
        if any(cell.startswith("CDE_ID:") for cell in cells):
            return replace(table, cells=table.cells.iloc[index + 1 :])
    return table


def _register_patients(table: TextTable, ids: pd.Series[str], sample_index: SampleIndex) -> None:
    """Register the table's patients, and its other id columns, which another file may use."""
    patients = pd.Series(_resolve_patients(ids, sample_index), ids.index)
    n_known = len(sample_index.patients)
    sample_index.add_patients(set(patients) - {""})
    if n_known and (n_added := len(sample_index.patients) - n_known):
        message = (
            f'{table.file_name}, joined by column "{ids.name}": {n_added} of its '
            f"{patients.nunique()} patients are in no earlier clinical table."
        )
        sample_index.diagnostics.append(Diagnostic("patients-added", message))
    types = table.find_column(*SAMPLE_TYPE_KEYS)
    rows = pd.DataFrame({"id": ids, "patient": patients, "type": "" if types is None else types})
    for column in list_id_candidates(table):
        # Numbers match other ids by chance, and a column such as "matched_normal" is not the tumor.
        mask = ~column.str.casefold().isin(MISSING_MARKERS) & column.str.contains(r"[^\d.,+-]")
        is_other_sample = re.search("(?i)normal|control|germline|match|pair", str(column.name))
        is_shared = rows["patient"][mask].groupby(column[mask]).nunique().gt(1).any()
        if not (is_other_sample or is_shared or column.isin(ids).any()):
            location = f'column "{column.name}" of {table.file_name}'
            row_values = zip(rows["id"][mask], rows["type"][mask], strict=True)
            sample_index.alternate_ids[location] = dict(zip(column[mask], row_values, strict=True))


def _register_row_ids(
    table: TextTable, patients: pd.Series[str], sample_index: SampleIndex
) -> pd.Series[str]:
    """Register the table's samples, if any, and return each row's sample id or patient id."""
    uuids = table.find_column("case_id")
    if uuids is not None and uuids.str.fullmatch(r"[0-9a-f-]{36}").all():  # As in GDC's MAFs.
        for uuid, patient in zip(uuids, patients, strict=True):
            sample_index.samples[uuid] = SampleIdentity(normalize_patient_id(patient))
    ids = table.find_column(*SAMPLE_ID_KEYS)
    if ids is None or ids.equals(patients) or (patients == "").any():
        return patients
    ids = ids.where(~ids.isin(MISSING_MARKERS), patients)
    if _find_conflicting_ids(ids, patients).any():
        return patients
    _register_samples(table, ids, patients, None, sample_index)
    return ids


def _find_conflicting_ids(ids: pd.Series[str], patients: pd.Series[str]) -> pd.Series[bool]:
    """Flag sample ids that two patients share, or that equal another patient's id."""
    is_shared = patients.groupby(ids).transform("nunique") > 1
    return is_shared | (ids.isin(patients) & (ids != patients))


def _register_samples(
    table: TextTable,
    ids: Sequence[str],
    patients: Sequence[str],
    type_column: str | None,
    sample_index: SampleIndex,
) -> None:
    types = table.get_column(type_column) if type_column else table.find_column(*SAMPLE_TYPE_KEYS)
    for row in zip(ids, patients, [""] * len(ids) if types is None else types, strict=True):
        sample_index.add_sample(*row)


def _blank_secondary_diagnoses(table: TextTable) -> TextTable:
    """Keep only the primary disease's diagnosis cells; GDC has a row for each diagnosis."""
    is_primary = table.find_column("diagnosis_is_primary_disease")
    if is_primary is None:
        return table
    cells = table.cells.copy()
    columns = [index for index, name in enumerate(table.header) if name.startswith("diagnoses.")]
    cells.loc[is_primary.str.casefold() == "false", columns] = ""
    return replace(table, cells=cells)


def _resolve_patients(ids: pd.Series[str], sample_index: SampleIndex) -> list[str]:
    return [sample_index.resolve_id(sample_id).patient for sample_id in ids]


def _index_by_patient(
    table: TextTable, ids: pd.Series[str], sample_index: SampleIndex
) -> list[ClinicalColumn]:
    """Keep the rows of each patient's selected sample, or else the patient's first row."""
    if (empty_mask := ids.isin(MISSING_MARKERS)).any():
        problem = "the id is empty. Fill it in, or delete the row."
        raise create_cell_error(table.file_name, ids.index[empty_mask][0], str(ids.name), problem)
    patients = pd.Index(_resolve_patients(ids, sample_index), dtype=object)
    mask = ids.isin(sample_index.select_samples(ids)).to_numpy()
    mask = mask | (~patients.isin(patients[mask]) & ~patients.duplicated())
    cells = table.cells[mask].set_axis(patients[mask])
    row_numbers = table.cells.index[mask].to_numpy()
    return [
        ClinicalColumn(table, name, cells[index], row_numbers)
        for index, name in enumerate(table.header)
    ]


def _recode_column(column: ClinicalColumn, mapping: Mapping[str, Value]) -> ClinicalColumn:
    texts = {old.casefold(): to_text(new) for old, new in mapping.items()}
    return replace(column, cells=column.cells.map(lambda cell: texts.get(cell.casefold(), cell)))


def _filter_rows(
    clinical: ClinicalData, name: str, accepted_values: Values
) -> tuple[ClinicalData, set[str]]:
    """Apply one ``where`` condition. Return the remaining rows and their patients."""
    column = clinical[name]
    values = [to_text(value).casefold() for value in to_list(accepted_values)]
    mask = column.casefolded.isin(values)
    if not mask.any():
        raise InputError(
            f"{column.location}: no row has {' or '.join(values)}, which `where` requires. "
            f"Values: {column.format_value_counts()}."
        )
    patients = set(column.cells.index[mask])
    columns = [
        other.select_rows(mask if other.table is column.table else other.cells.index.isin(patients))
        for other in clinical.columns
    ]
    return ClinicalData(columns), patients
