"""Forward selection by the 10-fold accuracy of a support vector machine.

Each step finds the best of all remaining features. A decision value of zero predicts the second
class.

Options
-------
k: Maximum number of features to select.
kernel: "linear" or "rbf".
C: Inverse regularization strength.
gamma: RBF kernel coefficient. The default is 1 / n_features.
standardise: Standardize the features. By default, unless all of them are binary.
exact: If false, screen more than 300 features with a linear approximation: faster, but inexact.
shortlist: Features that pass the screen, which it enables. By default max(100, 50,000 / n_samples).
folds: Number of cross-validation folds for the accuracy.
patience: Stop after this many steps without a strict improvement, and keep the best step.
stop: "plateau", or "decline" to also stop at the first decrease in accuracy.
"""

from oncobench import selector, selectors


@selector(task="classification", sparse=True)
def build(
    k: int | None = None,
    kernel: str = "linear",
    C: float = 1.0,
    gamma: float | None = None,
    standardise: bool | None = None,
    exact: bool | None = None,
    shortlist: int | None = None,
    folds: int = 10,
    patience: int = 5,
    stop: str = "plateau",
) -> selectors.ForwardSVM:
    return selectors.ForwardSVM(
        k, kernel, C, gamma, standardise, exact, shortlist, folds, patience, stop
    )
