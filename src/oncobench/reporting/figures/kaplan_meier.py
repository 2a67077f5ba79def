"""The Kaplan–Meier plot with a number-at-risk table."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D, Transform

from oncobench.arrays import Array
from oncobench.reporting.figures.style import GRAY, PALETTE, create_figure, truncate_label

# In inches. Artists are positioned manually because a sweep draws this figure for every candidate,
# and an Axes with ticks and a layout pass is several times slower.
_LEFT_MARGIN, _PLOT_WIDTH, _PLOT_HEIGHT, _RISK_ROW_HEIGHT = 1.45, 4.6, 2.6, 0.2


def plot_kaplan_meier(
    time: Array,
    event: Array,
    group: Array,
    group_names: Sequence[str],
    *,
    unit: str | None = None,
    title: str = "",
    colors: Sequence[str] = PALETTE,
) -> Figure:
    """Plot a Kaplan–Meier curve per group, with tick marks at censoring times.

    Parameters
    ----------
    time : array-like of shape (n_samples,)
        Follow-up times.
    event : array-like of shape (n_samples,)
        True for an observed event, and False for censoring.
    group : array-like of shape (n_samples,)
        Index of each patient's group in `group_names`.
    group_names : sequence of str
        Group labels. Empty groups are not drawn.
    unit : str, optional
        Time unit for the axis label.
    title : str, default=""
        Figure title.
    colors : sequence of str, default=PALETTE
        Color of each group.

    Returns
    -------
    Figure
    """
    time, event, group = np.asarray(time, float), np.asarray(event, bool), np.asarray(group)
    nonempty_groups = [
        pair for pair in zip(range(len(group_names)), cycle(colors)) if (group == pair[0]).any()
    ]
    max_time, bottom = float(time.max()) or 1.0, 0.85 + _RISK_ROW_HEIGHT * len(nonempty_groups)
    ticks = np.array(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(0, max_time))
    ticks = ticks[ticks <= max_time]
    with create_figure(_LEFT_MARGIN + _PLOT_WIDTH + 0.35, bottom + _PLOT_HEIGHT + 0.5) as figure:
        # plot_transform takes (time, survival), and table_transform (time, inches above the axis).
        data_to_inches = (
            Affine2D().scale(_PLOT_WIDTH / max_time, _PLOT_HEIGHT).translate(_LEFT_MARGIN, bottom)
        )
        table_transform = (
            Affine2D().scale(_PLOT_WIDTH / max_time, 1).translate(_LEFT_MARGIN, bottom)
            + figure.dpi_scale_trans
        )
        plot_transform = data_to_inches + figure.dpi_scale_trans
        _draw_axes(figure, plot_transform, table_transform, ticks, max_time)
        figure.text(0, 1.08, truncate_label(title, 58), transform=plot_transform, size=11)
        label = f"Time ({unit})" if unit else "Time"
        figure.text(max_time / 2, -0.42, label, transform=table_transform, ha="center")
        margin = -0.3 * max_time / _PLOT_WIDTH
        figure.text(margin, -0.62, "At risk", transform=table_transform, ha="right", color=GRAY)
        for row, (index, color) in enumerate(nonempty_groups, start=1):
            mask, y = group == index, -0.62 - _RISK_ROW_HEIGHT * row
            _draw_survival_curve(figure, plot_transform, time[mask], event[mask], color)
            name = truncate_label(group_names[index], 13)
            figure.text(
                margin, y, name, transform=table_transform, ha="right", color=color, weight="bold"
            )
            for tick in ticks:
                figure.text(
                    tick, y, str((time[mask] >= tick).sum()), transform=table_transform, ha="center"
                )
    return figure


def compute_kaplan_meier(time: Array, event: Array) -> tuple[Array, Array]:
    """Compute the Kaplan–Meier estimate of the survival function.

    Parameters
    ----------
    time : ndarray of shape (n_samples,)
        Follow-up times.
    event : ndarray of shape (n_samples,)
        True for an observed event, and False for censoring.

    Returns
    -------
    times : ndarray of shape (n_times,)
        Sorted unique times.
    survival : ndarray of shape (n_times,)
        Survival probability just after each time.
    """
    times, time_index, exit_counts = np.unique(time, return_inverse=True, return_counts=True)
    at_risk = len(time) - np.cumsum(exit_counts) + exit_counts
    return times, np.cumprod(1 - np.bincount(time_index, event) / at_risk)


def _draw_survival_curve(
    figure: Figure, plot_transform: Transform, time: Array, event: Array, color: str
) -> None:
    times, survival = compute_kaplan_meier(time, event)
    x, y = np.append(0, times), np.append(1, survival)
    figure.add_artist(
        Line2D(x, y, transform=plot_transform, color=color, drawstyle="steps-post", lw=1.7)
    )
    censored = np.isin(times, time[~event])
    censor_marks = Line2D(times[censored], survival[censored], ls="", marker="|", ms=5, mew=0.6)
    figure.add_artist(censor_marks).set(transform=plot_transform, color=color)


def _draw_axes(
    figure: Figure,
    plot_transform: Transform,
    table_transform: Transform,
    ticks: Array,
    max_time: float,
) -> None:
    levels = [0, 0.5, 1]
    for line in (
        Line2D([0, 0, max_time], [1, 0, 0], lw=0.8),
        Line2D(ticks, np.zeros(len(ticks)), ls="", marker=3, ms=3.5),
        Line2D(np.zeros(5), np.linspace(0, 1, 5), ls="", marker=0, ms=3.5),
    ):
        figure.add_artist(line).set(transform=plot_transform, color=GRAY)
    for tick in ticks:
        figure.text(tick, -0.2, f"{tick:g}", transform=table_transform, ha="center")
    for level in levels:
        figure.text(
            -0.02 * max_time,
            level,
            f"{level:.0%}",
            transform=plot_transform,
            ha="right",
            va="center",
        )
    figure.text(
        -0.16 * max_time, 0.5, "Event-free", transform=plot_transform, rotation=90, va="center"
    )
