"""The leakage audit: each protocol's observed score over its permutation null distribution."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oncobench.arrays import Array
from oncobench.experiments.audit import AuditScores
from oncobench.reporting.figures.style import (
    BLUE,
    GRAY,
    TEXT_COLOR,
    VERMILION,
    create_figure,
    truncate_label,
)
from oncobench.tasks import Metric

_BIN_COUNT = 80
# In axes coordinates.
_BAR_HEIGHT, _BASELINE_LABEL_Y, _SCORE_MARKER_Y = 0.52, 0.57, 0.74
_LABEL_BOX = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}


def plot_audit(scores: AuditScores, subtitle: str = "") -> Figure:
    """Plot the scores of selection before cross-validation and of nested cross-validation.

    Parameters
    ----------
    scores : AuditScores
        Observed and permuted scores of both protocols.
    subtitle : str, default=""
        Text below the headline.

    Returns
    -------
    Figure
    """
    null_distributions = scores.selected_first_shuffled, scores.nested_shuffled
    null_scores = [values[~np.isnan(values)] for values in null_distributions]
    marker_values = [scores.selected_first, scores.low, scores.high, scores.baseline]
    all_values = np.concatenate([marker_values, *null_scores])
    all_values = all_values[np.isfinite(all_values)]  # The interval may be missing.
    margin = 0.2 * (np.ptp(all_values) or 0.1)
    edges = np.linspace(all_values.min() - margin, all_values.max() + margin, _BIN_COUNT + 1)
    with create_figure(8, 4.9) as figure:
        margins = {"left": 0.03, "right": 0.97, "top": 0.78, "bottom": 0.11, "hspace": 0.36}
        leaky, nested = figure.subplots(2, sharex=True, gridspec_kw=margins)
        figure.text(0.03, 0.935, _format_headline(scores), size=13, weight="bold")
        figure.text(0.03, 0.885, truncate_label(subtitle, 110), size=9)
        leaky.set_title("Selected first: on all patients, before cross-validation", color=VERMILION)
        nested.set_title("Nested: selected on each fold's training patients only", color=BLUE)
        _draw_null_histogram(leaky, edges, null_scores[0], [scores.selected_first, scores.baseline])
        _draw_null_histogram(nested, edges, null_scores[1], [scores.nested, scores.baseline])
        p_value_label = "" if scores.p_value is None else f", p = {scores.p_value:.2g}"
        _draw_observed_score(leaky, edges, scores.selected_first, VERMILION, "")
        _draw_observed_score(nested, edges, scores.nested, BLUE, p_value_label)
        nested.plot(
            [scores.low, scores.high], [_SCORE_MARKER_Y] * 2, color=BLUE, lw=1.2, marker="|"
        )
        for axes in (leaky, nested):
            axes.axvline(
                scores.baseline, 0, _SCORE_MARKER_Y, color=TEXT_COLOR, lw=0.9, ls=(0, (4, 3))
            )
            axes.set(ylim=(0, 1), yticks=[])
            axes.spines["left"].set_visible(False)
        label = f"baseline {scores.baseline:.3f}"
        leaky.text(scores.baseline, _BASELINE_LABEL_Y, label, ha="center", size=9, bbox=_LABEL_BOX)
        _configure_x_axis(nested, edges, scores.metric)
    return figure


def _format_headline(scores: AuditScores) -> str:
    return (
        f"{scores.metric.title[0].upper()}{scores.metric.title[1:]}: "
        f"{scores.selected_first:.2f} when selected first, {scores.nested:.2f} when nested"
    )


def _draw_null_histogram(
    axes: Axes, edges: Array, null_scores: Array, marker_positions: list[float]
) -> None:
    """Draw the histogram, labeled on the side with more space before a marker or the edge."""
    if not len(null_scores):
        return
    counts = np.histogram(null_scores, edges)[0]
    axes.stairs(
        _BAR_HEIGHT * counts / counts.max(initial=3), edges, fill=True, color=GRAY, alpha=0.55
    )
    bin_width = edges[1] - edges[0]
    left, right = null_scores.min() - 2 * bin_width, null_scores.max() + 2 * bin_width
    left_space = left - max(x for x in (edges[0], *marker_positions) if x <= left)
    right_space = min(x for x in (edges[-1], *marker_positions) if x >= right) - right
    x, align = (left, "right") if left_space > right_space else (right, "left")
    label = f"shuffled\noutcomes,\nmean {null_scores.mean():.3f}"
    axes.text(x, 0.08, label, ha=align, size=9, bbox=_LABEL_BOX)


def _draw_observed_score(axes: Axes, edges: Array, score: float, color: str, suffix: str) -> None:
    axes.plot([score, score], [0, _SCORE_MARKER_Y], color=color, lw=2.4, marker="o", markevery=[1])
    inset = 0.17 * (edges[-1] - edges[0])
    x = float(np.clip(score, edges[0] + inset, edges[-1] - inset))
    label = f"real outcomes {score:.3f}{suffix}"
    axes.text(x, _SCORE_MARKER_Y + 0.09, label, ha="center", color=color, weight="bold")


def _configure_x_axis(axes: Axes, edges: Array, metric: Metric) -> None:
    better = "Higher" if metric.higher_is_better else "Lower"
    axes.set_xlabel(
        f"Cross-validated {metric.title}. {better} is better; the whisker is a 95% interval."
    )
    min_score, max_score = metric.limits
    axes.set_xticks(
        [tick for tick in axes.get_xticks() if min_score <= round(tick, 9) <= max_score]
    )
    axes.set_xlim(edges[0], edges[-1])
