import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncobench.studies.comparison import (
    PublishedValue,
    ValueComparison,
    format_majority_comparison,
    format_reached_count,
)
from oncobench.studies.runner import NestedEstimate


@pytest.mark.parametrize(
    ("published", "reproduced", "outcome"),
    [
        (PublishedValue(0.694), 93 / 134, "reached"),
        (PublishedValue(0.694), 92 / 134, "not reached"),
        (PublishedValue(0.931), 67 / 72, "reached"),
        (PublishedValue(0.01, "p"), 0.002, "reached"),
        (PublishedValue(0.01, "p"), 0.03, "not reached"),
        (PublishedValue(49, "count"), 50, "differs"),
        (PublishedValue(138, "count"), 138, "same"),
    ],
)
def test_value_comparison_outcome_depends_on_unit(published, reproduced, outcome):
    row = ValueComparison("figure", published, reproduced)
    assert row.to_display_row()["outcome"] == row.to_json()["outcome"] == outcome


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 1000), st.integers(0, 1000)), min_size=1, max_size=8))
def test_format_reached_count_ignores_counts(pairs):
    rows = [
        ValueComparison("", PublishedValue(published / 1000), reproduced / 1000)
        for published, reproduced in pairs
    ]
    message = format_reached_count([*rows, ValueComparison("", PublishedValue(3, "count"), 3)])
    reached_count = sum(reproduced >= published for published, reproduced in pairs)
    assert f"reaches {reached_count} of its {len(pairs)} " in message
    assert ("does not reach" in message) == (reached_count < len(pairs))


def test_format_majority_comparison_requires_whole_interval_above_majority():
    significant, overlapping = (
        NestedEstimate(0.8, 0.7, 0.9, 0.8, []),
        NestedEstimate(0.7, 0.6, 0.8, 0.7, []),
    )
    message = format_majority_comparison("models", [(significant, 0.65), (overlapping, 0.65)])
    assert "70.0% to 80.0%" in message
    assert "for 1 of them" in message
    assert "for none of them" in format_majority_comparison("models", [(overlapping, 0.65)])
