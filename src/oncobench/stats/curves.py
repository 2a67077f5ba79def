"""ROC and precision-recall curves, computed per fold and then averaged.

The models of different folds may score on different scales, so their patients are never pooled.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn import metrics

from oncobench.arrays import Array
from oncobench.storage.fold import FoldResult
from oncobench.tasks import Problem
from oncobench.tasks.base import BinaryScores

_GRID = np.linspace(0, 1, 401)


@dataclass(frozen=True, eq=False)
class Curve:
    """A ROC or precision-recall curve.

    Attributes
    ----------
    x, y : ndarray of shape (n_points,)
        Coordinates.
    area : float
        The AUC or average precision.
    folds : tuple of Curve
        For a mean curve, the curves that it averages.
    """

    x: Array
    y: Array
    area: float
    folds: tuple[Curve, ...] = ()


def compute_roc_curve(scores: BinaryScores) -> Curve:
    """Compute the ROC curve.

    Parameters
    ----------
    scores : BinaryScores
        One model's scores.

    Returns
    -------
    Curve
    """
    x, y, _ = metrics.roc_curve(scores.is_case, scores.score, sample_weight=scores.sample_weight)
    return Curve(x, y, float(np.trapezoid(y, x)))


def compute_precision_recall_curve(scores: BinaryScores) -> Curve:
    """Compute the precision-recall step curve, whose area is the average precision.

    Parameters
    ----------
    scores : BinaryScores
        One model's scores.

    Returns
    -------
    Curve
    """
    precision, recall, _ = metrics.precision_recall_curve(
        scores.is_case, scores.score, sample_weight=scores.sample_weight
    )
    precision, recall = precision[-2::-1], recall[::-1]
    recall_steps = np.diff(recall)
    corners = np.column_stack([recall[:-1], recall[1:]])[recall_steps > 0]
    return Curve(
        corners.ravel(), precision[recall_steps > 0].repeat(2), float(recall_steps @ precision)
    )


def average_curves(curves: Sequence[Curve]) -> Curve:
    """Average curves vertically.

    Parameters
    ----------
    curves : sequence of Curve
        One curve per fold.

    Returns
    -------
    Curve
        Its `area` is the mean of the areas.
    """
    height = np.mean([np.interp(_GRID, curve.x, curve.y) for curve in curves], axis=0)
    start = np.mean([curve.y[0] for curve in curves])
    area = float(np.mean([curve.area for curve in curves]))
    return Curve(np.append(0, _GRID), np.append(start, height), area, tuple(curves))


def get_fold_scores(
    problem: Problem, results: Sequence[FoldResult], target: int = 1
) -> list[BinaryScores]:
    """Get each fold's scores for one class against the rest, or an event by the horizon.

    Parameters
    ----------
    problem : Problem
        The patients, outcomes and folds.
    results : sequence of FoldResult
        One candidate's results, in the order of `problem.folds`.
    target : int, default=1
        Key of `Task.get_targets`.

    Returns
    -------
    list of BinaryScores
    """
    fold_scores = []
    for fold, result in zip(problem.folds, results, strict=True):
        assert result.prediction is not None
        y_train, y_test = problem.y[fold.train], problem.y[fold.test]
        fold_scores.append(
            problem.task.to_binary_scores(y_train, y_test, result.prediction.score, target)
        )
    return fold_scores
