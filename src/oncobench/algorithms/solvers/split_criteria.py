"""Gini and log-rank criteria for splitting one node of a tree on one feature.

Both move samples to the upper child in descending order of value and update the score
incrementally. Among tied splits the lowest threshold is chosen, as in scikit-learn.
"""

from typing import NamedTuple

from oncobench.algorithms.jit import compiled, inlined
from oncobench.arrays import Array


class TreeTarget(NamedTuple):
    """Outcome encoded for the tree builder.

    Attributes
    ----------
    n_classes : int
        Number of classes, or 0 for survival.
    label : ndarray of shape (n_samples,)
        Class index or, for survival, the number of event times at which the sample is at risk.
    event : ndarray of shape (n_samples,)
        Event indicators. Empty for classification.
    order : ndarray of shape (n_samples,)
        Sample indices. For survival they are sorted by `label`.
    is_survival : bool
        Selects the log-rank criterion instead of the Gini criterion.
    """

    n_classes: int
    label: Array
    event: Array
    order: Array
    is_survival: bool


@compiled
def compute_node_statistics(
    target: TreeTarget, weight: Array, node_samples: Array, workspace: Array
) -> bool:
    """Compute the statistics of a node that the split criterion reads.

    Parameters
    ----------
    target : TreeTarget
        Encoded outcome.
    weight : ndarray of shape (n_samples,)
        Sample weights.
    node_samples : ndarray
        Indices of the node's samples, in `target.order`.
    workspace : ndarray of shape (5, n_samples + n_classes)
        Its first rows are overwritten with the statistics.

    Returns
    -------
    bool
        False if the node is pure, or has zero log-rank variance.
    """
    if target.is_survival:
        return _compute_log_rank_statistics(target, weight, node_samples, workspace)
    for k in range(target.n_classes):
        workspace[0, k] = 0.0
    total = 0.0
    for i in node_samples:
        workspace[0, target.label[i]] += weight[i]
        total += weight[i]
    return workspace[0, target.label[node_samples[0]]] < total


@inlined
def find_gini_split(
    values: Array,
    sample_index: Array,
    feature: int,
    positions: Array,
    min_upper: int,
    max_upper: int,
    target: TreeTarget,
    weight: Array,
    workspace: Array,
) -> tuple[float, int]:
    """Find the split of one feature with the lowest weighted Gini impurity.

    Parameters
    ----------
    values, sample_index : ndarray of shape (n_features, n_samples)
        Fields of `SortedFeatures`.
    feature : int
        Index of the feature to split.
    positions : ndarray
        Ascending positions of the node's samples in the sorted feature.
    min_upper, max_upper : int
        Bounds on the number of samples above the threshold.
    target : TreeTarget
        Encoded class labels.
    weight : ndarray of shape (n_samples,)
        Sample weights.
    workspace : ndarray
        Filled by `compute_node_statistics`. Its other rows are overwritten.

    Returns
    -------
    score : float
        Score of the best split, or 0 if no split is valid.
    index : int
        Index in `positions` of the last sample above the threshold.
    """
    upper = lower = upper_squares = lower_squares = 0.0
    for k in range(target.n_classes):
        workspace[1, k] = 0.0
        lower += workspace[0, k]
        lower_squares += workspace[0, k] * workspace[0, k]
    best_score, best_index = 0.0, 0
    for t in range(max_upper):
        i = sample_index[feature, positions[t]]
        k, w = target.label[i], weight[i]
        upper_class_weight = workspace[1, k]
        workspace[1, k] = upper_class_weight + w
        upper_squares += w * (w + 2.0 * upper_class_weight)
        lower_squares += w * (w - 2.0 * (workspace[0, k] - upper_class_weight))
        upper, lower = upper + w, lower - w
        score = (upper_squares * lower + lower_squares * upper) / (upper * lower)
        is_distinct = values[feature, positions[t]] > values[feature, positions[t + 1]]
        if (score >= best_score) & (t + 1 >= min_upper) & is_distinct:
            best_score, best_index = score, t
    return best_score, best_index


@compiled
def _compute_log_rank_statistics(
    target: TreeTarget, weight: Array, node_samples: Array, workspace: Array
) -> bool:
    """Store each sample's martingale residual and its terms of the log-rank variance.

    With Y samples at risk and d events at a time, and U of the Y in the upper child, the variance
    is the sum of c U (Y - U), where c = d (Y - d) / (Y² (Y - 1)). The cumulative sums of c Y and of
    c give the contribution of each sample and of each pair.
    """
    at_risk = hazard = linear_term = pair_term = 0.0
    for i in node_samples:
        at_risk += weight[i]
    start = 0
    while start < len(node_samples):
        stop, n_events, n_removed = start, 0.0, 0.0
        while (
            stop < len(node_samples)
            and target.label[node_samples[stop]] == target.label[node_samples[start]]
        ):
            n_events += weight[node_samples[stop]] * target.event[node_samples[stop]]
            n_removed += weight[node_samples[stop]]
            stop += 1
        hazard += n_events / at_risk
        c = n_events * (at_risk - n_events) / (at_risk * at_risk * max(at_risk - 1.0, 1.0))
        linear_term, pair_term = linear_term + c * at_risk, pair_term + c
        for i in node_samples[start:stop]:
            workspace[0, i] = target.event[i] - hazard
            workspace[1, i] = linear_term
            workspace[2, i] = pair_term
        start, at_risk = stop, at_risk - n_removed
    return pair_term > 0.0


@inlined
def find_log_rank_split(
    values: Array,
    sample_index: Array,
    feature: int,
    positions: Array,
    min_upper: int,
    max_upper: int,
    weight: Array,
    workspace: Array,
) -> tuple[float, int]:
    """Find the split of one feature with the highest log-rank statistic.

    Parameters
    ----------
    values, sample_index : ndarray of shape (n_features, n_samples)
        Fields of `SortedFeatures`.
    feature : int
        Index of the feature to split.
    positions : ndarray
        Ascending positions of the node's samples in the sorted feature.
    min_upper, max_upper : int
        Bounds on the number of samples above the threshold.
    weight : ndarray of shape (n_samples,)
        Sample weights.
    workspace : ndarray
        Filled by `compute_node_statistics`. Its other rows are overwritten.

    Returns
    -------
    score : float
        Score of the best split, or 0 if no split is valid.
    index : int
        Index in `positions` of the last sample above the threshold.
    """
    excess = variance = best_score = 0.0
    best_index = 0
    for t in range(max_upper):
        i = sample_index[feature, positions[t]]
        w, pair_term, cross_term = weight[i], workspace[2, i], 0.0
        for s in range(t):
            other_term = workspace[3, s]
            cross_term += workspace[4, s] * (other_term if other_term < pair_term else pair_term)
        workspace[3, t], workspace[4, t] = pair_term, w
        excess += w * workspace[0, i]
        variance += w * (workspace[1, i] - w * pair_term - 2.0 * cross_term)
        score = excess * excess / variance
        is_distinct = values[feature, positions[t]] > values[feature, positions[t + 1]]
        if (score >= best_score) & (t + 1 >= min_upper) & is_distinct & (variance > 1e-9):
            best_score, best_index = score, t
    return best_score, best_index
