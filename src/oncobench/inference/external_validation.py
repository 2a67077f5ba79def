"""External validation: the scores of a saved model on another cohort, without refitting."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pandas as pd

from oncobench.arrays import Array
from oncobench.cohort import CLINICAL, Cohort, Dataset, Exclusion
from oncobench.errors import InputError, create_unknown_name_error
from oncobench.inference.block_schema import InputTolerance
from oncobench.inference.input_validation import ValidatedInput, validate_input
from oncobench.inference.pipeline import FrozenPipeline
from oncobench.inference.shift import CohortShift
from oncobench.persistence.model_info import ModelInfo
from oncobench.persistence.saved_model import ModelContents
from oncobench.serialization import JsonObject, JsonRecord, Key
from oncobench.stats.calibration import (
    CalibrationCurve,
    compute_calibration_curve,
    estimate_observed_risk,
)
from oncobench.stats.intervals import (
    STANDARD_ERROR_INFLATION,
    compute_confidence_interval,
    compute_difference_interval,
    compute_effective_error,
    draw_resamplings,
    nan_to_none,
)
from oncobench.tasks import CVConfig, Metric, Prediction, Problem
from oncobench.tasks.duplicates import find_duplicates
from oncobench.tasks.problem import encode_groups

_MIN_EVENTS = 2
_SHORT_FOLLOW_UP_NOTE = (
    "Follow-up in this cohort does not pass the model's horizon, so calibration and the metrics "
    "that need the horizon are omitted. To compute them, fit with an earlier horizon (--horizon)."
)


@dataclass(frozen=True)
class BootstrapEstimate(JsonRecord):
    """A score with its 95% confidence interval, from a bootstrap over patients.

    The limits are None if the score does not vary between resamples, as with very few events.
    """

    score: Annotated[float, Key("score")]
    low: Annotated[float | None, Key("low")]
    high: Annotated[float | None, Key("high")]


@dataclass(frozen=True, eq=False)
class CalibrationSummary:
    """The predicted and the observed risk of one target.

    Parameters
    ----------
    target : str
        A class, or an event by the horizon.
    predicted : float
        The mean predicted risk.
    observed, low, high : float
        The observed risk and its 95% confidence interval.
    curve : CalibrationCurve
        The same values by quantile of predicted risk.
    """

    target: str
    predicted: float
    observed: float
    low: float
    high: float
    curve: CalibrationCurve

    def to_json(self) -> JsonObject:
        """Return one element of ``calibration`` in the output of ``oncobench validate``."""
        return {
            "outcome": self.target,
            "predicted": self.predicted,
            "observed": self.observed,
            "low": self.low,
            "high": self.high,
            "curve": {
                "predicted": self.curve.predicted,
                "observed": self.curve.observed,
                "low": self.curve.low,
                "high": self.curve.high,
            },
        }


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExternalValidation:
    """The result of `FrozenModel.validate`.

    Parameters
    ----------
    model, dataset, task : str
        The names of the candidate, the external dataset and its task.
    n_patients, n_events : int
        Number of scored patients, and of their events or patients in the smallest class.
    metric : str
        The metric that the model was tuned for.
    scores : dict of str to BootstrapEstimate
        Every metric that is defined, starting with `metric`.
    calibration : list of CalibrationSummary
        Empty without predicted probabilities, or without follow-up past the horizon.
    excluded : list of Exclusion
        Numbers of unscored patients by reason.
    notes : list of str
        The gene overlap, assumptions and warnings.
    comparator : BootstrapEstimate or None
        The score of the better of the clinical-only models that were saved with this one.
    gain : BootstrapEstimate or None
        The paired difference from `comparator`. Positive if this model is better.
    n_paired : int
        Number of patients that both models score, on whom `comparator` and `gain` are computed.
    shifts : tuple of CohortShift
        The difference of each matrix from training, before any alignment.
    """

    model: str
    dataset: str
    task: str
    n_patients: int
    n_events: int
    metric: str
    scores: dict[str, BootstrapEstimate]
    calibration: list[CalibrationSummary]
    excluded: list[Exclusion]
    notes: list[str]
    comparator: BootstrapEstimate | None = None
    gain: BootstrapEstimate | None = None
    n_paired: int = 0
    shifts: tuple[CohortShift, ...] = ()

    @property
    def table(self) -> pd.DataFrame:
        """`scores` with one row per metric, and the columns metric, score, low and high."""
        rows = [{"metric": name, **estimate.to_json()} for name, estimate in self.scores.items()]
        return pd.DataFrame(rows)

    def to_json(self) -> JsonObject:
        """Return the output of ``oncobench validate --format json``, whose keys are public."""
        return {
            "patients": self.n_patients,
            **self.scores[self.metric].to_json(),
            "model": self.model,
            "dataset": self.dataset,
            "task": self.task,
            "events": self.n_events,
            "metric": self.metric,
            "scores": {name: estimate.to_json() for name, estimate in self.scores.items()},
            "calibration": [summary.to_json() for summary in self.calibration],
            "excluded": [{"reason": row.reason, "count": row.count} for row in self.excluded],
            "notes": list(self.notes),
            "comparator": self.comparator.to_json() if self.comparator else None,
            "gain": self.gain.to_json() if self.gain else None,
            "paired": self.n_paired,
            "shift": [shift.to_json() for shift in self.shifts],
        }

    def __repr__(self) -> str:
        score = f"{self.metric}: {self.scores[self.metric]}"
        return f"ExternalValidation({self.dataset}, {self.n_patients} patients, {score})"


def validate_externally(
    model: ModelContents,
    dataset: Dataset,
    requested_task: str | None,
    tolerance: InputTolerance,
    *,
    skip_trained: bool,
) -> ExternalValidation:
    """Score a model and its clinical-only comparator on another dataset.

    Parameters
    ----------
    model : ModelContents
        The saved model.
    dataset : Dataset
        The external data, with outcomes.
    requested_task : str or None
        By default, the task named like the model's, or the only one of its kind.
    tolerance : InputTolerance
        The deviations from the training data to accept.
    skip_trained : bool
        Whether to exclude training patients instead of raising.

    Returns
    -------
    ExternalValidation

    Raises
    ------
    InputError
        If the outcome cannot be aligned, the cohort overlaps the training set or fails input
        validation, or the model's metric is undefined on it.
    """
    pipeline, info, task = model.pipeline, model.info, model.pipeline.fitted.task
    task_name = _resolve_task_name(dataset, info, requested_task)
    outcome = dataset.cohort.outcomes[task_name]
    _check_withheld_covariates(pipeline, outcome.withheld, task_name)
    outcomes = task.align_outcome(outcome, info.follow_up.median if info.follow_up else None)
    overlap = _find_training_overlap(model, dataset.cohort, outcomes, skip_trained)
    cohort = _select_patients(dataset.cohort, outcomes.index.difference(overlap))

    inputs = validate_input(pipeline, cohort, tolerance)
    duplicates = find_duplicates(cohort, outcome, inputs.patients)
    groups = encode_groups(cohort, inputs.patients, duplicates)
    test_set = _TestSet(model, outcomes, inputs.patients, groups)
    prediction = test_set.predict(pipeline, inputs)
    reasons = inputs.rejection_reasons
    counts = {"trained on": len(overlap), **reasons[reasons != ""].value_counts().to_dict()}
    exclusions = [Exclusion(str(reason), count) for reason, count in counts.items() if count]
    notes = [
        *_compare_time_origins(info.time_origin, outcome.time_origin),
        *_describe_assumptions(model, task_name, cohort),
        *inputs.notes,
    ]
    validation = ExternalValidation(
        model=pipeline.name,
        dataset=dataset.name,
        task=task_name,
        n_patients=len(test_set.y),
        n_events=task.count_events(test_set.y),
        metric=test_set.metric.name,
        scores=test_set.estimate_all_metrics(prediction),
        calibration=test_set.summarize_calibration(prediction),
        excluded=[*outcome.excluded, *exclusions],
        notes=notes if test_set.passes_horizon else [*notes, _SHORT_FOLLOW_UP_NOTE],
        shifts=tuple(inputs.shifts),
    )
    if not model.comparators or pipeline.name in (other.name for other in model.comparators):
        return validation

    try:
        comparator_inputs, paired_patients = [], inputs.patients
        for comparator in model.comparators:
            _check_withheld_covariates(comparator, outcome.withheld, task_name)
            comparator_inputs.append(validate_input(comparator, cohort, tolerance))
            paired_patients = paired_patients.intersection(comparator_inputs[-1].patients)
        paired_groups = (
            None if groups is None else groups[inputs.patients.get_indexer(paired_patients)]
        )
        paired_set = _TestSet(model, outcomes, paired_patients, paired_groups)
    except InputError as error:
        return replace(
            validation, notes=[*validation.notes, f"No clinical-only comparison. {error}"]
        )
    prediction = paired_set.predict(pipeline, inputs)
    baselines = map(paired_set.predict, model.comparators, comparator_inputs, strict=True)
    gain, baseline = min(
        ((paired_set.estimate_gain(prediction, baseline), baseline) for baseline in baselines),
        key=lambda comparison: comparison[0].score,
    )
    return replace(
        validation,
        comparator=paired_set.estimate_metric(paired_set.metric, baseline),
        gain=gain,
        n_paired=len(paired_set.y),
    )


class _TestSet:
    """Patients with their outcomes, and one set of bootstrap weights that all scores share."""

    def __init__(
        self, model: ModelContents, outcomes: pd.DataFrame, patients: pd.Index, groups: Array | None
    ) -> None:
        self._task, self._patients = model.pipeline.fitted.task, patients
        self.metric = self._task.get_metric(model.info.metric)
        self.y = self._task.encode(outcomes.loc[patients])
        n_events, predicate = self._task.describe_events(self.y)
        if n_events < _MIN_EVENTS:
            raise InputError(
                f"Of the {len(self.y)} patients who can be scored, {n_events} {predicate}. With "
                f"fewer than {_MIN_EVENTS} there is no score. `predict` needs no outcome."
            )
        self.passes_horizon = self._task.has_follow_up_past_horizon(self.y)
        self._groups = groups
        problem = Problem(self._task, self.metric, patients, self.y, groups, CVConfig())
        self._resamplings = draw_resamplings(problem)

    def predict(self, pipeline: FrozenPipeline, inputs: ValidatedInput) -> Prediction:
        """Predict this set's patients, who must be among ``inputs.patients``."""
        return pipeline.fitted.predict_matrix(inputs.X[inputs.patients.get_indexer(self._patients)])

    def estimate_all_metrics(self, prediction: Prediction) -> dict[str, BootstrapEstimate]:
        """Estimate each defined metric. All but the default need follow-up past the horizon."""
        estimates = {
            metric.name: estimate
            for metric in dict.fromkeys([self.metric, *self._task.metrics])
            if (self.passes_horizon or metric is self._task.metrics[0])
            and np.isfinite((estimate := self.estimate_metric(metric, prediction)).score)
        }
        if self.metric.name not in estimates:
            raise InputError(
                f"The {self.metric.title} is undefined for these patients: it needs an event "
                "before the horizon and follow-up past it. Fit with an earlier horizon (--horizon) "
                "or another metric (--metric)."
            )
        return estimates

    def estimate_metric(self, metric: Metric, prediction: Prediction) -> BootstrapEstimate:
        """Estimate one metric."""
        score, error = self._summarize_resamples(self._resample_scores(metric, prediction))
        limits = compute_confidence_interval(score, error, metric)
        return BootstrapEstimate(score, *map(nan_to_none, limits))

    def estimate_gain(self, prediction: Prediction, baseline: Prediction) -> BootstrapEstimate:
        """Estimate the paired improvement over `baseline`, with a normal interval."""
        scores, baseline_scores = (
            self._resample_scores(self.metric, values) for values in (prediction, baseline)
        )
        gain, error = self._summarize_resamples(self.metric.sign * (scores - baseline_scores))
        limits = compute_difference_interval(gain, error, self.metric)
        return BootstrapEstimate(gain, *map(nan_to_none, limits))

    def summarize_calibration(self, prediction: Prediction) -> list[CalibrationSummary]:
        """Compare predicted with observed risk for each of the task's targets."""
        if prediction.probability is None or not self.passes_horizon:
            return []
        horizon, summaries = self._task.to_settings().horizon, []
        for target, name in self._task.get_targets().items():
            risk = self._task.get_target_risk(prediction.probability, target)
            y = self._task.get_target_outcome(self.y, target)
            observed = estimate_observed_risk(y, horizon)
            curve = compute_calibration_curve(risk, y, horizon, self._groups)
            summaries.append(CalibrationSummary(name, float(risk.mean()), *observed, curve))
        return summaries

    def _resample_scores(self, metric: Metric, prediction: Prediction) -> Array:
        """Score the original sample, and then the draws of each resampling."""
        weights = np.vstack([np.ones(len(self.y)), *(draws.weights for draws in self._resamplings)])
        # Censoring is estimated from this cohort, whose follow-up is independent of training's.
        output = getattr(prediction, metric.output_name)
        return self._task.compute_weighted_scores(metric, self.y, self.y, output, weights)

    def _summarize_resamples(self, scores: Array) -> tuple[float, float]:
        """Return the score of the original sample, ``scores[0]``, and its standard error."""
        resampled = np.split(scores[1:, None], len(self._resamplings))
        error = compute_effective_error(self._resamplings, resampled)
        # The inflation allows for the overlapping training sets of cross-validation.
        return float(scores[0]), error / STANDARD_ERROR_INFLATION


def _resolve_task_name(dataset: Dataset, info: ModelInfo, requested_task: str | None) -> str:
    outcomes, kind = dataset.cohort.outcomes, info.task_settings.kind
    compatible_names = [name for name, outcome in outcomes.items() if outcome.kind == kind]
    by_casefold = {name.casefold(): name for name in outcomes}
    name = by_casefold.get((requested_task or info.task_name).casefold())
    if requested_task and name is None:
        raise create_unknown_name_error("task", requested_task, outcomes)
    if name is None and len(compatible_names) == 1:
        return compatible_names[0]
    if name is None or name not in compatible_names:
        raise InputError(
            f'The model predicts "{info.task_name}", a {kind} task. Specify the same outcome of '
            f"{dataset.name} with task= (--task). Its {kind} tasks: "
            f"{', '.join(compatible_names) or 'none'}."
        )
    return name


def _check_withheld_covariates(
    pipeline: FrozenPipeline, withheld: tuple[str, ...], task_name: str
) -> None:
    if len(leaking := pipeline.covariate_names.intersection(list(withheld))):
        raise InputError(
            f'The model reads "{leaking[0]}", which in this cohort defines or follows the outcome '
            f'"{task_name}". Specify another task (--task), or fit without that covariate.'
        )


def _find_training_overlap(
    model: ModelContents, cohort: Cohort, outcomes: pd.DataFrame, skip_trained: bool
) -> pd.Index:
    """Return the training patients in `outcomes`, or raise if they cannot be skipped."""
    texts = model.pipeline.fitted.task.format_outcomes(outcomes)
    overlap, n_chance_matches = model.fingerprints.find_training_patients(
        cohort, texts, model.info.n_patients
    )
    is_complete = len(overlap) == len(outcomes)
    if is_complete or (len(overlap) and not skip_trained):
        option = "" if is_complete else ", or exclude them with skip_trained=True (--skip-trained)"
        chance = f" (about {n_chance_matches} may match by chance)" if n_chance_matches else ""
        raise InputError(
            f"The model was trained on {len(overlap)} of these {len(outcomes)} patients{chance}, "
            "whatever their ids are here, so the score would be optimistically biased. Validate on "
            f"another cohort{option}."
        )
    return overlap


def _select_patients(cohort: Cohort, patients: pd.Index) -> Cohort:
    """Subset the covariates and blocks. Unlike `Cohort.view`, keep the groups and diagnostics."""
    view = cohort.view(patients, [CLINICAL, *cohort.blocks])
    return replace(cohort, clinical=view.clinical, blocks=view.blocks)


def _compare_time_origins(training: str | None, external: str | None) -> Iterator[str]:
    if training and external and training.casefold() != external.casefold():
        yield (
            f"Follow-up starts at {external} here, but started at {training} in training, so the "
            "times are not comparable, and calibration in particular is biased."
        )
    elif training and not external:
        yield f"Follow-up started at {training} in training; this cohort does not state its origin."
    elif external and not training:
        yield f"Follow-up starts at {external} here; the training cohort did not state its origin."


def _describe_assumptions(model: ModelContents, task_name: str, cohort: Cohort) -> Iterator[str]:
    training_task = model.info.task_name
    if task_name.casefold() != training_task.casefold():
        yield f'The model was trained on "{training_task}", and is scored here on "{task_name}".'
    yield from model.fingerprints.describe_limits(cohort)
