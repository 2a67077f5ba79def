"""Unsupervised subtypes of a cohort, and tests of their survival."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from oncobench.api.config import SweepConfig
from oncobench.api.planning import log_duplicates, open_dataset, resolve_task_names
from oncobench.cohort import MUTATIONS, Cohort, Dataset
from oncobench.errors import InputError, OncobenchError, PluginError
from oncobench.pipeline.preprocessing import fit_preprocessor
from oncobench.plugins.candidate import NONE_NAME, Candidate
from oncobench.plugins.datasets import DatasetSource
from oncobench.plugins.grid import CandidateGrid, PluginSpecs
from oncobench.plugins.plugin import format_exception
from oncobench.reporting.terminal.subtypes import build_subtype_rows, format_subtype_notes
from oncobench.stats.clustering import UNASSIGNED, ClusteringMethod, create_clustering_methods
from oncobench.stats.subtypes import (
    MIN_CLUSTER_SIZE,
    Clustering,
    find_subtypes,
    get_most_significant,
)
from oncobench.storage import Workspace
from oncobench.storage.files import compute_digest
from oncobench.tasks import Problem, get_task_kind
from oncobench.tasks.problem import define_unsplit_problem
from oncobench.tracking import log_analysis

if TYPE_CHECKING:
    from matplotlib.figure import Figure

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class SubtypeResult:
    """The result of `subtypes`.

    Parameters
    ----------
    dataset, task, featurizer : str
        Their names.
    problem : Problem
        The clustered patients and their outcomes.
    clusterings : list of Clustering
        One per method and number of clusters.
    settings : dict
        The other inputs that determine the result, by MLflow parameter name.
    """

    dataset: str
    task: str
    featurizer: str
    problem: Problem
    clusterings: list[Clustering]
    settings: dict[str, object]

    @property
    def title(self) -> str:
        """The dataset, task, number of patients and featurizer."""
        exclusions = "".join(f", {e.count} left out with {e.reason}" for e in self.problem.excluded)
        patients = f"{len(self.problem.y)} patients{exclusions}"
        return f"{self.dataset} / {self.task}, {patients}: {self.featurizer}"

    @property
    def strongest(self) -> Clustering | None:
        """The clustering whose survival differs most, or None if all collapsed."""
        return get_most_significant(self.clusterings)

    @property
    def table(self) -> pd.DataFrame:
        """One row per clustering, with its sizes, stability and log-rank p-values."""
        return pd.DataFrame(build_subtype_rows(self.clusterings))

    @property
    def notes(self) -> list[str]:
        """The interpretation of `table`."""
        return format_subtype_notes(self.clusterings)

    @property
    def assignments(self) -> pd.DataFrame:
        """Each patient's cluster, numbered from 1, shape (n_patients, n_clusterings)."""
        columns = {clustering.name: clustering.labels for clustering in self.clusterings}
        labels = pd.DataFrame(columns, dtype="Int64")
        table = labels.mask(labels == UNASSIGNED) + 1
        return table.set_axis(self.problem.patients.rename("patient"))

    def scatter(self) -> "Figure":  # noqa: UP037
        """Plot each clustering on the first two principal components.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from oncobench.reporting.figures.subtypes import plot_cluster_scatter

        return plot_cluster_scatter(self.clusterings, self.title)

    def curves(self, clustering: Clustering) -> "Figure":  # noqa: UP037
        """Plot the Kaplan–Meier curve of each cluster.

        Parameters
        ----------
        clustering : Clustering
            One of `clusterings` that did not collapse, such as `strongest`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from oncobench.reporting.figures.subtypes import plot_cluster_survival

        return plot_cluster_survival(clustering, self.problem)

    def __repr__(self) -> str:
        return "\n".join([self.title, self.table.to_string(index=False, na_rep=""), *self.notes])


def subtypes(
    dataset: DatasetSource,
    *,
    task: str | None = None,
    featurizer: PluginSpecs = None,
    k: int | Sequence[int] = (2, 3, 4),
    resamples: int = 20,
    permutations: int = 2000,
    seed: int = 0,
    registry: Sequence[str | Path] = (),
) -> SubtypeResult:
    """Cluster patients on their omics and test the clusters' survival, without writing anything.

    Parameters
    ----------
    dataset : str, Path, Dataset or Cohort
        Anything that `load_dataset` accepts.
    task : str, optional
        A survival task. Defaults to the dataset's first.
    featurizer : str or object, optional
        An omics featurizer. Defaults to expression, else another matrix, else "mutated".
    k : int or sequence of int, default=(2, 3, 4)
        The numbers of clusters.
    resamples : int, default=20
        The number of subsamples that estimate stability.
    permutations : int, default=2000
        The number of permutations for the p-value that is corrected over all clusterings.
    seed : int, default=0
        The seed from which all random states derive.
    registry : sequence of str or Path, default=()
        Additional plugin directories.

    Returns
    -------
    SubtypeResult
        The clusterings, ``table``, ``assignments`` and figures.

    Raises
    ------
    OncobenchError
        If an argument is invalid, or the dataset lacks omics, a survival task or enough patients.
    """
    cluster_counts = sorted({k} if isinstance(k, int) else set(k))
    if not cluster_counts or cluster_counts[0] < 2:
        raise InputError(f"k must be at least 2, got k={k}.")
    if resamples < 0:
        raise InputError(f"resamples must be at least 0, got resamples={resamples}.")
    if permutations < 1:
        raise InputError(f"permutations must be at least 1, got permutations={permutations}.")
    config = SweepConfig(dataset, task, seed=seed, registry=tuple(map(Path, registry)))
    loaded, resolver = open_dataset(config)
    cohort, task_name = loaded.cohort, _select_survival_task(loaded, config)
    kind = get_task_kind(cohort.outcomes[task_name].kind)
    spec = _get_default_featurizer(loaded) if featurizer is None else featurizer
    candidate = CandidateGrid(resolver, loaded, task_name).get_candidate(
        spec, NONE_NAME, kind.comparator
    )
    if candidate.clinical or not candidate.omics:
        raise InputError(f'featurizer must use omics alone, got "{candidate.featurizer}".')
    problem = define_unsplit_problem(
        cohort, task_name, candidate.get_blocks(kind.name), config.cv_config
    )
    n_patients, n_events = len(problem.y), problem.task.count_events(problem.y)
    if n_patients < max(2 * MIN_CLUSTER_SIZE, cluster_counts[-1]) or not n_events:
        raise InputError(
            f'Task "{task_name}" has {n_patients} patients with {candidate.featurizer} data, and '
            f"{n_events} events. Subtypes require at least max({2 * MIN_CLUSTER_SIZE}, k) patients "
            "and one event."
        )
    for note in cohort.notes:
        logger.info("%s", note)
    log_duplicates(task_name, problem)
    methods = _create_clustering_methods(cohort, problem, candidate)
    clusterings = find_subtypes(
        problem, methods, cluster_counts, n_resamples=resamples, n_permutations=permutations
    )
    settings = {
        "k": cluster_counts,
        "resamples": resamples,
        "permutations": permutations,
        "seed": seed,
        "data": compute_digest(
            [cohort.data_hash, list(problem.patients), problem.y, problem.groups]
        ),
    }
    return SubtypeResult(
        loaded.name, task_name, candidate.featurizer, problem, clusterings, settings
    )


def save_subtypes(
    result: SubtypeResult,
    workspace: Workspace,
    out: Path | None,
    tracking_uri: str | None,
    share_patients: bool,
    experiment: str | None = None,
) -> Path:
    """Log subtypes to MLflow, and write their figures and tables.

    Parameters
    ----------
    result : SubtypeResult
    workspace : Workspace
    out : Path or None
        The output directory. Defaults to one in the workspace.
    tracking_uri : str or None
        An MLflow server to use instead of the workspace's database.
    share_patients : bool
        Whether that server receives the patients' assignments.
    experiment : str, optional
        The MLflow experiment. Defaults to ``MLFLOW_EXPERIMENT_NAME``, then to one per dataset and
        task.

    Returns
    -------
    Path
        The output directory.
    """
    from oncobench.api.output import create_file_stem, save_figure
    from oncobench.reporting.files import write_output
    from oncobench.reporting.formatting import format_csv

    params = {"featurizer": result.featurizer, **result.settings}
    tested = [clustering for clustering in result.clusterings if not clustering.is_collapsed]
    figures = {"pca": result.scatter()}
    metrics = {
        "collapsed": float(len(result.clusterings) - len(tested)),
        "p_corrected": result.strongest.p_corrected if result.strongest else None,
    }
    for clustering in tested:
        name = create_file_stem(clustering.method, f"k{clustering.k}")
        figures[f"kaplan-meier-{name}"] = result.curves(clustering)
        metrics[f"{name}.stability"] = clustering.stability
        metrics[f"{name}.p_value"] = clustering.p_value
        metrics[f"{name}.p_corrected"] = clustering.p_corrected
    rows = build_subtype_rows(result.clusterings)
    assignments: Any = result.assignments.reset_index().to_dict("records")
    log_analysis(
        workspace,
        f"{result.dataset} / {result.task} / subtypes",
        result.featurizer,
        params=params,
        metrics={name: value for name, value in metrics.items() if value is not None},
        tables={"subtypes": rows},
        figures=figures,
        patient_tables={"assignments": assignments},
        uri=tracking_uri,
        experiment_override=experiment,
        share_patients=share_patients,
    )
    default_name = create_file_stem(result.dataset, result.task, compute_digest(params))
    directory = out or workspace.path / "subtypes" / default_name
    for stem, figure in figures.items():
        save_figure(figure, directory / f"{stem}.png")
    write_output(directory / "subtypes.csv", format_csv(rows))
    write_output(directory / "assignments.csv", format_csv(assignments), private=True)
    return directory


def _select_survival_task(dataset: Dataset, config: SweepConfig) -> str:
    survival_tasks = [
        name
        for name, outcome in dataset.cohort.outcomes.items()
        if get_task_kind(outcome.kind).is_time_to_event
    ]
    if not survival_tasks:
        raise InputError(f"{dataset.name} has no survival task, on which subtypes are compared.")
    requested = resolve_task_names(dataset, config)
    if config.task and (len(requested) > 1 or requested[0] not in survival_tasks):
        names = ", ".join(survival_tasks)
        raise InputError(f"Choose one survival task with --task or task=: {names}.")
    return next(name for name in (*requested, *survival_tasks) if name in survival_tasks)


def _get_default_featurizer(dataset: Dataset) -> str:
    """Return "expression", else the first other matrix, else "mutated"."""
    blocks = [*dataset.cohort.blocks, *dataset.cohort.unusable]
    if not blocks:
        raise InputError(f"{dataset.name} has no omics block to cluster.")
    block = min(blocks, key=lambda name: (name != "expression", name == MUTATIONS))
    return "mutated" if block == MUTATIONS else block


def _create_clustering_methods(
    cohort: Cohort, problem: Problem, candidate: Candidate
) -> list[ClusteringMethod]:
    kind = problem.task.kind
    view = cohort.view(problem.patients, candidate.get_blocks(kind), problem.withheld)
    try:
        y: Any = None  # A supervised featurizer would leak the outcome into the clusters.
        featurizers = [plugin.create_instance(kind) for plugin in candidate.omics]
        preprocessor, X = fit_preprocessor(featurizers, view, y)
    except OncobenchError:
        raise
    except Exception as error:
        raise PluginError(
            f'Featurizer "{candidate.featurizer}" failed when fitted with y=None, as subtypes '
            f"require. {format_exception(error)}"
        ) from error
    if not len(preprocessor.columns):
        raise InputError(
            f'Every feature of "{candidate.featurizer}" is constant in these patients.'
        )
    return create_clustering_methods(X, preprocessor.columns)
