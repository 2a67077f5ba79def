"""TCGA lung adenocarcinoma: exome mutations of 501 patients."""

from oncobench import Dataset, dataset
from oncobench.readers import cached, from_frames, published_table, tcga_clinical, tcga_tasks


@dataset()
@cached
def build() -> Dataset:
    study = published_table("nsclc_survival.rda")
    study = study[(study["ONCOTREE_CODE"] == "LUAD") & study["CASE_ID"].str.startswith("TCGA")]
    # The file is already filtered to non-silent calls, so its splice-region calls are kept.
    calls = published_table("nsclc_maf.rda").replace(
        {"Variant_Classification": {"Splice_Region": "Splice_Site"}}
    )
    # The study's follow-up is outdated, so only stage and smoking are taken from it.
    covariates = study.set_index(study["CASE_ID"].str[:12])[["STAGE", "SMOKING_HISTORY"]]
    cohort = from_frames(
        tcga_clinical("LUAD").drop(columns=["stage", "grade"]).join(covariates),
        mutations=calls[calls["Tumor_Sample_Barcode"].isin(study["CASE_ID"])],
        sequenced=study["CASE_ID"],
        tasks=tcga_tasks("stage", "stage4", "survival", "progression"),
        symbols="hgnc",
        assayed_only=True,
    )
    return Dataset(
        cohort,
        "luad",
        "TCGA lung adenocarcinoma, with exome mutations.",
        default_tasks=("stage",),
        featurizers=("clinical", "mutated", "gene-effects", "clinical+mutated"),
        citation="Campbell et al., Nat Genet 2016; outcomes from Liu et al., Cell 2018",
        terms="ODbL, from cBioPortal; packaged by ICBioMark (MIT)",
    )
