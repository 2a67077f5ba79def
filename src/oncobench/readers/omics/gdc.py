"""GDC downloads: one file per sample, and a sample sheet that maps files to samples."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from oncobench.errors import InputError, create_unknown_name_error
from oncobench.readers.clinical.samples import SampleIndex
from oncobench.readers.omics.matrix_block import RawMatrix
from oncobench.readers.omics.sample_types import parse_sample_kind
from oncobench.readers.tabular.batches import read_batches
from oncobench.readers.tabular.cells import (
    create_cell_error,
    find_column_index,
    format_invalid_number,
    parse_numbers,
)
from oncobench.readers.tabular.rows import open_rows
from oncobench.readers.tabular.tables import read_table

# Newer sample sheets replace the first column by the other two.
_SAMPLE_TYPE_COLUMNS = ("Sample Type", "Tissue Type", "Tumor Descriptor")


def read_sample_sheet(path: Path, sample_index: SampleIndex) -> dict[str, str]:
    """Read a sample sheet, and register its samples.

    Parameters
    ----------
    path : Path
        GDC sample sheet.
    sample_index : SampleIndex
        Receives the samples.

    Returns
    -------
    dict of str to str
        Sample id by file name, without ".gz". For a tumor-normal pair, the tumor's id.
    """
    table = read_table(path)
    columns = [table.get_column(name) for name in ("File Name", "Case ID", "Sample ID")]
    columns += [
        column for column in map(table.find_column, _SAMPLE_TYPE_COLUMNS) if column is not None
    ]
    sample_by_file = {}
    for file_name, *cells in zip(*columns, strict=True):
        case_ids, sample_ids, *type_fields = (
            [item.strip() for item in cell.split(",")] for cell in cells
        )
        sample_types = [
            " ".join(items[min(index, len(items) - 1)] for items in type_fields)
            for index in range(len(sample_ids))
        ]
        sample_id, sample_type = min(
            zip(sample_ids, sample_types, strict=True),
            key=lambda pair: parse_sample_kind(pair[1]) == "normal",
        )
        sample_index.add_sample(sample_id, case_ids[0], sample_type)
        sample_by_file[file_name.removesuffix(".gz")] = sample_id
    return sample_by_file


def get_file_sample(path: Path, sample_by_file: Mapping[str, str]) -> str | None:
    """Look up the sample of a downloaded file.

    Parameters
    ----------
    path : Path
        The file, compressed or not.
    sample_by_file : mapping of str to str
        Result of `read_sample_sheet`.

    Returns
    -------
    str or None
        None if the sheet does not list the file.
    """
    return sample_by_file.get(path.name.removesuffix(".gz"))


def read_star_counts(
    directory: Path, sample_sheet: Path, column: str, sample_index: SampleIndex
) -> RawMatrix:
    """Read per-sample STAR count files into one matrix.

    Parameters
    ----------
    directory : Path
        Searched recursively for the files that `sample_sheet` lists.
    sample_sheet : Path
        GDC sample sheet.
    column : str
        Column to read, such as "unstranded".
    sample_index : SampleIndex
        Receives the samples.

    Returns
    -------
    RawMatrix
        One row per file.

    Raises
    ------
    InputError
        If no listed file is present, or the files list different genes.
    """
    sample_by_file = read_sample_sheet(sample_sheet, sample_index)
    sample_by_path = {
        path: sample_id
        for path in sorted(directory.rglob("*"))
        if (sample_id := get_file_sample(path, sample_by_file)) and ".maf" not in path.suffixes
    }
    if not sample_by_path:
        raise InputError(
            f"{directory} holds none of the {len(sample_by_file)} files that {sample_sheet.name} "
            "lists. Set `path` to the download directory."
        )
    first_path, *other_paths = sample_by_path
    genes, counts = _read_count_file(first_path, column)
    values = np.empty((len(sample_by_path), len(genes)), np.float32)
    values[0] = counts
    for row, path in enumerate(other_paths, 1):
        file_genes, counts = _read_count_file(path, column)
        if file_genes != genes:
            raise InputError(
                f"{path.name} lists different genes than {first_path.name}. "
                "Use complete files from one GDC release."
            )
        values[row] = counts
    return RawMatrix(sample_sheet.name, list(sample_by_path.values()), genes, values)


def _read_count_file(path: Path, column: str) -> tuple[list[str], NDArray[np.float64]]:
    genes, counts = [], [np.empty(0)]
    with open_rows(path) as stream:
        indices = []
        for name in ("gene_id", "gene_name", column):
            if (index := find_column_index(stream.header, [name])) is None:
                raise InputError(
                    f"{path.name}: {create_unknown_name_error('column', name, stream.header)}"
                )
            indices.append(index)
        for batch in read_batches(path, stream, indices):
            gene_ids, symbols, cells = map(batch.get_column, range(3))
            # STAR's four summary rows have no gene name.
            gene_mask = pc.and_not(pc.not_equal(symbols, ""), pc.ends_with(gene_ids, "_PAR_Y"))
            values, invalid_mask = parse_numbers(cells, ".")
            if invalid_mask.any():
                row = int(invalid_mask.argmax())
                problem = format_invalid_number(cells[row].as_py())
                raise create_cell_error(path.name, batch.row_numbers[row], column, problem)
            genes += symbols.filter(gene_mask).to_pylist()
            counts.append(values[np.asarray(gene_mask)])
    return genes, np.concatenate(counts)
