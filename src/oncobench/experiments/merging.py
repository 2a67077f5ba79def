"""Merging of workspaces. Board ids and candidate keys are digests, so equal names mean equal work.

Where two results compete for one leaderboard row, the other becomes a superseded record, which the
verdict counts.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from oncobench.engine.cache_key import compute_code_fingerprint
from oncobench.errors import CorruptFileError
from oncobench.stats.summary import Summarizer
from oncobench.storage import Board, CandidateRecord, Workspace
from oncobench.storage.board import find_boards
from oncobench.storage.candidate import find_candidate_records
from oncobench.storage.files import compute_digest, write_bytes
from oncobench.storage.fold import FoldResult
from oncobench.storage.schema import CandidateSummary, ScoreSummary, SweepInfo
from oncobench.storage.suites import list_suites, write_suite

_BOARD_FILES = ("patients.parquet", "covariates.parquet", "board.json")
_ANALYSIS_DIRECTORIES = ("audit", "subtypes", "panel-curves", "reproduce")

type _Folds = dict[tuple[int, int], FoldResult]


@dataclass(frozen=True)
class Conflict:
    """Something that a merge could not simply unite, and how it was resolved.

    Parameters
    ----------
    code : {"boards", "versions", "predictions", "file", "damaged"}
        Several boards of one task; several versions of one candidate; different results of one
        version; different files with one name; or an unreadable file in a source.
    board : str
        The board's id, or "".
    subject : str
        The task, candidate or file.
    message : str
    """

    code: str
    board: str
    subject: str
    message: str


class WorkspaceMerger:
    """Copies results into a workspace. Every write is atomic, so a merge can be repeated.

    Parameters
    ----------
    target : Workspace

    Attributes
    ----------
    n_new_folds : int
    conflicts : list of Conflict
    """

    def __init__(self, target: Workspace) -> None:
        self._target = target
        self.n_new_folds = 0
        self.conflicts: list[Conflict] = []

    def merge_workspaces(self, sources: Sequence[Workspace]) -> list[Board]:
        """Merge the boards and the analyses of other workspaces.

        Parameters
        ----------
        sources : sequence of Workspace
            They are only read.

        Returns
        -------
        list of Board
            The target's boards that a source holds.
        """
        copies, tasks = defaultdict(list), defaultdict[str, set[str]](set)
        for workspace in (self._target, *sources):
            readable = [b for b in find_boards(workspace.path / "record") if self._check_board(b)]
            readable.sort(key=lambda board: board.latest_sweep.start_time)
            for title, board_id in {board.title: board.id for board in readable}.items():
                tasks[title].add(board_id)
            for board in readable if workspace is not self._target else ():
                copies[board.id].append(board)
        boards = [self._merge_board(board_id, group) for board_id, group in copies.items()]
        for source in sources:
            known_names = {suite.name for suite in list_suites(self._target)}
            for suite in list_suites(source):
                if suite.name not in known_names:
                    write_suite(self._target, suite)
            for name in _ANALYSIS_DIRECTORIES:
                for path in sorted((source.path / name).rglob("*")):
                    self._copy_file(path, path.relative_to(source.path))
        for title, board_ids in tasks.items():
            if len(board_ids) > 1:
                group = sorted(map(self._target.get_board, board_ids), key=_get_sweep_time)
                message = (
                    "the data, patients, folds or metric differ, so the results stay on the "
                    f"separate boards {', '.join(board.id for board in group)}. Commands use the "
                    "newest, and --board chooses another."
                )
                self.conflicts.append(Conflict("boards", group[-1].id, title, message))
        return boards

    def _merge_board(self, board_id: str, sources: Sequence[Board]) -> Board:
        board, sweeps = self._target.get_board(board_id), [s.latest_sweep for s in sources]
        with suppress(CorruptFileError):
            sweeps.append(board.latest_sweep)
        newest = max(sources, key=_get_sweep_time)
        if len(sweeps) == len(sources) or not _is_readable(board):
            for name in _BOARD_FILES:
                write_bytes(board.directory / name, (newest.directory / name).read_bytes())
        summarizer = Summarizer(newest.problem)
        current_records = _list_current_records(board)
        for source in sources:
            current_records += _list_current_records(source)
            for path in sorted(source.directory.iterdir()):
                if (path / "candidate.json").exists():
                    with self._report_damage(source, path):
                        self._merge_record(source, CandidateRecord(path), summarizer)
                elif path.name not in (*_BOARD_FILES, "sweep.json", "verdict.json"):
                    self._copy_file(path, Path("record", board_id, path.name))
        board.write_sweep(_merge_sweeps(sweeps, _list_current_records(board)))
        self._choose_versions(board, current_records)
        return board

    def _merge_record(self, source: Board, record: CandidateRecord, summarizer: Summarizer) -> None:
        board, config, incoming = self._target.get_board(source.id), record.config, {}
        for fold_id in config.fold_ids:
            with self._report_damage(source, record.get_fold_path(*fold_id)):
                incoming[fold_id] = record.read_fold(*fold_id)
        summary = _read_summary(record)
        target = board.get_record(record.key)
        stored = _read_folds(target, config.fold_ids)
        if any(
            "failed" not in (result.status, stored[fold_id].status)
            and _hash_fold(result) != _hash_fold(stored[fold_id])
            for fold_id, result in incoming.items()
            if fold_id in stored
        ):
            target = board.get_record(
                compute_digest([record.key, *map(_hash_fold, incoming.values())])
            )
            stored = _read_folds(target, config.fold_ids)
            if summary and (kept := _read_summary(board.get_record(record.key))):
                older = math.nextafter(kept.last_used_time, 0)
                summary = replace(summary, last_used_time=min(summary.last_used_time, older))
            message = (
                f"{source.directory.parents[1]} has other predictions from the same configuration, "
                f"as on another processor or with an unseeded plugin. They are kept as "
                f"{target.key}, and count in the verdict."
            )
            self._add_conflict("predictions", source, record.name, message)
        new = {
            fold_id: result
            for fold_id, result in incoming.items()
            if fold_id not in stored or (stored[fold_id].status == "failed" != result.status)
        }
        target.write_config(config)
        for result in new.values():
            target.write_fold(result)
        self.n_new_folds += len(new)
        folds, previous = stored | new, _read_summary(target)
        if len(folds) < len(config.fold_ids):
            return
        scores: ScoreSummary
        if reused := (summary if len(new) == len(folds) else None if new else previous):
            scores, stats_hash = reused, reused.stats_hash
        else:
            scores = summarizer.summarize([folds[fold_id] for fold_id in config.fold_ids])
            stats_hash = compute_code_fingerprint(("stats",))
        sweep, summaries = source.latest_sweep, list(filter(None, (summary, previous)))
        is_candidate = record.name not in (sweep.comparator, sweep.flexible_comparator)
        target.write_summary(
            CandidateSummary.from_scores(
                scores,
                stats_hash=stats_hash,
                last_used_time=max((s.last_used_time for s in summaries), default=sweep.start_time),
                is_listed=any(s.is_listed for s in summaries) if summaries else is_candidate,
            )
        )

    def _choose_versions(self, board: Board, current_records: Sequence[CandidateRecord]) -> None:
        """Choose among the records that represent one candidate in different workspaces.

        A result beats a failure, and a requested one beats one that was run only as a comparator.
        Then the newest wins, except that a comparator never gets a smaller tuning budget.
        """
        versions = defaultdict[str, dict[str, CandidateRecord]](dict)
        for record in current_records:
            if _read_summary(merged := board.get_record(record.key)):
                versions[record.name][record.key] = merged

        def get_priority(record: CandidateRecord) -> tuple[bool, bool, int, float]:
            summary = record.summary
            n_trials = 0 if summary.is_listed else record.config.tuning.n_trials
            return summary.status == "ok", summary.is_listed, n_trials, summary.last_used_time

        newest = {record.name: record for record in _list_current_records(board)}
        for name, records in versions.items():
            chosen = max(records.values(), key=get_priority)
            if chosen != newest[name]:
                time = math.nextafter(newest[name].summary.last_used_time, math.inf)
                chosen.write_summary(replace(chosen.summary, last_used_time=time))
            if len(records) > 1 and chosen.summary.is_listed:
                message = (
                    f"{len(records)} versions differ in {_describe_differences(records.values())}. "
                    f"The leaderboard shows {chosen.key}, and all count in the verdict."
                )
                self._add_conflict("versions", board, name, message)

    def _copy_file(self, path: Path, relative_path: Path) -> None:
        if path.is_symlink() or not path.is_file() or path.name.startswith("."):
            return
        content, target = path.read_bytes(), self._target.path / relative_path
        if target.exists() and target.read_bytes() != content:
            digest = hashlib.sha256(content).hexdigest()[:12]
            target = target.with_stem(f"{target.stem}-{digest}")
            message = f"{path} differs from the workspace's file, and is kept as {target.name}."
            self.conflicts.append(Conflict("file", "", relative_path.as_posix(), message))
        write_bytes(target, content)

    def _check_board(self, board: Board) -> bool:
        if not (is_readable := _is_readable(board)):
            message = (
                "the board's own files cannot be read. Sweep it again there, then merge again."
            )
            self.conflicts.append(Conflict("damaged", board.id, str(board.directory), message))
        return is_readable

    @contextmanager
    def _report_damage(self, source: Board, path: Path) -> Iterator[None]:
        try:
            yield
        except CorruptFileError:
            if path.exists():
                message = "it cannot be read, and was left out. A sweep computes it again."
                self.conflicts.append(Conflict("damaged", source.id, str(path), message))

    def _add_conflict(self, code: str, board: Board, name: str, message: str) -> None:
        self.conflicts.append(Conflict(code, board.id, f"{board.title}, {name}", message))


def _merge_sweeps(sweeps: Sequence[SweepInfo], records: Sequence[CandidateRecord]) -> SweepInfo:
    """Extend the newest sweep. A plugin that failed to load there hides no colleague's result."""
    ordered = sorted(sweeps, key=lambda sweep: sweep.start_time)
    newest = ordered[-1]
    working = {(step.kind, step.plugin) for record in records for step in record.config.steps}
    flexible = next((sweep for sweep in reversed(ordered) if sweep.flexible_comparator), newest)
    return replace(
        newest,
        flexible_comparator=flexible.flexible_comparator,
        adjustments=flexible.adjustments,
        planned_keys=tuple(sorted({key for sweep in ordered for key in sweep.planned_keys})),
        skipped={name: reason for sweep in ordered for name, reason in sweep.skipped.items()},
        broken_plugins=tuple(
            plugin
            for plugin in newest.broken_plugins
            if (plugin.kind, plugin.name.partition(":")[0]) not in working
        ),
    )


def _describe_differences(records: Iterable[CandidateRecord]) -> str:
    aspects = [
        {
            "trials or max_genes": config.tuning,
            "plugin code": [(step.source_hash, step.options) for step in config.steps],
            "oncobench's code": config.code_hash,
            "library versions": config.versions,
        }
        for config in (record.config for record in records)
    ]
    names = [name for name, value in aspects[0].items() if any(a[name] != value for a in aspects)]
    return " and ".join(names) or "their configuration"


def _is_readable(board: Board) -> bool:
    with suppress(CorruptFileError):
        _ = board.latest_sweep, board.problem, board.covariates
        return True
    return False


def _get_sweep_time(board: Board) -> float:
    return board.latest_sweep.start_time


def _list_current_records(board: Board) -> list[CandidateRecord]:
    """List each candidate's newest record like `Board.list_current_records`, if it is readable."""
    records = filter(_read_summary, find_candidate_records(board.directory))
    ordered = sorted(records, key=lambda record: (record.summary.last_used_time, record.key))
    return list({record.name: record for record in ordered}.values())


def _read_summary(record: CandidateRecord) -> CandidateSummary | None:
    with suppress(CorruptFileError):
        _ = record.config
        return record.summary
    return None


def _read_folds(record: CandidateRecord, fold_ids: Sequence[tuple[int, int]]) -> _Folds:
    folds = {}
    for fold_id in fold_ids:
        with suppress(CorruptFileError):
            folds[fold_id] = record.read_fold(*fold_id)
    return folds


def _hash_fold(result: FoldResult) -> str:
    """Hash a fold's status and predictions, which exclude its timings and warnings."""
    return compute_digest([result.status, result.to_json()["prediction"]])
