"""The performance section: discrimination, calibration and net benefit on held-out patients."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from oncobench.reporting.figures.curves import (
    plot_calibration_curves,
    plot_decision_curves,
    plot_precision_recall_curves,
    plot_roc_curves,
)
from oncobench.reporting.figures.predictions import plot_predictions
from oncobench.reporting.html.context import ReportContext, get_display_name, has_omics_features
from oncobench.reporting.html.elements import FigureElement, ReportElement, create_note
from oncobench.stats.calibration import (
    THRESHOLDS,
    compute_calibration_curve,
    compute_net_benefit,
    get_out_of_fold_risks,
)
from oncobench.stats.curves import (
    average_curves,
    compute_precision_recall_curve,
    compute_roc_curve,
    get_fold_scores,
)
from oncobench.storage import CandidateRecord

_MAX_PLOTTED_CLASSES = 7
_MAX_CLASSES_AT_HALF_WIDTH = 4


class _CurveSource(NamedTuple):
    record: CandidateRecord
    positive_index: int = 1


def build_performance_section(context: ReportContext) -> Iterator[ReportElement]:
    """Build the ROC, precision–recall, calibration and decision curves, and confusion matrix.

    Parameters
    ----------
    context : ReportContext

    Yields
    ------
    ReportElement
        A note replaces each figure that is undefined for the task or the model.
    """
    view = context.task_view
    if view.positive_outcome is None:
        yield create_note(
            "ROC, calibration and decision curves are omitted: there is no time horizon at which "
            "every fold has both an event and a patient still at risk."
        )
        return
    if view.is_multiclass:
        sources, target = _select_class_curves(context)
    else:
        sources, target = _select_candidate_curves(context), view.positive_outcome
    yield from _build_discrimination_figures(context, sources, target)
    yield from _build_calibration_figures(context, sources, target)
    if view.has_confusion_matrix:
        yield FigureElement(
            "confusion",
            plot_predictions(context.board, context.featured_record),
            "Confusion matrix of held-out patients, at the model's decision threshold."
            + context.first_repeat_note,
            full_width=len(view.settings.classes) > _MAX_CLASSES_AT_HALF_WIDTH,
        )
    if view.is_multiclass:
        yield create_note("Decision curves are omitted: they require a binary outcome.")


def _select_class_curves(context: ReportContext) -> tuple[dict[str, _CurveSource], str]:
    """Return one-vs-rest curves of the largest classes by label, and a description of them."""
    classes = context.task_view.settings.classes
    largest = np.argsort(-np.bincount(context.problem.y), kind="stable")[:_MAX_PLOTTED_CLASSES]
    scope = "class" if len(largest) == len(classes) else f"of the {len(largest)} largest classes"
    sources = {
        classes[index]: _CurveSource(context.featured_record, index) for index in sorted(largest)
    }
    return sources, f"each {scope} against the rest"


def _select_candidate_curves(context: ReportContext) -> dict[str, _CurveSource]:
    """Return the curves of the featured, best omics and comparator candidates, by label."""
    featured, comparator = context.featured_record, context.comparator_record
    sources = {get_display_name(featured): _CurveSource(featured)}
    if not context.requested_records and (
        best_omics := context.find_best_record(has_omics_features)
    ):
        sources[get_display_name(best_omics)] = _CurveSource(best_omics)
    if comparator and comparator != featured:
        sources["clinical comparator"] = _CurveSource(comparator)
    return sources


def _build_discrimination_figures(
    context: ReportContext, sources: Mapping[str, _CurveSource], target: str
) -> Iterator[ReportElement]:
    rankings = {
        label: get_fold_scores(context.problem, record.folds, positive_index)
        for label, (record, positive_index) in sources.items()
    }
    roc_curves, precision_curves = (
        {label: average_curves([*map(compute_curve, folds)]) for label, folds in rankings.items()}
        for compute_curve in (compute_roc_curve, compute_precision_recall_curve)
    )
    first_rankings = next(iter(rankings.values()))
    caption = (
        f"ROC curves for {target}: the mean of {len(first_rankings)} per-fold curves. Faint lines "
        f"are single folds of the first curve.{context.task_view.roc_note}"
    )
    yield FigureElement("roc", plot_roc_curves(roc_curves), caption, full_width=False)

    caption = f"Precision–recall curves for {target}, with the average precision (AP)."
    prevalence = None
    if not context.task_view.is_multiclass:
        prevalence = float(np.mean([ranking.prevalence for ranking in first_rankings]))
        caption += " The dotted line is the chance level."
    figure = plot_precision_recall_curves(precision_curves, prevalence)
    yield FigureElement("precision-recall", figure, caption, full_width=False)


def _build_calibration_figures(
    context: ReportContext, sources: Mapping[str, _CurveSource], target: str
) -> Iterator[ReportElement]:
    problem, view = context.problem, context.task_view
    if get_out_of_fold_risks(problem, context.featured_record.folds) is None:
        yield create_note(
            "Calibration and decision curves are omitted: the model predicts no survival curves."
        )
        return
    horizon = view.settings.horizon
    predictions = {
        label: (risks, problem.task.get_target_outcome(problem.y, positive_index))
        for label, (record, positive_index) in sources.items()
        if (risks := get_out_of_fold_risks(problem, record.folds, positive_index)) is not None
    }
    has_repeats = context.board.info.cv.repeats > 1
    repeat_note = " Curves are computed per repeat, then averaged." if has_repeats else ""
    curves = {
        label: compute_calibration_curve(risks, y, horizon, problem.groups)
        for label, (risks, y) in predictions.items()
    }
    caption = (
        f"Calibration for {target}, in quantile groups of predicted risk, with 95% intervals."
        f"{view.calibration_note}{repeat_note}"
    )
    yield FigureElement("calibration", plot_calibration_curves(curves), caption, full_width=False)
    if view.is_multiclass:
        return

    benefits = {
        label: compute_net_benefit(risks, y, horizon) for label, (risks, y) in predictions.items()
    }
    _, y = next(iter(predictions.values()))
    figure = plot_decision_curves(
        THRESHOLDS, benefits, compute_net_benefit(np.ones(len(y)), y, horizon)
    )
    caption = (
        f"Decision curves for {target}: true positives per patient, minus false positives "
        f"weighted by the odds of the threshold.{repeat_note}"
    )
    yield FigureElement("decision-curve", figure, caption, full_width=False)
