"""Comparison of published values with their reproductions and nested estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from oncobench.reporting.formatting import TableRow
from oncobench.studies.runner import NestedEstimate

type ValueUnit = Literal["share", "auc", "gain", "count", "p"]

NOT_REACHED = "not reached"
_FORMAT_SPECS = {"share": ".1%", "auc": ".3f", "gain": "+.1%", "count": ".3g", "p": ".2g"}
# Half a unit in the last digit that the studies report.
_ROUNDING_TOLERANCE = 0.0005


@dataclass(frozen=True)
class PublishedValue:
    """A value reported in a paper.

    Attributes
    ----------
    value : float
        The value, or the bound implied by a reported range or phrase.
    unit : {"share", "auc", "gain", "count", "p"}, default="share"
        Determines how the value is formatted and compared.
    text : str, default=""
        The paper's wording, if it is not a plain number.
    """

    value: float
    unit: ValueUnit = "share"
    text: str = ""

    def __str__(self) -> str:
        return self.text or self.format_number(self.value)

    def format_number(self, number: float | None) -> str:
        """Format a number in this value's unit.

        Parameters
        ----------
        number : float or None
            The number.

        Returns
        -------
        str
            Empty for None.
        """
        return "" if number is None else format(number, _FORMAT_SPECS[self.unit])


@dataclass(frozen=True)
class ValueComparison:
    """A published value and the corresponding values of this run.

    Attributes
    ----------
    name : str
        Name of the quantity.
    published : PublishedValue
        The paper's value.
    reproduced : float
        The value under the study's protocol.
    nested, low, high : float or None
        The nested cross-validation estimate and its 95% confidence limits.
    baseline : float or None
        Accuracy of the majority class.
    """

    name: str
    published: PublishedValue
    reproduced: float
    nested: float | None = None
    low: float | None = None
    high: float | None = None
    baseline: float | None = None

    @property
    def outcome(self) -> str:
        """For a count, "same" or "differs". Otherwise "reached" or "not reached"."""
        target, unit = self.published.value, self.published.unit
        if unit == "count":
            return "same" if self.reproduced == target else "differs"
        if unit == "p":
            return "reached" if self.reproduced <= target else NOT_REACHED
        return "reached" if self.reproduced >= target - _ROUNDING_TOLERANCE else NOT_REACHED

    def to_json(self) -> TableRow:
        """Return the row of JSON and CSV output, at full precision."""
        return {
            "figure": self.name,
            "published": self.published.value,
            "published_as": str(self.published),
            "unit": self.published.unit,
            "protocol": self.reproduced,
            "nested": self.nested,
            "low": self.low,
            "high": self.high,
            "baseline": self.baseline,
            "outcome": self.outcome,
        }

    def to_display_row(self) -> dict[str, str]:
        """Return the row of terminal and HTML tables, with formatted values."""
        format_number = self.published.format_number
        nested = format_number(self.nested)
        if self.nested is not None and self.low is not None and self.high is not None:
            nested = format_accuracy_interval(self.nested, self.low, self.high)
        return {
            "figure": self.name,
            "published": str(self.published),
            "our run": format_number(self.reproduced),
            "nested": nested,
            "majority": format_number(self.baseline),
            "outcome": self.outcome,
        }


@dataclass(frozen=True, eq=False)
class StudyPage:
    """The content of a study's HTML page.

    Attributes
    ----------
    title : str
        Page title.
    comparisons : list of ValueComparison
        Rows of the main table.
    notes : list of str
        Summary paragraphs.
    variables : mapping of str to object
        Further variables of the study's template.
    """

    title: str
    comparisons: list[ValueComparison]
    notes: list[str]
    variables: Mapping[str, object]


def compare_accuracy(
    name: str,
    published: PublishedValue,
    reproduced: float,
    nested: NestedEstimate,
    majority_accuracy: float,
) -> ValueComparison:
    """Compare a published accuracy with its reproduction and nested estimate.

    Parameters
    ----------
    name, published, reproduced
        See `ValueComparison`.
    nested : NestedEstimate
        The same candidate's nested result.
    majority_accuracy : float
        Accuracy of the majority class.

    Returns
    -------
    ValueComparison
    """
    return ValueComparison(
        name, published, reproduced, nested.score, nested.low, nested.high, majority_accuracy
    )


def format_accuracy_interval(score: float, low: float, high: float) -> str:
    """Format an accuracy and its interval, such as "65.0% (60–70)".

    Parameters
    ----------
    score, low, high : float
        The accuracy and its confidence limits, as fractions.

    Returns
    -------
    str
    """
    return f"{score:.1%} ({100 * low:.0f}–{100 * high:.0f})"


def format_accuracy_range(accuracies: Sequence[float]) -> str:
    """Format the range of accuracies, such as "60.0% to 70.0%".

    Parameters
    ----------
    accuracies : sequence of float
        At least one accuracy, as fractions.

    Returns
    -------
    str
        A single percentage if the minimum and maximum round to the same value.
    """
    return " to ".join(dict.fromkeys(f"{end:.1%}" for end in (min(accuracies), max(accuracies))))


def format_reached_count(comparisons: Sequence[ValueComparison]) -> str:
    """State how many published scores the reproduction reaches.

    Parameters
    ----------
    comparisons : sequence of ValueComparison
        All comparisons. Those of counts are ignored.

    Returns
    -------
    str
    """
    scores = [comparison for comparison in comparisons if comparison.published.unit != "count"]
    missed_count = sum(comparison.outcome == NOT_REACHED for comparison in scores)
    suffix = f" The table marks the {missed_count} that it does not reach." if missed_count else ""
    return (
        f"Our run of the study's protocol reaches {len(scores) - missed_count} of its "
        f"{len(scores)} published scores.{suffix}"
    )


def format_majority_comparison(
    plural_noun: str, estimates: Sequence[tuple[NestedEstimate, float]]
) -> str:
    """State how many nested intervals lie entirely above the majority-class accuracy.

    Parameters
    ----------
    plural_noun : str
        What was estimated, such as "classifiers".
    estimates : sequence of (NestedEstimate, float)
        Each estimate with its cohort's majority-class accuracy.

    Returns
    -------
    str
    """
    scores = [estimate.score for estimate, _ in estimates]
    above_count = sum(estimate.low > majority for estimate, majority in estimates)
    return (
        f"Nested, the {len(scores)} {plural_noun} score {format_accuracy_range(scores)}. The 95% "
        f"interval lies above the majority class for {above_count or 'none'} of them."
    )
