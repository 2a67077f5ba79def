"""Omics blocks. A block covers only the assayed patients, so a missing assay is never a zero."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from oncobench.errors import InputError, create_unknown_name_error

CLINICAL = "clinical"
MUTATIONS = "mutations"
EFFECTS = ("missense", "nonsense", "shift", "splice", "inframe", "other")


def to_text_index(names: Iterable[object]) -> pd.Index:
    """Create an index of strings.

    Parameters
    ----------
    names : iterable
        Labels, which are converted with `str`.

    Returns
    -------
    Index
    """
    return pd.Index([str(name) for name in names], dtype=object)


def to_index(names: Iterable[str]) -> pd.Index:
    """Convert labels to an index, without copying one that already is.

    Parameters
    ----------
    names : iterable of str
        Labels. A single string is one label.

    Returns
    -------
    Index
    """
    if isinstance(names, pd.Index):
        return names
    return pd.Index([names] if isinstance(names, str) else list(names), dtype=object)


@dataclass(frozen=True, eq=False)
class Matrix:
    """A dense omics block, such as gene expression.

    Parameters
    ----------
    patients : Index
        Patient ids.
    features : Index
        Sorted feature names.
    values : ndarray of float32, shape (n_patients, n_features)
        Measurements, with NaN for missing values.
    transform : {"none", "log2", "log2-cpm", "rank"}, default="none"
        The per-sample transformation that the reader applied.
    is_inferred : bool, default=False
        Whether the reader chose `transform` from the values of all patients.
    """

    patients: pd.Index
    features: pd.Index
    values: NDArray[np.float32]
    transform: str = "none"
    is_inferred: bool = False

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        """Create a block from a numeric table.

        Parameters
        ----------
        frame : DataFrame of shape (n_patients, n_features)
            Measurements, indexed by patient id.

        Returns
        -------
        Matrix

        Raises
        ------
        InputError
            If a patient or feature is duplicated.
        """
        patients, features = to_text_index(frame.index), to_text_index(frame.columns)
        for axis_name, names in (("patient", patients), ("feature", features)):
            if names.has_duplicates:
                duplicate = names[names.duplicated()][0]
                raise InputError(f'The matrix has the {axis_name} "{duplicate}" twice. Keep one.')
        order = features.argsort()
        return cls(patients, features[order], frame.to_numpy(np.float32).take(order, axis=1))

    def subset(self, patients: Iterable[str]) -> Self:
        """Select patients, in the given order.

        Parameters
        ----------
        patients : iterable of str
            Patient ids. Those that the block does not cover are ignored.

        Returns
        -------
        Matrix
        """
        rows = _find_rows(self.patients, patients)
        return replace(self, patients=self.patients[rows], values=self.values[rows])

    def drop_features(self, features: Iterable[str]) -> Self:
        """Copy the block without some features.

        Parameters
        ----------
        features : iterable of str
            Feature names. Those that the block does not have are ignored.

        Returns
        -------
        Matrix
        """
        mask = ~self.features.isin(to_index(features))
        return replace(
            self, features=self.features[mask], values=self.values.compress(mask, axis=1)
        )

    def select(self, features: Iterable[str]) -> NDArray[np.float32]:
        """Get the values of features, in the given order.

        Parameters
        ----------
        features : iterable of str
            Feature names.

        Returns
        -------
        ndarray of float32, shape (n_patients, n_requested_features)
            A feature that was not measured is all NaN.
        """
        names = to_index(features)
        if names.equals(self.features):
            return self.values
        indices = self.features.get_indexer(names)
        return np.where(indices < 0, np.float32("nan"), self.values.take(indices, axis=1))

    def get_hash_parts(self) -> tuple[pd.Index | NDArray[Any], ...]:
        """Get the values that `Cohort.data_hash` digests.

        Returns
        -------
        tuple of Index and ndarray
        """
        return self.patients, self.features, self.values


@dataclass(frozen=True, eq=False)
class Mutations:
    """Somatic mutation counts of the sequenced patients.

    Parameters
    ----------
    patients : Index
        Patient ids.
    features : Index
        Sorted gene symbols.
    calls : csr_array of shape (n_patients, n_genes * len(EFFECTS))
        Column ``g * len(EFFECTS) + e`` counts calls with effect `e` in gene `g`.
    panel : bool, default=False
        If True, genes outside `features` were not assayed. If False, as for an exome, they
        have no mutations.
    unknown : csr_array of shape (n_patients, n_genes), optional
        Marks genes outside an individual patient's panel.
    exome_patients : tuple of str, default=()
        If `panel` is True, the patients whose whole exome was sequenced nevertheless.
    unmatched_calls : tuple of (str, str), default=()
        The patient and a possible gene name of each call that `calls` may lack or misattribute.
        The name is "" if the file gives none.
    """

    patients: pd.Index
    features: pd.Index
    calls: sparse.csr_array
    panel: bool = False
    unknown: sparse.csr_array | None = None
    exome_patients: tuple[str, ...] = ()
    unmatched_calls: tuple[tuple[str, str], ...] = ()

    @classmethod
    def from_calls(
        cls,
        patient: ArrayLike,
        gene: ArrayLike,
        effect: ArrayLike,
        *,
        sequenced: Iterable[str],
        panel: Iterable[str] | None = None,
    ) -> Self:
        """Create a block from a list of distinct calls.

        Parameters
        ----------
        patient, gene, effect : array-like of shape (n_calls,)
            Each call's patient id, gene symbol and member of `EFFECTS`.
        sequenced : iterable of str
            All sequenced patients. Calls of other patients are dropped.
        panel : iterable of str, optional
            The assayed genes. Calls in other genes are dropped.

        Returns
        -------
        Mutations

        Raises
        ------
        InputError
            If an effect is not in `EFFECTS`.
        """
        patients = to_text_index(sequenced).unique().sort_values()
        row = pd.Categorical(np.asarray(patient, dtype=object), categories=patients).codes
        gene_names = np.asarray(gene, dtype=object)
        genes = to_text_index(pd.unique(gene_names[row >= 0]) if panel is None else panel)
        genes = genes.unique().sort_values()
        column = pd.Categorical(gene_names, categories=genes).codes.astype(np.int32)
        effect_code = pd.Categorical(np.asarray(effect, dtype=object), categories=EFFECTS).codes
        if (effect_code < 0).any():
            raise InputError(f"A mutation's effect must be one of: {', '.join(EFFECTS)}.")
        keep = (row >= 0) & (column >= 0)
        coordinates = row[keep].astype(np.int32), column[keep] * len(EFFECTS) + effect_code[keep]
        shape = len(patients), len(genes) * len(EFFECTS)
        calls = sparse.csr_array((np.ones(keep.sum(), np.float32), coordinates), shape=shape)
        return cls(patients, genes, calls, panel=panel is not None)

    def subset(self, patients: Iterable[str]) -> Self:
        """Select patients, in the given order.

        Parameters
        ----------
        patients : iterable of str
            Patient ids. Those that the block does not cover are ignored.

        Returns
        -------
        Mutations
        """
        rows = _find_rows(self.patients, patients)
        unknown = None if self.unknown is None else self.unknown[rows]
        return replace(self, patients=self.patients[rows], calls=self.calls[rows], unknown=unknown)

    def drop_features(self, features: Iterable[str]) -> Self:
        """Copy the block without some features.

        Parameters
        ----------
        features : iterable of str
            Feature names. Those that the block does not have are ignored.

        Returns
        -------
        Mutations
        """
        mask = ~self.features.isin(to_index(features))
        calls = self.calls[:, np.flatnonzero(np.repeat(mask, len(EFFECTS)))]
        unknown = None if self.unknown is None else self.unknown[:, np.flatnonzero(mask)]
        return replace(self, features=self.features[mask], calls=calls, unknown=unknown)

    def counts(
        self, genes: Iterable[str] | None = None, effects: Sequence[str] = EFFECTS
    ) -> sparse.csr_array:
        """Count the calls of each patient in each gene.

        Parameters
        ----------
        genes : iterable of str, optional
            Gene symbols. By default, `features`.
        effects : sequence of str, default=EFFECTS
            The effects to count.

        Returns
        -------
        csr_array of shape (n_patients, n_requested_genes)
            NaN where a gene was not assayed.

        Raises
        ------
        InputError
            If an effect is not in `EFFECTS`.
        """
        effects = [effects] if isinstance(effects, str) else effects
        for name in effects:
            if name not in EFFECTS:
                raise create_unknown_name_error("effect", name, EFFECTS)
        gene, effect = np.divmod(self.calls.indices, len(EFFECTS))
        is_requested = np.array([name in effects for name in EFFECTS])[effect]
        counts = sparse.csr_array(
            (self.calls.data * is_requested, gene, self.calls.indptr.copy()),
            shape=(len(self.patients), len(self.features)),
        )
        counts.sum_duplicates()
        counts.eliminate_zeros()
        if self.unknown is not None:
            counts = counts + self.unknown.astype(np.float32) * np.float32("nan")
        names = self.features if genes is None else to_index(genes)
        if names.equals(self.features):
            return counts
        # get_indexer returns -1 for a missing gene, which selects this extra column.
        absent = np.full((len(self.patients), 1), np.nan if self.panel else 0, np.float32)
        absent[self.patients.isin(self.exome_patients)] = 0
        padded = sparse.hstack([counts, sparse.csr_array(absent)], format="csr")
        return padded[:, self.features.get_indexer(names)]

    def get_hash_parts(self) -> tuple[pd.Index | NDArray[Any], ...]:
        """Get the values that `Cohort.data_hash` digests.

        Returns
        -------
        tuple of Index and ndarray
        """
        tables = [self.calls] if self.unknown is None else [self.calls, self.unknown]
        parts = [
            part
            for table in tables
            for part in (table.indptr.astype(np.int64), table.indices.astype(np.int64), table.data)
        ]
        return self.patients, self.features, np.array(self.panel), *parts


def _find_rows(patients: pd.Index, requested_patients: Iterable[str]) -> NDArray[np.intp]:
    rows = patients.get_indexer(to_index(requested_patients))
    return rows[rows >= 0]
