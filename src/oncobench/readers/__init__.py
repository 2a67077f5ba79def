"""Reading of files, downloads and DataFrames into a Cohort. Names are imported on first use."""

from typing import TYPE_CHECKING

from oncobench._lazy import attach_lazy_exports

if TYPE_CHECKING:
    from oncobench.readers.cache import cached as cached
    from oncobench.readers.downloads import Remote as Remote
    from oncobench.readers.downloads import download as download
    from oncobench.readers.frames import from_frames as from_frames
    from oncobench.readers.published import published_table as published_table
    from oncobench.readers.sources.aml import read_aml_dataset as read_aml_dataset
    from oncobench.readers.sources.datasets import read_dataset as read_dataset
    from oncobench.readers.sources.tcga import check_cancer as check_cancer
    from oncobench.readers.sources.tcga import read_tcga_covariates as read_tcga_covariates
    from oncobench.readers.sources.tcga import tcga_clinical as tcga_clinical
    from oncobench.readers.sources.tcga import tcga_tasks as tcga_tasks

__getattr__, __all__ = attach_lazy_exports(
    __name__,
    {
        "readers.cache": ["cached"],
        "readers.downloads": ["Remote", "download"],
        "readers.frames": ["from_frames"],
        "readers.published": ["published_table"],
        "readers.sources.aml": ["read_aml_dataset"],
        "readers.sources.datasets": ["read_dataset"],
        "readers.sources.tcga": [
            "check_cancer",
            "read_tcga_covariates",
            "tcga_clinical",
            "tcga_tasks",
        ],
    },
)
