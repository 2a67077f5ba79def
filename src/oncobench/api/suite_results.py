"""The results of a sweep over several datasets, as DataFrames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from oncobench.api.compare import select_suite_boards
from oncobench.api.results import Sweep
from oncobench.api.suite_boards import get_suite_name
from oncobench.errors import create_unknown_name_error
from oncobench.reporting.formatting import format_latex, format_value
from oncobench.reporting.terminal.suite import (
    build_suite_table,
    format_suite_heading,
    format_suite_notes,
)
from oncobench.stats.suite_comparison import compare_suite
from oncobench.storage import Board


@dataclass(frozen=True, repr=False)
class SuiteSweep:
    """The results that `sweep` returns for a suite or a list of datasets, and `open_suite`.

    ``results["tcga:cancer=LGG"]`` is the `Sweep` of one dataset.

    Parameters
    ----------
    name : str
        The suite's name.
    boards : sequence of Board
        One per dataset and task.
    failures : mapping of str to str, default={}
        The error of each dataset that could not be swept.
    registry : sequence of str or Path, default=()
        Additional plugin directories, used to reload a dataset.
    """

    name: str
    boards: Sequence[Board]
    failures: Mapping[str, str] = field(default_factory=dict)
    registry: Sequence[str | Path] = ()

    @property
    def datasets(self) -> list[str]:
        """The names of the datasets that have results."""
        return list(dict.fromkeys(board.info.dataset for board in self.boards))

    @property
    def summary(self) -> pd.DataFrame:
        """One row per candidate, best first, with its statistics across cohorts."""
        return pd.DataFrame([row for table in compare_suite(self.boards) for row in table.rows])

    @property
    def scores(self) -> pd.DataFrame:
        """One row per candidate and cohort: its score, and its gain over the clinical model."""
        return pd.DataFrame(
            {"name": name, **result}
            for table in compare_suite(self.boards)
            for name, results in table.cohort_results.items()
            for result in results
        )

    @property
    def pairwise_tests(self) -> pd.DataFrame:
        """One row per pair of ranked candidates, with Wilcoxon's p-value and Holm's correction."""
        return pd.DataFrame(
            {"task": table.task, **test}
            for table in compare_suite(self.boards)
            for test in table.pairwise_tests
        )

    @property
    def verdict(self) -> pd.DataFrame:
        """One row per dataset and task, as in `Sweep.verdict`."""
        table = Sweep(self.boards).verdict
        names = [board.info.dataset for board in self.boards]
        return table.assign(dataset=names)[list(dict.fromkeys(["dataset", *table]))]

    def to_latex(self) -> str:
        """Format the summary as LaTeX, for the booktabs package.

        Returns
        -------
        str
            One ``tabular`` per metric.
        """
        return "\n".join(format_latex(build_suite_table(t)) for t in compare_suite(self.boards))

    def report(self, out: str | Path | None = None, *, against: str | None = None) -> Path:
        """Write the HTML report, as ``oncobench report --suite`` does.

        Parameters
        ----------
        out : str or Path, optional
            The HTML file. Defaults to ``NAME-suite-report.html``.
        against : str, optional
            The candidate that gains are measured over. Defaults to the clinical comparator.

        Returns
        -------
        Path
            The HTML file.
        """
        from oncobench.api.report import write_suite_report

        return write_suite_report(self.name, self.boards, out, against=against)

    def __getitem__(self, dataset: str) -> Sweep:
        boards = [b for b in self.boards if dataset in (b.info.dataset, b.latest_sweep.source)]
        if not boards:
            raise create_unknown_name_error("dataset", str(dataset), self.datasets)
        return Sweep(boards, registry=self.registry)

    def __repr__(self) -> str:
        lines = []
        for comparison in compare_suite(self.boards):
            table = pd.DataFrame(build_suite_table(comparison), dtype=object).map(format_value)
            lines += [format_suite_heading(self.name, comparison), table.to_string(index=False)]
            lines += [*format_suite_notes(comparison), ""]
        return "\n".join([*lines, *(f"{k} failed: {v}" for k, v in self.failures.items())])


def open_suite(
    suite: str | Path,
    workspace: str | Path = "mlruns",
    *,
    task: str | Sequence[str] | None = None,
    registry: Sequence[str | Path] = (),
) -> SuiteSweep:
    """Open the stored results of a suite's datasets, without computing or writing anything.

    Parameters
    ----------
    suite : str or Path
        A suite's name or TOML file.
    workspace : str or Path, default="mlruns"
        The workspace directory.
    task : str or sequence of str, optional
        Defaults to every swept task.
    registry : sequence of str or Path, default=()
        Additional plugin directories.

    Returns
    -------
    SuiteSweep
        The latest board of each dataset and task.

    Raises
    ------
    OncobenchError
        If the suite is unknown, or the workspace has no results for it.
    """
    boards = select_suite_boards(workspace, suite, task=task, registry=registry)
    return SuiteSweep(get_suite_name(suite), boards, registry=registry)
