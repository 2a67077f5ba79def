"""Detection of features that copy an outcome, by rank, so that rescaling does not hide them.

A feature is a copy only if it agrees with the outcome more closely than a biomarker can, and more
closely than any of the tested features would by chance.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncobench.cohort import Cohort, Matrix, Outcome
from oncobench.cohort.features import FeatureMatrix, to_dense
from oncobench.diagnostics import Diagnostic

type _Vector = NDArray[np.float64]

_MAX_CHANCE = 0.01  # Probability that chance alone yields a copy among all tested features.
_N_SCREEN_PAIRS = 96
_SCREEN_CHUNK_SIZE = 8192
# Goodman and Kruskal's gamma with the time. Rounding creates ties but no discordant pair, whereas
# a binary biomarker with a hazard ratio of 20 reaches 0.9, so a feature with ties needs more.
_MIN_TIME_GAMMA, _MIN_TIED_TIME_GAMMA = 0.9, 0.99
# Distance between class means in within-class standard deviations. A biomarker at 4 has an AUC of
# 0.998, and often separates a small cohort completely.
_MIN_CLASS_DISTANCE = 8
# Otherwise, by outcome column: the minimum Somers' D, and the minimum number of pairs behind it.
_SEPARATION_LIMITS = {"event": (0.95, 2_500), "label": (0.999, 10_000)}
# With fewer patients, a covariate or a feature can match an outcome because the table is sorted.
_MIN_PATIENTS, _MIN_FEATURE_PATIENTS = 30, 20
_MAX_REFINEMENT_LEVELS, _MIN_CLASS_SIZE = 10, 5


def find_outcome_copies(
    values: FeatureMatrix, patients: pd.Index, outcomes: Mapping[str, Outcome]
) -> dict[int, set[str]]:
    """Find the features that copy a follow-up time, an event indicator or a label.

    Parameters
    ----------
    values : ndarray or csr_array of shape (n_patients, n_features)
        Features, with NaN for missing values.
    patients : Index of length n_patients
        The patient of each row.
    outcomes : mapping of str to Outcome
        Outcomes by task name.

    Returns
    -------
    dict of int to set of str
        The tasks that each such feature leaks, by feature index. A copy of a time or an event
        leaks every task, since it is known only after follow-up.
    """
    copies: dict[int, set[str]] = {}
    for task, outcome in outcomes.items():
        for name in outcome.table.columns.intersection(["time", *_SEPARATION_LIMITS]):
            column = outcome.table[name].dropna()
            rows = np.flatnonzero(patients.isin(column.index) & ~patients.duplicated())
            column = column[~column.index.duplicated()].loc[patients[rows]]
            target = (column if name == "time" else pd.factorize(column)[0]).astype(float)
            for index in _find_target_copies(values, rows, np.asarray(target), str(name)):
                copies.setdefault(index, set()).update([task] if name == "label" else outcomes)
    return copies


def is_outcome_copy(covariate: pd.Series[Any], outcome: Outcome) -> bool:
    """Test whether a covariate is a recoding, monotonic function or refinement of an outcome.

    Parameters
    ----------
    covariate : Series
        Numbers or categories, indexed by patient.
    outcome : Outcome
        The outcome.

    Returns
    -------
    bool
    """
    if pd.api.types.is_numeric_dtype(covariate):
        values = covariate.to_numpy(float, na_value=np.nan)[:, None]
        if covariate.count() >= _MIN_PATIENTS and find_outcome_copies(
            values, covariate.index, {"": outcome}
        ):
            return True
    table = outcome.table.drop(columns="time", errors="ignore").assign(covariate=covariate).dropna()
    levels = table.pop("covariate")
    if len(table) < _MIN_PATIENTS or levels.nunique() < 2:
        return False
    for _, target in table.items():
        n_pairs, class_sizes = len(set(zip(levels, target, strict=True))), target.value_counts()
        is_refinement = (
            1 < len(class_sizes) < n_pairs <= _MAX_REFINEMENT_LEVELS
            and class_sizes.min() >= _MIN_CLASS_SIZE
        )
        if n_pairs == levels.nunique() and (n_pairs == len(class_sizes) or is_refinement):
            return True
    return False


def exclude_outcome_copies(cohort: Cohort) -> Cohort:
    """Keep the features and covariates that copy an outcome from the tasks that they leak.

    Parameters
    ----------
    cohort : Cohort
        Any cohort. It is not modified.

    Returns
    -------
    Cohort
        A matrix feature that leaks every task, or repeats a covariate of its name, is dropped.
        Other copies are added to the outcomes' ``withheld``. Each change has a note.
    """
    blocks, notes = dict(cohort.blocks), list(cohort.notes)
    withheld = {task: list(outcome.withheld) for task, outcome in cohort.outcomes.items()}

    def withhold(name: str, tasks: set[str]) -> None:
        if new_tasks := [task for task in withheld if task in tasks and name not in withheld[task]]:
            message = f'"{name}" copies an outcome, and is withheld from: {", ".join(new_tasks)}.'
            notes.append(Diagnostic("outcome-copy", message))
            for task in new_tasks:
                withheld[task].append(name)

    for column_name, covariate in cohort.clinical.items():
        for task, outcome in cohort.outcomes.items():
            if column_name not in outcome.withheld and is_outcome_copy(covariate, outcome):
                withhold(str(column_name), set(withheld) if "time" in outcome.table else {task})
    for name, block in cohort.blocks.items():
        values = block.values if isinstance(block, Matrix) else block.counts()
        copies = find_outcome_copies(values, block.patients, cohort.outcomes)
        if isinstance(block, Matrix):
            dropped = [index for index, tasks in copies.items() if len(tasks) == len(withheld)]
            notes += create_copy_notes(name, list(block.features[dropped]))
            if repeated := _find_repeated_covariates(block, cohort.clinical):
                names = ", ".join(block.features[repeated])
                message = f"{name}: features that are also covariates are dropped: {names}."
                notes.append(Diagnostic("clinical-features", message))
            if dropped or repeated:
                blocks[name] = block.drop_features(block.features[dropped + repeated])
            copies = {index: tasks for index, tasks in copies.items() if index not in dropped}
        for index, tasks in copies.items():
            withhold(f"{name}:{block.features[index]}", tasks)
    outcomes = {
        task: replace(outcome, withheld=tuple(withheld[task]))
        for task, outcome in cohort.outcomes.items()
    }
    return replace(cohort, blocks=blocks, outcomes=outcomes, notes=tuple(notes))


def create_copy_notes(block: str, features: list[str]) -> list[Diagnostic]:
    """Report the features that were dropped as copies of an outcome.

    Parameters
    ----------
    block : str
        Block name.
    features : list of str
        Feature names.

    Returns
    -------
    list of Diagnostic
        Empty if `features` is.
    """
    names = ", ".join(f'"{feature}"' for feature in features)
    message = f"{block}: features that copy a follow-up time, an event or a label are dropped"
    return [Diagnostic("outcome-copy", f"{message}: {names}.")] if features else []


def _find_repeated_covariates(block: Matrix, clinical: pd.DataFrame) -> list[int]:
    """Find the features that have a covariate's name and ranks, as in a hand-built cohort."""
    numeric = clinical.select_dtypes("number").reindex(block.patients)
    keys, repeated = block.features.str.casefold(), []
    for name, covariate in numeric.items():
        for index in np.flatnonzero(keys == str(name).casefold()):
            pair = covariate.to_frame("covariate").assign(feature=block.values[:, index]).dropna()
            if len(pair) > 2 and pair.corr("spearman").to_numpy()[0, 1] > 0.999:
                repeated.append(int(index))
    return repeated


def _find_target_copies(
    values: FeatureMatrix, rows: NDArray[np.intp], target: _Vector, name: str
) -> Iterator[int]:
    """Yield the features that copy one outcome column, whose values belong to `rows`."""
    if len(rows) < _MIN_FEATURE_PATIENTS or len(np.unique(target)) < 2:
        return
    max_log_chance = math.log(_MAX_CHANCE / max(values.shape[1], 100))
    for index in _screen_features(values, rows, target, is_ordered=name == "time"):
        feature = to_dense(values[:, [index]])[rows, 0].astype(float)
        observed_mask = np.isfinite(feature)
        x, y = feature[observed_mask], target[observed_mask]
        if name == "time":
            log_chance = _compute_time_copy_log_chance(x, y)
        else:
            log_chance = _compute_class_copy_log_chance(x, y, name)
        if log_chance < max_log_chance:
            yield index


def _screen_features(
    values: FeatureMatrix, rows: NDArray[np.intp], target: _Vector, *, is_ordered: bool
) -> Iterator[int]:
    """Yield the features that order a random sample of patient pairs almost as the target does."""
    rng = np.random.default_rng(0)
    if is_ordered:
        is_low = is_high = np.ones(len(target), bool)
    else:  # Class codes have no order, so only the two largest classes are compared.
        is_low, is_high = (
            target == code for code in np.argsort(-np.bincount(target.astype(int)))[:2]
        )
    first, second = (
        rng.choice(np.flatnonzero(mask), _N_SCREEN_PAIRS) for mask in (is_low, is_high)
    )
    is_untied = target[first] != target[second]
    is_swapped = target[first] > target[second]
    low, high = np.where(is_swapped, second, first), np.where(is_swapped, first, second)
    low_values, high_values = values[rows[low[is_untied]]], values[rows[high[is_untied]]]
    for start in range(0, values.shape[1], _SCREEN_CHUNK_SIZE):
        chunk = slice(start, start + _SCREEN_CHUNK_SIZE)
        lower, upper = to_dense(low_values[:, chunk]), to_dense(high_values[:, chunk])
        n_concordant, n_discordant = (lower < upper).sum(0), (lower > upper).sum(0)
        n_tied, n_untied = (lower == upper).sum(0), n_concordant + n_discordant
        is_candidate = np.abs(n_concordant - n_discordant) >= 0.7 * n_untied
        is_candidate &= (n_untied > 0) & (n_untied >= n_tied / (4 if is_ordered else 0.5))
        yield from (start + np.flatnonzero(is_candidate)).tolist()


def _compute_time_copy_log_chance(x: _Vector, time: _Vector) -> float:
    """Return the log probability of this agreement by chance, or 0 if it is not a copy's."""
    from scipy.stats import kendalltau

    n_pairs = len(x) * (len(x) - 1) / 2
    x_ties, time_ties, joint_ties = (
        (counts * (counts - 1) / 2).sum() for counts in _count_ties(x, time)
    )
    n_untied = n_pairs - x_ties - time_ties + joint_ties
    if len(x) < 3 or not n_untied:
        return 0
    tau, p_value = kendalltau(x, time, method="asymptotic")
    gamma = abs(tau) * math.sqrt((n_pairs - x_ties) * (n_pairs - time_ties)) / n_untied
    has_ties = n_untied < 0.9 * (n_pairs - time_ties)
    if gamma < (_MIN_TIED_TIME_GAMMA if has_ties else _MIN_TIME_GAMMA):
        return 0
    if n_untied < 0.55 * (n_pairs - time_ties) and len(x) < 100:
        return 0  # A binary biomarker can split a small cohort into early and late times.
    log_chance = _compute_table_log_probability(x, time)
    return log_chance if gamma > 1 - 1e-9 else max(log_chance, math.log(p_value + 1e-300))


def _compute_class_copy_log_chance(x: _Vector, codes: _Vector, name: str) -> float:
    """Return the log probability of this separation by chance, or 0 if it is not a copy's."""
    classes = sorted((np.sort(x[codes == code]) for code in np.unique(codes)), key=np.mean)
    if len(classes) < 2:
        return 0
    variance = sum(len(members) * members.var() for members in classes) / len(x)
    min_somers_d, min_pairs = _SEPARATION_LIMITS.get(name, _SEPARATION_LIMITS["label"])
    n_pairs = len(x) ** 2 / 2 - sum(len(members) ** 2 / 2 for members in classes)
    for lower, upper in pairwise(classes):
        n_below = np.searchsorted(lower, upper).sum()
        n_above = (len(lower) - np.searchsorted(lower, upper, side="right")).sum()
        somers_d = (n_below - n_above) / (len(lower) * len(upper))
        is_distant = upper.mean() - lower.mean() >= _MIN_CLASS_DISTANCE * math.sqrt(variance)
        is_constant = min(len(lower), len(upper)) >= 10 and 0 in (np.ptp(lower), np.ptp(upper))
        is_separated = somers_d == 1 and (is_distant or is_constant)
        if not is_separated and (somers_d < min_somers_d or n_pairs < min_pairs):
            return 0
    n_orders = math.lgamma(len(classes) + 1)
    return n_orders + sum(math.lgamma(len(c) + 1) for c in classes) - math.lgamma(len(x) + 1)


def _count_ties(x: _Vector, y: _Vector) -> list[NDArray[np.intp]]:
    """Return the sizes of the groups of equal values of x, of y, and of both."""
    return [np.unique(values, return_counts=True)[1] for values in (x, y, x + 1j * y)]


def _compute_table_log_probability(x: _Vector, y: _Vector) -> float:
    """Return the two-sided hypergeometric log probability of the contingency table of x and y."""
    x_term, y_term, joint_term = (sum(map(math.lgamma, counts + 1)) for counts in _count_ties(x, y))
    return math.log(2) + x_term + y_term - joint_term - math.lgamma(len(x) + 1)
