"""Features ranked by the ANOVA F statistic.

Options
-------
k: Number of features to select. Tuned by default.
"""

from oncobench import selector, selectors


@selector(task="classification", sparse=True)
def build(k: int | None = None) -> selectors.Anova:
    return selectors.Anova(k)
