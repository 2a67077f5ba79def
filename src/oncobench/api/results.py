"""The results of sweeps, as DataFrames and figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from oncobench.api.splits import create_split_table
from oncobench.cohort import Cohort
from oncobench.errors import InputError, create_unknown_name_error
from oncobench.reporting.terminal.leaderboard import format_board_heading, format_board_warnings
from oncobench.reporting.terminal.verdict import build_verdict_row, format_verdict
from oncobench.stats.genes import create_gene_table, has_selection
from oncobench.stats.predictions import create_prediction_table, create_trial_table
from oncobench.storage import Board, Workspace
from oncobench.storage.candidate import CandidateRecord

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SUMMARY_COLUMNS = ["featurizer", "selector", "model", "status", "score", "low", "high"]


@dataclass(frozen=True, repr=False)
class Sweep:
    """The results that `sweep` and `open_workspace` return.

    They include the candidates that earlier sweeps scored on the same data, folds and metric.

    Parameters
    ----------
    boards : sequence of Board
        One per task.
    cohort : Cohort, optional
        The data, for the report's oncoprint. By default it is reloaded from the sweep's source.
    registry : sequence of str or Path, default=()
        Additional plugin directories, used to reload the data.
    """

    boards: Sequence[Board]
    cohort: Cohort | None = None
    registry: Sequence[str | Path] = ()

    @property
    def leaderboard(self) -> pd.DataFrame:
        """One row per task and candidate, best first, with every metric."""
        rows = [row for board in self.boards for row in board.get_leaderboard_rows()]
        return pd.DataFrame(rows, columns=None if rows else ["task", *_SUMMARY_COLUMNS])

    @property
    def verdict(self) -> pd.DataFrame:
        """One row per task: the gain over the clinical model, and the bias-corrected top score."""
        return pd.DataFrame([build_verdict_row(board) for board in self.boards])

    def predictions(self, task: str | None = None, **filters: str) -> pd.DataFrame:
        """Return the out-of-fold predictions of the best matching candidate.

        Parameters
        ----------
        task : str, optional
            Required if there are several tasks.
        **filters : str
            The candidate's ``featurizer``, ``selector`` or ``model``, with or without options.

        Returns
        -------
        DataFrame
            One row per patient and repeat, with the outcome.
        """
        return create_prediction_table(self._get_board(task), self._find_records(task, filters)[0])

    def genes(self, task: str | None = None, **filters: str) -> pd.DataFrame:
        """Return the gene selection frequencies of the best matching candidate that selects genes.

        Parameters
        ----------
        task : str, optional
            Required if there are several tasks.
        **filters : str
            The candidate's ``featurizer``, ``selector`` or ``model``, with or without options.

        Returns
        -------
        DataFrame
            The number of outer folds that selected each gene, its direction and its carriers.
        """
        for record in filter(has_selection, self._find_records(task, filters)):
            return create_gene_table(record)
        raise InputError(f"No candidate that matches {filters} selects genes. See `leaderboard`.")

    def trials(self, task: str | None = None, **filters: str) -> pd.DataFrame:
        """Return the Optuna trials of the best matching candidate.

        Parameters
        ----------
        task : str, optional
            Required if there are several tasks.
        **filters : str
            The candidate's ``featurizer``, ``selector`` or ``model``, with or without options.

        Returns
        -------
        DataFrame
            One row per outer fold and trial.
        """
        return pd.DataFrame(create_trial_table(self._find_records(task, filters)[0]))

    def splits(self, task: str | None = None) -> pd.DataFrame:
        """Return the outer folds, in the form that the ``splits`` argument of `sweep` accepts.

        Parameters
        ----------
        task : str, optional
            Required if there are several tasks.

        Returns
        -------
        DataFrame
            One row per patient and repeat, with the columns "patient", "fold" and "repeat".
        """
        return create_split_table(self._get_board(task))

    def plot(self, task: str | None = None, **filters: str) -> "Figure":  # noqa: UP037
        """Plot the score and 95% interval of every matching candidate.

        Parameters
        ----------
        task : str, optional
            Required if there are several tasks.
        **filters : str
            The candidates' ``featurizer``, ``selector`` or ``model``, with or without options.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from oncobench.reporting.figures.intervals import plot_intervals

        records = self._find_records(task, filters)
        points = [record.summary.to_json() | {"label": record.name} for record in records]
        return plot_intervals(points, self._get_board(task).info.metric_title)

    def report(self, out: str | Path | None = None) -> Path:
        """Write the HTML report, as ``oncobench report`` does.

        Parameters
        ----------
        out : str or Path, optional
            The HTML file. Defaults to ``DATASET-report.html``.

        Returns
        -------
        Path
            The HTML file.
        """
        from oncobench.api.report import write_report

        return write_report(self.boards, out, cohort=self.cohort, registry=self.registry)

    def __repr__(self) -> str:
        lines = []
        for board in self.boards:
            columns = [*_SUMMARY_COLUMNS, *board.list_varying_budgets()]
            table = pd.DataFrame(board.get_leaderboard_rows(), columns=columns).round(3)
            lines += [format_board_heading(board), table.to_string(index=False)]
            lines += [*format_board_warnings(board), *format_verdict(board), ""]
        return "\n".join(lines)

    def _get_board(self, task: str | None) -> Board:
        boards = {board.info.task: board for board in self.boards}
        if task is None and len(boards) > 1:
            raise InputError(f"Choose one task with task=: {', '.join(boards)}.")
        if task is not None and task not in boards:
            raise create_unknown_name_error("task", task, boards)
        return boards[task] if task else self.boards[0]

    def _find_records(self, task: str | None, filters: dict[str, str]) -> list[CandidateRecord]:
        if records := self._get_board(task).list_scored_records(**filters):
            return records
        raise InputError(f"No scored candidate matches {filters}. See `leaderboard`.")


def open_workspace(
    path: str | Path = "mlruns",
    *,
    dataset: str | Path | None = None,
    task: str | None = None,
    board: str | None = None,
    registry: Sequence[str | Path] = (),
) -> Sweep:
    """Open the stored results of earlier sweeps, without computing or writing anything.

    Parameters
    ----------
    path : str or Path, default="mlruns"
        The workspace directory.
    dataset : str or Path, optional
        The dataset's name or file. Defaults to the most recently swept one.
    task : str, optional
        Defaults to every swept task of the dataset.
    board : str, optional
        A board id or a unique prefix of one, instead of the latest board of each task.
    registry : sequence of str or Path, default=()
        Additional plugin directories, which `Sweep.report` needs to reload a plugin's dataset.

    Returns
    -------
    Sweep
        The boards that ``oncobench leaderboard`` prints for the same arguments.

    Raises
    ------
    OncobenchError
        If the workspace has no matching results.
    """
    boards = Workspace.open(path).get_latest_boards(
        None if dataset is None else str(dataset), task, board
    )
    return Sweep(boards, registry=registry)
