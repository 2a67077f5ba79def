"""The patient flow diagram."""

import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Rectangle

from oncobench.reporting.figures.style import GRAY, create_figure, truncate_label

# In inches.
_LINE_HEIGHT, _PADDING, _BOX_GAP, _BOX_WIDTH, _ARROW_X = 0.19, 0.1, 0.25, 3.5, 0.5


def plot_patient_flow(total: str, excluded: Sequence[str], analyzed: Sequence[str]) -> Figure:
    """Plot the numbers of patients in the data, excluded and analyzed.

    Parameters
    ----------
    total : str
        Text of the first box.
    excluded : sequence of str
        Lines of the exclusions box, which is omitted if there are none.
    analyzed : sequence of str
        Lines of the last box.

    Returns
    -------
    Figure
    """
    boxes = [(0.05, [total]), (_ARROW_X + 0.45, excluded), (0.05, analyzed)]
    boxes = [(left, _wrap_lines(lines)) for left, lines in boxes if lines]
    heights = [_LINE_HEIGHT * len(lines) + 2 * _PADDING for _, lines in boxes]
    top = sum(heights) + _BOX_GAP * (len(boxes) - 1) + 0.05
    with create_figure(_ARROW_X + _BOX_WIDTH + 0.5, top + 0.05) as figure:
        inches: dict[str, Any] = {"transform": figure.dpi_scale_trans}
        arrow_style: dict[str, Any] = {"arrowstyle": "-|>", "mutation_scale": 10, "color": GRAY}
        arrow_style.update(inches, shrinkA=0)
        endpoints = (_ARROW_X, top - heights[0]), (_ARROW_X, heights[-1] + 0.05)
        figure.add_artist(FancyArrowPatch(*endpoints, **arrow_style))
        for (left, lines), height in zip(boxes, heights, strict=True):
            figure.add_artist(
                Rectangle((left, top), _BOX_WIDTH, -height, fill=False, ec=GRAY, **inches)
            )
            for index, line in enumerate(lines):
                y, weight = (
                    top - _PADDING - _LINE_HEIGHT * (index + 0.75),
                    "normal" if index else "bold",
                )
                figure.text(left + _PADDING, y, line, size=9, weight=weight, **inches)
            if left > _ARROW_X:
                center_y = top - height / 2
                figure.add_artist(
                    FancyArrowPatch((_ARROW_X, center_y), (left, center_y), **arrow_style)
                )
            top -= height + _BOX_GAP
    return figure


def _wrap_lines(lines: Sequence[str]) -> list[str]:
    return [part for line in lines for part in textwrap.wrap(truncate_label(line, 130), 46)]
