"""Cohorts for the tests of missing blocks."""

from dataclasses import replace

import numpy as np

from oncobench import load_dataset


def create_incomplete_cohort(source="simulated:patients=120:genes=8:omics=2"):
    """Remove the expression of every third patient, and the mutations of every fourth."""
    cohort = load_dataset(source).cohort
    indices = np.arange(len(cohort.patients))
    blocks = {
        name: cohort.blocks[name].subset(cohort.patients[indices % period > 0])
        for name, period in (("expression", 3), ("mutations", 4))
    }
    return replace(cohort, blocks=blocks)
