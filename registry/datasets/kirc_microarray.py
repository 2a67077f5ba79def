"""TCGA clear-cell kidney cancer: microarray expression of 72 patients."""

from oncobench import Dataset, dataset
from oncobench.readers import cached, from_frames, published_table, tcga_clinical, tcga_tasks


@dataset()
@cached
def build() -> Dataset:
    cohort = from_frames(
        tcga_clinical("KIRC"),
        matrices={"expression": published_table("KIRC.mRNA.rda")},
        transform="none",  # The values are log ratios.
        tasks=tcga_tasks("survival", "vital-status", "stage"),
        symbols="hgnc",
        assayed_only=True,
    )
    return Dataset(
        cohort,
        "kirc-microarray",
        "TCGA clear-cell renal cell carcinoma, with microarray expression.",
        default_tasks=("survival", "vital-status"),
        citation="TCGA Research Network, Nature 2013; outcomes from Liu et al., Cell 2018",
        terms="TCGA open access; expression packaged by RTCGA (GPL-2)",
    )
