"""Parsing of outcomes. A patient whose outcome is unknown is excluded and counted, not imputed."""

import re
from collections.abc import Callable, Mapping

import pandas as pd

from oncobench.cohort import Exclusion, Labels, Outcome, Survival
from oncobench.cohort.outcomes import DAYS_PER_UNIT
from oncobench.errors import InputError, create_unknown_name_error
from oncobench.readers.clinical.columns import ClinicalColumn, ClinicalData
from oncobench.readers.clinical.covariates import parse_ordinal_column
from oncobench.readers.clinical.dates import is_date_column, parse_date_columns
from oncobench.readers.clinical.statuses import detect_endpoint, parse_event_status, parse_status
from oncobench.readers.clinical.vocabulary import ROMAN_NUMERALS, detect_time_unit, to_term
from oncobench.readers.spec import (
    CLINICAL_SETTINGS_LOCATION,
    DELAYED_ENTRY_MESSAGE,
    TaskSpec,
    Values,
    to_list,
)
from oncobench.readers.tabular.cells import format_invalid_number, to_text

MAX_CLASSES = 50
_MIN_DATE_SERIAL = 20_000  # The day number of 1954 in a spreadsheet.
# Under these column names, both 1 and "yes" may mean that there was no event.
_INVERTED_STATUS_KEY = re.compile(
    r"cens|alive|living|survived|survivor|free$|^(overall_)?survival$"
)
# Under these, 1 is an event by convention, but "yes" may mean that there was none.
_EVENT_FREE_STATUS_KEY = re.compile(r"(survival|free)(_status)?$")
_BOOLEAN = r"[01]([.,]0+)?|true|false|t|f|yes|no|y|n"
_NEGATIVE_CLASS = re.compile(
    r"(non|not?\b|neg|absent|low|early|wild|wt\b|control|normal|benign|nr\b|-$)"
)
_STATUS_HINT = "List the values in the task's settings: events = [...] and censored = [...]."


def parse_outcome(clinical: ClinicalData, name: str, task: TaskSpec, patients: pd.Index) -> Outcome:
    """Parse the outcome of one task.

    Parameters
    ----------
    clinical : ClinicalData
        Unparsed clinical columns.
    name : str
        The task's name. One such as "dss" determines what its status words mean.
    task : TaskSpec
        The task's columns and value mappings.
    patients : Index
        The cohort's patients, against whom exclusions are counted.

    Returns
    -------
    Outcome
        For the patients whose outcome is known.

    Raises
    ------
    InputError
        If a column is absent, or its values are invalid or ambiguous.
    """
    return _PARSERS_BY_KIND[task.kind](clinical, name, task, patients)


def create_exclusions(counts: Mapping[str, int]) -> tuple[Exclusion, ...]:
    """Convert patient counts to exclusion records.

    Parameters
    ----------
    counts : mapping of str to int
        Number of excluded patients by reason.

    Returns
    -------
    tuple of Exclusion
        One for each nonzero count.
    """
    return tuple(Exclusion(reason, int(count)) for reason, count in counts.items() if count)


def _casefold_values(values: Values) -> list[str]:
    return [to_text(value).casefold() for value in to_list(values)]


def _parse_survival(
    clinical: ClinicalData, name: str, task: TaskSpec, patients: pd.Index
) -> Survival:
    status_columns = _select_columns(clinical, task, task.event)
    time_columns = _select_columns(clinical, task, task.time)
    status_column, time_column = status_columns[0], time_columns[0]
    endpoint = detect_endpoint(to_term(name))
    if endpoint in (None, "survival"):  # Any endpoint's task may be named "survival".
        endpoint = detect_endpoint(status_column.term, time_column.term) or endpoint
    statuses = pd.concat([_parse_events(column, task, endpoint) for column in status_columns])
    event = statuses.groupby(level=0, sort=False).any()
    contact_columns = _select_columns(clinical, task, task.censored_time)
    times = _parse_durations([*time_columns, *contact_columns], clinical, task)
    time = pd.concat(times[: len(time_columns)]).groupby(level=0).min().reindex(event.index)
    if contact_columns:
        last_contact = pd.concat(times[len(time_columns) :]).groupby(level=0).max()
        time = time.where(event, last_contact.reindex(event.index))
    valid_mask = time >= 0
    _check_differential_exclusion(event, valid_mask, status_column, time_column)
    counts = {
        "no event status": len(patients) - len(event),
        "no follow-up time": time.isna().sum(),
        "negative follow-up time": (time < 0).sum(),
    }
    return Survival(
        table=pd.DataFrame({"time": time, "event": event})[valid_mask].sort_index(),
        description=task.description,
        excluded=create_exclusions(counts),
        unit=task.unit or ("days" if task.start_date else detect_time_unit(time_column.term)),
        origin=task.origin or None,
    )


def _select_columns(
    clinical: ClinicalData, task: TaskSpec, names: str | list[str] | None
) -> list[ClinicalColumn]:
    """Look up a task's columns. With `censored_time`, every table and visit contributes rows."""
    if not task.censored_time:
        return [clinical[name].collapse_rows() for name in to_list(names or [])]
    columns = (column for name in to_list(names or []) for column in clinical.list_columns(name))
    return [column.drop_missing() for column in columns]


def _parse_durations(
    columns: list[ClinicalColumn], clinical: ClinicalData, task: TaskSpec
) -> list[pd.Series[float]]:
    """Parse times, or subtract the task's start date from dates."""
    if not task.start_date:
        return list(map(_parse_times, columns))
    start_column = clinical[task.start_date].collapse_rows()
    if (start_column.parse_numbers()[0] < _MIN_DATE_SERIAL).any():
        raise InputError(
            f"{start_column.location} holds numbers, but `start_date` needs complete dates. "
            f"If they are entry times: {DELAYED_ENTRY_MESSAGE}"
        )
    start, *ends = parse_date_columns([start_column, *columns], task.date_order)
    days_per_unit = DAYS_PER_UNIT[task.unit or "days"]
    return [(end - start.reindex(end.index).to_numpy()) / days_per_unit for end in ends]


def _parse_times(column: ClinicalColumn) -> pd.Series[float]:
    values, invalid_mask = column.parse_numbers()
    if invalid_mask.any():
        problem = format_invalid_number(column.get_first_cell(invalid_mask))
        if is_date_column(column):
            problem = "it holds dates. Set the task's `start_date` to the column of time 0."
        raise column.create_error(invalid_mask, problem)
    return values


def _parse_events(column: ClinicalColumn, task: TaskSpec, endpoint: str | None) -> pd.Series[bool]:
    """Return each row's event indicator, without the rows that leave the endpoint unknown."""
    configured = dict.fromkeys(_casefold_values(task.censored), False)
    configured |= dict.fromkeys(_casefold_values(task.events), True)
    text = column.casefolded.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
    boolean_mask = text.str.fullmatch(_BOOLEAN) & ~text.isin(configured)
    # Once one numeric code is redefined, the conventional meaning of the others cannot be assumed.
    is_recoded = any(
        parse_event_status(code) != event for code, event in configured.items() if code.isdigit()
    )
    is_yes_ambiguous = text[boolean_mask].str.isalpha().any() and _EVENT_FREE_STATUS_KEY.search(
        column.key
    )
    is_ambiguous = is_recoded or is_yes_ambiguous or _INVERTED_STATUS_KEY.search(column.key)
    if boolean_mask.any() and is_ambiguous:
        raise column.create_error(
            boolean_mask,
            f'"{column.get_first_cell(boolean_mask)}" could mean an event or a censoring here. '
            f"Values: {column.format_value_counts()}. {_STATUS_HINT}",
        )
    statuses = {cell: parse_status(cell, endpoint) for cell in text.unique()}
    statuses |= {cell: "event" if event else "censored" for cell, event in configured.items()}
    status = text.map(statuses)
    if (invalid_mask := status == "ambiguous").any():
        raise column.create_error(
            invalid_mask,
            f'"{column.get_first_cell(invalid_mask)}" is neither an event nor a censoring. Values: '
            f"{column.format_value_counts()}. {_STATUS_HINT} Or leave the cell empty to exclude "
            "that patient.",
        )
    return status[status != "unknown"] == "event"


def _check_differential_exclusion(
    event: pd.Series[bool],
    valid_mask: pd.Series[bool],
    status_column: ClinicalColumn,
    time_column: ClinicalColumn,
) -> None:
    """Reject the exclusion of most events or most censored patients, which biases every score."""
    if event.empty or status_column.cells.empty:
        raise InputError(f"{status_column.location} is empty. Name another column as `event`.")
    for description, group_mask in (("had the event", event), ("were censored", ~event)):
        excluded_mask = group_mask & ~valid_mask
        if excluded_mask.sum() > max(1, group_mask.sum() / 2) or not valid_mask.any():
            row_mask = status_column.cells.index.isin(event.index[excluded_mask])
            raise InputError(
                f"{time_column.location}: {excluded_mask.sum()} of the {group_mask.sum()} patients "
                f"who {description} have no valid time, the first in row "
                f"{status_column.row_numbers[row_mask.argmax()]}. If their time is in another "
                "column, set the task's `time` to the event times and `censored_time` to the other."
            )
    no_status_mask = ~time_column.cells.index.isin(event.index)
    if event.nunique() == 1 and no_status_mask.sum() > 1:
        other_status = "censored" if event.all() else "event"
        raise InputError(
            f"{status_column.location} has only {status_column.format_value_counts()}, and is "
            f"empty for {no_status_mask.sum()} patients who have a time, the first in row "
            f"{time_column.row_numbers[no_status_mask][0]}. If empty means the other status, set "
            f'recode."{status_column.name}"."" = "{other_status}" ({CLINICAL_SETTINGS_LOCATION}).'
        )


def _parse_labels(clinical: ClinicalData, _name: str, task: TaskSpec, patients: pd.Index) -> Labels:
    column = clinical[str(task.label)].collapse_rows()
    label = _normalize_labels(column)
    n_labeled = len(label)
    if task.classes:
        class_by_value = {
            value: name
            for name, values in task.classes.items()
            for value in _casefold_values(values)
        }
        from_raw = column.casefolded[label.index].map(class_by_value)
        label = from_raw.where(from_raw.notna(), label.str.casefold().map(class_by_value)).dropna()
    classes = [name for name in task.classes if (label == name).any()] or _sort_classes(set(label))
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"{column.location} gives {len(classes)} classes, and a task needs 2 to {MAX_CLASSES}. "
            f"Values: {column.format_value_counts() or 'none'}. Name another column as `label`, "
            "or group its values with `classes`."
        )
    if task.positive is not None:
        (positive,) = _casefold_values(task.positive)
        classes.sort(key=lambda name: name.casefold() == positive)
        if classes[-1].casefold() != positive:
            raise create_unknown_name_error("positive class", to_text(task.positive), classes)
    counts = {
        f"no {column.key.replace('_', ' ')}": len(patients) - n_labeled,
        "in none of the classes": n_labeled - len(label),
    }
    return Labels(
        table=label.sort_index().to_frame("label"),
        classes=tuple(classes),
        description=task.description,
        excluded=create_exclusions(counts),
    )


def _normalize_labels(column: ClinicalColumn) -> pd.Series[str]:
    """Write stages as I to IV, numbers without ".0", and other classes in their modal case."""
    if column.role == "stage" and (stages := parse_ordinal_column(column, [])) is not None:
        return stages.dropna().map(lambda stage: ROMAN_NUMERALS[int(stage)])
    cells = column.cells.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
    counts = cells.value_counts().sort_index().sort_values(kind="stable")
    modal_spellings = {spelling.casefold(): spelling for spelling in counts.index}
    return cells.str.casefold().map(modal_spellings)


def _sort_classes(classes: set[str]) -> list[str]:
    """Sort naturally, except that the negative class of a binary task comes first."""
    is_binary = len(classes) == 2

    def get_sort_key(name: str) -> tuple[bool, bool, str]:
        text = name.casefold()
        event = parse_event_status(text)
        is_negative = event is False or bool(_NEGATIVE_CLASS.match(text))
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(9), text)
        return is_binary and not is_negative, is_binary and bool(event), padded

    return sorted(classes, key=get_sort_key)


_PARSERS_BY_KIND: dict[str, Callable[[ClinicalData, str, TaskSpec, pd.Index], Outcome]] = {
    "classification": _parse_labels,
    "survival": _parse_survival,
}
