import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sksurv.nonparametric import kaplan_meier_estimator

from oncobench.reporting.figures.kaplan_meier import compute_kaplan_meier, plot_kaplan_meier


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=1, max_size=40))
def test_compute_kaplan_meier_matches_scikit_survival(patients):
    time, event = map(np.array, zip(*patients, (3.0, True), strict=True))
    expected = kaplan_meier_estimator(event, time)
    assert np.array(compute_kaplan_meier(time, event)) == pytest.approx(np.array(expected))


def test_plot_kaplan_meier_counts_patients_at_risk():
    figure = plot_kaplan_meier(
        [1, 4, 6, 10, 3], [1, 0, 1, 0, 1], [0, 0, 0, 0, 2], ["a", "empty", "b"]
    )
    texts = [text.get_text() for text in figure.texts]
    assert texts[texts.index("a") :] == list("a433211b110000")
