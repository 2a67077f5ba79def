import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB

from oncobench import Columns
from oncobench.estimators import NaiveBayes
from tests.algorithms.factories import make_features, make_labels


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("pass_columns", [True, False])
def test_naive_bayes_matches_scikit_learn_per_feature_type(n_classes, pass_columns):
    base = make_features(n_features=9)
    parts = [1.0 * (base[:, :3] > 1), np.rint(np.exp(base[:, 3:6])), base[:, 6:]]
    X, y = np.hstack(parts), make_labels(base[:, ::3].sum(axis=1), n_classes)
    kinds = np.repeat(["binary", "count", "continuous"], 3)
    columns = Columns.of(list("abcdefghi"), block="omics", kind=kinds) if pass_columns else None
    references = BernoulliNB(alpha=0.3), MultinomialNB(alpha=0.3), GaussianNB(var_smoothing=0)
    joint = sum(
        reference.fit(x, y).predict_joint_log_proba(x)
        for reference, x in zip(references, parts, strict=True)
    )
    expected = softmax(joint - 2 * np.log(np.bincount(y)), axis=1)
    assert_allclose(NaiveBayes(0.3).fit(X, y, columns).predict_proba(X), expected, atol=1e-10)


def test_naive_bayes_models_single_count_as_gaussian():
    X = np.rint(10 + 2 * make_features()[:, :1])
    y = make_labels(X[:, 0])
    expected = GaussianNB(var_smoothing=0).fit(X, y).predict_proba(X)
    assert_allclose(NaiveBayes().fit(X, y).predict_proba(X), expected)


def test_naive_bayes_handles_constant_features():
    X = make_features()
    y = make_labels(X[:, 0])
    X[y == 0, 1] = 0.5
    expected = NaiveBayes().fit(X, y).decision_function(X)
    padded = NaiveBayes().fit(np.insert(X, 0, 0.1, axis=1), y)
    assert np.isfinite(expected).all()
    assert_allclose(padded.decision_function(np.insert(X, 0, 7, axis=1)), expected)
