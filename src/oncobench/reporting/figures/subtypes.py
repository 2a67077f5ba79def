"""Subtype plots: clusters on their principal components, and survival by cluster."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oncobench.errors import InputError
from oncobench.reporting.figures.kaplan_meier import plot_kaplan_meier
from oncobench.reporting.figures.style import GRAY, PALETTE, create_figure, truncate_label
from oncobench.stats.subtypes import Clustering
from oncobench.tasks import Problem

# In inches.
_PANEL_SIZE, _TOP_MARGIN, _BOTTOM_MARGIN = 2.7, 0.9, 0.3


def plot_cluster_scatter(clusterings: Sequence[Clustering], title: str = "") -> Figure:
    """Plot each clustering on its first two principal components.

    Parameters
    ----------
    clusterings : sequence of Clustering
        One panel each, with a row per method and a column per number of clusters.
    title : str, default=""
        Figure title.

    Returns
    -------
    Figure
    """
    n_rows = len({clustering.method for clustering in clusterings})
    n_columns = len(clusterings) // n_rows
    height = n_rows * _PANEL_SIZE + _TOP_MARGIN
    with create_figure(max(n_columns * _PANEL_SIZE, 7), height) as figure:
        margins = {
            "top": 1 - _TOP_MARGIN / height,
            "bottom": _BOTTOM_MARGIN / height,
            "left": 0.04,
            "right": 0.98,
        }
        grid = figure.subplots(
            n_rows, n_columns, squeeze=False, gridspec_kw=margins | {"hspace": 0.3}
        )
        figure.text(0.04, 1 - 0.3 / height, truncate_label(title, 85), size=11, weight="bold")
        for axes, clustering in zip(grid.flat, clusterings, strict=True):
            _draw_clusters(axes, clustering)
    return figure


def plot_cluster_survival(clustering: Clustering, problem: Problem) -> Figure:
    """Plot a Kaplan–Meier curve per cluster, in the colors of `plot_cluster_scatter`.

    Parameters
    ----------
    clustering : Clustering
        The clustering.
    problem : Problem
        The survival problem whose patients were clustered.

    Returns
    -------
    Figure

    Raises
    ------
    InputError
        If the clustering collapsed to one cluster.
    """
    if clustering.is_collapsed:
        raise InputError(f"{clustering.name} collapsed, so it has no clusters to compare.")
    tested_mask = clustering.grouping >= 0
    return plot_kaplan_meier(
        problem.y["time"][tested_mask],
        problem.y["event"][tested_mask],
        clustering.labels[tested_mask],
        [f"cluster {index + 1}" for index in range(clustering.k)],
        unit=problem.task.to_settings().unit,
        title=f"{clustering.name}: corrected log-rank p = {clustering.p_corrected:.2g}",
    )


def _draw_clusters(axes: Axes, clustering: Clustering) -> None:
    for label in np.unique(clustering.labels):
        color, name = (GRAY, "none") if label < 0 else (PALETTE[label % len(PALETTE)], label + 1)
        x, y = clustering.embedding[clustering.labels == label].T
        axes.plot(x, y, "o", color=color, ms=4, mew=0, alpha=0.8, label=str(name))
    axes.set_title(
        clustering.name + (": collapsed" if clustering.is_collapsed else ""), size=10, pad=16
    )
    axes.set(xticks=[], yticks=[], xlabel="PC 1", ylabel="PC 2")
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=6,
        fontsize=8,
        borderaxespad=0,
        borderpad=0.1,
        handlelength=0.8,
        handletextpad=0.2,
        columnspacing=0.8,
    )
