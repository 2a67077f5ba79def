"""Detection of clinical columns that predict the outcome but are not among the covariates."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from oncobench.arrays import Array
from oncobench.cohort import Cohort
from oncobench.tasks import Problem

# The fraction of the outcome's variance that a column must explain. It is an AUC of about 0.63.
MIN_EXPLAINED_VARIANCE = 0.05
_FAMILY_ERROR_RATE = 0.01
_N_BINS = 5


def find_unused_predictors(cohort: Cohort, problem: Problem) -> list[str]:
    """Find the columns of `Cohort.unused` that are strongly associated with the outcome.

    Each column is tested by one-way analysis of variance of the outcome's residuals, with
    Bonferroni's correction. Numbers are binned by quintile, and missing values form a level.

    Parameters
    ----------
    cohort : Cohort
        The data.
    problem : Problem
        The patients and outcomes.

    Returns
    -------
    list of str
        Column names, strongest first. A column that is also an omics feature is not listed.
    """
    if cohort.unused is None:
        return []
    task, blocks = problem.task, cohort.blocks.values()
    excluded = {feature.casefold() for block in blocks for feature in block.features}
    excluded.update(problem.withheld)
    table = cohort.unused.reindex(problem.patients)
    names = [name for name in table if name.casefold() not in excluded]
    residuals = [
        task.compute_residuals(task.get_target_outcome(problem.y, target))
        for target in task.get_targets()
    ]
    strength = {}
    for name in names:
        codes = _encode_levels(table[name])
        explained, p_value = max(_analyze_variance(codes, values) for values in residuals)
        is_significant = p_value * len(names) * len(residuals) < _FAMILY_ERROR_RATE
        if is_significant and explained >= MIN_EXPLAINED_VARIANCE:
            strength[name] = explained
    return sorted(strength, key=lambda name: -strength[name])


def _encode_levels(column: pd.Series[Any]) -> Array:
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > 2 * _N_BINS:
        column = np.ceil(column.rank(pct=True) * _N_BINS)
    return pd.factorize(column, use_na_sentinel=False)[0]


def _analyze_variance(codes: Array, residuals: Array) -> tuple[float, float]:
    """Return the adjusted R² and the F-test's p-value."""
    centered, sizes = residuals - residuals.mean(), np.bincount(codes)
    between_df, within_df, total = len(sizes) - 1, len(codes) - len(sizes), centered @ centered
    if not (between_df and within_df and total):
        return 0.0, 1.0
    between = (np.bincount(codes, centered) ** 2 / sizes).sum()
    within_variance = max(total - between, 1e-12 * total) / within_df
    p_value = fdtrc(between_df, within_df, between / between_df / within_variance)
    return float(1 - within_variance * (len(codes) - 1) / total), float(p_value)
