"""The conformance suite, which runs a plugin through the engine in combination with built-ins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from oncobench.cohort import CLINICAL, Cohort, Dataset
from oncobench.engine.cross_validation import CVResult, Evaluation, cross_validate
from oncobench.engine.executors import Executor
from oncobench.errors import OncobenchError
from oncobench.pipeline.config import TuningConfig
from oncobench.plugins.candidate import NONE_NAME, Candidate
from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.plugins.datasets import load_dataset
from oncobench.plugins.discovery import discover_plugins
from oncobench.plugins.grid import CandidateGrid
from oncobench.plugins.resolver import PluginResolver
from oncobench.tasks import TASK_KINDS, CVConfig, TaskKind, define_problem
from oncobench.testing.synthetic_cohorts import (
    OUTCOMES_BY_KIND,
    PLANTED_GENES,
    add_degenerate_values,
    make_synthetic_cohort,
)

_CV_CONFIG, _TUNING_CONFIG = CVConfig(outer=3, inner=2), TuningConfig(trials=4)
# The default metric of each task kind is 0.5 at chance, with a standard error near 0.04 here.
_CHANCE_SCORE, _CHANCE_MARGIN = 0.5, 0.13


@dataclass(frozen=True)
class CheckResult:
    """The outcome of one conformance check. The field names are keys of `oncobench check`.

    Parameters
    ----------
    task : str
        Name of the outcome, or "" for a check of the whole plugin.
    check : str
        Name of the check.
    passed : bool
    detail : str, default=""
        The measured value, or the cause of a failure.
    """

    task: str
    check: str
    passed: bool
    detail: str = ""


def check_plugin(
    kind: str, name: str, registry: Sequence[Path], executor: Executor
) -> Iterator[CheckResult]:
    """Run the conformance checks of one plugin, for each task kind that it supports.

    Parameters
    ----------
    kind : {"dataset", "featurizer", "selector", "model"}
    name : str
        The plugin's name, which may have options.
    registry : sequence of Path
        Further plugin directories.
    executor : Executor

    Yields
    ------
    CheckResult
        A plugin that cannot be loaded gives one failed check.
    """
    try:
        if kind == "dataset":
            yield from _check_dataset(name, registry)
            return
        resolver = PluginResolver(discover_plugins(registry))
        step = resolver.resolve_spec(kind, name)
        for task_kind in TASK_KINDS.values():
            if step.plugin.find_factory(task_kind.name):
                for outcome in OUTCOMES_BY_KIND[task_kind.name]:
                    checker = _StepChecker(resolver, step, name, task_kind, outcome, executor)
                    yield from checker.run_checks()
    except OncobenchError as error:
        yield CheckResult("", "loads", False, str(error))


def _check_dataset(name: str, registry: Sequence[Path]) -> Iterator[CheckResult]:
    cohort, reloaded = (load_dataset(name, registry=registry).cohort for _ in range(2))
    is_valid = cohort.patients.is_unique and all(
        part.patients.is_unique and part.patients.isin(cohort.patients).all()
        for part in (*cohort.blocks.values(), *cohort.outcomes.values())
    )
    detail = f"{len(cohort.patients)} patients"
    yield CheckResult("", "shapes", is_valid and bool(cohort.outcomes), detail)
    yield CheckResult("", "determinism", cohort.data_hash == reloaded.data_hash)
    for task in cohort.outcomes:
        try:
            problem = define_problem(cohort, task, cohort.blocks, CVConfig(outer=2, inner=2))
            yield CheckResult(task, "can be split", True, f"{len(problem.patients)} patients")
        except OncobenchError as error:
            yield CheckResult(task, "can be split", False, str(error))


@dataclass(frozen=True)
class _StepChecker:
    """The checks of one featurizer, selector or model on one synthetic outcome."""

    resolver: PluginResolver
    step: ConfiguredPlugin
    spec: str
    task_kind: TaskKind
    outcome: str
    executor: Executor

    def run_checks(self) -> Iterator[CheckResult]:
        """Yield the checks in order, stopping if the first cross-validation fails."""
        factory = self.step.get_factory(self.task_kind.name)
        cohort = make_synthetic_cohort(factory.blocks)
        for candidate in self._create_candidates(cohort):
            (result,) = self._cross_validate(candidate, [cohort])
            if result.folds[0].status != "skipped":
                break
        else:
            # A plugin must support the first outcome of its kind, but may refuse multiclass.
            is_optional = self.outcome != OUTCOMES_BY_KIND[self.task_kind.name][0]
            yield CheckResult(self.outcome, "suits the task", is_optional, result.error or "")
            return
        yield self._create_result("shapes", result)
        if result.error:
            return
        noise_cohort = make_synthetic_cohort(factory.blocks, signal=False)
        repeated, noise, degenerate = self._cross_validate(
            candidate, [cohort, noise_cohort, add_degenerate_values(cohort)]
        )
        is_deterministic = _has_equal_predictions(result, repeated)
        hint = "" if is_deterministic else "two runs differ: seed from a `random_state` parameter"
        yield self._create_result("determinism", repeated, is_deterministic, hint)
        if not factory.featureless:
            yield self._check_signal(result)
        score = _compute_mean_score(noise)
        is_at_chance = abs(score - _CHANCE_SCORE) < _CHANCE_MARGIN
        yield self._create_result("chance on noise", noise, is_at_chance, f"{score:.2f}")
        yield self._create_result("constant and missing", degenerate)

    def _create_candidates(self, cohort: Cohort) -> Iterator[Candidate]:
        """Yield pairings with built-ins. The first that is not skipped is checked."""
        grid = CandidateGrid(self.resolver, Dataset(cohort), self.outcome)
        kind, reference_model = self.step.plugin.kind, self.task_kind.comparator
        if kind == "featurizer":
            yield grid.get_candidate(self.spec, NONE_NAME, reference_model)
            return
        for omics in ("expression", "mutated"):
            if kind == "selector":
                yield grid.get_candidate(omics, self.spec, reference_model)
            else:
                needs_clinical = CLINICAL in self.step.get_factory(self.task_kind.name).needs
                featurizer = f"{CLINICAL}+{omics}" if needs_clinical else omics
                yield grid.get_candidate(featurizer, None, self.spec)

    def _cross_validate(self, candidate: Candidate, cohorts: Sequence[Cohort]) -> list[CVResult]:
        problems = [define_problem(cohort, self.outcome, (), _CV_CONFIG) for cohort in cohorts]
        evaluations = [
            Evaluation(cohort, problem, candidate, _TUNING_CONFIG)
            for cohort, problem in zip(cohorts, problems, strict=True)
        ]
        results = cross_validate(evaluations, self.executor)
        return sorted(results, key=lambda result: evaluations.index(result.evaluation))

    def _check_signal(self, result: CVResult) -> CheckResult:
        score = _compute_mean_score(result)
        passed, detail = score > _CHANCE_SCORE + _CHANCE_MARGIN, f"{score:.2f}"
        if score < _CHANCE_SCORE - _CHANCE_MARGIN:
            detail += ": the direction is reversed; a higher score must mean a higher risk"
        if self.step.plugin.kind == "selector" and all(fold.genes for fold in result.folds):
            hit_count = sum(
                any(feature.gene in PLANTED_GENES for feature in fold.genes)
                for fold in result.folds
            )
            passed = passed and hit_count == len(result.folds)
            detail += f"; a planted gene is chosen in {hit_count} of {len(result.folds)} folds"
        return self._create_result("planted signal", result, passed, detail)

    def _create_result(
        self, check: str, result: CVResult, passed: bool = True, detail: str = ""
    ) -> CheckResult:
        return CheckResult(self.outcome, check, passed and not result.error, result.error or detail)


def _compute_mean_score(result: CVResult) -> float:
    metric = result.evaluation.problem.metric.name
    return float(np.mean([fold.metrics.get(metric, np.nan) for fold in result.folds]))


def _has_equal_predictions(first: CVResult, second: CVResult) -> bool:
    return all(
        a.prediction and b.prediction and np.array_equal(a.prediction.score, b.prediction.score)
        for a, b in zip(first.folds, second.folds, strict=True)
    )
