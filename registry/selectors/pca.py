"""Principal components of the standardized features.

Options
-------
k: Number of components. Tuned if neither `k` nor `variance` is set.
variance: Keep the fewest components that explain this fraction of the variance, such as 0.9.
"""

from oncobench import selector, selectors


@selector(sparse=True)
def build(k: int | None = None, variance: float | None = None) -> selectors.PCA:
    return selectors.PCA(k, variance)
