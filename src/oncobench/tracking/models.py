"""Fitted models in MLflow: their runs, their files, the registry and external scores."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oncobench.inference.external_validation import ExternalValidation
from oncobench.inference.model import FrozenModel
from oncobench.persistence.environment import build_environment_files
from oncobench.reporting.formatting import format_value
from oncobench.serialization import to_jsonable
from oncobench.storage import Board, CandidateRecord
from oncobench.storage.files import compute_digest
from oncobench.tracking.descriptions import format_link
from oncobench.tracking.mlflow_internals import import_mlflow
from oncobench.tracking.payload import (
    DESCRIPTION_TAG,
    KEY_TAG,
    OWNER_TAG,
    DatasetInput,
    RunPayload,
    RunSpec,
    sanitize_name,
)
from oncobench.tracking.saved_views import get_run_path
from oncobench.tracking.signature import build_signature
from oncobench.tracking.store import Experiment, TrackingStore

if TYPE_CHECKING:
    import pandas as pd

_ROW_TAG, _MODEL_RUN_TAG = "leaderboard-run", "model-run"


@dataclass(frozen=True)
class ModelUpload:
    """A request to store a model's files in MLflow.

    Parameters
    ----------
    predict_example : callable
        Returns predictions of the model. Only their column names and types are stored.
    registered_name : str or None
        The name under which the model is added to the registry.
    """

    predict_example: Callable[[], pd.DataFrame]
    registered_name: str | None


def write_model_run(
    store: TrackingStore,
    model: FrozenModel,
    row: tuple[Board, CandidateRecord] | None,
    upload: ModelUpload | None,
) -> Iterator[RunSpec]:
    """Write the run of a fitted model. Fitting the same model again adds nothing.

    Parameters
    ----------
    store : TrackingStore
    model : FrozenModel
    row : (Board, CandidateRecord) or None
        The leaderboard row of the nested estimate. If the store has its run, the two are linked.
    upload : ModelUpload or None
        If None, the model's files are not stored.

    Yields
    ------
    RunSpec
        The run, after everything is written.
    """
    info, key = model.contents.info, _compute_model_key(model)
    experiment, payload = store.get_experiment(_get_title(model)), _build_model_payload(model)
    spec = RunSpec(info.candidate, key, key, key, "model", lambda _: payload, time.time())
    run_id = store.upsert_run(experiment, spec)
    store.set_experiment_tag(experiment, _get_model_tag(store, key), run_id)
    if row:
        _link_leaderboard_run(store, run_id, *row)
    if upload:
        logged_model = _find_logged_model(store, experiment, key)
        if logged_model is None:
            logged_model = _create_logged_model(store, experiment, run_id, model, upload)
        if upload.registered_name:
            _register_model(store.client, logged_model, upload.registered_name)
    yield spec


def write_validation(
    store: TrackingStore, model: FrozenModel, validation: ExternalValidation
) -> Iterator[RunSpec]:
    """Add external scores to a model's run, logged model and registered versions, if it has a run.

    Parameters
    ----------
    store : TrackingStore
    model : FrozenModel
    validation : ExternalValidation
        Its notes and exclusions, which can name patients, are not logged.

    Yields
    ------
    RunSpec
        Nothing: no run is created.
    """
    key = _compute_model_key(model)
    for experiment in store.search_experiments(_get_model_tag(store, key)):
        for run in store.find_runs(experiment, KEY_TAG, key):
            if not run.is_deleted:
                logged_model = _find_logged_model(store, experiment, key)
                _log_external_scores(store.client, run.id, logged_model, validation)
    yield from ()


def _compute_model_key(model: FrozenModel) -> str:
    """Return a digest that saving and loading preserve."""
    # Two models can have equal `info`, for example if only `missing_blocks` differs.
    pipeline = model.contents.pipeline
    weights = [values.tolist() for values in pipeline.feature_weights]
    return compute_digest(to_jsonable([model.info, pipeline.missing_blocks, weights]))


def _get_model_tag(store: TrackingStore, key: str) -> str:
    """Return the key of the tag by which `write_validation` finds a model's experiment."""
    return f"{OWNER_TAG}.model.{store.get_view_key(key)}"


def _get_title(model: FrozenModel) -> str:
    return f"{model.contents.info.dataset} / {model.contents.info.task_name} / models"


def _build_model_payload(model: FrozenModel) -> RunPayload:
    info, estimate = model.contents.info, model.contents.info.estimate
    params = {
        "featurizer": info.featurizer,
        "selector": info.selector,
        "model": info.model,
        "dataset": info.dataset,
        "task": info.task_name,
        "metric": info.metric,
        "patients": info.n_patients,
        "data_hash": info.data_hash,
        **info.cv.to_json(),
        **info.tuning.to_json(),
        **{f"tuned.{name}": value for name, value in info.params.items()},
        **{f"version.{name}": version for name, version in info.versions.items()},
    }
    scores = {**estimate.metrics, "ci-low": estimate.low, "ci-high": estimate.high}
    scores["corrected"] = estimate.corrected_score
    return RunPayload(
        params,
        {f"nested.{name}": [value] for name, value in scores.items() if value is not None},
        dataset=DatasetInput(info.dataset, info.data_hash, info.n_patients, "training"),
    )


def _link_leaderboard_run(
    store: TrackingStore, run_id: str, board: Board, record: CandidateRecord
) -> None:
    experiment = store.find_experiment(board.title, store.get_view_key(board.id))
    if experiment is None:
        return
    for row in store.find_runs(experiment, KEY_TAG, record.key):
        if not row.is_deleted:
            tags = {_ROW_TAG: row.id}
            if DESCRIPTION_TAG not in store.client.get_run(run_id).data.tags:
                link = format_link("its leaderboard row", get_run_path(experiment, row.id))
                tags[DESCRIPTION_TAG] = f"Fitted on all patients. The estimate is that of {link}."
            store.set_run_tags(run_id, tags)
            store.set_run_tags(row.id, {_MODEL_RUN_TAG: run_id})


def _find_logged_model(store: TrackingStore, experiment: Experiment, key: str) -> Any:
    query = f"tags.`{KEY_TAG}` = '{compute_digest([key, store.owner])}'"
    models = store.client.search_logged_models([experiment.id], query)
    return next((model for model in models if model.status == "READY"), None)


def _create_logged_model(
    store: TrackingStore,
    experiment: Experiment,
    run_id: str,
    model: FrozenModel,
    upload: ModelUpload,
) -> Any:
    client, payload = store.client, _build_model_payload(model)
    from mlflow.entities import LoggedModelOutput, Metric

    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        model.save(directory)
        for file, content in build_environment_files(include_wheel=True).items():
            (directory / file).write_bytes(content)
        metadata = json.loads((directory / "MLmodel").read_bytes())
        metadata["signature"] = build_signature(model, upload.predict_example())
        logged_model = client.create_logged_model(
            experiment.id,
            "model",
            source_run_id=run_id,
            tags={KEY_TAG: compute_digest([_compute_model_key(model), store.owner])},
            params={sanitize_name(key): str(value) for key, value in payload.params.items()},
        )
        model_id = logged_model.model_id
        metadata |= {"run_id": run_id, "model_id": model_id}
        (directory / "MLmodel").write_text(json.dumps(metadata, indent=2), "utf-8")
        client.log_model_artifacts(model_id, name)
    client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
    timestamp_ms = int(1000 * time.time())
    metrics = [
        Metric(sanitize_name(key), values[0], timestamp_ms, 0, model_id=model_id)
        for key, values in payload.metrics.items()
    ]
    client.log_batch(run_id, metrics, synchronous=True)
    return client.finalize_logged_model(model_id, "READY")


def _register_model(client: Any, logged_model: Any, name: str) -> None:
    """Add a version to a registered model, unless it has one with these files."""
    if any(version.name == name for version in _list_versions(client, logged_model)):
        return
    try:
        client.create_registered_model(name)
    except import_mlflow().MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    client.create_model_version(
        name,
        # A SQL registry would resolve a models:/ URI in the global store, creating ./mlflow.db.
        logged_model.artifact_location,
        logged_model.source_run_id,
        description="For research use only, not for clinical decisions.",
        model_id=logged_model.model_id,
    )


def _list_versions(client: Any, logged_model: Any) -> list[Any]:
    versions = client.search_model_versions(f"run_id = '{logged_model.source_run_id}'")
    return [version for version in versions if logged_model.model_id in version.source]


def _log_external_scores(
    client: Any, run_id: str, logged_model: Any, validation: ExternalValidation
) -> None:
    from mlflow.entities import Metric

    main_score, gain = validation.scores[validation.metric], validation.gain
    scores: dict[str, float | None]
    scores = {name: estimate.score for name, estimate in validation.scores.items()}
    scores |= {"ci-low": main_score.low, "ci-high": main_score.high}
    scores |= {"patients": validation.n_patients, "events": validation.n_events}
    if gain:
        scores |= {"gain": gain.score, "gain-low": gain.low, "gain-high": gain.high}
    prefix = f"external.{sanitize_name(validation.dataset)}.{sanitize_name(validation.task)}"
    model_id, timestamp_ms = logged_model and logged_model.model_id, int(1000 * time.time())
    metrics = [
        Metric(f"{prefix}.{name}", value, timestamp_ms, 0, model_id=model_id)
        for name, value in to_jsonable(scores).items()
        if value is not None
    ]
    client.log_batch(run_id, metrics, synchronous=True)
    text = format_value(main_score.score) or "undefined"
    if main_score.low is not None and main_score.high is not None:
        text += f" (95% interval {main_score.low:.3f} to {main_score.high:.3f})"
    for version in _list_versions(client, logged_model) if logged_model else []:
        key = f"{prefix}.{validation.metric}"
        client.set_model_version_tag(version.name, version.version, key, text)
