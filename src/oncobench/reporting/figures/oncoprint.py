"""The oncoprint: a gene-by-patient mutation matrix without patient ids."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from oncobench.arrays import Array
from oncobench.cohort import EFFECTS, Mutations
from oncobench.cohort.blocks import to_text_index
from oncobench.reporting.figures.style import (
    PALETTE,
    create_figure,
    format_percentage,
    truncate_label,
)

WILD_TYPE, UNASSAYED = -1, -2
# Legend label and color of each effect, from most to least severe.
_STYLES_BY_SEVERITY = {
    "nonsense": ("Nonsense", PALETTE[6]),
    "shift": ("Frameshift", PALETTE[3]),
    "splice": ("Splice site", PALETTE[1]),
    "inframe": ("In-frame", PALETTE[4]),
    "missense": ("Missense", PALETTE[0]),
    "other": ("Other", PALETTE[5]),
}
_STYLES_BY_CODE = {
    EFFECTS.index(effect): style for effect, style in _STYLES_BY_SEVERITY.items()
} | {
    WILD_TYPE: ("No mutation", "#E9EAEC"),
    UNASSAYED: ("Not assayed", "#FFFFFF"),
}


def compute_most_severe_effects(mutations: Mutations, genes: Sequence[str]) -> Array:
    """Compute the most severe mutation effect for each gene and patient.

    Parameters
    ----------
    mutations : Mutations
        The mutation block.
    genes : sequence of str
        Gene symbols.

    Returns
    -------
    ndarray of shape (n_genes, n_patients)
        An index into `EFFECTS`, or `WILD_TYPE` or `UNASSAYED`.
    """
    effects = np.full((len(genes), len(mutations.patients)), WILD_TYPE)
    for effect in reversed(_STYLES_BY_SEVERITY):
        counts = mutations.counts(to_text_index(genes), [effect]).toarray().T
        effects[counts > 0], effects[np.isnan(counts)] = EFFECTS.index(effect), UNASSAYED
    return effects


def plot_oncoprint(groups: Mapping[str, Array], genes: Sequence[str]) -> Figure:
    """Plot an oncoprint with groups of patients side by side and genes sorted by frequency.

    Parameters
    ----------
    groups : mapping of str to ndarray of shape (n_genes, n_patients)
        Each group's result of `compute_most_severe_effects`, by label.
    genes : sequence of str
        Gene labels.

    Returns
    -------
    Figure
    """
    all_effects = np.hstack(list(groups.values()))
    mutation_frequencies = (all_effects >= 0).sum(axis=1) / np.maximum(
        (all_effects != UNASSAYED).sum(axis=1), 1
    )
    order, gap = np.argsort(-mutation_frequencies, kind="stable"), 0.015 * all_effects.shape[1]
    starts = np.cumsum([0, *(effects.shape[1] + gap for effects in groups.values())])
    with create_figure(8.6, 0.95 + 0.2 * len(genes), "constrained") as figure:
        axes = figure.add_subplot(xlim=(0, starts[-1] - gap), ylim=(len(genes) - 0.5, -0.5))
        for start, effects in zip(starts, groups.values(), strict=False):
            _draw_group(axes, effects[order], start)
        names = [
            f"{truncate_label(name, 20)}\n(n = {matrix.shape[1]})"
            for name, matrix in groups.items()
        ]
        axes.set_xticks((starts[:-1] + starts[1:] - gap) / 2, names, size=9)
        axes.set_yticks(range(len(genes)), [truncate_label(genes[i]) for i in order], size=9)
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)
        for y, frequency in enumerate(mutation_frequencies[order]):
            text = format_percentage(frequency)
            axes.text(1.01, y, text, transform=axes.get_yaxis_transform(), va="center", size=9)
        legend_styles = [
            style for code, style in _STYLES_BY_CODE.items() if (all_effects == code).any()
        ]
        handles = [
            Patch(fc=color, ec="#BBBBBB", lw=0.4, label=name) for name, color in legend_styles
        ]
        spacing = {"handlelength": 1, "columnspacing": 1.2, "handletextpad": 0.4}
        figure.legend(handles=handles, loc="outside lower center", ncols=8, fontsize=9, **spacing)
    return figure


def _draw_group(axes: Axes, effects: Array, start: float) -> None:
    """Sort patients by carrier status, and draw each run of equal effects as one rectangle."""
    effects = effects[:, np.lexsort([*effects[::-1], *(effects < 0)[::-1]])]
    boxes, colors = [], []
    for y, row in enumerate(effects):
        edges = np.flatnonzero(np.diff(row, prepend=np.nan, append=np.nan))
        for run_start, left, right in zip(edges, edges + start, edges[1:] + start, strict=False):
            boxes.append([(left, y - 0.42), (right, y - 0.42), (right, y + 0.42), (left, y + 0.42)])
            colors.append(_STYLES_BY_CODE[row[run_start]][1])
    axes.add_collection(PolyCollection(boxes, facecolors=colors, linewidths=0), autolim=False)
