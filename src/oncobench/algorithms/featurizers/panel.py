"""Selection of the genes that a mutation featurizer reads."""

import re
from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd
from scipy import sparse

from oncobench.arrays import Array
from oncobench.cohort import Mutations
from oncobench.cohort.blocks import to_text_index
from oncobench.errors import InputError

type GeneList = Sequence[str] | str | None

# The genes that Kuo's study of lung adenocarcinoma took from Ding et al. (2008) and TCGA (2014).
LITERATURE_GENES = (
    "TP53 KRAS STK11 EGFR LRP1B NF1 ATM APC EPHA3 PTPRD CDKN2A ERBB4 KDR FGFR4 NTRK1 EPHA5 PDGFRA "
    "GNAS LTK INHBA PAK3 ZMYND10 NRAS SLC38A3 KEAP1 BRAF SETD2 RBM10 MGA MET ARID1A PIK3CA SMARCA4 "
    "RB1 U2AF1 RIT1"
)
DEFAULT_FREQUENCY = 0.25


def select_panel_genes(mutations: Mutations, genes: GeneList, frequency: float | None) -> pd.Index:
    """Return the union of the listed genes and the frequently mutated genes.

    Parameters
    ----------
    mutations : Mutations
        Variant calls of the training patients.
    genes : sequence of str, str or None
        Listed genes. None selects `LITERATURE_GENES`.
    frequency : float or None
        Add the genes that are mutated in more than this fraction of the patients assayed for them.
        None means 0.25 if `genes` is None, and otherwise adds no gene.

    Returns
    -------
    pandas.Index
        Sorted gene symbols.

    Raises
    ------
    InputError
        If `mutations` has none of `genes`, or `frequency` is outside [0, 1].
    """
    if genes is None:
        panel = _parse_gene_list(LITERATURE_GENES)
        frequency = DEFAULT_FREQUENCY if frequency is None else frequency
    else:
        panel = validate_gene_list(mutations, genes)
    return panel if frequency is None else panel.union(_find_frequent_genes(mutations, frequency))


def validate_gene_list(mutations: Mutations, genes: Sequence[str] | str) -> pd.Index:
    """Parse a gene list, and check that the cohort has at least one of its genes.

    Parameters
    ----------
    mutations : Mutations
        Variant calls of the cohort.
    genes : sequence of str or str
        Gene symbols. A string is split at commas, semicolons and whitespace.

    Returns
    -------
    pandas.Index
        Sorted unique symbols, including those that `mutations` lacks.

    Raises
    ------
    InputError
        If `mutations` has none of `genes`.
    """
    symbols = _parse_gene_list(genes)
    if not symbols.isin(mutations.features).any():
        raise InputError(
            f"None of the listed genes ({', '.join(symbols[:5]) or 'the list is empty'}) is in "
            f"the cohort's mutations, whose symbols include {', '.join(mutations.features[:3])}. "
            "Set genes= to the symbols of the mutation file. Matching is case-sensitive."
        )
    return symbols


def describe_unmatched_genes(mutations: Mutations, genes: Sequence[str] | str) -> list[str]:
    """Describe the listed genes that the cohort lacks.

    Parameters
    ----------
    mutations : Mutations
        Variant calls of the cohort.
    genes : sequence of str or str
        Gene symbols.

    Returns
    -------
    list of str
        Each unmatched symbol, followed by its case-insensitive match if the cohort has one.
    """
    symbol_by_casefold = {gene.casefold(): gene for gene in mutations.features}
    return [
        f"{gene} (the cohort has {match})"
        if (match := symbol_by_casefold.get(gene.casefold()))
        else gene
        for gene in _parse_gene_list(genes).difference(mutations.features)
    ]


def filter_fully_assayed(mutations: Mutations, genes: pd.Index) -> pd.Index:
    """Keep the genes that were assayed for every patient, so that a sum over them is defined.

    Parameters
    ----------
    mutations : Mutations
        Variant calls of the cohort.
    genes : pandas.Index
        Gene symbols.

    Returns
    -------
    pandas.Index
        Subset of `genes`, in the same order.
    """
    if mutations.unknown is None and not mutations.panel:
        return genes
    return genes[_count_unassayed(mutations.counts(genes)) == 0]


def _find_frequent_genes(mutations: Mutations, frequency: float) -> pd.Index:
    if not (isinstance(frequency, Real) and 0 <= frequency <= 1):
        raise InputError(f"frequency must be a fraction from 0 to 1, got frequency={frequency!r}.")
    counts = mutations.counts()
    n_carriers = np.bincount(counts.indices[counts.data > 0], minlength=counts.shape[1])
    n_assayed = len(mutations.patients) - _count_unassayed(counts)
    return mutations.features[n_carriers / np.maximum(n_assayed, 1) > frequency]


def _count_unassayed(counts: sparse.csr_array) -> Array:
    """Return the number of NaN entries in each column."""
    return np.bincount(counts.indices[np.isnan(counts.data)], minlength=counts.shape[1])


def _parse_gene_list(genes: Sequence[str] | str) -> pd.Index:
    symbols = re.findall(r"[^\s,;]+", genes) if isinstance(genes, str) else genes
    return to_text_index(symbols).unique().sort_values()
