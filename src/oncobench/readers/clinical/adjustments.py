"""Clinical columns beside the covariates: substages, sites and batches, and unused columns."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from oncobench.cohort import Cohort
from oncobench.readers.clinical.columns import ClinicalColumn, ClinicalData
from oncobench.readers.clinical.leakage import is_follow_up_key, is_outcome_leak
from oncobench.readers.spec import TaskSpec
from oncobench.readers.tabular.cells import MISSING_MARKERS

_SUBSTAGE = r"^(?:stage|[pc])?[\s_]*(?:iv|i{1,3}|[0-4])\s*([a-e]\d?)$"
_INSTITUTION = r"site|cent(er|re)|hospital|institut(e|ion)|clinic"
_INSTITUTION_PREFIX = (
    r"(tissue_)?source|study|trial|clinical|medical|treat(ment|ing)|collect(ion|ing)"
    r"|recruit(ment|ing)|enroll?(ment|ing)|contributing|participating|sequencing"
)
_SITE_KEY = re.compile(
    rf"((({_INSTITUTION_PREFIX})_?)?({_INSTITUTION})|(\w+_)?(batch|plate)|tss)"
    r"(_?(id|code|name|number|no|num|\d+))?"
)
_TCGA_SITE = r"^TCGA-(\w\w)-"
# A wider table holds omics features, and parsing each as a clinical column would be slow.
_MAX_TABLE_WIDTH = 1000
_MAX_UNUSED_LEVELS = 30
_MIN_NUMERIC_FRACTION = 0.9


def add_side_columns(
    cohort: Cohort,
    clinical: ClinicalData,
    columns: Mapping[str, ClinicalColumn],
    tasks: Mapping[str, TaskSpec],
) -> Cohort:
    """Set a cohort's `adjustments` and `unused`. No cell of these columns raises an error.

    Parameters
    ----------
    cohort : Cohort
        With its covariates and outcomes.
    clinical : ClinicalData
        All clinical columns.
    columns : mapping of str to ClinicalColumn
        Source column of each covariate.
    tasks : mapping of str to TaskSpec
        The specification of each outcome.

    Returns
    -------
    Cohort
        A site or batch column that is a task's label is withheld from that task.
    """
    patients, adjustments, unused = cohort.patients, {}, {}
    for name, column in columns.items():
        if "stage" in name and pd.api.types.is_numeric_dtype(cohort.clinical[name]):
            substages = _parse_text(column, patients).str.extract(_SUBSTAGE, expand=False)
            adjustments[name.replace("stage", "substage")] = substages
    covariate_keys = {column.key for column in columns.values()}
    outcomes = dict(cohort.outcomes)
    task_keys = {task: {clinical[name].key for name in tasks[task].columns} for task in outcomes}
    for column in clinical.columns:
        if (key := column.key) in adjustments or key in unused:
            continue
        if _SITE_KEY.fullmatch(key):
            if key in cohort.clinical and not pd.api.types.is_numeric_dtype(cohort.clinical[key]):
                continue
            adjustments[key] = _parse_text(column, patients)
            for task, outcome in outcomes.items():
                if key in task_keys[task] and key not in outcome.withheld:
                    outcomes[task] = replace(outcome, withheld=(*outcome.withheld, key))
        elif len(column.table.header) <= _MAX_TABLE_WIDTH and key not in covariate_keys:
            values = None if is_follow_up_key(key) else _parse_leniently(column, patients)
            if values is not None and not any(
                is_outcome_leak(column, values, tasks[task], outcome, clinical)
                for task, outcome in outcomes.items()
            ):
                unused[key] = values
    tcga_sites = patients.to_series().str.extract(_TCGA_SITE, expand=False)
    if not adjustments.keys() & {"tss", "tissue_source_site_code"}:
        adjustments.setdefault("tissue_source_site", tcga_sites.str.casefold())
    adjustments = {name: values for name, values in adjustments.items() if values.notna().any()}
    return replace(
        cohort,
        outcomes=outcomes,
        adjustments=pd.DataFrame(adjustments, patients, dtype=object) if adjustments else None,
        unused=pd.DataFrame(unused, patients) if unused else None,
    )


def _parse_text(column: ClinicalColumn, patients: pd.Index) -> pd.Series[Any]:
    """Return each patient's first value that is not missing, in lowercase."""
    cells = column.casefolded
    cells = cells[~cells.isin(MISSING_MARKERS)]
    return cells[~cells.index.duplicated()].astype(object).reindex(patients)


def _parse_leniently(column: ClinicalColumn, patients: pd.Index) -> pd.Series[Any] | None:
    """Return numbers or categories, or None for an empty column, an id or free text."""
    text = _parse_text(column, patients)
    if not (n_observed := text.count()):
        return None
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    if numbers.count() >= _MIN_NUMERIC_FRACTION * n_observed:
        return numbers
    return text if text.nunique() <= min(_MAX_UNUSED_LEVELS, n_observed // 2) else None
