"""Proposal of a dataset TOML, with comments that list the alternatives to what was detected."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.clinical.columns import ClinicalColumn, ClinicalData
from oncobench.readers.clinical.covariates import propose_covariates
from oncobench.readers.clinical.leakage import is_follow_up_key
from oncobench.readers.clinical.task_detection import (
    detect_label_tasks,
    detect_survival_tasks,
    find_event_columns,
    find_label_columns,
    find_time_columns,
)
from oncobench.readers.importer.file_detection import detect_files
from oncobench.readers.importer.id_detection import detect_id_column, detect_sample_column
from oncobench.readers.importer.normal_samples import propose_tumor_filter
from oncobench.readers.importer.table_listing import TableListing
from oncobench.readers.importer.toml_writer import (
    PathFormatter,
    TomlComments,
    format_document,
    format_value,
)
from oncobench.readers.importer.wide_tables import extract_embedded_matrices
from oncobench.readers.sources.archives import extract_archive, is_archive
from oncobench.readers.sources.cbioportal import build_study_spec, has_study
from oncobench.readers.sources.side_tables import join_side_tables
from oncobench.readers.sources.studies import STUDY_PREFIX, locate_study
from oncobench.readers.sources.time_origin import add_time_origins
from oncobench.readers.spec import DatasetSpec, to_list
from oncobench.readers.tabular.sheets import split_sheet
from oncobench.readers.tabular.tables import read_table

logger = logging.getLogger(__name__)

_MAX_LISTED_COLUMNS = 40


def propose_toml(sources: Sequence[str], output_path: Path) -> str:
    """Detect the files, covariates and tasks of a cohort, and format them as TOML.

    Parameters
    ----------
    sources : sequence of str
        Files and directories, or one cBioPortal study.
    output_path : Path
        Where the caller will save the text. Paths in it are relative to this file.

    Returns
    -------
    str
        The commented TOML. If the clinical tables cannot be read, its comments give the cause.

    Raises
    ------
    InputError
        If a source is absent, or no file is usable.
    """
    listing, comments = TableListing(), TomlComments()
    paths = PathFormatter(output_path.resolve().parent, listing.archives)
    side_tables: list[Path] = []
    study_diagnostics: list[Diagnostic] = []
    if len(sources) == 1 and _is_study(sources[0]):
        study = locate_study(sources[0])
        spec, study_diagnostics = build_study_spec(study)
        if is_archive(study.path):
            listing.archives[extract_archive(study.path)] = study.path
    else:
        spec, side_tables = detect_files(list(map(_resolve_source, sources)), listing)
    diagnostics = listing.create_diagnostics()
    try:
        spec = _add_clinical_settings(spec, side_tables, diagnostics, comments, paths)
    except InputError as error:
        comments.sections["clinical"] = [str(error), *_suggest_id_columns(spec)]
        if side_tables:
            names = format_value(side_tables, paths)
            diagnostics.append(Diagnostic("file-unused", f"Further tables for `path`: {names}."))
    for diagnostic in (*study_diagnostics, *diagnostics):
        logger.warning("%s", diagnostic)
        comments.header.append(str(diagnostic))
    if spec.mutations and not (spec.mutations.sequenced or spec.mutations.sample_sheet):
        comments.sections["mutations"] = [
            "A patient with no call is taken as not sequenced, unless you set one of these:",
            'sequenced = "sequenced.txt"',
            "all_sequenced = true",
        ]
    return format_document(spec, comments, paths)


def _is_study(source: str) -> bool:
    return source.startswith(STUDY_PREFIX) or has_study(_resolve_source(source))


def _resolve_source(source: str) -> Path:
    path = Path(source).expanduser().resolve()
    if not split_sheet(path)[0].exists():
        raise InputError(f"{source} does not exist. Check the path.")
    return path


def _add_clinical_settings(
    spec: DatasetSpec,
    side_tables: Sequence[Path],
    diagnostics: list[Diagnostic],
    comments: TomlComments,
    paths: PathFormatter,
) -> DatasetSpec:
    """Detect the id, the side tables that join, embedded matrices, covariates and tasks."""
    if not spec.clinical.path:
        raise InputError(
            "No file looks like a clinical table. Set `path` to the file that has a row for each "
            "patient, with an id and an outcome."
        )
    clinical_spec = replace(spec.clinical, id=spec.clinical.id or detect_id_column(spec))
    joined = join_side_tables(clinical_spec, spec.samples, side_tables, diagnostics)
    clinical_spec, clinical, sample_index = joined
    if spec.mutations and (name := detect_sample_column(spec.mutations, sample_index)) is not None:
        spec = replace(spec, mutations=replace(spec.mutations, id=name))
    spec, clinical = extract_embedded_matrices(
        replace(spec, clinical=clinical_spec), clinical, diagnostics
    )
    tasks = spec.tasks or detect_survival_tasks(clinical) | detect_label_tasks(clinical)
    # Only the first task was evidently asked for, so the others must not block it.
    tasks |= {name: replace(tasks[name], optional=True) for name in list(tasks)[1:]}
    if where := propose_tumor_filter(joined, tasks, diagnostics):
        clinical_spec = replace(clinical_spec, where=where)
    spec = replace(
        spec,
        tasks=add_time_origins(tasks, to_list(clinical_spec.path)),
        clinical=replace(clinical_spec, covariates=propose_covariates(clinical, clinical_spec)),
    )
    _add_column_comments(comments, spec, clinical, paths)
    return spec


def _suggest_id_columns(spec: DatasetSpec) -> list[str]:
    """List the possible id columns of the first clinical table, unless one was detected."""
    try:
        if not spec.clinical.path or spec.clinical.id or detect_id_column(spec) is not None:
            return []
        names = read_table(to_list(spec.clinical.path)[0]).find_unique_columns()
    except InputError:
        return []
    choices = (f"id = {format_value(name)}" for name in names[:_MAX_LISTED_COLUMNS])
    return ["Which column holds the ids? Set it, and then add a task.", *choices]


def _add_column_comments(
    comments: TomlComments, spec: DatasetSpec, clinical: ClinicalData, paths: PathFormatter
) -> None:
    """List the unused columns, and templates for the tasks that they could define."""
    covariates = set(spec.clinical.covariates or clinical.find_default_covariates())
    task_columns = (name for task in spec.tasks.values() for name in task.columns)
    used_names = {spec.clinical.id, *covariates, *task_columns}
    unused = [
        column
        for column in clinical.columns
        if column.name not in used_names and column.distinct_values
    ]
    baseline = (column for column in unused if not is_follow_up_key(column.key))
    comments.sections["clinical"] = [
        _format_column_list("Other columns", baseline),
        *_suggest_project_filters(clinical),
    ]
    comments.footer += _suggest_embedded_matrix(spec, unused, paths)
    if not any(task.time for task in spec.tasks.values()):
        comments.footer += [
            "No time and event could be paired unambiguously. For a survival task, fill in:",
            "[tasks.survival]",
            _format_column_list('time = ""   # one of', find_time_columns(clinical)),
            _format_column_list('event = ""  # one of', find_event_columns(clinical)),
            "",
        ]
    excluded_names = used_names - covariates
    labels = [
        column for column in find_label_columns(clinical) if column.name not in excluded_names
    ]
    if labels:
        comments.footer += [
            "To predict a class, fill in:",
            "[tasks.my-label]",
            _format_column_list('label = ""  # one of', labels),
        ]


def _format_column_list(prefix: str, columns: Iterable[ClinicalColumn]) -> str:
    names = list(dict.fromkeys(column.name for column in columns))
    text = ", ".join(map(format_value, names[:_MAX_LISTED_COLUMNS]))
    suffix = ", ..." if len(names) > _MAX_LISTED_COLUMNS else ""
    return f"{prefix}: {text or 'none found'}{suffix}"


def _suggest_embedded_matrix(
    spec: DatasetSpec, unused: list[ClinicalColumn], paths: PathFormatter
) -> list[str]:
    """Suggest the clinical table as a matrix if there is no block and most columns are numeric."""
    sample = unused[:100]
    n_numeric = sum(not column.parse_numbers()[1].any() for column in sample)
    if spec.matrices or spec.mutations or n_numeric < max(10, 0.8 * len(sample)):
        return []
    return [
        "If the clinical table's other numeric columns are all genes, read them as a block with:",
        "[matrices.expression]",
        f"path = {format_value(to_list(spec.clinical.path)[0], paths)}",
        "",
    ]


def _suggest_project_filters(clinical: ClinicalData) -> list[str]:
    if not (project := clinical.find_pooled_projects()):
        return []
    names = project.cells.value_counts().index
    choices = (f"where = {format_value({project.name: name})}" for name in names)
    return ["The file holds several projects. To keep one:", *choices]
