"""The two acute myeloid leukemia cohorts of Tazi et al. 2022, under common names and units."""

from dataclasses import replace

import pandas as pd

from oncobench.cohort import Dataset
from oncobench.diagnostics import Diagnostic
from oncobench.readers.frames import from_frames
from oncobench.readers.published import published_table

# By lowercase column name. "ahd" is omitted, since it equals ``secondary > 1``.
_COVARIATE_NAMES = {
    "age": "age",
    "gender": "sex",
    "perf_status": "performance",
    "secondary": "secondary",
    "wbc": "wbc",
    "hb": "hemoglobin",
    "plt": "platelets",
    "bm_blasts": "marrow_blasts",
}
_SEX_BY_CODE = {0: "female", 1: "male"}
# Risk groups and molecular classes are functions of the flags, so they are not features.
_DERIVED_COLUMNS = r"eln_2017.*|.*component.*|princ_comp|overlap"
_CURRENT_SYMBOLS = {"MLL2": "KMT2D", "MLL3": "KMT2C", "MLL5": "KMT2E"}
_GENES_SPLIT_BY_HOTSPOT = ("IDH2", "NRAS", "U2AF1")
_MAX_HEMOGLOBIN_G_DL = 25  # A larger value is in g/L.
_SURVIVAL_TASK = {
    "time": "os",
    "event": "os_status",
    "unit": "years",
    "description": "Overall survival.",
}


def read_aml_dataset(file_name: str) -> Dataset:
    """Read one of the two cohorts.

    Parameters
    ----------
    file_name : str
        Name of its pinned file.

    Returns
    -------
    Dataset
        Its 0/1 flags are the block "genomics". A gene that the file splits by hotspot also gets
        one flag for any mutation, which is what the other cohort has.

    References
    ----------
    Tazi et al., Nat Commun 2022.
    """
    table = published_table(file_name)
    table = table.loc[:, ~table.columns.str.fullmatch(_DERIVED_COLUMNS)]
    is_clinical = table.columns.str.lower().isin([*_COVARIATE_NAMES, "ahd", "os", "os_status"])
    flags = table.loc[:, ~is_clinical].rename(columns=_CURRENT_SYMBOLS)
    for gene in _GENES_SPLIT_BY_HOTSPOT:
        flags[gene] = flags.filter(regex=f"^{gene}(_|$)").max(axis=1)
    clinical = table.loc[:, is_clinical].rename(columns=str.lower).drop(columns="ahd")
    clinical, notes = _convert_covariates(clinical.rename(columns=_COVARIATE_NAMES))
    cohort = from_frames(
        clinical,
        covariates=list(_COVARIATE_NAMES.values()),
        categorical=["secondary"],
        matrices={"genomics": flags},
        transform="none",
        tasks={"survival": _SURVIVAL_TASK},
        symbols="as-written",
    )
    return Dataset(
        replace(cohort, notes=(*cohort.notes, *notes)),
        default_tasks=("survival",),
        citation="Tazi et al., Nat Commun 2022, and github.com/papaemmelab/Tazi_NatureC_AML",
        terms="No license is stated; the authors ask that the paper and the repository be cited",
        missing_blocks="keep",
    )


def _convert_covariates(clinical: pd.DataFrame) -> tuple[pd.DataFrame, list[Diagnostic]]:
    """Decode sex, and convert hemoglobin to g/dL."""
    hemoglobin = clinical["hemoglobin"]
    is_per_liter = hemoglobin > _MAX_HEMOGLOBIN_G_DL
    converted = clinical.assign(
        hemoglobin=hemoglobin.mask(is_per_liter, hemoglobin / 10),
        sex=clinical["sex"].map(_SEX_BY_CODE),
    )
    message = (
        f"hemoglobin: {is_per_liter.sum()} values above {_MAX_HEMOGLOBIN_G_DL} were converted from "
        "g/L to g/dL."
    )
    return converted, [Diagnostic("unit-converted", message)] if is_per_liter.any() else []
