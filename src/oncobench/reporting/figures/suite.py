"""Figures that compare candidates across the cohorts of a suite."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from oncobench.arrays import Array
from oncobench.reporting.figures.style import (
    BLUE,
    GRAY,
    PALETTE,
    TEXT_COLOR,
    VERMILION,
    create_figure,
    truncate_label,
)

_INCHES_PER_CHARACTER = 0.07
_MAX_LABEL_LENGTH = 100

# The keys "gain", "low" and "high", which are None or NaN if unknown.
type Estimate = Mapping[str, Any]


def plot_critical_difference(
    mean_ranks: Mapping[str, float], cliques: Sequence[tuple[int, int]]
) -> Figure:
    """Plot mean ranks on one axis, with a bar across each group that does not differ.

    Parameters
    ----------
    mean_ranks : mapping of str to float
        By label, best first.
    cliques : sequence of (int, int)
        The first and last index of each group in `mean_ranks`.

    Returns
    -------
    Figure
    """
    labels = [truncate_label(name, _MAX_LABEL_LENGTH) for name in mean_ranks]
    ranks, n_rows = list(mean_ranks.values()), len(mean_ranks)
    n_left = math.ceil(n_rows / 2)
    # Lengths are in inches, and so is the y-axis.
    left, right = (
        0.8 + _INCHES_PER_CHARACTER * max(map(len, side), default=0)
        for side in (labels[:n_left], labels[n_left:])
    )
    first_row = 0.3 + 0.11 * len(cliques)
    depth, axis_width = first_row + 0.24 * n_left, 3.6
    width, height = left + axis_width + right, depth + 0.6
    with create_figure(width, height) as figure:
        axes = figure.add_axes((left / width, 0, axis_width / width, depth / height))
        axes.set(xlim=(1, n_rows), ylim=(depth, 0), yticks=[], xlabel="Mean rank (1 is best)")
        axes.xaxis.set(ticks_position="top", label_position="top")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.spines["top"].set_visible(True)
        margin = 0.03 * (n_rows - 1)
        for index, (label, rank) in enumerate(zip(labels, ranks, strict=True)):
            is_left = index < n_left
            y = first_row + 0.24 * (index if is_left else n_rows - 1 - index)
            x = 1 - margin if is_left else n_rows + margin
            axes.plot([rank, rank, x], [0, y, y], color=GRAY, lw=0.9, clip_on=False)
            axes.plot(rank, 0, "o", color=BLUE, ms=4, clip_on=False, zorder=3)
            x += (-margin if is_left else margin) / 2
            axes.text(
                x,
                y,
                f"{label} ({rank:.2f})",
                ha="right" if is_left else "left",
                va="center",
                size=9,
            )
        for level, (first, last) in enumerate(cliques):
            ends = ranks[first] - margin / 2, ranks[last] + margin / 2
            axes.plot(ends, [0.16 + 0.11 * level] * 2, color=TEXT_COLOR, lw=3, clip_on=False)
    return figure


def plot_gain_forest(
    cohorts: Sequence[str],
    gains: Mapping[str, Sequence[Estimate]],
    means: Mapping[str, Estimate],
    x_label: str,
) -> Figure:
    """Plot each cohort's gain and the mean gain, with one panel per candidate.

    Parameters
    ----------
    cohorts : sequence of str
        The cohorts' labels.
    gains : mapping of str to sequence of Estimate
        By the candidate's label, one estimate per cohort.
    means : mapping of str to Estimate
        By the candidate's label.
    x_label : str

    Returns
    -------
    Figure
    """
    labels = [*map(truncate_label, cohorts), "Mean"]
    positions = np.append(np.arange(len(cohorts)), len(cohorts) + 0.4)
    width = 0.6 + _INCHES_PER_CHARACTER * max(map(len, labels)) + max(4.2, 2.7 * len(gains))
    with create_figure(width, 1.5 + 0.23 * len(labels), "constrained") as figure:
        panels = figure.subplots(1, len(gains), sharex=True, sharey=True, squeeze=False)[0]
        for axes, (name, estimates) in zip(panels, gains.items(), strict=True):
            gain, low, high = _to_arrays([*estimates, means[name]])
            axes.axvline(0, color=GRAY, lw=0.8, ls="--")
            axes.hlines(positions, low, high, [*[BLUE] * len(cohorts), VERMILION], lw=1.4)
            axes.plot(gain[:-1], positions[:-1], "o", color=BLUE, ms=4.5)
            axes.plot(gain[-1], positions[-1], "D", color=VERMILION, ms=6)
            mean = f"Mean {gain[-1]:+.3f}"
            mean += f" ({low[-1]:+.3f} to {high[-1]:+.3f})" if np.isfinite(low[-1]) else ""
            title = textwrap.fill(
                truncate_label(name, _MAX_LABEL_LENGTH), 34, break_on_hyphens=False
            )
            axes.set_title(f"{title}\n{mean}", size=9)
            axes.tick_params(axis="y", length=0)
            axes.spines["left"].set_visible(False)
            axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        panels[0].set_yticks(positions, labels, size=9)
        panels[0].set_ylim(positions[-1] + 0.7, -0.7)
        figure.supxlabel(x_label, size=10)
    return figure


def plot_score_heat_map(
    cohorts: Sequence[str], names: Sequence[str], scores: Array, gains: Array, color_label: str
) -> Figure:
    """Plot a table of scores, colored by their gains.

    Parameters
    ----------
    cohorts, names : sequence of str
        The labels of the cohorts and of the candidates.
    scores, gains : ndarray of shape (n_candidates, n_cohorts)
        NaN where there is none.
    color_label : str

    Returns
    -------
    Figure
    """
    labels = [truncate_label(name, _MAX_LABEL_LENGTH) for name in names]
    columns = list(map(truncate_label, cohorts))
    limit = max(0.01, float(np.nan_to_num(abs(gains)).max()))
    label_width, column_height = (
        _INCHES_PER_CHARACTER * max(map(len, x)) for x in (labels, columns)
    )
    width = max(5.5, 0.5 + label_width + 0.42 * len(columns))
    with create_figure(width, 1.2 + column_height + 0.3 * len(labels), "constrained") as figure:
        axes = figure.add_subplot()
        mesh = axes.pcolormesh(gains, cmap="RdBu", vmin=-limit, vmax=limit, ec="white", lw=1)
        for (row, column), score in np.ndenumerate(scores):
            color = "white" if abs(gains[row, column]) > 0.6 * limit else TEXT_COLOR
            text = f"{score:.3f}" if np.isfinite(score) else "–"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=7.5, c=color)
        axes.set_xticks(np.arange(len(columns)) + 0.5, columns, size=9, rotation=90)
        axes.set_yticks(np.arange(len(labels)) + 0.5, labels, size=9)
        axes.invert_yaxis()
        axes.xaxis.tick_top()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        bar = figure.colorbar(mesh, location="bottom", shrink=0.7, aspect=40, label=color_label)
        bar.ax.tick_params(labelsize=8)
    return figure


def plot_gain_against_time(
    estimates: Mapping[str, Estimate], seconds: Mapping[str, float], y_label: str
) -> Figure:
    """Plot each candidate's mean gain and its interval against its run time.

    Parameters
    ----------
    estimates : mapping of str to Estimate
        By the candidate's label.
    seconds : mapping of str to float
        By the candidate's label.
    y_label : str

    Returns
    -------
    Figure
    """
    labels = [truncate_label(name, _MAX_LABEL_LENGTH) for name in estimates]
    width = 5.6 + _INCHES_PER_CHARACTER * max(map(len, labels))
    with create_figure(width, max(3.6, 0.4 + 0.21 * len(labels)), "constrained") as figure:
        axes = figure.add_subplot(xscale="log", ylabel=y_label)
        axes.set_xlabel("Median seconds of tuning and fitting per cohort")
        axes.axhline(0, color=GRAY, lw=0.8, ls="--")
        points = zip(estimates, labels, *_to_arrays(list(estimates.values())), strict=True)
        styles = zip(cycle(PALETTE[:-1]), cycle("osD^vP"))
        for (name, label, gain, low, high), (color, marker) in zip(points, styles, strict=False):
            x = max(seconds[name], 0.01)
            axes.vlines(x, low, high, color, lw=1.2)
            axes.plot(x, gain, marker, color=color, label=label)
        first, last = axes.get_xlim()
        axes.set_xlim(first / 1.6, last * 1.6)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if last < 300 * first else (1,)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        figure.legend(axes.lines[1:], labels, loc="outside right upper", fontsize=9)
    return figure


def _to_arrays(estimates: Sequence[Estimate]) -> list[Array]:
    return [np.array([e[key] for e in estimates], float) for key in ("gain", "low", "high")]
