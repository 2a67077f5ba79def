"""One of PORPOISE's 13 TCGA cohorts: gene-level omics, on its five published folds.

Options
-------
cancer: The cohort's name, such as BLCA. Required.
"""

from dataclasses import replace

import pandas as pd

from oncobench import Dataset, dataset
from oncobench.diagnostics import Diagnostic
from oncobench.readers import (
    cached,
    check_cancer,
    from_frames,
    published_table,
    read_tcga_covariates,
)

CANCERS = (
    *("BLCA", "BRCA", "COADREAD", "GBMLGG", "HNSC", "KIRC", "KIRP"),
    *("LIHC", "LUAD", "LUSC", "PAAD", "SKCM", "STAD"),
)
N_FOLDS = 5
SURVIVAL_TASK = {
    "time": "survival_months",
    "event": "death",
    "unit": "months",
    "description": "Overall survival.",
}
PREPROCESSED_NOTE = Diagnostic(
    "prescaled-expression",
    "The publisher chose each block's genes, and scaled each gene's expression, on all patients.",
)


@dataset()
@cached
def build(cancer: str = "") -> Dataset:
    check_cancer("porpoise", cancer, CANCERS)
    prefix = f"tcga_{cancer.lower()}"
    # The file has a row for each slide, and a patient's rows hold the same values.
    slides = published_table(f"{prefix}_all_clean.csv.zip")
    table = slides.drop_duplicates("case_id").set_index("case_id")
    expression, copy_number, flags = (
        table.filter(regex=f"{suffix}$").rename(columns=lambda name: name.rpartition("_")[0])
        for suffix in ("_rnaseq", "_cnv", "_mut")
    )
    matrices = {"expression": expression} | (
        {} if copy_number.empty else {"copy-number": copy_number}
    )
    is_mutated = flags.rename_axis(index="sample", columns="gene").stack() > 0
    covariates = read_tcga_covariates(table.index)
    cohort = from_frames(
        covariates.assign(survival_months=table["survival_months"], death=1 - table["censorship"]),
        covariates=list(covariates),
        mutations=is_mutated.index[is_mutated].to_frame(index=False),
        sequenced=table.index,
        panel=flags.columns,
        matrices=matrices,
        transform="none",
        tasks={"survival": SURVIVAL_TASK},
        symbols="hgnc",
    )
    test_sets = (published_table(f"{prefix}_splits_{fold}.csv")["val"] for fold in range(N_FOLDS))
    splits = pd.concat(
        pd.DataFrame({"patient": patients.dropna(), "fold": fold})
        for fold, patients in enumerate(test_sets)
    )
    return Dataset(
        replace(cohort, notes=(*cohort.notes, PREPROCESSED_NOTE)),
        description=f"TCGA {cancer} as prepared by PORPOISE, on its five published folds.",
        default_tasks=("survival",),
        featurizers=("clinical", "+".join(["clinical", *sorted([*matrices, "mutated"])])),
        citation="Chen et al., Cancer Cell 2022; covariates from Liu et al., Cell 2018",
        terms="Non-commercial academic use only (PORPOISE, GPL-3)",
        missing_blocks="keep",
        splits=splits.reset_index(drop=True),
    )
