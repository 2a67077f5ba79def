"""The MLflow runs that mirror a board."""

from collections import defaultdict
from collections.abc import Iterator

from oncobench.errors import CorruptFileError
from oncobench.storage import Board
from oncobench.storage.candidate import CandidateRecord
from oncobench.storage.files import compute_digest
from oncobench.storage.schema import BrokenPluginRecord
from oncobench.tracking.descriptions import register_board, save_verdict
from oncobench.tracking.payload import (
    BOARD_TAG,
    ERROR_TAG,
    KEY_TAG,
    LISTED,
    SLOT_TAG,
    SUPERSEDED,
    RunPayload,
    RunSpec,
    redact_error,
)
from oncobench.tracking.store import TrackingStore

_BROKEN_PLUGIN_PREFIX = "unloaded-"
_PAYLOAD_VERSION = 2  # Part of the checksum, so that a sync updates runs logged in an older layout.


def write_candidate_run(
    store: TrackingStore, board: Board, record: CandidateRecord
) -> Iterator[RunSpec]:
    """Write the run of a candidate that has just finished.

    Parameters
    ----------
    store : TrackingStore
    board : Board
    record : CandidateRecord

    Yields
    ------
    RunSpec
        The run, after it is written.
    """
    experiment = store.get_experiment(board.title, store.get_view_key(board.id))
    spec = _create_candidate_spec(board, record, is_current=True)
    register_board(store, experiment, board)
    store.upsert_run(experiment, spec)
    yield spec


def write_board_runs(store: TrackingStore, board: Board) -> Iterator[RunSpec]:
    """Write a board's missing or stale runs, its saved view and its verdict.

    Parameters
    ----------
    store : TrackingStore
    board : Board

    Yields
    ------
    RunSpec
        Each run after it is written, so that the caller can stop between runs.

    Raises
    ------
    CorruptRecordError
        If a current candidate cannot be read. The other runs are written first.
    """
    experiment = store.get_experiment(board.title, store.get_view_key(board.id))
    current_records = set(board.list_current_records())
    register_board(store, experiment, board)
    specs = [
        _create_candidate_spec(board, record, is_current=record in current_records)
        for record in board.list_records()
    ]
    specs += [
        _create_broken_plugin_spec(board, plugin) for plugin in board.latest_sweep.broken_plugins
    ]
    existing_runs, record_error = store.find_runs(experiment, BOARD_TAG, board.id), None
    runs_by_slot = defaultdict(list)
    for run in existing_runs:
        runs_by_slot[run.tags[SLOT_TAG]].append(run)
    for spec in specs:
        if store.is_up_to_date(spec, runs_by_slot[spec.slot]):
            continue
        try:
            store.upsert_run(experiment, spec)
        except CorruptFileError as error:
            if spec.standing != SUPERSEDED:  # No sweep would repair a superseded record.
                record_error = error
        else:
            yield spec
    keys = {spec.key for spec in specs}
    for run in existing_runs:
        if run.tags[KEY_TAG].startswith(_BROKEN_PLUGIN_PREFIX) and run.tags[KEY_TAG] not in keys:
            store.mark_superseded(run)
    if record_error:
        raise record_error
    save_verdict(store, experiment, board)


def _create_candidate_spec(board: Board, record: CandidateRecord, *, is_current: bool) -> RunSpec:
    def build_payload(include_patients: bool) -> RunPayload:
        from oncobench.tracking.candidates import build_candidate_payload

        return build_candidate_payload(board, record, include_patients)

    summary = record.summary
    standing = LISTED if summary.is_listed else "comparator"
    if summary.status == "skipped":
        standing = "skipped"
    return RunSpec(
        record.name,
        record.key,
        slot=compute_digest([board.id, record.name]),
        checksum=compute_digest(
            [_PAYLOAD_VERSION, summary.to_json() | dict.fromkeys(("used", "listed", "method"))]
        ),
        standing=standing if is_current else SUPERSEDED,
        build_payload=build_payload,
        start_time=summary.last_used_time,
        duration_seconds=summary.seconds,
        failed=summary.status == "failed",
        tags={BOARD_TAG: board.id},
    )


def _create_broken_plugin_spec(board: Board, plugin: BrokenPluginRecord) -> RunSpec:
    """Describe a plugin that failed to import, which has a leaderboard row but no record."""

    def build_payload(include_patients: bool) -> RunPayload:
        error = redact_error(plugin.error, include_patients)
        return RunPayload({plugin.kind: plugin.name}, tags={ERROR_TAG: error})

    key = _BROKEN_PLUGIN_PREFIX + compute_digest([board.id, plugin.kind, plugin.name])
    return RunSpec(
        plugin.name,
        key,
        slot=key,
        checksum=compute_digest(plugin.error),
        standing=LISTED,
        build_payload=build_payload,
        start_time=board.latest_sweep.start_time,
        failed=True,
        tags={BOARD_TAG: board.id},
    )
