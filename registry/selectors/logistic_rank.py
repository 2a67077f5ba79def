"""Features ranked by the leave-one-out error of univariate logistic regression.

Ties are broken by the likelihood of the fit.

Options
-------
k: Number of features to select. Tuned by default.
"""

from oncobench import selector, selectors


@selector(task="classification", sparse=True)
def build(k: int | None = None) -> selectors.LogisticRank:
    return selectors.LogisticRank(k)
