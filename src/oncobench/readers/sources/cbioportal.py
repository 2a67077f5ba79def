"""Translation of a cBioPortal study's meta files to a DatasetSpec."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.clinical.task_detection import detect_stage_task, detect_survival_tasks
from oncobench.readers.sources.archives import extract_archive, is_archive, is_unsafe_path
from oncobench.readers.sources.profiles import MetaFile, select_profiles
from oncobench.readers.sources.side_tables import join_side_tables
from oncobench.readers.sources.studies import StudyLocation
from oncobench.readers.sources.time_origin import add_time_origins
from oncobench.readers.spec import (
    ClinicalSpec,
    DatasetSpec,
    MatrixSpec,
    MutationsSpec,
    SamplesSpec,
    to_list,
)
from oncobench.readers.tabular.cells import format_examples
from oncobench.readers.tabular.streams import read_key_values

_CLINICAL_DATATYPES = ("PATIENT_ATTRIBUTES", "SAMPLE_ATTRIBUTES", "CLINICAL")


class _PanelFiles(NamedTuple):
    """A study's gene panel matrix, and the files and directories that may define its panels."""

    matrix: Path | None
    definitions: list[Path]

    def get_settings(self, meta: MetaFile) -> dict[str, Any]:
        """Return the panel keys of a profile's TOML section."""
        panel = meta.get("gene_panel")
        if not (panel or self.matrix):
            return {}
        return {"panel": panel, "panel_matrix": self.matrix, "panels": self.definitions}


def build_study_spec(study: StudyLocation) -> tuple[DatasetSpec, list[Diagnostic]]:
    """Determine which files and tasks to read from a study.

    Parameters
    ----------
    study : StudyLocation
        Result of `locate_study`. A tarball is extracted into the cache.

    Returns
    -------
    spec : DatasetSpec
        The equivalent of a TOML for the study. Every task is optional.
    diagnostics : list of Diagnostic
        The files that are absent or not used.

    Raises
    ------
    InputError
        If the location is not exactly one study, or the study has no clinical file.
    """
    directory = _find_study_directory(study.path)
    meta_files = _read_meta_files(directory)
    metadata = next((meta for meta in meta_files if {"type_of_cancer", "name"} <= meta.keys()), {})
    diagnostics: list[Diagnostic] = []
    profiles = [meta for meta in meta_files if _has_data_file(meta, directory, diagnostics)]
    diagnostics += [
        Diagnostic("file-unused", f"{path.name} has no `key: value` line, so its data is not read.")
        for path in sorted(directory.glob("meta_*.txt"))
        if not _try_read_key_values(path)
    ]
    patient_path, sample_path, supplements = _find_clinical_files(profiles, directory)
    clinical_path = patient_path or sample_path
    if not clinical_path:
        raise InputError(f"{study.path}: no meta file names an existing clinical file. Add one.")
    samples_spec = SamplesSpec(path=sample_path if patient_path else None)
    clinical_spec, clinical, sample_index = join_side_tables(
        ClinicalSpec(path=clinical_path, id="PATIENT_ID"), samples_spec, supplements, diagnostics
    )
    clinical_paths = [*to_list(clinical_spec.path), *filter(None, [samples_spec.path])]
    tasks = detect_survival_tasks(clinical) | detect_stage_task(clinical)
    tasks = add_time_origins(tasks, clinical_paths)
    panels = _PanelFiles(
        next((directory / m["data_filename"] for m in profiles if _is_panel_matrix(m)), None),
        [*study.panel_directories, *_find_study_panels(directory)],
    )
    selected = select_profiles(profiles, directory, sample_index, diagnostics)
    spec = DatasetSpec(
        name=metadata.get("cancer_study_identifier", directory.name),
        description=metadata.get("name", ""),
        citation=metadata.get("citation", ""),
        default_tasks=list(tasks)[:1],
        clinical=clinical_spec,
        samples=samples_spec,
        mutations=_build_mutations_spec(profiles, directory, panels),
        matrices={
            block: _build_matrix_spec(block, meta, directory, panels)
            for block, meta in selected.items()
        },
        tasks={name: replace(task, optional=True) for name, task in tasks.items()},
    )
    diagnostics += _report_unused_files(spec, profiles, directory, diagnostics)
    return replace(spec, featurizers=_select_default_featurizers(spec)), diagnostics


def has_study(source: Path) -> bool:
    """Test whether a directory or an archive holds one study, at its top or one level down.

    Parameters
    ----------
    source : Path
        Any path.

    Returns
    -------
    bool
    """
    return (source.is_dir() or is_archive(source)) and len(_list_study_directories(source)) == 1


def _is_meta_file(path: Path) -> bool:
    """Test for a file such as meta_study.txt or brca_meta_cna.txt."""
    return bool(re.match(r"(?!\.)(.*[_.-])?meta[_.-]", path.name.lower())) and path.is_file()


def _list_study_directories(source: Path) -> list[Path]:
    directory = source if source.is_dir() else extract_archive(source)
    if _read_meta_files(directory):
        return [directory]
    children = [path for path in sorted(directory.iterdir()) if path.is_dir()]
    return [path for path in children if _read_meta_files(path)]


def _find_study_directory(source: Path) -> Path:
    if len(studies := _list_study_directories(source)) != 1:
        raise InputError(
            f"{source} is not one cBioPortal study: it needs meta_*.txt files. "
            "For other files, run `oncobench import` on them."
        )
    return studies[0]


def _try_read_key_values(path: Path) -> MetaFile:
    """Return nothing for an unreadable file, such as a Git LFS pointer, which may not be needed."""
    try:
        return read_key_values(path)
    except InputError:
        return {}


def _read_meta_files(directory: Path) -> list[MetaFile]:
    meta_files = map(_try_read_key_values, filter(_is_meta_file, sorted(directory.iterdir())))
    return [
        meta for meta in meta_files if meta.keys() & {"cancer_study_identifier", "data_filename"}
    ]


def _has_data_file(meta: MetaFile, directory: Path, diagnostics: list[Diagnostic]) -> bool:
    name = meta.get("data_filename")
    if name and is_unsafe_path(name):
        raise InputError(
            f'{directory}: a meta file names "{name}", outside the study. Move that file into it.'
        )
    if name and not (directory / name).is_file():
        message = f"{name} is named by a meta file but is absent."
        diagnostics.append(Diagnostic("file-absent", message))
        return False
    return bool(name)


def _find_clinical_files(
    profiles: list[MetaFile], directory: Path
) -> tuple[Path | None, Path | None, list[Path]]:
    """Return the patient file, the sample file, and the supplements, which may lack a meta file."""
    paths: dict[str, list[Path]] = {datatype: [] for datatype in _CLINICAL_DATATYPES}
    for meta in sorted(profiles, key=lambda meta: "supp" in meta["data_filename"].lower()):
        paths.get(meta.get("datatype", ""), []).append(directory / meta["data_filename"])
    patient_paths, sample_paths, combined_paths = paths.values()
    main_paths = next(iter(patient_paths), None), next(iter(sample_paths + combined_paths), None)
    candidates = chain(*paths.values(), sorted(directory.glob("data_*clinical*supp*")))
    return *main_paths, [path for path in dict.fromkeys(candidates) if path not in main_paths]


def _is_panel_matrix(meta: MetaFile) -> bool:
    return meta.get("datatype") == "GENE_PANEL_MATRIX"


def _find_study_panels(directory: Path) -> list[Path]:
    return [
        path
        for path in sorted(directory.glob("[!.]*panel*"))
        if path.is_dir() or "gene_list" in _try_read_key_values(path)
    ]


def _build_mutations_spec(
    profiles: list[MetaFile], directory: Path, panels: _PanelFiles
) -> MutationsSpec | None:
    mafs = [meta for meta in profiles if meta.get("genetic_alteration_type") == "MUTATION_EXTENDED"]
    if not mafs:
        return None
    meta = min(mafs, key=lambda meta: not meta.get("stable_id", "").endswith("mutations"))
    sequenced_lists = (
        path
        for path in sorted(directory.glob("case_lists/[!.]*"))
        if _try_read_key_values(path).get("stable_id", path.stem).endswith("_sequenced")
    )
    return MutationsSpec(
        path=directory / meta["data_filename"],
        sequenced=next(sequenced_lists, None),
        optional=True,
        **panels.get_settings(meta),
    )


def _build_matrix_spec(
    block: str, meta: MetaFile, directory: Path, panels: _PanelFiles
) -> MatrixSpec:
    settings = panels.get_settings(meta) if block == "copy-number" else {}
    if settings.get("panel_matrix"):
        settings["panel_column"] = meta.get("stable_id")
    return MatrixSpec(path=directory / meta["data_filename"], optional=True, **settings)


def _report_unused_files(
    spec: DatasetSpec, profiles: list[MetaFile], directory: Path, diagnostics: list[Diagnostic]
) -> list[Diagnostic]:
    """Name the data files, with or without a meta file, that no diagnostic has named yet."""
    sections = filter(None, [spec.clinical, spec.samples, spec.mutations, *spec.matrices.values()])
    settings = (to_list(value) for section in sections for value in vars(section).values())
    used = {value for value in chain(*settings) if isinstance(value, Path)}
    files = {directory / meta["data_filename"] for meta in profiles}
    files |= {path for path in directory.glob("data_*") if not _is_meta_file(path)}
    reported = " ".join(map(str, diagnostics))
    names = sorted(path.name for path in files - used if path.name not in reported)
    message = f"Not read: {format_examples(names, len(names))}."
    return [Diagnostic("file-unused", message)] if names else []


def _select_default_featurizers(spec: DatasetSpec) -> list[str]:
    """Omit the rarer assays, because a sweep keeps only the patients who have every block."""
    common_blocks = [name for name in spec.matrices if name in ("expression", "copy-number")]
    omics = ["mutated"] * bool(spec.mutations) + common_blocks
    if not omics or len(common_blocks) == len(spec.matrices):
        return []
    return ["clinical", *omics, *(f"clinical+{name}" for name in omics)]
