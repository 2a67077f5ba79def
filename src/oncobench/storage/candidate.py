"""The stored results of one version of one candidate."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from oncobench.errors import CorruptFileError
from oncobench.storage.files import read_record, write_json
from oncobench.storage.schema import CandidateConfig, CandidateSummary

if TYPE_CHECKING:
    from oncobench.storage.fold import FoldResult


@dataclass(frozen=True)
class CandidateRecord:
    """One candidate's directory in a board. Files are read on first use.

    Parameters
    ----------
    directory : Path
        The directory, whose name is the candidate's cache key.
    """

    directory: Path

    @property
    def key(self) -> str:
        """The digest of everything that the results depend on."""
        return self.directory.name

    @cached_property
    def config(self) -> CandidateConfig:
        """The plugins, tuning budget and code versions."""
        return read_record(self.directory / "candidate.json", CandidateConfig.from_json)

    @property
    def name(self) -> str:
        """The name, such as "mutated > anova > svm"."""
        return self.config.name

    @cached_property
    def summary(self) -> CandidateSummary:
        """The cross-validated result. It exists only if `is_finished`."""
        return read_record(self.directory / "summary.json", CandidateSummary.from_json)

    @property
    def is_finished(self) -> bool:
        """Whether every fold has a result."""
        return (self.directory / "summary.json").exists()

    @cached_property
    def folds(self) -> list[FoldResult]:
        """Every fold's result, in the order of the board's folds."""
        return [self.read_fold(*fold_id) for fold_id in self.config.fold_ids]

    def read_fold(self, repeat: int, fold: int) -> FoldResult:
        """Read one fold's result.

        Parameters
        ----------
        repeat, fold : int
            The repetition, and the outer fold's index within it.

        Returns
        -------
        FoldResult

        Raises
        ------
        CorruptFileError
            If the file is missing or invalid.
        """
        from oncobench.storage.fold import FoldResult

        return read_record(self.get_fold_path(repeat, fold), FoldResult.from_json)

    def read_reusable_fold(self, repeat: int, fold: int) -> FoldResult | None:
        """Read one fold's result, unless it must be computed again.

        Parameters
        ----------
        repeat, fold : int
            The repetition, and the outer fold's index within it.

        Returns
        -------
        FoldResult or None
            None if the file is missing or corrupt, or records a failure, which may be transient.
        """
        try:
            result = self.read_fold(repeat, fold)
        except CorruptFileError:
            return None
        return None if result.status == "failed" else result

    def write_config(self, config: CandidateConfig) -> None:
        """Write candidate.json.

        Parameters
        ----------
        config : CandidateConfig
            The configuration.
        """
        write_json(self.directory / "candidate.json", config)

    def write_fold(self, result: FoldResult) -> None:
        """Write one fold's file.

        Parameters
        ----------
        result : FoldResult
            The result.
        """
        write_json(self.get_fold_path(result.repeat, result.fold), result)

    def write_summary(self, summary: CandidateSummary) -> None:
        """Write summary.json, which marks the record as finished.

        Parameters
        ----------
        summary : CandidateSummary
            The summary.
        """
        write_json(self.directory / "summary.json", summary)
        self.__dict__.pop("summary", None)

    def get_fold_path(self, repeat: int, fold: int) -> Path:
        """Get the path of one fold's file, which need not exist.

        Parameters
        ----------
        repeat, fold : int
            The repetition, and the outer fold's index within it.

        Returns
        -------
        Path
        """
        return self.directory / f"fold-{repeat}-{fold}.json"


def find_candidate_records(directory: Path) -> list[CandidateRecord]:
    """Find a board's finished records.

    Parameters
    ----------
    directory : Path
        The board's directory.

    Returns
    -------
    list of CandidateRecord
        In arbitrary order.
    """
    return [CandidateRecord(path.parent) for path in directory.glob("*/summary.json")]
