"""Assembly of the report's sections into one HTML page and its SVG files."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from oncobench.reporting.html.context import ReportContext
from oncobench.reporting.html.elements import FigureElement, ReportElement
from oncobench.reporting.html.privacy import redact_paths_and_secrets
from oncobench.reporting.html.rendering import render_page
from oncobench.reporting.html.sections import genes, overview, performance, risk_groups, robustness
from oncobench.reporting.html.sections.methods import Bibliography, build_methods_section
from oncobench.reporting.terminal.leaderboard import format_board_heading

_MAX_SLUG_LENGTH = 40


class _SectionSpec(NamedTuple):
    title: str
    build: Callable[[ReportContext], Iterator[ReportElement]]
    requires_score: bool = True


# Keyed by the names in `TaskKind.report_sections`, which also gives their order.
_SECTIONS = {
    "verdict": _SectionSpec("Verdict", overview.build_verdict_section, requires_score=False),
    "patients": _SectionSpec("Patients", overview.build_patients_section, requires_score=False),
    "leaderboard": _SectionSpec("Leaderboard", overview.build_leaderboard_section),
    "performance": _SectionSpec("Performance", performance.build_performance_section),
    "risk-groups": _SectionSpec("Risk groups", risk_groups.build_risk_groups_section),
    "genes": _SectionSpec("Genes", genes.build_genes_section),
    "tuning": _SectionSpec("Tuning", robustness.build_tuning_section),
    "subgroups": _SectionSpec("Sex and age", robustness.build_subgroups_section),
    "failures": _SectionSpec("Failures", overview.build_failures_section, requires_score=False),
}


@dataclass(frozen=True)
class ReportDocument:
    """A rendered report: the page, and each SVG figure by file name."""

    html: str
    figures: dict[str, bytes]


@dataclass(frozen=True)
class Chapter:
    """The sections of one task. `slug` prefixes its anchors and file names."""

    slug: str
    title: str
    summary: str
    sections: dict[str, list[ReportElement]]

    @property
    def figures(self) -> list[FigureElement]:
        elements = (element for section in self.sections.values() for element in section)
        return [element for element in elements if isinstance(element, FigureElement)]

    def get_filename(self, figure: FigureElement) -> str:
        return f"{self.slug}-{figure.name}.svg"


def build_report(contexts: Sequence[ReportContext]) -> ReportDocument:
    """Render the report of one dataset.

    Parameters
    ----------
    contexts : sequence of ReportContext
        One per board. Each becomes a chapter.

    Returns
    -------
    ReportDocument
    """
    bibliography, chapters = Bibliography(), []
    slugs = [to_slug(context.board.info.task) for context in contexts]
    for context, slug in zip(contexts, slugs, strict=True):
        unique_slug = slug if slugs.count(slug) == 1 else f"{slug}-{context.board.id}"
        chapters.append(_build_chapter(context, unique_slug, bibliography))
    title = f"Benchmark report: {redact_paths_and_secrets(contexts[0].board.info.dataset)}"
    return render_chapters(title, chapters, bibliography.cited_references)


def render_chapters(
    title: str, chapters: Sequence[Chapter], references: Sequence[str]
) -> ReportDocument:
    """Render chapters as one page.

    Parameters
    ----------
    title : str
    chapters : sequence of Chapter
    references : sequence of str
        The numbered bibliography.

    Returns
    -------
    ReportDocument
    """
    html = render_page(
        "report.html",
        title=title,
        chapters=chapters,
        references=references,
        group_by_layout=_group_by_layout,
    )
    figures = {
        chapter.get_filename(figure): figure.svg
        for chapter in chapters
        for figure in chapter.figures
    }
    return ReportDocument(html, figures)


def to_slug(name: str) -> str:
    """Convert a name to a portable file name component.

    Parameters
    ----------
    name : str
        Any user-supplied name.

    Returns
    -------
    str
        Lowercase words joined by hyphens, or "unnamed" if `name` has no word characters.
    """
    return "-".join(re.findall(r"\w+", name.lower()))[:_MAX_SLUG_LENGTH] or "unnamed"


def _build_chapter(context: ReportContext, slug: str, bibliography: Bibliography) -> Chapter:
    info = context.board.info
    sections = {
        spec.title: list(spec.build(context))
        for spec in (_SECTIONS[name] for name in info.task_kind.report_sections)
        if context.scored_records or not spec.requires_score
    }
    summary = redact_paths_and_secrets(f"{info.description} {format_board_heading(context.board)}.")
    chapter = Chapter(slug, info.task, summary, sections)
    figure_names = [figure.name for figure in chapter.figures]
    sections["Methods"] = [build_methods_section(context, figure_names, bibliography)]
    return chapter


def _group_by_layout(elements: Sequence[ReportElement]) -> list[tuple[bool, list[ReportElement]]]:
    """Group consecutive elements by whether they are half-width figures."""
    groups = groupby(
        elements, lambda element: isinstance(element, FigureElement) and not element.full_width
    )
    return [(is_half_width, list(group)) for is_half_width, group in groups]
