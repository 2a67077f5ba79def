"""Features ranked by the univariate Cox score test.

For a gene with fewer than ten carriers, the permutation variance is a lower bound on the score's
variance. Otherwise the private mutations of one patient with an early event would rank first.

Options
-------
k: Number of features to select. Tuned by default.
"""

from oncobench import selector, selectors


@selector(task="survival", sparse=True)
def build(k: int | None = None) -> selectors.CoxScore:
    return selectors.CoxScore(k)
