"""Agreement of the KIRC study's three selectors on mutations, mutually and with the paper."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import pandas as pd

from oncobench.cohort.features import to_dense
from oncobench.stats.agreement import compute_overlaps, find_shared_genes
from oncobench.studies.comparison import ValueComparison
from oncobench.studies.kirc import published
from oncobench.studies.kirc.published import NAIVE_BAYES, SVM, TOP_GENE_COUNT
from oncobench.studies.kirc.run import FORWARD, MRMR, KircArm, KircResults

_SELECTOR_ARMS = {
    "forward-nb": KircArm(FORWARD, NAIVE_BAYES),
    "forward-svm": KircArm(FORWARD, SVM),
    "mrmr": KircArm(MRMR, NAIVE_BAYES),
}
_PUBLISHED_AGREEMENT = {
    "Naive Bayes genes shared by SVM": published.OVERLAP,
    "Leading genes in the same order": published.SAME_ORDER_COUNT,
    f"Top {TOP_GENE_COUNT} genes also in mRMR": published.IN_MRMR_COUNT,
    "Genes of several selectors": published.SHARED_GENE_COUNT,
}


def compare_agreement(results: KircResults) -> list[ValueComparison]:
    """Compare the selectors' agreement with the published agreement.

    Parameters
    ----------
    results : KircResults
        Results on the mutation cohort.

    Returns
    -------
    list of ValueComparison
        Each nested value is the mean over the outer folds' selections.
    """
    reproduced = _compute_agreement(*_get_gene_lists(results).values())
    lists_by_fold = zip(
        *(results.nested[arm].selected_genes for arm in _SELECTOR_ARMS.values()), strict=True
    )
    nested = np.mean([_compute_agreement(*lists) for lists in lists_by_fold], axis=0).tolist()
    rows = zip(_PUBLISHED_AGREEMENT.items(), reproduced, nested, strict=True)
    return [ValueComparison(name, value, *estimates) for (name, value), *estimates in rows]


def build_gene_tables(results: KircResults) -> dict[str, object]:
    """Build the tables of selector overlap, shared genes and published genes.

    Parameters
    ----------
    results : KircResults
        Results on the mutation cohort.

    Returns
    -------
    dict
        Variables of the template study_kirc.html.
    """
    gene_lists, problem = _get_gene_lists(results), results.context.problem
    mutations = results.context.cohort.mutations.subset(problem.patients)

    def get_ranks(gene: str) -> dict[str, int | None]:
        return {
            selector: genes.index(gene) + 1 if gene in genes else None
            for selector, genes in gene_lists.items()
        }

    def build_row(gene: str) -> dict[str, object]:
        is_carrier = to_dense(mutations.counts(pd.Index([gene])))[:, 0] > 0
        counts = {"carriers": is_carrier.sum(), "deaths": problem.y[is_carrier].sum()}
        return {"gene": gene, **counts, **get_ranks(gene)}

    pairs = compute_overlaps(gene_lists, len(mutations.features))
    return {
        "overlap_rows": [{key.replace("_", " "): row[key] for key in row} for row in pairs],
        "shared_gene_rows": [build_row(row["gene"]) for row in find_shared_genes(gene_lists)],
        "published_gene_rows": [build_row(gene) for gene in published.GENES],
        "reselected_count": sum(any(get_ranks(gene).values()) for gene in published.GENES),
        "mutated_gene_count": len(results.context.cohort.mutations.features),
    }


def _get_gene_lists(results: KircResults) -> dict[str, list[str]]:
    return {selector: results.reproduced[arm].genes for selector, arm in _SELECTOR_ARMS.items()}


def _compute_agreement(
    bayes_genes: Sequence[str], svm_genes: Sequence[str], mrmr_genes: Sequence[str]
) -> list[float]:
    """Return the statistics in the order of `_PUBLISHED_AGREEMENT`."""
    pairs = zip(bayes_genes, svm_genes, strict=False)
    common_prefix = list(takewhile(lambda pair: pair[0] == pair[1], pairs))
    gene_lists = dict(zip(_SELECTOR_ARMS, (bayes_genes, svm_genes, mrmr_genes), strict=True))
    return [
        len(set(bayes_genes) & set(svm_genes)) / len(bayes_genes),
        len(common_prefix),
        len(set(bayes_genes[:TOP_GENE_COUNT]) & set(mrmr_genes)),
        len(find_shared_genes(gene_lists)),
    ]
