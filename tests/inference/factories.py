"""One simulated population, split into a training cohort and an external one."""

from dataclasses import replace
from functools import cache

import oncobench
from oncobench.cohort import Cohort
from oncobench.plugins.datasets import load_dataset

FAST_OPTIONS = {"trials": 2, "outer": 2, "inner": 2, "jobs": 1, "quiet": True, "tracking": False}


def subset_cohort(cohort, patients):
    return Cohort(
        cohort.clinical.loc[patients],
        {name: block.subset(patients) for name, block in cohort.blocks.items()},
        {name: outcome.subset(patients) for name, outcome in cohort.outcomes.items()},
    )


def replace_block(cohort, name, **changes):
    return replace(cohort, blocks={**cohort.blocks, name: replace(cohort.blocks[name], **changes)})


def replace_outcome(cohort, name, **changes):
    return replace(cohort, outcomes={name: replace(cohort.outcomes[name], **changes)})


def replace_covariates(cohort, **columns):
    return replace(cohort, clinical=cohort.clinical.assign(**columns))


@cache
def load_cohort_pair():
    cohort = load_dataset("simulated:patients=300:genes=40:omics=2").cohort
    return subset_cohort(cohort, cohort.patients[:150]), subset_cohort(
        cohort, cohort.patients[150:]
    )


@cache
def fit_model(
    task="survival", featurizer="clinical+expression+mutated", model="cox", selector=None
):
    components = {"featurizer": featurizer, "selector": selector, "model": model}
    return oncobench.fit(load_cohort_pair()[0], task=task, **components, **FAST_OPTIONS)
