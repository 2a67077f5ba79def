"""The hyperparameter tuning history plot."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from oncobench.arrays import Array
from oncobench.reporting.figures.style import BLUE, GRAY, create_figure


def plot_tuning_history(
    trial_scores: Sequence[Array], metric_title: str, *, higher_is_better: bool
) -> Figure:
    """Plot each outer fold's inner scores and their running best.

    Parameters
    ----------
    trial_scores : sequence of ndarray of shape (n_trials,)
        Inner scores of each outer fold in trial order, with NaN for a failed trial.
    metric_title : str
        Metric name for the axis label.
    higher_is_better : bool
        Direction of the metric.

    Returns
    -------
    Figure
    """
    running_best = (np.fmax if higher_is_better else np.fmin).accumulate
    with create_figure(6.2, 3.0) as figure:
        axes = figure.add_axes(
            (0.13, 0.16, 0.84, 0.72), xlabel="Trial", ylabel=f"Inner {metric_title}"
        )
        for scores in trial_scores:
            trial_numbers = np.arange(1, len(scores) + 1)
            [markers] = axes.plot(trial_numbers, scores, ".", color=GRAY, ms=4, alpha=0.6)
            [line] = axes.step(
                trial_numbers, running_best(scores), where="post", color=BLUE, lw=1.1
            )
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        labels = ["Trial", "Running best per outer fold"]
        figure.legend([markers, line], labels, loc="upper right", ncols=2, fontsize=9)
    return figure
