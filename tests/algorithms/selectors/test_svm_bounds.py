"""The bounded search against SMO on every feature, with no bound and no deduplication."""

import numpy as np
import pytest
from scipy import sparse

from oncobench import selectors
from oncobench.algorithms.selectors import forward_svm
from oncobench.algorithms.selectors.forward import create_search_folds
from oncobench.algorithms.selectors.svm_bounds import LinearScoreBounds
from oncobench.algorithms.selectors.svm_cv import CrossValidatedSvm


@pytest.mark.parametrize("kind", ["binary", "count", "continuous"])
@pytest.mark.parametrize(
    ("seed", "n_classes", "C"), [(0, 2, 1), (1, 3, 1), (2, 2, 0.05), (3, 2, 8)]
)
def test_bounded_search_matches_exhaustive_search(
    make_dataset, monkeypatch, kind, seed, n_classes, C
):
    X, y = make_dataset(kind, seed, n_samples=70, n_features=30, n_classes=n_classes)
    X = X[:, ::-1].astype(float)
    X[:, 5], X[:, 6] = X[:, 28], 0  # A duplicate and a constant.
    X[:4] = X[4:8]  # Duplicate samples, some with conflicting labels.
    X /= 1 if kind == "binary" else np.maximum(X.std(axis=0), 1e-9)
    monkeypatch.setattr(forward_svm, "_BATCH_SIZE", 7)
    selector = selectors.ForwardSVM(5, C=C, standardise=False, folds=4, random_state=seed)
    selector.fit(X if kind == "continuous" else sparse.csr_array(X), y)

    svm = CrossValidatedSvm(create_search_folds(y, 4, seed), C, rbf=False, gamma=None)
    state, selected, centered, excess = svm.fit_intercept_only(), [], X - X.mean(axis=0), []
    for feature, accuracy in zip(selector.steps_, selector.path_, strict=True):
        scores = np.array([svm.fit_with_feature(state, x).score for x in centered.T])
        bounder = LinearScoreBounds(svm, list(centered.T[selected]), state.point_index)
        bounds = bounder.compute_bounds(sparse.csc_array(X), min_score=0)
        assert (bounds >= scores).all()
        excess.append(np.mean(bounds - scores) / svm.max_points)
        scores[selected] = -1
        assert (feature, accuracy) == (scores.argmax(), scores.max() / svm.max_points)
        state = svm.fit_with_feature(state, centered[:, feature])
        selected.append(feature)
    assert np.mean(excess) < 0.03


def test_bounds_hold_for_ill_conditioned_features(make_dataset):
    X, y = make_dataset("continuous", n_samples=30, n_features=6)
    X = (X - X.mean(axis=0)) / X.std(axis=0) * np.array([1e-9, 1e-4, 1, 1, 10, 30])
    svm = CrossValidatedSvm(create_search_folds(y, 3, 0), 1, rbf=False, gamma=None)
    state = svm.fit_with_feature(svm.fit_intercept_only(), X[:, 0])
    bounds = LinearScoreBounds(svm, [X[:, 0]], state.point_index).compute_bounds(
        sparse.csc_array(X), min_score=0
    )
    assert (bounds >= [svm.fit_with_feature(state, x).score for x in X.T]).all()
