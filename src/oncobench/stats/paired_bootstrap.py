"""Comparisons of candidates that share folds and bootstrap draws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oncobench.arrays import Array
from oncobench.stats import intervals
from oncobench.stats.intervals import compute_finite_mean
from oncobench.storage.fold import FoldResult
from oncobench.tasks import Problem


@dataclass(frozen=True, eq=False)
class CandidatePredictions:
    """The out-of-fold predictions of a candidate that has no failed fold.

    Parameters
    ----------
    name : str
        The candidate's name.
    results : sequence of FoldResult
        In the order of the problem's folds.
    uses_omics : bool
        Whether the candidate uses omics features.
    is_listed : bool, default=True
        If False, it counts toward multiplicity corrections but is never reported.
    """

    name: str
    results: Sequence[FoldResult]
    uses_omics: bool
    is_listed: bool = True


@dataclass(frozen=True)
class PairedGain:
    """A score difference with its confidence limits, which are NaN if they cannot be estimated.

    Positive is better for every metric.
    """

    difference: float
    low: float
    high: float


class PairedBootstrap:
    """Bootstrap scores of several candidates, with the same draws for all.

    Parameters
    ----------
    problem : Problem
        The patients, outcomes and folds.
    candidates : sequence of CandidatePredictions
        Every candidate that was evaluated on these folds.
    """

    def __init__(self, problem: Problem, candidates: Sequence[CandidatePredictions]) -> None:
        self._problem, self._candidates, self._sign = problem, candidates, problem.metric.sign
        self._resamplings = intervals.draw_resamplings(problem)
        scores = [
            intervals.compute_mean_score(problem, candidate.results, problem.metric.name)
            for candidate in candidates
        ]
        self._scores = self._sign * np.array(scores)
        self._in_bag = [self._compute_signed_scores(r.weights) for r in self._resamplings]

    def get_score(self, candidate: CandidatePredictions) -> float:
        """Get a candidate's cross-validated score.

        Parameters
        ----------
        candidate : CandidatePredictions
            One of `candidates`.

        Returns
        -------
        float
        """
        return float(self._sign * self._scores[self._candidates.index(candidate)])

    def compute_gains(
        self, family: Sequence[CandidatePredictions], reference: CandidatePredictions
    ) -> dict[CandidatePredictions, PairedGain]:
        """Compute gains over a reference, with simultaneous 95% lower confidence limits.

        Parameters
        ----------
        family : sequence of CandidatePredictions
            The candidates over which the error rate is controlled.
        reference : CandidatePredictions
            The baseline.

        Returns
        -------
        dict of CandidatePredictions to PairedGain
        """
        indices, reference_index = (
            [self._candidates.index(candidate) for candidate in family],
            self._candidates.index(reference),
        )
        differences = self._scores[indices] - self._scores[reference_index]
        paired = [scores[indices] - scores[reference_index] for scores in self._in_bag]
        critical_value = max(
            _compute_critical_value(compute_finite_mean(draws, axis=2)) for draws in paired
        )
        metric, gains = self._problem.metric, {}
        for index, candidate in enumerate(family):
            difference = float(differences[index])
            error = intervals.compute_effective_error(
                self._resamplings, [draws[index] for draws in paired], critical_value
            )
            limits = intervals.compute_difference_interval(
                difference, error, metric, critical_value
            )
            if (
                math.isnan(error)
                and difference
                and self._scores[indices[index]] >= metric.limits[1]
            ):
                # A perfect score against a constant prediction: only the former is uncertain.
                shortfall = metric.limits[1] - intervals.compute_perfect_score_limit(self._problem)
                limits = difference - shortfall, difference
            gains[candidate] = PairedGain(difference, *limits)
        return gains

    def compute_corrected_score(
        self, winner: CandidatePredictions, family: Sequence[CandidatePredictions]
    ) -> float:
        """Correct the best candidate's score for selection bias, by BBC-CV.

        A superseded candidate with a higher score, such as one that leaked, would win every draw
        and mask the bias among the others. The result is therefore the worse of the estimates
        with and without such candidates.

        Parameters
        ----------
        winner : CandidatePredictions
            The best listed candidate.
        family : sequence of CandidatePredictions
            The candidates from which it was selected.

        Returns
        -------
        float

        References
        ----------
        Tsamardinos et al. (2018).
        """
        winner_score = self._scores[self._candidates.index(winner)]
        is_member = np.array([candidate in family for candidate in self._candidates])
        families = is_member, is_member & (self._scores <= winner_score)
        return self._sign * float(
            np.nanmin([winner_score, *map(self._score_winners_out_of_bag, families)])
        )

    def _score_winners_out_of_bag(self, is_included: Array) -> float:
        in_bag = compute_finite_mean(self._in_bag[0][is_included], axis=2)
        in_bag = np.nan_to_num(in_bag, nan=-np.inf)
        winner_scores = self._out_of_bag[is_included][
            in_bag.argmax(axis=0), np.arange(in_bag.shape[1])
        ]
        return float(compute_finite_mean(winner_scores, axis=0))

    @cached_property
    def _out_of_bag(self) -> Array:
        """Signed scores, shape (n_candidates, n_draws), centered on each candidate's score."""
        is_out_of_bag = self._resamplings[0].weights == 0
        scores = compute_finite_mean(self._compute_signed_scores(is_out_of_bag), axis=2)
        return scores + (self._scores - compute_finite_mean(scores, axis=1))[:, None]

    def _compute_signed_scores(self, weights: Array) -> Array:
        """Return higher-is-better scores, shape (n_candidates, n_draws, n_repeats)."""
        scores = [
            intervals.compute_bootstrap_scores(self._problem, r.results, weights)
            for r in self._candidates
        ]
        return self._sign * np.array(scores)


def _compute_critical_value(paired: Array) -> float:
    """Return the 95th percentile of the maximum standardized difference.

    `paired` has shape (n_candidates, n_draws). The result is at least 1.96, so that each interval
    is also a two-sided 95% interval on its own.
    """
    centered = np.nan_to_num(paired - compute_finite_mean(paired, axis=1)[:, None])
    standardized = centered / np.maximum(centered.std(axis=1, keepdims=True), 1e-12)
    return max(intervals.Z_95, float(np.quantile(standardized.max(axis=0), 0.95)))
