"""Export of a candidate's features, folds, seeds and search space as plain data for the peers."""

from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.speed.worker import JobSpec
from oncobench.api.config import SweepConfig
from oncobench.api.planning import SweepPlan, plan_sweep
from oncobench.arrays import Array
from oncobench.cohort import Cohort
from oncobench.cohort.features import FeatureMatrix, Features, to_dense
from oncobench.engine.preparation import derive_split_seed
from oncobench.pipeline.config import MAX_SELECTED_COLUMNS
from oncobench.pipeline.estimators import EstimatorFitter
from oncobench.plugins.candidate import Candidate
from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.tasks import OuterFold, Problem


class _SuggestedValue(float):
    """A trial value whose identity reveals which estimator parameter it was assigned to."""

    distribution: dict[str, object]


class _RecordingTrial:
    """An Optuna trial substitute that records the distribution of each suggestion."""

    def __init__(self) -> None:
        self.values: list[_SuggestedValue] = []

    def suggest_float(self, name: str, low: float, high: float, log: bool = False) -> float:
        self.values.append(value := _SuggestedValue(low))
        value.distribution = {"name": name, "low": low, "high": high, "log": log, "is_int": False}
        return value

    def suggest_int(self, name: str, low: int, high: int, log: bool = False) -> float:
        value = self.suggest_float(name, low, high, log)
        self.values[-1].distribution["is_int"] = True
        return value


def format_label(task: str, candidate: str) -> str:
    """Return the key under which both sides report a candidate's scores."""
    return f"{task}: {candidate}"


def export_jobs(plan: SweepPlan) -> list[JobSpec]:
    """Return a peer job for each candidate of `plan` that has a featurizer."""
    jobs = []
    for task in plan.tasks:
        problem, kind = task.problem, task.problem.task.kind
        features: dict[str, JobSpec] = {}
        for candidate in (planned.candidate for planned in task.candidates):
            if not candidate.clinical and not candidate.omics:
                continue
            if candidate.featurizer not in features:
                cohort = plan.dataset.cohort
                features[candidate.featurizer] = _export_features(cohort, problem, candidate)
            factory = candidate.model.get_factory(kind)
            job = {
                "label": format_label(task.name, candidate.name),
                "task_kind": kind,
                "y": problem.y,
                "folds": [_export_fold(problem, fold, candidate.model) for fold in problem.folds],
                "selector": candidate.selector,
                "max_k": MAX_SELECTED_COLUMNS,
                "model": candidate.model.plugin.name,
                "raw": factory.raw,
                "trials": plan.config.tuning_config.get_trial_count(factory.budget),
            }
            search_space = _export_search_space(candidate.model, kind)
            jobs.append(job | search_space | features[candidate.featurizer])
    return jobs


def export_job(options: JobSpec) -> JobSpec:
    """Return the peer job for sweep options that specify exactly one candidate."""
    plan = plan_sweep(SweepConfig(**options))
    return export_jobs(plan)[[planned.listed for planned in plan.tasks[0].candidates].index(True)]


def load_omics_matrix(
    dataset: str, featurizer: str, n_features: int | None
) -> tuple[FeatureMatrix, Array]:
    """Return the first `n_features` omics features of all patients, and their vital status."""
    job = export_job(
        {
            "dataset": dataset,
            "task": "vital-status",
            "featurizers": featurizer,
            "models": "logistic",
        }
    )
    return job["X"][:, :n_features].astype(np.float32), job["y"]


def _export_search_space(model: ConfiguredPlugin, task_kind: str) -> JobSpec:
    """Return a plugin's distributions and fixed values, keyed by estimator parameter name."""
    trial = _RecordingTrial()
    parameters = model.get_factory(task_kind)(trial).get_params()
    name_by_id = {id(value): name for name, value in parameters.items()}
    space = {name_by_id[id(value)]: value.distribution for value in trial.values}
    return {"space": space, "fixed": {k: v for k, v in parameters.items() if k not in space}}


def _export_features(cohort: Cohort, problem: Problem, candidate: Candidate) -> JobSpec:
    """Return `X`: `n_clinical` clinical features, which may contain NaN, followed by the omics.

    These featurizers do not depend on the outcome, so the peers need not refit them per fold.
    """
    kind = problem.task.kind
    view = cohort.view(problem.patients, candidate.get_blocks(kind), problem.withheld)

    def compute_features(plugins: tuple[ConfiguredPlugin, ...]) -> FeatureMatrix:
        featurizers = (plugin.create_instance(kind).fit(view, problem.y) for plugin in plugins)
        return Features.join([featurizer.transform(view) for featurizer in featurizers]).values

    blocks: list[Any] = [compute_features(candidate.clinical)] if candidate.clinical else []
    n_clinical = sum(block.shape[1] for block in blocks)
    if candidate.omics:
        blocks.append(_impute_and_drop_constant(compute_features(candidate.omics)))
    if sparse.issparse(blocks[-1]):
        X = sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr", dtype=float)
    else:
        X = np.hstack(blocks)
    return {"X": X, "n_clinical": n_clinical}


def _impute_and_drop_constant(values: FeatureMatrix) -> FeatureMatrix:
    X = to_dense(values)
    X = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    X = X[:, X.min(axis=0) < X.max(axis=0)]
    return sparse.csr_array(X) if sparse.issparse(values) else np.ascontiguousarray(X)


def _export_fold(problem: Problem, fold: OuterFold, model: ConfiguredPlugin) -> JobSpec:
    """Export an outer fold. As in scikit-learn, inner splits index the outer training set."""
    train_index = np.empty(len(problem.y), np.intp)
    train_index[fold.train] = np.arange(len(fold.train))
    return {
        "index": fold.index,
        "train": fold.train,
        "test": fold.test,
        "inner": [(train_index[split.train], train_index[split.test]) for split in fold.inner],
        "seed": EstimatorFitter(model, problem.task.kind, derive_split_seed(problem, fold, 0)).seed,
    }
