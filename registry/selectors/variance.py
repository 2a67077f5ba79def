"""Features ranked by variance, independently of the outcome.

Options
-------
k: Number of features to select. Tuned by default.
"""

from oncobench import selector, selectors


@selector(sparse=True)
def build(k: int | None = None) -> selectors.Variance:
    return selectors.Variance(k)
