"""A board: results that share data, patients, task, folds and metric, and so can be ranked."""

import contextlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from oncobench.errors import CorruptFileError, WorkspaceError
from oncobench.serialization import JsonObject, JsonRecord
from oncobench.storage.candidate import CandidateRecord, find_candidate_records
from oncobench.storage.files import read_json, read_record, write_json
from oncobench.storage.schema import BoardInfo, ScoreSummary, SweepInfo

if TYPE_CHECKING:
    import pandas as pd

    from oncobench.cohort import Dataset
    from oncobench.tasks import Problem

_SWEEP_FILE = "sweep.json"


@dataclass(frozen=True)
class Board:
    """One board's directory in a workspace. Files are read on first use.

    Parameters
    ----------
    directory : Path
        The directory, whose name is the board id.
    """

    directory: Path

    @property
    def id(self) -> str:
        """The digest of everything that the board's results share."""
        return self.directory.name

    @cached_property
    def info(self) -> BoardInfo:
        """The dataset, task, metric and cross-validation design."""
        return read_record(self.directory / "board.json", BoardInfo.from_json)

    @property
    def latest_sweep(self) -> SweepInfo:
        """The latest sweep. It is not cached, because a running sweep replaces it."""
        return read_record(self.directory / _SWEEP_FILE, SweepInfo.from_json)

    @property
    def title(self) -> str:
        """The names of the dataset and the task."""
        return f"{self.info.dataset} / {self.info.task}"

    @cached_property
    def problem(self) -> Problem:
        """The patients, their outcomes and the outer folds."""
        from oncobench.storage.board_files import read_problem

        return read_problem(self.directory, self.info)

    @cached_property
    def covariates(self) -> pd.DataFrame:
        """The clinical table in the order of `problem.patients`, including withheld columns."""
        from oncobench.storage.board_files import read_covariates

        return read_covariates(self.directory)

    def get_record(self, key: str) -> CandidateRecord:
        """Get a candidate's record, which need not exist yet.

        Parameters
        ----------
        key : str
            The candidate's cache key.

        Returns
        -------
        CandidateRecord
        """
        return CandidateRecord(self.directory / key)

    def list_records(self) -> list[CandidateRecord]:
        """List all finished records, including superseded ones.

        Returns
        -------
        list of CandidateRecord
            Least recently used first.
        """
        records = find_candidate_records(self.directory)
        return sorted(records, key=lambda record: (record.summary.last_used_time, record.key))

    def list_current_records(self) -> list[CandidateRecord]:
        """List each candidate's newest record.

        Returns
        -------
        list of CandidateRecord
            Best first. Records without a score come last.
        """

        def get_sort_key(record: CandidateRecord) -> tuple[bool, float, str]:
            score = record.summary.score
            return score is None, -self.info.metric_sign * (score or 0), record.name

        newest_records = {record.name: record for record in self.list_records()}
        return sorted(newest_records.values(), key=get_sort_key)

    def list_leaderboard_records(self) -> list[CandidateRecord]:
        """List the current records that the leaderboard shows.

        Returns
        -------
        list of CandidateRecord
            Best first. Excludes unlisted and skipped candidates, and those with a broken plugin.
        """
        broken = {(p.kind, p.name.partition(":")[0]) for p in self.latest_sweep.broken_plugins}
        return [
            record
            for record in self.list_current_records()
            if record.summary.is_listed
            and record.summary.status != "skipped"
            and not any((step.kind, step.plugin) in broken for step in record.config.steps)
        ]

    def list_scored_records(
        self, featurizer: str | None = None, selector: str | None = None, model: str | None = None
    ) -> list[CandidateRecord]:
        """List the leaderboard's records that have a score.

        Parameters
        ----------
        featurizer, selector, model : str, optional
            Required component names, with or without their options.

        Returns
        -------
        list of CandidateRecord
            Best first.
        """
        requested_names = {"featurizer": featurizer, "selector": selector, "model": model}
        records = [r for r in self.list_leaderboard_records() if r.summary.status == "ok"]
        for kind, name in requested_names.items():
            if name is not None:
                exact_matches = [r for r in records if r.config.components[kind] == name]
                records = exact_matches or [
                    r for r in records if re.sub(r":[^+/]*", "", r.config.components[kind]) == name
                ]
        return records

    def count_unfinished(self) -> int:
        """Count the latest sweep's candidates that still lack a fold.

        Returns
        -------
        int
        """
        return sum(not self.get_record(key).is_finished for key in self.latest_sweep.planned_keys)

    def get_skip_reasons(self) -> dict[str, str]:
        """Get the reason why each unsupported combination was skipped.

        Returns
        -------
        dict of str to str
        """
        return self.latest_sweep.skipped | {
            record.name: record.summary.error or ""
            for record in self.list_current_records()
            if record.summary.status == "skipped"
        }

    def get_leaderboard_rows(self) -> list[JsonObject]:
        """Get the leaderboard, with a failed row for each broken plugin.

        Returns
        -------
        list of dict
            The rows of ``oncobench leaderboard --format json``.
        """
        rows = [
            self._create_row(record.config.components, record.summary)
            | record.config.tuning.to_json()
            for record in self.list_leaderboard_records()
        ]
        for plugin in self.latest_sweep.broken_plugins:
            failure = ScoreSummary(status="failed", error=plugin.error)
            row = self._create_row({plugin.kind: plugin.name}, failure)
            rows.append(row | dict.fromkeys(("seconds", "failed_trials", "trials", "max_genes")))
        return rows

    def list_varying_budgets(self) -> list[str]:
        """List the tuning budgets that differ between the leaderboard's rows.

        Returns
        -------
        list of str
            A subset of "trials" and "max_genes". The latter applies to omics rows only.
        """
        configs = [record.config for record in self.list_leaderboard_records()]
        values: dict[str, set[int | None]] = {
            "trials": {config.tuning.n_trials for config in configs},
            "max_genes": {config.tuning.max_genes for config in configs if config.uses_omics},
        }
        return [name for name, distinct in values.items() if len(distinct) > 1]

    def list_similar_boards(self) -> list[Board]:
        """List the other readable boards that may have the same folds.

        Returns
        -------
        list of Board
            Boards that differ in, for example, the metric, horizon or covariates.
        """

        def get_design(info: BoardInfo) -> object:
            return info.task, info.stratum_counts, info.cv

        boards = []
        for other in find_boards(self.directory.parent):
            with contextlib.suppress(CorruptFileError):
                if other != self and get_design(other.info) == get_design(self.info):
                    other.list_records()  # Raises if a summary is corrupt.
                    boards.append(other)
        return boards

    def write_problem(self, dataset: Dataset, task_name: str, problem: Problem) -> None:
        """Write the board's description, patients and covariates.

        Parameters
        ----------
        dataset : Dataset
            The dataset.
        task_name : str
            Key of the cohort's outcomes.
        problem : Problem
            The task's patients and folds.
        """
        from oncobench.storage.board_files import write_board

        write_board(self.directory, dataset, task_name, problem)

    def write_sweep(self, sweep: SweepInfo) -> None:
        """Replace the record of the latest sweep.

        Parameters
        ----------
        sweep : SweepInfo
            The sweep that is starting.
        """
        write_json(self.directory / _SWEEP_FILE, sweep)

    def read_cached[R: JsonRecord](self, name: str, key: str, record_class: type[R]) -> R | None:
        """Read a derived result that `write_cached` stored.

        Parameters
        ----------
        name : str
            The result's name.
        key : str
            Digest of the result's inputs.
        record_class : type
            A `JsonRecord` subclass.

        Returns
        -------
        JsonRecord or None
            None if the result is missing, corrupt or has another key.
        """
        with contextlib.suppress(WorkspaceError, KeyError, TypeError):
            if (data := read_json(self.directory / f"{name}.json"))["key"] == key:
                return record_class.from_json(data[name])
        return None

    def write_cached(self, name: str, key: str, record: JsonRecord) -> None:
        """Cache a derived result, unless the workspace is read-only.

        Parameters
        ----------
        name : str
            The result's name.
        key : str
            Digest of the result's inputs.
        record : JsonRecord
            The result.
        """
        with contextlib.suppress(WorkspaceError):
            write_json(self.directory / f"{name}.json", {"key": key, name: record})

    def _create_row(self, components: dict[str, str], summary: ScoreSummary) -> JsonObject:
        return {
            "task": self.info.task,
            **{kind: components.get(kind, "") for kind in ("featurizer", "selector", "model")},
            "status": summary.status,
            "metric": self.info.metric,
            "score": summary.score,
            "low": summary.low,
            "high": summary.high,
            **{name: summary.metrics.get(name) for name in self.info.metric_names},
            "seconds": summary.seconds,
            "failed_trials": summary.n_failed_trials,
            "error": summary.error,
            "board": self.id,
        }


def find_boards(directory: Path) -> list[Board]:
    """Find the boards that have been swept.

    Parameters
    ----------
    directory : Path
        The parent of the boards' directories.

    Returns
    -------
    list of Board
        Sorted by id.
    """
    return [Board(path.parent) for path in sorted(directory.glob(f"*/{_SWEEP_FILE}"))]
