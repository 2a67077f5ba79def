"""Notes on the columns that look like an age, a stage or an outcome, but were not used."""

import re
from collections.abc import Collection, Iterable, Mapping

from oncobench.diagnostics import Diagnostic
from oncobench.readers.clinical.columns import ClinicalColumn, ClinicalData
from oncobench.readers.clinical.leakage import is_follow_up_key
from oncobench.readers.clinical.task_detection import find_entry_column
from oncobench.readers.clinical.vocabulary import OUTCOME_KEYS, VOCABULARY, matches_pattern
from oncobench.readers.codes import COLUMNS_UNUSED
from oncobench.readers.spec import TaskSpec
from oncobench.readers.tabular.cells import format_examples

_MAX_LISTED_COLUMNS = 40


def report_unused_columns(
    clinical: ClinicalData, covariates: Collection[ClinicalColumn], tasks: Mapping[str, TaskSpec]
) -> list[Diagnostic]:
    """Name the plausible age, stage and outcome columns that no covariate or task reads.

    Parameters
    ----------
    clinical : ClinicalData
        All clinical columns.
    covariates : collection of ClinicalColumn
        The columns that were read as covariates, or reported as unusable.
    tasks : mapping of str to TaskSpec
        Tasks by name.

    Returns
    -------
    list of Diagnostic
        At most one for covariates, one for outcomes and one for entry times.
    """
    task_columns = (clinical.find_column(name) for task in tasks.values() for name in task.columns)
    used_terms = {column.term for column in (*covariates, *task_columns) if column}
    unused = [column for column in clinical.columns if column.term not in used_terms]
    patterns = (entry.get("plausible") for entry in VOCABULARY["covariates"].values())
    plausible = re.compile("|".join(filter(None, patterns)))
    notes = _create_note(
        "Columns that may hold an age or a stage are not covariates",
        "To use one, list it in `covariates`.",
        (
            column
            for column in unused
            if plausible.search(column.term) and not is_follow_up_key(column.term)
        ),
    )
    notes += _create_note(
        "Columns that may hold an outcome are in no task",
        "To use one, add a task.",
        (column for column in unused if _is_plausible_outcome(column)),
    )
    if any(task.time for task in tasks.values()) and (entry := find_entry_column(clinical)):
        message = (
            f'"{entry.name}" may hold entry times. Delayed entry (left truncation) is not modeled: '
            "every patient is at risk from time 0."
        )
        notes.append(Diagnostic("delayed-entry", message))
    return notes


def _is_plausible_outcome(column: ClinicalColumn) -> bool:
    term = column.term
    is_named = is_follow_up_key(term) or term in OUTCOME_KEYS or matches_pattern("exit_time", term)
    return term != "efs" and (
        is_named or bool(re.search("respon(se|der)|recist|relapse|recur", term))
    )


def _create_note(message: str, hint: str, columns: Iterable[ClinicalColumn]) -> list[Diagnostic]:
    names = dict.fromkeys(column.name for column in columns if len(column.distinct_values) > 1)
    text = f"{message}: {format_examples(names, _MAX_LISTED_COLUMNS)}."
    return [Diagnostic(COLUMNS_UNUSED, text, hint)] if names else []
