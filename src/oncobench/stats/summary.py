"""A candidate's cross-validated score and confidence interval."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from oncobench.stats import intervals
from oncobench.storage.fold import FoldResult
from oncobench.storage.schema import ScoreSummary
from oncobench.tasks import Problem


class Summarizer:
    """Summarize the candidates of one problem with shared bootstrap draws.

    Parameters
    ----------
    problem : Problem
        The patients, outcomes and folds.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    @cached_property
    def _resamplings(self) -> list[intervals.Resampling]:
        return intervals.draw_resamplings(self._problem)

    def summarize(self, results: Sequence[FoldResult]) -> ScoreSummary:
        """Summarize one candidate's folds.

        Parameters
        ----------
        results : sequence of FoldResult
            In the order of the problem's folds.

        Returns
        -------
        ScoreSummary
            Without a score if any fold failed or was skipped.
        """
        problem, metric = self._problem, self._problem.metric
        trial_errors = [trial.error for result in results for trial in result.trials if trial.error]
        summary = ScoreSummary(
            seconds=sum(result.seconds for result in results),
            n_failed_trials=len(trial_errors),
            trial_error=trial_errors[0] if trial_errors else None,
        )
        for status in ("failed", "skipped"):
            for result in results:
                if result.status == status:
                    return replace(summary, status=result.status, error=result.error)
        means = {
            m.name: intervals.compute_mean_score(problem, results, m.name)
            for m in problem.task.metrics
        }
        score = means[metric.name]
        if math.isnan(score):
            return replace(summary, status="failed", error=f"It has no {metric.title}.")
        resampled = [
            intervals.compute_bootstrap_scores(problem, results, resampling.weights)
            for resampling in self._resamplings
        ]
        error = intervals.compute_effective_error(self._resamplings, resampled)
        limits = intervals.compute_confidence_interval(score, error, metric)
        if metric.higher_is_better and score >= metric.limits[1]:
            limits = intervals.compute_perfect_score_limit(problem), score
        low, high = map(intervals.nan_to_none, limits)
        return replace(summary, score=score, low=low, high=high, metrics={**means})
