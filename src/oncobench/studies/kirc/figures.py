"""The KIRC study's error curves, redrawn from the reproduction."""

import numpy as np
from matplotlib.figure import Figure

from oncobench.reporting.figures.style import BLUE, GRAY, ORANGE, create_figure
from oncobench.studies.kirc.protocol import ErrorCurves


def plot_error_curves(curves: ErrorCurves, majority_accuracy: float) -> Figure:
    """Plot training, leave-one-out and nested error against the number of genes.

    Parameters
    ----------
    curves : ErrorCurves
        The error rates.
    majority_accuracy : float
        Accuracy of the majority class, whose error is drawn as a reference line.

    Returns
    -------
    Figure
    """
    lines = (
        ("Training", curves.training, GRAY, "-"),
        ("Leave-one-out, selected first", curves.leave_one_out, ORANGE, "--"),
        ("Nested", curves.nested, BLUE, "-"),
    )
    with create_figure(5, 3.8, "constrained") as figure:
        axes = figure.add_subplot(xlabel="Genes", ylabel="Error (%)")
        for name, errors, color, linestyle in lines:
            axes.plot(np.arange(len(errors)) + 1, 100 * errors, c=color, ls=linestyle, label=name)
        axes.axhline(100 * (1 - majority_accuracy), c=GRAY, lw=0.8, ls=":", label="Majority class")
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        figure.legend(loc="outside lower center", ncols=2, fontsize=9)
    return figure
