"""A study's cohort and task, and the parallel execution of its protocol and nested runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from oncobench.api.config import SweepConfig
from oncobench.api.planning import open_dataset
from oncobench.cohort import Cohort
from oncobench.engine.cross_validation import Evaluation, cross_validate
from oncobench.engine.executors import Executor
from oncobench.engine.executors.base import RemoteCall
from oncobench.engine.executors.dispatch import run_calls
from oncobench.engine.failures import Failure
from oncobench.errors import PluginError
from oncobench.pipeline.config import TuningConfig
from oncobench.plugins.candidate import Candidate
from oncobench.plugins.grid import CandidateGrid
from oncobench.reporting.terminal.progress import ProgressBar
from oncobench.stats.summary import Summarizer
from oncobench.storage.fold import FoldResult
from oncobench.tasks import Problem, define_problem

# A module-level function followed by its arguments.
type FunctionCall = tuple[Callable[..., Any], *tuple[Any, ...]]


class CandidateSpec(NamedTuple):
    """A candidate's plugins, in the syntax of `oncobench sweep`."""

    featurizer: str
    selector: str
    model: str


class StudyBudget(Protocol):
    """The computational budget of a study."""

    @property
    def n_outer_folds(self) -> int:
        """Number of outer folds of the nested runs."""

    @property
    def quick_notice(self) -> str:
        """A description of the differences from the full budget, or "" if there are none."""


@dataclass(frozen=True, eq=False)
class NestedEstimate:
    """A candidate's nested cross-validation result, identical to a sweep's.

    Attributes
    ----------
    score, low, high : float
        Accuracy and its 95% confidence limits.
    auc : float
        Mean AUC over the outer folds.
    folds : list of FoldResult
        Results of the outer folds.
    """

    score: float
    low: float
    high: float
    auc: float
    folds: list[FoldResult]

    @property
    def selected_genes(self) -> list[list[str]]:
        """Each outer fold's selected genes, in rank order."""
        return [[feature.gene for feature in fold.genes] for fold in self.folds]


@dataclass(frozen=True, eq=False)
class StudyContext:
    """One task of a study's cohort, scored by accuracy."""

    cohort: Cohort
    problem: Problem
    tuning: TuningConfig
    grid: CandidateGrid

    @classmethod
    def from_config(cls, config: SweepConfig, task: str) -> Self:
        """Load a dataset and split one of its tasks.

        Parameters
        ----------
        config : SweepConfig
            The dataset, and the cross-validation and tuning settings.
        task : str
            Name of a classification task of the dataset.

        Returns
        -------
        StudyContext
        """
        dataset, resolver = open_dataset(config)
        cohort = dataset.cohort
        problem = define_problem(cohort, task, cohort.blocks, config.cv_config, "accuracy")
        return cls(cohort, problem, config.tuning_config, CandidateGrid(resolver, dataset, task))

    @cached_property
    def majority_accuracy(self) -> float:
        """Accuracy of always predicting the majority class."""
        return float(np.bincount(self.problem.y).max() / len(self.problem.y))

    def get_candidate(self, spec: CandidateSpec) -> Candidate:
        """Resolve a candidate's plugins.

        Parameters
        ----------
        spec : CandidateSpec
            Plugin names with their options.

        Returns
        -------
        Candidate
        """
        return self.grid.get_candidate(*spec)


@dataclass(frozen=True, eq=False)
class StudyRunner:
    """Runs a study's work on an executor, with a progress bar, and stops at the first failure."""

    executor: Executor

    def run_functions[K](self, label: str, calls: Mapping[K, FunctionCall]) -> dict[K, Any]:
        """Run function calls in parallel.

        Parameters
        ----------
        label : str
            Name of the step, for the progress bar and error messages.
        calls : mapping of key to FunctionCall
            The calls.

        Returns
        -------
        dict
            The return values, in the order of `calls`.

        Raises
        ------
        PluginError
            If a call fails.
        """
        remote_calls = {
            key: RemoteCall(f"{function.__module__}:{function.__name__}", tuple(arguments))
            for key, (function, *arguments) in calls.items()
        }
        results = {}
        with ProgressBar(label, len(calls)) as progress:
            for key, result in run_calls(self.executor, remote_calls):
                if isinstance(result, Failure):
                    raise PluginError(f"{label}: {key} failed. {result.cause}")
                results[key] = result
                progress.advance()
        return {key: results[key] for key in calls}

    def run_nested_cv[K](
        self, label: str, context: StudyContext, specs: Mapping[K, CandidateSpec]
    ) -> dict[K, NestedEstimate]:
        """Score candidates by nested cross-validation.

        Parameters
        ----------
        label : str
            Name of the step, for the progress bar and error messages.
        context : StudyContext
            The cohort and task.
        specs : mapping of key to CandidateSpec
            The candidates.

        Returns
        -------
        dict of key to NestedEstimate
            In the order of `specs`.

        Raises
        ------
        PluginError
            If a fold fails.
        """
        problem = context.problem
        evaluations = {
            key: Evaluation(context.cohort, problem, context.get_candidate(spec), context.tuning)
            for key, spec in specs.items()
        }
        with ProgressBar(label, len(specs) * len(problem.folds)) as progress:

            def check_fold(evaluation: Evaluation, fold: FoldResult) -> None:
                if fold.status != "ok":
                    raise PluginError(f"{label}: {evaluation.candidate.name} failed. {fold.error}")
                progress.advance()

            results = cross_validate(list(evaluations.values()), self.executor, on_fold=check_fold)
            folds = {result.evaluation: result.folds for result in results}
        summarizer = Summarizer(problem)
        return {
            key: _summarize_folds(summarizer, folds[evaluation])
            for key, evaluation in evaluations.items()
        }


def _summarize_folds(summarizer: Summarizer, folds: list[FoldResult]) -> NestedEstimate:
    summary = summarizer.summarize(folds)
    score, low, high, auc = summary.score, summary.low, summary.high, summary.metrics["auc"]
    assert score is not None
    assert low is not None
    assert high is not None
    assert auc is not None
    return NestedEstimate(score, low, high, auc, folds)
