"""The MLflow experiment of a suite, with one run per candidate."""

from collections.abc import Iterator, Sequence

from oncobench.reporting.html.privacy import redact_paths_and_secrets
from oncobench.serialization import JsonObject, to_jsonable
from oncobench.stats.suite_comparison import SuiteComparison, compare_suite
from oncobench.storage import Board
from oncobench.storage.files import compute_digest
from oncobench.tracking.payload import KEY_TAG, RunPayload, RunSpec, encode_tables
from oncobench.tracking.store import TrackingStore

# A digest of the suite's name, because `TrackingStore.find_runs` may not be given user input.
_SUITE_TAG = "oncobench.suite"


def write_suite_runs(store: TrackingStore, name: str, boards: Sequence[Board]) -> Iterator[RunSpec]:
    """Write a suite's missing or stale runs, and supersede those that are no longer rows.

    Parameters
    ----------
    store : TrackingStore
    name : str
        The suite's name.
    boards : sequence of Board
        The latest boards of its datasets.

    Yields
    ------
    RunSpec
        Each run after it is written.
    """
    specs = [
        _create_spec(name, table, row) for table in compare_suite(boards) for row in table.rows
    ]
    if not specs:
        return
    experiment = store.get_experiment(f"suite {name}")
    existing_runs = store.find_runs(experiment, _SUITE_TAG, compute_digest(name))
    for spec in specs:
        if not store.is_up_to_date(spec, existing_runs):
            store.upsert_run(experiment, spec)
            yield spec
    keys = {spec.key for spec in specs}
    for run in existing_runs:
        if run.tags[KEY_TAG] not in keys:
            store.mark_superseded(run)


def _create_spec(suite: str, comparison: SuiteComparison, row: JsonObject) -> RunSpec:
    results = [
        result | {"dataset": redact_paths_and_secrets(result["dataset"])}
        for result in to_jsonable(comparison.cohort_results[row["name"]])
    ]
    components = zip(("featurizer", "selector", "model"), row["name"].split(" > ", 2), strict=True)
    params = {"suite": suite, **{key: row[key] for key in ("task", "metric", "against")}}
    values = to_jsonable({**row, "friedman_p_value": comparison.friedman_p_value})
    metrics = {key: [value] for key, value in values.items() if isinstance(value, int | float)}
    tables = encode_tables({"cohorts": results})
    payload = RunPayload(params | dict(components), metrics, artifacts=tables)
    slot = compute_digest([suite, row["task"], row["metric"], row["name"]])
    return RunSpec(
        row["name"],
        # A run is updated in place, unless it would keep a parameter or metric that is obsolete.
        key=compute_digest([slot, payload.params, sorted(metrics)]),
        slot=slot,
        checksum=compute_digest([metrics, results]),
        standing="suite",
        build_payload=lambda include_patients: payload,
        start_time=max(board.latest_sweep.start_time for board in comparison.boards),
        duration_seconds=sum(result["seconds"] for result in results),
        failed=row["failed"] == row["cohorts"],
        tags={_SUITE_TAG: compute_digest(suite)},
    )
