import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from oncobench import selectors
from oncobench.errors import UnsuitableError


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_features", [12, 200])
@pytest.mark.parametrize(("params", "n_components"), [({"k": 5}, 5), ({"variance": 0.9}, 0.9)])
def test_pca_matches_scikit_learn_on_test_samples(
    make_dataset, layout, n_features, params, n_components
):
    X, _ = make_dataset("count", n_features=n_features)
    X_train, X_test = X[:45], X[45:]
    reference = make_pipeline(StandardScaler(), PCA(n_components, svd_solver="full"))
    reference.fit(X_train.astype(float))
    fitted = selectors.PCA(**params).fit(layout(X_train))
    expected = reference.transform(X_test.astype(float))
    np.testing.assert_allclose(fitted.transform(layout(X_test)), expected, atol=1e-8)
    np.testing.assert_allclose(
        fitted.explained_variance_ratio_, reference[1].explained_variance_ratio_
    )
    assert fitted.fixed_size == ("variance" in params)


def test_pca_limits_components_to_rank(make_dataset):
    X, _ = make_dataset("continuous", n_samples=10, n_features=50)
    assert len(selectors.PCA(30).fit(X).components_) == 9
    assert list(selectors.PCA().fit(np.tile(X[:, :2], 3)).get_feature_names_out()) == [
        "pca0",
        "pca1",
    ]
    with pytest.raises(UnsuitableError, match="constant"):
        selectors.PCA().fit(np.ones((5, 3)))
