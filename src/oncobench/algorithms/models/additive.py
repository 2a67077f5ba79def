"""Additive logistic and Cox models, whose term groups are selected by cross-validation."""

from collections.abc import Mapping, Sequence

import numpy as np

from oncobench.algorithms.models.base import BaseModel
from oncobench.algorithms.models.cox import LinearHazardModel
from oncobench.algorithms.models.logistic import LinearLogOddsClassifier
from oncobench.algorithms.solvers.likelihood import (
    LikelihoodTarget,
    encode_class_target,
    encode_survival_target,
    evaluate_likelihood,
)
from oncobench.algorithms.solvers.ridge import fit_penalized_terms
from oncobench.algorithms.training_data import TrainingData
from oncobench.algorithms.validation import RandomStateLike, resolve_seed
from oncobench.arrays import Array

_LINEAR_GROUP = "linear"
# Candidate prior variances of a group's contribution to the linear score.
_PRIOR_VARIANCES = (0.03, 0.15, 0.75, 4.0, 20.0)
# The linear terms are nearly unpenalized while the other groups are selected.
_INITIAL_LINEAR_VARIANCE = 4.0
# A group enters if it raises the held-out log-likelihood by this much.
_MIN_LOG_LIKELIHOOD_GAIN = 1.0
_N_FOLDS = 5

# The prior variance of each included group.
type _Variances = Mapping[str, float]


class _GroupSelector:
    """Selects term groups and their prior variances by held-out log-likelihood."""

    def __init__(
        self,
        groups: Mapping[str, Array],
        target: LikelihoodTarget,
        folds: Sequence[tuple[Array, LikelihoodTarget]],
    ) -> None:
        self._groups, self._target, self._folds = groups, target, folds

    def select_variances(self) -> _Variances:
        """Add groups greedily. A group without a gain is not evaluated again."""
        selected = {_LINEAR_GROUP: _INITIAL_LINEAR_VARIANCE}
        remaining = [name for name in self._groups if name != _LINEAR_GROUP]
        loss = self._compute_held_out_loss(selected)
        while remaining:
            results = sorted((*self._tune_group(selected, name, loss), name) for name in remaining)
            improved = [row for row in results if row[0] < loss - _MIN_LOG_LIKELIHOOD_GAIN]
            if improved:
                loss, variance, name = improved[0]
                selected[name] = variance
            remaining = [name for _, _, name in improved[1:]]
        _, selected[_LINEAR_GROUP] = self._tune_group(selected, _LINEAR_GROUP, np.inf)
        return selected

    def stack_terms(self, variances: _Variances) -> tuple[Array, Array]:
        """Return the included terms, shape (n_terms, n_samples), and their ridge penalties."""
        groups = [self._groups[name] for name in variances]
        penalties = [
            np.full(len(terms), np.vdot(terms, terms) / terms.shape[1] / variance)
            for terms, variance in zip(groups, variances.values(), strict=True)
        ]
        return np.concatenate(groups), np.concatenate(penalties)

    def _tune_group(self, selected: _Variances, name: str, loss: float) -> tuple[float, float]:
        """Raise a group's variance while the loss falls below `loss`. Return both values."""
        best = loss, _PRIOR_VARIANCES[0]
        for variance in _PRIOR_VARIANCES:
            new_loss = self._compute_held_out_loss({**selected, name: variance})
            if not new_loss < best[0]:
                break
            best = new_loss, variance
        return best

    def _compute_held_out_loss(self, variances: _Variances) -> float:
        terms, penalties = self.stack_terms(variances)
        scores, coef = np.empty(self._target.labels.shape), None
        for is_training, target in self._folds:
            # The objective is strictly convex, so the warm start does not affect the solution.
            coef = fit_penalized_terms(terms.compress(is_training, axis=1), target, penalties, coef)
            scores[:, ~is_training] = coef[:, :-1] @ terms[:, ~is_training] + coef[:, -1:]
        return float(evaluate_likelihood(self._target, scores)[0].sum())


class _BaseAdditive(BaseModel):
    """Group selection shared by `AdditiveLogistic` and `AdditiveCox`."""

    def __init__(self, random_state: RandomStateLike = None) -> None:
        self.random_state = random_state

    def _encode_target(self, y: Array) -> LikelihoodTarget:
        raise NotImplementedError

    def _fit_groups(self, data: TrainingData, strata: Array) -> tuple[Array, Array]:
        """Set `variances_`, and return the coefficients (n_outputs, n_features) and intercepts."""
        X, y, mean = data.X, data.y, data.X.mean(axis=0)
        names = [""] * X.shape[1] if data.columns is None else data.columns.name
        group_names = np.array([n.partition(":")[0] if ":" in n else _LINEAR_GROUP for n in names])
        indices = {
            name: np.flatnonzero(group_names == name)
            for name in sorted({*group_names.tolist(), _LINEAR_GROUP})
        }
        tie_breaker = np.random.default_rng(resolve_seed(self.random_state)).random(len(y))
        fold_index = np.lexsort((tie_breaker, strata)).argsort() % _N_FOLDS
        training_masks = (fold_index != index for index in np.unique(fold_index))
        target, terms = self._encode_target(y), np.ascontiguousarray((X - mean).T)
        selector = _GroupSelector(
            {name: terms[group] for name, group in indices.items()},
            target,
            [(mask, self._encode_target(y[mask])) for mask in training_masks],
        )
        self.variances_ = dict(selector.select_variances())
        selected_terms, penalties = selector.stack_terms(self.variances_)
        solution = fit_penalized_terms(selected_terms, target, penalties)
        coef = np.zeros((len(solution), X.shape[1]))
        coef[:, np.concatenate([indices[name] for name in self.variances_])] = solution[:, :-1]
        return coef, solution[:, -1] - coef @ mean


class AdditiveLogistic(_BaseAdditive, LinearLogOddsClassifier):
    """Logistic regression with one ridge penalty per term group, as from `FlexibleClinical`.

    A column named ``group: detail`` belongs to that group, and any other to the group "linear",
    which is always included. Five-fold cross-validation inside `fit` chooses the other groups and
    every penalty. Columns must not be standardized, since their scales define the penalty.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Seed of the internal cross-validation.

    Attributes
    ----------
    variances_ : dict of str to float
        For each included group, the prior variance of its contribution to the log odds.
    """

    def _encode_target(self, y: Array) -> LikelihoodTarget:
        return encode_class_target(y, len(self.classes_))

    def _fit(self, data: TrainingData) -> None:
        self.coef_, self.intercept_ = self._fit_groups(data, data.y)


class AdditiveCox(_BaseAdditive, LinearHazardModel):
    """Cox regression with one ridge penalty per term group, chosen as in `AdditiveLogistic`.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Seed of the internal cross-validation.

    Attributes
    ----------
    variances_ : dict of str to float
        For each included group, the prior variance of its contribution to the log hazard.
    """

    def _encode_target(self, y: Array) -> LikelihoodTarget:
        return encode_survival_target(y)

    def _fit(self, data: TrainingData) -> None:
        (self.coef_,), _ = self._fit_groups(data, data.y["event"])
        self._fit_baseline(data)
