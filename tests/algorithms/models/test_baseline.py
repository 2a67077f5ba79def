import numpy as np
from numpy.testing import assert_allclose
from sksurv.nonparametric import kaplan_meier_estimator

from oncobench.estimators import ClassShares, KaplanMeier
from tests.algorithms.factories import make_survival_outcome


def test_class_shares_predicts_training_frequencies():
    model = ClassShares().fit(np.zeros((4, 1)), ["b", "a", "b", "b"])
    assert model.predict_proba([[0], [9]]).tolist() == [[0.25, 0.75]] * 2
    assert model.predict([[0]]).tolist() == ["b"]


def test_kaplan_meier_matches_scikit_survival():
    y = make_survival_outcome(np.zeros(200))
    times, expected = kaplan_meier_estimator(y["event"], y["time"])
    model = KaplanMeier().fit(np.zeros((200, 1)), y)
    assert_allclose(model.predict_survival([[0], [9]], times), [expected, expected])
    assert np.ptp(model.predict([[0], [9]])) == 0
