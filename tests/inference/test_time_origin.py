"""The start of follow-up in `describe`, the report and `validate`."""

import pytest

import oncobench
from oncobench.reporting.terminal.description import print_description
from tests.inference.factories import FAST_OPTIONS, load_cohort_pair, replace_outcome

TRAINING, EXTERNAL = load_cohort_pair()
FROM_SURGERY = replace_outcome(TRAINING, "survival", origin="surgery")


def test_describe_shows_time_origin(capsys):
    print_description(oncobench.describe(FROM_SURGERY).to_json(), "csv")
    assert "Time from surgery." in capsys.readouterr().out


def test_report_states_time_origin(tmp_path):
    result = oncobench.sweep(
        FROM_SURGERY, featurizers=["clinical"], models=["cox"], workspace=tmp_path, **FAST_OPTIONS
    )
    result.report(tmp_path / "report.html")
    assert "Follow-up was measured from surgery." in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ("Surgery", []),
        ("sequencing", ["Follow-up starts at sequencing here, but started at surgery in training"]),
        (
            None,
            ["Follow-up started at surgery in training; this cohort does not state its origin."],
        ),
    ],
)
def test_validate_compares_time_origin_with_saved_model(tmp_path, origin, expected):
    model = oncobench.fit(FROM_SURGERY, featurizer="clinical", model="cox", **FAST_OPTIONS)
    model.save(tmp_path / "model")
    external = replace_outcome(EXTERNAL, "survival", origin=origin)
    notes = oncobench.load_model(tmp_path / "model").validate(external).notes
    assert [note.split(", so")[0] for note in notes if "Follow-up start" in note] == expected
