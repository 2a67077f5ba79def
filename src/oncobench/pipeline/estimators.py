"""Seeding and fitting of plugin estimators."""

import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from oncobench.algorithms.training_data import TrainingData
from oncobench.arrays import Array
from oncobench.cohort import Columns
from oncobench.cohort.features import FeatureMatrix
from oncobench.plugins.configured import ConfiguredPlugin, get_parameters
from oncobench.protocols import Trial
from oncobench.tasks import derive_seed


class EstimatorFitter:
    """Creates and fits the seeded estimators of one model plugin.

    Parameters
    ----------
    model : ConfiguredPlugin
        The model plugin.
    task_kind : str
        Name of the task kind.
    seed : int
        Seed of the split, from which the model's seed is derived.

    Attributes
    ----------
    model_factory : ModelFactory
        Creates an estimator from a trial.
    seed : int
        The `random_state` of every estimator.
    raw : bool
        Whether the model takes unstandardized features.
    budget : float
        The model's fraction of the trials.
    has_parameters : bool
        Whether the search space has a parameter that is not pinned.
    fit_seconds : float
        Cumulative time inside the estimators' own fit methods.
    """

    def __init__(self, model: ConfiguredPlugin, task_kind: str, seed: int) -> None:
        self.model_factory = model.create_model_factory(task_kind)
        self.seed = derive_seed(seed, model.plugin.name)
        self.raw, self.budget = self.model_factory.factory.raw, self.model_factory.factory.budget
        self.fit_seconds = 0.0
        # The probe imports the plugin's libraries, so that they are seeded for later estimators.
        probe, self.has_parameters = self.model_factory.probe_model()
        set_random_state(probe, self.seed)

    def create_estimator(self, trial: Trial) -> Any:
        """Create an unfitted, seeded estimator.

        Parameters
        ----------
        trial : Trial
            Supplies the hyperparameters.

        Returns
        -------
        estimator
        """
        estimator = self.model_factory(trial)
        set_random_state(estimator, self.seed)
        return estimator

    def fit_estimators(self, trial: Trial, training_sets: Sequence[TrainingData]) -> list[Any]:
        """Fit one estimator per training set, all with the same hyperparameters.

        Parameters
        ----------
        trial : Trial
            Supplies the hyperparameters.
        training_sets : sequence of TrainingData

        Returns
        -------
        list of estimator
            In the order of `training_sets`.
        """
        first = self.create_estimator(trial)
        is_batched = hasattr(first, "fit_folds")
        estimators = [first]
        if not is_batched:
            estimators += [self.create_estimator(trial) for _ in training_sets[1:]]
        start_time = time.perf_counter()
        if is_batched:
            estimators = first.fit_folds(training_sets)
        else:
            # Other trials read these arrays, and a third-party estimator may modify its input.
            for estimator, data in zip(estimators, training_sets, strict=True):
                fit_with_columns(estimator, data.X.copy(), data.y.copy(), data.columns)
        self.fit_seconds += time.perf_counter() - start_time
        return estimators


def set_random_state(estimator: Any, seed: int) -> None:
    """Seed an estimator and limit it to one thread, in place.

    Parameters
    ----------
    estimator : object
        Its `random_state` and `n_jobs` parameters are set, including nested ones.
    seed : int
        Also seeds PyTorch's global generator, if PyTorch is imported.
    """
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
    if hasattr(estimator, "get_params"):
        for name, value in estimator.get_params().items():
            leaf_name = name.rpartition("__")[2]
            if leaf_name == "random_state":
                estimator.set_params(**{name: seed})
            elif leaf_name == "n_jobs" and value not in (None, 1):
                estimator.set_params(**{name: 1})


def fit_with_columns(estimator: Any, X: FeatureMatrix, y: Array, columns: Columns | None) -> None:
    """Fit an estimator in place, passing column metadata if its `fit` accepts it.

    Parameters
    ----------
    estimator : object
        A selector or model.
    X : ndarray or sparse array of shape (n_samples, n_features)
    y : ndarray of shape (n_samples,)
    columns : Columns or None
        Metadata of the columns of `X`.
    """
    accepts_columns = _has_columns_parameter(getattr(estimator.fit, "__func__", estimator.fit))
    estimator.fit(X, y, **({"columns": columns} if accepts_columns else {}))


@cache
def _has_columns_parameter(fit: Callable[..., object]) -> bool:
    return "columns" in get_parameters(fit)
