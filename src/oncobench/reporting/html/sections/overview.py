"""The sections about a whole board: verdict, patients, leaderboard and failures."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from oncobench.experiments.verdict import get_verdict
from oncobench.reporting.figures.intervals import plot_intervals
from oncobench.reporting.figures.patient_flow import plot_patient_flow
from oncobench.reporting.formatting import TableRow, capitalize_first, format_interval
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
    TextElement,
    create_note,
)
from oncobench.reporting.html.privacy import redact_message, redact_paths_and_secrets
from oncobench.reporting.terminal.leaderboard import format_duplicates
from oncobench.reporting.terminal.verdict import build_group_rows, format_verdict
from oncobench.stats.describe import create_baseline_table
from oncobench.storage import Board, CandidateRecord

_MAX_PLOTTED_CANDIDATES = 30
# Keyed by whether a candidate has clinical and omics features.
_INPUT_LABELS = {
    (True, True): "Clinical + omics",
    (True, False): "Clinical",
    (False, True): "Omics",
    (False, False): "No features",
}


class _RunIssue(NamedTuple):
    name: str
    status: str
    cause: str | None
    is_failure: bool = True


def build_verdict_section(context: ReportContext) -> Iterator[ReportElement]:
    """Build the verdict, and a note that names the featured candidate.

    Parameters
    ----------
    context : ReportContext

    Yields
    ------
    ReportElement
    """
    if not context.scored_records:
        message = "No candidate has a score. The causes are listed under Failures."
        yield TextElement([message], "callout")
        return
    lines = [redact_paths_and_secrets(line) for line in format_verdict(context.board)]
    yield TextElement(lines, "callout")
    role = "the requested candidate" if context.requested_records else "the top candidate"
    prefix = (
        "No candidate of this task has the requested plugins. "
        if context.requested_records == []
        else ""
    )
    yield create_note(
        f"{prefix}Unless a caption names another, the figures show {role}: "
        f"{get_display_name(context.featured_record)} (featurizer > selector > model)."
    )


def build_patients_section(context: ReportContext) -> Iterator[ReportElement]:
    """Build the patient flow diagram and the table of baseline characteristics.

    Parameters
    ----------
    context : ReportContext

    Yields
    ------
    ReportElement
    """
    info = context.board.info
    excluded_count = sum(exclusion.count for exclusion in info.exclusions)
    reasons = [
        f"{redact_paths_and_secrets(exclusion.reason)}: {exclusion.count}"
        for exclusion in info.exclusions
    ]
    figure = plot_patient_flow(
        f"In the data: {info.n_patients + excluded_count} patients",
        [f"Excluded: {excluded_count}", *reasons] if excluded_count else [],
        [f"Analyzed: {info.n_patients}", *context.task_view.flow_lines],
    )
    caption = "Patient flow. Every candidate is scored on these patients."
    yield FigureElement("patient-flow", figure, caption)
    if info.duplicate_counts:
        yield TextElement([format_duplicates(info.duplicate_counts)])

    rows, previous_name = [], None
    for row in create_baseline_table(context.covariates):
        name = row["covariate"] + ("*" if row["covariate"] in info.withheld else "")
        label = "" if name == previous_name else name
        rows.append({"Covariate": label, "": row["level"], f"n = {info.n_patients}": row["value"]})
        previous_name = name
    if not rows:
        yield create_note("The dataset has no covariates.")
        return
    note = "* Withheld from every model, because it defines or follows the outcome."
    yield TableElement(rows, "Baseline characteristics.", note if info.withheld else "")


def build_leaderboard_section(context: ReportContext) -> Iterator[ReportElement]:
    """Build the forest plot of the best candidates and the table of all candidates.

    Parameters
    ----------
    context : ReportContext

    Yields
    ------
    ReportElement
    """
    metric, comparator = context.problem.metric, context.comparator_record
    title = capitalize_first(metric.title)
    if not metric.higher_is_better:
        title += " (lower is better)"
    plotted = context.scored_records[:_MAX_PLOTTED_CANDIDATES]
    estimates = [
        {
            "label": get_display_name(record),
            "score": record.summary.score,
            "low": record.summary.low,
            "high": record.summary.high,
            "kind": _INPUT_LABELS[has_clinical_features(record), has_omics_features(record)],
        }
        for record in plotted
    ]
    reference = comparator.summary.score if comparator else None
    figure = plot_intervals(estimates, title, reference=reference, legend=[*_INPUT_LABELS.values()])
    is_truncated = len(plotted) < len(context.scored_records)
    scope = f" of the best {len(plotted)} candidates" if is_truncated else ""
    caption = f"{title} in held-out patients{scope}: the mean over folds, with its 95% interval."
    if comparator:
        caption += " The dashed line is the clinical comparator."
    yield FigureElement("leaderboard", figure, caption)

    tied_names = get_verdict(context.board).tied
    budgets = context.board.list_varying_budgets()
    rows = [
        {
            **_build_leaderboard_row(context, rank, record, is_tied=record.name in tied_names),
            **{
                name.replace("_", " ").capitalize(): record.config.tuning.to_json()[name]
                for name in budgets
            },
        }
        for rank, record in enumerate(context.board.list_leaderboard_records(), start=1)
    ]
    note = "≈ marks a candidate that is statistically tied with the top one."
    if context.task_view.settings.horizon:
        note += f" All metrics but Harrell's C count events {context.task_view.horizon_phrase}."
    yield TableElement(rows, f"The leaderboard, ranked by {metric.title}.", note, sortable=True)
    if group_rows := build_group_rows(get_verdict(context.board)):
        yield TableElement(
            [{capitalize_first(key): value for key, value in row.items()} for row in group_rows],
            f"{title} within each group, of models that were trained without it.",
            "Omics and clinical-only are the two models that the verdict compares first.",
        )


def build_failures_section(context: ReportContext) -> Iterator[ReportElement]:
    """Build the table of failures, warnings and skipped candidates, with patient ids redacted.

    Parameters
    ----------
    context : ReportContext

    Yields
    ------
    ReportElement
    """
    issues = list(_collect_issues(context.board))
    if not any(issue.is_failure for issue in issues):
        yield TextElement(["No candidate and no trial failed."])
    rows = [
        {
            "Candidate or plugin": redact_paths_and_secrets(issue.name),
            "Status": issue.status,
            "Cause": redact_message(issue.cause or "", context.problem.patients),
        }
        for issue in issues
    ]
    yield TableElement(rows, "Failures, warnings and incompatible combinations.")


def _build_leaderboard_row(
    context: ReportContext, rank: int, record: CandidateRecord, *, is_tied: bool
) -> TableRow:
    summary, ranking_metric = record.summary, context.problem.metric
    is_scored = summary.status == "ok"
    interval = format_interval(summary.low, summary.high) + ("\xa0≈" if is_tied else "")
    return {
        "#": rank if is_scored else None,
        **{
            kind.title(): redact_paths_and_secrets(name)
            for kind, name in record.config.components.items()
        },
        capitalize_first(ranking_metric.title): summary.score,
        "95% interval": interval if is_scored else "failed",
        **{
            capitalize_first(metric.title): summary.metrics.get(metric.name)
            for metric in context.problem.task.metrics
            if metric is not ranking_metric
        },
    }


def _collect_issues(board: Board) -> Iterator[_RunIssue]:
    for plugin in board.latest_sweep.broken_plugins:
        yield _RunIssue(f"{plugin.kind} {plugin.name}", "failed to load", plugin.error)
    for record in board.list_current_records():
        summary = record.summary
        if summary.status == "failed":
            yield _RunIssue(record.name, "failed", summary.error)
        elif summary.status == "ok":
            if summary.n_failed_trials:
                status = f"failed trials: {summary.n_failed_trials}"
                yield _RunIssue(record.name, status, summary.trial_error)
            warning_counts = Counter(text for fold in record.folds for text in fold.warnings)
            for text, _ in warning_counts.most_common(1):
                yield _RunIssue(record.name, "warning", text, is_failure=False)
    names_by_reason = defaultdict(list)
    for name, reason in board.get_skip_reasons().items():
        names_by_reason[reason].append(name)
    for reason, names in names_by_reason.items():
        yield _RunIssue(", ".join(names), "skipped", reason, is_failure=False)
