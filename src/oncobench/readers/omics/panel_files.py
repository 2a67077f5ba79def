"""Reading of gene panel definitions, and of their assignment to samples."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from oncobench.errors import InputError
from oncobench.readers.clinical.samples import SampleIdentity, SampleIndex
from oncobench.readers.clinical.vocabulary import PATIENT_ID_KEYS, SAMPLE_ID_KEYS
from oncobench.readers.format_1 import USES_FORMAT_1_RULES
from oncobench.readers.omics.panels import GenePanels
from oncobench.readers.omics.symbols import GENE_KEYS
from oncobench.readers.spec import MatrixSpec, MutationsSpec, Paths, to_list
from oncobench.readers.tabular.cells import MISSING_MARKERS, normalize_header
from oncobench.readers.tabular.streams import read_key_values, read_lines
from oncobench.readers.tabular.tables import read_table

_WHOLE_EXOME_MARKERS = ("wxs", "wes", "wgs", "wxs/wgs")
_LIST_HEADER_KEYS = (*SAMPLE_ID_KEYS, *PATIENT_ID_KEYS, *GENE_KEYS, "genes")
# The columns of a panel matrix. Older studies prefix them with the study's id.
_MUTATION_COLUMNS = ("mutations", "panel")
_COPY_NUMBER_COLUMNS = ("cna", "gistic", "cna_rae", "cna_consensus", "log2cna", "copy_number")


def read_name_list(path: Path, key: str) -> list[str]:
    """Read the names after a key in a cBioPortal file, or else one name per line.

    Parameters
    ----------
    path : Path
        A case list, a gene panel or a plain list.
    key : str
        Such as "gene_list".

    Returns
    -------
    list of str

    Raises
    ------
    InputError
        If the file is a table, or lists no name.
    """
    if (text := read_key_values(path).get(key)) is not None:
        entries = text.split("\t" if "\t" in text else None)
    else:
        entries = [line for line in read_lines(path) if not line.startswith(("#", "```"))]
    names = [entry.strip('",;\t \u00a0') for entry in entries]
    names = [name for name in names if name and normalize_header(name) not in _LIST_HEADER_KEYS]
    delimited = next((name for name in names if re.search("[,;\t]", name)), None)
    if delimited or not names:
        problem = f'has several fields in "{delimited}"' if delimited else "lists no names"
        raise InputError(f"{path} {problem}. Give one name per line, or a line `{key}: ...`.")
    return names


def read_mutation_panels(
    spec: MutationsSpec, sample_index: SampleIndex
) -> tuple[GenePanels | None, list[str]]:
    """Read the panels of the mutations block.

    Parameters
    ----------
    spec : MutationsSpec
        Panel settings.
    sample_index : SampleIndex
        Joins ids to patients.

    Returns
    -------
    panels : GenePanels or None
        None if every sample is a whole exome.
    sequenced : list of str
        The samples that the panel matrix lists as sequenced.
    """
    panel_by_id = _read_panel_column(spec.panel_matrix, _MUTATION_COLUMNS) or {}
    has_other_columns = _read_panel_column(spec.panel_matrix, _COPY_NUMBER_COLUMNS) is not None
    if spec.panel_matrix and not (panel_by_id or spec.panel or has_other_columns):
        raise InputError(
            f'{spec.panel_matrix.name} has no column "mutations" or "panel". Rename the column '
            "that holds each sample's panel."
        )
    panels = _assign_panels(spec.panels, spec.panel, spec.panel_matrix, panel_by_id, sample_index)
    return panels, [sample_id for sample_id, panel in panel_by_id.items() if panel is not None]


def read_matrix_panels(
    spec: MatrixSpec, mutations: MutationsSpec | None, sample_index: SampleIndex
) -> GenePanels | None:
    """Read the panels of a matrix.

    Parameters
    ----------
    spec : MatrixSpec
        Panel settings.
    mutations : MutationsSpec or None
        The settings that a copy-number matrix inherits unless it has its own.
    sample_index : SampleIndex
        Joins ids to patients.

    Returns
    -------
    GenePanels or None
        None if every sample was assayed genome-wide.
    """
    if USES_FORMAT_1_RULES.get():
        return None
    inherited = mutations if spec.panels is None else None
    paths = inherited.panels if inherited else spec.panels or []
    matrix_path = spec.panel_matrix or (inherited.panel_matrix if inherited else None)
    names = [*filter(None, [spec.panel_column]), *_COPY_NUMBER_COLUMNS]
    panel_by_id = _read_panel_column(matrix_path, names)
    if panel_by_id is not None or spec.panel or not (matrix_path or inherited):
        return _assign_panels(paths, spec.panel, matrix_path, panel_by_id or {}, sample_index)
    panel_by_id = _read_panel_column(matrix_path, _MUTATION_COLUMNS) or {}
    default_panel = inherited.panel if inherited else None
    panels = _assign_panels(paths, default_panel, matrix_path, panel_by_id, sample_index)
    return panels and replace(panels, is_inferred=True)


def _read_panel_column(path: Path | None, names: Sequence[str]) -> dict[str, str | None] | None:
    """Read each sample's panel: "" if genome-wide, None if not profiled. None without a column."""
    if path is None:
        return None
    table = read_table(path)
    columns = [
        column
        for name in map(normalize_header, names)
        for column in table.header
        if f"_{normalize_header(column)}".endswith(f"_{name}")
    ]
    if not columns:
        return None
    markers = dict.fromkeys(MISSING_MARKERS) | dict.fromkeys(_WHOLE_EXOME_MARKERS, "")
    rows = zip(table.get_column(*SAMPLE_ID_KEYS), table.get_column(columns[0]), strict=True)
    return {sample_id: markers.get(panel.casefold(), panel) for sample_id, panel in rows}


def _read_definitions(paths: Paths) -> tuple[dict[str, list[str]], list[InputError]]:
    """Return the genes of each readable panel, and the errors of the other files."""
    genes, errors = {}, []
    for path in to_list(paths):
        for file in sorted(path.glob("*.txt")) if path.is_dir() else [path]:
            try:
                metadata = read_key_values(file)
                if "gene_list" in metadata or not path.is_dir():
                    genes[metadata.get("stable_id", file.stem)] = read_name_list(file, "gene_list")
            except InputError as error:
                errors.append(error)
    return genes, errors


def _assign_panels(
    paths: Paths,
    default_panel: str | None,
    matrix_path: Path | None,
    panel_by_id: dict[str, str | None],
    sample_index: SampleIndex,
) -> GenePanels | None:
    if matrix_path and not (default_panel or any(panel_by_id.values())):
        return None
    genes, errors = _read_definitions(paths)
    if not (default_panel or matrix_path):
        if errors:
            raise errors[0]
        if len(genes) > 1:
            raise InputError("`panels` has several panels. Add `panel_matrix` to assign them.")
        if not genes:
            return None
        default_panel = next(iter(genes))
    by_sample: dict[SampleIdentity, str] = {}
    unprofiled = set()
    for sample_id, panel in panel_by_id.items():
        if panel is None:
            unprofiled.add(sample_id)
        else:
            by_sample[sample_index.resolve_id(sample_id)] = panel
    by_patient = {sample.patient: panel for sample, panel in by_sample.items()}

    def get_panel_name(sample_id: str) -> str | None:
        sample = sample_index.resolve_id(sample_id)
        patient_panel = None if sample.name else by_patient.get(sample.patient)
        return by_sample.get(sample, patient_panel or default_panel) or None

    return GenePanels(genes, get_panel_name, tuple(map(str, errors)), frozenset(unprofiled))
