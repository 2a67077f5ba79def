"""The synthetic cohorts of the conformance suite.

One latent trait drives the outcomes and affects every block: a covariate, the mutation burden, and
a few correlated, high-variance genes. So any sound method, supervised or not, can detect it.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from oncobench.cohort import (
    CLINICAL,
    EFFECTS,
    MUTATIONS,
    Cohort,
    Labels,
    Matrix,
    Mutations,
    Survival,
)

PLANTED_GENES = ("EGFR", "ATM", "KEAP1", "KRAS", "NF1", "STK11", "TP53")
# The outcomes that each task kind is checked on. A plugin must support the first.
OUTCOMES_BY_KIND = {"classification": ("two classes", "three classes"), "survival": ("survival",)}
_N_PATIENTS = 240
_GENES = np.array([*PLANTED_GENES, *(f"GENE{number}" for number in range(33))], dtype=object)
_PATIENT_IDS = pd.Index([f"P{number:03d}" for number in range(_N_PATIENTS)], dtype=object)


def make_synthetic_cohort(blocks: Collection[str], *, signal: bool = True) -> Cohort:
    """Generate a cohort of 240 patients and 40 genes, deterministically.

    Parameters
    ----------
    blocks : collection of str
        Names of matrix blocks to add to the clinical, mutation and expression data.
    signal : bool, default=True
        If False, the outcomes are independent of the features.

    Returns
    -------
    Cohort
    """
    rng = np.random.default_rng(0)
    trait = rng.standard_normal(_N_PATIENTS)
    clinical = pd.DataFrame(
        {
            "age": 60 + 8 * trait + rng.normal(0, 6, _N_PATIENTS),
            "sex": rng.choice(np.array(["female", "male"], dtype=object), _N_PATIENTS),
            "stage": rng.integers(1, 5, _N_PATIENTS).astype(float),
        },
        _PATIENT_IDS,
    )
    omics: dict[str, Matrix | Mutations] = {MUTATIONS: _generate_mutations(rng, trait)}
    for name in sorted({"expression", *blocks} - {CLINICAL, MUTATIONS}):
        values = rng.normal(8, 1, (_N_PATIENTS, len(_GENES)))
        values[:, : len(PLANTED_GENES)] += 1.5 * trait[:, None]
        omics[name] = Matrix.from_frame(pd.DataFrame(values, _PATIENT_IDS, _GENES))
    risk = 2 * trait if signal else np.zeros(_N_PATIENTS)
    return Cohort(clinical, omics, _generate_outcomes(np.random.default_rng(1), risk))


def add_degenerate_values(cohort: Cohort) -> Cohort:
    """Add missing values, constant columns and a column that is nonzero in one patient.

    Parameters
    ----------
    cohort : Cohort
        Output of `make_synthetic_cohort`.

    Returns
    -------
    Cohort
        A modified copy.
    """
    rng = np.random.default_rng(2)
    clinical = cohort.clinical.mask(rng.random(cohort.clinical.shape) < 0.1).assign(site=1.0)
    blocks = dict(cohort.blocks)
    for name, block in cohort.blocks.items():
        if isinstance(block, Matrix):
            values = np.where(rng.random(block.values.shape) < 0.05, np.nan, block.values)
            values[:, 1], values[:, 2], values[:, 3] = 7, np.nan, np.arange(_N_PATIENTS) == 0
            blocks[name] = replace(block, values=values)
        else:
            off_panel = np.outer(
                np.arange(_N_PATIENTS) % 10 == 0, block.features == PLANTED_GENES[-1]
            )
            unknown = type(block.calls)(off_panel & (block.counts().toarray() == 0))
            blocks[name] = replace(block, unknown=unknown)
    return replace(cohort, clinical=clinical, blocks=blocks)


def _generate_mutations(rng: np.random.Generator, trait: np.ndarray) -> Mutations:
    rate = np.full((_N_PATIENTS, len(_GENES)), 0.04)
    rate[:, : len(PLANTED_GENES)] = 1 / (1 + np.exp(1 - 2.5 * trait[:, None]))
    # EGFR is anticorrelated with the other drivers, as in lung adenocarcinoma.
    rate[:, 0] = 1 / (1 + np.exp(1 + 2.5 * trait))
    patient, gene = (rng.random(rate.shape) < rate).nonzero()
    effect = rng.choice(EFFECTS[:4], len(gene))
    return Mutations.from_calls(_PATIENT_IDS[patient], _GENES[gene], effect, sequenced=_PATIENT_IDS)


def _generate_outcomes(rng: np.random.Generator, risk: np.ndarray) -> dict[str, Labels | Survival]:
    latent = risk + rng.logistic(size=_N_PATIENTS)
    event_time, censoring_time = rng.exponential(np.exp(-risk)), rng.exponential(2, _N_PATIENTS)
    follow_up = {
        "time": np.minimum(event_time, censoring_time),
        "event": event_time <= censoring_time,
    }

    def bin_latent_score(*classes: str) -> Labels:
        label = pd.qcut(latent, len(classes), labels=classes).astype(object)
        return Labels(table=pd.DataFrame({"label": label}, _PATIENT_IDS), classes=classes)

    return {
        "two classes": bin_latent_score("no", "yes"),
        "three classes": bin_latent_score("low", "middle", "high"),
        "survival": Survival(table=pd.DataFrame(follow_up, _PATIENT_IDS)),
    }
