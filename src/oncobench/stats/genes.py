"""The genes that a candidate selected in its outer folds, and the stability of the selection."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd

from oncobench.serialization import JsonRecord, Key
from oncobench.stats.intervals import Z_95
from oncobench.storage import CandidateRecord
from oncobench.storage.schema import SelectedFeature

_COLUMNS = ["gene", "block", "column", "folds", "frequency", "mean_rank", "direction", "carriers"]


@dataclass(frozen=True)
class SelectionStability(JsonRecord):
    """The stability of gene selection across outer folds.

    Attributes
    ----------
    index : float
        Nogueira's index: 1 for identical selections, 0 for random ones, and NaN if every fold
        kept all genes.
    low, high : float
        Its 95% confidence limits.
    mean_size : float
        Mean number of selected genes.
    n_available_genes : int
        Number of genes that the selector chose from.
    n_folds : int
        Number of outer folds.
    n_ties_at_cutoff : int
        Number of folds whose last selected and first rejected features had the same score.
    """

    index: Annotated[float, Key("index")]
    low: Annotated[float, Key("low")]
    high: Annotated[float, Key("high")]
    mean_size: Annotated[float, Key("size")]
    n_available_genes: Annotated[int, Key("offered")]
    n_folds: Annotated[int, Key("folds")]
    n_ties_at_cutoff: Annotated[int, Key("cuts_in_tie")]


def has_selection(record: CandidateRecord) -> bool:
    """Check whether a candidate has a score and selected any genes.

    Parameters
    ----------
    record : CandidateRecord
        A candidate's stored results.

    Returns
    -------
    bool
    """
    return record.summary.status == "ok" and any(fold.genes for fold in record.folds)


def create_gene_table(record: CandidateRecord) -> pd.DataFrame:
    """Tabulate how often and how highly each gene was selected.

    Parameters
    ----------
    record : CandidateRecord
        A candidate's stored results.

    Returns
    -------
    DataFrame
        One row per gene and block, most frequent first. "column" is the gene's feature that
        most often ranked best, which "direction" and "carriers" describe. "direction" is 1 if
        higher values went with the later class or an earlier event in every fold that
        selected it, -1 for the opposite, and otherwise 0.
    """
    # The best-ranked feature of each (gene, block) in each fold, with its rank.
    selections: dict[tuple[str, str], dict[int, tuple[int, SelectedFeature]]] = {}
    for fold_index, fold in enumerate(record.folds):
        for rank, feature in enumerate(fold.genes, start=1):
            by_fold = selections.setdefault((feature.gene, feature.block), {})
            by_fold.setdefault(fold_index, (rank, feature))
    rows = []
    for (gene, block), by_fold in selections.items():
        ranks, features = zip(*by_fold.values(), strict=True)
        column = Counter(feature.column for feature in features).most_common(1)[0][0]
        matches = [feature for feature in features if feature.column == column]
        direction = matches[0].direction if len({f.direction for f in matches}) == 1 else 0
        statistics = len(ranks), len(ranks) / len(record.folds), np.mean(ranks)
        rows.append((gene, block, column, *statistics, direction, matches[0].n_carriers))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table["carriers"] = pd.Series([row[-1] for row in rows], dtype=object)
    order = ["folds", "mean_rank", "gene", "block"]
    return table.sort_values(order, ascending=[False, True, True, True], ignore_index=True)


def get_gene_lists(record: CandidateRecord) -> list[list[str]]:
    """Get each fold's distinct selected genes.

    Parameters
    ----------
    record : CandidateRecord
        A candidate's stored results.

    Returns
    -------
    list of list of str
        Best first.
    """
    return [list(dict.fromkeys(feature.gene for feature in fold.genes)) for fold in record.folds]


def compute_stability(record: CandidateRecord) -> SelectionStability | None:
    """Compute the stability of a candidate's gene selection.

    Parameters
    ----------
    record : CandidateRecord
        A candidate's stored results.

    Returns
    -------
    SelectionStability or None
        None if nothing was selected.
    """
    lists = get_gene_lists(record)
    if not any(lists):
        return None
    # Each fold drops the genes that are constant in it, so their union may be the larger.
    offered = max(len(set().union(*lists)), *(fold.n_available_genes for fold in record.folds))
    index, error = compute_nogueira_index(lists, offered)
    return SelectionStability(
        index,
        index - Z_95 * error,
        float(np.minimum(1, index + Z_95 * error)),
        sum(map(len, lists)) / len(lists),
        offered,
        len(lists),
        sum(fold.has_tie_at_cutoff for fold in record.folds),
    )


def compute_nogueira_index(
    selections: Sequence[Collection[str]], n_genes: int
) -> tuple[float, float]:
    """Compute Nogueira's stability index.

    Parameters
    ----------
    selections : sequence of collections of str
        The distinct genes of each selection.
    n_genes : int
        Number of genes available for selection.

    Returns
    -------
    index, standard_error : float
        NaN with fewer than two selections, or if each kept all or no genes.

    References
    ----------
    Nogueira, Sechidis and Brown (2018).
    """
    n_selections = len(selections)
    counts = Counter(gene for selection in selections for gene in selection)
    fractions = np.array([len(selection) / n_genes for selection in selections])
    mean_fraction = fractions.mean()
    null_variance = mean_fraction * (1 - mean_fraction)
    if n_selections < 2 or null_variance == 0:
        return np.nan, np.nan
    frequency = np.array(list(counts.values())) / n_selections
    index = (
        1
        - n_selections
        / (n_selections - 1)
        * (frequency * (1 - frequency)).sum()
        / n_genes
        / null_variance
    )
    overlaps = (
        np.array([sum(counts[gene] for gene in genes) for genes in selections])
        / n_selections
        / n_genes
    )
    influence = (
        overlaps
        - fractions * mean_fraction
        + index / 2 * (2 * mean_fraction * fractions - fractions - mean_fraction + 1)
    )
    return float(index), float(2 * influence.std() / null_variance / np.sqrt(n_selections))
