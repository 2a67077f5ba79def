"""The table and notes of a leakage audit."""

from typing import Any

import numpy as np

from oncobench.arrays import Array
from oncobench.experiments.audit import AuditScores

_MAX_LISTED_FAILURES = 3


def build_audit_rows(scores: AuditScores) -> list[dict[str, Any]]:
    """Build one row per protocol for the observed and the permuted outcomes.

    Parameters
    ----------
    scores : AuditScores
        The audit's scores.

    Returns
    -------
    list of dict
        Rows for permuted outcomes are omitted if no permutation has a score.
    """

    def build_row(protocol: str, outcomes: str, **values: Any) -> dict[str, Any]:
        defaults = dict.fromkeys(("score", "low", "high", "p_value"))
        labels = {"protocol": protocol, "outcomes": outcomes, "metric": scores.metric.name}
        return labels | {"runs": 1} | defaults | values

    interval = {"low": scores.low, "high": scores.high}
    rows = [
        build_row("selected first", "real", score=scores.selected_first),
        build_row(
            "selected first", "shuffled", **_summarize_null_scores(scores.selected_first_shuffled)
        ),
        build_row("nested", "real", score=scores.nested, p_value=scores.p_value, **interval),
        build_row("nested", "shuffled", **_summarize_null_scores(scores.nested_shuffled)),
        build_row("baseline", "real", score=scores.baseline),
    ]
    return [row for row in rows if row["runs"]]


def format_audit_notes(scores: AuditScores) -> list[str]:
    """Interpret an audit's scores and permutation test.

    Parameters
    ----------
    scores : AuditScores
        The audit's scores.

    Returns
    -------
    list of str
        Paragraphs, followed by the first few failure messages.
    """
    lines = [
        f"Feature selection on all patients gives {scores.selected_first:.3f}, and nested "
        f"cross-validation {scores.nested:.3f} ({scores.metric.title}). Report the nested score."
        + ("" if scores.metric.higher_is_better else " Lower is better.")
    ]
    if scores.metric.sign * (scores.nested - scores.baseline) <= 0:
        # p can still be small, if the permuted scores are further below the baseline.
        lines.append(f"The nested score is no better than the baseline's {scores.baseline:.3f}.")
    if n_permutations := len(scores.nested_shuffled):
        lines.append(
            f"p = {scores.p_value:.3g} for the null hypothesis that the outcome is independent of "
            f"this candidate's features. With {n_permutations} permutations, p cannot be below "
            f"{1 / (1 + n_permutations):.2g}."
        )
    if scores.unchanged:
        lines.append(
            f"{scores.unchanged} of {n_permutations} permutations changed no outcome, because "
            "outcomes are permuted only between groups of equal size. This makes p conservative."
        )
    if scores.failures:
        lines.append(
            f"{len(scores.failures)} permutation runs failed. A failed nested run counts as at "
            "least as good as the observed score, so p is conservative."
        )
    return [*lines, *scores.failures[:_MAX_LISTED_FAILURES]]


def _summarize_null_scores(null_scores: Array) -> dict[str, Any]:
    """Return the count, mean and central 95% range of the scores that are not NaN."""
    valid_scores = null_scores[~np.isnan(null_scores)]
    if not len(valid_scores):
        return {"runs": 0}
    low, high = np.quantile(valid_scores, [0.025, 0.975])
    return {"runs": len(valid_scores), "score": valid_scores.mean(), "low": low, "high": high}
