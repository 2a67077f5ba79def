"""Subtype discovery: clusterings, their stability, and tests of survival differences."""

import math
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from oncobench.arrays import Array
from oncobench.engine.executors import count_available_cores
from oncobench.stats.clustering import UNASSIGNED, ClusteringMethod
from oncobench.stats.logrank import compute_corrected_p_values, compute_logrank_test
from oncobench.tasks import Problem, derive_seed

# A cluster below either limit is treated as outliers, and is excluded from the test.
MIN_CLUSTER_SIZE, MIN_CLUSTER_FRACTION = 5, 0.02
# A clustering has collapsed when one cluster exceeds this fraction of the assigned patients.
MAX_CLUSTER_FRACTION = 0.9
SUBSAMPLE_FRACTION = 0.8


@dataclass(frozen=True, eq=False)
class Clustering:
    """One clustering. The four statistics are None if it `is_collapsed`.

    Attributes
    ----------
    method : str
        Name of the clustering method.
    k : int
        Number of clusters.
    labels : ndarray of int, shape (n_patients,)
        Cluster 0 is the largest.
    embedding : ndarray of shape (n_patients, 2)
        Coordinates for a scatter plot.
    stability : float or None
        Mean adjusted Rand index with the clusterings of subsamples.
    statistic, p_value : float or None
        Log-rank test of the first `n_tested` clusters.
    p_corrected : float or None
        The p-value, corrected for all clusterings.
    """

    method: str
    k: int
    labels: Array
    embedding: Array
    stability: float | None = None
    statistic: float | None = None
    p_value: float | None = None
    p_corrected: float | None = None

    @property
    def name(self) -> str:
        """The method and the number of clusters."""
        return f"{self.method}, k = {self.k}"

    @property
    def sizes(self) -> Array:
        """The number of patients in each cluster."""
        return np.bincount(self.labels[self.labels != UNASSIGNED], minlength=self.k)

    @property
    def n_tested(self) -> int:
        """The number of leading clusters that are large enough to test."""
        min_size = max(MIN_CLUSTER_SIZE, MIN_CLUSTER_FRACTION * len(self.labels))
        return int(np.count_nonzero(self.sizes >= min_size))

    @property
    def grouping(self) -> Array:
        """The labels, with `UNASSIGNED` for patients in untested clusters."""
        return np.where(self.labels < self.n_tested, self.labels, UNASSIGNED)

    @property
    def is_collapsed(self) -> bool:
        """Whether fewer than two clusters are testable, or one holds nearly all patients."""
        return bool(self.n_tested < 2 or self.sizes[0] > MAX_CLUSTER_FRACTION * self.sizes.sum())


def find_subtypes(
    problem: Problem,
    methods: Sequence[ClusteringMethod],
    ks: Sequence[int],
    *,
    n_resamples: int,
    n_permutations: int,
) -> list[Clustering]:
    """Cluster with every method and k, then test for survival differences.

    The outcome is used only after the clusters are fixed.

    Parameters
    ----------
    problem : Problem
        A survival problem. Its folds are unused.
    methods : sequence of ClusteringMethod
        The methods.
    ks : sequence of int
        Numbers of clusters.
    n_resamples : int
        Number of subsamples for stability.
    n_permutations : int
        Number of permutations for the multiplicity correction.

    Returns
    -------
    list of Clustering
    """
    subsamples = [_draw_subsample(problem, index) for index in range(n_resamples)]
    with _create_thread_pool() as pool:
        pairs = product(methods, ks)
        clusterings = list(
            pool.map(lambda pair: _fit_clustering(problem, subsamples, *pair), pairs)
        )
    clusterings = [
        clustering if clustering.is_collapsed else _add_logrank_test(problem, clustering)
        for clustering in clusterings
    ]
    testable = [clustering for clustering in clusterings if not clustering.is_collapsed]
    values = compute_corrected_p_values(
        problem, [clustering.grouping for clustering in testable], n_permutations
    )
    # Monte Carlo error could otherwise make a corrected p-value smaller than the raw one.
    corrected = {
        clustering: max(p, clustering.p_value or 0)
        for clustering, p in zip(testable, values, strict=True)
    }
    return [
        replace(clustering, p_corrected=corrected.get(clustering)) for clustering in clusterings
    ]


def get_most_significant(clusterings: Sequence[Clustering]) -> Clustering | None:
    """Get the clustering with the smallest log-rank p-value.

    Parameters
    ----------
    clusterings : sequence of Clustering
        The result of `find_subtypes`.

    Returns
    -------
    Clustering or None
        None if all have collapsed.
    """
    p_values = {
        clustering: clustering.p_value
        for clustering in clusterings
        if clustering.p_value is not None
    }
    return min(p_values, key=p_values.__getitem__, default=None)


def _fit_clustering(
    problem: Problem, subsamples: Sequence[Array], method: ClusteringMethod, k: int
) -> Clustering:
    seed = derive_seed(problem.cv.seed, method.name, k)
    clustering = Clustering(method.name, k, method.cluster(k, seed), method.embedding)
    if clustering.is_collapsed:
        return clustering
    rand_indices = []
    for index, indices in enumerate(subsamples):
        if len(indices) >= k:
            subsample_labels = method.cluster(k, derive_seed(seed, index), indices)
            # Unassigned patients always agree, which would inflate the index.
            is_assigned = clustering.labels[indices] != UNASSIGNED
            rand_indices.append(
                adjusted_rand_score(
                    clustering.labels[indices][is_assigned], subsample_labels[is_assigned]
                )
            )
    return replace(clustering, stability=float(np.mean(rand_indices)) if rand_indices else None)


def _add_logrank_test(problem: Problem, clustering: Clustering) -> Clustering:
    statistic, p_value = compute_logrank_test(problem.y, clustering.grouping)
    return replace(clustering, statistic=statistic, p_value=p_value)


@contextmanager
def _create_thread_pool() -> Iterator[ThreadPoolExecutor]:
    """Parallelize over clusterings, since k-means' own threads are slower at this size."""
    with warnings.catch_warnings(), threadpool_limits(1):
        # Too few distinct patients for k clusters is reported as a collapse.
        warnings.simplefilter("ignore", ConvergenceWarning)
        # OpenMP's limit holds only for the thread that sets it.
        with ThreadPoolExecutor(count_available_cores(), "", threadpool_limits, (1,)) as pool:
            yield pool


def _draw_subsample(problem: Problem, index: int) -> Array:
    """Sample `SUBSAMPLE_FRACTION` of the patients, or of the groups, without replacement."""
    generator = np.random.default_rng(derive_seed(problem.cv.seed, "subsample", index))
    groups = np.arange(len(problem.y)) if problem.groups is None else problem.groups
    units = generator.permutation(np.unique(groups))
    sampled_units = units[: max(1, math.floor(SUBSAMPLE_FRACTION * len(units)))]
    return np.flatnonzero(np.isin(groups, sampled_units))
