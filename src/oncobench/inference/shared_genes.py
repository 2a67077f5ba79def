"""Restriction of a training dataset to the genes that another dataset measured."""

from dataclasses import replace

import numpy as np
import pandas as pd

from oncobench.cohort import EFFECTS, Dataset, Matrix, Mutations
from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.inference.transforms import rank_features


def restrict_to_shared_genes(dataset: Dataset, reference: Dataset) -> Dataset:
    """Keep, in each block, only the features that the same block of another dataset has.

    Exome mutations cover every gene, so they restrict nothing.

    Parameters
    ----------
    dataset : Dataset
        The training data.
    reference : Dataset
        Only its feature names are read.

    Returns
    -------
    Dataset
        `dataset` with restricted blocks, and a note for each.

    Raises
    ------
    InputError
        If the datasets have no block in common, or a common block has no gene in common.
    """
    blocks, notes = dict(dataset.cohort.blocks), list(dataset.cohort.notes)
    reference.cohort.require_blocks(blocks)
    block_names = sorted(blocks.keys() & reference.cohort.blocks.keys())
    if not block_names:
        raise InputError(f"{dataset.name} and {reference.name} have no omics block in common.")
    for name in block_names:
        block, reference_block = blocks[name], reference.cohort.blocks[name]
        if isinstance(reference_block, Mutations) and not reference_block.panel:
            continue
        genes = block.features.intersection(reference_block.features).sort_values()
        if not len(genes):
            raise InputError(
                f"{name}: {dataset.name} and {reference.name} share no gene. They name genes like "
                f"{block.features[0]} and {reference_block.features[0]}."
            )
        blocks[name] = _select_genes(block, genes)
        message = f"{name}: only the {len(genes)} genes shared with {reference.name} are used."
        notes.append(Diagnostic("shared-genes", message))
    return replace(dataset, cohort=replace(dataset.cohort, blocks=blocks, notes=tuple(notes)))


def _select_genes(block: Matrix | Mutations, genes: pd.Index) -> Matrix | Mutations:
    if isinstance(block, Matrix):
        if block.transform == "rank":
            return rank_features(block, genes)
        return replace(block, features=genes, values=block.select(genes))
    indices = block.features.get_indexer(genes)
    calls = block.calls[:, (indices[:, None] * len(EFFECTS) + np.arange(len(EFFECTS))).ravel()]
    unknown = None if block.unknown is None else block.unknown[:, indices]
    return replace(
        block, features=genes, calls=calls, panel=True, unknown=unknown, exome_patients=()
    )
