"""CPTAC clear-cell kidney cancer: 103 patients and 23 genes, an external cohort for kirc."""

import re

from oncobench import Dataset, dataset
from oncobench.readers import cached, from_frames, published_table, tcga_tasks

COLUMN_NAMES = {"tumor_stage_pathological": "stage", "grade.numeric": "grade", "OS_time": "OS.time"}
EVENT_BY_STATUS = {"censored": 0, "dead": 1}
EFFECT_PATTERNS = {
    "frameshift": "fs",
    "splice": "splice",
    "nonsense": r"\*",
    "inframe": "del|ins|dup",
    "missense": r"^p\.[A-Z]\d+[A-Z]",
}


@dataset()
@cached
def build() -> Dataset:
    clinical = published_table("CPTAC_Discovery_ccRCC_Survival_Time20220317.v1.tsv.gz")
    table = published_table("PBRM1_BAP1_Mutation_Status_By_Case.20210412.v1.tsv").set_index("Case")
    genes = table.drop(columns=["mutation_category_sim", "mutation_category"])
    changes = genes.melt(ignore_index=False, var_name="gene").dropna().reset_index()
    calls = changes.assign(protein_change=changes["value"].str.split(",")).explode("protein_change")
    cohort = from_frames(
        clinical.rename(columns=COLUMN_NAMES).assign(OS=clinical["OS_status"].map(EVENT_BY_STATUS)),
        id="CASE_ID",
        mutations=calls.assign(
            sample=calls["Case"], effect=calls["protein_change"].map(_classify_change)
        ),
        sequenced=table.index,
        panel=genes.columns,
        tasks=tcga_tasks("survival", "vital-status", "stage"),
        symbols="hgnc",
    )
    return Dataset(
        cohort,
        "kirc-cptac",
        "CPTAC clear-cell renal cell carcinoma, with mutations in 23 genes.",
        default_tasks=("survival",),
        citation="Clark et al., Cell 2019; tables from the Ding lab's ccRCC_sn_publication",
        terms="CPTAC, published by the Ding lab (MIT)",
    )


def _classify_change(change: str) -> str:
    """Return the variant class of a protein change such as p.R978*(0.26)."""
    effects = (name for name, pattern in EFFECT_PATTERNS.items() if re.search(pattern, change))
    return next(effects, "Unknown")
