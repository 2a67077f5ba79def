"""Runs for analyses that are not leaderboard rows, such as audits and subtypes."""

import hashlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from oncobench.serialization import to_jsonable
from oncobench.storage import Workspace
from oncobench.storage.files import compute_digest
from oncobench.tracking.destination import open_store
from oncobench.tracking.payload import (
    ArtifactTable,
    RunPayload,
    RunSpec,
    encode_tables,
    sanitize_name,
)
from oncobench.tracking.tracker import Tracker

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type MetricValues = Mapping[str, float | list[float] | None]


def log_analysis(
    workspace: Workspace | str | Path,
    experiment: str,
    name: str,
    params: Mapping[str, object] | None = None,
    metrics: MetricValues | None = None,
    tables: Mapping[str, ArtifactTable] | None = None,
    figures: Mapping[str, Figure] | None = None,
    patient_tables: Mapping[str, ArtifactTable] | None = None,
    uri: str | None = None,
    share_patients: bool = False,
    experiment_override: str | None = None,
) -> None:
    """Create or update one run. A failure is logged as a warning, not raised.

    Parameters
    ----------
    workspace : Workspace, str or Path
        Created if it does not exist.
    experiment, name : str
        The names of the experiment and the run. With `params`, they identify the run.
    params : mapping, optional
    metrics : mapping of str to float or list of float, optional
        A list is logged as a series. None and non-finite values are omitted.
    tables : mapping of str to DataFrame or list of dict, optional
        CSV artifacts by file stem. They must not contain patient ids.
    figures : mapping of str to Figure, optional
        PNG artifacts by file stem.
    patient_tables : mapping of str to DataFrame or list of dict, optional
        Like `tables`, but sent to a remote server only if `share_patients` is True.
    uri : str, optional
        The tracking URI. See `open_store`.
    share_patients : bool, default=False
    experiment_override : str, optional
        The user's choice of experiment. See `open_store`.
    """
    if not isinstance(workspace, Workspace):
        workspace = Workspace.open(workspace, create=True)
    store = open_store(workspace.path, uri, share_patients, experiment_override)

    def write_run() -> Iterator[RunSpec]:
        from oncobench.reporting.figures.style import render_png

        artifacts = {
            f"{sanitize_name(stem)}.png": render_png(f) for stem, f in (figures or {}).items()
        }
        artifacts |= encode_tables(tables or {})
        payload = RunPayload(
            to_jsonable(params or {}), _to_series(metrics or {}), artifacts=artifacts
        )
        spec = _create_run_spec(experiment, name, payload, encode_tables(patient_tables or {}))
        store.upsert_run(store.get_experiment(experiment), spec)
        yield spec

    with Tracker(store, hint="run this command again") as tracker:
        tracker.submit_writes(write_run())


def _create_run_spec(
    experiment: str, name: str, public_payload: RunPayload, patient_artifacts: Mapping[str, bytes]
) -> RunSpec:
    key = compute_digest([experiment, name, public_payload.params])
    artifacts = {**public_payload.artifacts, **patient_artifacts}
    full_payload = replace(public_payload, artifacts=artifacts)
    hashes = {file: hashlib.sha256(content).hexdigest() for file, content in artifacts.items()}
    return RunSpec(
        name,
        key,
        slot=key,
        checksum=compute_digest([public_payload.metrics, hashes]),
        standing="analysis",
        build_payload=lambda include_patients: full_payload if include_patients else public_payload,
        start_time=time.time(),
    )


def _to_series(metrics: MetricValues) -> dict[str, list[float]]:
    series = {name: v if isinstance(v, list) else [v] for name, v in to_jsonable(metrics).items()}
    return {name: [v for v in values if v is not None] for name, values in series.items()}
