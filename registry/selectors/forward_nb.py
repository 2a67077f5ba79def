"""Forward selection by the 10-fold accuracy of naive Bayes.

Every feature is evaluated at every step. Binary features and mostly zero counts are modeled as
Bernoulli, and all others as Gaussian.

Options
-------
k: Maximum number of features to select.
smoothing: Pseudocount of the Bernoulli likelihoods.
folds: Number of cross-validation folds for the accuracy.
patience: Stop after this many steps without a strict improvement, and keep the best step.
stop: "plateau", or "decline" to also stop at the first decrease in accuracy.
"""

from oncobench import selector, selectors


@selector(task="classification", sparse=True)
def build(
    k: int | None = None,
    smoothing: float = 1.0,
    folds: int = 10,
    patience: int = 5,
    stop: str = "plateau",
) -> selectors.ForwardNB:
    return selectors.ForwardNB(k, smoothing, folds, patience, stop)
