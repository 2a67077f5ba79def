"""TCGA clear-cell kidney cancer: expression, copy number and mutations of 345 patients."""

from dataclasses import replace

import pandas as pd

from oncobench import Dataset, dataset
from oncobench.cohort import Exclusion
from oncobench.diagnostics import Diagnostic
from oncobench.readers import cached, from_frames, published_table, tcga_clinical, tcga_tasks

PRESCALED_NOTE = Diagnostic(
    "prescaled-expression", "expression: its publisher scaled each gene across all patients."
)


@dataset()
@cached
def build() -> Dataset:
    # The file has a row for each slide, and a patient's rows hold the same values.
    omics = published_table("tcga_kirc_all_clean.csv.zip").groupby("case_id").first()
    clinical = tcga_clinical("KIRC")
    cohort = from_frames(
        clinical.assign(profiled=clinical.index.isin(omics.index)),
        where={"profiled": True},
        mutations=published_table("KIRC.RDs"),
        matrices={
            "expression": _select_block(omics, "_rnaseq"),
            "copy-number": _select_block(omics, "_cnv"),
        },
        transform="none",
        tasks=tcga_tasks("survival", "vital-status", "stage"),
        symbols="hgnc",
    )
    cohort = replace(
        cohort,
        excluded=(Exclusion("no expression or copy number", len(clinical) - len(omics)),),
        notes=(*cohort.notes, PRESCALED_NOTE),
    )
    return Dataset(
        cohort,
        "kirc-multiomics",
        "TCGA clear-cell renal cell carcinoma, with expression, copy number and MC3 mutations.",
        default_tasks=("survival",),
        featurizers=(
            *("clinical", "copy-number", "expression", "mutated"),
            "clinical+copy-number+expression+mutated",
        ),
        citation="Chen et al., Cancer Cell 2022; Ellrott et al., Cell Syst 2018; "
        "outcomes from Liu et al., Cell 2018",
        terms="Non-commercial academic use only (PORPOISE, GPL-3); MC3 from TCGAmutations (MIT)",
    )


def _select_block(omics: pd.DataFrame, suffix: str) -> pd.DataFrame:
    return omics.filter(regex=f"{suffix}$").rename(columns=lambda name: name.removesuffix(suffix))
