"""Selection of each clinical table's id column, by the values that the tables share."""

import re
from collections.abc import Sequence

import pandas as pd

from oncobench.errors import InputError
from oncobench.readers.clinical.samples import SampleIndex
from oncobench.readers.clinical.vocabulary import (
    PATIENT_ID_KEYS,
    SAMPLE_ID_KEYS,
    matches_pattern,
    to_term,
)
from oncobench.readers.tabular.cells import MISSING_MARKERS, format_examples, normalize_header
from oncobench.readers.tabular.tables import TextTable

_ID_KEYS = (*PATIENT_ID_KEYS, *SAMPLE_ID_KEYS)
_ROW_NAME_KEY = re.compile(r"|unnamed_0|x|v1|1|index|row_?names?")
_NUMBER_OR_DATE = re.compile(r"[-+\d.,/: ]+(e[-+]?\d+)?|-?inf", re.IGNORECASE)


def list_id_candidates(table: TextTable) -> list[pd.Series[str]]:
    """List the columns that could hold ids, the most likely first.

    Parameters
    ----------
    table : TextTable
        A clinical table.

    Returns
    -------
    list of Series
        Columns with a standard id name, then other columns of mostly distinct values. A column of
        numbers needs an id-like or blank header, since a measurement can match ids by chance.
    """
    ranked = []
    columns = zip(table.header, table.cells.to_numpy().T, strict=True)
    for index, (name, cells) in enumerate(columns):
        key = normalize_header(name)
        is_named = matches_pattern("id", to_term(name))
        is_row_name = index == 0 and bool(_ROW_NAME_KEY.fullmatch(key))
        values = (cell for cell in cells if cell.casefold() not in MISSING_MARKERS)
        if (first_value := next(values, None)) is None:
            continue
        is_text = not _NUMBER_OR_DATE.fullmatch(first_value)
        if key in _ID_KEYS:
            rank = _ID_KEYS.index(key)
        elif (is_text or is_named or is_row_name) and 2 * len({first_value, *values}) > len(cells):
            # Row names that are numbers are usually a row count.
            rank = len(_ID_KEYS) + (0 if is_row_name and is_text else 1 if is_named else 2)
        else:
            continue
        ranked.append((rank, index))
    candidates = [table.cells[index].rename(table.header[index]) for _, index in sorted(ranked)]
    # In TCGA's files, "patient_id" is the barcode's last four characters.
    barcodes = [column for column in candidates if _holds_tcga_barcodes(column)]
    if barcodes and barcodes[0].str[8:12].equals(candidates[0].str.zfill(4)):
        return [*candidates[1:], candidates[0]]
    return candidates


def find_id_column_name(table: TextTable) -> str | None:
    """Find the id column of a table from that table alone.

    Parameters
    ----------
    table : TextTable
        A clinical table. Old GDC files have empty id columns.

    Returns
    -------
    str or None
        The column name as written, which may be blank, or None if no column is clearly the id.
    """
    candidates = list_id_candidates(table)
    if candidates and normalize_header(str(candidates[0].name)) in _ID_KEYS:
        return str(candidates[0].name)
    unique = [column for column in candidates if column.is_unique]
    named = [
        column
        for column in unique
        if matches_pattern("id", to_term(str(column.name)))
        or _ROW_NAME_KEY.fullmatch(normalize_header(str(column.name)))
        or _holds_tcga_barcodes(column)
    ]
    is_only_first = len(unique) == 1 and unique[0].name == table.header[0]
    return str((named or unique)[0].name) if named or is_only_first else None


def select_first_ids(tables: Sequence[TextTable], name: str | None) -> pd.Series[str]:
    """Select the id column of the first clinical table.

    Parameters
    ----------
    tables : sequence of TextTable
        All clinical tables.
    name : str or None
        The ``id`` setting.

    Returns
    -------
    Series
        The named column, else the detected one, else the one that matches another table, else a
        first column of distinct text.

    Raises
    ------
    InputError
        If the named column is absent, or none is detected.
    """
    table = tables[0]
    if (name := find_id_column_name(table) if name is None else name) is not None:
        return table.get_column(name)
    other_ids = {
        value for other in tables[1:] for column in list_id_candidates(other) for value in column
    }
    for column in list_id_candidates(table):
        if column.isin(other_ids).mean() > 0.5:
            return column
    # Any other text column that a file's ids match is registered as an alternate id column.
    for column in list_id_candidates(table)[:1]:
        if column.name == table.header[0] and column.is_unique:
            return column
    raise InputError(
        f"{table.file_name} has no recognized patient id column. Set `id` under [clinical] in "
        "the TOML. Columns with unique values: "
        f"{format_examples(table.find_unique_columns()) or 'none'}."
    )


def select_matching_ids(
    table: TextTable, name: str | None, sample_index: SampleIndex
) -> pd.Series[str]:
    """Select the column of a further table whose values match the most known patients.

    Parameters
    ----------
    table : TextTable
        A clinical table after the first.
    name : str or None
        The ``id`` setting, which is preferred among equally good columns.
    sample_index : SampleIndex
        Holds the patients and samples of the earlier tables.

    Returns
    -------
    Series
        The id of each row.

    Raises
    ------
    InputError
        If no column shares an id with the earlier tables.
    """
    named = None if name is None else table.find_column(name)
    candidates = [*([] if named is None else [named]), *list_id_candidates(table)]
    # Any two tables have the row counts 1, 2, 3 in common, so those match only as a last resort.
    informative = [
        column
        for column in candidates
        if not (_is_row_count(column) and _ROW_NAME_KEY.fullmatch(to_term(str(column.name))))
    ]
    candidates = informative or candidates
    count_patients = sample_index.count_patients
    if candidates and count_patients(best := max(candidates, key=count_patients)):
        sample_index.register_alternate_ids(list(best), table.file_name)
        return best
    examples = format_examples(candidates[0], 3) if candidates else "no id column"
    raise InputError(
        f"{table.file_name} shares no id with the clinical tables before it. It has {examples}; "
        f"they have {format_examples(sample_index.patients, 3)}. Give the tables a common id "
        "column. To add further patients, concatenate the tables into one file."
    )


def _holds_tcga_barcodes(column: pd.Series[str]) -> bool:
    return bool(column.str.match(r"(?i)TCGA[-._]\w\w[-._]\w{4}").all())


def _is_row_count(column: pd.Series[str]) -> bool:
    counts = [str(number) for number in range(len(column) + 1)]
    return list(column) in (counts[1:], counts[:-1])
