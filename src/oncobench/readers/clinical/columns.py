"""Clinical columns indexed by patient."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from oncobench.errors import InputError, create_unknown_name_error
from oncobench.readers.clinical.vocabulary import (
    COVARIATE_ALIASES,
    get_covariate_role,
    rank_covariate_term,
    to_term,
)
from oncobench.readers.tabular.cells import (
    AMBIGUOUS_MARK,
    MISSING_MARKERS,
    create_cell_error,
    detect_ambiguous_decimal,
    detect_decimal_mark,
    normalize_header,
    parse_numbers,
)
from oncobench.readers.tabular.tables import TextTable


@dataclass(frozen=True, eq=False)
class ClinicalColumn:
    """One unparsed column of a clinical table.

    Attributes
    ----------
    table : TextTable
        Source table.
    name : str
        Column name as written.
    cells : Series of shape (n_rows,)
        Cell texts, indexed by patient. A patient may have several rows.
    row_numbers : ndarray of shape (n_rows,)
        One-based row numbers in the file.
    assigned_role : str or None
        The default covariate that the column supplies under a nonstandard name.
    """

    table: TextTable
    name: str
    cells: pd.Series[str]
    row_numbers: NDArray[np.int64]
    assigned_role: str | None = None

    @cached_property
    def key(self) -> str:
        """The normalized column name."""
        return normalize_header(self.name)

    @cached_property
    def term(self) -> str:
        """The column name as the vocabulary lists it."""
        return to_term(self.name)

    @property
    def role(self) -> str | None:
        """The default covariate that the column holds, if any."""
        return self.assigned_role or get_covariate_role(self.key)

    @property
    def casefolded(self) -> pd.Series[str]:
        """The cells, NFKC-normalized and case-folded."""
        return self.cells.str.normalize("NFKC").str.casefold()

    @cached_property
    def distinct_values(self) -> set[str]:
        """The case-folded values, without missing-value markers."""
        cells = set(self.cells.tolist())
        return {normalize("NFKC", cell).casefold() for cell in cells} - MISSING_MARKERS

    @property
    def location(self) -> str:
        """The file and column, as the prefix of a message."""
        return f'{self.table.file_name}, column "{self.name}"'

    def select_rows(self, mask: ArrayLike) -> Self:
        """Select rows by a boolean mask.

        Parameters
        ----------
        mask : array-like of bool of shape (n_rows,)
            True for the rows to keep.

        Returns
        -------
        ClinicalColumn
            A column of the selected rows.
        """
        mask = np.asarray(mask, dtype=bool)
        return replace(self, cells=self.cells[mask], row_numbers=self.row_numbers[mask])

    def drop_missing(self) -> Self:
        """Drop missing cells, and cells that repeat an earlier one of their patient.

        Returns
        -------
        ClinicalColumn
            A patient keeps one row per distinct value.
        """
        has_plus_signs = self.cells.str.fullmatch(r"\d?\++").any()  # Then "-" means negative.
        markers = MISSING_MARKERS - {"-", "–"} if has_plus_signs else MISSING_MARKERS
        column = self.select_rows(~self.casefolded.isin(markers))
        return column.select_rows(~column.casefolded.rename("cell").reset_index().duplicated())

    def collapse_rows(self) -> Self:
        """Drop missing and duplicate cells, leaving one row per patient who has a value.

        Returns
        -------
        ClinicalColumn
            A column with a unique index.

        Raises
        ------
        InputError
            If two rows of one patient disagree.
        """
        column = self.drop_missing()
        conflict_mask = column.cells.index.duplicated()
        if conflict_mask.any():
            patient = column.cells.index[conflict_mask][0]
            conflict = column.select_rows(column.cells.index == patient)
            raise column.create_error(
                conflict_mask,
                f'patient "{patient}" has "{conflict.cells.iloc[1]}" here but '
                f'"{conflict.cells.iloc[0]}" in row {conflict.row_numbers[0]}. Keep one row per '
                "patient, or select rows with `where`.",
            )
        return column

    def parse_numbers(self) -> tuple[pd.Series[float], NDArray[np.bool_]]:
        """Parse the cells as numbers, with the table's decimal mark.

        Returns
        -------
        values : Series of shape (n_rows,)
            NaN where a cell is missing or invalid.
        invalid_mask : ndarray of bool of shape (n_rows,)
            True where a cell is neither a number nor missing.
        """
        cells, table = pa.array(self.casefolded.tolist(), pa.string()), self.table
        decimal = table.decimal or detect_ambiguous_decimal(cells, table.delimiter)
        if decimal == "," and not table.configured_decimal and table.delimiter != ";":
            # The comma may have been detected from a list in another column, such as "19,21".
            decimal = detect_decimal_mark(cells) or AMBIGUOUS_MARK
        values, invalid_mask = parse_numbers(cells, decimal)
        return pd.Series(values, self.cells.index), invalid_mask

    def get_first_cell(self, mask: ArrayLike) -> str:
        """Return the first cell that a mask selects.

        Parameters
        ----------
        mask : array-like of bool of shape (n_rows,)
            With at least one True.

        Returns
        -------
        str
            The cell text.
        """
        return self.select_rows(mask).cells.iloc[0]

    def create_error(self, invalid_mask: ArrayLike, problem: str) -> InputError:
        """Create an error that locates the first invalid cell and lists further rows.

        Parameters
        ----------
        invalid_mask : array-like of bool of shape (n_rows,)
            With at least one True.
        problem : str
            The cause and the remedy.

        Returns
        -------
        InputError
            The error, for the caller to raise.
        """
        rows = self.select_rows(invalid_mask).row_numbers
        other_rows = ", ".join(map(str, rows[1:6])) + (" and more" if len(rows) > 6 else "")
        suffix = f" Other rows to check: {other_rows}." if other_rows else ""
        return create_cell_error(self.table.file_name, rows[0], self.name, problem + suffix)

    def format_value_counts(self) -> str:
        """List the 8 most frequent cell texts for a message.

        Returns
        -------
        str
            For example ``"Dead" (12), "Alive" (9)``.
        """
        counts = self.cells.value_counts()
        return ", ".join(f'"{cell}" ({count})' for cell, count in counts.head(8).items())


@dataclass(frozen=True, eq=False)
class ClinicalData:
    """The columns of one or more clinical tables.

    Attributes
    ----------
    columns : list of ClinicalColumn
        In table order. Where tables share a column name, the earlier one takes precedence.
    """

    columns: list[ClinicalColumn]

    @cached_property
    def _columns_by_key(self) -> dict[str, list[ClinicalColumn]]:
        columns: dict[str, list[ClinicalColumn]] = {}
        for column in self.columns:
            columns.setdefault(column.key, []).append(column)
        return columns

    def find_column(self, name: str) -> ClinicalColumn | None:
        """Look up an optional column.

        Parameters
        ----------
        name : str
            A column name, or a default covariate, which also matches its first non-empty alias.

        Returns
        -------
        ClinicalColumn or None
            None if nothing matches.

        Raises
        ------
        InputError
            If one table has two different columns of that name.
        """
        matches = self._columns_by_key.get(normalize_header(name), [])
        exact_matches = [column for column in matches if column.name == name] or matches
        column = next((column for column in exact_matches if column.distinct_values), None)
        if column is None and name in COVARIATE_ALIASES:
            column = self._find_covariate_alias(name)
        if column is None:
            return next(iter(exact_matches), None)
        for other in matches:
            is_duplicate = other.table is column.table and other.name == column.name
            if is_duplicate and not other.cells.equals(column.cells):
                raise InputError(
                    f'{column.table.file_name} has two different columns named "{name}". '
                    "Rename one."
                )
        return column

    def _find_covariate_alias(self, role: str) -> ClinicalColumn | None:
        for column in filter(None, map(self.find_column, COVARIATE_ALIASES[role][1:])):
            if column.distinct_values:
                return column
        ranks = {
            column: rank
            for column in self.columns
            if (rank := rank_covariate_term(role, column.term)) is not None
            and column.distinct_values
        }
        return replace(min(ranks, key=ranks.__getitem__), assigned_role=role) if ranks else None

    def list_columns(self, name: str) -> list[ClinicalColumn]:
        """Look up a required column in every table that has it.

        Parameters
        ----------
        name : str
            Column name.

        Returns
        -------
        list of ClinicalColumn
            In table order.
        """
        first = self[name]
        others = self._columns_by_key[first.key]
        return [first, *(column for column in others if column.table is not first.table)]

    def __getitem__(self, name: str) -> ClinicalColumn:
        if column := self.find_column(name):
            return column
        files = " and ".join(dict.fromkeys(column.table.file_name for column in self.columns))
        names = {column.name for column in self.columns}
        raise InputError(f"{files}: {create_unknown_name_error('column', name, names)}")

    def find_default_covariates(self) -> list[str]:
        """Find the non-empty columns for age, sex, stage, grade and smoking.

        Returns
        -------
        list of str
            Each column's name as written, or the covariate's name if the column's is nonstandard.
        """
        names = []
        for role in COVARIATE_ALIASES:
            try:
                if (column := self.find_column(role)) and column.distinct_values:
                    names.append(column.assigned_role or column.name)
            except InputError:  # A repeated header, which the caller's lookup reports.
                names.append(role)
        return names

    def find_pooled_projects(self) -> ClinicalColumn | None:
        """Find GDC's ``project_id`` column if it holds several projects.

        Returns
        -------
        ClinicalColumn or None
            None if the column is absent or constant.
        """
        project = self.find_column("project_id") or self.find_column("project_id.project")
        return project if project and project.cells.nunique() > 1 else None
