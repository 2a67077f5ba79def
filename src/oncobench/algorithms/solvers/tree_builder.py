"""Decision tree construction with the Gini or the log-rank criterion.

Splits are exact, as in scikit-learn and scikit-survival. Each feature is sorted once, and the split
search visits only the samples above the feature's minimum, which for a rare mutation are its few
carriers.
"""

from typing import NamedTuple, Self

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros  # Private API; see test_tree_builder.py.

from oncobench.algorithms.jit import compiled, inlined
from oncobench.algorithms.solvers.split_criteria import (
    TreeTarget,
    compute_node_statistics,
    find_gini_split,
    find_log_rank_split,
)
from oncobench.arrays import Array

LEAF = -1


class SortedFeatures(NamedTuple):
    """Features presorted in descending order.

    Attributes
    ----------
    values : ndarray of shape (n_features, n_samples)
        Sorted values.
    sample_index : ndarray of shape (n_features, n_samples)
        Sample at each sorted position.
    position : ndarray of shape (n_features, n_samples)
        Sorted position of each sample.
    n_above_min : ndarray of shape (n_features,)
        Number of samples above the feature's minimum.
    """

    values: Array
    sample_index: Array
    position: Array
    n_above_min: Array

    @classmethod
    def from_matrix(cls, X: Array) -> Self:
        """Sort every feature of a matrix.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            Feature matrix.

        Returns
        -------
        SortedFeatures
            The sorted features.
        """
        negated = np.negative(X.T, order="C")
        sample_index = negated.argsort(axis=1)
        flat_index = sample_index + len(X) * np.arange(len(negated))[:, None]
        values, position = -negated.take(flat_index), np.empty(flat_index.shape, np.uint32)
        position.reshape(-1)[flat_index] = np.arange(len(X), dtype=np.uint32)
        return cls(
            values, sample_index.astype(np.uint32), position, (values > values[:, -1:]).sum(1)
        )


class _TreeBuffers(NamedTuple):
    """Buffers that every node reuses. `feature_order` is shuffled as features are drawn."""

    feature_order: Array
    positions: Array
    bitset: Array
    workspace: Array


@compiled
def build_trees(
    features: SortedFeatures,
    target: TreeTarget,
    weights: Array,
    max_features: int,
    max_depth: int,
    min_samples_leaf: int,
    seed: int,
) -> tuple[Array, Array, Array]:
    """Build one tree per row of `weights`.

    Parameters
    ----------
    features : SortedFeatures
        Presorted training features.
    target : TreeTarget
        Encoded outcome.
    weights : ndarray of shape (n_trees, n_samples)
        Bootstrap count of each sample in each tree.
    max_features : int
        Number of features drawn at each node.
    max_depth : int
        Maximum depth.
    min_samples_leaf : int
        Minimum number of distinct samples in a leaf.
    seed : int
        Seed for drawing features.

    Returns
    -------
    nodes : ndarray of shape (n_nodes, 2)
        Split feature and first child of each node, both `LEAF` for a leaf. Node t is the root of
        tree t.
    thresholds : ndarray of shape (n_nodes,)
        Values above the threshold go to the second child, which follows the first.
    leaves : ndarray of shape (n_trees, n_samples)
        Leaf of each in-bag sample, or `LEAF` for an out-of-bag sample.
    """
    np.random.seed(seed)
    n_trees, n_samples = weights.shape
    nodes = np.empty((2 * n_samples * n_trees, 2), np.int32)
    thresholds = np.empty(2 * n_samples * n_trees)
    leaves, n_nodes = np.empty((n_trees, n_samples), np.int32), n_trees
    rows, upper_buffer = np.empty(n_samples, np.uint32), np.empty(n_samples, np.uint32)
    stack = np.empty((n_samples + 1, 4), np.intp)
    buffers = _TreeBuffers(
        np.arange(len(features.n_above_min)),
        np.empty(n_samples + 1, np.uint32),
        np.zeros(n_samples // 64 + 1, np.uint64),
        np.empty((5, n_samples + target.n_classes)),
    )
    for tree in range(n_trees):
        weight, sample_node, n_in_bag = weights[tree], leaves[tree], 0
        for i in target.order:
            sample_node[i], rows[n_in_bag] = tree if weight[i] else LEAF, i
            n_in_bag += weight[i] > 0
        stack_size = _push_node(stack, 0, tree, 0, n_in_bag, 0)
        while stack_size:
            stack_size -= 1
            node, start, stop, depth = stack[stack_size]
            nodes[node, 0], nodes[node, 1], thresholds[node] = LEAF, LEAF, 0.0
            node_samples = rows[start:stop]
            if depth >= max_depth or len(node_samples) < 2 * min_samples_leaf:
                continue
            if not compute_node_statistics(target, weight, node_samples, buffers.workspace):
                continue
            feature, upper_position, lower_position = _find_best_split(
                features,
                target,
                weight,
                node_samples,
                sample_node,
                max_features,
                min_samples_leaf,
                buffers,
            )
            if feature == LEAF:
                continue
            nodes[node, 0], nodes[node, 1] = feature, n_nodes
            thresholds[node] = _compute_threshold(
                features.values[feature, upper_position], features.values[feature, lower_position]
            )
            middle = start + _partition_samples(
                node_samples,
                features.position[feature],
                upper_position,
                sample_node,
                n_nodes,
                upper_buffer,
            )
            stack_size = _push_node(stack, stack_size, n_nodes, start, middle, depth + 1)
            stack_size = _push_node(stack, stack_size, n_nodes + 1, middle, stop, depth + 1)
            n_nodes += 2
    return nodes[:n_nodes], thresholds[:n_nodes], leaves


@compiled
def _find_best_split(
    features: SortedFeatures,
    target: TreeTarget,
    weight: Array,
    node_samples: Array,
    sample_node: Array,
    max_features: int,
    min_samples_leaf: int,
    buffers: _TreeBuffers,
) -> tuple[int, int, int]:
    """Return the best feature, or `LEAF`, and the sorted positions around its threshold."""
    values, sample_index = features.values, features.sample_index
    feature_order, positions, bitset, workspace = buffers
    best_score, best_split, found_nonconstant = 0.0, (LEAF, 0, 0), False
    for draw in range(len(feature_order)):
        # As in scikit-learn, continue past max_features until a feature is not constant.
        if draw >= max_features and found_nonconstant:
            break
        swap_index = draw + int(np.random.random() * (len(feature_order) - draw))
        feature = feature_order[swap_index]
        feature_order[swap_index], feature_order[draw] = feature_order[draw], feature
        count = _find_positions_above_min(
            features, feature, node_samples, sample_node, bitset, positions
        )
        last_position = positions[min(count, len(node_samples) - 1)]
        if values[feature, positions[0]] == values[feature, last_position]:
            continue
        found_nonconstant, max_upper = True, min(count, len(node_samples) - min_samples_leaf)
        if max_upper < min_samples_leaf:
            continue
        if target.is_survival:
            score, index = find_log_rank_split(
                values,
                sample_index,
                feature,
                positions,
                min_samples_leaf,
                max_upper,
                weight,
                workspace,
            )
        else:
            score, index = find_gini_split(
                values,
                sample_index,
                feature,
                positions,
                min_samples_leaf,
                max_upper,
                target,
                weight,
                workspace,
            )
        if score > best_score:
            best_score = score
            best_split = (feature, int(positions[index]), int(positions[index + 1]))
    return best_split


@compiled
def _push_node(stack: Array, size: int, node: int, start: int, stop: int, depth: int) -> int:
    stack[size, 0], stack[size, 1], stack[size, 2], stack[size, 3] = node, start, stop, depth
    return size + 1


@compiled
def _compute_threshold(high: float, low: float) -> float:
    middle = (high + low) / 2
    return middle if middle < high else low


@inlined
def _find_positions_above_min(
    features: SortedFeatures,
    feature: int,
    node_samples: Array,
    sample_node: Array,
    bitset: Array,
    positions: Array,
) -> int:
    """Write the sorted positions of the node's samples above the minimum, and return their count.

    One position of the minimum value is appended to `positions` as a sentinel.
    """
    n_above_min, node, count = features.n_above_min[feature], sample_node[node_samples[0]], 0
    if n_above_min < 3 * len(node_samples):
        for index in range(n_above_min):
            positions[count] = index
            count += sample_node[features.sample_index[feature, index]] == node
    else:
        # Sort without comparisons: set one bit per position, then read the bits in order.
        for i in node_samples:
            index = features.position[feature, i]
            bitset[index >> 6] |= np.uint64(index < n_above_min) << np.uint64(index & 63)
        for word in range(len(bitset)):
            remaining_bits, bitset[word] = bitset[word], 0
            while remaining_bits:
                positions[count] = 64 * word + np.intp(trailing_zeros(remaining_bits))
                count += 1
                remaining_bits &= remaining_bits - np.uint64(1)
    positions[count] = n_above_min
    return count


@compiled
def _partition_samples(
    node_samples: Array,
    position: Array,
    upper_position: int,
    sample_node: Array,
    child: int,
    upper_buffer: Array,
) -> int:
    """Stably move the first child's samples to the front and return their count."""
    n_lower = n_upper = 0
    for i in node_samples:
        is_upper = position[i] <= upper_position
        sample_node[i], node_samples[n_lower], upper_buffer[n_upper] = child + is_upper, i, i
        n_lower, n_upper = n_lower + 1 - is_upper, n_upper + is_upper
    for t in range(n_upper):
        node_samples[n_lower + t] = upper_buffer[t]
    return n_lower


@compiled
def find_leaves(nodes: Array, thresholds: Array, n_trees: int, X: Array) -> Array:
    """Return each sample's leaf in each tree.

    Parameters
    ----------
    nodes, thresholds : ndarray
        Results of `build_trees`.
    n_trees : int
        Number of trees.
    X : ndarray of shape (n_samples, n_features)
        Feature matrix.

    Returns
    -------
    ndarray of shape (n_trees, n_samples)
        Node indices.
    """
    leaves = np.empty((n_trees, len(X)), np.intp)
    for tree in range(n_trees):
        for i in range(len(X)):
            node = tree
            while nodes[node, 0] != LEAF:
                node = nodes[node, 1] + (X[i, nodes[node, 0]] > thresholds[node])
            leaves[tree, i] = node
    return leaves
