"""Assignment of files and sheets to the sections of a dataset."""

import re
from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from oncobench.cohort import CLINICAL, MUTATIONS
from oncobench.errors import InputError
from oncobench.readers.importer.file_roles import FileRole, detect_role, read_preview
from oncobench.readers.importer.table_listing import TableListing
from oncobench.readers.omics.maf import find_maf_files, is_maf_name
from oncobench.readers.sources.profiles import Z_SCORE_NAME
from oncobench.readers.spec import ClinicalSpec, DatasetSpec, MatrixSpec, MutationsSpec
from oncobench.readers.tabular.cells import format_examples, normalize_header
from oncobench.readers.tabular.geo import MATRIX_SHEET
from oncobench.readers.tabular.h5ad import X_SHEET
from oncobench.readers.tabular.sheets import split_sheet
from oncobench.readers.tabular.tables import read_table

_BLOCK_NAME_PATTERNS = {
    "mutation-matrix": r"^mutations?(\.|$)",
    "methylation": "methyl",
    "protein": "prot|rppa",
    "mirna": "mirna",
    "copy-number": "cna|cnv|copy.?n|gistic",
    "expression": "expr|rna|counts|tpm|fpkm|hiseq|rsem",
}

type _FilesByRole = defaultdict[FileRole, list[Path]]


class DetectedFiles(NamedTuple):
    """Result of `detect_files`.

    Attributes
    ----------
    spec : DatasetSpec
        Without tasks or an id. A block is optional unless the user named its file.
    side_tables : list of Path
        Further clinical tables that were found inside a source, to be used if they join.
    """

    spec: DatasetSpec
    side_tables: list[Path]


def detect_files(paths: Sequence[Path], listing: TableListing) -> DetectedFiles:
    """Assign files to the sections of a dataset.

    Parameters
    ----------
    paths : sequence of Path
        Files, archives, and directories to search recursively.
    listing : TableListing
        Receives the archives, and the files and sheets that are not used.

    Returns
    -------
    DetectedFiles
        ``spec.clinical.path`` is empty if there is only omics data.

    Raises
    ------
    InputError
        If no file is usable.
    """
    files: _FilesByRole = defaultdict(list)
    for table in listing.list_tables(paths):
        try:
            files[detect_role(table)].append(table)
        except InputError as error:
            listing.errors[table] = error
    for path in files[FileRole.UNKNOWN]:
        listing.add_unused(path, "not recognized")
    for path in files[FileRole.DERIVED]:
        listing.add_unused(path, "derived from another table")
    tables = _rank_clinical_tables(files, listing.named)
    matrices, mutations = _build_matrix_specs(files, listing), _build_mutations_spec(files, listing)
    if not (tables or matrices or mutations):
        raise InputError(
            f"None of {format_examples(path.name for path in paths)} is a usable table. "
            + " ".join(map(str, listing.create_diagnostics()))
        )
    used = {matrix.sample_sheet for matrix in matrices.values()}
    used |= {mutations.sample_sheet, mutations.sequenced} if mutations else set()
    for path in (*files[FileRole.SAMPLE_SHEET], *files[FileRole.SEQUENCED_LIST]):
        if path not in used:
            listing.add_unused(path, "no omics file belongs to it")
    required = [path for path in tables if path in listing.named] or tables[:1]
    clinical = ClinicalSpec(path=required[0] if len(required) == 1 else required)
    spec = DatasetSpec(clinical=clinical, mutations=mutations, matrices=matrices)
    return DetectedFiles(spec, [path for path in tables if path not in required])


def _rank_clinical_tables(files: _FilesByRole, named: Container[Path]) -> list[Path]:
    """Keep the user's order, and rank the others by their outcome and covariate columns."""
    tables = files[FileRole.CLINICAL]
    if not tables:  # A matrix may have a single outcome column, such as "class".
        matrices = files[FileRole.MATRIX]
        tables = [path for path in matrices if read_preview(path).count_clinical_columns()[0]][:1]
        files[FileRole.MATRIX] = [path for path in matrices if path not in tables]

    def get_rank(path: Path) -> tuple[bool, int]:
        n_outcomes, n_clinical = read_preview(path).count_clinical_columns()
        return n_outcomes > 0, n_clinical

    found = [path for path in tables if path not in named]
    return [
        *(path for path in tables if path in named),
        *(sorted(found, key=get_rank, reverse=True) if len(found) > 1 else found),
    ]


def _build_matrix_specs(files: _FilesByRole, listing: TableListing) -> dict[str, MatrixSpec]:
    matrices = {}
    if count_files := files[FileRole.STAR_COUNTS]:
        if sheet := _find_sample_sheet(count_files[0], files[FileRole.SAMPLE_SHEET]):
            directory = _find_common_parent(count_files)
            matrices["expression"] = MatrixSpec(path=directory, sample_sheet=sheet)
        for path in [] if sheet else count_files:
            listing.add_unused(path, "STAR counts hold no sample id; add GDC's sample sheet")
    for path in files[FileRole.MATRIX]:
        is_named = path in listing.named
        if Z_SCORE_NAME.search(path.name.lower()) and not is_named:
            listing.add_unused(path, "z-scores were scaled on all patients")
        else:
            matrices[_name_block(path, matrices)] = MatrixSpec(path=path, optional=not is_named)
    return matrices


def _name_block(path: Path, existing_names: Container[str]) -> str:
    """Name a block by the assay that its sheet or file name states, or else by that name."""
    file, sheet = split_sheet(path)
    texts = [path.name, file.name, *["expression"] * (sheet in (MATRIX_SHEET, X_SHEET))]
    standard = [
        name
        for text in texts
        for name, pattern in _BLOCK_NAME_PATTERNS.items()
        if re.search(pattern, text.lower())
    ]
    stem = (file if sheet in (MATRIX_SHEET, X_SHEET) else path).name.split(".")[0]
    slug = normalize_header(stem).replace("_", "-") or "matrix"
    names = chain(standard[:1], [slug], (f"{slug}-{number}" for number in count(2)))
    reserved_names = CLINICAL, MUTATIONS
    return next(name for name in names if name not in existing_names and name not in reserved_names)


def _build_mutations_spec(files: _FilesByRole, listing: TableListing) -> MutationsSpec | None:
    if not (mafs := files[FileRole.MAF]):
        return None
    path: Path | list[Path] = mafs[0] if len(mafs) == 1 else mafs
    if len(mafs) > 3 and all(map(is_maf_name, mafs)):
        directory = _find_common_parent(mafs)
        if set(find_maf_files([directory])) == set(mafs):
            path = directory
    return MutationsSpec(
        path=path,
        sample_sheet=_find_sample_sheet(mafs[0], files[FileRole.SAMPLE_SHEET]),
        sequenced=next(iter(files[FileRole.SEQUENCED_LIST]), None),
        optional=listing.named.isdisjoint(mafs),
    )


def _find_common_parent(files: Sequence[Path]) -> Path:
    return next(
        parent for parent in files[0].parents if all(file.is_relative_to(parent) for file in files)
    )


def _find_sample_sheet(file: Path, sheets: Sequence[Path]) -> Path | None:
    name = file.name.removesuffix(".gz")
    for sheet in sheets:
        if read_table(sheet).get_column("File Name").str.startswith(name).any():
            return sheet
    return None
