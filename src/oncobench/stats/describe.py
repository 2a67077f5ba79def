"""Descriptive statistics of a dataset."""

import pandas as pd

from oncobench.cohort import Cohort, Dataset, Matrix, Mutations, Outcome
from oncobench.serialization import JsonObject
from oncobench.tasks import get_task_kind

_ORDINAL_COVARIATES = ("stage", "grade")


def describe_dataset(dataset: Dataset) -> JsonObject:
    """Summarize a dataset's tasks, blocks, exclusions and covariates.

    Parameters
    ----------
    dataset : Dataset
        The dataset.

    Returns
    -------
    dict
        The output of ``oncobench describe --format json``.
    """
    cohort = dataset.cohort
    return {
        "name": dataset.name,
        "description": dataset.description,
        "patients": len(cohort.patients),
        "covariates": list(cohort.clinical.columns),
        "default_tasks": list(dataset.default_tasks or cohort.outcomes),
        "tasks": {name: _describe_outcome(outcome) for name, outcome in cohort.outcomes.items()},
        "blocks": {name: _describe_block(block) for name, block in cohort.blocks.items()},
        "unusable": dict(cohort.unusable),
        "excluded": _list_exclusions(cohort),
        "baseline": create_baseline_table(cohort.clinical),
        "notes": [str(note) for note in cohort.notes],
        "citation": dataset.citation,
        "terms": dataset.terms,
    }


def _list_exclusions(cohort: Cohort) -> list[JsonObject]:
    """Count the patients excluded from the cohort, each task and each block, by reason."""
    counts = [("cohort", exclusion.reason, exclusion.count) for exclusion in cohort.excluded]
    for name, outcome in cohort.outcomes.items():
        counts += [
            (f"task {name}", exclusion.reason, exclusion.count) for exclusion in outcome.excluded
        ]
    for name, block in cohort.blocks.items():
        reason = "not sequenced" if isinstance(block, Mutations) else f"no {name} data"
        absent = cohort.count_absent(name, cohort.patients, reason)
        counts += [(f"block {name}", exclusion.reason, exclusion.count) for exclusion in absent]
    return [
        {"of": scope, "reason": reason, "count": int(count)}
        for scope, reason, count in counts
        if count
    ]


def create_baseline_table(clinical: pd.DataFrame) -> list[dict[str, str]]:
    """Tabulate baseline characteristics: median (quartiles), or count (%) of each level.

    Parameters
    ----------
    clinical : DataFrame of shape (n_patients, n_covariates)
        The covariates.

    Returns
    -------
    list of dict
        Rows with the keys "covariate", "level" and "value".
    """
    rows = []
    for name, column in clinical.items():
        observed = column.dropna()
        is_numeric = pd.api.types.is_numeric_dtype(observed)
        if is_numeric and observed.nunique() > (6 if name in _ORDINAL_COVARIATES else 2):
            low, median, high = (f"{value:.4g}" for value in observed.quantile([0.25, 0.5, 0.75]))
            cells = [("median (quartiles)", f"{median} ({low} to {high})")]
        else:
            counts = observed.value_counts().sort_index().items()
            cells = [
                (f"{k:g}" if is_numeric else str(k), _format_count(n, len(column)))
                for k, n in counts
            ]
        if n_missing := len(column) - len(observed):
            cells.append(("missing", _format_count(n_missing, len(column))))
        rows += [{"covariate": str(name), "level": level, "value": value} for level, value in cells]
    return rows


def _format_count(count: int, total: int) -> str:
    """Format a count and its percentage, which is 0% or 100% only if that is exact."""
    percent = 100 * count / total
    if count in (0, total) or 1 <= percent <= 99:
        return f"{count} ({percent:.0f}%)"
    if 0.1 <= percent <= 99.9:
        return f"{count} ({percent:.1f}%)"
    return f"{count} ({'<0.1' if percent < 1 else '>99.9'}%)"


def _describe_outcome(outcome: Outcome) -> JsonObject:
    return {
        "kind": outcome.kind,
        "patients": len(outcome.table),
        **get_task_kind(outcome.kind).task_class.summarize_outcome(outcome),
        "withheld": list(outcome.withheld),
        "description": outcome.description,
    }


def _describe_block(block: Matrix | Mutations) -> JsonObject:
    size = {"patients": len(block.patients), "features": len(block.features)}
    if isinstance(block, Matrix):
        return size | {"transform": block.transform}
    return size | {"calls": int(block.calls.sum()), "panel": block.panel}
