"""Decision trees, random forests and random survival forests."""

import math

import numpy as np
from numpy.typing import ArrayLike

from oncobench.algorithms.jit import compiled
from oncobench.algorithms.models.base import BaseClassifier, BaseModel, BaseSurvivalModel
from oncobench.algorithms.solvers.split_criteria import TreeTarget
from oncobench.algorithms.solvers.tree_builder import SortedFeatures, build_trees, find_leaves
from oncobench.algorithms.training_data import TrainingData
from oncobench.algorithms.validation import RandomStateLike, resolve_seed, validate_positive
from oncobench.arrays import Array


class _BaseForest(BaseModel):
    """Parameters, tree construction and leaf lookup shared by the tree models."""

    def __init__(
        self,
        n_estimators: int = 100,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        max_features: str | float | None = "sqrt",
        bootstrap: bool = True,
        random_state: RandomStateLike = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.random_state = random_state

    def _build_trees(self, data: TrainingData, target: TreeTarget) -> tuple[Array, Array]:
        """Build the trees and return the bootstrap counts and leaves, (n_trees, n_samples)."""
        n_samples, seed = len(data.y), resolve_seed(self.random_state)
        self.n_trees_ = math.ceil(validate_positive("n_estimators", self.n_estimators))
        max_depth = n_samples
        if self.max_depth is not None:
            max_depth = int(min(validate_positive("max_depth", self.max_depth), n_samples))
        min_samples_leaf = math.ceil(validate_positive("min_samples_leaf", self.min_samples_leaf))
        if self.bootstrap:
            weights = _draw_bootstrap_counts(self.n_trees_, n_samples, seed)
        else:
            weights = np.ones((self.n_trees_, n_samples))
        features = data.get_cached("sorted features", lambda: SortedFeatures.from_matrix(data.X))
        max_features = self._resolve_max_features()
        nodes, thresholds, leaves = build_trees(
            features, target, weights, max_features, max_depth, min_samples_leaf, seed
        )
        self.nodes_, self.thresholds_ = nodes.copy(), thresholds.copy()
        return weights, leaves

    def _resolve_max_features(self) -> int:
        max_features, n_features = self.max_features, self.n_features_in_
        if max_features is None or max_features == "sqrt":
            return n_features if max_features is None else math.isqrt(n_features)
        if isinstance(max_features, str) or not max_features > 0:
            raise ValueError(
                'max_features must be "sqrt", None, or a count or fraction > 0, '
                f"got max_features={max_features!r}."
            )
        count = max_features * n_features if isinstance(max_features, float) else max_features
        return max(1, int(count))

    def _find_leaves(self, X: ArrayLike) -> Array:
        X = self._validate_input(X)
        return find_leaves(self.nodes_, self.thresholds_, self.n_trees_, X)


class Forest(_BaseForest, BaseClassifier):
    """Random forest classifier, equivalent to scikit-learn's `RandomForestClassifier`.

    Parameters
    ----------
    n_estimators : int, default=100
        Number of trees.
    max_depth : int, optional
        Maximum tree depth. Unlimited by default.
    min_samples_leaf : int, default=1
        Minimum number of distinct samples in a leaf.
    max_features : "sqrt", int, float or None, default="sqrt"
        Features drawn at each node: the square root of their number, a count, a fraction or all.
    bootstrap : bool, default=True
        Whether each tree is fitted on a bootstrap sample.
    random_state : int, RandomState or None, default=None
        Seed of the random number generator.

    References
    ----------
    Breiman L. Random forests. Mach Learn. 2001;45(1):5–32.
    """

    def _fit(self, data: TrainingData) -> None:
        n_samples, n_classes = len(data.y), len(self.classes_)
        target = TreeTarget(
            n_classes,
            data.y.astype(np.uint32),
            np.empty(0),
            np.arange(n_samples),
            is_survival=False,
        )
        weights, leaves = self._build_trees(data, target)
        # Out-of-bag samples have leaf -1 and weight 0, so clipping the index adds nothing.
        flat_index = np.maximum(leaves, 0) + len(self.nodes_) * data.y
        flat_counts = np.bincount(flat_index.ravel(), weights.ravel(), n_classes * len(self.nodes_))
        counts = flat_counts.reshape(n_classes, -1)
        self.node_probabilities_ = counts / np.maximum(counts.sum(axis=0), 1)

    def predict_proba(self, X: ArrayLike) -> Array:
        """Predict class probabilities as the mean of the leaves' class frequencies.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Feature matrix.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Probabilities, in the order of `classes_`.
        """
        leaves = self._find_leaves(X)
        return self.node_probabilities_.take(leaves, axis=1).sum(axis=1).T / self.n_trees_


class Tree(Forest):
    """Decision tree classifier, equivalent to scikit-learn's `DecisionTreeClassifier`.

    Parameters
    ----------
    max_depth : int, optional
        Maximum tree depth. Unlimited by default.
    min_samples_leaf : int, default=1
        Minimum number of distinct samples in a leaf.
    random_state : int, RandomState or None, default=None
        Seed of the feature order, which breaks ties between splits.
    """

    n_estimators, max_features, bootstrap = 1, None, False

    def __init__(
        self,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        random_state: RandomStateLike = None,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state


class SurvivalForest(_BaseForest, BaseSurvivalModel):
    """Random survival forest, equivalent to scikit-survival's `RandomSurvivalForest`.

    The risk score is the leaves' mean cumulative hazard, summed over the event times. The survival
    function is the mean of their Kaplan–Meier curves, for which the model stores the time and the
    leaves of every training event.

    Parameters
    ----------
    n_estimators : int, default=100
        Number of trees.
    max_depth : int, optional
        Maximum tree depth. Unlimited by default.
    min_samples_leaf : int, default=1
        Minimum number of distinct samples in a leaf.
    max_features : "sqrt", int, float or None, default="sqrt"
        Features drawn at each node: the square root of their number, a count, a fraction or all.
    bootstrap : bool, default=True
        Whether each tree is fitted on a bootstrap sample.
    random_state : int, RandomState or None, default=None
        Seed of the random number generator.

    References
    ----------
    Ishwaran H, Kogalur UB, Blackstone EH, Lauer MS. Random survival forests. Ann Appl Stat.
        2008;2(3):841–860.
    """

    embeds_patients = True

    def _fit(self, data: TrainingData) -> None:
        event, time = data.y["event"], data.y["time"]
        times = np.unique(time[event])
        time_index = np.searchsorted(times, time, side="right").astype(np.uint32)
        # Processing tied events one at a time, before censorings, gives the Kaplan–Meier product.
        order = np.lexsort((~event, time_index))
        target = TreeTarget(0, time_index, event.astype(np.float64), order, is_survival=True)
        weights, leaves = self._build_trees(data, target)
        self.node_risks_, decrements = _compute_leaf_statistics(
            target, weights, leaves, len(self.nodes_), len(times)
        )
        events = order[event[order]]
        self.event_times_ = time[events]
        self.event_leaves_ = leaves.take(events, axis=1)
        self.survival_decrements_ = decrements.take(events, axis=1)

    def predict(self, X: ArrayLike) -> Array:
        leaves = self._find_leaves(X)
        return self.node_risks_[leaves].sum(axis=0) / self.n_trees_

    def predict_survival(self, X: ArrayLike, times: Array) -> Array:
        leaves = self._find_leaves(X)
        decrements = np.zeros((leaves.shape[1], len(self.event_times_) + 1))
        for sample_leaves, event_leaves, tree_decrements in zip(
            leaves, self.event_leaves_, self.survival_decrements_, strict=True
        ):
            decrements[:, 1:] += (sample_leaves[:, None] == event_leaves) * tree_decrements
        curves = np.maximum(1 - decrements.cumsum(axis=1) / self.n_trees_, 0)
        return curves[:, np.searchsorted(self.event_times_, times, side="right")]


def _draw_bootstrap_counts(n_trees: int, n_samples: int, seed: int) -> Array:
    """Return how often each tree draws each sample, shape (n_trees, n_samples)."""
    draws = np.random.default_rng(seed).integers(n_samples, size=(n_trees, n_samples))
    flat_index = draws + n_samples * np.arange(n_trees)[:, None]
    counts = np.bincount(flat_index.ravel(), minlength=n_trees * n_samples)
    return counts.reshape(n_trees, n_samples).astype(np.float64)


@compiled
def _compute_leaf_statistics(
    target: TreeTarget, weights: Array, leaves: Array, n_nodes: int, n_times: int
) -> tuple[Array, Array]:
    """Return each leaf's risk, and each event's survival decrement (n_trees, n_samples)."""
    risks, decrements = np.zeros(n_nodes), np.zeros(weights.shape)
    remaining_weight, at_risk, survival = np.zeros(n_nodes), np.zeros(n_nodes), np.ones(n_nodes)
    last_time_index = np.zeros(n_nodes, np.uint32)
    for tree in range(len(weights)):
        for i in target.order:
            remaining_weight[leaves[tree, i]] += weights[tree, i]
        for i in target.order:
            leaf, w, time_index = leaves[tree, i], weights[tree, i], target.label[i]
            if w and target.event[i]:
                if last_time_index[leaf] != time_index:
                    last_time_index[leaf], at_risk[leaf] = time_index, remaining_weight[leaf]
                risks[leaf] += w / at_risk[leaf] * (n_times - time_index + 1)
                decrements[tree, i] = survival[leaf] * w / remaining_weight[leaf]
                survival[leaf] -= decrements[tree, i]
            remaining_weight[leaf] -= w
    return risks, decrements
