"""Result tables of a benchmark part, and checks that two implementations agree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from benchmarks.speed.harness import Timing
from benchmarks.speed.worker import WorkloadOutput

SUMMARY_TITLE, DETAIL_TITLE = "Against the fastest peer", "All implementations"
# Two searches of one space can select different parameters, which changes an AUC or a C-index by
# up to SCORE_TOLERANCE.
SCORE_TOLERANCE, MIN_OVERLAP = 0.03, 0.9

type AgreementCheck = Callable[[WorkloadOutput, WorkloadOutput], str]


@dataclass
class BenchmarkReport:
    """Table rows by title, and footnotes. Tables with one title are concatenated across parts."""

    tables: dict[str, list[dict[str, object]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add_row(self, title: str, row: dict[str, object]) -> None:
        """Append `row` to the table `title`."""
        self.tables.setdefault(title, []).append(row)

    def add_comparison(
        self, workload: str, timing: Timing, peers: Sequence[Timing], check: AgreementCheck
    ) -> None:
        """Add a row per implementation, and oncobench's speedup over the fastest peer."""
        if timing.seconds is None:
            raise RuntimeError(f"oncobench {timing.note}")
        self._add_detail_row(workload, timing, "")
        for peer in peers:
            agreement = check(timing.output, peer.output) if peer.seconds else ""
            self._add_detail_row(workload, peer, agreement)
        fastest = min(peers, key=get_sort_key)
        if not fastest.seconds:
            self.notes.append(f"{workload}: no peer finished, so there is no ratio.")
            return
        speedup = _format_speedup(fastest.seconds / timing.seconds)
        agreement = check(timing.output, fastest.output)
        self.add_summary_row(workload, timing, fastest, speedup, agreement)

    def add_summary_row(
        self, workload: str, timing: Timing, peer: Timing, ratio: str, agreement: str = ""
    ) -> None:
        """Add a row that compares oncobench's `timing` with one `peer`."""
        row: dict[str, object] = {
            "Workload": workload,
            "oncobench": _format_timing(timing),
            "Peer": peer.name,
            "Peer time": _format_timing(peer),
            "Ratio": ratio,
            "Agreement": agreement,
        }
        self.add_row(SUMMARY_TITLE, row)

    def _add_detail_row(self, workload: str, timing: Timing, agreement: str) -> None:
        row: dict[str, object] = {
            "Workload": workload,
            "Implementation": timing.name,
            "Time": _format_timing(timing),
            "Agreement": agreement,
            "Note": timing.note,
        }
        self.add_row(DETAIL_TITLE, row)


def get_sort_key(timing: Timing) -> float:
    """Return the seconds, or infinity for an implementation that did not finish."""
    return timing.seconds or math.inf


def format_duration(seconds: float) -> str:
    """Format seconds with at least three significant digits."""
    return f"{seconds:,.0f} s" if seconds >= 100 else f"{seconds:.3g} s"


def compare_scores(output: WorkloadOutput, peer_output: WorkloadOutput) -> str:
    """Compare ``["scores"][candidate][fold]`` over the candidates and folds that the peer ran."""
    pairs = np.array(
        [
            np.mean([(output["scores"][name][fold], scores[fold]) for fold in scores], axis=0)
            for name, scores in peer_output["scores"].items()
        ]
    )
    gaps = np.abs(pairs[:, 0] - pairs[:, 1])
    detail = "oncobench {:.3f}, peer {:.3f}".format(*pairs.mean(axis=0))
    if len(gaps) > 1:
        detail += f"; mean difference {gaps.mean():.3f} over {len(gaps)} scores"
        detail += f", maximum {gaps.max():.3f}"
    return _format_agreement(gaps.mean() <= SCORE_TOLERANCE, detail)


def compare_selections(output: WorkloadOutput, peer_output: WorkloadOutput) -> str:
    """Compare the peer's ``["selected"]`` features with as many of oncobench's top features."""
    n_selected = len(peer_output["selected"])
    n_shared = len(set(output["selected"][:n_selected]) & set(peer_output["selected"]))
    detail = f"{n_shared} of the first {n_selected} genes"
    return _format_agreement(n_shared >= MIN_OVERLAP * n_selected, detail)


def _format_timing(timing: Timing) -> str:
    if timing.seconds is None:
        return ""
    return format_duration(timing.seconds) + (" †" if timing.extrapolated else "")


def _format_speedup(ratio: float) -> str:
    """Round down, so that the speedup is never overstated."""
    return f"{int(ratio):,}×" if ratio >= 100 else f"{int(ratio * 10) / 10:.1f}×"


def _format_agreement(agrees: bool, detail: str) -> str:
    return f"{'yes' if agrees else 'no'}: {detail}"
