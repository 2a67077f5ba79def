"""The risk groups section: Kaplan–Meier curves and hazard ratios of out-of-fold risk scores."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from oncobench.reporting.figures.predictions import plot_predictions
from oncobench.reporting.formatting import TableRow, format_interval, format_p_value
from oncobench.reporting.html.context import (
    ReportContext,
    get_display_name,
    has_clinical_features,
    has_omics_features,
)
from oncobench.reporting.html.elements import (
    FigureElement,
    ReportElement,
    TableElement,
    create_note,
)
from oncobench.stats.hazard_ratios import (
    HazardRatio,
    create_adjustment_terms,
    estimate_hazard_ratio,
    standardize_risks,
)
from oncobench.stats.logrank import compute_logrank_test
from oncobench.stats.predictions import get_out_of_fold_labels
from oncobench.storage import CandidateRecord


class _RiskScoreFit(NamedTuple):
    record: CandidateRecord
    is_adjusted: bool
    estimate: HazardRatio | None


def build_risk_groups_section(context: ReportContext) -> Iterator[ReportElement]:
    """Build the Kaplan–Meier plot by risk tertile and the table of hazard ratios.

    Parameters
    ----------
    context : ReportContext
        Of a time-to-event task.

    Yields
    ------
    ReportElement
    """
    yield _build_kaplan_meier_figure(context)
    yield from _build_hazard_ratio_table(context)


def _build_kaplan_meier_figure(context: ReportContext) -> FigureElement:
    caption = (
        "Kaplan–Meier curves by out-of-fold risk tertile. The cut points are the tertiles of risk "
        f"among each fold's training patients. Ticks mark censoring.{context.first_repeat_note}"
    )
    tertiles = get_out_of_fold_labels(context.board, context.featured_record)
    if len(np.unique(tertiles)) > 1:
        _, p_value = compute_logrank_test(context.problem.y, tertiles, context.problem.groups)
        caption += (
            f" The log-rank p ({format_p_value(p_value)}) is not exact, since folds share training "
            "patients, and it is not corrected for the selection of this candidate."
        )
    figure = plot_predictions(context.board, context.featured_record)
    return FigureElement("kaplan-meier", figure, caption)


def _build_hazard_ratio_table(context: ReportContext) -> Iterator[ReportElement]:
    problem = context.problem
    covariates = context.covariates.drop(columns=list(problem.withheld), errors="ignore")
    terms = create_adjustment_terms(covariates, problem.y["event"])
    # A score built on the covariates is collinear with them, so add the best omics-only score.
    omics_only = context.find_best_record(
        lambda record: has_omics_features(record) and not has_clinical_features(record)
    )
    fits = []
    for record in dict.fromkeys(filter(None, [context.featured_record, omics_only])):
        risks, fold_indices = standardize_risks(problem, record.folds)
        fits.append(
            _RiskScoreFit(
                record,
                False,
                estimate_hazard_ratio(problem.y, risks, fold_indices, groups=problem.groups),
            )
        )
        if has_omics_features(record) and len(terms.columns):
            adjusted_estimate = estimate_hazard_ratio(
                problem.y, risks, fold_indices, terms, problem.groups
            )
            fits.append(_RiskScoreFit(record, True, adjusted_estimate))
    caption = (
        "Hazard ratio per standard deviation of the out-of-fold risk score, from Cox regression "
        f"stratified by fold.{context.first_repeat_note}"
    )
    notes = _format_notes(fits, list(dict.fromkeys(terms.columns)))
    yield TableElement([_build_row(fit) for fit in fits], caption, " ".join(notes))
    if not any(fit.is_adjusted for fit in fits):
        yield create_note(
            "There is no adjusted hazard ratio: it requires covariates and an omics candidate."
        )


def _build_row(fit: _RiskScoreFit) -> TableRow:
    estimate = fit.estimate
    return {
        "Risk score": get_display_name(fit.record),
        "Model": "adjusted" if fit.is_adjusted else "unadjusted",
        "Hazard ratio": f"{estimate.ratio:.2f}" if estimate else "not estimable",
        "95% interval": estimate and format_interval(estimate.low, estimate.high, digits=2),
        "Nominal p": estimate and format_p_value(estimate.p_value),
        "Proportional hazards p": estimate and format_p_value(estimate.proportionality_p_value),
    }


def _format_notes(fits: Sequence[_RiskScoreFit], covariate_names: Sequence[str]) -> Iterator[str]:
    adjusted_records = [fit.record for fit in fits if fit.is_adjusted]
    if adjusted_records:
        yield f"Adjusted for {', '.join(covariate_names)}, with mean imputation of missing values."
    if any(map(has_clinical_features, adjusted_records)):
        yield "The adjusted ratio of a score that includes these covariates is unstable."
    yield "Intervals and p-values are approximate, since folds share training patients."
    yield "The last column tests the score's Schoenfeld residuals."
    yield "A small p there means that the hazard ratio changes over time."
    estimates = [fit.estimate for fit in fits if fit.estimate]
    if nonproportional := [
        name for estimate in estimates for name in estimate.nonproportional_covariates
    ]:
        names = ", ".join(dict.fromkeys(nonproportional))
        yield f"Among the covariates, that test gives p < 0.05 for {names}."
    if len(estimates) < len(fits):
        yield "A ratio is not estimable with a constant score, too few events or a diverging fit."
