import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lifelines.statistics import logrank_test
from scipy import sparse
from scipy.special import logsumexp
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import scale

from oncobench import selectors
from oncobench.algorithms.selectors import logistic_rank
from oncobench.algorithms.survival import make_survival_array
from oncobench.errors import UnsuitableError

KINDS = st.sampled_from(["binary", "count", "continuous"])
LAYOUTS = st.sampled_from([np.asarray, sparse.csr_array])
SEEDS = st.integers(0, 10_000)
fast_settings = settings(max_examples=25, derandomize=True, deadline=None)


@fast_settings
@given(KINDS, LAYOUTS, SEEDS, st.integers(2, 4))
def test_variance_and_anova_match_references(make_dataset, kind, layout, seed, n_classes):
    X, y = make_dataset(kind, seed, n_classes=n_classes)
    X_float64 = X.astype(float)
    np.testing.assert_allclose(selectors.Variance().fit(layout(X)).scores_, X_float64.var(axis=0))
    scores = selectors.Anova().fit(layout(X), y).scores_
    np.testing.assert_allclose(scores, f_classif(X_float64, y)[0], atol=1e-9)


def test_anova_handles_constant_separating_and_offset_features(make_dataset):
    X, y = make_dataset("continuous")
    x = X[:, 0].astype(float)
    scores = selectors.Anova().fit(np.column_stack([0 * x + 0.1, y, x, x + 1e9]), y).scores_
    assert scores[0] == 0
    assert scores[1] > 1e12
    assert scores[3] == pytest.approx(scores[2])


@pytest.mark.parametrize("selector", [selectors.Anova(), selectors.LogisticRank()])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_ranker_ties_features_with_equal_counts(selector, layout):
    y = np.arange(41) % 2
    scores = selector.fit(layout(np.eye(41, dtype=np.float32)), y).scores_
    assert len(set(scores[y == 0])) == len(set(scores[y == 1])) == 1


def compute_partial_log_likelihood(beta, x, y):
    events = np.flatnonzero(y["event"])
    return sum(beta * x[i] - logsumexp(beta * x[y["time"] >= y["time"][i]]) for i in events)


@settings(fast_settings, max_examples=10)
@given(KINDS, LAYOUTS, SEEDS)
def test_cox_score_matches_finite_difference_score_test(make_dataset, kind, layout, seed):
    X, event = make_dataset(kind, seed, n_features=3)
    y = make_survival_array(event, np.random.default_rng(seed).integers(8, size=len(event)))
    for x, score in zip(X.T, selectors.CoxScore().fit(layout(X), y).scores_, strict=True):
        low, middle, high = (
            compute_partial_log_likelihood(beta, scale(x.astype(float)), y)
            for beta in (-1e-3, 0, 1e-3)
        )
        expected = ((high - low) / 2) ** 2 / (2 * middle - low - high)
        assert score == pytest.approx(expected, rel=1e-3, abs=1e-5)


def test_cox_score_matches_log_rank_test_on_binary_feature(make_dataset):
    X, event = make_dataset("binary")
    time, carrier = np.random.default_rng(0).random(len(event)), X[:, 1] > 0
    test = logrank_test(time[carrier], time[~carrier], event[carrier], event[~carrier])
    scores = selectors.CoxScore().fit(X, make_survival_array(event, time)).scores_
    assert scores[1] == pytest.approx(test.test_statistic)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_cox_score_ranks_driver_above_private_mutation(layout):
    rng = np.random.default_rng(0)
    driver = rng.random(200) < 0.2
    time = rng.exponential(np.exp(-1.0 * driver))
    X = np.column_stack([time == time.min(), driver]).astype(np.float32)
    scores = selectors.CoxScore().fit(layout(X), make_survival_array(True, time)).scores_
    # With no censoring the residuals are Savage scores, whose variance is about 1.
    assert scores[0] == pytest.approx(1, abs=0.05)
    assert scores[1] > 10


def test_rankers_handle_zero_events_and_reject_unsupported_outcome(make_dataset):
    X, y = make_dataset("continuous")
    assert not selectors.CoxScore().fit(X, make_survival_array(False, y)).scores_.any()
    with pytest.raises(ValueError, match="requires y to be a structured array"):
        selectors.CoxScore().fit(X, y)
    with pytest.raises(ValueError, match="requires y to be class labels"):
        selectors.Anova().fit(X, make_survival_array(True, y))


@fast_settings
@given(LAYOUTS, SEEDS, st.integers(2, 4), st.sampled_from([0.1, 1.0]))
def test_nb_ratio_matches_multinomial_nb(make_dataset, layout, seed, n_classes, smoothing):
    X, y = make_dataset("count", seed, n_classes=n_classes)
    log_probabilities = MultinomialNB(alpha=smoothing).fit(X, y).feature_log_prob_
    scores = selectors.NBRatio(smoothing=smoothing).fit(layout(X), y).scores_
    np.testing.assert_allclose(
        scores, np.abs(log_probabilities[:, None] - log_probabilities).max(axis=(0, 1)), atol=1e-12
    )


@pytest.mark.parametrize(("shift", "message"), [(0.5, "Continuous"), (-1, "Negative")])
def test_nb_ratio_rejects_non_count_features(make_dataset, shift, message):
    X, y = make_dataset("count")
    with pytest.raises(UnsuitableError, match=message):
        selectors.NBRatio().fit(X + shift, y)


@pytest.mark.parametrize("kind", ["binary", "count", "continuous"])
def test_logistic_rank_matches_leave_one_out_refits(make_dataset, kind):
    X, y = make_dataset(kind, n_samples=24, n_features=5)
    X[:, 4] = y if kind == "binary" else X[:, 4] + 100 * y
    model = LogisticRegression(C=1e4, solver="newton-cholesky", tol=1e-10)
    expected = [
        np.mean(cross_val_predict(model, x[:, None], y, cv=LeaveOneOut()) != y)
        for x in scale(X.astype(float)).T
    ]
    fitted = selectors.LogisticRank().fit(X, y)
    np.testing.assert_allclose(fitted.errors_, expected)
    assert fitted.order_[0] == 4
    assert (np.diff(fitted.errors_[fitted.order_]) >= 0).all()


@settings(fast_settings, max_examples=15)
@given(SEEDS, st.integers(6, 40))
def test_logistic_rank_error_bound_preserves_exact_counts(seed, n):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    X = scale(rng.standard_t(2, size=(n, 30)) + y[:, None] * rng.uniform(0, 4, 30))
    signs = 2.0 * y - 1

    def is_misclassified(x, i):
        a, b, _ = logistic_rank._fit_univariate((x, signs, 1.0 * (np.arange(n) != i)), 0.0, 0.0)
        return signs[i] * (a + b * x[i]) <= 0

    expected = [np.mean([is_misclassified(x, i) for i in range(n)]) for x in X.T.copy()]
    np.testing.assert_allclose(selectors.LogisticRank().fit(X, y).errors_, expected)


def test_logistic_rank_breaks_ties_by_likelihood():
    y = np.arange(40) < 10
    weak, stronger = np.zeros((2, 40))
    weak[[0, 10, 11, 12]] = stronger[10:22] = 1
    fitted = selectors.LogisticRank().fit(np.column_stack([weak, stronger]), y)
    assert list(fitted.errors_) == [0.25, 0.25]
    assert list(fitted.order_) == [1, 0]


def test_logistic_rank_averages_one_vs_rest_errors(make_dataset):
    X, y = make_dataset("continuous", n_classes=3)
    y[0] = 3
    class_errors = [selectors.LogisticRank().fit(X, y == c).errors_ for c in range(4)]
    np.testing.assert_allclose(
        selectors.LogisticRank().fit(X, y).errors_, np.mean(class_errors, axis=0)
    )
    assert class_errors[3].min() >= 1 / len(y)
