"""Featurization, removal of constant features and mean imputation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from oncobench.arrays import Array
from oncobench.cohort import CLINICAL, Cohort, Columns, Features
from oncobench.cohort.availability import get_availability_mask
from oncobench.cohort.features import FeatureMatrix
from oncobench.errors import PluginError
from oncobench.protocols import Featurizer


@dataclass(frozen=True, eq=False)
class FittedPreprocessor:
    """Fitted featurizers, restricted to the columns that vary in the training set.

    Parameters
    ----------
    featurizers : sequence of Featurizer or None
        The fitted featurizers, whose outputs are concatenated. None replaces one that too few
        training patients had the blocks for.
    column_indices : ndarray of shape (n_features,)
        Index of each output column in that concatenation. Clinical columns come first.
    means : ndarray of shape (n_features,)
        Training means, which replace missing values.
    columns : Columns
        Metadata of the output columns.
    blocks : tuple of tuple of str, default=()
        The blocks that each featurizer reads. For a patient who lacks one, its output is missing.
        If empty, every patient must have every block.
    widths : tuple of int, default=()
        The number of output columns of each featurizer, if `blocks` is given.
    """

    featurizers: Sequence[Featurizer | None]
    column_indices: Array
    means: Array
    columns: Columns
    blocks: tuple[tuple[str, ...], ...] = ()
    widths: tuple[int, ...] = ()

    @cached_property
    def n_clinical(self) -> int:
        """Number of leading clinical columns, which bypass feature selection."""
        return int(np.count_nonzero(self.columns.block == CLINICAL))

    def transform(self, cohort: Cohort) -> FeatureMatrix:
        """Featurize a cohort and impute its missing values.

        Parameters
        ----------
        cohort : Cohort
            Patients whose blocks are aligned with `cohort.patients`.

        Returns
        -------
        ndarray or sparse array of shape (n_samples, n_features)
        """
        outputs = []
        for index, featurizer in enumerate(self.featurizers):
            mask, view = _select_available(cohort, self.blocks[index] if self.blocks else ())
            if featurizer is not None and mask.any():
                outputs.append(_compute_features(featurizer, view, mask))
            else:
                outputs.append(_create_missing_features(len(mask), self.widths[index]))
        return self._filter_and_impute(Features.join(outputs).values)

    def _filter_and_impute(self, X: FeatureMatrix) -> FeatureMatrix:
        if not np.array_equal(self.column_indices, np.arange(X.shape[1])):
            X = X[:, self.column_indices] if sparse.issparse(X) else X.take(self.column_indices, 1)
        if isinstance(X, np.ndarray):
            return X if np.isfinite(X.sum()) else np.where(np.isfinite(X), X, self.means)
        if not np.isfinite(X.data.sum()):
            X = X.copy()
            X.data = np.where(np.isfinite(X.data), X.data, self.means[X.indices])
        return X


def fit_preprocessor(
    featurizers: Sequence[Featurizer | None],
    train: Cohort,
    y: Array,
    blocks: Sequence[tuple[str, ...]] = (),
) -> tuple[FittedPreprocessor, FeatureMatrix]:
    """Fit featurizers, the constant-feature filter and the imputer.

    Parameters
    ----------
    featurizers : sequence of Featurizer or None
        Unfitted featurizers. They are fitted in place. None has no output.
    train : Cohort
        The training patients.
    y : ndarray of shape (n_samples,)
        Their encoded outcomes.
    blocks : sequence of tuple of str, default=()
        The blocks that each featurizer reads. It is fitted on the patients who have them.

    Returns
    -------
    preprocessor : FittedPreprocessor
        Its columns are the clinical ones, then the others, each sorted by name.
    X : ndarray or sparse array of shape (n_samples, n_features)
        The transformed training patients.

    Raises
    ------
    PluginError
        If a featurizer returns the wrong type or shape.
    """
    outputs = []
    for index, featurizer in enumerate(featurizers):
        if featurizer is None:
            outputs.append(_create_missing_features(len(y), 0))
            continue
        mask, view = _select_available(train, blocks[index] if blocks else ())
        featurizer.fit(view, y if mask.all() else y[mask])  # Subtypes pass y=None.
        outputs.append(_compute_features(featurizer, view, mask))
    features = Features.join(outputs)
    is_variable, means = _compute_column_statistics(features.values)
    columns = features.columns
    indices = np.flatnonzero(is_variable)
    indices = indices[np.argsort(columns.name[indices], kind="stable")]
    indices = indices[np.argsort(columns.block[indices] != CLINICAL, kind="stable")]
    means = means[indices].astype(features.values.dtype)
    widths = tuple(len(output.columns) for output in outputs) if blocks else ()
    preprocessor = FittedPreprocessor(
        featurizers, indices, means, columns[indices], tuple(blocks), widths
    )
    return preprocessor, preprocessor._filter_and_impute(features.values)


def _select_available(cohort: Cohort, blocks: tuple[str, ...]) -> tuple[Array, Cohort]:
    """Return the mask of the patients who have all `blocks`, and a cohort of only them."""
    mask = get_availability_mask(cohort, blocks)
    return mask, cohort if mask.all() else cohort.view(cohort.patients[mask], blocks)


def _compute_features(featurizer: Featurizer, view: Cohort, mask: Array) -> Features:
    """Featurize the patients in `mask`, and insert a row of NaN for each of the others."""
    features = _validate_features(featurizer.transform(view), len(view.patients))
    if mask.all():
        return features
    X = features.values
    missing_row = np.full((1, X.shape[1]), np.nan, X.dtype)
    if isinstance(X, np.ndarray):
        padded = np.vstack([X, missing_row])
    else:
        padded = sparse.vstack([X, sparse.csr_array(missing_row)], format="csr")
    return Features(padded[np.where(mask, mask.cumsum() - 1, X.shape[0])], features.columns)


def _create_missing_features(n_samples: int, n_features: int) -> Features:
    columns = Columns.of([""] * n_features, block="", kind="continuous")
    return Features(np.full((n_samples, n_features), np.nan, np.float32), columns)


def _validate_features(features: object, n_samples: int) -> Features:
    if not isinstance(features, Features):
        raise PluginError(
            "A featurizer's transform must return oncobench.Features, got "
            f"{type(features).__name__}."
        )
    X = features.values
    X = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X)
    if X.shape != (n_samples, len(features.columns)):
        raise PluginError(
            f"A featurizer returned values of shape {X.shape}, expected (n_patients, n_columns) = "
            f"({n_samples}, {len(features.columns)})."
        )
    return Features(X if X.dtype.kind == "f" else X.astype(float), features.columns)


def _compute_column_statistics(X: FeatureMatrix) -> tuple[Array, Array]:
    """Return whether each column has two distinct finite values, and the mean of those values."""
    n_samples, n_features = X.shape
    if isinstance(X, np.ndarray):
        sums, counts = X.sum(axis=0, dtype=float), np.full(n_features, n_samples)
        minima, maxima = X.min(axis=0), X.max(axis=0)
        incomplete = np.flatnonzero(~np.isfinite(sums))
        X_incomplete = X[:, incomplete]
        is_finite = np.isfinite(X_incomplete)
        sums[incomplete] = X_incomplete.sum(axis=0, dtype=float, where=is_finite)
        counts[incomplete] = is_finite.sum(axis=0)
        minima[incomplete] = X_incomplete.min(axis=0, where=is_finite, initial=np.inf)
        maxima[incomplete] = X_incomplete.max(axis=0, where=is_finite, initial=-np.inf)
    else:
        is_finite = np.isfinite(X.data)
        indices, data = X.indices[is_finite], X.data[is_finite]
        zero_counts = n_samples - np.bincount(X.indices, minlength=n_features)
        sums = np.bincount(indices, data, n_features)
        counts = zero_counts + np.bincount(indices, None, n_features)
        minima = np.where(zero_counts > 0, 0, np.inf).astype(data.dtype)
        maxima = -minima
        np.minimum.at(minima, indices, data)
        np.maximum.at(maxima, indices, data)
    return minima < maxima, sums / np.maximum(counts, 1)
