import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score

from oncobench import selectors
from oncobench.algorithms.survival import make_survival_array


def select_greedily(criterion, first, n_features, k):
    selected = [first]
    while len(selected) < k:
        remaining = [j for j in range(n_features) if j not in selected]
        selected.append(max(remaining, key=lambda j: round(criterion(j, selected), 11)))
    return selected


@pytest.mark.parametrize("n_classes", [2, 3])
def test_mrmr_uses_mutual_information_difference_for_binary_features(make_dataset, n_classes):
    X, y = make_dataset("binary", n_classes=n_classes)
    genes = X.T.astype(int)
    relevance = [mutual_info_score(x, y) for x in genes]
    redundancy = np.array([[mutual_info_score(a, b) for a in genes] for b in genes])
    expected = select_greedily(
        lambda j, selected: relevance[j] - redundancy[j, selected].mean(),
        np.argmax(relevance),
        12,
        8,
    )
    fitted = selectors.MRMR(8).fit(sparse.csr_array(X), y)
    assert list(fitted.order_) == expected
    np.testing.assert_allclose(fitted.scores_, relevance, atol=1e-12)


@pytest.mark.parametrize("kind", ["count", "continuous"])
def test_mrmr_uses_f_correlation_quotient_for_nonbinary_features(make_dataset, kind):
    X, y = make_dataset(kind, n_features=40)
    f, r = f_classif(X.astype(float), y)[0], np.abs(np.corrcoef(X.T)).clip(1e-3)
    expected = select_greedily(lambda j, selected: f[j] / r[j, selected].mean(), f.argmax(), 40, 15)
    assert list(selectors.MRMR(15).fit(X, y).order_) == expected


@pytest.mark.parametrize("kind", ["binary", "continuous"])
def test_mrmr_skips_duplicate_feature_for_survival(make_dataset, kind):
    X, _ = make_dataset(kind, n_samples=400, n_features=20)
    X[:, 11] = X[:, 10]
    risk = (X[:, [10, 15]] / X[:, [10, 15]].std(axis=0)) @ [1.0, 0.7]
    y = make_survival_array(True, np.random.default_rng(0).exponential(np.exp(-risk)))
    assert list(selectors.CoxScore(2).fit(X, y).order_) == [10, 11]
    assert list(selectors.MRMR(2).fit(X, y).order_) == [10, 15]
