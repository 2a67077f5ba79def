"""The terms of an additive clinical model: linear, non-linear, missingness, substage and site."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from oncobench.algorithms.featurizers.availability import MIN_LEVEL_SIZE, find_indicator_blocks
from oncobench.algorithms.featurizers.clinical import to_float_array
from oncobench.arrays import Array
from oncobench.cohort import CLINICAL, Cohort, Columns, Features
from oncobench.cohort.availability import get_availability_mask
from oncobench.cohort.cohort import get_parent_stage

_MAX_DISCRETE_VALUES = 8
_MAX_INTERACTING_COLUMNS = 10
_MIN_LOG_SKEWNESS = 1.0
_N_KNOTS = 8
# Natural cubic splines on [0, 1] whose coefficients are the second differences at the knots, so
# that a ridge penalty on them is a roughness penalty.
_SPLINE_BASIS = CubicSpline(
    np.linspace(0, 1, _N_KNOTS),
    np.linalg.pinv(np.diff(np.eye(_N_KNOTS), 2, axis=0)),
    bc_type="natural",
)

type _NamedColumn = tuple[str, Array]


class FlexibleClinical:
    """Expand covariates and `Cohort.adjustments` into the term groups of an additive model.

    A column is named ``group: detail``. The group "linear" holds the standardized numeric
    covariates and the indicators of categorical ones. The other groups are, for each covariate
    that allows it, a missing-value indicator, a logarithm, a cubic spline or one indicator per
    value; each substage's order and indicators; each site or batch column's indicators; the
    pairwise products of the linear terms; and the products of a missing block's indicator with
    those terms and the other blocks' indicators. An absent adjustment or an unseen level is 0.

    Attributes
    ----------
    numeric_ : dict of str to dict of str to float
        The "mean" and "scale" of each numeric covariate. A continuous one also has the spline's
        limits "low" and "high", and a right-skewed one the "offset" added before the logarithm.
    levels_ : dict of str to list of str
        The frequent levels of each categorical or discrete covariate.
    adjustment_levels_ : dict of str to list of str
        The frequent levels of each adjustment. A substage's level includes the stage.
    blocks_ : sequence of str
        The blocks whose availability interacts with the linear terms.
    """

    blocks_: Sequence[str] = ()

    def fit(self, cohort: Cohort, y: Array | None = None) -> Self:
        """Record the scale, limits and levels of each column.

        Parameters
        ----------
        cohort : Cohort
            Training patients.
        y : ndarray of shape (n_samples,), optional
            Ignored.

        Returns
        -------
        self
        """
        self.numeric_: dict[str, dict[str, float]] = {}
        self.levels_: dict[str, list[str]] = {}
        for label, column in cohort.clinical.items():
            name = str(label)
            if not pd.api.types.is_numeric_dtype(column):
                self.levels_[name] = _find_frequent_levels(_to_labels(column))
                continue
            values = to_float_array(column)
            observed = values[np.isfinite(values)]
            n_distinct = len(np.unique(observed))
            self.numeric_[name] = {
                "mean": float(observed.mean()) if n_distinct else 0.0,
                "scale": float(observed.std()) if n_distinct > 1 else 1.0,
            }
            if n_distinct > _MAX_DISCRETE_VALUES:
                self.numeric_[name] |= _fit_spline_scale(observed)
            elif n_distinct > 2:
                self.levels_[name] = _find_frequent_levels(_to_labels(values))
        names = [] if cohort.adjustments is None else map(str, cohort.adjustments.columns)
        self.adjustment_levels_ = {
            name: _find_frequent_levels(_get_adjustment_labels(cohort, name)) for name in names
        }
        self.blocks_ = find_indicator_blocks(cohort)
        return self

    def transform(self, cohort: Cohort) -> Features:
        """Compute every term.

        Parameters
        ----------
        cohort : Cohort
            Patients to encode.

        Returns
        -------
        Features
            Dense values of shape (n_samples, n_columns), none of them missing.

        Raises
        ------
        InputError
            If a covariate that was numeric in the training set contains text.
        """
        terms: dict[str, Array] = {}
        main_effects: list[tuple[str, str, Array]] = []
        for name in self.get_input_features(()):
            column = cohort.clinical.get(name)
            if column is None:
                column = pd.Series(np.nan, index=cohort.patients)
            expand = self._expand_numeric if name in self.numeric_ else self._expand_categorical
            expanded = dict(expand(name, column))
            linear = [term for term in expanded if term.startswith("linear:")]
            main_effects += [(name, term, expanded[term]) for term in linear]
            terms |= expanded
        if len(main_effects) <= _MAX_INTERACTING_COLUMNS:
            for (name, term, values), (other_name, other_term, other) in combinations(
                main_effects, 2
            ):
                if name != other_name:
                    terms[f"interactions: {term} * {other_term}"] = values * other
        factors = [(term, values) for _, term, values in main_effects]
        for block in self.blocks_:
            is_missing = 1.0 - get_availability_mask(cohort, [block])
            terms |= {f"availability: no {block} * {t}": is_missing * x for t, x in factors}
            factors.append((f"no {block}", is_missing))
        for name in self.adjustment_levels_:
            terms |= self._expand_adjustment(name, cohort)
        X = np.column_stack([np.empty((len(cohort.patients), 0)), *terms.values()])
        return Features(X, Columns.of(list(terms), block=CLINICAL, kind="continuous"))

    def get_input_features(self, column_names: Iterable[str]) -> list[str]:
        """Return the covariates that `transform` reads. Adjustments are optional, and not listed.

        Parameters
        ----------
        column_names : iterable of str
            Ignored, since the interactions depend on every covariate.

        Returns
        -------
        list of str
        """
        return sorted({*self.numeric_, *self.levels_})

    def _expand_numeric(self, name: str, column: pd.Series[Any]) -> Iterator[_NamedColumn]:
        fitted, values = self.numeric_[name], to_float_array(column)
        is_missing = ~np.isfinite(values)
        imputed = np.where(is_missing, fitted["mean"], values)
        yield f"linear: {name}", (imputed - fitted["mean"]) / fitted["scale"]
        yield f"missing {name}:", is_missing.astype(float)
        if name in self.levels_:
            yield from _encode_levels(f"levels {name}", _to_labels(values), self.levels_[name])
        if "low" not in fitted:
            return
        if "offset" in fitted:
            imputed = np.log(np.maximum(imputed, 0) + fitted["offset"])
        position = np.clip((imputed - fitted["low"]) / (fitted["high"] - fitted["low"]), 0, 1)
        if "offset" in fitted:
            yield f"log {name}:", position
        for index, basis_column in enumerate(_SPLINE_BASIS(position).T):
            yield f"spline {name}: {index}", basis_column

    def _expand_categorical(self, name: str, column: pd.Series[Any]) -> Iterator[_NamedColumn]:
        labels, levels = _to_labels(column), self.levels_[name]
        yield f"missing {name}:", (labels == "").astype(float)
        if len(levels) == 2:
            yield f"linear: {name}", (labels == levels[1]) - (labels == levels[0]).astype(float)
            return
        for level in levels:
            yield f"linear: {name}={level}", (labels == level).astype(float)
        yield from _encode_levels(f"levels {name}", labels, levels)

    def _expand_adjustment(self, name: str, cohort: Cohort) -> Iterator[_NamedColumn]:
        labels, levels = _get_adjustment_labels(cohort, name), self.adjustment_levels_[name]
        yield from _encode_levels(f"adjustment {name}", labels, levels)
        if get_parent_stage(name):
            order = np.zeros(len(labels))
            for stage in {level.partition(" ")[0] for level in levels}:
                substages = [level for level in levels if level.startswith(f"{stage} ")]
                for rank, level in enumerate(substages):
                    order[labels == level] = rank - (len(substages) - 1) / 2
            yield f"order {name}:", order


def _fit_spline_scale(observed: Array) -> dict[str, float]:
    """Return the spline's limits, on the log scale for a right-skewed, non-negative covariate."""
    fitted, centered = {}, observed - observed.mean()
    if observed.min() >= 0 and (centered**3).mean() > _MIN_LOG_SKEWNESS * centered.std() ** 3:
        small_value = float(np.quantile(observed[observed > 0], 0.05))
        fitted["offset"] = small_value * (1 if observed.min() == 0 else 0.01)
        observed = np.log(observed + fitted["offset"])
    # Limits from the moments ignore outliers, and disclose no patient's value.
    half_range = 3 * observed.std()
    return fitted | {
        "low": float(observed.mean() - half_range),
        "high": float(observed.mean() + half_range),
    }


def _to_labels(values: pd.Series[Any] | Array) -> Array:
    """Convert values to text, with "" for a missing one."""
    array = np.asarray(values)
    return np.where(pd.isna(array), "", array.astype(str))


def _get_adjustment_labels(cohort: Cohort, name: str) -> Array:
    stage = get_parent_stage(name)
    column = None if cohort.adjustments is None else cohort.adjustments.get(name)
    if column is None or (stage and stage not in cohort.clinical):
        return np.full(len(cohort.patients), "")
    labels = _to_labels(column.reindex(cohort.patients))
    if stage is None:
        return labels
    return np.where(labels == "", "", _to_labels(cohort.clinical[stage]) + " " + labels)


def _find_frequent_levels(labels: Array) -> list[str]:
    counts = Counter(labels.tolist())
    return sorted(level for level, count in counts.items() if level and count >= MIN_LEVEL_SIZE)


def _encode_levels(group: str, labels: Array, levels: list[str]) -> Iterator[_NamedColumn]:
    for level in levels:
        yield f"{group}: {level}", (labels == level).astype(float)
