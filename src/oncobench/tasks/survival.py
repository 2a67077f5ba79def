"""Survival analysis with right censoring."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from oncobench.algorithms.survival import compute_nelson_aalen
from oncobench.arrays import Array
from oncobench.cohort.outcomes import DAYS_PER_UNIT, Outcome, Survival
from oncobench.errors import InputError, UnsuitableError
from oncobench.serialization import JsonObject
from oncobench.tasks.base import (
    BinaryScores,
    Calibration,
    Metric,
    Prediction,
    Task,
    get_estimator_type,
    round_scores,
    validate_output,
)
from oncobench.tasks.folds import OuterFold, Split
from oncobench.tasks.kinds import TaskSettings
from oncobench.tasks.survival_metrics import (
    METRICS,
    compute_event_weights,
    estimate_censoring_survival,
)

RISK_GROUPS = ("low", "middle", "high")
_N_CURVE_POINTS = 20
_MIN_FRACTION_AT_RISK = 0.1
# Without stated units, median follow-up times that differ by this factor imply different units.
_MAX_FOLLOW_UP_RATIO = 8


@dataclass(frozen=True)
class SurvivalTask(Task):
    """A survival task, whose `y` is scikit-survival's structured array of event and time.

    Parameters
    ----------
    unit : {"days", "months", "years"}, optional
        Time unit, if the data source states one.
    horizon : float, default=nan
        Evaluation time in `unit`. NaN if unset, or if no time suits every fold.
    """

    kind = "survival"
    outcome_class = Survival
    metrics = METRICS
    unit: str | None = None
    horizon: float = math.nan

    @property
    def times(self) -> Array:
        """The evenly spaced times, ending at the horizon, of recorded survival curves."""
        if math.isnan(self.horizon):
            return np.empty(0)
        return np.linspace(0, self.horizon, _N_CURVE_POINTS + 1)[1:]

    @classmethod
    def from_outcome(cls, outcome: Outcome, horizon: float | None = None) -> Self:
        assert isinstance(outcome, Survival)
        return cls(outcome.unit, math.nan if horizon is None else float(horizon))

    @classmethod
    def from_settings(cls, settings: TaskSettings) -> Self:
        return cls(settings.unit, settings.horizon or math.nan)

    def to_settings(self) -> TaskSettings:
        horizon = None if math.isnan(self.horizon) else self.horizon
        return TaskSettings(self.kind, unit=self.unit, horizon=horizon)

    @classmethod
    def accepts_estimator(cls, estimator: object) -> bool:
        """Accept an untagged predictor, or a regressor that declares survival predictions."""
        estimator_type = get_estimator_type(estimator)
        if estimator_type != "regressor":
            return estimator_type is None and hasattr(estimator, "predict")
        from sksurv.base import SurvivalAnalysisMixin

        while steps := getattr(estimator, "steps", None):
            estimator = steps[-1][1]
        return isinstance(estimator, SurvivalAnalysisMixin) or any(
            hasattr(estimator, name) for name in ("predict_survival", "predict_survival_function")
        )

    @classmethod
    def summarize_outcome(cls, outcome: Outcome) -> JsonObject:
        assert isinstance(outcome, Survival)
        n_events = int(outcome.table["event"].sum())
        return {"events": n_events, "unit": outcome.unit, "origin": outcome.origin}

    def align_outcome(self, outcome: Outcome, median_follow_up: float | None) -> pd.DataFrame:
        assert isinstance(outcome, Survival)
        time = outcome.table["time"]
        if self.unit and outcome.unit:
            factor = DAYS_PER_UNIT[outcome.unit] / DAYS_PER_UNIT[self.unit]
            return outcome.table.assign(time=time * factor)
        assert median_follow_up is not None
        low, high = median_follow_up / _MAX_FOLLOW_UP_RATIO, median_follow_up * _MAX_FOLLOW_UP_RATIO
        if self.unit or outcome.unit or not low <= time.median() <= high:
            raise InputError(
                f"The median follow-up is {time.median():g} {outcome.unit or 'in no stated unit'} "
                f"here, and was {median_follow_up:g} {self.unit or 'in no stated unit'} in "
                'training. Set unit = "days", "months" or "years" in the task\'s table of '
                + (
                    "this cohort's TOML."
                    if self.unit
                    else "both cohorts' TOML files, and fit again."
                )
            )
        return outcome.table.astype({"time": float})

    def format_outcomes(self, table: pd.DataFrame) -> pd.Series[str]:
        time = (table["time"] * DAYS_PER_UNIT[self.unit]).round() if self.unit else table["time"]
        return time.map("{:g}".format) + table["event"].map({True: " event", False: " censored"})

    def encode(self, table: pd.DataFrame) -> Array:
        y = np.empty(len(table), dtype=[("event", bool), ("time", float)])
        y["event"], y["time"] = table["event"], table["time"]
        return y

    def decode(self, y: Array) -> dict[str, Array]:
        return {"time": y["time"], "event": y["event"]}

    def get_strata(self, y: Array) -> Array:
        return y["event"].astype(np.intp)

    def count_events(self, y: Array) -> int:
        return int(y["event"].sum())

    def describe_events(self, y: Array) -> tuple[int, str]:
        return self.count_events(y), "had an event"

    def get_follow_up(self, y: Array) -> Array:
        return y["time"]

    def has_follow_up_past_horizon(self, y: Array) -> bool:
        return bool(y["time"].max() > self.horizon)

    def compute_residuals(self, y: Array) -> Array:
        """Compute the martingale residuals of a model without covariates."""
        return y["event"] - compute_nelson_aalen(y)

    def check_size(self, y: Array, min_count: int, hint: str) -> None:
        if y["event"].sum() < min_count:
            raise InputError(
                f"There are {y['event'].sum()} events, too few for these folds. {hint}, or "
                "choose an outcome with more events."
            )

    def resolve_for_folds(self, y: Array, folds: Sequence[OuterFold], metric: Metric) -> Self:
        needs_horizon = metric is not self.metrics[0]
        splits = [*folds, *(split for fold in folds for split in fold.inner if needs_horizon)]
        earliest, latest = _get_horizon_range(y, splits)
        if math.isnan(self.horizon):
            valid_horizons = (
                time for time in self._iter_default_horizons(y) if earliest < time < latest
            )
            task = replace(self, horizon=next(valid_horizons, math.nan))
        else:
            task = self
        if earliest < task.horizon < latest or (math.isnan(task.horizon) and not needs_horizon):
            return task
        hint = (
            f"Set horizon (--horizon) above {earliest:g} and below {latest:g} "
            f"{self.unit or 'time units'}"
            if earliest < latest
            else "No time has both: use fewer folds, or set metric (--metric) to c-index and omit "
            "horizon (--horizon)"
        )
        raise InputError(
            f"Every fold needs an event before the horizon and follow-up past it. {hint}."
        )

    def reset_fold_settings(self) -> Self:
        return replace(self, horizon=math.nan)

    def replace_horizon(self, horizon: float) -> Self:
        return replace(self, horizon=float(horizon))

    def predict_for_tuning(
        self, metric: Metric, models: Sequence[Any], X: Sequence[Array], y: Sequence[Array]
    ) -> list[Array]:
        if metric.output_name == "score":
            return list(map(self.predict_scores, models, X, strict=True))
        curves = [
            self.predict_curves(model, X_fold, self.times)
            for model, X_fold in zip(models, X, strict=True)
        ]
        return [_require_curves(curve, metric) for curve in curves]

    def predict_scores(self, model: Any, X: Array) -> Array:
        return round_scores(validate_output(model.predict(X), (len(X),), "predict"))

    def predict_curves(self, model: Any, X: Array, times: Array) -> Array | None:
        """Predict survival probabilities.

        Parameters
        ----------
        model : estimator
            A fitted estimator.
        X : ndarray of shape (n_patients, n_features)
            Features.
        times : ndarray of shape (n_times,)
            Evaluation times.

        Returns
        -------
        ndarray of shape (n_patients, n_times) or None
            None if `times` is empty or `model` predicts no survival curves.
        """
        if not len(times):
            return None
        if hasattr(model, "predict_survival"):
            curves = model.predict_survival(X, times)
        elif hasattr(model, "predict_survival_function"):
            try:
                functions = model.predict_survival_function(X)
            except ValueError:  # scikit-survival raises this if it fitted no baseline hazard.
                return None
            curves = [
                np.append(1.0, f.y)[np.searchsorted(f.x, times, side="right")] for f in functions
            ]
        else:
            return None
        return validate_output(curves, (len(X), len(times)), "survival curve")

    def calibrate(
        self, model: Any, X_train: Array, held_out: tuple[Array, Array] | None, metric: Metric
    ) -> Calibration:
        return {"risks": np.quantile(self.predict_scores(model, X_train), np.linspace(0, 1, 201))}

    def predict(self, model: Any, X: Array, calibration: Calibration) -> Prediction:
        risk, risks = self.predict_scores(model, X), calibration["risks"]
        lower, upper = np.searchsorted(risks, risk, "left"), np.searchsorted(risks, risk, "right")
        percentile = (lower + upper) / (2 * len(risks))
        group = np.digitize(percentile, [1 / 3, 2 / 3])
        return Prediction(risk, group, self.predict_curves(model, X, self.times), percentile)

    def to_prediction_columns(self, prediction: Prediction) -> dict[str, Array]:
        group = np.array(RISK_GROUPS, dtype=object)[prediction.label]
        columns = {"risk": prediction.score, "risk group": group}
        if prediction.probability is not None:
            name = f"survival at {self.horizon:g} {self.unit or ''}".strip()
            columns[name] = prediction.probability[:, -1]
        return columns

    def get_targets(self) -> dict[int, str]:
        return {1: f"event by {self.horizon:g} {self.unit or ''}".strip()}

    def get_target_risk(self, probability: Array, target: int) -> Array:
        return 1 - probability[:, -1]

    def get_target_outcome(self, y: Array, target: int) -> Array:
        return y

    def to_binary_scores(
        self, y_train: Array, y_test: Array, score: Array, target: int
    ) -> BinaryScores:
        """Drop patients censored before the horizon and reweight the others, as in td-auc."""
        weights = compute_event_weights(y_train, y_test, self.horizon)
        is_case, is_control = weights > 0, y_test["time"] > self.horizon
        horizons = np.full(is_control.sum(), self.horizon)
        weights[is_control] = 1 / estimate_censoring_survival(y_train, horizons)
        is_observed = is_case | is_control
        return BinaryScores(is_case[is_observed], score[is_observed], weights[is_observed])

    def _iter_default_horizons(self, y: Array) -> Iterator[float]:
        """Yield 5, 3, 2 and 1 years, then quantiles of the event times, if enough are at risk."""
        years = (5, 3, 2, 1) if self.unit else ()
        whole_years = [round(n * 365.25 / DAYS_PER_UNIT[self.unit or "days"]) for n in years]
        quantiles = np.quantile(y["time"][y["event"]], np.arange(0.8, 0.1, -0.05))
        for time in (*whole_years, *(float(f"{q:.2g}") for q in quantiles)):
            if (y["time"] > time).mean() >= _MIN_FRACTION_AT_RISK:
                yield float(time)


def _get_horizon_range(y: Array, splits: Sequence[Split]) -> tuple[float, float]:
    """Return the open interval in which every split has an earlier event and later follow-up."""
    first_events = [y["time"][s.test].min(where=y["event"][s.test], initial=np.inf) for s in splits]
    last_times = [y["time"][indices].max() for s in splits for indices in (s.train, s.test)]
    return max(first_events), min(last_times)


def _require_curves(curves: Array | None, metric: Metric) -> Array:
    if curves is None:
        raise UnsuitableError(f"The {metric.title} needs survival curves, which this model lacks.")
    return curves
