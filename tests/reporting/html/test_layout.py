"""The layout of pages in print and on a phone, in Chromium."""

import io

import pytest
from pypdf import PdfReader

from oncobench.reporting.figures.intervals import plot_intervals
from oncobench.reporting.html.elements import FigureElement, TableElement
from oncobench.reporting.html.rendering import _create_environment
from oncobench.stats.describe import _format_count

TEMPLATE = """{% extends "base.html" %}{% from "macros.html" import render_figure, render_table %}
{% block content %}<div style="height: {{ offset }}mm"></div>
{{ render_table(table.rows, table.caption, true) }}
{% if figure %}{{ render_figure(figure.svg, figure.caption) }}{% endif %}{% endblock %}"""
NAMES = {"Featurizer": "clinical+expression", "Selector": "cox-score", "Model": "survival-forest"}


def render_leaderboard(offset=0, figure=None):
    scores = {"Harrell's C": 0.712, "95% interval": "0.650–0.770", "Uno's C": 0.7, "IBS": 0.2}
    table = TableElement([{"#": rank, **NAMES, **scores} for rank in range(1, 71)], "Ranking.")
    template = _create_environment().from_string(TEMPLATE)
    return template.render(title="Title", table=table, figure=figure, offset=offset)


def test_print_repeats_header_numbers_pages_and_keeps_caption(page):
    caption_pages = set()
    for offset in range(190, 226, 4):  # Moves the caption across the first page break.
        page.set_content(render_leaderboard(offset))
        texts = [sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf())).pages]
        assert sum("cox-score" in text for text in texts) >= 2
        for number, text in enumerate(texts, start=1):
            assert f"Page {number} of {len(texts)}" in text
            assert ("Featurizer" in text) == ("cox-score" in text)
            if "Ranking" in text:
                assert "cox-score" in text
                caption_pages.add(number)
    assert caption_pages == {1, 2}


def test_phone_shows_score_column_and_legible_figure(page):
    rows = [{"label": " > ".join(NAMES.values()), "score": 0.7, "low": 0.6, "high": 0.8}]
    page.set_viewport_size({"width": 390, "height": 800})
    page.set_content(render_leaderboard(figure=FigureElement("a", plot_intervals(rows, "C"), "A.")))
    score, table = (page.locator(s).first.bounding_box() for s in ("td:nth-child(5)", ".table"))
    assert score["x"] + score["width"] <= table["x"] + table["width"]
    font_sizes = page.locator("svg text").evaluate_all(
        "texts => texts.map(t => parseFloat(getComputedStyle(t).fontSize) * t.getScreenCTM().a)"
    )
    assert min(font_sizes) >= 9
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize(
    ("count", "total", "expected"),
    [(0, 417, "0"), (1, 417, "0.2"), (416, 417, "99.8"), (147, 417, "35"), (1, 9000, "<0.1")],
)
def test_format_count_never_rounds_to_none_or_all(count, total, expected):
    assert _format_count(count, total) == f"{count} ({expected}%)"
