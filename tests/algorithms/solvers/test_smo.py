import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from oncobench.algorithms.solvers.smo import SMO_TOLERANCE, solve_svm_dual
from tests.algorithms.factories import make_features, make_labels


def test_smo_warm_start_excludes_zero_cost_samples():
    X = make_features()
    y, included = make_labels(X[:, 0]), np.arange(len(X)) % 3 > 0
    signs, costs, dual = 2.0 * y - 1, 0.5 * included, np.zeros(len(X))
    solve_svm_dual(X[:, :2] @ X[:, :2].T, signs, costs, dual, 1e-3)
    intercept = solve_svm_dual(X @ X.T, signs, costs, dual, 1e-7)
    expected = (
        SVC(C=0.5, kernel="linear", tol=1e-7).fit(X[included], y[included]).decision_function(X)
    )
    assert_allclose(X @ X.T @ dual + intercept, expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_smo_satisfies_optimality_conditions_after_shrinking(seed):
    """Few features and a large C require thousands of steps, mostly on the active set."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.integers(100, 400), rng.integers(2, 12)))
    signs = np.where(X[:, 0] + rng.logistic(size=len(X)) > 0, 1.0, -1.0)
    costs, dual = rng.choice([0.0, 1.0, 5.0], len(X)), np.zeros(len(X))
    for features in (X[:, 1:], X):  # The second fit is warm-started.
        kernel = features @ features.T
        margins = signs * (
            solve_svm_dual(kernel, signs, costs, dual, SMO_TOLERANCE) + kernel @ dual
        )
        weights = signs * dual
        assert dual.sum() == pytest.approx(0, abs=1e-9)
        assert ((weights >= 0) & (weights <= costs)).all()
        assert (margins[weights < costs] > 1 - SMO_TOLERANCE).all()
        assert (margins[weights > 0] < 1 + SMO_TOLERANCE).all()
