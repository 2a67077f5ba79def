"""Agreement between the gene lists of different selectors."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from oncobench.serialization import JsonObject

# Each selector's genes, best first.
type GeneLists = Mapping[str, Sequence[str]]


def compute_overlaps(lists: GeneLists, n_available_genes: int | None = None) -> list[JsonObject]:
    """Compare the gene lists of every pair of selectors.

    Parameters
    ----------
    lists : mapping of str to sequence of str
        Each selector's genes, best first.
    n_available_genes : int, optional
        Number of genes that the selectors chose from.

    Returns
    -------
    list of dict
        One row per pair. "by_chance" is the expected overlap of random lists of these sizes.
        "order" is Kendall's tau of the shared genes' ranks, if there are at least three.
    """
    from scipy.stats import kendalltau

    ranks, rows = _rank_genes(lists), []
    for (first, first_ranks), (second, second_ranks) in combinations(ranks.items(), 2):
        shared = [gene for gene in first_ranks if gene in second_ranks]
        second_order = [second_ranks[gene] for gene in shared]
        tau = kendalltau(range(len(shared)), second_order).statistic if len(shared) > 2 else None
        rows.append(
            {
                "first": first,
                "second": second,
                "first_genes": len(first_ranks),
                "second_genes": len(second_ranks),
                "shared": len(shared),
                "by_chance": len(first_ranks) * len(second_ranks) / n_available_genes
                if n_available_genes
                else None,
                "jaccard": len(shared) / len(first_ranks | second_ranks) if shared else 0.0,
                "order": None if tau is None else float(tau),
            }
        )
    return rows


def find_shared_genes(lists: GeneLists) -> list[JsonObject]:
    """Find the genes that at least two selectors chose.

    Parameters
    ----------
    lists : mapping of str to sequence of str
        Each selector's genes, best first.

    Returns
    -------
    list of dict
        One row per gene, most often chosen first, with its rank in each list or None.
    """
    ranks, rows = _rank_genes(lists), []
    for gene in {gene for ranked in ranks.values() for gene in ranked}:
        rank_by_selector = {name: ranked.get(gene) for name, ranked in ranks.items()}
        gene_ranks = [rank for rank in rank_by_selector.values() if rank]
        if len(gene_ranks) > 1:
            rows.append((-len(gene_ranks), sum(gene_ranks), gene, rank_by_selector))
    return [
        {"gene": gene, "selectors": -n, **rank_by_selector}
        for n, _, gene, rank_by_selector in sorted(rows)
    ]


def _rank_genes(lists: GeneLists) -> dict[str, dict[str, int]]:
    return {
        name: {gene: rank for rank, gene in enumerate(dict.fromkeys(genes), start=1)}
        for name, genes in lists.items()
    }
