"""The LUAD study's figures, redrawn from the reproduction."""

from collections.abc import Collection, Sequence
from itertools import product

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from oncobench.arrays import Array
from oncobench.reporting.figures.style import (
    BLUE,
    GRAY,
    ORANGE,
    TEXT_COLOR,
    VERMILION,
    create_figure,
)
from oncobench.studies.luad.published import GENE_NET_TEST_ACCURACY
from oncobench.studies.luad.run import CLASSIFIERS, FEATURIZERS, REDUCTIONS, LuadArm, LuadResults


def plot_arm_accuracies(results: LuadResults) -> Figure:
    """Plot the training, test and nested accuracy of every arm.

    Parameters
    ----------
    results : LuadResults
        Drawn with a panel per classifier, and a row per feature set and reduction.

    Returns
    -------
    Figure
    """
    rows = list(product(FEATURIZERS, REDUCTIONS))
    positions = np.array([index + 0.6 * (index // len(REDUCTIONS)) for index in range(len(rows))])
    with create_figure(10, 4.6, "constrained") as figure:
        panels = figure.subplots(1, len(CLASSIFIERS), sharex=True, sharey=True)
        for axes, classifier in zip(panels, CLASSIFIERS, strict=True):
            arms = [LuadArm(*row, classifier) for row in rows]
            holdouts, nested = (
                [results.reproduced[arm] for arm in arms],
                [results.nested[arm] for arm in arms],
            )
            low, score, high = (
                100
                * np.array([(estimate.low, estimate.score, estimate.high) for estimate in nested]).T
            )
            training, test = (
                100
                * np.array(
                    [(holdout.training_accuracy, holdout.test_accuracy) for holdout in holdouts]
                ).T
            )
            axes.plot(training, positions, "o", c=GRAY, mfc="none", label="TCGA, training patients")
            axes.plot(test, positions - 0.17, "s", c=ORANGE, ms=5, label="Broad")
            axes.plot(
                score, positions + 0.17, "o", c=BLUE, ms=5, label="TCGA, nested (95% interval)"
            )
            axes.hlines(positions + 0.17, low, high, BLUE, lw=1.2)
            majority_percent = 100 * results.context.majority_accuracy
            axes.axvline(majority_percent, c=GRAY, lw=0.8, ls="--", label="TCGA's majority class")
            axes.set(title=classifier, xlabel="Accuracy (%)", ylim=(positions[-1] + 0.7, -0.7))
            axes.tick_params(axis="y", length=0)
        panels[0].set_yticks(
            positions, [", ".join(row).removesuffix(", none") for row in rows], size=9
        )
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def plot_restarts(accuracies: Array, n_patients: int, majority_accuracy: float) -> Figure:
    """Plot the distribution of test accuracy over the network's restarts.

    Parameters
    ----------
    accuracies : ndarray of shape (n_restarts,)
        Test accuracies.
    n_patients : int
        Size of the test set. There is one bar per number of correct predictions.
    majority_accuracy : float
        Accuracy of the majority class in the test set.

    Returns
    -------
    Figure
    """
    correct_counts, counts = np.unique(np.rint(accuracies * n_patients), return_counts=True)
    reference_lines = (
        ("majority class", majority_accuracy, GRAY, "--"),
        ("our best", accuracies.max(), TEXT_COLOR, ":"),
        ("published", GENE_NET_TEST_ACCURACY.value, VERMILION, "-"),
    )
    with create_figure(7.5, 3.2, "constrained") as figure:
        axes = figure.add_subplot(xlabel="Accuracy on Broad (%)", ylabel="Restarts")
        axes.bar(100 * correct_counts / n_patients, counts, 85 / n_patients, color=BLUE)
        for name, value, color, linestyle in reference_lines:
            axes.axvline(100 * value, c=color, ls=linestyle, lw=1.3, label=f"{name}, {value:.1%}")
        figure.legend(loc="outside upper center", ncols=len(reference_lines))
    return figure


def plot_loadings(
    loadings: Array,
    genes: Sequence[str],
    selected_genes: Collection[str],
    selected_components: Collection[int],
) -> Figure:
    """Plot a heatmap of PCA loadings, with frames around the results of forward selection.

    Parameters
    ----------
    loadings : ndarray of shape (n_components, n_genes)
        Unit-length principal axes.
    genes : sequence of str
        Gene symbols.
    selected_genes : collection of str
        Genes to frame.
    selected_components : collection of int
        Zero-based indices of the components to frame.

    Returns
    -------
    Figure
    """
    n_components, limit = len(loadings), np.abs(loadings).max()
    with create_figure(7.5, 6, "constrained") as figure:
        axes = figure.add_subplot(xlabel="Principal component", ylim=(len(genes), 0))
        mesh = axes.pcolormesh(loadings.T, cmap="RdBu_r", vmin=-limit, vmax=limit)
        frames = [
            ((0, row), n_components, 1) for row, gene in enumerate(genes) if gene in selected_genes
        ]
        frames += [((column, 0), 1, len(genes)) for column in selected_components]
        for frame in frames:
            axes.add_patch(Rectangle(*frame, fill=False, ec=TEXT_COLOR, lw=1.2, clip_on=False))
        labels = [f"● {gene}" if gene in selected_genes else gene for gene in genes]
        axes.set_yticks(np.arange(len(genes)) + 0.5, labels, size=9)
        component_labels = [
            f"{index + 1}\n●" if index in selected_components else str(index + 1)
            for index in range(n_components)
        ]
        axes.set_xticks(np.arange(n_components) + 0.5, component_labels, size=9)
        axes.tick_params(length=0)
        figure.colorbar(mesh, label="Loading", shrink=0.5)
    return figure
