"""The nested score as a function of gene panel size, compared with random panels."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from oncobench.cohort import Cohort, Columns
from oncobench.engine.cross_validation import Evaluation, cross_validate
from oncobench.engine.executors import Executor
from oncobench.errors import CorruptFileError, InputError, PluginError
from oncobench.pipeline.config import TuningConfig
from oncobench.plugins.candidate import Candidate
from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.plugins.decorators import PluginFactory
from oncobench.plugins.plugin import Plugin
from oncobench.serialization import JsonObject
from oncobench.stats.intervals import compute_mean_score
from oncobench.stats.summary import Summarizer
from oncobench.storage import Board, CandidateRecord
from oncobench.storage.files import compute_digest, read_json, write_json
from oncobench.storage.fold import FoldResult
from oncobench.tasks import Problem

_CURVE_FILE_NAME = "panel-curve.json"


@dataclass
class RandomPanel:
    """A selector that ranks columns by a hash of their names, so all folds get the same panel.

    Parameters
    ----------
    k : int
        Number of columns to keep.
    hash_key : str
        Up to 16 characters that determine the panel.
    """

    k: int
    hash_key: str

    def fit(self, X: object, y: object, columns: Columns) -> Self:
        """Set `order_`, ignoring the data.

        Parameters
        ----------
        X, y : object
            Ignored.
        columns : Columns

        Returns
        -------
        self
        """
        names = np.asarray(columns.name, dtype=object)
        hashes = pd.util.hash_array(names, hash_key=self.hash_key.ljust(16), categorize=False)
        self.order_ = np.argsort(hashes)[: self.k]
        return self


@dataclass(frozen=True, eq=False)
class PanelCurve:
    """Runs one nested cross-validation per panel, with the size fixed and the model tuned.

    Parameters
    ----------
    cohort : Cohort
    problem : Problem
    tuning : TuningConfig
    executor : Executor
    on_progress : callable
        Called after each fold.
    """

    cohort: Cohort
    problem: Problem
    tuning: TuningConfig
    executor: Executor
    on_progress: Callable[[], None]

    def compute_rows(
        self, candidate: Candidate, sizes: Sequence[int], n_panels: int
    ) -> list[JsonObject]:
        """Score the selected panel and random panels at each size.

        Parameters
        ----------
        candidate : Candidate
            Its last selector must accept the option `k`.
        sizes : sequence of int
            Numbers of selected columns.
        n_panels : int
            Number of random panels per size.

        Returns
        -------
        list of dict
            Per size: `size`, `genes` (the mean number of distinct genes per fold), `score`, `low`,
            `high`, and the mean and range of the random panels' scores as `random`,
            `random_lowest` and `random_highest`.

        Raises
        ------
        InputError
            If the candidate selects per block, or projects its genes onto components.
        PluginError
            If a fold fails.
        """
        if any(step.is_per_block for step in candidate.selectors):
            raise InputError(
                f"{candidate.name} selects per block, so it has no single panel size. Choose a "
                "candidate with a joint selector, with --selector."
            )
        selected = self._cross_validate({size: _fix_size(candidate, size) for size in sizes})
        if any(len(fold.genes) > size for size in sizes for fold in selected[size]):
            raise InputError(
                f"{candidate.name} projects its genes onto components, so fewer components need "
                "no fewer genes. Choose a candidate that selects genes, with --selector."
            )
        # A forward search may stop below the requested size, and its random panels must match.
        actual_sizes = {
            size: max(1, round(np.mean([len(fold.genes) or size for fold in folds])))
            for size, folds in selected.items()
        }
        random = self._cross_validate(
            {
                (size, index): self._create_random_candidate(candidate, size, index)
                for size in actual_sizes.values()
                for index in range(n_panels)
            }
        )
        summarizer, metric, rows = Summarizer(self.problem), self.problem.metric.name, []
        for size, folds in selected.items():
            summary = summarizer.summarize(folds)
            random_scores = [
                compute_mean_score(self.problem, random[actual_sizes[size], index], metric)
                for index in range(n_panels)
            ]
            gene_counts = [len({feature.gene for feature in fold.genes}) or size for fold in folds]
            rows.append(
                {
                    "size": size,
                    "genes": float(np.mean(gene_counts)),
                    "score": summary.score,
                    "low": summary.low,
                    "high": summary.high,
                    "random": float(np.mean(random_scores)),
                    "random_lowest": min(random_scores),
                    "random_highest": max(random_scores),
                }
            )
        return rows

    def _create_random_candidate(self, candidate: Candidate, size: int, index: int) -> Candidate:
        plugin = Plugin.from_factory("random", PluginFactory("selector", RandomPanel, sparse=True))
        hash_key = compute_digest([self.problem.cv.seed, size, index])
        step = ConfiguredPlugin(plugin, f"random-{size}-{index}", {"k": size, "hash_key": hash_key})
        return candidate.replace_selectors([step])

    def _cross_validate[K](self, candidates: Mapping[K, Candidate]) -> dict[K, list[FoldResult]]:
        evaluations = {
            key: Evaluation(self.cohort, self.problem, candidate, self.tuning)
            for key, candidate in candidates.items()
        }
        results = cross_validate(evaluations.values(), self.executor, on_fold=self._check_fold)
        folds = {result.evaluation: result.folds for result in results}
        return {key: folds[evaluation] for key, evaluation in evaluations.items()}

    def _check_fold(self, evaluation: Evaluation, result: FoldResult) -> None:
        if result.status != "ok":
            name = evaluation.candidate.name
            raise PluginError(f"The panel curve stopped at {name}: {result.error}")
        self.on_progress()


def load_curves(board: Board) -> list[JsonObject]:
    """Load the stored panel curves of a board.

    Parameters
    ----------
    board : Board

    Returns
    -------
    list of dict
        As from `load_curve`, in leaderboard order.
    """
    return [curve for record in board.list_leaderboard_records() if (curve := load_curve(record))]


def load_curve(record: CandidateRecord) -> JsonObject | None:
    """Load a candidate's stored panel curve.

    Parameters
    ----------
    record : CandidateRecord

    Returns
    -------
    dict or None
        With the keys `candidate`, `metric_title`, `panels` and `rows`. None if the file is
        missing or corrupt.
    """
    with contextlib.suppress(CorruptFileError):
        return read_json(record.directory / _CURVE_FILE_NAME)
    return None


def save_curve(record: CandidateRecord, curve: JsonObject) -> None:
    """Store a panel curve with its candidate.

    Parameters
    ----------
    record : CandidateRecord
    curve : dict

    Raises
    ------
    WorkspaceError
        If the workspace cannot be written.
    """
    write_json(record.directory / _CURVE_FILE_NAME, curve)


def _fix_size(candidate: Candidate, size: int) -> Candidate:
    *earlier, last = candidate.selectors
    name, options = f"{last.name} with {size} kept", {**last.options, "k": size}
    return candidate.replace_selectors([*earlier, ConfiguredPlugin(last.plugin, name, options)])
