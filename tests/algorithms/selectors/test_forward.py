import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from oncobench import selectors
from oncobench.algorithms.selectors.forward import ForwardSelector
from oncobench.algorithms.selectors.svm_cv import DECISION_TOLERANCE


def compute_cv_accuracy(predict, X, y, folds):
    splits = StratifiedKFold(folds, shuffle=True, random_state=0).split(X, y)
    scores = [np.mean(predict(X[train], y[train], X[test]) == y[test]) for train, test in splits]
    return round(np.mean(scores), 12)


def run_reference_search(predict, X, y, steps, folds):
    selected, path = [], []
    for _ in range(steps):
        remaining = [j for j in range(X.shape[1]) if j not in selected]
        scores = [compute_cv_accuracy(predict, X[:, [*selected, j]], y, folds) for j in remaining]
        selected.append(remaining[np.argmax(scores)])
        path.append(max(scores))
    return selected, path


def make_predictor(model):
    return lambda X, y, X_test: model.fit(X, y).predict(X_test)


def make_svc_predictor(kernel="linear", C=1, gamma="auto"):
    """Return a predictor that uses SVC with the selector's rule for near-zero decision values."""

    def predict(X, y, X_test):
        model = SVC(kernel=kernel, C=C, gamma=gamma, decision_function_shape="ovo").fit(X, y)
        decisions = model.decision_function(X_test)
        if decisions.ndim == 1:
            return decisions > -DECISION_TOLERANCE
        votes = np.where(decisions < DECISION_TOLERANCE, [1, 2, 2], [0, 0, 1])
        return np.array([np.bincount(row).argmax() for row in votes])

    return predict


@pytest.mark.parametrize(
    ("kind", "n_classes", "smoothing", "folds"),
    [
        ("binary", 2, 1.0, 10),
        ("binary", 3, 0.1, 4),
        ("count", 2, 1.0, 4),
        ("continuous", 2, 1.0, 10),
        ("continuous", 3, 1.0, 4),
    ],
)
def test_forward_nb_matches_reference_search(make_dataset, kind, n_classes, smoothing, folds):
    X, y = make_dataset(kind, n_samples=67, n_features=10, n_classes=n_classes)
    model = GaussianNB() if kind == "continuous" else BernoulliNB(alpha=smoothing)
    steps, path = run_reference_search(make_predictor(model), X.astype(float), y, 5, folds)
    fitted = selectors.ForwardNB(5, smoothing, folds).fit(X, y)
    assert list(fitted.steps_) == steps
    np.testing.assert_allclose(fitted.path_, path)


def test_forward_nb_matches_sequential_feature_selector(make_dataset):
    X, y = make_dataset("continuous", seed=1, n_samples=80, n_features=8)
    cv = StratifiedKFold(5, shuffle=True, random_state=3)
    reference = SequentialFeatureSelector(GaussianNB(), n_features_to_select=3, cv=cv).fit(X, y)
    fitted = selectors.ForwardNB(3, folds=5, random_state=3).fit(X, y)
    assert sorted(fitted.steps_) == list(reference.get_support(indices=True))


def test_forward_nb_combines_bernoulli_and_gaussian_features(make_dataset):
    (genes, y), (expression, _) = (
        make_dataset("binary", n_features=4),
        make_dataset("continuous", n_features=4),
    )

    def predict_mixed(X, y, X_test):
        prior = np.log(np.bincount(y) / len(y))
        joint = prior
        for x, z in zip(X.T[:, :, None], X_test.T[:, :, None], strict=True):
            model = BernoulliNB() if x.max() == 1 else GaussianNB()
            joint = joint + model.fit(x, y).predict_joint_log_proba(z) - prior
        return joint.argmax(axis=1)

    X = np.stack([genes, expression], axis=2).reshape(len(y), -1)
    steps, path = run_reference_search(predict_mixed, X.astype(float), y, 4, 3)
    fitted = selectors.ForwardNB(4, folds=3).fit(sparse.csr_array(X), y)
    assert list(fitted.steps_) == steps
    assert {j % 2 for j in steps} == {0, 1}
    np.testing.assert_allclose(fitted.path_, path)


@pytest.mark.parametrize(
    ("kind", "n_classes", "options"),
    [
        ("binary", 2, {}),
        ("continuous", 2, {}),
        ("continuous", 3, {"kernel": "rbf"}),
        ("count", 2, {"kernel": "rbf", "C": 5, "gamma": 0.04}),
    ],
)
def test_forward_svm_matches_reference_search(make_dataset, kind, n_classes, options):
    X, y = make_dataset(kind, n_samples=67, n_features=9, n_classes=n_classes)
    scaled = X if kind == "binary" else scale(X.astype(float))
    steps, path = run_reference_search(make_svc_predictor(**options), scaled, y, 4, 5)
    fitted = selectors.ForwardSVM(4, folds=5, **options).fit(X, y)
    assert list(fitted.steps_) == steps
    # Both solvers stop at a tolerance, so they may disagree on one sample at the boundary.
    assert np.abs(fitted.path_ - path).sum() < 1.1 / len(y)


@pytest.mark.parametrize(
    ("kind", "n_classes", "kernel"),
    [
        ("binary", 2, "linear"),
        ("binary", 3, "rbf"),
        ("continuous", 2, "rbf"),
        ("continuous", 3, "linear"),
    ],
)
def test_forward_svm_screen_retains_informative_features(make_dataset, kind, n_classes, kernel):
    X, y = make_dataset(kind, n_samples=150, n_features=320, n_classes=n_classes)
    X = X[:, ::-1]
    screened = selectors.ForwardSVM(2, kernel, shortlist=10, folds=3).fit(X, y)
    exact = selectors.ForwardSVM(2, kernel, exact=True, folds=3).fit(X, y)
    assert screened.steps_[0] == exact.steps_[0] >= 317
    assert screened.path_[1] == pytest.approx(exact.path_[1], abs=0.02)


def test_forward_svm_default_finds_feature_that_screen_misses():
    """Outliers hide the only informative feature from least squares, but not from an SVM."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 1200)), np.arange(60) % 2
    X[:, 1100] = 2.0 * y + 0.1 * rng.normal(size=60)
    X[1:20:2, 1100] = 30
    X[:, :1100] += y[:, None]
    options = {"k": 1, "folds": 3, "standardise": False}
    assert selectors.ForwardSVM(exact=False, shortlist=20, **options).fit(X, y).order_[0] != 1100
    fitted = selectors.ForwardSVM(**options).fit(X, y)
    assert (fitted.order_[0], fitted.path_[0]) == (1100, 1)


def test_forward_svm_selects_principal_components():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(200, 3))
    X = factors.repeat([9, 6, 3], axis=1) + 0.1 * rng.normal(size=(200, 18))
    search = selectors.ForwardSVM(kernel="rbf", stop="decline")
    make_pipeline(selectors.PCA(variance=0.9), search).fit(X, np.abs(factors[:, 2]) > 0.7)
    assert search.order_[0] == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("selector", [selectors.ForwardNB(), selectors.ForwardSVM()])
@pytest.mark.parametrize("kind", ["binary", "continuous"])
def test_forward_selector_handles_singleton_class(selector, kind):
    y = np.array([0, 0, 0, 0, 1, 1, 1, 1, 2])
    X = np.column_stack([np.arange(9) == 4, y == 1]) * (1 if kind == "binary" else 2.5)
    assert selector.fit(X, y).order_[0] == 1
    assert selector.path_.max() == pytest.approx((3 + 2 / 3) / 4)


class FixedScoreSelector(ForwardSelector):
    def __init__(self, scores, stop, k):
        self.scores, self.stop, self.k = scores, stop, k
        self.folds, self.patience, self.random_state = 2, 5, 0

    def _create_search(self, X, folds):
        return self

    def find_best_feature(self, available):
        return available.argmax(), self.scores[available.argmax()]

    def add_feature(self, j):
        pass


@pytest.mark.parametrize(
    ("stop", "k", "n_steps", "n_selected"),
    [("plateau", None, 12, 7), ("decline", None, 4, 2), ("plateau", 3, 3, 2)],
)
def test_forward_selector_applies_stopping_rules(stop, k, n_steps, n_selected):
    scores = [3, 5, 5, 4, 5, 5, 6, 6, 2, 6, 6, 6, 9, 9]
    fitted = FixedScoreSelector(scores, stop, k).fit(np.eye(10, 14), np.arange(10) % 2)
    assert list(fitted.order_) == list(range(n_selected))
    np.testing.assert_allclose(fitted.path_, np.array(scores[:n_steps]) / 10)
