import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from oncobench import Columns, selectors
from oncobench.algorithms.selectors.base import DiscreteSelector, argsort_top_k
from oncobench.algorithms.survival import make_survival_array
from oncobench.errors import InputError


class CoxScoreOnLabels(selectors.CoxScore):
    """Converts class labels to event times, because scikit-learn's checks generate only labels."""

    def _check_target(self, y):
        if y is not None:
            time = np.unique(np.asarray(y).ravel(), return_inverse=True)[1]
            y = make_survival_array(True, time)
        return super()._check_target(y)


SUPERVISED = [
    selectors.Anova(3),
    selectors.MRMR(3),
    selectors.NBRatio(3),
    selectors.LogisticRank(3),
    selectors.ForwardNB(3, folds=3),
    selectors.ForwardSVM(3, folds=3),
]
SUBSET_SELECTORS = [*SUPERVISED, selectors.KeepAll(), selectors.Variance(3), CoxScoreOnLabels(3)]


@pytest.mark.parametrize("selector", [*SUBSET_SELECTORS, selectors.PCA(2)], ids=repr)
def test_selector_passes_estimator_checks(selector):
    results = check_estimator(selector, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("selector", SUBSET_SELECTORS, ids=repr)
def test_selector_preserves_feature_names_in_pipeline(selector, make_dataset):
    X, y = make_dataset("binary")
    frame = pd.DataFrame(X, columns=[f"gene {j}" for j in range(X.shape[1])])
    pipeline = make_pipeline(clone(selector), LogisticRegression()).set_output(transform="pandas")
    pipeline.fit(frame, np.array(["alive", "dead"])[y])
    selected_names = frame.columns[np.sort(pipeline[0].order_)]
    assert list(pipeline[-1].feature_names_in_) == list(selected_names)
    assert list(pipeline[0].get_feature_names_out()) == list(selected_names)


@pytest.mark.parametrize("kind", ["binary", "count"])
@pytest.mark.parametrize("selector", SUBSET_SELECTORS, ids=repr)
def test_selector_is_independent_of_memory_layout(selector, kind, make_dataset):
    X, y = make_dataset(kind, n_features=40)
    expected = clone(selector).fit(X, y).order_
    for layout in (sparse.csr_array, sparse.csc_matrix, np.asfortranarray):
        np.testing.assert_array_equal(clone(selector).fit(layout(X), y).order_, expected)


@pytest.mark.parametrize("selector", SUBSET_SELECTORS, ids=repr)
def test_selector_prefers_first_duplicate_feature(selector, make_dataset):
    X, y = make_dataset(
        "count" if isinstance(selector, selectors.NBRatio) else "continuous", n_features=7
    )
    fitted = clone(selector).fit(np.tile(X, 5), y)
    assert fitted.order_[0] < 7
    if hasattr(fitted, "scores_"):
        np.testing.assert_array_equal(fitted.scores_, np.tile(fitted.scores_[:7], 5))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "selector", [s for s in SUBSET_SELECTORS if isinstance(s, DiscreteSelector)]
)
def test_discrete_selector_rounds_mean_imputed_values(selector, layout, make_dataset):
    X, y = make_dataset("binary")
    X[:5] = 0
    expected = clone(selector).fit(X, y).order_
    X[:5] = 0.2
    columns = Columns.of(range(X.shape[1]), block="mutations", kind="binary")
    np.testing.assert_array_equal(clone(selector).fit(layout(X), y, columns).order_, expected)


@pytest.mark.parametrize("selector", SUPERVISED, ids=repr)
def test_selector_does_not_rank_constant_feature_first(selector, make_dataset):
    X, y = make_dataset("binary", n_samples=150)
    X = np.column_stack([np.ones(len(y)), X[:, :3]])
    assert clone(selector).fit(X, y).order_[0] != 0


@pytest.mark.parametrize("selector", [selectors.Variance(), selectors.Anova(), CoxScoreOnLabels()])
@pytest.mark.parametrize("layout", ["C", "F"])
def test_ranker_does_not_copy_dense_matrix(selector, layout):
    X = np.asarray(np.random.default_rng(0).random((400, 8000), np.float32), order=layout)
    y = np.arange(400) % 2
    selector.fit(X[:10], y[:10])
    tracemalloc.start()
    selector.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.parametrize(
    "selector",
    [
        selectors.Anova(0),
        selectors.Anova(2.5),
        selectors.NBRatio(smoothing=0),
        selectors.PCA(variance=90),
        selectors.ForwardNB(folds=1),
        selectors.ForwardNB(stop="never"),
        selectors.ForwardSVM(kernel="poly"),
        selectors.ForwardSVM(gamma="scale"),
    ],
    ids=repr,
)
def test_selector_error_names_invalid_option(selector, make_dataset):
    default = type(selector)().get_params()
    (option,) = (name for name, value in selector.get_params().items() if value != default[name])
    with pytest.raises(InputError, match=option):
        selector.fit(*make_dataset("binary"))


@pytest.mark.parametrize("k", [None, 1, 7, 50, 99])
def test_argsort_top_k_returns_prefix_of_stable_order(k):
    scores = np.random.default_rng(0).integers(4, size=50).astype(float)
    assert list(argsort_top_k(scores, k)) == sorted(range(50), key=lambda j: -scores[j])[:k]
