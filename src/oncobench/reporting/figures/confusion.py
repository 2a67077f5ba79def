"""The confusion matrix plot."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D

from oncobench.arrays import Array
from oncobench.reporting.figures.style import (
    BLUE,
    GRAY,
    TEXT_COLOR,
    create_figure,
    format_percentage,
    truncate_label,
)

_INCHES_PER_CHARACTER = 0.09


def plot_confusion_matrix(counts: Array, classes: Sequence[str], *, title: str = "") -> Figure:
    """Plot a confusion matrix, with each cell shaded by its fraction of the row total.

    Parameters
    ----------
    counts : ndarray of shape (n_classes, n_classes)
        Patient counts. Rows are true classes, and columns are predicted classes.
    classes : sequence of str
        Class names.
    title : str, default=""
        Figure title.

    Returns
    -------
    Figure
    """
    names, n_classes = [truncate_label(name, 24) for name in classes], len(classes)
    row_fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    # Lengths are in inches.
    cell_size = max(0.5, 2.6 / n_classes)
    label_width = _INCHES_PER_CHARACTER * max(map(len, names))
    rotation = 90 if label_width > cell_size else 0
    left, bottom = label_width + 0.6, 0.55 + (label_width if rotation else 0.15)
    right, top = left + cell_size * n_classes, bottom + cell_size * n_classes
    with create_figure(max(right + 0.3, 5.2), top + 0.5) as figure:
        inches = figure.dpi_scale_trans
        transform = Affine2D().scale(cell_size, -cell_size).translate(left, top) + inches
        draw_text = partial(figure.text, transform=transform, ha="center", va="center")
        for (row, column), fraction in np.ndenumerate(row_fractions):
            shade = 1 - (0.05 + 0.95 * fraction) * (1 - np.array(to_rgb(BLUE)))
            cell = Rectangle((column, row), 1, 1, transform=transform, fc=shade, ec="white")
            figure.add_artist(cell)
            text = f"{counts[row, column]}"
            if n_classes <= 4:
                text += f"\n{format_percentage(fraction)}"
            draw_text(column + 0.5, row + 0.5, text, c="white" if fraction > 0.7 else TEXT_COLOR)
        for index, name in enumerate(names):
            draw_text(-0.08 / cell_size, index + 0.5, name, ha="right")
            draw_text(index + 0.5, n_classes + 0.08 / cell_size, name, va="top", rotation=rotation)
        draw_text((0.2 - left) / cell_size, n_classes / 2, "True", rotation=90, c=GRAY)
        draw_text(n_classes / 2, n_classes + (bottom - 0.22) / cell_size, "Predicted", c=GRAY)
        figure.text(0.12, top + 0.2, truncate_label(title, 58), transform=inches, size=11)
    return figure
