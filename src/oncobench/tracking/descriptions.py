"""How boards are presented in an experiment: view names, verdicts and the description."""

import json
import re
from collections.abc import Mapping
from typing import Any

from oncobench.experiments.verdict import get_verdict
from oncobench.reporting.terminal.verdict import format_verdict
from oncobench.serialization import to_jsonable
from oncobench.storage import Board
from oncobench.storage.files import compute_digest
from oncobench.tracking.payload import (
    BOARD_TAG,
    DESCRIPTION_TAG,
    KEY_TAG,
    VIEW_TAG_PREFIX,
    WORKSPACE_TAG,
)
from oncobench.tracking.saved_views import (
    build_leaderboard_state,
    get_run_path,
    get_view_path,
    save_view,
)
from oncobench.tracking.store import Experiment, TrackingStore

type BoardEntry = dict[str, Any]

_MAX_LIST_LENGTH = 40  # A tag holds at most 20,000 characters.
_MAX_DESCRIBED_BOARDS = 20
_MAX_VERDICT_LENGTH = 5000
# JSON per board and workspace, from which any workspace can rewrite the description.
_ENTRY_PREFIX = "mlflow.oncobench.board."
# JSON: a list that ends with the checksum of the description that oncobench last wrote.
_DESCRIPTION_STATE_TAG = "mlflow.oncobench.described"
_VERDICT_CHECKSUM_TAG = "mlflow.oncobench.verdict"


def register_board(store: TrackingStore, experiment: Experiment, board: Board) -> None:
    """Save a board's view and list it in the description, unless the experiment has it.

    Parameters
    ----------
    store : TrackingStore
    experiment : Experiment
    board : Board
    """
    key = store.get_view_key(board.id)
    if not {_ENTRY_PREFIX + key, VIEW_TAG_PREFIX + key} <= experiment.tags.keys():
        state = build_leaderboard_state(store, board)
        save_view(store, experiment, key, "Leaderboard", board.latest_sweep.start_time, state)
        _update_entry(store, experiment, board, {})


def save_verdict(store: TrackingStore, experiment: Experiment, board: Board) -> None:
    """Save a board's verdict as JSON in an experiment tag, and as text on its top run.

    Parameters
    ----------
    store : TrackingStore
    experiment : Experiment
    board : Board
    """
    verdict = {
        name: value[:_MAX_LIST_LENGTH] if isinstance(value, list) else value
        for name, value in to_jsonable(get_verdict(board).to_json()).items()
    }
    is_creator = experiment.tags.get(f"mlflow.oncobench.{WORKSPACE_TAG}", "") == store.owner
    tag = f"verdict.{board.id if is_creator else store.get_view_key(board.id)}"
    store.set_experiment_tag(experiment, tag, json.dumps(verdict, ensure_ascii=False))
    text = " ".join(map(escape_markdown, format_verdict(board)))[:_MAX_VERDICT_LENGTH]
    if store.owner:
        text += f" This verdict counts only the candidates of workspace {store.owner}."
    run_id = _describe_top_run(store, experiment, board, text)
    _update_entry(store, experiment, board, {"verdict": text, "run": run_id})


def escape_markdown(text: str) -> str:
    """Escape only what could start markup, since MLflow's home page prints the source.

    Parameters
    ----------
    text : str
        Literal text, which is collapsed to one line.

    Returns
    -------
    str
    """
    markup = r"[\\\[\]<*&~|$`]|\b_|_\b|^[#>+-]|:(?=//)|(?<=www)\.|@"
    return re.sub(markup, lambda match: f"&#{ord(match[0])};", " ".join(text.split()))


def format_link(text: str, path: str) -> str:
    """Format a Markdown link to a page of the same server.

    Parameters
    ----------
    text : str
        Literal text.
    path : str
        A URL relative to the server's address.

    Returns
    -------
    str
    """
    return f"[{escape_markdown(text)}]({path.removeprefix('/')})"


def _describe_top_run(
    store: TrackingStore, experiment: Experiment, board: Board, text: str
) -> str | None:
    """Move the verdict to the top run's description, and return that run's id. Notes are kept."""
    top_keys, top_id = [record.key for record in board.list_scored_records()[:1]], None
    for run in store.find_runs(experiment, BOARD_TAG, board.id):
        description, is_top = run.tags.get(DESCRIPTION_TAG), run.tags[KEY_TAG] in top_keys
        is_note = description and compute_digest(description) != run.tags.get(_VERDICT_CHECKSUM_TAG)
        if run.is_deleted or is_note:
            continue
        if is_top:
            top_id = run.id
            if description != text:
                tags = {DESCRIPTION_TAG: text, _VERDICT_CHECKSUM_TAG: compute_digest(text)}
                store.set_run_tags(run.id, tags)
        elif description:
            store.client.delete_tag(run.id, DESCRIPTION_TAG)
    return top_id


def _update_entry(
    store: TrackingStore, experiment: Experiment, board: Board, changes: Mapping[str, object]
) -> None:
    own_key = store.get_view_key(board.id)
    store.refresh_experiment(experiment)  # Another process may have added a board.
    entries: dict[str, BoardEntry] = {
        tag.removeprefix(_ENTRY_PREFIX): json.loads(value)
        for tag, value in experiment.tags.items()
        if tag.startswith(_ENTRY_PREFIX)
    }
    entries[own_key] = entries.get(own_key, {}) | {
        "settings": _format_settings(store, board),
        "owner": store.owner,
        "started": board.latest_sweep.start_time,
        **changes,
    }
    store.set_experiment_tag(experiment, _ENTRY_PREFIX + own_key, json.dumps(entries[own_key]))
    entries = dict(sorted(entries.items(), key=lambda item: (-item[1]["started"], item[0])))
    names = _name_views(entries)
    for key, entry in entries.items():
        if entry["owner"] == store.owner:
            save_view(store, experiment, key, f"Leaderboard: {names[key]}", entry["started"])
    _update_description(store, experiment, _format_description(experiment, entries, names))


def _format_settings(store: TrackingStore, board: Board) -> dict[str, str]:
    """Return a phrase for each setting in which two boards can differ."""
    info, covariates = board.info, board.latest_sweep.covariates
    horizon, names = info.task_settings.horizon, "+".join(covariates or ["none"])[:80]
    return {
        "title": board.title,
        "metric": info.metric,
        "patients": f"{info.n_patients} patients",
        "outer": f"{info.cv.outer} outer folds",
        "inner": f"{info.cv.inner} inner folds",
        "repeats": f"{info.cv.repeats} repeat{'s' * (info.cv.repeats != 1)}",
        "seed": f"seed {info.cv.seed}",
        "horizon": "" if horizon is None else f"horizon {horizon:g}",
        "covariates": "default covariates" if covariates is None else f"covariates {names}",
        "workspace": store.owner and f"workspace {store.owner}",
        "data": f"data version {info.data_hash[:6]}",
    }


def _name_views(entries: Mapping[str, BoardEntry]) -> dict[str, str]:
    """Name each board by its metric, its size and the settings that distinguish it."""
    settings = {key: entry["settings"] for key, entry in entries.items()}

    def format_name(key: str, omitted: str = "") -> str:
        return ", ".join(
            phrase
            for name, phrase in settings[key].items()
            if phrase
            and name != omitted
            and (
                name in ("metric", "patients")
                or any(other.get(name) != phrase for other in settings.values())
            )
        )

    # A hash is shown only if nothing else differs.
    names = {key: format_name(key, omitted="data") for key in settings}
    for format_fallback in (format_name, lambda key: f"{format_name(key)}, board {key}"):
        used = list(names.values())
        names = {
            k: name if used.count(name) == 1 else format_fallback(k) for k, name in names.items()
        }
    return names


def _format_description(
    experiment: Experiment, entries: Mapping[str, BoardEntry], names: Mapping[str, str]
) -> str:
    """Quote a verdict only if every run of the experiment is from its board."""
    links = {key: format_link(names[key], get_view_path(experiment, key)) for key in entries}
    board_count = max(len(entries), sum(tag.startswith("verdict.") for tag in experiment.tags))
    if board_count == 1:
        ((key, entry),) = entries.items()
        return f"{entry.get('verdict', 'The sweep has not finished.')} Leaderboard: {links[key]}."
    for key, entry in entries.items():
        if entry.get("run"):
            links[key] += f" ({format_link('verdict', get_run_path(experiment, entry['run']))})"
    listing = "; ".join(list(links.values())[:_MAX_DESCRIBED_BOARDS])
    return f"{board_count} leaderboards, each with its own verdict, newest first: {listing}."


def _update_description(store: TrackingStore, experiment: Experiment, text: str) -> None:
    """Replace the description, unless a user has edited it."""
    description = experiment.tags.get(DESCRIPTION_TAG)
    checksum = json.loads(experiment.tags.get(_DESCRIPTION_STATE_TAG, "[null]"))[-1]
    if text != description and (not description or compute_digest(description) == checksum):
        state = json.dumps([0, compute_digest(text)])
        store.set_experiment_tag(experiment, _DESCRIPTION_STATE_TAG, state)
        store.set_experiment_tag(experiment, DESCRIPTION_TAG, text)
