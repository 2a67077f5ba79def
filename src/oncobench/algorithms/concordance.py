"""Weighted concordance in O(n log n): AUC, Harrell's C, Uno's C and time-dependent AUC."""

import numpy as np

from oncobench.algorithms.jit import compiled_strict
from oncobench.arrays import Array


def compute_concordance_index(
    event_time: Array, event_weight: Array, risk_score: Array, sample_weight: Array
) -> Array:
    """Compute the weighted concordance index for each row of `sample_weight`.

    A pair is comparable if one sample has an event before the other's time, or at the time at which
    the other is censored. Tied risk scores count 0.5.

    Parameters
    ----------
    event_time : ndarray of shape (n_samples,)
        Time of the event or of censoring.
    event_weight : ndarray of shape (n_samples,)
        0 for a censored sample. Otherwise an additional weight on the pairs in which this sample
        has the earlier event.
    risk_score : ndarray of shape (n_samples,)
        Predicted risk. A higher value predicts an earlier event.
    sample_weight : ndarray of shape (n_replicates, n_samples)
        Sample weights, such as bootstrap counts.

    Returns
    -------
    ndarray of shape (n_replicates,)
        Weighted fraction of concordant pairs, or NaN if no pair is comparable.

    References
    ----------
    Harrell FE Jr, Lee KL, Mark DB. Multivariable prognostic models. Stat Med. 1996;15(4):361–387.
    Uno H, Cai T, Pencina MJ, D'Agostino RB, Wei LJ. On the C-statistics for evaluating overall
        adequacy of risk prediction procedures with censored survival data. Stat Med.
        2011;30(10):1105–1117.
    """
    descending_order = np.lexsort((event_weight > 0, -event_time))
    rank = np.searchsorted(np.sort(risk_score), risk_score)
    return _count_concordant_pairs(
        event_time.astype(float), event_weight.astype(float), descending_order, rank, sample_weight
    )


@compiled_strict
def _count_concordant_pairs(
    event_time: Array, event_weight: Array, order: Array, rank: Array, sample_weight: Array
) -> Array:
    n_samples = len(event_time)
    concordance_index = np.empty(len(sample_weight))
    for replicate in range(len(sample_weight)):
        weight = sample_weight[replicate]
        # A Fenwick tree over risk ranks holds the samples that outlive the current one.
        fenwick_tree, weight_by_rank = np.zeros(n_samples + 1), np.zeros(n_samples)
        comparable_weight = concordant = comparable = 0.0
        n_inserted = 0
        for position in range(n_samples):
            i = order[position]
            if event_weight[i] == 0:
                continue
            while n_inserted < position and (
                event_time[order[n_inserted]] > event_time[i]
                or event_weight[order[n_inserted]] == 0
            ):
                j = order[n_inserted]
                comparable_weight += weight[j]
                weight_by_rank[rank[j]] += weight[j]
                node = rank[j] + 1
                while node <= n_samples:
                    fenwick_tree[node] += weight[j]
                    node += node & -node
                n_inserted += 1
            lower_risk_weight, node = 0.5 * weight_by_rank[rank[i]], rank[i]
            while node > 0:
                lower_risk_weight += fenwick_tree[node]
                node -= node & -node
            concordant += weight[i] * event_weight[i] * lower_risk_weight
            comparable += weight[i] * event_weight[i] * comparable_weight
        concordance_index[replicate] = concordant / comparable if comparable > 0 else np.nan
    return concordance_index
