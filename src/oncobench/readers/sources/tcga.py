"""TCGA's curated clinical data (Liu et al., Cell 2018), for any of its 33 cancer types."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from oncobench.errors import InputError
from oncobench.readers.published import published_table

_COLUMN_NAMES = {
    "age_at_initial_pathologic_diagnosis": "age",
    "gender": "sex",
    "ajcc_pathologic_tumor_stage": "stage",
    "histological_grade": "grade",
    **{name: name for name in ("OS", "OS.time", "PFI", "PFI.time")},
}
_TASKS: dict[str, dict[str, Any]] = {
    "survival": {
        "time": "OS.time",
        "event": "OS",
        "unit": "days",
        "description": "Overall survival.",
    },
    "progression": {
        "time": "PFI.time",
        "event": "PFI",
        "unit": "days",
        "description": "Progression-free interval.",
    },
    "vital-status": {
        "label": "OS",
        "classes": {"alive": 0, "dead": 1},
        "description": "Dead or alive at last contact. It ignores the length of follow-up.",
    },
    "stage": {
        "label": "stage",
        "classes": {"I": "I", "II-IV": ["II", "III", "IV"]},
        "description": "Stage I against stages II to IV.",
    },
    "stage4": {"label": "stage", "description": "The four stages."},
}


def tcga_clinical(cancer: str) -> pd.DataFrame:
    """Read the curated clinical data of one TCGA cancer type.

    Parameters
    ----------
    cancer : str
        TCGA study abbreviation, such as "KIRC".

    Returns
    -------
    DataFrame of shape (n_patients, 8)
        Age, sex, stage, grade, and the time and status of overall survival and of the
        progression-free interval, indexed by patient barcode.

    References
    ----------
    Liu et al., Cell 2018.
    """
    table = _read_curated_table()
    return table.loc[table["type"] == cancer, list(_COLUMN_NAMES)].rename(columns=_COLUMN_NAMES)


def read_tcga_covariates(patients: pd.Index) -> pd.DataFrame:
    """Read the baseline covariates of TCGA patients, who may be of several cancer types.

    Parameters
    ----------
    patients : Index of shape (n_patients,)
        Patient barcodes.

    Returns
    -------
    DataFrame of shape (n_patients, n_covariates)
        Age, sex, stage (pathologic, else clinical), grade and histology, as text. A column is
        omitted if it has fewer than two distinct values. Glioblastoma is grade 4.
    """
    table = _read_curated_table().reindex(patients).replace(r"^\[.*\]$", None, regex=True)
    table = table.rename(columns=_COLUMN_NAMES | {"histological_type": "histology"})
    covariates = table[["age", "sex", "stage", "grade", "histology"]].assign(
        stage=table["stage"].where(table["stage"].notna(), table["clinical_stage"]),
        grade=table["grade"].mask(table["type"] == "GBM", "G4"),
    )
    return covariates.loc[:, covariates.nunique() > 1]


def check_cancer(dataset: str, cancer: object, cancers: Sequence[str]) -> None:
    """Validate the ``cancer`` option of a pan-cancer dataset.

    Parameters
    ----------
    dataset : str
        The dataset's name, for the message.
    cancer : object
        The option's value.
    cancers : sequence of str
        The valid values.

    Raises
    ------
    InputError
        If `cancer` is not one of `cancers`.
    """
    if cancer not in cancers:
        example = str(cancer).upper() if str(cancer).upper() in cancers else cancers[0]
        raise InputError(
            f"{dataset} needs cancer to be one of {', '.join(cancers)}; got "
            f"{f'cancer={cancer}' if cancer else 'none'}. Write {dataset}:cancer={example}."
        )


def tcga_tasks(*names: str) -> dict[str, dict[str, Any]]:
    """Return task settings for the columns of `tcga_clinical`.

    Parameters
    ----------
    *names : {"survival", "progression", "vital-status", "stage", "stage4"}
        Task names.

    Returns
    -------
    dict of str to dict
        The ``tasks`` argument of `from_frames`.
    """
    return {name: _TASKS[name] for name in names}


def _read_curated_table() -> pd.DataFrame:
    return published_table("TCGA-CDR-SupplementalTableS1.xlsx").set_index("bcr_patient_barcode")
