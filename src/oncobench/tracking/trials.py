"""One candidate's Optuna trials as runs, for MLflow's parallel-coordinates chart."""

from collections.abc import Iterator, Sequence

from oncobench.errors import InputError, create_unknown_name_error
from oncobench.storage import Board
from oncobench.storage.candidate import CandidateRecord
from oncobench.storage.files import compute_digest
from oncobench.tracking.payload import RunPayload, RunSpec, format_fold_name, sanitize_name
from oncobench.tracking.saved_views import NAME_COLUMN, build_table_state, get_view_path, save_view
from oncobench.tracking.store import Experiment, TrackingStore

_CANDIDATE_TAG = "candidate"


def find_tuned_records(boards: Sequence[Board], name: str) -> list[tuple[Board, CandidateRecord]]:
    """Find a tuned candidate on each board that has it.

    Parameters
    ----------
    boards : sequence of Board
    name : str
        A candidate's name, ignoring spaces, or "best" for each board's best tuned candidate.

    Returns
    -------
    list of (Board, CandidateRecord)

    Raises
    ------
    InputError
        If no board has such a candidate, or it has no tuned parameter.
    """
    matches, names = [], []
    for board in boards:
        records = board.list_scored_records()
        names += [record.name for record in records]
        if name != "best":
            records = [r for r in records if r.name.replace(" ", "") == name.replace(" ", "")]
        if record := next((r for r in records if any(fold.params for fold in r.folds)), None):
            matches.append((board, record))
    if matches:
        return matches
    if name.replace(" ", "") in ["best", *(other.replace(" ", "") for other in names)]:
        raise InputError(f'--trials-of "{name}" matches no candidate that has a tuned parameter.')
    raise create_unknown_name_error("candidate", name, names)


def get_trials_path(experiment: Experiment, view_key: str) -> str:
    """Return the URL of a candidate's chart of trials, relative to the server's address.

    Parameters
    ----------
    experiment : Experiment
    view_key : str
    """
    return f"{get_view_path(experiment, view_key)}&compareRunsMode=CHART"


def write_trial_runs(
    store: TrackingStore, board: Board, record: CandidateRecord
) -> Iterator[RunSpec]:
    """Write one run per successful trial, and a view that charts them.

    Parameters
    ----------
    store : TrackingStore
    board : Board
    record : CandidateRecord
        A candidate whose status is "ok".

    Yields
    ------
    RunSpec
        Each run after it is written.
    """
    view_key, metric = store.get_view_key(record.key), f"inner-{board.info.metric}"
    experiment = store.get_experiment(f"{board.title} / trials", view_key)
    tags = {_CANDIDATE_TAG: record.key}
    trials = [(f, t) for f in record.folds for t in f.trials if t.value is not None and not t.error]
    params = sorted({sanitize_name(name) for _, trial in trials for name in trial.params})
    widths = {NAME_COLUMN: 28, f"metrics.`{metric}`": 14} | {f"params.`{p}`": 14 for p in params}
    state = build_table_state(widths, metric, board.info.higher_is_better, tags | store.owner_tags)
    # The chart omits a run that lacks any of its axes, so conditional parameters are not axes.
    axes = [p for p in params if all(p in map(sanitize_name, t.params) for _, t in trials)]
    state |= _build_chart_state(axes, metric)
    name, start_time = f"Trials: {record.name}", record.summary.last_used_time
    save_view(store, experiment, view_key, name, start_time, state)
    existing_runs = store.find_runs(experiment, _CANDIDATE_TAG, record.key)
    for fold, trial in trials:
        fold_name = format_fold_name(fold.repeat, fold.fold, board.info.cv.repeats)
        key = compute_digest([record.key, fold_name, trial.number])
        payload = RunPayload(trial.params, {metric: [trial.value or 0.0]}, {"fold": fold_name})
        spec = RunSpec(
            f"{fold_name}, trial {trial.number + 1}",
            key,
            slot=key,
            checksum=compute_digest(trial.value),
            standing="trial",
            build_payload=lambda _, payload=payload: payload,  # type: ignore[misc]
            start_time=start_time,
            tags=tags,
        )
        if not store.is_up_to_date(spec, existing_runs):
            store.upsert_run(experiment, spec)
            yield spec


def _build_chart_state(params: Sequence[str], metric: str) -> dict[str, object]:
    flags = {"deleted": False, "isGenerated": False}
    chart = {"uuid": "trials", "type": "PARALLEL", "metricSectionId": "tuning", **flags}
    section = {"uuid": "tuning", "name": "Tuning", "display": True, "isReordered": False, **flags}
    return {
        "runsHiddenMode": "SHOW_ALL",
        "compareRunCharts": [chart | {"selectedParams": params, "selectedMetrics": [metric]}],
        "compareRunSections": [section | {"columns": 1, "cardHeight": 500}],
    }
