"""Detection of one patient under several ids, from near-identical omics and the same outcome.

Each block is reduced to unit vectors of at most `_N_DIMENSIONS`. Two rows match if they are much
closer to each other than to their other neighbors, and chance cannot explain it. Nothing is learned
for a model here: the result only constrains the folds.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse

from oncobench.arrays import Array
from oncobench.cohort import EFFECTS, MUTATIONS, Cohort, Matrix, Mutations, Outcome

type DuplicateSets = tuple[tuple[str, ...], ...]

_N_DIMENSIONS = 256
_MAX_DISCRETE_FEATURES = 1024
_MAX_SAMPLED_PATIENTS = 500
_MIN_CENTERED_FEATURES = 20
_N_NEIGHBORS = 20
_REFERENCE_NEIGHBOR = 5
_BATCH_SIZE = 1024
# Bounds on a pair's cosine distance, divided by the distance to its reference neighbor.
_NEAR_IDENTICAL_RATIO = 0.3
_IDENTICAL_RATIO = 0.02
_DISTANCE_RESOLUTION = 1e-5
# The expected number of chance matches in a cohort.
_MAX_CHANCE_MATCHES = 1e-3
_MAX_CONTINUOUS_TIE_PROBABILITY = 0.1
_LINKED_CORRELATION = 0.5
# Two tumors of a rare subtype can have near-identical expression, but they share no passengers.
_MIN_DISCORDANT_CALLS = 10
_DISCORDANT_MUTATIONS_PROBABILITY = 1e-6
# Follow-up times agree within this fraction, which allows for rounding and unit conversion.
_OUTCOME_TOLERANCE = 0.02


class _Match(NamedTuple):
    first: str
    second: str
    distance_ratio: float
    log_chance_matches: float


_MATCHES_BY_COHORT: WeakKeyDictionary[Cohort, list[_Match]] = WeakKeyDictionary()


def find_duplicates(cohort: Cohort, outcome: Outcome, patients: pd.Index) -> DuplicateSets:
    """Find the ids that belong to one patient.

    Two ids are duplicates if they have the same outcome and are near-identical in any omics block,
    or if they are identical in a block whatever their outcomes.

    Parameters
    ----------
    cohort : Cohort
        The data. Every block is searched.
    outcome : Outcome
        The task's outcome.
    patients : Index
        The ids to consider, each of which has `outcome`.

    Returns
    -------
    tuple of tuple of str
        The ids of each duplicated patient, in the order of `patients`.
    """
    if cohort not in _MATCHES_BY_COHORT:
        blocks = cohort.blocks.values()
        _MATCHES_BY_COHORT[cohort] = [match for block in blocks for match in _match_block(block)]
    matches = [
        m for m in _MATCHES_BY_COHORT[cohort] if m.first in patients and m.second in patients
    ]
    if not matches:
        return ()
    table = outcome.table.loc[patients]
    columns = [
        values.to_numpy() if values.dtype.kind == "f" else pd.factorize(values)[0]
        for _, values in table.items()
    ]
    pairs, limit = [], math.log(_MAX_CHANCE_MATCHES)
    for match in matches:
        first, second = patients.get_indexer(pd.Index([match.first, match.second]))
        agrees = np.all([_compare_values(values, values[first]) for values in columns], axis=0)
        log_chance = match.log_chance_matches
        if _has_unrelated_mutations(cohort, match):
            log_chance -= math.log(_DISCORDANT_MUTATIONS_PROBABILITY)
        if agrees[second]:
            # A rare outcome, such as a follow-up time, is further evidence against chance.
            is_duplicate = log_chance + math.log(agrees.mean()) <= limit
        else:
            is_identical = match.distance_ratio <= _IDENTICAL_RATIO
            is_duplicate = is_identical and log_chance <= 2 * limit
        if is_duplicate:
            pairs.append((first, second))
    labels = pd.Series(label_components(len(patients), pairs), patients)
    repeated = labels[labels.duplicated(keep=False)]
    return tuple(tuple(members.index) for _, members in repeated.groupby(repeated, sort=False))


def label_components(n_nodes: int, edges: list[tuple[int, int]]) -> Array:
    """Label the connected components of an undirected graph.

    Parameters
    ----------
    n_nodes : int
    edges : list of (int, int)

    Returns
    -------
    ndarray of int, shape (n_nodes,)
    """
    from scipy.sparse.csgraph import connected_components

    ends = np.array(edges, np.int32).reshape(-1, 2)
    graph = sparse.coo_array((np.ones(len(ends)), (ends[:, 0], ends[:, 1])), (n_nodes, n_nodes))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def _has_unrelated_mutations(cohort: Cohort, match: _Match) -> bool:
    """Return whether both ids have many calls, of which they share at most a tenth."""
    block = cohort.blocks.get(MUTATIONS)
    if not isinstance(block, Mutations):
        return False
    is_called = block.subset([match.first, match.second]).calls.toarray() > 0
    n_calls = is_called.sum(axis=1).min() if len(is_called) == 2 else 0
    return bool(n_calls >= _MIN_DISCORDANT_CALLS and is_called.all(axis=0).sum() <= n_calls / 10)


def _compare_values(values: Array, value: float) -> Array:
    tolerance = _OUTCOME_TOLERANCE if values.dtype.kind == "f" else 0
    return np.abs(values - value) <= tolerance * np.maximum(values, value)


def _match_block(block: Matrix | Mutations) -> Iterator[_Match]:
    if len(block.patients) <= _REFERENCE_NEIGHBOR + 1 or not len(block.features):
        return
    order = block.patients.argsort()
    if isinstance(block, Mutations):
        n_assayed = np.full(len(block.features), len(order))
        if block.unknown is not None:
            n_assayed = np.maximum(n_assayed - (block.unknown != 0).sum(axis=0), 1)
        calls = sparse.csr_array(block.calls[order] > 0, dtype=np.float32)
        frequency = calls.sum(axis=0) / n_assayed.repeat(len(EFFECTS))
        yield from _match_sparse(block.patients[order], calls, frequency, np.ones(len(frequency)))
        return
    sample = pd.DataFrame(block.values[order[:: math.ceil(len(order) / _MAX_SAMPLED_PATIENTS)]])
    variance = sample.var().fillna(0).to_numpy()
    by_variance = np.argsort(-variance, kind="stable")[: (variance > 0).sum()]
    if not len(by_variance):
        return
    # The most variable quarter is measured most reliably, and is not dominated by one subtype.
    variable = by_variance[: max(_N_DIMENSIONS, len(by_variance) // 4)]
    features = variable[
        np.linspace(0, len(variable) - 1, min(_N_DIMENSIONS, len(variable)), dtype=int)
    ]
    values = block.values[np.ix_(order, features)]
    ranks = pd.DataFrame(values).rank()
    # Ties reduce the variance of ranks by the sum of the cubed level frequencies.
    tie_cubes = 1 - 12 * ranks.var(ddof=0) / (ranks.count() ** 2 - 1)
    if tie_cubes.median() <= _MAX_CONTINUOUS_TIE_PROBABILITY**2:
        quantiles = ((ranks - 0.5) / ranks.count() - 0.5).to_numpy(np.float32)
        # A constant row is a placeholder for a missing assay.
        is_assayed = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
        yield from _match_continuous(block.patients[order][is_assayed], quantiles[is_assayed])
    else:
        values = block.values[np.ix_(order, by_variance[:_MAX_DISCRETE_FEATURES])]
        yield from _match_discrete(block.patients[order], values)


def _match_continuous(patients: pd.Index, quantiles: Array) -> Iterator[_Match]:
    """Match rows by correlation. In m dimensions, a distance ratio r has probability r^(m/2)."""
    if len(patients) <= _REFERENCE_NEIGHBOR + 1:
        return
    is_observed = ~np.isnan(quantiles)
    if quantiles.shape[1] >= _MIN_CENTERED_FEATURES:
        quantiles = quantiles - np.nanmean(quantiles, axis=1, keepdims=True)
    vectors = np.nan_to_num(quantiles)
    neighbors, distances = _find_neighbors(vectors)
    if not is_observed.all():
        neighbors, distances = _remeasure_on_observed(vectors, is_observed, neighbors)
    n_neighbors = distances.shape[1]
    growth = np.median(np.log(distances[:, -1] / distances[:, n_neighbors // 2 - 1]))
    half_dimension = min(math.log(2) / max(growth, 1e-9), quantiles.shape[1] / 2)
    for first, second, ratio in zip(*_find_close_pairs(neighbors, distances), strict=True):
        exponent = min(half_dimension, (is_observed[first] & is_observed[second]).sum() / 2)
        log_chance = math.log(len(patients) * n_neighbors) + exponent * math.log(ratio)
        yield _Match(patients[first], patients[second], ratio, log_chance)


def _remeasure_on_observed(
    vectors: Array, is_observed: Array, neighbors: Array
) -> tuple[Array, Array]:
    """Recompute the distances on the features that both rows have, and sort them again."""
    distances, squares = np.empty(neighbors.shape), vectors**2
    for rank, others in enumerate(neighbors.T):
        norms = (squares * is_observed[others]).sum(1) * (squares[others] * is_observed).sum(1)
        distances[:, rank] = 1 - np.vecdot(vectors, vectors[others]) / np.sqrt(norms + 1e-12)
    return _sort_neighbors(neighbors, distances)


def _match_discrete(patients: pd.Index, values: Array) -> Iterator[_Match]:
    """Match rows on their deviations from the median. Linked features, as on an arm, count once."""
    median = np.nanmedian(values, axis=0)
    calls = np.hstack([values > median, values < median]).astype(np.float32)
    calls = calls[:, calls.any(axis=0)]
    if calls.shape[1] > 1:
        correlation = np.corrcoef(calls, rowvar=False, dtype=np.float32)
        n_linked = (np.abs(correlation) >= _LINKED_CORRELATION).sum(axis=0)
        yield from _match_sparse(patients, sparse.csr_array(calls), calls.mean(0), 1 / n_linked)


def _match_sparse(
    patients: pd.Index, calls: sparse.csr_array, frequency: Array, weight: Array
) -> Iterator[_Match]:
    """Match rows of 0/1 calls. The chance of sharing a call is its frequency, scaled by burden."""
    used = np.flatnonzero(frequency)
    calls, frequency, weight = calls[:, used], frequency[used], weight[used]
    shape = len(used), _N_DIMENSIONS // 2
    signs = np.random.default_rng(0).integers(0, 2, shape, np.int8) * 2 - 1
    neighbors, distances = _find_neighbors(
        calls @ (signs * np.sqrt(weight, dtype=np.float32)[:, None])
    )
    burden = calls @ weight
    mean_burden, log_pairs = burden.mean(), math.log(math.comb(len(patients), 2))
    for first, second, ratio in zip(*_find_close_pairs(neighbors, distances), strict=True):
        one, other = (calls.indices[calls.indptr[i] : calls.indptr[i + 1]] for i in (first, second))
        shared = np.intersect1d(one, other, assume_unique=True)
        size, n_shared = max(burden[first], burden[second]), weight[shared].sum()
        probability = np.minimum(frequency[shared] * max(1, size / mean_burden), 1)
        log_subsets = (
            math.lgamma(size + 1) - math.lgamma(n_shared + 1) - math.lgamma(size - n_shared + 1)
        )
        log_chance = log_pairs + log_subsets + weight[shared] @ np.log(probability)
        yield _Match(patients[first], patients[second], ratio, log_chance)


def _find_neighbors(vectors: Array) -> tuple[Array, Array]:
    """Return the indices and cosine distances of each row's nearest rows, nearest first."""
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    n_neighbors, neighbors, distances = min(_N_NEIGHBORS, len(vectors) - 1), [], []
    for start in range(0, len(vectors), _BATCH_SIZE):
        similarity = vectors[start : start + _BATCH_SIZE] @ vectors.T
        np.fill_diagonal(similarity[:, start:], -2)
        nearest = np.argpartition(similarity, -n_neighbors, axis=1)[:, -n_neighbors:].copy()
        neighbors.append(nearest)
        distances.append(1 - np.take_along_axis(similarity, nearest, axis=1))
    return _sort_neighbors(np.vstack(neighbors), np.vstack(distances))


def _sort_neighbors(neighbors: Array, distances: Array) -> tuple[Array, Array]:
    order = np.argsort(distances, axis=1, kind="stable")
    distances = np.maximum(np.take_along_axis(distances, order, axis=1), _DISTANCE_RESOLUTION)
    return np.take_along_axis(neighbors, order, axis=1), distances


def _find_close_pairs(neighbors: Array, distances: Array) -> tuple[Array, Array, Array]:
    """Return both indices and the distance ratio of each near-identical pair."""
    reference, farthest = distances[:, _REFERENCE_NEIGHBOR - 1], distances[:, -1]
    # With many copies of a row, the reference neighbor is itself a copy.
    reference = np.where(reference <= _IDENTICAL_RATIO * farthest, farthest, reference)
    ratios = distances / np.minimum(reference[:, None], reference[neighbors])
    is_first = np.arange(len(neighbors))[:, None] < neighbors
    first, rank = np.nonzero((ratios <= _NEAR_IDENTICAL_RATIO) & is_first)
    return first, neighbors[first, rank], ratios[first, rank]
