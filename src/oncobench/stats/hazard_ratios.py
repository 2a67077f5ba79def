"""Hazard ratios of out-of-fold risk scores, unadjusted and adjusted for clinical covariates.

The Cox model is stratified by outer fold, so it compares only patients scored by the same model.
Folds share training patients, so its intervals and p-values are approximate.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from lifelines.exceptions import ConvergenceError, ConvergenceWarning
from lifelines.statistics import proportional_hazard_test
from scipy import stats

from oncobench.arrays import Array
from oncobench.stats.design_effect import count_degrees_of_freedom
from oncobench.storage.fold import FoldResult
from oncobench.tasks import Problem

# A level with fewer events is merged into the reference level, as its coefficient may diverge.
_MIN_EVENTS_PER_LEVEL = 3
_MIN_EVENTS_PER_TERM = 3


@dataclass(frozen=True)
class HazardRatio:
    """The hazard ratio of a risk score.

    Attributes
    ----------
    ratio, low, high : float
        The estimate and its 95% confidence limits.
    p_value : float
        Wald p-value.
    proportionality_p_value : float
        P-value of the Schoenfeld residual test of proportional hazards for the score.
    nonproportional_covariates : tuple of str
        The covariates for which that p-value is below 0.05.
    """

    ratio: float
    low: float
    high: float
    p_value: float
    proportionality_p_value: float
    nonproportional_covariates: tuple[str, ...]


def standardize_risks(problem: Problem, results: Sequence[FoldResult]) -> tuple[Array, Array]:
    """Standardize risk scores within each fold of the first repeat.

    Other repeats are ignored, because the Cox model must count each patient once.

    Parameters
    ----------
    problem : Problem
        The patients, outcomes and folds.
    results : sequence of FoldResult
        One candidate's results, in the order of `problem.folds`.

    Returns
    -------
    risks, folds : ndarray of shape (n_patients,)
        Each patient's z-score and fold index.
    """
    risks, folds = np.zeros(len(problem.y)), np.zeros(len(problem.y), int)
    for fold, result in zip(problem.folds, results, strict=True):
        if fold.repeat == 0 and result.prediction is not None:
            risk, folds[fold.test] = result.prediction.score, fold.index
            if np.ptp(risk) > 0:
                risks[fold.test] = (risk - risk.mean()) / risk.std()
    return risks, folds


def create_adjustment_terms(covariates: pd.DataFrame, event: Array) -> pd.DataFrame:
    """Encode covariates as standardized, linearly independent terms, with mean imputation.

    Parameters
    ----------
    covariates : DataFrame of shape (n_patients, n_covariates)
        Numeric or categorical covariates.
    event : ndarray of bool, shape (n_patients,)
        Event indicators.

    Returns
    -------
    DataFrame of shape (n_patients, n_terms)
        Each column has the name of its covariate.
    """
    names, columns = [], [np.ones(len(event))]
    for name, values in covariates.items():
        for column in _encode_covariate(values, event):
            imputed = column.fillna(column.mean()).fillna(0).to_numpy(float)
            scaled = (imputed - imputed.mean()) / (imputed.std() or 1)
            if np.linalg.matrix_rank(np.column_stack([*columns, scaled])) > len(columns):
                names.append(str(name))
                columns.append(scaled)
    return pd.DataFrame(np.column_stack(columns)[:, 1:], columns=names)


def estimate_hazard_ratio(
    y: Array,
    score: Array,
    strata: Array,
    terms: pd.DataFrame | None = None,
    groups: Array | None = None,
) -> HazardRatio | None:
    """Estimate the hazard ratio per unit of a score with a stratified Cox model.

    Parameters
    ----------
    y : structured ndarray of shape (n_patients,)
        Survival outcomes.
    score : ndarray of shape (n_patients,)
        Risk scores.
    strata : ndarray of shape (n_patients,)
        Fold indices.
    terms : DataFrame, optional
        The result of `create_adjustment_terms`.
    groups : ndarray of int, shape (n_patients,), optional
        Codes of correlated patients, for which the interval uses a sandwich variance.

    Returns
    -------
    HazardRatio or None
        None if the score is constant, events are too few, or the fit does not converge.
    """
    names = [] if terms is None else list(terms.columns)
    if np.ptp(score) == 0 or y["event"].sum() < _MIN_EVENTS_PER_TERM * (1 + len(names)):
        return None
    design = np.column_stack([score] if terms is None else [score, terms])
    keys = [f"x{index}" for index in range(design.shape[1])]
    table = pd.DataFrame(design, columns=keys)
    table = table.assign(time=y["time"], event=y["event"], fold=strata)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        warnings.simplefilter("error", ConvergenceWarning)
        try:
            model = CoxPHFitter().fit(table, "time", "event", strata="fold")
            clustered = (
                None
                if groups is None
                else CoxPHFitter().fit(
                    table.assign(group=groups), "time", "event", strata="fold", cluster_col="group"
                )
            )
        except ConvergenceError, ConvergenceWarning:
            return None
        test = proportional_hazard_test(model, table, time_transform="km")
    score_p_value, *term_p_values = test.summary["p"][keys]
    drifting = dict.fromkeys(name for name, p in zip(names, term_p_values, strict=True) if p < 0.05)
    columns = ["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%", "p"]
    ratio, low, high, p = map(float, model.summary.loc["x0", columns])
    if clustered is not None and groups is not None:
        dof = count_degrees_of_freedom(groups)
        error = max(
            model.standard_errors_["x0"], clustered.standard_errors_["x0"] * np.sqrt(1 + 1 / dof)
        )
        factor = float(np.exp(stats.t.ppf(0.975, dof) * error))
        low, high = ratio / factor, ratio * factor
        p = float(2 * stats.t.sf(abs(np.log(ratio)) / error, dof))
    return HazardRatio(ratio, low, high, p, float(score_p_value), tuple(drifting))


def _encode_covariate(values: pd.Series, event: Array) -> list[pd.Series]:
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > 2:
        return [values.astype(float)]
    events = values[event].value_counts()
    levels = events.index[events >= _MIN_EVENTS_PER_LEVEL][1:]
    return [(values == level).astype(float).where(values.notna()) for level in levels]
