"""Acute myeloid leukemia: 1,540 patients of the AMLSG trials, an external cohort for aml."""

from oncobench import Dataset, dataset
from oncobench.readers import cached, read_aml_dataset


@dataset()
@cached
def build() -> Dataset:
    return read_aml_dataset("paper_full_data_validation.tsv")
