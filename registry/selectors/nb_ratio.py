"""Count features ranked by their naive Bayes log ratio between classes.

The model is multinomial, so the features must be counts or binary.

Options
-------
k: Number of features to select. Tuned by default.
smoothing: Pseudocount added to every count; 1 is Laplace smoothing.
"""

from oncobench import selector, selectors


@selector(task="classification", sparse=True)
def build(k: int | None = None, smoothing: float = 1.0) -> selectors.NBRatio:
    return selectors.NBRatio(k, smoothing)
