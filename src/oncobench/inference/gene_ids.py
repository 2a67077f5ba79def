"""Restoration of gene ids, for a model that was trained on ids that the readers now map."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from oncobench.cohort import EFFECTS, Cohort, Matrix, Mutations
from oncobench.inference.pipeline import FrozenPipeline
from oncobench.readers.downloads import DownloadError
from oncobench.readers.omics.gene_ids import map_gene_ids


def restore_gene_ids(pipeline: FrozenPipeline, cohort: Cohort) -> Cohort:
    """Rename the symbols of each block to the Ensembl or Entrez ids that a pipeline names.

    Parameters
    ----------
    pipeline : FrozenPipeline
        Supplies the training names.
    cohort : Cohort
        The new patients.

    Returns
    -------
    Cohort
        With its blocks unchanged, if the pipeline names no absent id.
    """
    blocks = dict(cohort.blocks)
    for name in pipeline.schemas.keys() & blocks.keys():
        schema, block = pipeline.schemas[name], blocks[name]
        scales = getattr(schema, "scales", ())
        absent = set(schema.names).union(*(scale.names for scale in scales)) - set(block.features)
        with suppress(DownloadError):  # Then the readers have not mapped the ids either.
            ids = {symbol: id_ for id_, symbol in map_gene_ids(absent, has_entrez_ids=True).items()}
            if block.features.isin(ids).any():
                blocks[name] = _rename_features(block, ids)
    return replace(cohort, blocks=blocks)


def _rename_features(block: Matrix | Mutations, names: dict[str, str]) -> Matrix | Mutations:
    features = pd.Index([names.get(name, name) for name in block.features], dtype=object)
    order = features.argsort()
    if isinstance(block, Matrix):
        return replace(block, features=features[order], values=block.values.take(order, axis=1))
    columns = np.add.outer(order * len(EFFECTS), np.arange(len(EFFECTS))).ravel()
    unknown = None if block.unknown is None else block.unknown[:, order]
    return replace(block, features=features[order], calls=block.calls[:, columns], unknown=unknown)
