"""Gradient-boosted trees through XGBoost's native API, on one thread."""

import ctypes
import json
from weakref import WeakKeyDictionary

import numpy as np
import xgboost
from numpy.typing import ArrayLike
from xgboost._c_api import _LIB, _check_call  # Private API; see test_boosting.py.

from oncobench.algorithms.models.base import BaseModel, LogOddsClassifier, ProportionalHazardsModel
from oncobench.algorithms.solvers.likelihood import (
    LikelihoodTarget,
    compute_cox_derivatives,
    encode_survival_target,
)
from oncobench.algorithms.survival import argsort_survival_samples
from oncobench.algorithms.training_data import TrainingData
from oncobench.algorithms.validation import RandomStateLike, resolve_seed, validate_positive
from oncobench.arrays import Array

# A model stores its booster as bytes so that it can be saved. This cache avoids parsing them again.
_BOOSTER_CACHE = WeakKeyDictionary[BaseModel, tuple[Array, xgboost.Booster]]()
_PREDICT_MARGIN = (
    b'{"type": 1, "training": true, "iteration_begin": 0, "iteration_end": 0, '
    b'"strict_shape": false}'
)


class _UncheckedBooster(xgboost.Booster):
    def _assign_dmatrix_features(self, data: xgboost.DMatrix) -> None:
        """Skip the feature name check, which takes a quarter of each boosting round."""


class _BaseXGBoost(BaseModel):
    """Parameters, training and prediction shared by `XGBoost` and `XGBoostCox`."""

    def __init__(
        self,
        n_estimators: int = 50,
        learning_rate: float = 0.1,
        max_depth: int = 3,
        min_child_weight: float = 1.0,
        colsample_bytree: float = 1.0,
        max_bin: int = 32,
        random_state: RandomStateLike = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.min_child_weight = min_child_weight
        self.colsample_bytree = colsample_bytree
        self.max_bin = max_bin
        self.random_state = random_state

    def _train_booster(
        self,
        dmatrix: xgboost.DMatrix,
        cox_target: LikelihoodTarget | None = None,
        **objective: str | int,
    ) -> None:
        """Set `booster_`. With `cox_target`, Breslow's gradient replaces that of `objective`."""
        params = {
            "learning_rate": self.learning_rate,
            "max_depth": self.max_depth,
            "min_child_weight": self.min_child_weight,
            "colsample_bytree": self.colsample_bytree,
            "max_bin": self.max_bin,
            "seed": resolve_seed(self.random_state),
            "nthread": 1,
        }
        booster = _UncheckedBooster(params | objective, [dmatrix])
        n_rounds = int(validate_positive("n_estimators", self.n_estimators))
        if cox_target is None:
            for iteration in range(n_rounds):
                booster.update(dmatrix, iteration)
        else:
            _boost_breslow(booster, dmatrix, cox_target, n_rounds)
        self.booster_ = np.frombuffer(booster.save_raw("ubj"), dtype=np.uint8)
        _BOOSTER_CACHE[self] = self.booster_, booster

    def _compute_scores(self, X: Array) -> Array:
        serialized, booster = _BOOSTER_CACHE.get(self, (None, None))
        if booster is None or serialized is not self.booster_:
            booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(self.booster_))
        margins = booster.inplace_predict(X, predict_type="margin", validate_features=False)
        return margins.astype(np.float64).reshape(len(X), -1)


class XGBoost(_BaseXGBoost, LogOddsClassifier):
    """Gradient-boosted tree classifier that minimizes the log loss.

    Parameters
    ----------
    n_estimators : int, default=50
        Number of boosting rounds.
    learning_rate : float, default=0.1
        Shrinkage of each tree.
    max_depth : int, default=3
        Maximum tree depth.
    min_child_weight : float, default=1.0
        Minimum sum of Hessians in a child.
    colsample_bytree : float, default=1.0
        Fraction of the features drawn for each tree.
    max_bin : int, default=32
        Maximum number of histogram bins per feature.
    random_state : int, RandomState or None, default=None
        Seed for drawing features.

    Attributes
    ----------
    booster_ : ndarray of uint8
        The booster in XGBoost's UBJSON format.

    References
    ----------
    Chen T, Guestrin C. XGBoost: a scalable tree boosting system. Proc 22nd ACM SIGKDD.
        2016:785–794.
    """

    def _fit(self, data: TrainingData) -> None:
        dmatrix = data.get_cached(
            f"xgboost {self.max_bin}", lambda: xgboost.DMatrix(data.X, data.y, nthread=1)
        )
        if len(self.classes_) == 2:
            self._train_booster(dmatrix, objective="binary:logistic")
        else:
            self._train_booster(dmatrix, objective="multi:softprob", num_class=len(self.classes_))


class XGBoostCox(_BaseXGBoost, ProportionalHazardsModel):
    """Gradient-boosted survival model that maximizes the Cox partial likelihood.

    Ties are handled by Breslow's method, and the fit does not depend on the order of the samples.
    Without tied times, the objective equals XGBoost's `survival:cox`.

    Parameters
    ----------
    n_estimators : int, default=50
        Number of boosting rounds.
    learning_rate : float, default=0.1
        Shrinkage of each tree.
    max_depth : int, default=3
        Maximum tree depth.
    min_child_weight : float, default=1.0
        Minimum sum of Hessians in a child.
    colsample_bytree : float, default=1.0
        Fraction of the features drawn for each tree.
    max_bin : int, default=32
        Maximum number of histogram bins per feature.
    random_state : int, RandomState or None, default=None
        Seed for drawing features.

    Attributes
    ----------
    booster_ : ndarray of uint8
        The booster in XGBoost's UBJSON format.

    References
    ----------
    Chen T, Guestrin C. XGBoost: a scalable tree boosting system. Proc 22nd ACM SIGKDD.
        2016:785–794.
    """

    def _fit(self, data: TrainingData) -> None:
        dmatrix, target = data.get_cached(
            f"xgboost-cox {self.max_bin}", lambda: _create_sorted_training_set(data)
        )
        # The gradient of `survival:cox` depends on the order of tied samples, so it is replaced.
        # The objective's name only sets the link function, under which the initial margin is 0.
        self._train_booster(dmatrix, target, objective="survival:cox", base_score=1)
        self._fit_baseline(data, self._compute_scores(data.X)[:, 0])

    def predict(self, X: ArrayLike) -> Array:
        return self._compute_scores(self._validate_input(X))[:, 0]


def _boost_breslow(
    booster: xgboost.Booster, dmatrix: xgboost.DMatrix, target: LikelihoodTarget, n_rounds: int
) -> None:
    """Boost through the C API, because the Python wrappers cost more than a small tree."""
    n_samples = len(target.order)
    margins, gradient, hessian = np.zeros((3, n_samples), np.float32)
    interfaces = [json.dumps(a[:, None].__array_interface__).encode() for a in (gradient, hessian)]
    shape, ndim = ctypes.POINTER(ctypes.c_uint64)(), ctypes.c_uint64()
    result, margins_address = ctypes.POINTER(ctypes.c_float)(), margins.ctypes.data
    outputs = [ctypes.byref(output) for output in (shape, ndim, result)]
    handles = booster.handle, dmatrix.handle
    for iteration in range(n_rounds):
        _check_call(_LIB.XGBoosterPredictFromDMatrix(*handles, _PREDICT_MARGIN, *outputs))
        ctypes.memmove(margins_address, result, margins.nbytes)
        gradient[:], hessian[:] = compute_cox_derivatives(target, margins)
        _check_call(_LIB.XGBoosterTrainOneIter(*handles, iteration, *interfaces))


def _create_sorted_training_set(data: TrainingData) -> tuple[xgboost.DMatrix, LikelihoodTarget]:
    """Sort the samples by their values, because XGBoost's quantile sketch depends on row order."""
    order = argsort_survival_samples(data.X, data.y)
    return xgboost.DMatrix(data.X[order], nthread=1), encode_survival_target(data.y[order])
