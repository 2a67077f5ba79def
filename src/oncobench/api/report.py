"""The HTML report of a dataset's sweeps."""

import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from oncobench.api.suite_boards import DEFAULT_SUITE_NAME
from oncobench.cohort import Cohort
from oncobench.errors import InputError, OncobenchError
from oncobench.plugins.datasets import load_dataset
from oncobench.reporting.files import write_output
from oncobench.reporting.html.context import ReportContext
from oncobench.reporting.html.document import ReportDocument, build_report, to_slug
from oncobench.reporting.html.privacy import redact_paths_and_secrets
from oncobench.reporting.html.suite import build_suite_report
from oncobench.stats.suite_comparison import compare_suite
from oncobench.storage import Board


def write_report(
    boards: Sequence[Board],
    out: str | Path | None = None,
    *,
    featurizer: str | None = None,
    selector: str | None = None,
    model: str | None = None,
    registry: Sequence[str | Path] = (),
    cohort: Cohort | None = None,
) -> Path:
    """Write the HTML report, and its SVG figures in `get_figure_directory`.

    Parameters
    ----------
    boards : sequence of Board
        The boards of one dataset.
    out : str or Path, optional
        The HTML file. Defaults to ``DATASET-report.html``.
    featurizer, selector, model : str, optional
        Show the details of the best candidate with these components, instead of the best overall.
    registry : sequence of str or Path, default=()
        Additional plugin directories, used to reload the data.
    cohort : Cohort, optional
        The data, which only the oncoprint needs. By default it is reloaded from the sweep's source.

    Returns
    -------
    Path
        The HTML file.

    Raises
    ------
    InputError
        If `out` is not an HTML file, or no scored candidate has the requested components.
    """
    page = _resolve_page(out, boards[0].info.dataset)
    components = featurizer, selector, model
    load_cached = cache(partial(_load_cohort, registry=registry))

    def get_cohort(board: Board) -> Cohort | str:
        covariates = board.latest_sweep.covariates
        data = cohort or load_cached(board.latest_sweep.source, covariates)
        if data is None:
            return "the dataset could not be read from where it was swept"
        is_unchanged = data.data_hash == board.info.data_hash
        return data if is_unchanged else "the dataset has changed since it was swept"

    contexts = [
        ReportContext(
            board,
            board.list_scored_records(*components) if any(components) else None,
            partial(get_cohort, board),
        )
        for board in boards
    ]
    if any(components) and not any(context.requested_records for context in contexts):
        raise InputError(
            f"No row with a score has {' and '.join(filter(None, components))}. "
            "`oncobench leaderboard` shows the rows."
        )
    _write_document(build_report(contexts), page)
    return page


def write_suite_report(
    name: str, boards: Sequence[Board], out: str | Path | None = None, *, against: str | None = None
) -> Path:
    """Write a suite's HTML report, and its SVG figures and LaTeX table in `get_figure_directory`.

    Parameters
    ----------
    name : str
        The suite's name.
    boards : sequence of Board
        The latest boards of its datasets.
    out : str or Path, optional
        The HTML file. Defaults to ``NAME-suite-report.html``.
    against : str, optional
        The candidate that gains are measured over. Defaults to the clinical comparator.

    Returns
    -------
    Path
        The HTML file.
    """
    page = _resolve_page(out, name if name == DEFAULT_SUITE_NAME else f"{name}-suite")
    _write_document(build_suite_report(name, compare_suite(boards, against=against)), page)
    return page


def get_figure_directory(page: Path) -> Path:
    """Return the directory of a report's figures.

    Parameters
    ----------
    page : Path
        The report's HTML file.
    """
    return page.with_name(f"{page.stem}-figures")


def _resolve_page(out: str | Path | None, name: str) -> Path:
    page = Path(out or f"{to_slug(redact_paths_and_secrets(name))}-report.html").expanduser()
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"out (--out) must name an .html file, such as report.html, got {page}.")
    return page


def _load_cohort(
    source: str, covariates: Sequence[str] | None, registry: Sequence[str | Path]
) -> Cohort | None:
    try:
        return load_dataset(source, covariates=covariates, registry=registry).cohort
    except OncobenchError, OSError:
        return None


def _write_document(document: ReportDocument, page: Path) -> None:
    """Write the files, and delete the figures that only the previous report referenced."""
    previous_html = page.read_text(encoding="utf-8", errors="replace") if page.is_file() else ""
    write_output(page, document.html)
    for name, content in document.figures.items():
        write_output(get_figure_directory(page) / name, content)
    for name in re.findall(r'<span class="file">([\w-]+\.svg)</span>', previous_html):
        if name not in document.figures:
            (get_figure_directory(page) / name).unlink(missing_ok=True)
