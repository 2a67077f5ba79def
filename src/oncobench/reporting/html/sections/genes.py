"""The genes section: selection frequency, the panel curve and the oncoprint."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from oncobench.cohort import MUTATIONS, Mutations
from oncobench.experiments.panel_curve import load_curve
from oncobench.reporting.figures.gene_frequency import plot_selection_frequency
from oncobench.reporting.figures.oncoprint import compute_most_severe_effects, plot_oncoprint
from oncobench.reporting.figures.panel_curve import plot_panel_curve
from oncobench.reporting.html.context import ReportContext, get_display_name, has_omics_features
from oncobench.reporting.html.elements import (
    FigureElement,
    ReportElement,
    TableElement,
    TextElement,
    create_note,
)
from oncobench.reporting.terminal.genes import format_stability
from oncobench.stats.genes import compute_stability, create_gene_table, has_selection

_MAX_GENES = 20
_MAX_SELECTED_IN_ONCOPRINT = 12
_MIN_CARRIERS = 5


def build_genes_section(context: ReportContext) -> Iterator[ReportElement]:
    """Build the figures and table of the best candidate that selects genes.

    Parameters
    ----------
    context : ReportContext

    Yields
    ------
    ReportElement
    """
    record = context.find_best_record(has_selection)
    if record is None:
        yield create_note("No candidate selects genes.")
        if context.find_best_record(has_omics_features):
            yield from _build_oncoprint(context, [])
        return
    genes, gene_stability = create_gene_table(record), compute_stability(record)
    assert gene_stability is not None
    introduction = f"These are the genes selected by {get_display_name(record)}."
    yield TextElement([" ".join([introduction, *format_stability(gene_stability)])])
    yield from _build_selection_frequency(context, genes, gene_stability.n_folds)
    yield from _build_panel_curve(context)
    if mutated_genes := list(genes["gene"][genes["block"] == MUTATIONS]):
        yield from _build_oncoprint(context, mutated_genes)
    else:
        yield create_note("The oncoprint is omitted: this candidate selected no mutation features.")


def _build_selection_frequency(
    context: ReportContext, genes: pd.DataFrame, n_folds: int
) -> Iterator[ReportElement]:
    top_genes, view = genes.head(_MAX_GENES), context.task_view
    caption = "All selected genes."
    if len(top_genes) < len(genes):
        caption = f"The {len(top_genes)} most frequently selected of {len(genes)} selected genes."
    caption += " Color shows the outcome associated with a mutation or a higher value in training."
    negative_label, positive_label = view.direction_labels
    if view.is_multiclass:
        negative_label, positive_label = "an earlier class", "a later class"
        caption += f" The classes are ordered {', '.join(view.settings.classes)}."
    direction_labels = {1: positive_label, -1: negative_label, 0: "varies by fold"}
    labels = top_genes["gene"]
    if top_genes["block"].nunique() > 1:
        labels = labels + " (" + top_genes["block"] + ")"
    figure = plot_selection_frequency(
        list(labels), list(top_genes["frequency"]), list(top_genes["direction"]), direction_labels
    )
    yield FigureElement("gene-stability", figure, caption)

    carrier_counts = top_genes["carriers"]
    rows = [
        {
            "Gene": row["gene"],
            "Block": row["block"],
            "Folds": row["folds"],
            "Mean rank": f"{row['mean_rank']:.1f}",
            "Associated with": direction_labels[row["direction"]],
            **({"Carriers": row["carriers"]} if carrier_counts.notna().any() else {}),
        }
        for row in top_genes.to_dict("records")
    ]
    note = "Training sets overlap, so agreement between folds is not replication."
    if rare_count := sum(count is not None and count < _MIN_CARRIERS for count in carrier_counts):
        note += (
            f" Of these genes, {rare_count} had fewer than {_MIN_CARRIERS} carriers, so their "
            "selection depends on a few patients."
        )
    yield TableElement(rows, f"The same genes, over {n_folds} folds.", note, sortable=True)


def _build_panel_curve(context: ReportContext) -> Iterator[ReportElement]:
    record = context.find_best_record(load_curve)
    if record and (curve := load_curve(record)):
        caption = (
            "Held-out score against panel size, for selected and random panels. The curve's best "
            "score is optimistic, because its size is selected on held-out scores."
        )
        figure = plot_panel_curve(curve | {"candidate": get_display_name(record)})
        yield FigureElement("panel-curve", figure, caption)


def _build_oncoprint(context: ReportContext, selected_genes: list[str]) -> Iterator[ReportElement]:
    """Plot `selected_genes` together with the most frequently mutated genes."""
    cohort = context.load_cohort()
    if isinstance(cohort, str):
        yield create_note(f"The oncoprint is omitted: {cohort}.")
        return
    mutations, problem = cohort.blocks.get(MUTATIONS), context.problem
    is_sequenced = problem.patients.isin(mutations.patients if mutations else [])
    if not (isinstance(mutations, Mutations) and is_sequenced.any() and len(mutations.features)):
        return
    mutations = mutations.subset(problem.patients)
    # Drop selected features that are not genes, such as the mutation burden.
    selected_genes = [gene for gene in selected_genes if gene in mutations.features]
    carrier_counts = (mutations.counts() > 0).sum(axis=0)
    frequent_genes = mutations.features[np.argsort(-carrier_counts, kind="stable")][:_MAX_GENES]
    genes = [*dict.fromkeys([*selected_genes[:_MAX_SELECTED_IN_ONCOPRINT], *frequent_genes])]
    genes = genes[:_MAX_GENES]

    effects = compute_most_severe_effects(mutations, genes)
    strata, names = (
        problem.task.get_strata(problem.y)[is_sequenced],
        context.task_view.stratum_names,
    )
    groups = {names[stratum]: effects[:, strata == stratum] for stratum in np.unique(strata)}
    criterion = "selected (•) or mutated" if selected_genes else "mutated"
    caption = (
        f"Oncoprint of the most frequently {criterion} genes: one column per patient, grouped by "
        "outcome, with the mutation frequency on the right."
    )
    if selected_genes:
        caption += " The genes were selected on these same patients."
    labels = [f"• {gene}" if gene in selected_genes else gene for gene in genes]
    yield FigureElement("oncoprint", plot_oncoprint(groups, labels), caption)
