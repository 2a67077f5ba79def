"""Fitting of one candidate on all patients, together with its nested estimate."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from oncobench import __version__
from oncobench._logging import suppress_info
from oncobench.api.best_candidate import BestCandidate, get_best_candidate
from oncobench.api.config import SweepConfig, build_sweep_config, read_sweep_options
from oncobench.api.gene_lists import check_gene_lists
from oncobench.api.model_logging import ModelDestination, log_model
from oncobench.api.planning import open_dataset, plan_candidate
from oncobench.cohort import Dataset
from oncobench.engine.cache_key import (
    compute_candidate_key,
    create_candidate_config,
    get_library_versions,
)
from oncobench.engine.cross_validation import Evaluation, cross_validate
from oncobench.errors import InputError, PluginError
from oncobench.experiments.verdict import get_verdict
from oncobench.inference.fingerprints import PatientFingerprints
from oncobench.inference.freezing import FreezeResult, freeze_pipeline
from oncobench.inference.model import FrozenModel
from oncobench.inference.pipeline import FrozenPipeline
from oncobench.inference.shared_genes import restrict_to_shared_genes
from oncobench.persistence.disclosure import redact_rare_levels
from oncobench.persistence.model_directory import check_model_destination
from oncobench.persistence.model_info import FollowUp, ModelInfo, NestedEstimate
from oncobench.persistence.saved_model import ModelContents
from oncobench.plugins.candidate import Candidate
from oncobench.plugins.datasets import DatasetSource, load_dataset
from oncobench.plugins.discovery import discover_plugins
from oncobench.plugins.grid import CandidateGrid, PluginSpecs
from oncobench.plugins.resolver import PluginResolver
from oncobench.readers.splits import SplitsSource
from oncobench.reporting.terminal.progress import ProgressBar
from oncobench.stats.summary import Summarizer
from oncobench.storage import CandidateRecord, Workspace
from oncobench.storage.board_files import compute_board_id
from oncobench.storage.schema import ScoreSummary, TuningRecord

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _FitPlan:
    """What to fit. `record` is the candidate's stored result on the same folds, if it has one."""

    config: SweepConfig
    dataset: Dataset
    task_name: str
    evaluation: Evaluation
    record: CandidateRecord | None
    best: BestCandidate | None


def fit(
    dataset: DatasetSource,
    *,
    task: str | None = None,
    featurizer: PluginSpecs = None,
    selector: PluginSpecs = None,
    model: PluginSpecs = None,
    out: str | Path | None = None,
    genes_of: DatasetSource | None = None,
    covariates: Sequence[str] | None = None,
    missing_blocks: Literal["keep", "drop"] | None = None,
    metric: str | None = None,
    horizon: float | None = None,
    max_genes: int | None = None,
    trials: int | None = None,
    outer: int | None = None,
    inner: int | None = None,
    repeats: int | None = None,
    splits: SplitsSource | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    time_limit: float | None = None,
    registry: Sequence[str | Path] | None = None,
    workspace: str | Path = "mlruns",
    board: str | None = None,
    tracking: bool = True,
    tracking_uri: str | None = None,
    experiment: str | None = None,
    register: str | None = None,
    share_model: bool = False,
    quiet: bool = False,
) -> FrozenModel:
    """Tune and fit one candidate on all patients.

    Without `model`, the candidate is the best of the dataset's leaderboard, and an option that is
    None takes the value of that sweep. Otherwise None means the default of `oncobench.sweep`. The
    nested estimate is read from `workspace` if it is there, and is otherwise computed. The model is
    logged to MLflow, and no leaderboard changes.

    Parameters
    ----------
    dataset : str, Path, Dataset or Cohort
        The training data.
    task : str, optional
        The outcome to predict. Required if the dataset has several default tasks.
    featurizer, selector, model : str, callable or estimator, optional
        The candidate's components, each as one plugin specification of `oncobench.sweep`.
    out : str or Path, optional
        Directory in which to save the model. An earlier model there is replaced.
    genes_of : str, Path, Dataset or Cohort, optional
        Train on only the genes that this dataset measured.
    covariates : sequence of str, optional
        Clinical columns that replace the dataset's default covariates.
    missing_blocks : {"keep", "drop"}, optional
        Whether to keep the patients who lack an omics block. Defaults to the dataset's policy.
    metric : str, optional
        The metric to tune and report.
    horizon : float, optional
        Time at which survival is evaluated, in the outcome's unit.
    max_genes : int, optional
        Upper bound on the number of features that the selector keeps.
    trials : int, optional
        Number of Optuna trials per tuning.
    outer, inner, repeats : int, optional
        Numbers of outer folds, inner folds and repeats.
    splits : str, Path or DataFrame, optional
        Fixed outer folds of the nested estimate, as in `oncobench.sweep`.
    seed : int, optional
        The seed from which all random states derive.
    jobs : int, optional
        Number of worker processes for the nested estimate. 1 runs in this process.
    scheduler : str, optional
        Address of a Dask scheduler for the nested estimate.
    time_limit : float, optional
        Timeout in seconds for each fold of the nested estimate.
    registry : sequence of str or Path, optional
        Additional plugin directories.
    workspace : str or Path, default="mlruns"
        The directory of the sweep results.
    board : str, optional
        Id of the board whose best candidate to fit. By default, the latest.
    tracking : bool, default=True
        Whether to log a run and the model to MLflow.
    tracking_uri : str, optional
        An MLflow server to use instead of the workspace's database. Defaults to
        ``MLFLOW_TRACKING_URI``.
    experiment : str, optional
        The MLflow experiment. Defaults to ``MLFLOW_EXPERIMENT_NAME``, then to one per dataset and
        task.
    register : str, optional
        The name under which to add the model to MLflow's registry. It implies `share_model`.
    share_model : bool, default=False
        Whether a remote server receives the model's files, and not only its scores.
    quiet : bool, default=False
        Whether to suppress progress and notes.

    Returns
    -------
    FrozenModel

    Raises
    ------
    InputError
        If an argument is invalid, or the data or plugins have changed since the sweep.
    PluginError
        If the candidate cannot be fitted or saved.
    WorkspaceError
        If the model was saved in `out`, but cannot be registered.
    """
    options = {
        "dataset": dataset,
        "task": task,
        "featurizers": featurizer,
        "selectors": selector,
        "models": model,
        "covariates": covariates,
        "missing_blocks": missing_blocks,
        "metric": metric,
        "horizon": horizon,
        "max_genes": max_genes,
        "trials": trials,
        "outer": outer,
        "inner": inner,
        "repeats": repeats,
        "splits": splits,
        "seed": seed,
        "jobs": jobs,
        "scheduler": scheduler,
        "time_limit": time_limit,
        "registry": registry,
    }
    overrides = {key: value for key, value in options.items() if value is not None}
    if model is None and (featurizer is not None or selector is not None):
        raise InputError(
            "featurizer and selector require model (--model). Omit all three to fit the "
            "leaderboard's best candidate."
        )
    if model is not None and board is not None:
        raise InputError("board (--board) and model (--model) are mutually exclusive. Omit one.")
    if not tracking and (register is not None or share_model):
        raise InputError("register and share_model require tracking=True, got tracking=False.")
    destination = ModelDestination(workspace, tracking_uri, experiment, register, share_model)
    if out is not None:
        check_model_destination(Path(out).expanduser())

    with suppress_info(quiet):
        if model is None:
            best = get_best_candidate(workspace, dataset, task, board)
            plan = _plan_best_candidate(best, overrides, genes_of, workspace)
        else:
            config = build_sweep_config(None, overrides)
            plan = _plan_fit(config, open_dataset(config)[0], genes_of, workspace, best=None)
        cohort, candidate = plan.evaluation.cohort, plan.evaluation.candidate
        for note in (*cohort.notes, *check_gene_lists(cohort, [candidate])):
            logger.info("%s", note)
        estimate = _estimate_performance(plan, quiet)
        logger.info("Tuning %s on all %d patients.", candidate.name, len(plan.evaluation.problem.y))
        frozen_model = FrozenModel(_fit_contents(plan, estimate), tuple(plan.config.registry))
        if out is not None:
            frozen_model.save(out)
        for disclosure in frozen_model.contents.info.disclosures:
            logger.info("%s", disclosure)
        if tracking:
            # Without `out`, raising would discard the model.
            strict = register is not None and out is not None
            log_model(frozen_model, plan.dataset, plan.record, destination, strict=strict)
    return frozen_model


def _plan_best_candidate(
    best: BestCandidate,
    overrides: Mapping[str, Any],
    genes_of: DatasetSource | None,
    workspace: str | Path,
) -> _FitPlan:
    """Plan the best candidate: on its board's patients and folds if no option overrides them."""
    sweep_options, task_name = read_sweep_options(best.board, best.record), best.board.info.task
    options = {**sweep_options, **overrides, "task": sweep_options["task"]}
    config = build_sweep_config(None, options)
    dataset, resolver = open_dataset(config)
    if "covariates" in overrides:
        best.check_data(open_dataset(replace(config, covariates=sweep_options["covariates"]))[0])
    else:
        best.check_data(dataset)
    grid = CandidateGrid(resolver, dataset, task_name)
    candidate = grid.get_candidate(config.featurizers, config.selectors, config.models)
    best.check_plugins(candidate)
    if (
        genes_of is not None
        or "splits" in overrides
        or any(options[key] != value for key, value in sweep_options.items())
    ):
        return _plan_fit(config, dataset, genes_of, workspace, best)
    evaluation = Evaluation(dataset.cohort, best.board.problem, candidate, config.tuning_config)
    return _FitPlan(config, dataset, task_name, evaluation, best.record, best)


def _plan_fit(
    config: SweepConfig,
    dataset: Dataset,
    genes_of: DatasetSource | None,
    workspace: str | Path,
    best: BestCandidate | None,
) -> _FitPlan:
    """Define the folds from `config`, and look up the candidate's stored result on them."""
    if genes_of is not None:
        reference = load_dataset(genes_of, registry=config.registry, outcomes=False)
        dataset = restrict_to_shared_genes(dataset, reference)
    config = replace(config, dataset=dataset, covariates=None)
    _, task_name, problem, candidate = plan_candidate(config)
    board_id = compute_board_id(dataset, task_name, problem)
    candidate_config = create_candidate_config(candidate, problem, config.tuning_config)
    board = Workspace(Path(workspace).expanduser()).get_board(board_id)
    record = board.get_record(compute_candidate_key(board_id, candidate_config))
    is_scored = record.is_finished and record.summary.status == "ok"
    evaluation = Evaluation(dataset.cohort, problem, candidate, config.tuning_config)
    return _FitPlan(config, dataset, task_name, evaluation, record if is_scored else None, best)


def _estimate_performance(plan: _FitPlan, quiet: bool) -> NestedEstimate:
    summary = plan.record.summary if plan.record else _run_cross_validation(plan, quiet)
    corrected_score = n_candidates = None
    if plan.best:
        verdict = get_verdict(plan.best.board)
        n_candidates = verdict.tried
        # The correction applies to the board's score, not to a score under other options.
        if plan.record == plan.best.record:
            corrected_score = verdict.winner_corrected
    return NestedEstimate(
        score=summary.score,
        low=summary.low,
        high=summary.high,
        metrics=summary.metrics,
        source="board" if plan.record else "computed",
        corrected_score=corrected_score,
        n_candidates=n_candidates,
    )


def _run_cross_validation(plan: _FitPlan, quiet: bool) -> ScoreSummary:
    """Cross-validate without storing, since a new board would displace the latest sweep's."""
    problem, name = plan.evaluation.problem, plan.evaluation.candidate.name
    with (
        plan.config.get_executor_config().create_executor() as executor,
        ProgressBar("Folds", len(problem.folds), quiet=quiet) as progress,
    ):
        (result,) = cross_validate(
            [plan.evaluation], executor, on_fold=lambda *_: progress.advance(name)
        )
    summary = Summarizer(problem).summarize(result.folds)
    if summary.status != "ok":
        raise PluginError(f"{name} cannot be fitted. {summary.error}")
    return summary


def _fit_contents(plan: _FitPlan, estimate: NestedEstimate) -> ModelContents:
    """Fit the candidate and the clinical-only comparators on all patients."""
    evaluation = plan.evaluation
    policy = plan.dataset.missing_blocks
    result = freeze_pipeline(evaluation, missing_blocks=policy)
    grid = CandidateGrid(PluginResolver(discover_plugins()), plan.dataset, plan.task_name)

    def freeze_comparator(candidate: Candidate | None) -> FrozenPipeline | None:
        if candidate is None:
            return None
        if candidate.name == evaluation.candidate.name:
            return result.pipeline
        other = replace(evaluation, candidate=candidate)
        return freeze_pipeline(other, missing_blocks=policy).pipeline

    comparator = freeze_comparator(grid.get_comparator())
    flexible_comparator = freeze_comparator(grid.get_flexible_comparator())
    cohort, problem = evaluation.cohort, evaluation.problem
    outcomes = cohort.outcomes[plan.task_name].table.loc[problem.patients]
    inputs: dict[str, pd.Index] = {}
    for pipeline in filter(None, (result.pipeline, comparator)):
        for block, schema in pipeline.schemas.items():
            inputs[block] = schema.names.union(inputs.get(block, schema.names))
    cohort = replace(cohort, clinical=redact_rare_levels(cohort.clinical, problem.patients))
    return ModelContents(
        info=_create_model_info(plan, result, estimate),
        pipeline=result.pipeline,
        comparator=comparator,
        flexible_comparator=flexible_comparator,
        fingerprints=PatientFingerprints.from_cohort(
            cohort, problem.task.format_outcomes(outcomes), inputs
        ),
        components=result.components,
    )


def _create_model_info(plan: _FitPlan, result: FreezeResult, estimate: NestedEstimate) -> ModelInfo:
    problem, candidate = plan.evaluation.problem, plan.evaluation.candidate
    times = problem.task.get_follow_up(problem.y)
    return ModelInfo(
        candidate=candidate.name,
        featurizer=candidate.featurizer,
        selector=candidate.selector,
        model=candidate.model.name,
        params=result.params,
        dataset=plan.dataset.name,
        data_hash=plan.dataset.cohort.data_hash,
        task_name=plan.task_name,
        n_patients=len(problem.y),
        n_events=problem.task.count_events(problem.y),
        follow_up=None if times is None else FollowUp(float(np.median(times)), float(times.max())),
        task_settings=problem.task.to_settings(),
        time_origin=plan.dataset.cohort.outcomes[plan.task_name].time_origin,
        metric=problem.metric.name,
        cv=problem.cv,
        tuning=TuningRecord(n_trials=plan.config.trials, max_genes=plan.config.max_genes),
        disclosures=tuple(result.disclosures),
        versions={"oncobench": __version__, **get_library_versions()},
        estimate=estimate,
    )
