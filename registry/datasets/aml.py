"""Acute myeloid leukemia: gene and cytogenetic flags of 2,113 patients of the UK NCRI trials."""

from oncobench import Dataset, dataset
from oncobench.readers import cached, read_aml_dataset


@dataset()
@cached
def build() -> Dataset:
    return read_aml_dataset("paper_aml_prognosis_updated.tsv")
