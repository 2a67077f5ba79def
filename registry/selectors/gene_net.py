"""Features ranked by their path strength in a trained gene network (torch).

Options
-------
k: Number of features to select. Tuned by default.
hidden: Number of hidden units.
decay: L2 penalty.
epochs: Number of passes over the training set.
bootstrap: Number of networks to average, each trained on a bootstrap resample; 0 trains one on all
    patients.
"""

from oncobench import selector, selectors


@selector(task="classification")
def build(
    k: int | None = None,
    hidden: int = 16,
    decay: float = 0.06,
    epochs: int = 60,
    bootstrap: int = 0,
) -> selectors.GeneNetRanker:
    return selectors.GeneNetRanker(
        k, hidden=hidden, decay=decay, epochs=epochs, bootstrap=bootstrap
    )
