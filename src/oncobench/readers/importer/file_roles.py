"""Detection of a table's role from its name, header and first rows."""

import re
from enum import Enum, auto
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from oncobench.errors import InputError
from oncobench.readers.clinical.leakage import is_outcome_key
from oncobench.readers.clinical.vocabulary import OUTCOME_KEYS, PATIENT_ID_KEYS, SAMPLE_ID_KEYS
from oncobench.readers.importer.wide_tables import is_clinical_name
from oncobench.readers.omics.call_columns import find_call_columns, is_maf_header
from oncobench.readers.omics.maf import is_maf_name
from oncobench.readers.omics.matrix_reader import count_label_columns
from oncobench.readers.omics.variant_classes import classify_variant
from oncobench.readers.tabular.cells import MISSING_MARKERS, normalize_header, parse_numbers
from oncobench.readers.tabular.frames import is_frame_file, read_frame
from oncobench.readers.tabular.rows import open_rows
from oncobench.readers.tabular.sheets import split_sheet
from oncobench.readers.tabular.tables import TextTable, insert_index_columns

_CLINICAL_NAME = re.compile("clinic|pheno|surviv|patient|outcome|metadata|^obs$|^samples$")
# AnnData's other matrices repeat X, and a maftools object's other tables summarize its calls.
_DERIVED_SHEET = re.compile(r"^(raw|layers)\.|(^|\$)(variants?\.[\w.]+|(gene\.)?summary)$")
_PREVIEW_ROWS = 50
_PREVIEW_CELLS = 200_000
_MAX_CLINICAL_COLUMNS = 500


class FileRole(Enum):
    """What a table holds."""

    CLINICAL = auto()
    DERIVED = auto()
    MAF = auto()
    MATRIX = auto()
    SAMPLE_SHEET = auto()
    SEQUENCED_LIST = auto()
    STAR_COUNTS = auto()
    UNKNOWN = auto()


class Preview(NamedTuple):
    """The header and the first rows of a table."""

    header: list[str]
    rows: list[list[str]]

    def count_clinical_columns(self) -> tuple[int, int]:
        """Count the columns by their names.

        Returns
        -------
        n_outcomes : int
            Columns named like a part of an outcome.
        n_clinical : int
            Those, and the columns named like a covariate or like other follow-up data.
        """
        keys = list(map(normalize_header, filter(is_clinical_name, self.header)))
        return sum(key in OUTCOME_KEYS or is_outcome_key(key) for key in keys), len(keys)

    def has_variant_calls(self) -> bool:
        """Test for a gene column and a column of variant classes, whatever names the samples.

        Returns
        -------
        bool
            False for a table with an outcome, which describes one variant of each patient.
        """
        fields = find_call_columns(self.header)
        if "gene" not in fields or self.count_clinical_columns()[0]:
            return False
        for index in fields.get("class", []):
            cells = [row[index] for row in self.rows]
            cells = [cell for cell in cells if cell.casefold() not in MISSING_MARKERS]
            if cells and all(classify_variant(cell).is_recognized for cell in cells):
                return True
        return False


def read_preview(path: Path) -> Preview:
    """Read the start of a table.

    Parameters
    ----------
    path : Path
        A file, or ``FILE/SHEET``.

    Returns
    -------
    Preview
        Up to 50 rows, and fewer of a very wide table.
    """

    def count_rows(n_columns: int) -> int:
        return min(_PREVIEW_ROWS, 10 + _PREVIEW_CELLS // (n_columns or 1))

    if is_frame_file(path):
        frame = read_frame(path)
        frame = insert_index_columns(frame.head(count_rows(frame.shape[1])))
        table = TextTable.from_frame(frame, path.name)
        return Preview(table.header, table.cells.to_numpy().tolist())
    with open_rows(path) as stream:
        rows = islice(stream.rows, count_rows(len(stream.header)))
        return Preview(stream.header, [cells for _, cells in rows])


def detect_role(path: Path) -> FileRole:
    """Detect what a table holds.

    Parameters
    ----------
    path : Path
        A file, or ``FILE/SHEET``.

    Returns
    -------
    FileRole
        CLINICAL also for a table that has both an outcome and genes.

    Raises
    ------
    InputError
        If the table is unreadable, or has no row and is not a MAF.
    """
    name = path.name.lower()
    if is_maf_name(path):
        return FileRole.MAF
    if "sequenced" in name:
        return FileRole.SEQUENCED_LIST
    if _DERIVED_SHEET.search(split_sheet(path)[1] or ""):
        return FileRole.DERIVED
    header, rows = preview = read_preview(path)
    keys = set(map(normalize_header, header))
    if is_maf_header(header) or preview.has_variant_calls():
        return FileRole.MAF
    if not rows:
        raise InputError("It has a header but no rows.")
    if {"file_name", "sample_id"} <= keys:
        return FileRole.SAMPLE_SHEET
    if {"gene_id", "unstranded"} <= keys:
        return FileRole.STAR_COUNTS
    if len(header) < 2:
        return FileRole.UNKNOWN
    n_labels = count_label_columns(header, lambda index: [row[index] for row in rows])
    cells = pa.array([cell for row in rows for cell in row[n_labels:]], pa.string())
    _, invalid_mask = parse_numbers(cells, ",")
    is_numeric = len(invalid_mask) > 0 and invalid_mask.mean() < 0.02
    n_outcomes, n_clinical = preview.count_clinical_columns()
    has_id = keys & {*SAMPLE_ID_KEYS, *PATIENT_ID_KEYS}
    if not n_clinical and keys & {"gene", "hugo_symbol"} and has_id:
        return FileRole.UNKNOWN  # A long-format table of samples and genes that is not a MAF.
    if not is_numeric or n_outcomes >= 2:
        return FileRole.CLINICAL
    is_clinical = n_clinical > len(keys) / 100 or _CLINICAL_NAME.search(name)
    return (
        FileRole.CLINICAL if is_clinical and len(keys) <= _MAX_CLINICAL_COLUMNS else FileRole.MATRIX
    )
