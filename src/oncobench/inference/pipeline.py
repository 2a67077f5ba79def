"""A fitted pipeline together with what it requires of new data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from oncobench.arrays import Array
from oncobench.cohort import CLINICAL, Cohort
from oncobench.cohort.availability import MissingBlockPolicy
from oncobench.cohort.features import to_dense
from oncobench.featurizers import Availability, EffectCounts, GeneEffects
from oncobench.inference.block_schema import BlockSchema
from oncobench.pipeline.fitted import FittedBranch, FittedPipeline


@dataclass(frozen=True, eq=False)
class WeightedBranch:
    """A fitted branch with the weight of each of its input features.

    Parameters
    ----------
    branch : FittedBranch
        The branch.
    weights : ndarray of shape (n_features,)
        For each of ``branch.preprocessor.columns``, the mean absolute change in the training
        scores when it is replaced by its mean.
    """

    branch: FittedBranch
    weights: Array

    def find_imputed_values(self, cohort: Cohort) -> Array:
        """Find the feature values that preprocessing replaces with a training mean.

        Parameters
        ----------
        cohort : Cohort
            Patients with aligned blocks.

        Returns
        -------
        ndarray of bool, shape (n_patients, n_features)
        """
        preprocessor = self.branch.preprocessor
        without_imputation = replace(preprocessor, means=np.full_like(preprocessor.means, np.nan))
        return np.isnan(to_dense(without_imputation.transform(cohort)))


@dataclass(frozen=True, eq=False)
class FrozenPipeline:
    """A `FittedPipeline` with the metadata that input validation needs.

    Parameters
    ----------
    name : str
        The candidate's name.
    fitted : FittedPipeline
        Transforms and scores patients.
    feature_weights : tuple of ndarray
        `WeightedBranch.weights` for each of ``fitted.branches``.
    schemas : mapping of str to BlockSchema
        The schema of each block that the featurizers read.
    missing_blocks : {"keep", "drop"}, default="drop"
        Whether a patient who lacks an omics block is scored.
    """

    name: str
    fitted: FittedPipeline
    feature_weights: tuple[Array, ...]
    schemas: Mapping[str, BlockSchema]
    missing_blocks: MissingBlockPolicy = "drop"

    @property
    def weighted_branches(self) -> tuple[WeightedBranch, ...]:
        """Each branch paired with its feature weights."""
        return tuple(map(WeightedBranch, self.fitted.branches, self.feature_weights, strict=True))

    @property
    def covariate_names(self) -> pd.Index:
        """The covariates that affect a prediction."""
        schema = self.schemas.get(CLINICAL)
        return schema.names if schema else pd.Index([], dtype=object)

    @property
    def indicator_blocks(self) -> list[str]:
        """The blocks whose availability is an input of the estimator."""
        return [
            block
            for branch in self.fitted.branches
            for featurizer in branch.preprocessor.featurizers
            if isinstance(featurizer, Availability)
            for block in featurizer.blocks_
        ]

    @property
    def optional_blocks(self) -> list[str]:
        """The omics blocks that affect a prediction, and that a patient may lack."""
        if self.missing_blocks == "drop":
            return []
        read_blocks = {name for name, schema in self.schemas.items() if len(schema.names)}
        return sorted({*read_blocks, *self.indicator_blocks} - {CLINICAL})

    @property
    def requires_effects(self) -> bool:
        """Whether a featurizer reads the effect class of mutation calls."""
        return any(
            isinstance(featurizer, EffectCounts | GeneEffects)
            for branch in self.fitted.branches
            for featurizer in branch.preprocessor.featurizers
        )

    def compute_block_weights(self) -> dict[str, float]:
        """Sum the feature weights by block.

        Returns
        -------
        dict of str to float
            The total weight of each block whose total is positive.
        """
        totals: dict[str, float] = {}
        for weighted in self.weighted_branches:
            blocks, weights = weighted.branch.preprocessor.columns.block, weighted.weights
            for block in sorted(set(blocks[weights > 0])):
                totals[block] = totals.get(block, 0) + float(weights[blocks == block].sum())
        return totals

    def compute_absent_fractions(self, cohort: Cohort) -> pd.DataFrame:
        """Compute the fraction of each block's weight that is mean-imputed for each patient.

        Parameters
        ----------
        cohort : Cohort
            Patients with aligned blocks.

        Returns
        -------
        DataFrame of shape (n_patients, n_blocks)
            One column per key of `compute_block_weights`.
        """
        totals = self.compute_block_weights()
        fractions = {block: np.zeros(len(cohort.patients)) for block in totals}
        for weighted in self.weighted_branches:
            imputed_mask = weighted.find_imputed_values(cohort)
            blocks = weighted.branch.preprocessor.columns.block
            for block, total in totals.items():
                fractions[block] += imputed_mask @ (weighted.weights * (blocks == block)) / total
        return pd.DataFrame(fractions, cohort.patients)
