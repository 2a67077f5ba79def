"""Which patients have an omics block."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from oncobench.cohort.blocks import CLINICAL, Matrix
from oncobench.cohort.cohort import Cohort

type MissingBlockPolicy = Literal["keep", "drop"]


def get_availability_mask(cohort: Cohort, blocks: Iterable[str]) -> NDArray[np.bool_]:
    """Find the patients who have all of some blocks.

    Parameters
    ----------
    cohort : Cohort
    blocks : iterable of str
        Block names. Every patient has "clinical", and none has a block that `cohort` lacks.

    Returns
    -------
    ndarray of bool, shape (n_patients,)
    """
    mask = np.ones(len(cohort.patients), bool)
    for name in set(blocks) - {CLINICAL}:
        mask &= name in cohort.blocks and cohort.patients.isin(cohort.blocks[name].patients)
    return mask


def add_availability(view: Cohort, source: Cohort, blocks: Iterable[str]) -> Cohort:
    """Add blocks without any feature, which disclose only who has them.

    Parameters
    ----------
    view : Cohort
        The input of a featurizer. Its own blocks are kept.
    source : Cohort
        The cohort that has the blocks.
    blocks : iterable of str
        Block names. Those that `source` lacks are ignored.

    Returns
    -------
    Cohort
    """
    empty_blocks = {}
    for name in sorted(set(blocks) & set(source.blocks)):
        patients = view.patients[view.patients.isin(source.blocks[name].patients)]
        values = np.empty((len(patients), 0), np.float32)
        empty_blocks[name] = Matrix(patients, patients[:0], values)
    return replace(view, blocks={**empty_blocks, **view.blocks})
