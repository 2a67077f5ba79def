"""A candidate's tuning as MLflow parameters, metrics and a figure."""

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from oncobench.arrays import Array
from oncobench.reporting.figures.svg_tuning import render_tuning_svg
from oncobench.storage import Board
from oncobench.storage.fold import FoldResult
from oncobench.tracking.payload import RunPayload, format_fold_name


def build_tuning_payload(board: Board, folds: Sequence[FoldResult]) -> RunPayload:
    """Describe the values that each fold chose, and the progress of the search.

    Parameters
    ----------
    board : Board
    folds : sequence of FoldResult
        The folds of a candidate whose status is "ok".

    Returns
    -------
    RunPayload
    """
    info = board.info
    typical = {
        name: _get_typical_value([fold.params[name] for fold in folds if name in fold.params])
        for name in dict.fromkeys(name for fold in folds for name in fold.params)
    }
    params = {f"tuned.{name}": value for name, value in typical.items()}
    metrics = {name: [value] for name, value in params.items() if _is_number(value)}
    for fold in folds:
        prefix = f"tuned.{format_fold_name(fold.repeat, fold.fold, info.cv.repeats)}"
        params |= {f"{prefix}.{name}": value for name, value in fold.params.items()}
    scores, artifacts = _get_trial_scores(folds), {}
    if params and np.isfinite(scores).any():
        running_best = (np.fmax if info.higher_is_better else np.fmin).accumulate(scores, axis=1)
        metrics[f"tuning.best-inner-{info.metric}"] = running_best.mean(axis=0).tolist()
        artifacts["tuning.svg"] = render_tuning_svg(scores, running_best, info.metric_title)
    return RunPayload(params, metrics, artifacts=artifacts)


def _get_typical_value(values: Sequence[Any]) -> Any:
    """Return the lower median of numbers, or else the most frequent value."""
    if all(map(_is_number, values)):
        return statistics.median_low(values)
    return max(values, key=values.count)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _get_trial_scores(folds: Sequence[FoldResult]) -> Array:
    """Return the inner scores, shape (n_folds, n_trials), with NaN for a failed or absent trial."""
    scores = np.full((len(folds), max(len(fold.trials) for fold in folds)), np.nan)
    for row, fold in zip(scores, folds, strict=True):
        row[: len(fold.trials)] = [np.nan if t.value is None else t.value for t in fold.trials]
    return scores
