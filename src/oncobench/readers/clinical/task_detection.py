"""Detection of tasks from the names and values of clinical columns."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from oncobench.readers.clinical.columns import ClinicalColumn, ClinicalData
from oncobench.readers.clinical.dates import is_date_column
from oncobench.readers.clinical.statuses import detect_endpoint, parse_event_status
from oncobench.readers.clinical.vocabulary import (
    COLUMN_KEYS,
    LABEL_KEYS,
    VOCABULARY,
    guess_covariate_role,
    matches_pattern,
)
from oncobench.readers.spec import TaskSpec
from oncobench.readers.tabular.cells import normalize_header

_TIME_WORDS = re.compile(r"(^|_)(time|futime|days?|months?|years?|yrs|mos?|follow_?up|fu)(?=_|$)")
_EVENT_WORDS = re.compile(r"(^|_)(status|fustat|event|ind|indicator|censor\w*)(?=_|$)")
_DEATH_WORDS = re.compile(r"^(vital|death|dead|died|deceased|alive)$")
_NOT_FOLLOW_UP = re.compile(r"(^|_)(age|pack|birth|smok\w*|diagnosis|dx|collection|consent)(_|$)")
_OVERALL_SURVIVAL_KEYS = ("os", "overall", "survival", "overall_survival", "surv")
# Words that do not change which endpoint a name refers to, as in "days_to_last_contact".
_FILLER_WORDS = re.compile(
    r"(^|_)(to|of|in|or|at|from|last|contact|patient|donor|current|duration|length|total|stop|exit"
    r"|end|t|survival|surv|is|flag)(?=_|$)"
)
_DATE_WORDS = re.compile(r"date|(^|_)(dt|dod|dx|diagnos\w+|surgery|last|death)(_|$)")


def find_time_columns(clinical: ClinicalData) -> list[ClinicalColumn]:
    """Find the columns that could hold a follow-up time.

    Parameters
    ----------
    clinical : ClinicalData
        Clinical columns.

    Returns
    -------
    list of ClinicalColumn
        Numeric columns that are named like a duration, and are not ages or calendar years.
    """
    return [
        column
        for column in clinical.columns
        if (
            _TIME_WORDS.search(column.term)
            or matches_pattern("exit_time", column.term)
            or column.term in _OVERALL_SURVIVAL_KEYS
            or _match_endpoint(column.term)
        )
        and _is_plausible_follow_up(column)
    ]


def find_event_columns(clinical: ClinicalData) -> list[ClinicalColumn]:
    """Find the columns that could hold an event status.

    Parameters
    ----------
    clinical : ClinicalData
        Clinical columns.

    Returns
    -------
    list of ClinicalColumn
        Columns of up to 6 distinct values that parse as statuses, or are named like a status.
    """
    return [
        column
        for column in clinical.columns
        if 1 <= len(column.distinct_values) <= 6
        and guess_covariate_role(column.name) is None
        and (
            _EVENT_WORDS.search(column.term)
            or _DEATH_WORDS.match(column.term)
            or set(map(parse_event_status, column.distinct_values)) == {True, False}
        )
    ]


def find_entry_column(clinical: ClinicalData) -> ClinicalColumn | None:
    """Find a column that could hold delayed entry times.

    Parameters
    ----------
    clinical : ClinicalData
        Clinical columns.

    Returns
    -------
    ClinicalColumn or None
        A column that is named like an entry time and has positive numbers. An age at entry counts
        only beside an exit time.
    """
    has_exit = any(matches_pattern("exit_time", column.term) for column in clinical.columns)
    for column in clinical.columns:
        is_named = matches_pattern("entry_time", column.term) and (
            has_exit or "age" not in column.term
        )
        if is_named and not is_date_column(column) and (column.parse_numbers()[0] > 0).any():
            return column
    return None


def find_label_columns(clinical: ClinicalData) -> list[ClinicalColumn]:
    """Find the columns that could hold class labels.

    Parameters
    ----------
    clinical : ClinicalData
        Clinical columns.

    Returns
    -------
    list of ClinicalColumn
        Columns of 2 to 10 distinct values.
    """
    return [column for column in clinical.columns if 2 <= len(column.distinct_values) <= 10]


def detect_survival_tasks(clinical: ClinicalData) -> dict[str, TaskSpec]:
    """Create a task for each endpoint whose time and status columns pair unambiguously.

    Parameters
    ----------
    clinical : ClinicalData
        Clinical columns.

    Returns
    -------
    dict of str to TaskSpec
        Tasks by endpoint name. Overall survival is named "survival" and comes first. All but the
        first are optional.
    """
    times, events = find_time_columns(clinical), find_event_columns(clinical)
    if find_entry_column(clinical):  # An exit time alone would ignore the left truncation.
        times = [column for column in times if not matches_pattern("exit_time", column.term)]
    tasks = _pair_columns(times, events, _get_stem)
    # Beside days_to_death, a generic follow-up column holds the last contact, not the death.
    if "survival" not in tasks or not re.search(
        "(?i)(?<![a-z])os|surv", str(tasks["survival"].time)
    ):
        tasks |= _detect_split_time_task(clinical)
    # Pair the remaining columns by endpoint, as in "Disease Free (Months)" and "DFS status".
    paired_names = {name for task in tasks.values() for name in task.columns}
    times = [column for column in times if column.name not in paired_names]
    unpaired = [column for column in events if column.name not in paired_names]
    tasks = _pair_columns(times, unpaired, _get_endpoint) | tasks
    if not tasks and len(times) == 1 and times[0].term == "time":
        named_events = [column for column in events if _get_endpoint(column.term)]
        if len(named_events) == 1:
            task = TaskSpec(time=times[0].name, event=named_events[0].name)
            tasks = {_get_endpoint(named_events[0].term): task}
    if "survival" not in tasks:
        tasks |= _detect_date_task(clinical, events)
    names = sorted(tasks, key=lambda name: name != "survival")
    return {name: replace(tasks[name], optional=name != names[0]) for name in names}


def detect_stage_task(clinical: ClinicalData) -> dict[str, TaskSpec]:
    """Create a task that predicts the stage.

    Parameters
    ----------
    clinical : ClinicalData
        Clinical columns.

    Returns
    -------
    dict of str to TaskSpec
        The task "stage", or nothing if the stage is absent or constant.
    """
    stage = clinical.find_column("stage")
    if not stage or len(stage.distinct_values) < 2:
        return {}
    return {"stage": TaskSpec(label=stage.assigned_role or stage.name)}


def detect_label_tasks(clinical: ClinicalData) -> dict[str, TaskSpec]:
    """Create a task for each column that is named like a label, such as "response".

    Parameters
    ----------
    clinical : ClinicalData
        Clinical columns.

    Returns
    -------
    dict of str to TaskSpec
        Tasks by normalized column name.
    """
    columns = (column for column in find_label_columns(clinical) if column.key in LABEL_KEYS)
    return {column.key: TaskSpec(label=column.name) for column in columns}


def _is_plausible_follow_up(column: ClinicalColumn) -> bool:
    if _NOT_FOLLOW_UP.search(column.term) or column.term in ("year", "month", "day"):
        return False
    values = column.parse_numbers()[0].dropna()
    if "date" in column.term or (values.min() < 0 and column.term == "efs"):  # EFS is also a gene.
        return False
    return values.nunique() > 2 and not values.between(1900, 2100).all()


def _pair_columns(
    times: list[ClinicalColumn], events: list[ClinicalColumn], get_name: Callable[[str], str]
) -> dict[str, TaskSpec]:
    """Create a task for each name that `get_name` gives to one time and one status column."""
    groups: defaultdict[str, tuple[list[ClinicalColumn], list[ClinicalColumn]]]
    groups = defaultdict(lambda: ([], []))
    for side, columns in enumerate((times, events)):
        for column in {column.name: column for column in columns}.values():
            groups[get_name(column.term)][side].append(column)
    tasks = {}
    for name, (all_times, all_events) in groups.items():
        best_times = _select_preferred(all_times, "_months")
        others = [column for column in all_events if column not in best_times]
        best_events = _select_preferred(others, "_status")
        if name and len(best_times) == len(best_events) == 1:
            tasks[name] = TaskSpec(time=best_times[0].name, event=best_events[0].name)
    return tasks


def _get_stem(term: str) -> str:
    """Return the stem that a time and its status share: "pfs" for PFS_MONTHS and PFS_STATUS."""
    stem = _EVENT_WORDS.sub("", _TIME_WORDS.sub("", term)).strip("_")
    is_overall = not stem or stem in _OVERALL_SURVIVAL_KEYS or _DEATH_WORDS.match(stem)
    return "survival" if is_overall else stem.replace("_", "-")


def _get_endpoint(term: str) -> str:
    """Return the endpoint of a name that states nothing else, or "" for any other name."""
    stem = _FILLER_WORDS.sub("", _TIME_WORDS.sub("", term)).strip("_")
    if endpoint := _match_endpoint(stem):  # Before "event" is removed from "event_free".
        return endpoint
    stem = _EVENT_WORDS.sub("", stem).strip("_")
    return _match_endpoint(stem) if stem else "survival"


def _match_endpoint(term: str) -> str:
    endpoints = VOCABULARY["endpoints"].items()
    return next((name for name, entry in endpoints if re.fullmatch(entry["words"], term)), "")


def _select_preferred(columns: list[ClinicalColumn], suffix: str) -> list[ClinicalColumn]:
    """Prefer the prefix "os" (OS_STATUS over VITAL_STATUS), and then `suffix`."""
    columns = [column for column in columns if re.match("os(_|$)", column.term)] or columns
    return [column for column in columns if column.term.endswith(suffix)] or columns


def _detect_split_time_task(clinical: ClinicalData) -> dict[str, TaskSpec]:
    """Detect GDC's, TCGA's and ICGC's layout, with death and contact times in separate columns."""
    status, death, contact = (
        [
            column.name
            for term in COLUMN_KEYS[kind]
            for column in clinical.columns
            if column.term == term
        ]
        for kind in ("vital_status", "death_time", "contact_time")
    )
    if not (status and death and contact):
        return {}
    contact = list({normalize_header(name): name for name in contact}.values())
    censored_time = contact[0] if len(contact) == 1 else contact
    return {"survival": TaskSpec(time=death[0], censored_time=censored_time, event=status[0])}


def _detect_date_task(clinical: ClinicalData, events: list[ClinicalColumn]) -> dict[str, TaskSpec]:
    """Detect overall survival from a start date, a date of death or last contact, and a status."""
    dates = [
        column
        for column in clinical.columns
        if (_DATE_WORDS.search(column.term) or matches_pattern("contact_date", column.term))
        and is_date_column(column)
    ]
    contact = [column for column in dates if matches_pattern("contact_date", column.term)]
    death = [column for column in dates if matches_pattern("death_date", column.term)]
    starts = [
        (origin, column)
        for origin, pattern in VOCABULARY["start_dates"].items()
        for column in dates
        if re.search(pattern, column.term)
        and column not in contact + death
        and not detect_endpoint(column.term)
    ]
    statuses = [column for column in events if _get_endpoint(column.term) == "survival"]
    statuses = _select_preferred(statuses, "_status")
    if not (starts and contact) or len(statuses) != 1 or len(death or contact) != 1:
        return {}
    time = (death or contact)[0]
    task = TaskSpec(
        time=time.name,
        censored_time=None if contact == [time] else [column.name for column in contact],
        event=statuses[0].name,
        start_date=starts[0][1].name,
        origin=starts[0][0],
    )
    return {"survival": task}
