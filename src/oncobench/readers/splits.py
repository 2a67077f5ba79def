"""Reading of fixed outer folds: a table of patients, folds and repeats."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from oncobench.errors import InputError
from oncobench.readers.clinical.samples import SampleIndex
from oncobench.readers.clinical.vocabulary import PATIENT_ID_KEYS, SAMPLE_ID_KEYS
from oncobench.readers.tabular.cells import MISSING_MARKERS, create_cell_error, format_examples
from oncobench.readers.tabular.tables import TextTable, insert_index_columns, read_table

type SplitsSource = str | Path | pd.DataFrame | Mapping[str, Sequence[Any]]

_FOLD_KEYS = ("fold", "folds", "fold_id", "outer_fold", "test_fold", "cv_fold", "split")
_REPEAT_KEYS = ("repeat", "repeats", "repeat_id", "repetition", "rep")
# The labels of a single holdout split, and scikit-learn's -1 for "never tested".
_NON_FOLD_LABEL = r"train(ing)?|test(ing)?|val(id(ation)?)?|holdout|-\d+"


def read_splits(
    source: SplitsSource, patients: pd.Index, *, ignore_unknown: bool = False
) -> pd.DataFrame:
    """Read and validate a table of test folds.

    Parameters
    ----------
    source : str, Path, DataFrame or mapping of columns
        A table with the columns ``patient``, ``fold`` and optionally ``repeat``. Folds and repeats
        are numbers or names. A row without a fold is ignored.
    patients : Index
        The cohort's patient ids.
    ignore_unknown : bool, default=False
        Whether rows of other patients are ignored, provided that some row matches `patients`.

    Returns
    -------
    DataFrame
        With the columns "patient", "fold" and "repeat". The last two count from 0, in the natural
        order of their labels.

    Raises
    ------
    InputError
        If a column is absent, a cell is invalid, a patient is unknown or occurs twice in a repeat,
        or the repeats do not all have the same number of folds, which must be at least 2.
    """
    table = _load_table(source)
    ids = table.find_column("patient", *PATIENT_ID_KEYS, *SAMPLE_ID_KEYS)
    if ids is None:
        ids = table.get_column("" if table.header[:1] == [""] else "patient")
    folds = _parse_labels(table.get_column(*_FOLD_KEYS)).dropna()
    for row, label in folds[folds.str.fullmatch(_NON_FOLD_LABEL)].items():
        problem = f'"{label}" is not a fold. Give each patient the fold in which they are tested.'
        raise create_cell_error(table.file_name, row, str(folds.name), problem)
    repeats = table.find_column(*_REPEAT_KEYS)
    repeats = pd.Series("0", ids.index) if repeats is None else _parse_labels(repeats)
    ids, repeats = ids[folds.index], repeats[folds.index]
    for column in (ids, repeats):
        for row in column.index[column.isna() | (column == "")]:
            raise create_cell_error(table.file_name, row, str(column.name), "it has no value.")
    ids = _match_patients(ids, patients, table.file_name, ignore_unknown=ignore_unknown)
    folds, repeats = folds[ids.index], repeats[ids.index]
    n_folds = folds.groupby(repeats).nunique()
    if n_folds.nunique() != 1 or n_folds.min() < 2:
        raise InputError(
            f"{table.file_name}: every repeat needs the same number of folds, and at least 2; got "
            f"{', '.join(map(str, n_folds)) or 0}."
        )
    splits = pd.DataFrame(
        {
            "patient": ids,
            "fold": folds.groupby(repeats).transform(_rank_labels).astype(int),
            "repeat": _rank_labels(repeats),
        }
    )
    _check_unique_patients(splits, table.file_name)
    return splits.reset_index(drop=True)


def _load_table(source: SplitsSource) -> TextTable:
    if isinstance(source, str | Path):
        return read_table(Path(source).expanduser())
    if not isinstance(source, pd.DataFrame | Mapping):
        raise InputError(f"splits must be a path or a DataFrame, got {type(source).__name__}.")
    return TextTable.from_frame(insert_index_columns(pd.DataFrame(source)), "splits")


def _parse_labels(cells: pd.Series[str]) -> pd.Series[Any]:
    """Give "1", "01" and "1.0" one spelling, and replace missing-value markers with NaN."""
    labels = cells.str.casefold().str.replace(r"^(-?)0*(\d+)([.,]0+)?$", r"\1\2", regex=True)
    return labels.mask(labels.isin(MISSING_MARKERS))


def _rank_labels(labels: pd.Series[str]) -> pd.Series[int]:
    """Number the labels from 0, with "fold2" before "fold10"."""
    order = sorted(
        set(labels), key=lambda text: (re.sub(r"\d+", lambda m: m[0].zfill(20), text), text)
    )
    return labels.map({label: rank for rank, label in enumerate(order)})


def _match_patients(
    ids: pd.Series[str], patients: pd.Index, file_name: str, *, ignore_unknown: bool
) -> pd.Series[str]:
    sample_index, known = SampleIndex(), set(patients)
    sample_index.add_patients(patients)

    def match_id(name: str) -> str:
        # An exported id such as "-1" has an apostrophe, so that no spreadsheet evaluates it.
        return name if name in known else sample_index.resolve_id(name.removeprefix("'")).patient

    matched = ids.map(match_id)
    is_known = matched.isin(known)
    if ignore_unknown and is_known.any():
        return matched[is_known]
    if len(unknown := ids[~is_known].drop_duplicates()):
        hint = sample_index.format_near_match_hint(unknown) or (
            f"Correct or remove their rows. The cohort has {format_examples(patients, 3)}."
        )
        raise InputError(
            f"{file_name}: {len(unknown)} of its ids, from row {unknown.index[0]}, are not "
            f"patients of the cohort: {format_examples(unknown)}. {hint}"
        )
    return matched


def _check_unique_patients(splits: pd.DataFrame, file_name: str) -> None:
    repeated = splits[splits.duplicated(["patient", "repeat"], keep=False)]
    for _, rows in repeated.groupby(["patient", "repeat"], sort=False):
        raise InputError(
            f"{file_name} lists {format_examples(repeated['patient'].unique())} more than once in "
            f"a repeat, first in rows {rows.index[0]} and {rows.index[1]}. Keep only each "
            "patient's test fold, and number repeated splits in the column `repeat`."
        )
