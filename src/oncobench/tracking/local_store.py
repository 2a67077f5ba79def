"""The workspace's SQLite store. Reads bypass MLflow, which is slow to import."""

import sqlite3
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, override

from oncobench.errors import WorkspaceError
from oncobench.storage.files import write_bytes
from oncobench.tracking import database, mlflow_internals, schema_version
from oncobench.tracking.payload import KEY_TAG, OWNER_TAG, ExistingRun, RunSpec
from oncobench.tracking.store import Experiment, TrackingStore


class LocalStore(TrackingStore):
    """The tracking store inside a workspace, which always includes patient-level data.

    A run's artifacts are in ``artifacts/KEY``, so rebuilding the database orphans none.

    Parameters
    ----------
    workspace : Path
        The absolute path of the workspace directory.
    experiment_name : str, optional
        See `TrackingStore`.
    """

    owner = ""  # Every run in this store is the workspace's.

    def __init__(self, workspace: Path, experiment_name: str | None = None) -> None:
        super().__init__(workspace, database.get_database_uri(workspace), True, experiment_name)
        self.database_path = workspace / database.DATABASE_FILE
        self._artifact_directory = workspace / "artifacts"
        self.artifact_location: str = self._artifact_directory.as_uri()

    @cached_property
    def _initialized_path(self) -> Path:
        """`database_path`, after creating or migrating it and updating its artifact paths."""
        if not self.database_path.exists():
            with self._lock:
                if not self.database_path.exists():
                    database.create_database(self.database_path)
        if not schema_version.has_current_schema(self.database_path):
            with self._lock:
                if not schema_version.has_current_schema(self.database_path):
                    schema_version.upgrade_database(self.database_path)
        with database.open_transaction(self.database_path) as connection:
            mlflow_internals.relocate_artifacts(connection, self.artifact_location)
        return self.database_path

    @cached_property
    def client(self) -> Any:
        client = self._create_client(database.get_database_uri(self._initialized_path.parent))
        mlflow_internals.close_connections(client)
        self._exit_stack.callback(mlflow_internals.close_connections, client)
        return client

    def quarantine_corrupt_database(self) -> Path | None:
        """Rename the database if it is corrupt, so that the next write rebuilds it.

        Returns
        -------
        Path or None
            The new path of the corrupt file, or None if nothing was renamed.
        """
        path = self.database_path
        if path.exists() and database.is_corrupt(path):
            with self._lock:
                if database.is_corrupt(path):  # Another process may have just rebuilt it.
                    # An earlier file may hold the only copy of notes and registered models.
                    backup, number = path.with_name(f"{path.name}.damaged"), 1
                    while backup.exists():
                        number += 1
                        backup = path.with_name(f"{path.name}.damaged-{number}")
                    return path.replace(backup)
        return None

    def is_readable(self) -> bool:
        """Return whether the database can be opened and is intact."""
        try:
            return not database.is_corrupt(self._initialized_path)
        except OSError, sqlite3.Error, WorkspaceError:
            return False

    @override
    def refresh_experiment(self, experiment: Experiment) -> None:
        for current in self.search_experiments(OWNER_TAG):
            if current.id == experiment.id:
                return experiment.tags.update(current.tags)
        return super().refresh_experiment(experiment)

    @override
    def find_runs(self, experiment: Experiment, tag: str, value: str) -> list[ExistingRun]:
        with database.open_transaction(self._initialized_path) as connection:
            runs = mlflow_internals.query_runs(connection, experiment.id, tag, value)
        return [run for run in runs if KEY_TAG in run.tags]

    @override
    def search_experiments(self, tag: str) -> list[Experiment]:
        with database.open_transaction(self._initialized_path) as connection:
            return [Experiment(*row) for row in mlflow_internals.query_experiments(connection, tag)]

    @override
    def _has_payload(self, spec: RunSpec, run: ExistingRun) -> bool:
        return super()._has_payload(spec, run) and (self._artifact_directory / spec.key).is_dir()

    @override
    def _create_killed_run(self, experiment: Experiment, spec: RunSpec, start_time_ms: int) -> str:
        # One INSERT, so that no committed state contains a RUNNING run.
        uri = f"{self.artifact_location}/{spec.key}"
        with mlflow_internals.override_new_run(spec.key, status="KILLED", artifact_uri=uri):
            return self._create_run(experiment, spec, start_time_ms)

    @override
    def _upload_artifacts(self, run_id: str, spec: RunSpec, artifacts: Mapping[str, bytes]) -> None:
        directory = self._artifact_directory / spec.key
        directory.mkdir(parents=True, exist_ok=True)
        for name, content in artifacts.items():
            write_bytes(directory / name, content)
