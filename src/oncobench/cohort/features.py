"""The output of a featurizer: a numeric matrix with metadata for each column."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

type FeatureKind = Literal["binary", "count", "continuous"]
type FeatureMatrix = NDArray[np.floating[Any]] | sparse.csr_array


@dataclass(frozen=True, eq=False)
class Columns:
    """Metadata of a feature matrix's columns.

    Parameters
    ----------
    name : ndarray of str, shape (n_features,)
        Feature names.
    gene : ndarray of str, shape (n_features,)
        The gene of each feature, or "" unless it derives from exactly one.
    block : ndarray of str, shape (n_features,)
        The source block.
    kind : ndarray of str, shape (n_features,)
        "binary", "count" or "continuous".
    """

    name: NDArray[np.object_]
    gene: NDArray[np.object_]
    block: NDArray[np.object_]
    kind: NDArray[np.object_]

    @classmethod
    def of(
        cls,
        names: ArrayLike,
        *,
        block: str,
        kind: FeatureKind | Sequence[FeatureKind],
        genes: ArrayLike = "",
    ) -> Self:
        """Create metadata, broadcasting single strings to all columns.

        Parameters
        ----------
        names : array-like of shape (n_features,)
            Feature names.
        block : str
            The source block.
        kind : str or sequence of str
            "binary", "count" or "continuous".
        genes : str or array-like, default=""
            The gene of each feature.

        Returns
        -------
        Columns
        """
        name = np.asarray(names, dtype=object)
        metadata = (
            np.broadcast_to(np.asarray(v, dtype=object), name.shape) for v in (genes, block, kind)
        )
        return cls(name, *metadata)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Concatenate metadata.

        Parameters
        ----------
        parts : sequence of Columns
            The metadata of each matrix.

        Returns
        -------
        Columns
        """
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.name)

    def __getitem__(self, indices: slice | NDArray[Any]) -> Self:
        return type(self)(
            self.name[indices], self.gene[indices], self.block[indices], self.kind[indices]
        )


@dataclass(frozen=True, eq=False)
class Features:
    """A feature matrix with its metadata.

    Parameters
    ----------
    values : ndarray or csr_array of shape (n_patients, n_features)
        Values, with NaN for missing ones.
    columns : Columns
        Metadata of the columns.
    """

    values: FeatureMatrix
    columns: Columns

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Concatenate features column-wise.

        Parameters
        ----------
        parts : sequence of Features
            Features of the same patients.

        Returns
        -------
        Features
            Sparse only if every part is sparse.
        """
        if len(parts) == 1:
            return parts[0]
        matrices = [part.values for part in parts]
        if all(sparse.issparse(matrix) for matrix in matrices):
            values = sparse.hstack(matrices, format="csr")
        else:
            values = np.hstack([to_dense(matrix) for matrix in matrices])
        return cls(values, Columns.join([part.columns for part in parts]))


def to_dense(matrix: FeatureMatrix) -> NDArray[np.floating[Any]]:
    """Convert a feature matrix to an array, without copying one that already is.

    Parameters
    ----------
    matrix : ndarray or csr_array
        The matrix.

    Returns
    -------
    ndarray
    """
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
