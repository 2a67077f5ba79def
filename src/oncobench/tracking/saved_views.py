"""Saved views of MLflow's table of runs. The UI defines their format, so browser tests cover it."""

import json
from collections.abc import Mapping

from oncobench.storage import Board
from oncobench.tracking.payload import BOARD_TAG, LISTED, STANDING_TAG, VIEW_TAG_PREFIX
from oncobench.tracking.store import Experiment, TrackingStore

NAME_COLUMN = "attributes.`Run Name`"
_DATE_COLUMN = "runDateAndNestInfo"
_MAX_NAME_LENGTH = 250
_CHARACTER_PIXELS, _PADDING_PIXELS = 7, 30


def get_view_path(experiment: Experiment, view_key: str) -> str:
    """Return the URL of a saved view, relative to the server's address.

    Parameters
    ----------
    experiment : Experiment
    view_key : str
    """
    # Without workflowType, the UI opens on LLM traces.
    query = f"workflowType=machine_learning&viewStateShareKey={view_key}"
    return f"/#/experiments/{experiment.id}/runs?{query}"


def get_run_path(experiment: Experiment, run_id: str) -> str:
    """Return the URL of a run, relative to the server's address.

    Parameters
    ----------
    experiment : Experiment
    run_id : str
    """
    return f"/#/experiments/{experiment.id}/runs/{run_id}"


def save_view(
    store: TrackingStore,
    experiment: Experiment,
    view_key: str,
    name: str,
    time: float,
    state: Mapping[str, object] | None = None,
) -> None:
    """Create or update a saved view.

    Parameters
    ----------
    store : TrackingStore
    experiment : Experiment
    view_key, name : str
    time : float
        Seconds since the epoch. The newest view is the experiment's default in ``oncobench ui``.
    state : mapping, optional
        The columns, order and filter. By default, an existing view is only renamed.
    """
    tag = VIEW_TAG_PREFIX + view_key
    if state is not None:
        view = {"state": json.dumps(state)}
    elif tag in experiment.tags:
        view = json.loads(experiment.tags[tag])
    else:
        return
    metadata = {"name": name[:_MAX_NAME_LENGTH], "createdAt": int(1000 * time)}
    store.set_experiment_tag(experiment, tag, json.dumps(view | metadata))


def build_table_state(
    widths: Mapping[str, int], metric: str, higher_is_better: bool, tags: Mapping[str, str]
) -> dict[str, object]:
    """Build the state of a view that ranks runs.

    Parameters
    ----------
    widths : mapping of str to int
        The width of each column in characters, in display order.
    metric : str
        The metric to sort by.
    higher_is_better : bool
    tags : mapping of str to str
        The tag values of the runs to show. They must not be user input.

    Returns
    -------
    dict
    """
    return {
        "orderByKey": f"metrics.`{metric}`",
        "orderByAsc": not higher_is_better,
        "searchFilter": " and ".join(f"tags.{key} = '{value}'" for key, value in tags.items()),
        "selectedColumns": [
            column for column in widths if column not in (NAME_COLUMN, _DATE_COLUMN)
        ],
        "columnOrder": list(widths),
        "columnWidths": {c: _PADDING_PIXELS + _CHARACTER_PIXELS * n for c, n in widths.items()},
    }


def build_leaderboard_state(store: TrackingStore, board: Board) -> dict[str, object]:
    """Build the state of the view that shows a board's leaderboard.

    Parameters
    ----------
    store : TrackingStore
    board : Board

    Returns
    -------
    dict
    """
    info = board.info
    widths = {
        NAME_COLUMN: 40,
        _DATE_COLUMN: 3,  # It cannot be hidden. This leaves room for its status icon.
        f"metrics.`{info.metric}`": 8,
        f"tags.`{STANDING_TAG}`": 10,  # A typed filter replaces the view's.
        "params.`featurizer`": 18,
        "params.`selector`": 9,
        "params.`model`": 14,
        **{f"metrics.`{name}`": 7 for name in ("ci-low", "ci-high")},
        f"tags.`{BOARD_TAG}`": 12,
        **{f"metrics.`{name}`": max(8, len(name)) for name in (*info.metric_names, "genes")},
    }
    tags = {BOARD_TAG: board.id, STANDING_TAG: LISTED, **store.owner_tags}
    return build_table_state(widths, info.metric, info.higher_is_better, tags)
