"""Broad Institute lung adenocarcinoma: 159 exomes, an external cohort for luad."""

from oncobench import Dataset, dataset
from oncobench.readers import cached, from_frames, published_table, tcga_tasks


@dataset()
@cached
def build() -> Dataset:
    study = published_table("nsclc_survival.rda")
    study = study[study["CASE_ID"].str.startswith("LUAD")].set_index("CASE_ID")
    # The file is already filtered to non-silent calls, so its splice-region calls are kept.
    calls = published_table("nsclc_maf.rda").replace(
        {"Variant_Classification": {"Splice_Region": "Splice_Site"}}
    )
    cohort = from_frames(
        study[["AGE_AT_SURGERY", "SEX", "STAGE", "SMOKING_HISTORY"]],
        mutations=calls[calls["Tumor_Sample_Barcode"].isin(study.index)],
        sequenced=study.index,
        tasks=tcga_tasks("stage", "stage4"),
        symbols="hgnc",
    )
    return Dataset(
        cohort,
        "luad-broad",
        "The Broad Institute's lung adenocarcinomas, with exome mutations.",
        default_tasks=("stage",),
        citation="Imielinski et al., Cell 2012; Campbell et al., Nat Genet 2016",
        terms="ODbL, from cBioPortal; packaged by ICBioMark (MIT)",
    )
