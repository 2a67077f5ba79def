"""The in-memory data model: patients, omics blocks, outcomes and features."""

from oncobench.cohort.blocks import CLINICAL, EFFECTS, MUTATIONS, Matrix, Mutations
from oncobench.cohort.cohort import Cohort, Dataset
from oncobench.cohort.features import Columns, Features
from oncobench.cohort.outcomes import Exclusion, Labels, Outcome, Survival

__all__ = [
    "CLINICAL",
    "EFFECTS",
    "MUTATIONS",
    "Cohort",
    "Columns",
    "Dataset",
    "Exclusion",
    "Features",
    "Labels",
    "Matrix",
    "Mutations",
    "Outcome",
    "Survival",
]
