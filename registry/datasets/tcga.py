"""One of 20 TCGA cancers: pathway scores, copy number, mutations and protein.

Options
-------
cancer: The TCGA study abbreviation, such as LGG. Required.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from oncobench import Dataset, dataset
from oncobench.cohort import Exclusion
from oncobench.diagnostics import Diagnostic
from oncobench.readers import (
    cached,
    check_cancer,
    from_frames,
    published_table,
    read_tcga_covariates,
    tcga_clinical,
    tcga_tasks,
)

CANCERS = (
    *("BLCA", "BRCA", "CESC", "COAD", "ESCA", "GBM", "HNSC", "KIRC", "KIRP", "LAML"),
    *("LGG", "LIHC", "LUAD", "LUSC", "MESO", "OV", "PAAD", "SARC", "SKCM", "STAD"),
)
# LAML has no protein file, and the file that is published as LIHC's holds MESO's data.
WITHOUT_PROTEIN = ("LAML", "LIHC")
# Sample type codes by preference: 01 is a primary tumor, 03 is blood and 06 is a metastasis.
SAMPLE_TYPES = {"LAML": ("03",), "SKCM": ("01", "06")}
STAGE_TASK = {
    "label": "stage",
    "classes": {"0-II": ["0", "I", "II"], "III-IV": ["III", "IV"]},
    "description": "Stages 0 to II against stages III and IV.",
}
CENTERED_NOTE = Diagnostic(
    "precentered-protein", "protein: its publisher centered the values on all patients."
)
FEW_COVARIATES_NOTE = Diagnostic(
    "few-covariates",
    "TCGA's curated table lacks this cancer's main prognostic factors, so the clinical comparator "
    "is weak and the added value of omics is overestimated.",
)


@dataset()
@cached
def build(cancer: str = "") -> Dataset:
    check_cancer("tcga", cancer, CANCERS)
    outcomes = tcga_clinical(cancer)[["OS", "OS.time", "PFI", "PFI.time"]]
    outcomes = outcomes.apply(pd.to_numeric, errors="coerce")
    has_survival = outcomes[["OS", "OS.time"]].notna().all(axis=1)
    # The other columns are literature signatures, which may have been fitted on TCGA's outcomes.
    scores = published_table("toil_sig_score.rda").filter(regex="^(HALLMARK|KEGG)_")
    samples = scores.index[_match_samples(scores.index, outcomes.index[has_survival], cancer)]
    patients = samples.str[:12].unique()
    arms = published_table("tcga_chr_alteration.rda").set_index("Sample").filter(regex=r"^\d+[pq]$")
    matrices = {"copy-number": arms, "pathways": scores}
    notes = [FEW_COVARIATES_NOTE] if cancer in ("LAML", "MESO", "SARC") else []
    if cancer not in WITHOUT_PROTEIN:
        matrices["protein"] = published_table(f"{cancer}.RPPA.rda").set_index("bcr_patient_barcode")
        notes.append(CENTERED_NOTE)
    calls, silent_calls = (
        published_table(f"{cancer}.RDs", slot).set_index("Tumor_Sample_Barcode")
        for slot in ("data", "maf.silent")
    )

    def select_rows(table: pd.DataFrame) -> pd.DataFrame:
        return table[_match_samples(table.index, patients, cancer)]

    calls, covariates = select_rows(calls), read_tcga_covariates(patients)
    tasks = tcga_tasks("survival", *(["progression"] if outcomes["PFI"].notna().any() else []))
    read_cohort = partial(
        from_frames,
        covariates.join(outcomes),
        covariates=list(covariates),
        samples=["primary", "metastasis"],
        tasks=tasks | ({"stage": STAGE_TASK} if "stage" in covariates else {}),
    )
    sequenced = calls.index.unique().union(select_rows(silent_calls).index.unique())
    cohort = read_cohort(mutations=calls.reset_index(), sequenced=sequenced, symbols="hgnc")
    # These features are not genes, although some antibodies' names are aliases of genes.
    profiled = read_cohort(
        matrices={name: select_rows(table) for name, table in matrices.items()},
        transform="none",
        symbols="as-written",
    )
    exclusion_counts = {
        "no overall survival": int((~has_survival).sum()),
        "no pathway scores of a tumor sample": int(has_survival.sum()) - len(patients),
    }
    cohort = replace(
        cohort,
        blocks={**cohort.blocks, **profiled.blocks},
        notes=tuple(dict.fromkeys([*cohort.notes, *profiled.notes, *notes])),
        excluded=tuple(Exclusion(*item) for item in exclusion_counts.items() if item[1]),
    )
    return Dataset(
        cohort,
        description=f"TCGA {cancer}, with {', '.join(sorted(cohort.blocks))}.",
        default_tasks=("survival",),
        featurizers=("clinical", "+".join(["clinical", *sorted([*matrices, "mutated"])])),
        citation="TCGA Research Network; outcomes from Liu et al., Cell 2018; mutations from "
        "Ellrott et al., Cell Syst 2018; copy number from Taylor et al., Cancer Cell 2018; "
        "pathway scores from UCSCXenaShiny",
        terms="TCGA open access; packaged by UCSCXenaShiny (GPL-3), TCGAmutations (MIT) and "
        "RTCGA (GPL-2)",
        missing_blocks="keep",
    )


def _match_samples(barcodes: pd.Index, patients: pd.Index, cancer: str) -> np.ndarray:
    """Return the mask of the barcodes that are these patients' samples of an accepted type."""
    is_accepted = barcodes.str[13:15].isin(SAMPLE_TYPES.get(cancer, ("01",)))
    return is_accepted & barcodes.str[:12].isin(patients)
