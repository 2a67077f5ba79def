"""The multinomial naive Bayes log-ratio filter of the LUAD study."""

import numpy as np
from sklearn.utils import Tags, assert_all_finite

from oncobench.algorithms.selectors.base import BaseRanker, DiscreteSelector
from oncobench.algorithms.selectors.moments import check_all_values, compute_class_sums, is_count
from oncobench.algorithms.validation import check_positive_finite
from oncobench.arrays import Array
from oncobench.cohort.features import FeatureMatrix
from oncobench.errors import UnsuitableError


class NBRatio(DiscreteSelector, BaseRanker):
    """Selector that ranks count features by their multinomial naive Bayes log ratio.

    The score is the absolute log ratio between classes of the feature's smoothed fraction of the
    class's total count. With more than two classes it is the maximum over all pairs.

    Parameters
    ----------
    k : int, optional
        Number of features to keep. By default all are ranked and kept.
    smoothing : float, default=1.0
        Additive smoothing of the counts, > 0.
    """

    def __init__(self, k: int | None = None, smoothing: float = 1.0) -> None:
        self.k = k
        self.smoothing = smoothing

    def _score_features(self, X: FeatureMatrix, y: Array) -> Array:
        check_positive_finite("smoothing", self.smoothing)
        assert_all_finite(X, input_name="X")
        if not check_all_values(X, is_count):
            value_type = "Negative" if X.min() < 0 else "Continuous"
            raise UnsuitableError(
                f"{value_type} values in data: selector 'nb-ratio' requires count or binary "
                "features. Use 'anova' instead."
            )
        counts = compute_class_sums(X, y) + self.smoothing
        return np.ptp(np.log(counts / counts.sum(axis=1, keepdims=True)), axis=0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # scikit-learn expresses non-negative integer input as the combination of these tags.
        tags.input_tags.positive_only = tags.input_tags.categorical = True
        return tags
