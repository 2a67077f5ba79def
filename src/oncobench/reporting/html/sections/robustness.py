"""The sections on hyperparameter tuning and on performance by sex and age."""

from collections.abc import Iterator

import numpy as np

from oncobench.reporting.figures.intervals import plot_intervals
from oncobench.reporting.figures.tuning import plot_tuning_history
from oncobench.reporting.formatting import capitalize_first
from oncobench.reporting.html.context import ReportContext, get_display_name, is_tuned
from oncobench.reporting.html.elements import (
    FigureElement,
    ReportElement,
    TableElement,
    create_note,
)
from oncobench.reporting.html.privacy import POOLED_LEVEL, redact_paths_and_secrets
from oncobench.stats.subgroups import MIN_SUBGROUP_EVENTS, compute_subgroup_scores, define_subgroups


def build_tuning_section(context: ReportContext) -> Iterator[ReportElement]:
    """Build the tuning history and the table of selected hyperparameters.

    Parameters
    ----------
    context : ReportContext

    Yields
    ------
    ReportElement
    """
    record, metric = context.find_best_record(is_tuned), context.problem.metric
    if record is None:
        yield create_note("No candidate has hyperparameters to tune.")
        return
    scores = [np.array([trial.value for trial in fold.trials], float) for fold in record.folds]
    caption = (
        f"Tuning history of {get_display_name(record)}. Inner scores selected the "
        "hyperparameters, so they are optimistic and do not estimate performance."
    )
    figure = plot_tuning_history(scores, metric.title, higher_is_better=metric.higher_is_better)
    yield FigureElement("tuning", figure, caption)

    parameter_names = sorted({name for fold in record.folds for name in fold.params})
    rows = [
        {
            **({"Repeat": fold.repeat + 1} if context.board.info.cv.repeats > 1 else {}),
            "Fold": fold.fold + 1,
            **{name: _redact_value(fold.params.get(name)) for name in parameter_names},
            f"Held-out {metric.title}": fold.metrics[metric.name],
        }
        for fold in record.folds
    ]
    yield TableElement(rows, "The hyperparameters selected in each outer fold.")


def build_subgroups_section(context: ReportContext) -> Iterator[ReportElement]:
    """Build the forest plot of the featured candidate's score by sex and age.

    Parameters
    ----------
    context : ReportContext

    Yields
    ------
    ReportElement
    """
    groups = define_subgroups(context.covariates.mask(context.covariates.isin([POOLED_LEVEL])))
    if not groups:
        yield create_note("The covariates include neither sex nor age.")
        return
    problem, record = context.problem, context.featured_record
    summary = record.summary
    overall = {"score": summary.score, "low": summary.low, "high": summary.high}
    estimates = [{**overall, "label": f"all patients (n = {len(problem.y)})"}] + [
        {**row, "label": f"{row['group']} (n = {row['patients']})"}
        for row in compute_subgroup_scores(problem, record.folds, groups)
    ]
    scored = [estimate for estimate in estimates if estimate["score"] is not None]
    if len(scored) > 1:
        title = capitalize_first(problem.metric.title)
        caption = (
            f"{title} within each subgroup, with 95% intervals. The models are trained on all "
            "subgroups, and the dashed line is their score in all patients."
        )
        figure = plot_intervals(scored, title, reference=summary.score)
        yield FigureElement("subgroups", figure, caption)
    if unscored := [str(estimate["label"]) for estimate in estimates if estimate["score"] is None]:
        yield create_note(
            f"Not scored, with fewer than {MIN_SUBGROUP_EVENTS} {context.task_view.subgroup_noun}: "
            f"{'; '.join(unscored)}."
        )


def _redact_value(value: object) -> object:
    return redact_paths_and_secrets(value) if isinstance(value, str) else value
