import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from oncobench.estimators import SVM, LinearSVM
from tests.algorithms.factories import make_features, make_labels


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    n_features=st.sampled_from([3, 30, 150]),
    C=st.sampled_from([0.01, 1, 5]),
    linear=st.booleans(),
    rare=st.booleans(),
)
def test_svm_margins_match_libsvm(n_features, C, linear, rare):
    X, X_test = (
        make_features(n_features=n_features, rare=rare),
        make_features(n_features=n_features, seed=1, rare=rare),
    )
    y = make_labels(X[:, 0])
    model = LinearSVM(C) if linear else SVM(C, gamma=0.7)
    reference = SVC(C=C, kernel="linear" if linear else "rbf", gamma=0.7 / n_features, tol=1e-6)
    assert_allclose(
        model.fit(X, y).decision_function(X_test),
        reference.fit(X, y).decision_function(X_test),
        atol=0.02,
    )


@pytest.mark.parametrize("n_classes", [3, 4])
def test_svm_multiclass_votes_match_libsvm(n_classes):
    X, X_test = make_features(), make_features(20, seed=1)
    y = make_labels(2 * X[:, 0], n_classes)
    model, reference = SVM(5, 0.04, per_column=False).fit(X, y), SVC(C=5, gamma=0.04).fit(X, y)
    assert_allclose(model.decision_function(X_test), reference.decision_function(X_test), atol=0.01)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_svm_weights_merged_duplicate_samples(n_classes):
    rng = np.random.default_rng(0)
    X = (rng.random((200, 6)) < 0.1) * 1.0
    y = make_labels(X[:, 0] - X[:, 1], n_classes)
    model, reference = (
        SVM(2, 0.5, per_column=False).fit(X, y),
        SVC(C=2, gamma=0.5, tol=1e-6).fit(X, y),
    )
    assert len(model.support_vectors_) < 60
    assert_allclose(model.decision_function(X), reference.decision_function(X), atol=0.01)
