"""The schema of a matrix block."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from oncobench.arrays import Array
from oncobench.cohort import Cohort, Matrix
from oncobench.errors import InputError
from oncobench.inference.block_schema import BlockSchema, ValidationReport
from oncobench.inference.scales import FeatureScale, subsample_names
from oncobench.inference.shift import CohortShift, FeatureDistribution
from oncobench.inference.transforms import rank_features, restore_training_transform
from oncobench.readers.codes import NEGATIVES_CLIPPED
from oncobench.readers.omics.matrix_block import COUNT_TRANSFORMS

# The `Matrix.transform` of values that the caller states are on the model's scale.
MODEL_SCALE_TRANSFORM = "as the model's"

# A model's few genes do not determine a scale, so up to this many reference features are stored.
_MAX_REFERENCE_FEATURES = 200
# With this many reference features observed, the limit on the model's own genes is relaxed.
_MIN_REFERENCE_FEATURES, _RELAXED_LIMIT_FACTOR = 20, 3.0
# Centered data has at least one negative value if this many are expected.
_MIN_EXPECTED_NEGATIVES = 10
# Counts per million are comparable only if each total covers most of the transcriptome.
_MIN_COUNTED_FRACTION = 0.25
# Ranks are comparable only among mostly the same features.
_MIN_RANKED_FRACTION = 0.8
_MIN_ALIGNED_PATIENTS = 10
# Values that fit better as read must be this far beyond the typical training distance.
_DOUBLE_LOG_FACTOR = 1.25


@dataclass(frozen=True, eq=False)
class MatrixSchema(BlockSchema):
    """The training scale of a matrix block.

    Parameters
    ----------
    block, names, opaque
        See `BlockSchema`.
    transform : str
        The transform that the reader applied to the training matrix.
    n_features : int
        Number of features in the training matrix.
    scales : tuple of FeatureScale
        The scales of the model's features and of the reference features. Empty if `names` is.
    min_negative_fraction : float
        Minimum, over training patients, of the fraction of reference features below zero.
    distributions : tuple of FeatureDistribution, default=()
        Of a sample of all features, and of the model's. Empty in format 1.
    moments : ndarray of shape (2, n_names), optional
        The mean and standard deviation of each of `names`. None in format 1.
    ranked_features : Index, optional
        The features among which the training values were ranked, if `transform` is "rank".
    """

    transform: str
    n_features: int
    scales: tuple[FeatureScale, ...]
    min_negative_fraction: float
    distributions: tuple[FeatureDistribution, ...] = ()
    moments: Array | None = None
    ranked_features: pd.Index | None = None

    @classmethod
    def from_matrix(cls, block: str, matrix: Matrix, names: pd.Index, opaque: bool) -> Self:
        """Infer the schema from the training matrix.

        Parameters
        ----------
        matrix : Matrix
            Training values.
        block, names, opaque
            See `BlockSchema`.

        Returns
        -------
        MatrixSchema
        """
        schema = cls(block, names, opaque, matrix.transform, len(matrix.features), (), 0.0)
        if not len(names):
            return schema
        sample, model_values = (
            _to_frame(matrix, subsample_names(features, _MAX_REFERENCE_FEATURES))
            for features in (matrix.features, names)
        )
        reference, inputs = _select_reference_features(matrix), _to_frame(matrix, names)
        distributions = map(FeatureDistribution.from_frame, (sample, model_values))
        return replace(
            schema,
            scales=(FeatureScale.from_frame(model_values), FeatureScale.from_frame(reference)),
            min_negative_fraction=float((reference < 0).mean(axis=1).min()),
            distributions=tuple(filter(None, distributions)),
            moments=np.array([inputs.mean(), inputs.std()]),
            ranked_features=matrix.features if matrix.transform == "rank" else None,
        )

    def find_unmeasured(self, cohort: Cohort) -> pd.Index:
        return self.names[~self.names.isin(cohort.matrix(self.block).features)]

    def align_block(self, cohort: Cohort, report: ValidationReport) -> Matrix:
        if not len(self.names):
            placeholder = np.full((len(cohort.patients), 1), np.nan, np.float32)
            return Matrix(cohort.patients, pd.Index([""]), placeholder)
        matrix = cohort.matrix(self.block)
        is_clipped = any(note.code == NEGATIVES_CLIPPED for note in cohort.notes)
        if self.ranked_features is not None:
            matrix = self._rank_matrix(matrix, self.ranked_features, is_clipped, report)
        elif not report.tolerance.align:
            matrix = self._restore_transform(matrix, is_clipped, report)
        if report.tolerance.align:
            return self._standardize_matrix(matrix, report)
        self._check_scale(matrix, report)
        return matrix

    def _restore_transform(
        self, matrix: Matrix, is_clipped: bool, report: ValidationReport
    ) -> Matrix:
        restored = restore_training_transform(matrix, self.transform, is_clipped=is_clipped)
        if restored is matrix:
            hint = self._diagnose_transform(matrix)
        elif self._is_preprocessed(matrix, restored):
            return matrix
        elif restored is None or self._fits_better(matrix, restored):
            hint = self._format_hint(matrix)
        else:
            hint = self._diagnose_partial_counts(restored)
            report.notes.append(
                f'{self.block}: the training transform, "{self.transform}", is applied instead of '
                f'"{matrix.transform}". If the file is on another scale than training, set '
                f"transform under [matrices.{self.block}] in the TOML."
            )
        if hint:
            report.record_scale_mismatch(matrix.patients, self.block, hint)
        return restored or matrix

    def _fits_better(self, matrix: Matrix, restored: Matrix) -> bool:
        """Detect a second log, which can stay within the limits of the scale check."""
        scale = self._select_scale(matrix)
        as_read = scale.compute_distances(matrix.select(scale.names))
        limits = np.maximum(as_read, _DOUBLE_LOG_FACTOR * scale.distance_quantile)
        return bool(np.mean(scale.compute_distances(restored.select(scale.names)) > limits) > 0.5)

    def _select_scale(self, matrix: Matrix) -> FeatureScale:
        model_scale, reference_scale = self.scales
        return reference_scale if len(matrix.features) >= self.n_features / 2 else model_scale

    def _is_preprocessed(self, matrix: Matrix, restored: Matrix | None) -> bool:
        """Test whether only one file was logged beforehand: each patient fits only as read."""
        _, scale = self.scales
        values = matrix.select(scale.names)
        has_reference = np.isfinite(values).any(axis=0).sum() >= _MIN_REFERENCE_FEATURES
        if not has_reference or "none" not in (self.transform, matrix.transform):
            return False
        if self._diagnose_transform(matrix) or scale.detect_outliers(values).mean() > 0.5:
            return False
        if restored is None:
            return matrix.transform != "log2"
        return bool(scale.detect_outliers(restored.select(scale.names)).all())

    def _rank_matrix(
        self, matrix: Matrix, features: pd.Index, is_clipped: bool, report: ValidationReport
    ) -> Matrix:
        if matrix.transform == MODEL_SCALE_TRANSFORM:
            return matrix
        if is_clipped and matrix.is_inferred and matrix.transform != "none":
            report.record_scale_mismatch(matrix.patients, self.block, self._format_hint(matrix))
        ranked = rank_features(matrix, features)
        if len(ranked.features) < _MIN_RANKED_FRACTION * len(features):
            hint = (
                f"Training ranked {len(features)} features, and {len(ranked.features)} of them are "
                "measured here. Give them all, or refit with genes_of= (--genes-of DATASET)."
            )
            report.record_scale_mismatch(matrix.patients, self.block, hint)
        return ranked if len(ranked.features) else matrix

    def _standardize_matrix(self, matrix: Matrix, report: ValidationReport) -> Matrix:
        """Give each of the model's features its training mean and standard deviation."""
        if self.moments is None:
            raise InputError("align (--align) needs moments that a format-1 model lacks. Refit it.")
        if len(matrix.patients) < _MIN_ALIGNED_PATIENTS:
            raise InputError(
                f"align (--align) needs at least {_MIN_ALIGNED_PATIENTS} patients with "
                f"{self.block} data, got {len(matrix.patients)}."
            )
        if shift := self._measure_shift(matrix):
            report.shifts.append(shift)
        table, (means, stds) = _to_frame(matrix, self.names), self.moments
        spreads = table.std().where((table.std() > 0) & (table.count() >= _MIN_ALIGNED_PATIENTS))
        values = ((table - table.mean()) / spreads).to_numpy() * stds + means
        report.notes.append(
            f"{self.block}: aligned. Each feature is standardized within these {len(table)} "
            "patients to its training mean and spread, so a prediction depends on the other "
            "patients, and assumes that their case mix is like training's."
        )
        report.flag_patients(matrix.patients, f"{self.block} is aligned within this cohort")
        return Matrix(matrix.patients, self.names, values.astype(np.float32), self.transform)

    def _check_scale(self, matrix: Matrix, report: ValidationReport) -> None:
        mismatches = list(self._find_scale_mismatches(matrix))
        outlier_mask = np.any([np.zeros(len(matrix.patients)), *(m for m, _ in mismatches)], axis=0)
        typical = (
            matrix if outlier_mask.mean() > 0.5 else matrix.subset(matrix.patients[~outlier_mask])
        )
        if shift := self._measure_shift(typical):
            report.shifts.append(shift)
        is_shifted = shift is not None and shift.is_significant
        if is_shifted and (report.tolerance.allow_shift or report.tolerance.trust_scale):
            report.notes.append(f"{shift} They are scored as given.")
            report.flag_patients(matrix.patients, f"{self.block} is shifted from training")
            return
        remedies = (
            f" {shift} Standardize within this cohort with align=True (--align), or train with "
            'transform = "rank".'
            if is_shifted
            else ""
        )
        for mask, evidence in mismatches:
            hint = f"{evidence} {self._format_hint(matrix)}{remedies}"
            report.record_scale_mismatch(matrix.patients[mask], self.block, hint)
        if is_shifted:
            report.record_scale_mismatch(matrix.patients, self.block, remedies.lstrip())

    def _find_scale_mismatches(self, matrix: Matrix) -> Iterator[tuple[Array, str]]:
        """Yield masks of the patients who are on another scale, each with its evidence."""
        model_scale, reference_scale = self.scales
        reference = matrix.select(reference_scale.names)
        n_observed = np.isfinite(reference).sum(axis=1)
        expected_negatives = self.min_negative_fraction * n_observed.sum()
        if expected_negatives >= _MIN_EXPECTED_NEGATIVES and not (reference < 0).any():
            yield np.ones(len(reference), bool), "No value is negative, but many were in training."
        # An extreme model gene beside normal reference features is biological, as in amplification.
        model_factor = np.where(n_observed >= _MIN_REFERENCE_FEATURES, _RELAXED_LIMIT_FACTOR, 1)
        for scale, values, limit_factor in (
            (reference_scale, reference, 1),
            (model_scale, matrix.select(model_scale.names), model_factor),
        ):
            if (outlier_mask := scale.detect_outliers(values, limit_factor)).any():
                yield outlier_mask, f"Here {scale.describe_largest_shift(values[outlier_mask])}."

    def _measure_shift(self, matrix: Matrix) -> CohortShift | None:
        """Return the first significant comparison with training, or else the first."""
        shifts = [
            shift
            for distribution in self.distributions
            or map(FeatureDistribution.from_scale, self.scales)
            if (shift := distribution.measure_shift(self.block, matrix.select(distribution.names)))
        ]
        return max(shifts, key=lambda shift: shift.is_significant, default=None)

    def _diagnose_partial_counts(self, matrix: Matrix) -> str | None:
        is_partial = len(matrix.features) < _MIN_COUNTED_FRACTION * self.n_features
        if matrix.transform not in COUNT_TRANSFORMS or not is_partial:
            return None
        return (
            f"It has raw counts of {len(matrix.features)} features, and training had "
            f"{self.n_features}. Counts are divided by the sample's total, so give every gene, "
            'or give log2(counts per million + 1) with transform = "none".'
        )

    def _diagnose_transform(self, matrix: Matrix) -> str | None:
        """Return a hint if the reader's transform has not put `matrix` on the training scale."""
        transforms = self.transform, matrix.transform
        if "log2" in transforms and not COUNT_TRANSFORMS.isdisjoint(transforms):
            return self._format_hint(matrix)
        if hint := self._diagnose_partial_counts(matrix):
            return hint
        scale = self._select_scale(matrix)
        values = matrix.select(scale.names).astype(float)
        if transforms == ("none", "log2"):
            has_values = np.isfinite(values).any(axis=1)
            mismatch_mask = ~scale.detect_outliers(np.exp2(values) - 1) & has_values
        elif transforms in (("log2", "none"), ("log2-cpm", "none")):
            log_values = np.log2(np.maximum(values, 0) + 1)
            mismatch_mask = scale.compute_distances(log_values) < scale.compute_distances(values)
        else:
            return None
        return self._format_hint(matrix) if mismatch_mask.mean() > 0.5 else None

    def _format_hint(self, matrix: Matrix) -> str:
        if matrix.transform in (self.transform, MODEL_SCALE_TRANSFORM):
            return "Use the same measure and log transform as in training."
        return (
            f'The training matrix was read with transform "{self.transform}", and this one with '
            f'"{matrix.transform}". Use the same measure as in training, with transform = '
            f'"{self.transform}" under [matrices.{self.block}] in the TOML.'
        )


def _select_reference_features(matrix: Matrix) -> pd.DataFrame:
    """Select features with a high |mean| / std. An unexpressed gene is near zero on any scale."""
    table = _to_frame(matrix, subsample_names(matrix.features, 4 * _MAX_REFERENCE_FEATURES))
    signal_to_noise = (table.mean().abs() / table.std())[table.std() > 0]
    count = np.clip(len(signal_to_noise) // 2, 2 * _MIN_REFERENCE_FEATURES, _MAX_REFERENCE_FEATURES)
    return table[signal_to_noise.nlargest(int(count)).index]


def _to_frame(matrix: Matrix, names: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(matrix.select(names), columns=names, dtype=float)
