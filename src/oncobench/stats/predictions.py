"""Tables of a candidate's out-of-fold predictions and tuning trials."""

import numpy as np
import pandas as pd

from oncobench.arrays import Array
from oncobench.serialization import JsonObject
from oncobench.storage import Board, CandidateRecord


def create_prediction_table(board: Board, record: CandidateRecord) -> pd.DataFrame:
    """Tabulate a candidate's out-of-fold predictions.

    Parameters
    ----------
    board : Board
        The board.
    record : CandidateRecord
        A candidate whose status is "ok".

    Returns
    -------
    DataFrame
        One row per patient and repeat: "patient", "repeat", "fold", outcome and prediction.
    """
    problem, parts = board.problem, []
    outcome = problem.task.decode(problem.y)
    for fold, result in zip(problem.folds, record.folds, strict=True):
        assert result.prediction is not None
        parts.append(
            {
                "patient": problem.patients.to_numpy()[fold.test],
                "repeat": np.full(len(fold.test), fold.repeat),
                "fold": np.full(len(fold.test), fold.index),
                **{name: values[fold.test] for name, values in outcome.items()},
                **problem.task.to_prediction_columns(result.prediction),
            }
        )
    # Survival curves can be missing from some folds only.
    common_columns = [name for name in parts[0] if all(name in part for part in parts)]
    return pd.DataFrame(
        {name: np.concatenate([part[name] for part in parts]) for name in common_columns}
    )


def get_out_of_fold_labels(board: Board, record: CandidateRecord, repeat: int = 0) -> Array:
    """Get each patient's predicted class or risk tertile in one repeat.

    Parameters
    ----------
    board : Board
        The board.
    record : CandidateRecord
        A candidate whose status is "ok".
    repeat : int, default=0
        The repetition.

    Returns
    -------
    ndarray of int, shape (n_patients,)
    """
    labels = np.empty(len(board.problem.patients), np.intp)
    for fold, result in zip(board.problem.folds, record.folds, strict=True):
        if fold.repeat == repeat:
            assert result.prediction is not None
            labels[fold.test] = result.prediction.label
    return labels


def compute_confusion_matrix(board: Board, record: CandidateRecord, repeat: int = 0) -> Array:
    """Count true against predicted classes in one repeat.

    Parameters
    ----------
    board : Board
        A classification board.
    record : CandidateRecord
        A candidate whose status is "ok".
    repeat : int, default=0
        The repetition.

    Returns
    -------
    ndarray of int, shape (n_classes, n_classes)
        Rows are true classes.
    """
    n_classes = len(board.info.task_settings.classes)
    cells = board.problem.y * n_classes + get_out_of_fold_labels(board, record, repeat)
    return np.bincount(cells, minlength=n_classes * n_classes).reshape(n_classes, n_classes)


def create_trial_table(record: CandidateRecord) -> list[JsonObject]:
    """Tabulate the tuning trials of every fold.

    Parameters
    ----------
    record : CandidateRecord
        A finished candidate of any status.

    Returns
    -------
    list of dict
        One row per trial, with a "params.NAME" key for each parameter.
    """
    trials = [(result, trial) for result in record.folds for trial in result.trials]
    names = sorted({name for _, trial in trials for name in trial.params})
    return [
        {
            "repeat": result.repeat,
            "fold": result.fold,
            "trial": trial.number,
            "value": trial.value,
            "chosen": not trial.error and trial.params == result.params,
            **{f"params.{name}": trial.params.get(name) for name in names},
            "error": trial.error,
        }
        for result, trial in trials
    ]
