"""The parameters, metrics and artifacts of a candidate's run.

Their names are a public format, so none derives from an attribute name.
"""

import json
import math
from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import Any

from oncobench import __version__
from oncobench.reporting.figures.confusion import plot_confusion_matrix
from oncobench.reporting.figures.kaplan_meier import plot_kaplan_meier
from oncobench.reporting.figures.raster import rasterize_figure
from oncobench.reporting.figures.style import BLUE, ORANGE, VERMILION
from oncobench.serialization import to_jsonable
from oncobench.stats import predictions
from oncobench.stats.genes import create_gene_table, has_selection
from oncobench.storage import Board
from oncobench.storage.candidate import CandidateRecord
from oncobench.tasks.survival import RISK_GROUPS
from oncobench.tracking.payload import (
    ERROR_TAG,
    ArtifactTable,
    DatasetInput,
    RunPayload,
    TableRows,
    encode_tables,
    format_fold_name,
    redact_error,
)
from oncobench.tracking.tuning import build_tuning_payload

# Zero-based in the record, and numbered from 1 in MLflow as in the report.
_INDEX_COLUMNS = ("repeat", "fold", "trial")


def build_candidate_payload(
    board: Board, record: CandidateRecord, include_patients: bool
) -> RunPayload:
    """Build the payload of a stored candidate.

    Parameters
    ----------
    board : Board
    record : CandidateRecord
    include_patients : bool
        If False, omit predictions, the model's own tables and error messages, all of which can
        contain patient ids.

    Returns
    -------
    RunPayload
    """
    summary, folds = record.summary, record.folds
    tables: dict[str, ArtifactTable] = {
        "folds": _create_fold_table(board, record, include_patients),
        "trials": [
            _number_from_one(trial) | {"error": redact_error(trial["error"], include_patients)}
            for trial in predictions.create_trial_table(record)
        ],
        "chosen-parameters": _stack_folds(record, [[f.params] if f.params else [] for f in folds]),
        "genes-per-fold": _stack_folds(record, [[g.to_json() for g in f.genes] for f in folds]),
    }
    config = to_jsonable({"board": board.info.to_json(), "candidate": record.config.to_json()})
    artifacts = {"configuration.json": json.dumps(config, indent=2, ensure_ascii=False).encode()}
    tuning = RunPayload({})
    if summary.status == "ok":
        tuning = build_tuning_payload(board, folds)
        tables["gene-frequency"] = create_gene_table(record)
        artifacts |= _FIGURE_BUILDERS[board.info.task_kind.outcome_figure](board, record)
        if include_patients:
            table = predictions.create_prediction_table(board, record)
            tables["predictions"] = table.assign(repeat=table["repeat"] + 1, fold=table["fold"] + 1)
            for name in {name for fold in folds for name in fold.details}:
                details = [fold.details.get(name, []) for fold in folds]
                tables[f"details-{name}"] = _stack_folds(record, details)
    info, tags = board.info, {"oncobench.version": __version__}
    if summary.error:
        tags[ERROR_TAG] = redact_error(summary.error, include_patients)
    return RunPayload(
        {**_get_params(board, record), **tuning.params},
        {**_get_metrics(board, record), **tuning.metrics},
        tags,
        {**artifacts, **tuning.artifacts, **encode_tables(tables)},
        DatasetInput(info.dataset, info.data_hash, info.n_patients, "nested cross-validation"),
        first_step=1,
    )


def _number_from_one(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value + 1 if name in _INDEX_COLUMNS else value for name, value in row.items()}


def _count_genes(record: CandidateRecord) -> int:
    """Return the median number of distinct genes that the folds selected."""
    return median_low(len({feature.gene for feature in fold.genes}) for fold in record.folds)


def _get_params(board: Board, record: CandidateRecord) -> dict[str, object]:
    """Return only values that the record's key determines, since MLflow params are immutable."""
    info, config = board.info, record.config
    return {
        "featurizer": config.featurizer,
        "selector": config.selector,
        "model": config.model,
        "code": config.code_hash,
        "dataset": info.dataset,
        "task": info.task,
        "metric": info.metric,
        "patients": info.n_patients,
        "data_hash": info.data_hash,
        **info.cv.to_json(),
        **config.tuning.to_json(),
        **{key: value for key, value in info.task_settings.to_json().items() if key == "horizon"},
        **{f"version.{name}": version for name, version in config.versions.items()},
    }


def _get_metrics(board: Board, record: CandidateRecord) -> dict[str, list[float]]:
    summary = record.summary
    if summary.status != "ok":
        # NaN sorts last, and replaces the score of an earlier attempt.
        return {board.info.metric: [math.nan]}
    scalars = summary.metrics | {"ci-low": summary.low, "ci-high": summary.high}
    scalars |= {"seconds": summary.seconds, "failed-trials": summary.n_failed_trials}
    scalars["genes"] = _count_genes(record) if has_selection(record) else None
    # One key per fold, because MLflow displays a series as its last value.
    for fold in record.folds:
        name = format_fold_name(fold.repeat, fold.fold, board.info.cv.repeats)
        scalars[f"{name}.{board.info.metric}"] = fold.metrics[board.info.metric]
    return {name: [value] for name, value in scalars.items() if value is not None}


def _create_fold_table(board: Board, record: CandidateRecord, include_patients: bool) -> TableRows:
    return [
        {
            "repeat": result.repeat + 1,
            "fold": result.fold + 1,
            "status": result.status,
            **{name: result.metrics.get(name) for name in board.info.metric_names},
            "cut in tie": result.has_tie_at_cutoff,
            "seconds": result.seconds,
            "error": redact_error(result.error, include_patients),
            "warnings": redact_error(" ".join(result.warnings), include_patients),
        }
        for result in record.folds
    ]


def _stack_folds(record: CandidateRecord, fold_tables: Sequence[TableRows]) -> TableRows:
    """Concatenate one table per fold, filling absent columns with None."""
    columns = dict.fromkeys(name for rows in fold_tables for row in rows for name in row)
    return [
        {"repeat": result.repeat + 1, "fold": result.fold + 1, **columns, **row}
        for result, rows in zip(record.folds, fold_tables, strict=True)
        for row in rows
    ]


def _build_confusion_artifacts(board: Board, record: CandidateRecord) -> dict[str, bytes]:
    classes, counts = (
        board.info.task_settings.classes,
        predictions.compute_confusion_matrix(board, record),
    )
    rows = [
        {"true": name} | {f"predicted {c}": count for c, count in zip(classes, row, strict=True)}
        for name, row in zip(classes, counts, strict=True)
    ]
    figure = plot_confusion_matrix(counts, classes, title=record.name)
    return {"confusion-matrix.png": rasterize_figure(figure)} | encode_tables(
        {"confusion-matrix": rows}
    )


def _build_kaplan_meier_artifacts(board: Board, record: CandidateRecord) -> dict[str, bytes]:
    y, group = board.problem.y, predictions.get_out_of_fold_labels(board, record)
    figure = plot_kaplan_meier(
        y["time"],
        y["event"],
        group,
        [f"{name} risk" for name in RISK_GROUPS],
        unit=board.info.task_settings.unit,
        title=record.name,
        colors=(BLUE, ORANGE, VERMILION),
    )
    rows = [
        {"risk group": name, "patients": (group == i).sum(), "events": y["event"][group == i].sum()}
        for i, name in enumerate(RISK_GROUPS)
    ]
    return {"kaplan-meier.png": rasterize_figure(figure)} | encode_tables({"risk-groups": rows})


# Keyed by TaskKind.outcome_figure.
_FIGURE_BUILDERS = {
    "confusion-matrix": _build_confusion_artifacts,
    "kaplan-meier": _build_kaplan_meier_artifacts,
}
