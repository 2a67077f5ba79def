"""A classifier whose first layer has one node per gene."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from oncobench.algorithms.networks.mlp import MLP
from oncobench.algorithms.training_data import TrainingData
from oncobench.arrays import Array
from oncobench.errors import InputError

type GeneGroups = Sequence[str | int | None] | Array


@dataclass(kw_only=True, eq=False, repr=False)
class GeneNet(MLP):
    """`MLP` preceded by a sparse layer in which each gene's features connect to one node.

    Parameters
    ----------
    activation : {"relu", "sigmoid", "tanh"}, default="tanh"
        Activation function of the gene layer and the hidden layers.
    decay : float, default=0.06
        L2 penalty. See `NetworkParameters`.
    groups : array-like of shape (n_features,), optional
        Gene of each feature, used if `fit` is called without `columns`. A feature whose gene is ""
        or None, such as a clinical covariate, has a separate node. By default every feature has.
    hidden, layers, optimizer, rate, epochs, init, precision, random_state
        See `NetworkParameters`.
    batch, bootstrap, restarts
        See `MLP`.

    Attributes
    ----------
    names_, genes_ : ndarray of shape (n_features,)
        Name and gene of each feature.
    nodes_ : ndarray of shape (n_features,)
        Index of each feature's node in the gene layer.

    References
    ----------
    Kuo, "Mutation Profile to Predict Tumor Stage in Lung Adenocarcinoma".
    """

    activation: str = "tanh"
    decay: float = 0.06
    groups: GeneGroups | None = None

    def compute_path_strengths(self) -> Array:
        """Compute Olden and Jackson's connection weights, averaged over the ensemble members.

        A strength is the sum, over all paths from a feature to a class, of the product of the
        weights on the path.

        Returns
        -------
        ndarray of shape (n_features, n_classes)
            Positive if increasing the feature increases the class's logit relative to the others.
        """
        check_is_fitted(self)
        node_to_class = (self._compute_hidden_strengths() @ self.weights_[1])[:, :, self.nodes_]
        return (self.weights_[0] * node_to_class).mean(axis=0).T

    def explain(self, top: int = 20) -> dict[str, list[dict[str, object]]]:
        """List the features with the largest absolute path strength.

        Parameters
        ----------
        top : int, default=20
            Maximum number of features.

        Returns
        -------
        dict
            The table "paths", with one row per feature in descending order of `strength`. `class`
            is the class that the feature affects most, or the second class of a binary task.
            `member` and `hidden` index the ensemble member and hidden unit that contribute most.
            The other keys are `gene`, `column` and `direction` ("raises" or "lowers").
        """
        strengths = self.compute_path_strengths()
        if len(self.classes_) == 2:
            strengths[:, 0] = 0
        top_indices = np.argsort(-np.abs(strengths).max(axis=1), kind="stable")[:top]
        return {"paths": [self._describe_path(index, strengths[index]) for index in top_indices]}

    def _describe_path(self, feature_index: int, strengths: Array) -> dict[str, object]:
        class_index, node = np.abs(strengths).argmax(), self.nodes_[feature_index]
        strength = strengths[class_index]
        feature_to_hidden = self.weights_[0][:, :, feature_index] * self.weights_[1][:, :, node]
        hidden_to_class = self._compute_hidden_strengths()[:, class_index]
        contributions = feature_to_hidden * hidden_to_class * np.sign(strength)
        member, hidden = np.unravel_index(contributions.argmax(), contributions.shape)
        return {
            "gene": str(self.genes_[feature_index]),
            "column": str(self.names_[feature_index]),
            "member": int(member),
            "hidden": int(hidden),
            "class": self.classes_.tolist()[class_index],
            "strength": float(abs(strength)),
            "direction": "raises" if strength > 0 else "lowers",
        }

    def _compute_hidden_strengths(self) -> Array:
        """Return the first hidden layer's path strengths, shape (n_members, n_classes, hidden)."""
        product = self.weights_[2]
        for weight in self.weights_[3:]:
            product = weight @ product
        # Softmax is invariant to a shift of all logits, so center over the classes.
        return product - product.mean(axis=1, keepdims=True)

    def _get_node_indices(self) -> Array:
        return self.nodes_

    def _fit_many(self, models: Sequence[Self], folds: Sequence[TrainingData]) -> None:
        for model, fold in zip(models, folds, strict=True):
            model._set_feature_metadata(fold)
        super()._fit_many(models, folds)

    def _set_feature_metadata(self, fold: TrainingData) -> None:
        n_features = fold.X.shape[1]
        if fold.columns is not None:
            names, genes = fold.columns.name, fold.columns.gene
        else:
            default_names = np.array([f"x{index}" for index in range(n_features)])
            names = getattr(self, "feature_names_in_", default_names)
            genes = np.asarray([""] * n_features if self.groups is None else self.groups, object)
        genes = np.where(pd.isna(genes), "", np.asarray(genes, dtype=str))
        self.names_, self.genes_ = np.asarray(names, dtype=str), genes
        if self.genes_.shape != (n_features,):
            raise InputError(
                f"X has {n_features} features, but groups has {self.genes_.size} entries. "
                'Pass one gene per feature, with "" for a feature that has no gene.'
            )
        self.nodes_: Array = _assign_nodes(self.genes_)


def _assign_nodes(genes: Array) -> Array:
    """Return each feature's node index. Nodes are numbered in order of first appearance."""
    codes = np.unique(genes, return_inverse=True)[1]
    return pd.factorize(np.where(genes == "", -1 - np.arange(len(genes)), codes))[0]
