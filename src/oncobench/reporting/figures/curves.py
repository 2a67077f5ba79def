"""ROC, precision–recall, calibration and decision curve plots."""

import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oncobench.arrays import Array
from oncobench.reporting.figures.style import (
    GRAY,
    PALETTE,
    TEXT_COLOR,
    create_figure,
    truncate_label,
)

if TYPE_CHECKING:
    from oncobench.stats.calibration import CalibrationCurve
    from oncobench.stats.curves import Curve

# In inches. The legend is below the axes, so that long labels do not cover the curves.
_LEFT_MARGIN, _AXES_SIZE, _RIGHT_MARGIN, _X_LABEL_HEIGHT, _LEGEND_LINE_HEIGHT = (
    0.85,
    3.0,
    0.55,
    0.6,
    0.19,
)
_MAX_PLOTTED_FOLDS = 25


def plot_roc_curves(curves: Mapping[str, Curve]) -> Figure:
    """Plot ROC curves, with the first curve's per-fold curves in the background.

    Parameters
    ----------
    curves : mapping of str to Curve
        ROC curves by legend label.

    Returns
    -------
    Figure
    """
    with _create_square_axes("1 − specificity", "Sensitivity") as (figure, axes):
        axes.plot([0, 1], [0, 1], color=GRAY, lw=0.8, ls=":")
        _draw_mean_curves(axes, curves, "AUC")
    return figure


def plot_precision_recall_curves(
    curves: Mapping[str, Curve], prevalence: float | None = None
) -> Figure:
    """Plot precision–recall curves.

    Parameters
    ----------
    curves : mapping of str to Curve
        Precision–recall curves by legend label.
    prevalence : float, optional
        Fraction of positive cases, drawn as the chance level.

    Returns
    -------
    Figure
    """
    with _create_square_axes("Recall (sensitivity)", "Precision") as (figure, axes):
        if prevalence is not None:
            axes.axhline(prevalence, color=GRAY, lw=0.8, ls=":")
        _draw_mean_curves(axes, curves, "AP")
    return figure


def plot_calibration_curves(curves: Mapping[str, CalibrationCurve]) -> Figure:
    """Plot observed against predicted risk, with 95% intervals.

    Parameters
    ----------
    curves : mapping of str to CalibrationCurve
        Calibration curves by legend label.

    Returns
    -------
    Figure
    """
    with _create_square_axes("Predicted risk", "Observed risk") as (figure, axes):
        axes.plot([0, 1], [0, 1], color=GRAY, lw=0.8, ls=":")
        for (name, curve), style, marker in zip(
            curves.items(), _cycle_line_styles(), cycle("os^Dv")
        ):
            axes.vlines(curve.predicted, curve.low, curve.high, style["color"], lw=0.8, alpha=0.7)
            style |= {"lw": 1, "marker": marker, "ms": 4, "label": _format_legend_label(name)}
            axes.plot(curve.predicted, curve.observed, **style)
    return figure


def plot_decision_curves(
    thresholds: Array, net_benefits: Mapping[str, Array], treat_all: Array
) -> Figure:
    """Plot net benefit against the risk threshold.

    Parameters
    ----------
    thresholds : ndarray of shape (n_thresholds,)
        Risk thresholds.
    net_benefits : mapping of str to ndarray of shape (n_thresholds,)
        Net benefit of each model, by legend label.
    treat_all : ndarray of shape (n_thresholds,)
        Net benefit of treating every patient.

    Returns
    -------
    Figure
    """
    with _create_square_axes("Threshold risk", "Net benefit") as (figure, axes):
        for (name, net_benefit), style in zip(
            net_benefits.items(), _cycle_line_styles(), strict=False
        ):
            axes.plot(thresholds, net_benefit, label=_format_legend_label(name), **style)
        axes.plot(thresholds, treat_all, color=GRAY, lw=1, label="Treat all")
        axes.axhline(0, color=TEXT_COLOR, lw=0.8, ls=":", label="Treat none")
        y_max = 1.1 * np.nanmax([0.05, *treat_all, *np.concatenate(list(net_benefits.values()))])
        axes.set_ylim(-0.15 * y_max, y_max)
    return figure


@contextmanager
def _create_square_axes(x_label: str, y_label: str) -> Iterator[tuple[Figure, Axes]]:
    """Yield a figure with unit-square axes, then add the legend and resize the figure to fit it."""
    width = _LEFT_MARGIN + _AXES_SIZE + _RIGHT_MARGIN
    with create_figure(width, _AXES_SIZE) as figure:
        axes = figure.add_subplot(
            xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), xlabel=x_label, ylabel=y_label
        )
        yield figure, axes
        legend = figure.legend(loc="lower left", fontsize=8.5, borderaxespad=0.1)
        line_count = sum(text.get_text().count("\n") + 1 for text in legend.get_texts())
        bottom = _X_LABEL_HEIGHT + _LEGEND_LINE_HEIGHT * line_count + 0.05
        figure.set_figheight(height := bottom + _AXES_SIZE + 0.1)
        axes.set_position(
            (_LEFT_MARGIN / width, bottom / height, _AXES_SIZE / width, _AXES_SIZE / height)
        )


def _draw_mean_curves(axes: Axes, curves: Mapping[str, Curve], area_name: str) -> None:
    for index, ((name, curve), style) in enumerate(
        zip(curves.items(), _cycle_line_styles(), strict=False)
    ):
        for fold in curve.folds[:_MAX_PLOTTED_FOLDS] if index == 0 else ():
            axes.plot(fold.x, fold.y, color=style["color"], lw=0.5, alpha=0.22)
        axes.plot(
            curve.x,
            curve.y,
            label=_format_legend_label(name, f" ({area_name}\xa0{curve.area:.3f})"),
            **style,
        )


def _cycle_line_styles() -> Iterator[dict[str, Any]]:
    """Vary the dash pattern with the color, so that curves are distinguishable in grayscale."""
    for color, linestyle in zip(cycle(PALETTE[:7]), cycle(["-", "--", "-."]), strict=False):
        yield {"color": color, "ls": linestyle, "lw": 1.6}


def _format_legend_label(name: str, suffix: str = "") -> str:
    """Wrap a label and prefix a space, because matplotlib hides labels that start with "_"."""
    return " " + textwrap.fill(truncate_label(name, 110) + suffix, 54)
