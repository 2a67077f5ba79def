"""The schema of the clinical block."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from oncobench.cohort import CLINICAL, Cohort
from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError, format_names
from oncobench.inference.block_schema import BlockSchema, ValidationReport
from oncobench.inference.scales import CovariateRange
from oncobench.readers.clinical.vocabulary import get_covariate_role, normalize_category
from oncobench.readers.codes import COVARIATE_SUBSTITUTED
from oncobench.readers.tabular.cells import to_text

# In a smaller cohort, a measured covariate can be missing for every patient by chance.
_MIN_PATIENTS_FOR_EMPTY_COLUMN = 5
_MIN_RECODED_PATIENTS = 10


@dataclass(frozen=True, eq=False)
class CovariateSchema(BlockSchema):
    """The types, levels and ranges of the covariates that a model reads.

    Parameters
    ----------
    block, names, opaque
        See `BlockSchema`.
    levels : mapping of str to list of str
        The training levels of each categorical covariate.
    binary_names : tuple of str
        The covariates that were 0 or 1.
    ranges : mapping of str to CovariateRange
        The range of every other non-constant numeric covariate.
    redacted_names : tuple of str, default=()
        The covariates whose rare levels were treated as missing, and are not stored.
    """

    levels: Mapping[str, list[str]]
    binary_names: tuple[str, ...]
    ranges: Mapping[str, CovariateRange]
    redacted_names: tuple[str, ...] = ()

    @classmethod
    def from_frame(
        cls,
        table: pd.DataFrame,
        names: pd.Index,
        opaque: bool,
        redacted_names: Collection[str] = (),
    ) -> Self:
        """Infer the schema from the training covariates.

        Parameters
        ----------
        table : DataFrame of shape (n_patients, n_covariates)
            Training values.
        names, opaque
            See `BlockSchema`.
        redacted_names : collection of str, default=()
            The covariates from which rare levels were removed.

        Returns
        -------
        CovariateSchema
        """
        levels, binary_names, ranges = {}, [], {}
        for name in names:
            values = table[name].dropna()
            if not pd.api.types.is_numeric_dtype(values):
                levels[name] = sorted(set(map(str, values)))
            elif set(values) <= {0, 1}:
                binary_names.append(name)
            elif values.nunique() > 1:
                ranges[name] = CovariateRange.from_values(values)
        redacted = tuple(name for name in names if name in redacted_names)
        return cls(CLINICAL, names, opaque, levels, tuple(binary_names), ranges, redacted)

    def find_unmeasured(self, cohort: Cohort) -> pd.Index:
        table = cohort.clinical
        if len(table) >= _MIN_PATIENTS_FOR_EMPTY_COLUMN:
            table = table.dropna(axis=1, how="all")
        return self.names[~self.names.isin(table.columns)]

    def align_block(self, cohort: Cohort, report: ValidationReport) -> pd.DataFrame:
        for note in cohort.notes:
            if note.code in map(COVARIATE_SUBSTITUTED.format, self.names):
                raise InputError(str(note))
        table = cohort.clinical.reindex(columns=self.names)
        for name in self.names:
            align_column = self._align_categorical if name in self.levels else self._align_numeric
            table[name] = align_column(name, table[name].dropna(), report)
        return table

    def _align_categorical(
        self, name: str, values: pd.Series[Any], report: ValidationReport
    ) -> pd.Series[Any]:
        levels, role = self.levels[name], get_covariate_role(name)
        is_ordinal = role in ("stage", "grade") and pd.api.types.is_numeric_dtype(values)
        if is_ordinal and len(values) and not all(level.isdigit() for level in levels):
            raise InputError(
                f'The covariate "{name}" was categorical in training ({format_names(levels, 10)}), '
                f'but is numeric here. Under [clinical] in the TOML, set categorical = ["{name}"].'
            )
        strings = values.map(to_text).astype(object)
        # An exact match takes precedence over a case-insensitive one.
        by_name = {level.casefold(): level for level in levels} | {level: level for level in levels}
        aligned = strings.map(lambda value: by_name.get(value, by_name.get(value.casefold())))
        # The reader may have normalized synonyms, such as "M" to "male", in only one cohort.
        by_synonym = {normalize_category(role, level.casefold()): level for level in levels}
        synonyms = strings.map(
            lambda value: by_synonym.get(normalize_category(role, value.casefold()))
        )
        aligned = aligned.astype(object).where(aligned.notna(), synonyms)
        if pd.api.types.is_numeric_dtype(values):  # Among numbers alone, "01" was read as 1.
            numbers = pd.to_numeric(pd.Series(levels, levels), errors="coerce").dropna()
            by_number = {
                number: level for level, number in numbers.drop_duplicates(keep=False).items()
            }
            aligned = aligned.where(aligned.notna(), values.map(by_number))
        unmatched = strings[aligned.isna()]
        # An unknown level may be a rare one, unless most of a cohort has one.
        is_recoded = len(unmatched) >= max(_MIN_RECODED_PATIENTS, len(values) / 2)
        for level, rows in unmatched.groupby(unmatched):
            if name in self.redacted_names and not is_recoded:
                warning = f'{name} is "{level}", rare or absent in training, and counts as missing'
                report.flag_patients(rows.index, warning)
                continue
            diagnostic = Diagnostic(
                "unknown-level",
                f'{name} is "{level}", which training never saw',
                f"The training levels are {format_names(levels, 10)}. Under [clinical] in the "
                f'TOML, set recode."{name}"."{level}" to one of them, or to "" if it is missing.',
            )
            report.reject_patients(rows.index, diagnostic)
        return aligned

    def _align_numeric(
        self, name: str, values: pd.Series[Any], report: ValidationReport
    ) -> pd.Series[Any]:
        numbers = pd.to_numeric(values, errors="coerce").astype(float)
        if numbers.isna().any():
            raise InputError(
                f'The covariate "{name}" was numeric in training, but has the value '
                f'"{values[numbers.isna()].iloc[0]}" here. Under [clinical] in the TOML, set '
                f'recode."{name}" to map each string to a number.'
            )
        if name in self.binary_names:
            outliers, expected = numbers[~numbers.isin((0, 1))], "0 or 1"
        elif value_range := self.ranges.get(name):
            outliers = numbers[value_range.detect_outliers(numbers.to_numpy())]
            expected = f"{value_range.training_min:.3g} to {value_range.training_max:.3g}"
            inside_mask = numbers.between(value_range.training_min, value_range.training_max)
            for patient, value in numbers[~inside_mask].items():
                warning = f"{name} is {value:g}, outside the training range of {expected}"
                report.flag_patients([str(patient)], warning)
        else:
            return numbers
        if len(outliers):
            hint = (
                f"It is about {outliers.median():.3g} here, and was {expected} in training. "
                "Convert it to the unit of the training data."
            )
            report.record_scale_mismatch(outliers.index, name, hint)
        return numbers
