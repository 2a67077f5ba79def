"""Naive Bayes: Bernoulli, multinomial or Gaussian, by each feature's kind.

`alpha` is the pseudocount of binary and count features. `naive-bayes:alpha=1` is Laplace smoothing.
"""

from typing import TYPE_CHECKING

from oncobench import estimators, model

if TYPE_CHECKING:
    from optuna import Trial


@model(task="classification", raw=True)
def build(trial: Trial) -> estimators.NaiveBayes:
    return estimators.NaiveBayes(alpha=trial.suggest_float("alpha", 0.01, 10, log=True))
