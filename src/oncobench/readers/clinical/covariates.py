"""Parsing of clinical columns as numeric, ordinal or categorical covariates."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.clinical.columns import ClinicalColumn, ClinicalData
from oncobench.readers.clinical.vocabulary import (
    VOCABULARY,
    matches_pattern,
    normalize_category,
    parse_ordinal,
)
from oncobench.readers.format_1 import USES_FORMAT_1_RULES
from oncobench.readers.spec import CLINICAL_SETTINGS_LOCATION, ClinicalSpec
from oncobench.readers.tabular.cells import format_examples, format_invalid_number, normalize_header

MAX_LEVELS = 100
_MAX_AGE_YEARS = 130  # If most ages exceed this, they are in days.
_UNKNOWN_AGE_CODES = (777, 888, 998, 999, 7777, 8888, 9998, 9999, 99999)
_MAX_INVALID_FRACTION = 0.25  # Of a default covariate's cells. With more, it is unusable.
_GRADES_BY_WORD = {"low": 1.0, "intermediate": 2.0, "high": 3.0}


def assign_covariate_names(columns: Sequence[ClinicalColumn]) -> dict[str, ClinicalColumn]:
    """Name each covariate by its role if that is unique, and otherwise by its normalized name.

    Parameters
    ----------
    columns : sequence of ClinicalColumn
        Distinct covariate columns.

    Returns
    -------
    dict of str to ClinicalColumn
        Columns by a name that is comparable across cohorts, such as "sex" for "Gender".
    """
    roles = [column.role for column in columns]
    return {
        role if role and roles.count(role) == 1 else column.key: column
        for role, column in zip(roles, columns, strict=True)
    }


def propose_covariates(clinical: ClinicalData, spec: ClinicalSpec) -> list[str] | None:
    """List the default covariates for a TOML, provided that listing them changes nothing.

    Parameters
    ----------
    clinical : ClinicalData
        Clinical columns.
    spec : ClinicalSpec
        Clinical settings.

    Returns
    -------
    list of str or None
        None if one has an invalid cell, which is an error only in a listed covariate.
    """
    try:
        names = clinical.find_default_covariates()
        for name in names:
            parse_covariate(clinical[name], spec, [])
    except InputError:
        return None
    return names


def parse_covariate(
    column: ClinicalColumn,
    spec: ClinicalSpec,
    diagnostics: list[Diagnostic],
    *,
    strict: bool = True,
) -> pd.Series[Any]:
    """Parse a column as numbers if most of its cells are numeric, and otherwise as categories.

    Parameters
    ----------
    column : ClinicalColumn
        Unparsed column.
    spec : ClinicalSpec
        Columns in ``spec.categorical`` are always categories.
    diagnostics : list of Diagnostic
        Receives a note for each conversion, and for cells that are read as missing.
    strict : bool, default=True
        If False, a few invalid or conflicting cells are missing values instead of an error.

    Returns
    -------
    Series
        Floats or lowercase text, for the patients who have a value.

    Raises
    ------
    InputError
        If a cell does not fit the column's type, or an age is out of range.
    """
    if column.role == "smoking" and column.term.startswith("tobacco_smoking_history"):
        codes = VOCABULARY["covariates"]["smoking"]["tcga_codes"]
        cells = column.cells.map(lambda cell: codes.get(cell.removesuffix(".0"), cell))
        column = replace(column, cells=cells)
    column, invalid_notes = column.drop_missing(), None if strict else diagnostics
    if not strict and (conflict_mask := column.cells.index.duplicated(keep=False)).any():
        _reject_cells(column, conflict_mask, "a patient's rows disagree.", invalid_notes)
        column = column.select_rows(~conflict_mask)
    column, role = column.collapse_rows(), column.role
    if {column.key, column.assigned_role} & set(map(normalize_header, spec.categorical)):
        return column.casefolded
    if role in ("stage", "grade"):
        levels = parse_ordinal_column(column, diagnostics, strict=strict)
        if levels is not None:
            return levels
    values, invalid_mask = column.parse_numbers()
    if invalid_mask.any():
        numeric_mask = column.cells.str.fullmatch(r"[<>≤≥+-]?\s*[\d.,]+\+?") | values.notna()
        if numeric_mask.sum() < (~numeric_mask).sum():
            return _parse_categories(column, role)
        cell = column.get_first_cell(invalid_mask)
        problem = (
            f'{format_invalid_number(cell)} Or set missing = ["{cell}"], or, if these are '
            f'categories, categorical = ["{column.name}"] ({CLINICAL_SETTINGS_LOCATION}).'
        )
        _reject_cells(column, invalid_mask, problem, invalid_notes)
    if role == "age":
        return _convert_age_to_years(column, values, diagnostics, strict=strict)
    return values if role else _fill_zero_counts(column, values, diagnostics)


def parse_ordinal_column(
    column: ClinicalColumn, diagnostics: list[Diagnostic], *, strict: bool = True
) -> pd.Series[float] | None:
    """Parse a column of stages or grades.

    Parameters
    ----------
    column : ClinicalColumn
        Column without missing cells.
    diagnostics, strict
        See `parse_covariate`.

    Returns
    -------
    Series or None
        Levels from 0 to 4, or None if at least half of the cells use another scheme, such as
        "low" and "high".

    Raises
    ------
    InputError
        If a minority of the cells is unrecognized.
    """
    levels = [parse_ordinal(cell) for cell in column.casefolded]
    invalid_mask = np.array([level is None for level in levels], dtype=bool)
    if 2 * invalid_mask.sum() >= len(invalid_mask):
        return None
    values = pd.Series(levels, column.cells.index, dtype=float)
    if column.role == "grade":
        words = column.casefolded.map(lambda cell: re.sub(r"grade|[\W_]", "", cell))
        if (word_mask := words.isin(_GRADES_BY_WORD).to_numpy()).any():
            message = (
                f'"{column.name}": {word_mask.sum()} grades are words among numbers. Low is read '
                "as 1, intermediate as 2 and high as 3."
            )
            diagnostics.append(Diagnostic("grades-converted", message))
            values, invalid_mask = (
                values.fillna(words.map(_GRADES_BY_WORD)),
                invalid_mask & ~word_mask,
            )
    if invalid_mask.any():
        cell = column.get_first_cell(invalid_mask)
        problem = (
            f'"{cell}" is not a stage or grade such as "Stage IIIA", "G2" or "3". Leave the cell '
            f'empty, or set recode."{column.name}"."{cell}" = "II" ({CLINICAL_SETTINGS_LOCATION}).'
        )
        _reject_cells(column, invalid_mask, problem, None if strict else diagnostics)
    return values


def _reject_cells(
    column: ClinicalColumn, mask: ArrayLike, problem: str, diagnostics: list[Diagnostic] | None
) -> None:
    """Report the cells in `mask` as missing; raise if they are many, or `diagnostics` is None."""
    cells = column.select_rows(mask).cells
    if diagnostics is None or len(cells) > max(1, _MAX_INVALID_FRACTION * len(column.cells)):
        raise column.create_error(mask, problem)
    message = (
        f"{column.location}: {len(cells)} invalid or conflicting cells are counted as missing: "
        f"{format_examples(cells.unique())}."
    )
    diagnostics.append(Diagnostic("covariate-cells-invalid", message, "To use them, set `recode`."))


def _fill_zero_counts(
    column: ClinicalColumn, values: pd.Series[float], diagnostics: list[Diagnostic]
) -> pd.Series[float]:
    """Read "None" as 0 or as missing by the column's name, so that no other row affects it."""
    none_mask = column.casefolded == "none"
    if not none_mask.any():
        return values
    is_count = matches_pattern("count", column.term) and not USES_FORMAT_1_RULES.get()
    meaning = "a count of 0" if is_count else "missing"
    message = f'{column.location}: "None" is read as {meaning} for {none_mask.sum()} patients.'
    diagnostics.append(Diagnostic("none-converted", message, "To change that, set `recode`."))
    return values.mask(none_mask, 0) if is_count else values


def _convert_age_to_years(
    column: ClinicalColumn, ages: pd.Series[float], diagnostics: list[Diagnostic], *, strict: bool
) -> pd.Series[float]:
    # In a file of few patients, an unknown code or one typo must not determine the unit.
    known_ages = ages[(ages >= 0) & ~ages.isin(_UNKNOWN_AGE_CODES)]
    if (known_ages > _MAX_AGE_YEARS).mean() > 0.5 or column.term.endswith("_days"):
        message = f'age: "{column.name}" is in days, and was converted to years.'
        diagnostics.append(Diagnostic("age-converted", message))
        ages = ages / 365.25
    if (invalid_mask := (ages < 0) | (ages > _MAX_AGE_YEARS)).any():
        cell = column.get_first_cell(invalid_mask)
        problem = (
            f'"{cell}" is not an age. Correct it or, if it means unknown, set '
            f'missing = ["{cell}"] ({CLINICAL_SETTINGS_LOCATION}).'
        )
        _reject_cells(column, invalid_mask, problem, None if strict else diagnostics)
    return ages.mask(invalid_mask)


def _parse_categories(column: ClinicalColumn, role: str | None) -> pd.Series[str]:
    values = column.casefolded.map(lambda cell: normalize_category(role, cell))
    n_levels, max_levels = values.nunique(), min(MAX_LEVELS, max(20, len(values) // 2))
    is_mostly_digits = values.str.match(r"\W?\d").mean() > 0.5
    if n_levels > max_levels or (is_mostly_digits and n_levels > 15):
        raise InputError(
            f"{column.location} has {n_levels} distinct non-numeric values, such as "
            f'"{column.cells.iloc[0]}" in row {column.row_numbers[0]}, so it is neither numeric '
            "nor categorical. Give plain numbers, omit it, or list it in `categorical`."
        )
    return values
