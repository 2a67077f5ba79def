"""The audit of a candidate: its selection bias, and a permutation test of its nested score."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from oncobench.arrays import Array
from oncobench.cohort import Cohort
from oncobench.engine.cross_validation import CVResult, Evaluation, cross_validate
from oncobench.engine.executors import Executor
from oncobench.engine.failures import Failure
from oncobench.errors import InputError, PluginError
from oncobench.experiments.selected_first import SelectedFirstEvaluation
from oncobench.pipeline.config import TuningConfig
from oncobench.plugins.candidate import Candidate
from oncobench.stats.intervals import compute_mean_score
from oncobench.stats.permutation import compute_permutation_p_value, draw_permutation
from oncobench.stats.summary import Summarizer
from oncobench.tasks import Metric, Problem


@dataclass(frozen=True, eq=False)
class AuditScores:
    """A candidate's scores under both protocols, with real and with permuted outcomes.

    Parameters
    ----------
    metric : Metric
    selected_first : float
        Score with features selected on all patients.
    selected_first_shuffled : ndarray of shape (shuffles,)
        That score for each permutation, or NaN if the run failed.
    nested : float
        Nested cross-validation score.
    low, high : float
        Bounds of its 95% confidence interval.
    nested_shuffled : ndarray of shape (permutations,)
        Nested score for each permutation, or NaN. Index i is the same permutation in both arrays.
    baseline : float
        Nested score of the featureless baseline.
    failures : tuple of str
        One message for each NaN.
    unchanged : int
        Number of nested permutations that left every patient's outcome unchanged.
    """

    metric: Metric
    selected_first: float
    selected_first_shuffled: Array
    nested: float
    low: float
    high: float
    nested_shuffled: Array
    baseline: float
    failures: tuple[str, ...] = ()
    unchanged: int = 0

    @property
    def p_value(self) -> float | None:
        """The permutation p-value of the nested score, or None without permutations."""
        if not len(self.nested_shuffled):
            return None
        sign = self.metric.sign
        return compute_permutation_p_value(sign * self.nested, sign * self.nested_shuffled)

    @property
    def bias(self) -> float:
        """The improvement of the score that selecting features on all patients causes."""
        return self.metric.sign * (self.selected_first - self.nested)


@dataclass(frozen=True, eq=False)
class Auditor:
    """Runs the audit of one candidate.

    Parameters
    ----------
    cohort : Cohort
    candidate : Candidate
    tuning : TuningConfig
    executor : Executor
    on_progress : callable, optional
        Called with the protocol's name after each cross-validation of the candidate.
    """

    cohort: Cohort
    candidate: Candidate
    tuning: TuningConfig
    executor: Executor
    on_progress: Callable[[str], None] = lambda _: None

    def run_audit(
        self, problem: Problem, baseline: Candidate, permutations: int, shuffles: int
    ) -> AuditScores:
        """Cross-validate under both protocols, with real and with permuted outcomes.

        Parameters
        ----------
        problem : Problem
        baseline : Candidate
            The featureless reference.
        permutations : int
            Number of permuted runs of the nested protocol.
        shuffles : int
            Number of permuted runs of the selected-first protocol.

        Returns
        -------
        AuditScores

        Raises
        ------
        PluginError
            If a run with the real outcomes fails.
        """
        nested = self._cross_validate(problem, self.candidate)
        nested_score = self._require_score(_compute_score(nested))
        summary = Summarizer(problem).summarize(nested.folds)
        self.on_progress("nested")
        baseline_score = self._require_score(
            _compute_score(self._cross_validate(problem, baseline))
        )
        shuffled = [
            create_shuffled_problem(problem, index) for index in range(max(permutations, shuffles))
        ]
        leaky_scores = self._score_problems(
            SelectedFirstEvaluation, [problem, *shuffled[:shuffles]], "selected first"
        )
        leaky_score = self._require_score(leaky_scores[problem])
        null_scores = self._score_problems(
            Evaluation, shuffled[:permutations], "nested, shuffled outcomes"
        )
        leaky_null, leaky_failures = _collect_scores(
            "selected first", shuffled[:shuffles], leaky_scores
        )
        nested_null, failures = _collect_scores("nested", shuffled[:permutations], null_scores)
        return AuditScores(
            metric=problem.metric,
            selected_first=leaky_score,
            selected_first_shuffled=leaky_null,
            nested=nested_score,
            low=math.nan if summary.low is None else summary.low,
            high=math.nan if summary.high is None else summary.high,
            nested_shuffled=nested_null,
            baseline=baseline_score,
            failures=(*leaky_failures, *failures),
            unchanged=sum(np.array_equal(permuted.y, problem.y) for permuted in null_scores),
        )

    def _cross_validate(self, problem: Problem, candidate: Candidate) -> CVResult:
        evaluation = Evaluation(self.cohort, problem, candidate, self.tuning)
        (result,) = cross_validate([evaluation], self.executor)
        return result

    def _score_problems(
        self, evaluation_class: type[Evaluation], problems: Sequence[Problem | Failure], label: str
    ) -> dict[Problem, float | Failure]:
        evaluations = [
            evaluation_class(self.cohort, problem, self.candidate, self.tuning)
            for problem in problems
            if isinstance(problem, Problem)
        ]
        scores = {}
        for result in cross_validate(evaluations, self.executor):
            scores[result.evaluation.problem] = _compute_score(result)
            self.on_progress(label)
        return scores

    def _require_score(self, score: float | Failure) -> float:
        if isinstance(score, Failure):
            raise PluginError(f"{self.candidate.name} cannot be audited. {score.cause}")
        return score


def create_shuffled_problem(problem: Problem, index: int) -> Problem | Failure:
    """Permute the outcomes, and draw new stratified folds for them.

    Parameters
    ----------
    problem : Problem
    index : int
        Index of the permutation, from which its seed is derived.

    Returns
    -------
    Problem or Failure
        A failure if the permuted outcomes cannot be split.
    """
    y = problem.y[draw_permutation(problem, index)]
    # If the new folds do not support a setting such as the horizon, choose it as a sweep would.
    for task in (problem.task, problem.task.reset_fold_settings()):
        try:
            return replace(problem, task=task).replace_outcome(y)
        except InputError as error:
            failure = Failure(str(error))
    return failure


def _compute_score(result: CVResult) -> float | Failure:
    if result.error is not None:
        return Failure(result.error)
    problem = result.evaluation.problem
    score = compute_mean_score(problem, result.folds, problem.metric.name)
    return Failure(f"Its {problem.metric.title} is undefined.") if math.isnan(score) else score


def _collect_scores(
    protocol: str, shuffled: Sequence[Problem | Failure], scores: Mapping[Problem, float | Failure]
) -> tuple[Array, list[str]]:
    """Return each permutation's score, with NaN for a failure, and the failures' messages."""
    outcomes = [item if isinstance(item, Failure) else scores[item] for item in shuffled]
    messages = [
        f"Shuffle {number}, {protocol}: {outcome.cause}"
        for number, outcome in enumerate(outcomes, start=1)
        if isinstance(outcome, Failure)
    ]
    values = [math.nan if isinstance(outcome, Failure) else outcome for outcome in outcomes]
    return np.array(values, float), messages
