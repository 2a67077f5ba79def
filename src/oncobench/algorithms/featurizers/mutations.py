"""Sparse features from somatic mutations. A gene that was not assayed is NaN, never wild type."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from oncobench.algorithms.featurizers.panel import (
    GeneList,
    filter_fully_assayed,
    select_panel_genes,
    validate_gene_list,
)
from oncobench.arrays import Array
from oncobench.cohort import MUTATIONS, Cohort, Columns, Features, Mutations
from oncobench.cohort.features import FeatureKind

# The lung study classifies every insertion or deletion as a shift, including in-frame ones.
EFFECT_GROUPS = {
    "missense": ("missense",),
    "nonsense": ("nonsense",),
    "shift": ("shift", "inframe"),
    "splice": ("splice",),
}


class BaseMutationFeaturizer:
    """Base class for featurizers of the mutations block.

    A subclass implements `_select_genes` and `_describe_columns`, and may override `_count_calls`.

    Attributes
    ----------
    genes_ : pandas.Index
        Genes selected on the training set.
    """

    binary = False

    def fit(self, cohort: Cohort, y: Array | None = None) -> Self:
        """Select the genes to featurize.

        Parameters
        ----------
        cohort : Cohort
            Training patients.
        y : ndarray of shape (n_samples,), optional
            Ignored.

        Returns
        -------
        self

        Raises
        ------
        InputError
            If the cohort has none of the listed genes, or `frequency` is outside [0, 1].
        """
        self.genes_ = self._select_genes(cohort.mutations)
        return self

    def transform(self, cohort: Cohort) -> Features:
        """Count the variant calls in the selected genes.

        Parameters
        ----------
        cohort : Cohort
            Patients to featurize.

        Returns
        -------
        Features
            CSR values of shape (n_samples, n_columns). A value is NaN if it depends on a gene that
            was not assayed for the patient.
        """
        values = self._count_calls(cohort.mutations)
        if self.binary:
            values.data = np.minimum(values.data, 1)
        return Features(values, self._describe_columns())

    def get_input_features(self, column_names: Iterable[str]) -> list[str]:
        """Return the genes from which the given output columns are computed.

        Parameters
        ----------
        column_names : iterable of str
            Output column names. Those of other featurizers are ignored.

        Returns
        -------
        list of str
            Sorted genes. An aggregate column, such as the burden, depends on all of `genes_`.
        """
        columns = self._describe_columns()
        genes = set(columns.gene[pd.Index(columns.name).isin(list(column_names))])
        return list(self.genes_) if "" in genes else sorted(genes)

    def _select_genes(self, mutations: Mutations) -> pd.Index:
        raise NotImplementedError

    def _describe_columns(self) -> Columns:
        raise NotImplementedError

    def _count_calls(self, mutations: Mutations) -> sparse.csr_array:
        return mutations.counts(self.genes_)

    def _create_columns(
        self, names: Sequence[str] | pd.Index, genes: pd.Index | str = ""
    ) -> Columns:
        kind: FeatureKind = "binary" if self.binary else "count"
        return Columns.of(names, block=MUTATIONS, kind=kind, genes=genes)


class Mutated(BaseMutationFeaturizer):
    """Indicate whether a patient has any variant call in each gene.

    Each column is named after its gene, such as "TP53".

    Parameters
    ----------
    genes : sequence of str or str, optional
        Genes to featurize. The default is every gene of the training cohort.
    """

    binary = True

    def __init__(self, genes: GeneList = None) -> None:
        self.genes = genes

    def _select_genes(self, mutations: Mutations) -> pd.Index:
        if self.genes is None:
            return mutations.features
        return validate_gene_list(mutations, self.genes)

    def _describe_columns(self) -> Columns:
        return self._create_columns(self.genes_, self.genes_)


class Burden(BaseMutationFeaturizer):
    """Compute the mutation burden, log(1 + number of variant calls).

    Calls are counted in the genes that were assayed for every training patient. The burden is NaN
    for a patient whose sequencing panel lacks any of those genes.
    """

    def _select_genes(self, mutations: Mutations) -> pd.Index:
        return filter_fully_assayed(mutations, mutations.features)

    def _describe_columns(self) -> Columns:
        return Columns.of(["mutation burden"], block=MUTATIONS, kind="continuous")

    def _count_calls(self, mutations: Mutations) -> sparse.csr_array:
        return sparse.csr_array(np.log1p(mutations.counts(self.genes_).sum(axis=1))[:, None])


class BasePanelFeaturizer(BaseMutationFeaturizer):
    """Base class for featurizers of a gene panel that is selected on the training set.

    Parameters
    ----------
    genes : sequence of str or str, optional
        Genes of the panel. The default is the lung study's 36 literature genes.
    frequency : float, optional
        Add the genes that are mutated in more than this fraction of the assayed training patients.
        The default is 0.25 if `genes` is None, and otherwise no gene is added.
    binary : bool, default=False
        Output 0/1 indicators instead of counts.
    """

    def __init__(
        self, genes: GeneList = None, frequency: float | None = None, binary: bool = False
    ) -> None:
        self.genes = genes
        self.frequency = frequency
        self.binary = binary

    def _select_genes(self, mutations: Mutations) -> pd.Index:
        return select_panel_genes(mutations, self.genes, self.frequency)

    def _count_by_effect(self, mutations: Mutations) -> list[sparse.csr_array]:
        return [mutations.counts(self.genes_, effects) for effects in EFFECT_GROUPS.values()]


class GeneCounts(BasePanelFeaturizer):
    """Count the variant calls of any effect in each panel gene, in columns such as "TP53 count".

    Parameters
    ----------
    genes, frequency, binary
        See `BasePanelFeaturizer`.
    """

    def _describe_columns(self) -> Columns:
        return self._create_columns(self.genes_ + " count", self.genes_)


class EffectCounts(BasePanelFeaturizer):
    """Count the variant calls of each effect over the panel, in columns such as "panel missense".

    The four effects are missense, nonsense, shift and splice. The panel is restricted to the genes
    that were assayed for every training patient.

    Parameters
    ----------
    genes, frequency, binary
        See `BasePanelFeaturizer`.
    """

    def _select_genes(self, mutations: Mutations) -> pd.Index:
        return filter_fully_assayed(mutations, super()._select_genes(mutations))

    def _describe_columns(self) -> Columns:
        return self._create_columns([f"panel {effect}" for effect in EFFECT_GROUPS])

    def _count_calls(self, mutations: Mutations) -> sparse.csr_array:
        totals = [counts.sum(axis=1) for counts in self._count_by_effect(mutations)]
        return sparse.csr_array(np.column_stack(totals))


class GeneEffects(BasePanelFeaturizer):
    """Count the variant calls per panel gene and effect, in columns such as "TP53 missense".

    The four effects are missense, nonsense, shift and splice.

    Parameters
    ----------
    genes, frequency, binary
        See `BasePanelFeaturizer`.
    """

    def _describe_columns(self) -> Columns:
        names = [f"{gene} {effect}" for gene in self.genes_ for effect in EFFECT_GROUPS]
        return self._create_columns(names, self.genes_.repeat(len(EFFECT_GROUPS)))

    def _count_calls(self, mutations: Mutations) -> sparse.csr_array:
        effect_major = sparse.hstack(self._count_by_effect(mutations), format="csr")
        indices = np.arange(effect_major.shape[1]).reshape(len(EFFECT_GROUPS), -1)
        return effect_major[:, indices.T.ravel()].sorted_indices()
