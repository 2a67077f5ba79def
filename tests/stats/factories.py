"""Problems and predictions with known properties, created without fitting a model."""

import numpy as np
import pandas as pd

from oncobench.stats.paired_bootstrap import CandidatePredictions
from oncobench.storage.fold import FoldResult
from oncobench.tasks import ClassificationTask, CVConfig, Prediction, Problem


def create_problem(y, metric=None, groups=None, **cv_options):
    task = ClassificationTask(("no", "yes"))
    patients, y = pd.Index(range(len(y))), np.asarray(y)
    unsplit = Problem(task, task.get_metric(metric), patients, y, groups, CVConfig(**cv_options))
    return unsplit.replace_outcome(y)


def create_results(problem, log_odds):
    results = []
    for fold in problem.folds:
        score = np.asarray(log_odds, float)[fold.test]
        p = 1 / (1 + np.exp(-score))
        prediction = Prediction(score, (score > 0) * 1, np.column_stack([1 - p, p]))
        metrics = problem.task.compute_metrics(
            problem.y[fold.train], problem.y[fold.test], prediction
        )
        results.append(FoldResult(fold.repeat, fold.index, metrics=metrics, prediction=prediction))
    return results


def simulate_candidate(problem, name, separation, seed, omics=True, listed=True):
    """Simulate unit-normal scores whose class means differ by `separation`, as true log odds."""
    noise = np.random.default_rng(seed).normal(size=len(problem.y))
    score = noise + separation * (problem.y - 0.5)
    return CandidatePredictions(
        name, create_results(problem, (separation or 1) * score), uses_omics=omics, is_listed=listed
    )
