"""Shared matplotlib style, and rendering of figures to PNG and SVG."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from oncobench.reporting.formatting import format_value

# The Okabe–Ito colorblind-safe palette.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, "#CC79A7", "#56B4E9", "#000000", "#F0E442")
GRAY, TEXT_COLOR = "#8A8F98", "#22262B"

_RC_PARAMS: Any = {
    # Labels that contain dollar signs must not be parsed as mathtext.
    "text.parse_math": False,
    "text.usetex": False,
    "text.color": TEXT_COLOR,
    "font.size": 10,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GRAY,
    "axes.labelcolor": TEXT_COLOR,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.formatter.use_mathtext": False,
    "xtick.color": GRAY,
    "ytick.color": GRAY,
    "xtick.labelcolor": TEXT_COLOR,
    "ytick.labelcolor": TEXT_COLOR,
    "legend.frameon": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": None,
    "svg.fonttype": "none",
    "svg.hashsalt": "oncobench",
}


@contextmanager
def create_figure(
    width: float, height: float, layout: Literal["constrained"] | None = None
) -> Iterator[Figure]:
    """Create a figure, and apply the shared style for the duration of the `with` block.

    Parameters
    ----------
    width, height : float
        Size in inches.
    layout : {"constrained"} or None, default=None
        Layout engine. Constrained layout fits the labels, but draws the figure twice.

    Yields
    ------
    Figure
    """
    with matplotlib.rc_context(_RC_PARAMS):
        yield Figure(figsize=(width, height), layout=layout)


def render_png(figure: Figure, dpi: int = 150) -> bytes:
    """Render a figure as PNG.

    Parameters
    ----------
    figure : Figure
        The figure.
    dpi : int, default=150
        Resolution in dots per inch.

    Returns
    -------
    bytes
    """
    return _render_figure(figure, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})


def render_svg(figure: Figure) -> bytes:
    """Render a figure as deterministic SVG, with text elements instead of glyph outlines.

    Parameters
    ----------
    figure : Figure
        The figure.

    Returns
    -------
    bytes
    """
    return _render_figure(figure, format="svg", metadata={"Date": None})


def format_percentage(fraction: float) -> str:
    """Format a fraction as a whole percentage, which is 0% or 100% only if that is exact.

    Parameters
    ----------
    fraction : float
        From 0 to 1.

    Returns
    -------
    str
    """
    if 0 < fraction < 0.01:
        return "<1%"
    return ">99%" if 0.99 < fraction < 1 else f"{fraction:.0%}"


def truncate_label(label: object, max_length: int = 28) -> str:
    """Collapse a label to one line, and truncate it with an ellipsis.

    Parameters
    ----------
    label : object
        The label, converted with `str`.
    max_length : int, default=28
        Maximum number of characters in the result.

    Returns
    -------
    str
    """
    line = " ".join(format_value(str(label)).split())
    return line if len(line) <= max_length else f"{line[: max_length - 1]}…"


def _render_figure(figure: Figure, **savefig_kwargs: Any) -> bytes:
    # `catch_warnings` is not thread-safe, and the MLflow logging thread renders figures.
    warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")
    buffer = io.BytesIO()
    # Tick labels are created at draw time, so the style must be active here too.
    with matplotlib.rc_context(_RC_PARAMS):
        figure.savefig(buffer, **savefig_kwargs)
    return buffer.getvalue()
