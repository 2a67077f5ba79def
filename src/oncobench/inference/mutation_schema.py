"""The schema of the mutation block."""

import re
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from oncobench.arrays import Array
from oncobench.cohort import EFFECTS, MUTATIONS, Cohort, Mutations
from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.inference.block_schema import BlockSchema, ValidationReport

# Exome calls fall in about the expected number of distinct genes, and panel calls in far fewer.
_MIN_MUTATED_GENE_RATIO, _MIN_EXPECTED_GENES = 0.5, 20
_GENE_ID_PATTERN = r"ENS[A-Z]*G\d|\d+$"
_UNNAMED_GENE = Diagnostic(
    "unnamed-gene",
    "a mutation call names no gene, so no gene is known to be wild type",
    'Give each call its gene symbol, or "Unknown" if it lies in no gene.',
)


@dataclass(frozen=True, eq=False)
class MutationSchema(BlockSchema):
    """The training histogram of carriers per gene, which distinguishes exomes from gene panels.

    Parameters
    ----------
    block, names, opaque
        See `BlockSchema`.
    carrier_counts : ndarray of shape (n_bins,)
        The distinct numbers of carriers of the mutated genes.
    gene_counts : ndarray of shape (n_bins,)
        Number of genes with each number of carriers.
    """

    carrier_counts: Array
    gene_counts: Array

    @classmethod
    def from_mutations(cls, mutations: Mutations, names: pd.Index, opaque: bool) -> Self:
        """Infer the schema from the training mutations.

        Parameters
        ----------
        mutations : Mutations
            Training calls.
        names, opaque
            See `BlockSchema`.

        Returns
        -------
        MutationSchema
        """
        carriers = _count_carriers(mutations)
        return cls(MUTATIONS, names, opaque, *np.unique(carriers[carriers > 0], return_counts=True))

    def find_unmeasured(self, cohort: Cohort) -> pd.Index:
        mutations = cohort.mutations
        has_exome = not mutations.panel or mutations.patients.isin(mutations.exome_patients).any()
        return self.names[~self.names.isin(mutations.features) & (not has_exome)]

    def align_block(self, cohort: Cohort, report: ValidationReport) -> Mutations:
        if not len(self.names):
            return Mutations.from_calls([], [], [], sequenced=cohort.patients, panel=[""])
        mutations = cohort.mutations
        genes = mutations.features
        if len(genes) and _has_ensembl_ids(genes) != _has_ensembl_ids(self.names):
            raise InputError(
                f"The model names genes like {self.names[0]}, and these mutations like {genes[0]}, "
                "so no call would match. Use the gene identifiers of the training data."
            )
        if not mutations.panel:
            self._check_exome_coverage(_count_carriers(mutations))
            if n_uncalled := int((~self.names.isin(genes)).sum()):
                report.notes.append(
                    f"{MUTATIONS}: no gene panel is specified, so the calls are treated as exomes, "
                    f"and the {n_uncalled} of the model's genes that have no call are wild type."
                )
        else:
            self._check_exome_coverage(_count_carriers(mutations.subset(mutations.exome_patients)))
        return self._mask_uncertain_genes(mutations, report)

    def _mask_uncertain_genes(self, mutations: Mutations, report: ValidationReport) -> Mutations:
        """Make a gene unknown, not wild type, for a patient whose unresolved call may lie in it."""
        carriers = mutations.counts() > 0
        unnamed = [patient for patient, name in mutations.unmatched_calls if not name]
        if not self.names.str.match(_GENE_ID_PATTERN).any():
            id_mask = np.array(
                [bool(re.match(_GENE_ID_PATTERN, name)) for name in mutations.features]
            )
            unnamed += [
                patient
                for patient, name in mutations.unmatched_calls
                if re.match(_GENE_ID_PATTERN, name)
            ]
            n_ids = carriers @ id_mask.astype(float)
            unnamed += list(mutations.patients[(n_ids > 0) & (2 * n_ids >= carriers.sum(axis=1))])
        report.reject_patients(pd.Index(unnamed), _UNNAMED_GENE)

        by_spelling = {_strip_punctuation(gene): gene for gene in self.names}
        suspects = [
            name
            for name in mutations.features.difference(self.names)
            if _list_spellings(name) & by_spelling.keys()
        ]
        rows, columns = (mutations.counts(suspects) > 0).nonzero()
        calls = [
            *(
                (mutations.patients[row], suspects[column])
                for row, column in zip(rows, columns, strict=True)
            ),
            *(call for call in mutations.unmatched_calls if call[0] in mutations.patients),
        ]
        pairs = [
            (patient, by_spelling[spelling])
            for patient, name in calls
            for spelling in sorted(_list_spellings(name) & by_spelling.keys())
        ]
        if pairs:
            patients, genes = map(list, zip(*pairs, strict=True))
            indices = mutations.patients.get_indexer(patients), self.names.get_indexer(genes)
            wild_type_mask = mutations.counts(self.names)[indices] == 0
            pairs = list(compress(pairs, wild_type_mask))
        for patient, gene in pairs:
            warning = f"a call with an unresolved symbol may lie in {gene}, which counts as missing"
            report.flag_patients([patient], warning)
        return _mask_genes(mutations, pairs) if pairs else mutations

    def _check_exome_coverage(self, carriers: Array) -> None:
        """Raise if the calls fall in far fewer genes than equally many training calls would."""
        call_probabilities = self.carrier_counts / max(self.carrier_counts @ self.gene_counts, 1)
        expected = self.gene_counts @ -np.expm1(-carriers.sum() * call_probabilities)
        observed = (carriers > 0).sum()
        if expected >= _MIN_EXPECTED_GENES and observed < _MIN_MUTATED_GENE_RATIO * expected:
            raise InputError(
                f"The mutations fall in only {observed} genes, where equally many training calls "
                f"would fall in about {expected:.0f}. They look like a gene panel's, and a gene "
                "outside a panel is not wild type. List the assayed genes in a file and set "
                "`panels` under [mutations] in the TOML, or give whole-exome calls."
            )


def _has_ensembl_ids(genes: pd.Index) -> bool:
    return bool(genes.str.match(r"ENS[A-Z]*G\d").mean() > 0.5)


def _count_carriers(mutations: Mutations) -> Array:
    counts = mutations.counts()
    return np.bincount(counts.indices[counts.data > 0], minlength=len(mutations.features))


def _list_spellings(name: str) -> set[str]:
    """Return the name and each of its parts, as in "VHL." or "VHL;BRK1", without punctuation."""
    parts = [name, *re.split(r"[^A-Za-z\d-]+", name)]
    return set(map(_strip_punctuation, parts))


def _strip_punctuation(name: str) -> str:
    return re.sub(r"[\W_]", "", name).upper()


def _mask_genes(mutations: Mutations, pairs: list[tuple[str, str]]) -> Mutations:
    """Mark (patient, gene) pairs as unknown, adding the genes that the block lacks."""
    patients, genes = map(list, zip(*pairs, strict=True))
    features = mutations.features.union(pd.Index(genes, dtype=object).unique())
    columns = features.get_indexer(mutations.features)[:, None] * len(EFFECTS)
    columns = (columns + np.arange(len(EFFECTS))).ravel()[mutations.calls.indices]
    calls = sparse.csr_array(
        (mutations.calls.data, columns, mutations.calls.indptr),
        shape=(len(mutations.patients), len(features) * len(EFFECTS)),
    )
    counts = mutations.counts(features)
    unknown = sparse.csr_array((np.isnan(counts.data), counts.indices, counts.indptr), counts.shape)
    coordinates = mutations.patients.get_indexer(patients), features.get_indexer(genes)
    unknown = unknown + sparse.csr_array((np.ones(len(pairs), bool), coordinates), counts.shape)
    return replace(mutations, features=features, calls=calls, unknown=unknown)
