"""Idempotent writes to any MLflow tracking server, through its public client."""

import getpass
import json
import secrets
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from oncobench.storage.files import compute_digest, write_bytes
from oncobench.tracking.mlflow_internals import disable_retries, import_mlflow
from oncobench.tracking.payload import (
    CHECKSUM_TAG,
    ERROR_TAG,
    KEY_TAG,
    OWNER_TAG,
    PATIENTS_TAG,
    SLOT_TAG,
    STANDING_TAG,
    SUPERSEDED,
    VIEW_TAG_PREFIX,
    WORKSPACE_TAG,
    DatasetInput,
    ExistingRun,
    RunPayload,
    RunSpec,
    sanitize_name,
)
from oncobench.tracking.schema_version import check_external_database

_LOCK_TIMEOUT_SECONDS = 60
_MAX_VALUE_LENGTH = 6000
_MAX_NAME_LENGTH = 250
_NAME_CONFLICT_CODES = ("PERMISSION_DENIED", "RESOURCE_ALREADY_EXISTS")


@dataclass(frozen=True)
class Experiment:
    """An MLflow experiment.

    Parameters
    ----------
    id : str
    tags : dict of str to str
        Updated in place by `TrackingStore.set_experiment_tag`.
    """

    id: str
    tags: dict[str, str]


class TrackingStore:
    """An MLflow tracking store, which connects on first use. Call `close` afterwards.

    Parameters
    ----------
    workspace : Path
        The workspace directory, which holds the lock file that serializes writers.
    uri : str
        The tracking URI, which may contain credentials.
    include_patients : bool
        Whether patient-level tables and error messages are sent.
    experiment_name : str, optional
        The experiment for every run, instead of one per dataset and task.
    """

    artifact_location: str | None = None

    def __init__(
        self, workspace: Path, uri: str, include_patients: bool, experiment_name: str | None = None
    ) -> None:
        self.experiment_name = experiment_name
        self.workspace, self.uri, self.include_patients = workspace, uri, include_patients
        self._exit_stack = ExitStack()
        self._experiments: dict[tuple[str, str | None], Experiment] = {}
        self._lock = FileLock(workspace / "mlflow.lock", timeout=_LOCK_TIMEOUT_SECONDS)

    @cached_property
    def client(self) -> Any:
        """The ``MlflowClient``."""
        check_external_database(self.uri)
        return self._create_client(self.uri)

    @cached_property
    def owner(self) -> str:
        """A random id of this workspace and user. A store changes only the runs that have it."""
        path = self.workspace / "mlflow.id"
        with self._lock:
            if not path.exists():
                write_bytes(path, secrets.token_hex(16).encode())
        user = ""  # Included because a colleague may have a copy of the workspace.
        with suppress(OSError):
            user = getpass.getuser()
        return compute_digest([path.read_bytes().hex(), user])[:8]

    @property
    def owner_tags(self) -> dict[str, str]:
        """The tags that mark a run as this workspace's."""
        return {WORKSPACE_TAG: self.owner} if self.owner else {}

    def get_view_key(self, key: str) -> str:
        """Return the key of this workspace's saved view of a board or candidate.

        Parameters
        ----------
        key : str
            The board's id or the candidate's key.
        """
        return f"{key}-{self.owner}" if self.owner else key

    def close(self) -> None:
        """Release the connections and restore MLflow's settings."""
        self._exit_stack.close()

    def get_experiment(self, name: str, view_key: str | None = None) -> Experiment:
        """Return the experiment to write to, creating or restoring it if necessary.

        Parameters
        ----------
        name, view_key
            See `find_experiment`. `experiment_name` overrides both.
        """
        if (name, view_key) not in self._experiments:
            experiment = None if self.experiment_name else self.find_experiment(name, view_key)
            self._experiments[name, view_key] = experiment or self._open_experiment(name)
        return self._experiments[name, view_key]

    def find_experiment(self, name: str, view_key: str | None = None) -> Experiment | None:
        """Find one of this workspace's active experiments, even if it was renamed.

        Parameters
        ----------
        name : str
            The experiment's default name.
        view_key : str, optional
            An experiment that has this saved view takes precedence.

        Returns
        -------
        Experiment or None
        """
        name_tag = self._get_name_tag(name)
        matches = self.search_experiments(VIEW_TAG_PREFIX + view_key) if view_key else []
        matches = matches or self.search_experiments(name_tag)
        return min(matches, key=lambda experiment: name_tag not in experiment.tags, default=None)

    def search_experiments(self, tag: str) -> list[Experiment]:
        """Find the active experiments that have a tag.

        Parameters
        ----------
        tag : str
            The tag's key. It is interpolated into a filter string, so it may not be user input.

        Returns
        -------
        list of Experiment
        """
        matches = self.client.search_experiments(filter_string=f"tags.`{tag}` LIKE '%'")
        return [Experiment(match.experiment_id, dict(match.tags)) for match in matches]

    def refresh_experiment(self, experiment: Experiment) -> None:
        """Read an experiment's tags again.

        Parameters
        ----------
        experiment : Experiment
            Updated in place.
        """
        experiment.tags.update(self.client.get_experiment(experiment.id).tags)

    def set_run_tags(self, run_id: str, tags: Mapping[str, str]) -> None:
        """Set several tags of a run in one request.

        Parameters
        ----------
        run_id : str
        tags : mapping of str to str
        """
        self._log_batch(run_id, RunPayload({}), tags)

    def set_experiment_tag(self, experiment: Experiment, key: str, value: str) -> None:
        """Set a tag, unless it already has this value.

        Parameters
        ----------
        experiment : Experiment
        key, value : str
        """
        if experiment.tags.get(key) != value:
            with self._lock:
                self.client.set_experiment_tag(experiment.id, key, value)
            experiment.tags[key] = value

    def find_runs(self, experiment: Experiment, tag: str, value: str) -> list[ExistingRun]:
        """Find this workspace's runs that have a tag value.

        Parameters
        ----------
        experiment : Experiment
        tag, value : str
            Interpolated into a filter string, so neither may be user input.

        Returns
        -------
        list of ExistingRun
            Deleted runs are included.
        """
        client, runs, page = self.client, [], None
        from mlflow.entities import ViewType

        tags = {tag: value, **self.owner_tags}
        query = " and ".join(f"tags.`{key}` = '{text}'" for key, text in tags.items())
        while page is None or page.token:
            token: str | None = None if page is None else page.token
            page = client.search_runs([experiment.id], query, ViewType.ALL, page_token=token)
            runs += [(run.info, run.data.tags) for run in page if KEY_TAG in run.data.tags]
        return [
            ExistingRun(
                info.run_id, info.status, info.lifecycle_stage != "active", info.start_time, tags
            )
            for info, tags in runs
        ]

    def is_up_to_date(self, spec: RunSpec, runs: Sequence[ExistingRun]) -> bool:
        """Check whether `upsert_run` would change nothing.

        Parameters
        ----------
        spec : RunSpec
        runs : sequence of ExistingRun
            At least every run in the slot of `spec`.

        Returns
        -------
        bool
        """
        run = spec.find_match(runs)
        if run is None or run.is_deleted or run.tags.get(STANDING_TAG) != spec.standing:
            return False
        outdated_runs = spec.find_outdated(runs)
        return self._has_payload(spec, run) and all(other.is_deleted for other in outdated_runs)

    def upsert_run(self, experiment: Experiment, spec: RunSpec) -> str:
        """Create, restore or update a run, and supersede its other versions.

        The final status is written last, so it marks the run as complete.

        Parameters
        ----------
        experiment : Experiment
        spec : RunSpec

        Returns
        -------
        str
            The run's id.
        """
        with self._lock:
            versions = self.find_runs(experiment, SLOT_TAG, spec.slot)
            run = spec.find_match(versions)
            if run and run.is_deleted:
                self.client.restore_run(run.id)
            if run and self._has_payload(spec, run):
                run_id = run.id
                if run.tags.get(STANDING_TAG) != spec.standing:
                    self.client.set_tag(run_id, STANDING_TAG, spec.standing)
            else:
                payload = spec.build_payload(self.include_patients)
                run_id = self._write_run(experiment, spec, run, payload)
            for outdated_run in spec.find_outdated(versions):
                self.mark_superseded(outdated_run)
        return run_id

    def mark_superseded(self, run: ExistingRun) -> None:
        """Tag a run as superseded, unless it is deleted.

        Parameters
        ----------
        run : ExistingRun
        """
        if not run.is_deleted and run.tags.get(STANDING_TAG) != SUPERSEDED:
            self.client.set_tag(run.id, STANDING_TAG, SUPERSEDED)

    def _create_client(self, uri: str) -> Any:
        self._exit_stack.enter_context(disable_retries())
        # The registry's URI is explicit, so that MLFLOW_REGISTRY_URI cannot redirect a model.
        return import_mlflow().MlflowClient(uri, registry_uri=uri)

    def _get_name_tag(self, name: str) -> str:
        """Return the key of the tag that marks this workspace's default experiment for `name`."""
        return f"{OWNER_TAG}.default.{compute_digest([self.owner, name])}"

    def _open_experiment(self, name: str) -> Experiment:
        with self._lock:
            if self.experiment_name:
                return self._open_by_name(self.experiment_name, {})
            name_tags = {self._get_name_tag(name): "true"}
            if self.owner and not self._reserve_name(name, name_tags):
                name = f"{name} (workspace {self.owner})"
            return self._open_by_name(name, name_tags)

    def _reserve_name(self, name: str, name_tags: Mapping[str, str]) -> bool:
        """Create an experiment if `name` is unused, and return whether it is this workspace's."""
        try:
            if experiment := self.client.get_experiment_by_name(name):
                return name_tags.keys() <= experiment.tags.keys()
            self._create_experiment(name, name_tags)
        except import_mlflow().MlflowException as error:
            if error.error_code not in _NAME_CONFLICT_CODES:
                raise
            return False
        return True

    def _open_by_name(self, name: str, name_tags: Mapping[str, str]) -> Experiment:
        existing = self.client.get_experiment_by_name(name)
        if existing is None:
            return self._create_experiment(name, name_tags)
        if existing.lifecycle_stage != "active":
            self.client.restore_experiment(existing.experiment_id)
        experiment = Experiment(existing.experiment_id, dict(existing.tags))
        for key, value in name_tags.items():
            self.set_experiment_tag(experiment, key, value)
        return experiment

    def _create_experiment(self, name: str, name_tags: Mapping[str, str]) -> Experiment:
        tags = {"mlflow.experimentKind": "custom_model_development", OWNER_TAG: "true", **name_tags}
        tags |= {f"{OWNER_TAG}.{key}": value for key, value in self.owner_tags.items()}
        return Experiment(self.client.create_experiment(name, self.artifact_location, tags), tags)

    def _has_payload(self, spec: RunSpec, run: ExistingRun) -> bool:
        if self.include_patients and run.tags.get(PATIENTS_TAG) != "included":
            return False
        return (run.tags.get(CHECKSUM_TAG), run.status) == (spec.checksum, spec.status)

    def _write_run(
        self, experiment: Experiment, spec: RunSpec, run: ExistingRun | None, payload: RunPayload
    ) -> str:
        if run:
            run_id, start_time_ms = run.id, run.start_time_ms
            self.client.update_run(run_id, "KILLED")
            if ERROR_TAG in run.tags and ERROR_TAG not in payload.tags:
                self.client.delete_tag(run_id, ERROR_TAG)
            # MLflow refuses a batch that would change a parameter.
            logged = self.client.get_run(run_id).data.params
            params = {k: v for k, v in payload.params.items() if sanitize_name(k) not in logged}
            payload = replace(payload, params=params)
        else:
            start_time_ms = int(1000 * spec.start_time)
            run_id = self._create_killed_run(experiment, spec, start_time_ms)
        self._upload_artifacts(run_id, spec, payload.artifacts)
        tags = {
            **payload.tags,
            STANDING_TAG: spec.standing,
            CHECKSUM_TAG: spec.checksum,
            PATIENTS_TAG: "included" if self.include_patients else "withheld",
        }
        self._log_batch(run_id, payload, tags)
        if payload.dataset:
            self._log_dataset(run_id, payload.dataset)
        end_time_ms = start_time_ms + int(1000 * spec.duration_seconds)
        self.client.set_terminated(run_id, spec.status, end_time_ms)
        return run_id

    def _create_killed_run(self, experiment: Experiment, spec: RunSpec, start_time_ms: int) -> str:
        """Create a run with status KILLED, so it does not stay RUNNING if this process dies."""
        run_id = self._create_run(experiment, spec, start_time_ms)
        self.client.update_run(run_id, "KILLED")
        return run_id

    def _create_run(self, experiment: Experiment, spec: RunSpec, start_time_ms: int) -> str:
        tags = {KEY_TAG: spec.key, SLOT_TAG: spec.slot, **spec.tags, **self.owner_tags}
        name = spec.name[:_MAX_NAME_LENGTH]
        return self.client.create_run(experiment.id, start_time_ms, tags, name).info.run_id

    def _upload_artifacts(self, run_id: str, spec: RunSpec, artifacts: Mapping[str, bytes]) -> None:
        if not artifacts:
            return
        with tempfile.TemporaryDirectory() as directory:
            for name, content in artifacts.items():
                Path(directory, name).write_bytes(content)
            self.client.log_artifacts(run_id, directory)

    def _log_dataset(self, run_id: str, dataset: DatasetInput) -> None:
        from mlflow import entities

        description = entities.Dataset(
            dataset.name[:_MAX_NAME_LENGTH],
            dataset.digest,
            source_type="code",
            source=json.dumps({"tags": {"data_hash": dataset.data_hash}}),
            profile=json.dumps({"num_rows": dataset.n_patients}),
        )
        context = entities.InputTag("mlflow.data.context", dataset.context)
        self.client.log_inputs(run_id, [entities.DatasetInput(description, [context])])

    def _log_batch(self, run_id: str, payload: RunPayload, tags: Mapping[str, str]) -> None:
        from mlflow.entities import Metric, Param, RunTag

        timestamp_ms = int(1000 * time.time())
        metrics = [
            Metric(sanitize_name(name), float(value), timestamp_ms, step)
            for name, values in payload.metrics.items()
            for step, value in enumerate(values, payload.first_step if len(values) > 1 else 0)
        ]
        params = [
            Param(sanitize_name(name), str(value)[:_MAX_VALUE_LENGTH])
            for name, value in payload.params.items()
        ]
        run_tags = [RunTag(key, value[:_MAX_VALUE_LENGTH]) for key, value in tags.items()]
        self.client.log_batch(run_id, metrics, params, run_tags, synchronous=True)
