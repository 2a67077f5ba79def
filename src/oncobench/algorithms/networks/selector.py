"""Feature selection by the path strengths of a trained gene network."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import StandardScaler

from oncobench.algorithms.networks.gene_net import GeneGroups, GeneNet
from oncobench.algorithms.networks.parameters import RandomStateLike
from oncobench.algorithms.selectors.base import BaseSelector, argsort_top_k
from oncobench.cohort import Columns
from oncobench.cohort.features import FeatureMatrix, to_dense


class GeneNetRanker(BaseSelector):
    """Rank features by their path strengths in a `GeneNet` trained on standardized features.

    Parameters
    ----------
    k : int, optional
        Number of features to select. By default all features are ranked.
    hidden, decay, epochs, bootstrap, groups, random_state
        See `GeneNet`.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Maximum absolute path strength over the classes.
    order_ : ndarray of shape (n_selected,)
        Selected feature indices by descending score. Ties are broken by the lower index.
    """

    def __init__(
        self,
        k: int | None = None,
        *,
        hidden: int = GeneNet.hidden,
        decay: float = GeneNet.decay,
        epochs: int = GeneNet.epochs,
        bootstrap: int = 0,
        groups: GeneGroups | None = None,
        random_state: RandomStateLike = 0,
    ) -> None:
        self.k = k
        self.hidden = hidden
        self.decay = decay
        self.epochs = epochs
        self.bootstrap = bootstrap
        self.groups = groups
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike | FeatureMatrix,
        y: ArrayLike | None = None,
        columns: Columns | None = None,
    ) -> Self:
        """Train the network and rank the features.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Unscaled features.
        y : array-like of shape (n_samples,)
            Class labels.
        columns : Columns, optional
            Feature metadata. Its genes take precedence over `groups`.

        Returns
        -------
        self
        """
        X, y = self._check_training(X, y)
        parameters = {name: value for name, value in self.get_params().items() if name != "k"}
        X_scaled = StandardScaler().fit_transform(np.asarray(to_dense(X)))
        strengths = GeneNet(**parameters).fit(X_scaled, y, columns).compute_path_strengths()
        # The weights of a constant feature reflect only their initialization.
        self.scores_ = np.abs(strengths).max(axis=1) * (np.ptp(X_scaled, axis=0) > 0)
        self.order_ = argsort_top_k(self.scores_, self.k)
        return self
