"""The gene selection frequency plot."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from oncobench.reporting.figures.style import BLUE, GRAY, VERMILION, create_figure, truncate_label


def plot_selection_frequency(
    genes: Sequence[str],
    frequencies: Sequence[float],
    directions: Sequence[int],
    direction_labels: Mapping[int, str],
) -> Figure:
    """Plot the fraction of outer folds that selected each gene.

    Parameters
    ----------
    genes : sequence of str
        Gene labels, from top to bottom.
    frequencies : sequence of float
        Selection frequency of each gene, in [0, 1].
    directions : sequence of {1, -1, 0}
        Sign of each gene's association with the outcome, or 0 if it varies between folds.
    direction_labels : mapping of int to str
        Legend label of each direction.

    Returns
    -------
    Figure
    """
    with create_figure(6.2, 1.05 + 0.19 * len(genes), "constrained") as figure:
        axes = figure.add_subplot(xlim=(0, 1), ylim=(len(genes) - 0.4, -0.6))
        bars, labels = [], []
        for direction, color in ((1, VERMILION), (-1, BLUE), (0, GRAY)):
            if len(rows := np.flatnonzero(np.equal(directions, direction))):
                bars.append(axes.barh(rows, np.take(frequencies, rows), 0.7, color=color)[0])
                labels.append(truncate_label(direction_labels[direction], 22))
        axes.set_yticks(range(len(genes)), [truncate_label(gene, 36) for gene in genes], size=9)
        axes.tick_params(axis="y", length=0)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_xlabel("Selection frequency across outer folds")
        figure.legend(bars, labels, loc="outside lower center", ncols=3, fontsize=9)
    return figure
