"""The figure that compares a candidate's out-of-fold labels with the outcomes."""

from matplotlib.figure import Figure

from oncobench.reporting.figures.confusion import plot_confusion_matrix
from oncobench.reporting.figures.kaplan_meier import plot_kaplan_meier
from oncobench.reporting.figures.style import BLUE, ORANGE, VERMILION
from oncobench.stats.predictions import compute_confusion_matrix, get_out_of_fold_labels
from oncobench.storage import Board, CandidateRecord
from oncobench.tasks.survival import RISK_GROUPS


def plot_predictions(board: Board, record: CandidateRecord, *, title: str = "") -> Figure:
    """Plot the figure that the task kind names as its `outcome_figure`.

    Parameters
    ----------
    board : Board
        The board.
    record : CandidateRecord
        A scored candidate of `board`. Only its first repeat is used.
    title : str, default=""
        Figure title.

    Returns
    -------
    Figure
        A confusion matrix, or Kaplan–Meier curves by risk tertile.
    """
    return _PLOTTERS[board.info.task_kind.outcome_figure](board, record, title)


def _plot_predicted_classes(board: Board, record: CandidateRecord, title: str) -> Figure:
    counts = compute_confusion_matrix(board, record)
    return plot_confusion_matrix(counts, board.info.task_settings.classes, title=title)


def _plot_risk_tertiles(board: Board, record: CandidateRecord, title: str) -> Figure:
    return plot_kaplan_meier(
        board.problem.y["time"],
        board.problem.y["event"],
        get_out_of_fold_labels(board, record),
        [f"{name} risk" for name in RISK_GROUPS],
        unit=board.info.task_settings.unit,
        title=title,
        colors=(BLUE, ORANGE, VERMILION),
    )


_PLOTTERS = {"confusion-matrix": _plot_predicted_classes, "kaplan-meier": _plot_risk_tertiles}
