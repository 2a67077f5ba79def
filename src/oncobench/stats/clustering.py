"""Unsupervised clustering of patients from omics features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, PCA
from sklearn.preprocessing import normalize

from oncobench.arrays import Array
from oncobench.cohort import Columns
from oncobench.cohort.features import FeatureMatrix, to_dense

UNASSIGNED = -1
# With few restarts, the local optimum of k-means, and hence its p-value, depends on the seed.
N_RESTARTS, N_SUBSAMPLE_RESTARTS = 200, 10
# NMF uses genes that are mutated in at least this fraction of patients, and in at least three.
MIN_MUTATION_FREQUENCY = 0.02


@dataclass(frozen=True, eq=False)
class ClusteringMethod:
    """A clustering algorithm with its input.

    Parameters
    ----------
    name : str
        Name in results. It also feeds the seed.
    fit_predict : callable
        ``fit_predict(points, k, seed, n_restarts)`` returns labels.
    points : ndarray of shape (n_patients, n_dimensions)
        The input.
    embedding : ndarray of shape (n_patients, 2)
        Coordinates for a scatter plot.
    """

    name: str
    fit_predict: Callable[[Array, int, int, int], Array]
    points: Array
    embedding: Array

    def cluster(self, k: int, seed: int, indices: Array | None = None) -> Array:
        """Cluster all patients, or a subsample.

        Parameters
        ----------
        k : int
            Number of clusters.
        seed : int
            Random seed.
        indices : ndarray of int, optional
            The subsample, which is clustered with fewer restarts.

        Returns
        -------
        ndarray of int
            Labels from 0 in order of decreasing cluster size, or `UNASSIGNED`.
        """
        if indices is None:
            labels = self.fit_predict(self.points, k, seed, N_RESTARTS)
        else:
            labels = self.fit_predict(self.points[indices], k, seed, N_SUBSAMPLE_RESTARTS)
        sizes = np.bincount(labels[labels != UNASSIGNED], minlength=k)
        rank = np.argsort(np.argsort(-sizes, kind="stable"))
        return np.where(labels == UNASSIGNED, UNASSIGNED, rank[labels])


def create_clustering_methods(values: FeatureMatrix, columns: Columns) -> list[ClusteringMethod]:
    """Create k-means with and without PCA, and NMF if no feature is continuous.

    Parameters
    ----------
    values : ndarray or csr_array of shape (n_patients, n_features)
        Features without missing values.
    columns : Columns
        Their metadata.

    Returns
    -------
    list of ClusteringMethod
    """
    points = _compute_coordinates(values, columns)
    embedding = _project_to_2d(points)
    methods = [
        ClusteringMethod("k-means", _fit_k_means, points, embedding),
        ClusteringMethod("pca/k-means", _fit_pca_k_means, points, embedding),
    ]
    if (columns.kind != "continuous").all():
        profiles = _compute_mutation_profiles(values)
        methods.append(ClusteringMethod("nmf", _fit_nmf, profiles, _project_to_2d(profiles)))
    return methods


def _project_to_2d(points: Array) -> Array:
    """Return the first two principal components, with zeros for any that do not exist."""
    embedding = np.zeros((len(points), 2))
    if np.ptp(points, axis=0).any():
        n_components = min(2, *points.shape)
        solver = "arpack" if min(points.shape) > 20 else "full"
        embedding[:, :n_components] = PCA(
            n_components, svd_solver=solver, random_state=0
        ).fit_transform(points)
    return embedding


def _compute_coordinates(values: FeatureMatrix, columns: Columns) -> Array:
    """Return distance-preserving coordinates in at most n_patients dimensions.

    Each block is first scaled to the same total variance. Features keep their relative scale.
    """
    points = to_dense(values).astype(float)
    points -= points.mean(axis=0)
    variances = np.einsum("ij,ij->j", points, points) / len(points)
    _, block = np.unique(columns.block, return_inverse=True)
    totals = np.bincount(block, variances)
    points *= np.sqrt(totals.mean() / totals)[block]
    if points.shape[1] <= len(points):
        return points
    eigenvalues, eigenvectors = np.linalg.eigh(points @ points.T)
    return eigenvectors * np.sqrt(eigenvalues.clip(0))


def _compute_mutation_profiles(values: FeatureMatrix) -> Array:
    """Return L2-normalized rows, so that a hypermutated tumor does not dominate a factor."""
    is_mutated = sparse.csr_array(values >= 1, dtype=float)
    is_recurrent = is_mutated.sum(axis=0) >= max(3, MIN_MUTATION_FREQUENCY * values.shape[0])
    profiles = to_dense(is_mutated[:, is_recurrent])
    return normalize(profiles) if is_recurrent.any() else profiles


def _fit_k_means(points: Array, k: int, seed: int, n_restarts: int) -> Array:
    return KMeans(k, n_init=n_restarts, random_state=seed).fit_predict(points)


def _fit_pca_k_means(points: Array, k: int, seed: int, n_restarts: int) -> Array:
    return _fit_k_means(_project_to_2d(points), k, seed, n_restarts)


def _fit_nmf(profiles: Array, k: int, seed: int, n_restarts: int) -> Array:
    """Assign each patient to the dominant NMF factor, or to none without a mutation.

    The initialization is based on the SVD, so `n_restarts` is unused.
    """
    if profiles.shape[1] < k or not profiles.any():
        return np.full(len(profiles), UNASSIGNED)
    model = NMF(k, init="nndsvda", max_iter=500, random_state=seed)
    weights = model.fit_transform(profiles) * np.linalg.norm(model.components_, axis=1)
    return np.where(profiles.any(axis=1) & weights.any(axis=1), weights.argmax(axis=1), UNASSIGNED)
