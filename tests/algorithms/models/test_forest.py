import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sksurv.ensemble import RandomSurvivalForest
from sksurv.tree import SurvivalTree

from oncobench.algorithms.models.forest import _draw_bootstrap_counts
from oncobench.estimators import Forest, SurvivalForest, Tree
from tests.algorithms.factories import (
    make_features,
    make_labels,
    make_survival_outcome,
    predict_reference_curves,
)


def make_mixed_features(seed):
    """Return continuous, tied and binary features, and a score that depends on them."""
    X = make_features(300, seed=seed)
    X[:, 1], X[:, 2], X[:, 3] = np.rint(X[:, 1]), X[:, 2] > 1, X[:, 3] > -1
    return X, X[:, :4].sum(axis=1) - 1


@pytest.mark.parametrize(("seed", "n_classes"), [(0, 2), (1, 2), (2, 3), (3, 4)])
def test_tree_matches_scikit_learn(seed, n_classes):
    X, score = make_mixed_features(seed)
    y, X_test = make_labels(score, n_classes), make_mixed_features(9)[0]
    actual = Tree(4, 15, 0).fit(X, y).predict_proba(X_test)
    # Both implementations break ties between features at random.
    trees = (
        DecisionTreeClassifier(max_depth=4, min_samples_leaf=15, random_state=state)
        for state in range(30)
    )
    assert any(np.allclose(actual, tree.fit(X, y).predict_proba(X_test)) for tree in trees)


@pytest.mark.parametrize("seed", range(3))
def test_bootstrap_tree_matches_weighted_scikit_learn_tree(seed):
    X, score = make_mixed_features(seed)
    y = make_labels(score)
    reference = DecisionTreeClassifier(max_depth=3, min_samples_leaf=15, random_state=0)
    reference.fit(X, y, sample_weight=_draw_bootstrap_counts(1, len(X), seed)[0])
    model = Forest(1, 3, 15, max_features=None, random_state=seed).fit(X, y)
    assert_allclose(model.predict_proba(X), reference.predict_proba(X))


@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_survival_tree_matches_scikit_survival(seed, bootstrap):
    X, score = make_mixed_features(seed)
    y, X_test = make_survival_outcome(score / 2), make_mixed_features(9)[0][:40]
    reference = SurvivalTree(max_depth=3, min_samples_leaf=15, random_state=0)
    reference.fit(
        X, y, sample_weight=_draw_bootstrap_counts(1, len(X), seed)[0] if bootstrap else None
    )
    model = SurvivalForest(1, 3, 15, None, bootstrap, seed).fit(X, y)
    times = np.unique(y["time"])
    assert_allclose(model.predict(X_test), reference.predict(X_test))
    assert_allclose(
        model.predict_survival(X_test, times),
        predict_reference_curves(reference, X_test, times),
        atol=1e-12,
    )


@settings(max_examples=25, derandomize=True, deadline=None)
@given(n_samples=st.integers(8, 200), n_features=st.integers(3, 40), seed=st.integers(0, 99))
def test_unpruned_tree_separates_training_samples(n_samples, n_features, seed):
    X = make_features(n_samples, n_features, seed, rare=True)
    y = make_labels(X[:, 0], 3, seed)
    assert np.array_equal(Tree(random_state=seed).fit(X, y).predict(X), y)


@pytest.mark.parametrize("rare", [False, True])
def test_forests_match_references_within_sampling_error(rare):
    X, X_test = (
        make_features(n_features=16, rare=rare),
        make_features(n_features=16, seed=1, rare=rare),
    )
    y, times = make_labels(2 * X[:, 0]), make_survival_outcome(X[:, 0])
    expected = RandomForestClassifier(300, random_state=0).fit(X, y).predict_proba(X_test)
    actual = Forest(3000, random_state=0).fit(X, y).predict_proba(X_test)
    assert abs(actual - expected).mean() < 0.03
    expected = (
        RandomSurvivalForest(200, min_samples_leaf=5, random_state=0).fit(X, times).predict(X_test)
    )
    actual = SurvivalForest(3000, min_samples_leaf=5, random_state=0).fit(X, times).predict(X_test)
    assert abs(actual / expected - 1).mean() < 0.05
