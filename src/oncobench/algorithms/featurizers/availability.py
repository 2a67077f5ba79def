"""Indicators of which omics blocks a patient has."""

from collections.abc import Iterable
from typing import Self

import numpy as np

from oncobench.arrays import Array
from oncobench.cohort import CLINICAL, Cohort, Columns, Features
from oncobench.cohort.availability import get_availability_mask

# A rarer level has no estimable effect, and storing it could identify a patient.
MIN_LEVEL_SIZE = 5


class Availability:
    """Indicate whether a patient has each block, in columns such as "has protein".

    The columns count as clinical, so they bypass feature selection.

    Attributes
    ----------
    blocks_ : list of str
        The result of `find_indicator_blocks` on the training set.
    """

    def fit(self, cohort: Cohort, y: Array | None = None) -> Self:
        """Choose the blocks that get an indicator.

        Parameters
        ----------
        cohort : Cohort
            Training patients.
        y : ndarray of shape (n_samples,), optional
            Ignored.

        Returns
        -------
        self
        """
        self.blocks_ = find_indicator_blocks(cohort)
        return self

    def transform(self, cohort: Cohort) -> Features:
        """Compute the indicators.

        Parameters
        ----------
        cohort : Cohort
            Patients to encode.

        Returns
        -------
        Features
            Dense values of shape (n_samples, n_blocks).
        """
        masks = [get_availability_mask(cohort, [block]) for block in self.blocks_]
        X = np.column_stack([np.empty((len(cohort.patients), 0)), *masks])
        names = [f"has {block}" for block in self.blocks_]
        return Features(X, Columns.of(names, block=CLINICAL, kind="binary"))

    def get_input_features(self, column_names: Iterable[str]) -> list[str]:
        """Return no feature, because an indicator reads no value of its block.

        Parameters
        ----------
        column_names : iterable of str
            Ignored.

        Returns
        -------
        list of str
        """
        return []


def find_indicator_blocks(cohort: Cohort) -> list[str]:
    """Find the blocks that at least `MIN_LEVEL_SIZE` patients have, and as many lack.

    Parameters
    ----------
    cohort : Cohort
        Training patients.

    Returns
    -------
    list of str
        Sorted block names.
    """
    counts = {name: get_availability_mask(cohort, [name]).sum() for name in sorted(cohort.blocks)}
    max_count = len(cohort.patients) - MIN_LEVEL_SIZE
    return [name for name, count in counts.items() if MIN_LEVEL_SIZE <= count <= max_count]
