"""The choice between drawn and fixed outer folds, and the export of a board's folds."""

from pathlib import Path

import pandas as pd

from oncobench.cohort import Dataset
from oncobench.errors import InputError
from oncobench.readers.splits import SplitsSource, read_splits
from oncobench.storage import Board
from oncobench.tasks.config import CVConfig

NO_SPLITS = "none"


def resolve_splits(
    source: SplitsSource | None, dataset: Dataset, cv: CVConfig, *, ignore_unknown: bool = False
) -> pd.DataFrame | None:
    """Read the fixed splits that a sweep uses.

    Parameters
    ----------
    source : str, Path, DataFrame, mapping or None
        The ``splits`` option. None selects the dataset's own, and "none" selects no splits.
    dataset : Dataset
    cv : CVConfig
        The requested fold counts.
    ignore_unknown : bool, default=False
        Whether the table may also list the patients of other cohorts.

    Returns
    -------
    DataFrame or None
        As from `read_splits`. None if the folds are to be drawn.

    Raises
    ------
    InputError
        If the table is invalid, or `cv` requests other counts than its own and the defaults.
    """
    if source is None:
        source = dataset.splits
    if source is None or (isinstance(source, str) and source.lower() == NO_SPLITS):
        return None
    splits = read_splits(source, dataset.cohort.patients, ignore_unknown=ignore_unknown)
    for name, column in (("outer", "fold"), ("repeats", "repeat")):
        requested, fixed = getattr(cv, name), splits[column].nunique()
        if requested not in (fixed, getattr(CVConfig, name)):
            raise InputError(
                f"{name}={requested} contradicts the fixed splits of {dataset.name}, which have "
                f'{name}={fixed}. Omit {name}, or draw new folds with splits="{NO_SPLITS}" '
                f"(--splits {NO_SPLITS})."
            )
    return splits


def resolve_splits_path(value: object, config_path: Path) -> object:
    """Interpret the ``splits`` key of a configuration file.

    Parameters
    ----------
    value : object
        The key's value, or None if it is absent.
    config_path : Path
        The file.

    Returns
    -------
    object
        A path is made relative to the file's directory. Other values are unchanged.
    """
    is_path = isinstance(value, str) and value.lower() != NO_SPLITS
    return config_path.parent / Path(str(value)).expanduser() if is_path else value


def create_split_table(board: Board) -> pd.DataFrame:
    """Tabulate a board's outer folds in the form that the ``splits`` option reads.

    Parameters
    ----------
    board : Board

    Returns
    -------
    DataFrame
        The columns "patient", "fold" and "repeat", numbered as in the table of predictions.
    """
    patients = board.problem.patients
    table = pd.concat(
        pd.DataFrame({"patient": patients[fold.test], "fold": fold.index, "repeat": fold.repeat})
        for fold in board.problem.folds
    )
    return table.sort_values(["repeat", "patient"], ignore_index=True)
