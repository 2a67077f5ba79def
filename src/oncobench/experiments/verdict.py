"""A board's verdict, cached in the workspace."""

from dataclasses import replace

from oncobench.engine.cache_key import compute_code_fingerprint
from oncobench.stats.added_value import Verdict, compute_verdict
from oncobench.stats.group_scores import compute_group_scores
from oncobench.stats.multiplicity import collect_evaluated_candidates
from oncobench.stats.paired_bootstrap import CandidatePredictions
from oncobench.storage import Board
from oncobench.storage.files import compute_digest
from oncobench.storage.schema import SweepInfo


def get_verdict(board: Board) -> Verdict:
    """Get a board's verdict, computing and caching it if its inputs have changed.

    Parameters
    ----------
    board : Board
        The board. Its workspace may be read-only.

    Returns
    -------
    Verdict
    """
    similar_boards, sweep = board.list_similar_boards(), board.latest_sweep
    records = [record for source in (board, *similar_boards) for record in source.list_records()]
    key = compute_digest(
        [
            sorted((record.key, record.summary.score) for record in records),
            [(record.key, record.summary.is_listed) for record in board.list_current_records()],
            [sweep.comparator, sweep.flexible_comparator, board.count_unfinished()],
            [sweep.adjustments, sweep.unused_predictors, sweep.group_names],
            compute_code_fingerprint(("experiments", "stats", "tasks")),
        ]
    )
    if verdict := board.read_cached("verdict", key, Verdict):
        return verdict
    verdict = _compute_board_verdict(board, sweep, similar_boards)
    board.write_cached("verdict", key, verdict)
    return verdict


def _compute_board_verdict(board: Board, sweep: SweepInfo, similar_boards: list[Board]) -> Verdict:
    current, previous = collect_evaluated_candidates(board, similar_boards)
    by_name: dict[str | None, CandidatePredictions] = {c.name: c for c in current}
    comparator, flexible = by_name.get(sweep.comparator), by_name.get(sweep.flexible_comparator)
    # A flexible comparator that failed or is pending blocks the test. One that never ran does not.
    if sweep.flexible_comparator and not flexible:
        finished_names = {record.name for record in board.list_current_records()}
        if sweep.flexible_comparator in finished_names or board.count_unfinished():
            comparator = None
    family = [c for c in (*current, *previous) if c.name != sweep.flexible_comparator]
    verdict = compute_verdict(board.problem, family, comparator, flexible)
    if sweep.comparator is None:
        verdict = replace(verdict, untested="this task has no clinical covariates to compare with")
    if not verdict.untested:
        covariates = [name for name in board.covariates if name not in board.info.withheld]
        adjusted_for = dict.fromkeys([*map(str, covariates), *(sweep.adjustments * bool(flexible))])
        adjusted_for |= dict.fromkeys(
            f"{name} availability" for name in board.info.incomplete_blocks
        )
        verdict = replace(
            verdict, adjusted_for=tuple(adjusted_for), unused_predictors=sweep.unused_predictors
        )
    roles = {
        "winner": verdict.winner,
        "candidate": verdict.candidate,
        "comparator": verdict.comparator,
    }
    candidates = {role: by_name[name] for role, name in roles.items() if name}
    groups = compute_group_scores(board.problem, candidates, sweep.group_names)
    return replace(verdict, groups=groups if candidates else ())
