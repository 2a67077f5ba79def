"""The report of a suite: tables and figures that compare candidates across cohorts."""

import re
from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np

from oncobench.arrays import Array
from oncobench.cohort import CLINICAL
from oncobench.plugins.candidate import NONE_NAME
from oncobench.reporting.figures import suite as figures
from oncobench.reporting.formatting import TableRow, format_latex
from oncobench.reporting.html.document import Chapter, ReportDocument, render_chapters, to_slug
from oncobench.reporting.html.elements import (
    FigureElement,
    ReportElement,
    TableElement,
    TextElement,
    create_note,
)
from oncobench.reporting.html.privacy import deduplicate_labels
from oncobench.reporting.html.privacy import redact_paths_and_secrets as redact
from oncobench.reporting.terminal.suite import (
    build_suite_table,
    format_suite_heading,
    format_suite_notes,
)
from oncobench.serialization import to_jsonable
from oncobench.stats.suite_comparison import SIGNIFICANCE_LEVEL, TIE_TOLERANCE, SuiteComparison

_PANELS_PER_FOREST, _MAX_FOREST_PANELS = 3, 12
_MAX_LISTED_PAIRS = 21
_REFERENCES = (
    "Demšar J. Statistical comparisons of classifiers over multiple data sets. J Mach Learn Res "
    "2006;7:1–30.",
    "Benavoli A, Corani G, Mangili F. Should we really use post-hoc tests based on mean-ranks? "
    "J Mach Learn Res 2016;17(5):1–10.",
    "Nadeau C, Bengio Y. Inference for the generalization error. Mach Learn 2003;52:239–281.",
)


def build_suite_report(name: str, comparisons: Sequence[SuiteComparison]) -> ReportDocument:
    """Render the report of a suite.

    Parameters
    ----------
    name : str
        The suite's name.
    comparisons : sequence of SuiteComparison
        Each becomes a chapter.

    Returns
    -------
    ReportDocument
        Its files include each chapter's table in LaTeX.
    """
    chapters, tables = [], {}
    slugs = [to_slug(comparison.task) for comparison in comparisons]
    for index, (comparison, slug) in enumerate(zip(comparisons, slugs, strict=True), start=1):
        rows = list(map(_redact_row, build_suite_table(comparison)))
        lines = list(format_suite_notes(comparison))
        if shared := _get_shared_omics(comparison):
            lines.append(f'Below, "omics" stands for {shared}.')
        notes = TextElement(list(map(redact, lines)), "note")
        sections: dict[str, list[ReportElement]] = {
            "Leaderboard": [TableElement(rows, "", sortable=True), notes],
            "Ranks": list(_build_ranks_section(comparison)),
            "Gains": list(_build_gains_section(comparison)),
            "Cohorts": list(_build_cohorts_section(comparison)),
            "Methods": [_build_methods_section(comparison)],
        }
        unique_slug = slug if slugs.count(slug) == 1 else f"{slug}-{index}"
        summary = redact(f"{format_suite_heading(name, comparison)}.")
        chapters.append(Chapter(unique_slug, comparison.task, summary, sections))
        tables[f"{unique_slug}-table.tex"] = format_latex(rows).encode()
    citations = (board.info.citation for c in comparisons for board in c.boards)
    references = [*_REFERENCES, *map(redact, filter(None, dict.fromkeys(citations)))]
    document = render_chapters(f"Suite report: {redact(name)}", chapters, references)
    return ReportDocument(document.html, document.figures | tables)


def _build_ranks_section(comparison: SuiteComparison) -> Iterator[ReportElement]:
    if len(comparison.mean_ranks) < 2:
        yield create_note("Ranks need two candidates that were run on the same cohorts.")
        return
    labels = _get_candidate_labels(comparison)
    ranks = {labels[name]: rank for name, rank in comparison.mean_ranks.items()}
    yield FigureElement(
        "critical-difference",
        figures.plot_critical_difference(ranks, comparison.cliques),
        f"Mean ranks over {len(comparison.ranked_boards)} cohorts. A bar joins candidates among "
        f"which no pair differs (Wilcoxon, Holm-corrected p ≥ {SIGNIFICANCE_LEVEL}). That is not "
        "evidence that they are equal.",
    )
    tests = sorted(comparison.pairwise_tests, key=lambda test: test["p_value"])
    rows = [
        {
            "better rank": labels[test["first"]],
            "worse rank": labels[test["second"]],
            "p": test["p_value"],
            "Holm p": test["p_holm"],
        }
        for test in tests[:_MAX_LISTED_PAIRS]
    ]
    note = f"The smallest {len(rows)} of {len(tests)} p-values." * (len(rows) < len(tests))
    yield TableElement(
        rows, "Wilcoxon signed-rank tests of pairs of candidates", note, sortable=True
    )


def _build_gains_section(comparison: SuiteComparison) -> Iterator[ReportElement]:
    labels, cohorts = _get_candidate_labels(comparison), _get_cohort_labels(comparison)
    metric_title, reference = comparison.boards[0].info.metric_title, labels[comparison.against]
    axis_label = f"Gain in {metric_title}"
    rows = [row for row in comparison.rows if to_jsonable(row["gain"]) is not None]
    means = {
        labels[row["name"]]: {"gain": row["gain"], "low": row["gain_low"], "high": row["gain_high"]}
        for row in rows
    }
    scores, gains, lows, highs = (
        _get_matrix(comparison, key)
        for key in ("score", "difference", "difference_low", "difference_high")
    )
    # The reference's own record has no paired test, and a gain of zero.
    gains[scores == scores[list(labels).index(comparison.against)]] = 0
    groups = batched(rows[:_MAX_FOREST_PANELS], _PANELS_PER_FOREST, strict=False)
    for number, group in enumerate(groups, start=1):
        estimates = {
            labels[row["name"]]: [
                {"gain": gain, "low": low, "high": high}
                for gain, low, high in zip(gains[index], lows[index], highs[index], strict=True)
            ]
            for index, row in enumerate(comparison.rows)
            if row in group
        }
        subset = f" The best {_MAX_FOREST_PANELS} are plotted." * (len(rows) > _MAX_FOREST_PANELS)
        yield FigureElement(
            "forest" if number == 1 else f"forest-{number}",
            figures.plot_gain_forest(cohorts, estimates, means, f"{axis_label} over {reference}"),
            f"Gain over {reference} in each cohort, with its Nadeau–Bengio 95% interval, and the "
            f"mean over cohorts.{subset}",
        )
    yield FigureElement(
        "heat-map",
        figures.plot_score_heat_map(cohorts, list(labels.values()), scores, gains, axis_label),
        f"{metric_title} of each candidate in each cohort, colored by its gain over {reference}. "
        "A dash means that it failed or was not run.",
    )
    if rows:
        means[reference] = {"gain": 0.0, "low": None, "high": None}
        seconds = {labels[row["name"]]: row["seconds"] for row in comparison.rows}
        yield FigureElement(
            "run-time",
            figures.plot_gain_against_time(means, seconds, f"Mean gain in {metric_title}"),
            "Mean gain with its 95% interval, against the time of tuning and fitting on all folds "
            "of a cohort. Featurizers and selectors, which candidates share, are not counted.",
        )


def _build_cohorts_section(comparison: SuiteComparison) -> Iterator[ReportElement]:
    rows = [
        {
            "cohort": label,
            "patients": board.info.n_patients,
            "outcomes": board.info.outcome_counts,
            "folds": board.info.cv.outer * board.info.cv.repeats,
            "blocks": ", ".join(board.latest_sweep.blocks),
            "board": board.id,
        }
        for label, board in zip(_get_cohort_labels(comparison), comparison.boards, strict=True)
    ]
    yield TableElement(list(map(_redact_row, rows)), "", sortable=True)


def _build_methods_section(comparison: SuiteComparison) -> TextElement:
    reference = _get_candidate_labels(comparison)[comparison.against]
    return TextElement(
        [
            "Within each cohort, every candidate was scored on the same outer folds, and was tuned "
            "on inner folds of the training patients. A cohort's score is the mean "
            f"{comparison.boards[0].info.metric_title} over its outer folds, and its gain is the "
            f"mean paired difference from {reference}, with Nadeau and Bengio's interval [3].",
            "Across cohorts, each cohort has the same weight. The mean gain has Student's 95% "
            f"interval, and a gain within ±{TIE_TOLERANCE} is a tie. Ranks were compared with "
            "Friedman's test [1], and pairs with two-sided Wilcoxon signed-rank tests [2]. Holm's "
            "correction was applied to the comparisons with the reference in the leaderboard, and "
            "to all pairs in the critical-difference diagram. The intervals are not corrected for "
            "the number of candidates. All of these treat the cohorts as independent.",
        ]
    )


def _get_matrix(comparison: SuiteComparison, key: str) -> Array:
    """Return one value of the cohort results, shape (n_rows, n_boards), with NaN if absent."""
    tables = (
        {result["board"]: result[key] for result in comparison.cohort_results[row["name"]]}
        for row in comparison.rows
    )
    return np.array([[table.get(b.id) for b in comparison.boards] for table in tables], float)


def _get_candidate_labels(comparison: SuiteComparison) -> dict[str, str]:
    """Label the rows, with "omics" for the joined featurizers that all omics rows share."""
    names, shared = [row["name"] for row in comparison.rows], _get_shared_omics(comparison)
    labels = [name.replace(f"{shared} > ", "omics > ", 1) if shared else name for name in names]
    return dict(zip(names, deduplicate_labels(list(map(redact, labels))), strict=True))


def _get_shared_omics(comparison: SuiteComparison) -> str | None:
    featurizers = {row["name"].partition(" > ")[0] for row in comparison.rows}
    omics = {name.removeprefix(f"{CLINICAL}+") for name in featurizers} - {CLINICAL, NONE_NAME}
    return name if len(omics) == 1 and "+" in (name := omics.pop()) else None


def _get_cohort_labels(comparison: SuiteComparison) -> list[str]:
    """Label the cohorts without their common prefix, such as "tcga:cancer="."""
    names = [redact(board.info.dataset) for board in comparison.boards]
    parts = [name.split(":") for name in names]
    shared = set.intersection(*map(set, parts))
    distinct = [[part for part in group if part not in shared] or group for group in parts]
    labels = [re.sub(r"^\w+=(?=[A-Z]+$)", "", ":".join(group)) for group in distinct]
    return deduplicate_labels(labels)


def _redact_row(row: TableRow) -> TableRow:
    return {key: redact(value) if isinstance(value, str) else value for key, value in row.items()}
