"""Whether omics adds to the clinical model, and the selection bias of the best candidate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from oncobench.serialization import JsonRecord, Key
from oncobench.stats.group_scores import GroupScore
from oncobench.stats.intervals import nan_to_none
from oncobench.stats.paired_bootstrap import CandidatePredictions, PairedBootstrap, PairedGain
from oncobench.tasks import Problem

MIN_RELIABLE_EVENTS = 50
# A lower confidence limit below this tolerance counts as zero.
_GAIN_TOLERANCE = 1e-9


@dataclass(frozen=True)
class ComparatorTest(JsonRecord):
    """The gain of the verdict's candidate over one clinical comparator.

    Attributes
    ----------
    form : {"linear", "flexible"}
        Which comparator it is.
    is_beaten : bool
        Whether any omics candidate has a significant gain over this comparator.
    difference, low, high : float or None
        The gain and its confidence limits, which are None if they cannot be estimated.
    """

    comparator: Annotated[str, Key("comparator")]
    form: Annotated[str, Key("form")]
    is_beaten: Annotated[bool, Key("beaten")]
    comparator_score: Annotated[float, Key("comparator_score")]
    difference: Annotated[float, Key("difference")]
    low: Annotated[float | None, Key("low")]
    high: Annotated[float | None, Key("high")]


@dataclass(frozen=True)
class Verdict(JsonRecord):
    """A board's conclusions. Candidates are given by name, and unavailable values are None.

    Attributes
    ----------
    added_value : bool
        Whether an omics candidate beats every comparator in `tests`, corrected for
        `omics_tried` comparisons.
    candidate : str or None
        The best omics candidate with a significant gain, or else the best omics candidate.
    difference, low, high : float or None
        Its gain over `comparator`, and the confidence limits. Positive is better for every metric.
    comparator : str or None
        The best comparator that `candidate` does not beat, or else the best comparator.
    untested : str or None
        Why added value could not be tested.
    clinical_rival : str or None
        A candidate without omics that scores at least as well as a significant `candidate`.
    winner_corrected : float or None
        The score of `winner`, corrected for selecting the best of `tried` candidates.
    tied : tuple of str
        The candidates that are statistically tied with `winner`.
    events : int
        The number of events, or of patients in the smallest class.
    too_few_events : bool
        Whether `events` is below `MIN_RELIABLE_EVENTS`.
    tests : tuple of ComparatorTest
        The gain of `candidate` over each comparator.
    adjusted_for : tuple of str
        The covariates and adjustments that the comparators read.
    unused_predictors : tuple of str
        Other clinical columns that predict the outcome strongly.
    groups : tuple of GroupScore
        The scores within each held-out site or other large group.
    """

    added_value: Annotated[bool, Key("added_value")] = False
    difference: Annotated[float | None, Key("difference")] = None
    low: Annotated[float | None, Key("low")] = None
    high: Annotated[float | None, Key("high")] = None
    candidate: Annotated[str | None, Key("candidate")] = None
    comparator: Annotated[str | None, Key("comparator")] = None
    comparator_score: Annotated[float | None, Key("comparator_score")] = None
    omics_tried: Annotated[int, Key("omics_tried")] = 0
    untested: Annotated[str | None, Key("untested")] = None
    clinical_rival: Annotated[str | None, Key("clinical_rival")] = None
    winner: Annotated[str | None, Key("winner")] = None
    winner_score: Annotated[float | None, Key("winner_score")] = None
    winner_corrected: Annotated[float | None, Key("winner_corrected")] = None
    tried: Annotated[int, Key("tried")] = 0
    tied: Annotated[tuple[str, ...], Key("tied")] = ()
    events: Annotated[int, Key("events")] = 0
    too_few_events: Annotated[bool, Key("too_few_events")] = False
    tests: Annotated[tuple[ComparatorTest, ...], Key("tests")] = ()
    adjusted_for: Annotated[tuple[str, ...], Key("adjusted_for")] = ()
    unused_predictors: Annotated[tuple[str, ...], Key("unused_predictors")] = ()
    groups: Annotated[tuple[GroupScore, ...], Key("groups")] = ()


def compute_verdict(
    problem: Problem,
    candidates: Sequence[CandidatePredictions],
    comparator: CandidatePredictions | None,
    flexible_comparator: CandidatePredictions | None = None,
) -> Verdict:
    """Test the added value of omics, and correct the best score for selection.

    Parameters
    ----------
    problem : Problem
        The patients, outcomes and folds.
    candidates : sequence of CandidatePredictions
        Every candidate that was evaluated on these folds, including `comparator`.
    comparator : CandidatePredictions or None
        The prespecified linear clinical-only candidate, if it has a score.
    flexible_comparator : CandidatePredictions, optional
        A second comparator, which is not among `candidates`. A claim needs a lead over both, so
        no further correction is needed (an intersection-union test).

    Returns
    -------
    Verdict
    """
    events = problem.task.count_events(problem.y)
    verdict = Verdict(
        omics_tried=sum(candidate.uses_omics for candidate in candidates),
        tried=len(candidates),
        events=events,
        too_few_events=events < MIN_RELIABLE_EVENTS,
    )
    if not any(candidate.is_listed for candidate in candidates):
        return replace(verdict, untested="no candidate has a score")
    flexible = {"flexible": flexible_comparator} if flexible_comparator else {}
    bootstrap = PairedBootstrap(problem, [*candidates, *flexible.values()])
    sign = problem.metric.sign
    ranked = sorted(
        (candidate for candidate in candidates if candidate.is_listed),
        key=lambda candidate: (-sign * bootstrap.get_score(candidate), candidate.name),
    )
    verdict = replace(
        verdict,
        winner=ranked[0].name,
        winner_score=bootstrap.get_score(ranked[0]),
        winner_corrected=bootstrap.compute_corrected_score(ranked[0], candidates),
        tied=tuple(
            candidate.name
            for candidate in ranked[1:]
            if not _is_significant(bootstrap.compute_gains(candidates, candidate)[ranked[0]])
        ),
    )
    if not any(candidate.uses_omics for candidate in ranked):
        return replace(verdict, untested="no candidate that uses omics has a score")
    if comparator is None:
        return replace(verdict, untested="the clinical-only comparator has no score")
    return _test_added_value(
        verdict, bootstrap, candidates, ranked, {"linear": comparator} | flexible
    )


def _is_significant(gain: PairedGain) -> bool:
    return gain.low >= _GAIN_TOLERANCE


def _test_added_value(
    verdict: Verdict,
    bootstrap: PairedBootstrap,
    candidates: Sequence[CandidatePredictions],
    ranked: list[CandidatePredictions],
    comparators: dict[str, CandidatePredictions],
) -> Verdict:
    family = [candidate for candidate in candidates if candidate.uses_omics]
    gains = {form: bootstrap.compute_gains(family, other) for form, other in comparators.items()}
    omics = [candidate for candidate in ranked if candidate.uses_omics]
    significant = [
        candidate
        for candidate in omics
        if all(_is_significant(by_candidate[candidate]) for by_candidate in gains.values())
    ]
    best = (significant or omics)[0]
    tests = [
        ComparatorTest(
            comparator.name,
            form,
            any(_is_significant(gains[form][candidate]) for candidate in omics),
            bootstrap.get_score(comparator),
            gains[form][best].difference,
            nan_to_none(gains[form][best].low),
            nan_to_none(gains[form][best].high),
        )
        for form, comparator in comparators.items()
    ]
    decisive = min(tests, key=lambda t: (_is_significant(gains[t.form][best]), t.difference))
    clinical_matches = (
        candidate.name
        for position, candidate in enumerate(ranked)
        if not candidate.uses_omics
        and (
            position < ranked.index(best)
            or bootstrap.get_score(candidate) == bootstrap.get_score(best)
        )
    )
    return replace(
        verdict,
        difference=decisive.difference,
        low=decisive.low,
        high=decisive.high,
        added_value=bool(significant),
        candidate=best.name,
        comparator=decisive.comparator,
        comparator_score=decisive.comparator_score,
        tests=tuple(tests),
        clinical_rival=next(clinical_matches, None) if significant else None,
    )
