"""The sample metadata of a GEO series matrix, which precedes its table in lines that start "!"."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from oncobench.errors import InputError

SAMPLES_SHEET, MATRIX_SHEET = "samples", "matrix"
_COLUMNS_BY_FIELD = {
    "geo_accession": "sample_id",
    "title": "title",
    "source_name_ch1": "source_name",
    "description": "description",
    "platform_id": "platform_id",
}
_CHARACTERISTIC = re.compile(r"\s*([^:=]+?)\s*[:=]\s*(.*?)\s*$")
_NEXT_CHARACTERISTIC = re.compile(r"[;,](?=\s*[A-Za-z][^:=;,()]*[:=])")


def is_metadata_line(line: str) -> bool:
    """Test whether a line is metadata of a series matrix.

    Parameters
    ----------
    line : str
        A line of text.

    Returns
    -------
    bool
        True for lines such as ``!Series_title`` and ``!series_matrix_table_end``.
    """
    return line[:9].lstrip('"').lower().startswith(("!series_", "!sample_"))


def parse_sample_table(lines: Iterable[str], path: Path) -> list[list[str]]:
    """Convert the ``!Sample_`` lines to a table with a column for each characteristic.

    A cell belongs to the column that its own key names, because GEO shifts a sample's later
    characteristics up where one is missing.

    Parameters
    ----------
    lines : iterable of str
        The metadata lines.
    path : Path
        File to name in the error.

    Returns
    -------
    list of list of str
        The header, and a row for each sample. The first column holds the GSM accessions.

    Raises
    ------
    InputError
        If there is no accession line, or a line has more cells than there are samples.
    """
    rows = csv.reader((line for line in lines if "!Sample_" in line[:9]), delimiter="\t")
    fields = [(row[0].removeprefix("!Sample_"), row[1:]) for row in rows]
    n_samples = len(list(filter(None, dict(fields).get("geo_accession", ()))))
    if not n_samples or any(any(cells[n_samples:]) for _, cells in fields):
        raise InputError(
            f"{path.name}: its !Sample_ lines do not match a !Sample_geo_accession line. "
            "Download the series matrix again."
        )
    samples: list[dict[str, str]] = [{} for _ in range(n_samples)]
    for field, cells in sorted(fields, key=lambda pair: pair[0] != "geo_accession"):
        for sample, cell in zip(samples, cells, strict=False):
            if field in _COLUMNS_BY_FIELD:
                _add_cell(sample, _COLUMNS_BY_FIELD[field], cell)
            elif field.startswith("characteristics") and cell:
                for text in _NEXT_CHARACTERISTIC.split(cell):
                    match = _CHARACTERISTIC.match(text)
                    _add_cell(sample, *(match.groups() if match else (field, text)))
    header = list(dict.fromkeys(name for sample in samples for name in sample))
    return [header, *([sample.get(name, "") for name in header] for sample in samples)]


def _add_cell(sample: dict[str, str], key: str, value: str) -> None:
    """Store a value, numbering a key that the sample already has: "tissue 2"."""
    name, number = key, 1
    while name in sample:
        number += 1
        name = f"{key} {number}"
    sample[name] = value
