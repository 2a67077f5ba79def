"""Audit of one candidate's selection bias."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from oncobench._logging import suppress_info
from oncobench.api.config import SweepConfig, build_sweep_config, collect_options
from oncobench.api.gene_lists import check_gene_lists
from oncobench.api.planning import plan_candidate
from oncobench.errors import InputError
from oncobench.experiments.audit import Auditor, AuditScores
from oncobench.plugins.candidate import Candidate
from oncobench.plugins.datasets import DatasetSource
from oncobench.plugins.discovery import discover_plugins
from oncobench.plugins.grid import PluginSpecs
from oncobench.plugins.resolver import PluginResolver
from oncobench.readers.splits import SplitsSource
from oncobench.reporting.terminal.audit import build_audit_rows, format_audit_notes
from oncobench.reporting.terminal.progress import ProgressBar
from oncobench.storage import Workspace
from oncobench.storage.board_files import compute_board_id
from oncobench.storage.files import compute_digest
from oncobench.tracking import log_analysis

if TYPE_CHECKING:
    from matplotlib.figure import Figure

logger = logging.getLogger(__name__)

DEFAULT_PERMUTATIONS = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class AuditResult(AuditScores):
    """The result of `audit`: the fields of `AuditScores`, and what was audited.

    Parameters
    ----------
    dataset, task, candidate : str
        Their names.
    n_patients : int
    settings : dict
        The other inputs that determine the scores, by MLflow parameter name.
    """

    dataset: str
    task: str
    candidate: str
    n_patients: int
    settings: dict[str, object]

    @property
    def title(self) -> str:
        """The dataset, task, number of patients and candidate."""
        return f"{self.dataset} / {self.task}, {self.n_patients} patients: {self.candidate}"

    @property
    def table(self) -> pd.DataFrame:
        """The score of each protocol, on the real and the permuted outcomes."""
        return pd.DataFrame(build_audit_rows(self))

    @property
    def notes(self) -> list[str]:
        """The interpretation of the scores, and any failed permutations."""
        return format_audit_notes(self)

    @cached_property
    def figure(self) -> Figure:
        """Each protocol's score against its permutation distribution."""
        from oncobench.reporting.figures.audit import plot_audit

        return plot_audit(self, self.title)

    def to_json(self) -> dict[str, Any]:
        """Return the data that ``oncobench audit --format json`` prints."""
        return {
            "dataset": self.dataset,
            "task": self.task,
            "candidate": self.candidate,
            "patients": self.n_patients,
            "metric": self.metric.name,
            "selected_first": self.selected_first,
            "selected_first_shuffled": self.selected_first_shuffled,
            "nested": self.nested,
            "low": self.low,
            "high": self.high,
            "nested_shuffled": self.nested_shuffled,
            "baseline": self.baseline,
            "failures": self.failures,
            "unchanged": self.unchanged,
            "bias": self.bias,
            "p_value": self.p_value,
            "settings": self.settings,
        }

    def __repr__(self) -> str:
        return "\n".join([self.title, self.table.to_string(index=False, na_rep=""), *self.notes])


def audit(
    dataset: DatasetSource,
    *,
    task: str | None = None,
    featurizer: PluginSpecs,
    selector: PluginSpecs = None,
    model: PluginSpecs,
    permutations: int = DEFAULT_PERMUTATIONS,
    shuffles: int | None = None,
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
    quiet: bool = False,
) -> AuditResult:
    """Measure the selection bias in a candidate's score, without writing anything.

    The candidate is scored with features selected on all patients first, and with nested selection
    as in a sweep. Both protocols are then repeated on permuted outcomes.

    Parameters
    ----------
    dataset : str, Path, Dataset or Cohort
        Anything that `load_dataset` accepts.
    task : str, optional
        Required if the dataset has several main tasks.
    featurizer, selector, model : str or object
        One of each, in any form that `sweep` accepts. `selector` defaults to that of the task.
    permutations : int, default=100
        The number of nested runs on permuted outcomes, for the p-value.
    shuffles : int, optional
        The number of selected-first runs on permuted outcomes. Defaults to `permutations`.
    missing_blocks : {"keep", "drop"}, optional
        Whether to keep the patients who lack an omics block. Defaults to the dataset's policy.
    covariates, metric, horizon, max_genes, trials, outer, inner, repeats, splits, seed : optional
        The evaluation options of `sweep`.
    jobs, scheduler, time_limit, registry : optional
        The execution options of `sweep`.
    quiet : bool, default=False
        Whether to hide notes and progress.

    Returns
    -------
    AuditResult
        The scores, ``p_value``, ``table`` and ``figure``.

    Raises
    ------
    OncobenchError
        If an argument is invalid, or the candidate fails on the real outcomes.
    """
    options = collect_options(locals(), exclude=("permutations", "shuffles", "quiet"))
    with suppress_info(quiet):
        return run_audit(build_sweep_config(None, options), permutations, shuffles, quiet=quiet)


def run_audit(
    config: SweepConfig,
    permutations: int = DEFAULT_PERMUTATIONS,
    shuffles: int | None = None,
    *,
    isolated: bool = False,
    quiet: bool = False,
) -> AuditResult:
    """Audit the candidate that a configuration specifies.

    Parameters
    ----------
    config : SweepConfig
        One task and one candidate.
    permutations, shuffles
        See `audit`.
    isolated : bool, default=False
        Whether to use a worker process even if ``jobs=1``.
    quiet : bool, default=False
        Whether to hide the progress bar.

    Returns
    -------
    AuditResult
    """
    shuffles = permutations if shuffles is None else shuffles
    for name, count in (("permutations", permutations), ("shuffles", shuffles)):
        if count < 0:
            raise InputError(f"{name} must be non-negative, got {name}={count}.")
    dataset, task_name, problem, candidate = plan_candidate(config)
    cohort = dataset.cohort
    baseline = Candidate((), PluginResolver(discover_plugins(())).resolve_spec("model", "baseline"))
    for note in (*cohort.notes, *check_gene_lists(cohort, [candidate])):
        logger.info("%s", note)
    with (
        config.get_executor_config(isolated=isolated).create_executor() as executor,
        ProgressBar("Cross-validations", 2 + permutations + shuffles, quiet=quiet) as progress,
    ):
        auditor = Auditor(cohort, candidate, config.tuning_config, executor, progress.advance)
        scores = auditor.run_audit(problem, baseline, permutations, shuffles)
    return AuditResult(
        **vars(scores),
        dataset=dataset.name,
        task=task_name,
        candidate=candidate.name,
        n_patients=len(problem.y),
        settings={
            "board": compute_board_id(dataset, task_name, problem),
            **problem.cv.to_json(),
            "trials": config.trials,
            "max_genes": config.max_genes,
            "horizon": problem.task.to_settings().horizon,
            "permutations": permutations,
            "shuffles": shuffles,
        },
    )


def save_audit(
    result: AuditResult,
    workspace: Workspace,
    out: Path | None,
    tracking_uri: str | None,
    experiment: str | None = None,
) -> Path:
    """Log an audit to MLflow and write its figure. No leaderboard changes.

    Parameters
    ----------
    result : AuditResult
    workspace : Workspace
    out : Path or None
        The figure's .png or .svg file. Defaults to a file in the workspace.
    tracking_uri : str or None
        An MLflow server to use instead of the workspace's database.
    experiment : str, optional
        The MLflow experiment. Defaults to ``MLFLOW_EXPERIMENT_NAME``, then to one per dataset and
        task.

    Returns
    -------
    Path
        The figure's file.
    """
    from oncobench.api.output import create_file_stem, save_figure

    params = {"candidate": result.candidate, "metric": result.metric.name, **result.settings}
    data = result.to_json()
    metric_keys = ("selected_first", "nested", "baseline", "bias", "p_value")
    null_scores = {
        "selected first": result.selected_first_shuffled,
        "nested": result.nested_shuffled,
    }
    null_rows = [
        {"protocol": protocol, "shuffle": number, "score": score}
        for protocol, scores in null_scores.items()
        for number, score in enumerate(scores, start=1)
    ]
    log_analysis(
        workspace,
        f"{result.dataset} / {result.task} / audit",
        result.candidate,
        params=params,
        metrics={key: data[key] for key in metric_keys if data[key] is not None},
        tables={"audit": build_audit_rows(result), "shuffled": null_rows},
        figures={"audit": result.figure},
        uri=tracking_uri,
        experiment_override=experiment,
    )
    stem = create_file_stem(result.dataset, result.task, compute_digest(params))
    path = out or workspace.path / "audit" / f"{stem}.png"
    save_figure(result.figure, path)
    return path
