"""The forest plot of point estimates and intervals."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from oncobench.reporting.figures.style import GRAY, PALETTE, create_figure, truncate_label


def plot_intervals(
    rows: Sequence[Mapping[str, Any]],
    x_label: str,
    *,
    reference: float | None = None,
    legend: Sequence[str] = (),
) -> Figure:
    """Plot one estimate and its interval per row.

    Parameters
    ----------
    rows : sequence of mapping
        Each has the keys "label", "score", "low" and "high", and optionally "kind", its legend
        group.
    x_label : str
        Label of the x-axis.
    reference : float, optional
        Position of a dashed reference line.
    legend : sequence of str, default=()
        All possible legend groups, which fixes each group's color across figures.

    Returns
    -------
    Figure
    """
    score, low, high = (
        np.array([row[key] for row in rows], float) for key in ("score", "low", "high")
    )
    groups, positions = np.array([row.get("kind", "") for row in rows]), np.arange(len(rows))
    labels = [truncate_label(row["label"], 80) for row in rows]
    width = 5.2 + 0.07 * max(map(len, labels))
    with create_figure(width, 0.75 + 0.24 * len(rows) + 0.3 * any(groups), "constrained") as figure:
        axes = figure.add_subplot(xlabel=x_label, ylim=(len(rows) - 0.4, -0.6))
        if reference is not None:
            axes.axvline(reference, color=GRAY, lw=0.8, ls="--")
        legend_groups = dict.fromkeys([*legend, *groups])
        for group, color, marker in zip(legend_groups, cycle(PALETTE), cycle("osD^v")):
            if not (mask := groups == group).any():
                continue
            axes.hlines(positions[mask], low[mask], high[mask], color, lw=1.4)
            axes.plot(score[mask], positions[mask], marker, color=color, ms=5, label=group)
        axes.set_yticks(positions, labels, size=9)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        for y in range(len(rows)):
            text = f"{score[y]:.3f}"
            if np.isfinite(low[y]):
                text += f" ({low[y]:.3f}{' to ' if low[y] < 0 else '–'}{high[y]:.3f})"
            axes.text(1.03, y, text, transform=axes.get_yaxis_transform(), va="center", size=9)
        if any(groups):
            figure.legend(loc="outside lower center", ncols=4, fontsize=9, handletextpad=0.1)
    return figure
