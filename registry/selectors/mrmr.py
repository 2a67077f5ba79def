"""Minimum-redundancy maximum-relevance selection (mRMR).

For binary features, the criterion is the mutual information with the class minus the mean mutual
information with the selected features. Otherwise it is the F statistic divided by the mean absolute
correlation. For survival tasks, relevance is the Cox score statistic.

Options
-------
k: Number of features to select. Tuned by default.
"""

from oncobench import selector, selectors


@selector(sparse=True)
def build(k: int | None = None) -> selectors.MRMR:
    return selectors.MRMR(k)
