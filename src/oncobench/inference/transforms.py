"""Conversion of a new matrix to the per-sample transform of the training matrix."""

from dataclasses import replace

import numpy as np
import pandas as pd

from oncobench.cohort import Matrix
from oncobench.readers.omics.matrix_block import COUNT_TRANSFORMS, apply_transform


def restore_training_transform(
    matrix: Matrix, transform: str, *, is_clipped: bool
) -> Matrix | None:
    """Replace a transform that the reader inferred from all patients with that of training.

    Parameters
    ----------
    matrix : Matrix
        New values. A transform that the user stated is kept.
    transform : str
        The training matrix's transform.
    is_clipped : bool
        Whether the reader set negative values to 0.

    Returns
    -------
    Matrix or None
        None if the inferred transform differs and has lost information.
    """
    if not matrix.is_inferred or matrix.transform == transform:
        return matrix
    if {matrix.transform, transform} == COUNT_TRANSFORMS:
        return replace(matrix, transform=transform)
    if matrix.transform == "none":
        values = matrix.values.copy()
    elif (matrix.transform, transform) == ("log2", "none") and not is_clipped:
        values = (np.exp2(matrix.values, dtype=float) - 1).astype(np.float32)
    else:
        return None
    apply_transform(values, transform)
    return replace(matrix, values=values, transform=transform)


def rank_features(matrix: Matrix, features: pd.Index) -> Matrix:
    """Rank each patient's values among some features, which any monotonic transform preserves.

    Parameters
    ----------
    matrix : Matrix
        Values on any scale.
    features : Index
        Sorted names. Those that `matrix` lacks are omitted.

    Returns
    -------
    Matrix
    """
    features = features[features.isin(matrix.features)]
    values = matrix.select(features).copy()
    apply_transform(values, "rank")
    return replace(matrix, features=features, values=values, transform="rank")
