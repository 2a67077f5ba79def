"""Ridge-penalized fits whose solver cost is bounded by the number of samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh

from oncobench.algorithms.solvers.likelihood import LikelihoodTarget
from oncobench.algorithms.solvers.newton import minimize_penalized_loss
from oncobench.algorithms.training_data import TrainingData
from oncobench.arrays import Array


@dataclass(frozen=True, eq=False)
class RidgeBasis:
    """Centered terms on which a ridge fit is equivalent to the fit on `X`.

    The terms are the features or, if `n_features > n_samples`, all their principal components.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_features)
        Original features.
    mean : ndarray of shape (n_features,)
        Feature means.
    terms : ndarray of shape (n_terms, n_samples)
        Centered features or component scores.
    eigenvalues : ndarray of shape (n_terms,) or None
        Sum of squares of each component, or None if the terms are the features.
    """

    X: Array
    mean: Array
    terms: Array
    eigenvalues: Array | None = None

    @classmethod
    def from_matrix(cls, X: Array, reduce: bool = True) -> Self:
        """Create the basis of a feature matrix.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            Feature matrix.
        reduce : bool, default=True
            Whether to use principal components if `n_features > n_samples`.

        Returns
        -------
        RidgeBasis
            The basis, which references `X` without copying it.
        """
        mean = np.ones(len(X)) @ X / len(X)
        if X.shape[1] <= len(X) or not reduce:
            return cls(X, mean, np.subtract(X.T, mean[:, None], order="C"))
        gram = X @ X.T
        gram -= gram.mean(axis=0)
        gram -= gram.mean(axis=1)[:, None]
        eigenvalues, eigenvectors = eigh(gram, overwrite_a=True, check_finite=False, driver="evd")
        is_nonzero = eigenvalues > 1e-11 * max(eigenvalues[-1], 0.0)
        terms = np.multiply(
            eigenvectors.T[is_nonzero], np.sqrt(eigenvalues[is_nonzero])[:, None], order="C"
        )
        return cls(X, mean, terms, eigenvalues[is_nonzero])

    def to_feature_coef(self, coef: Array) -> Array:
        """Convert coefficients of the terms to coefficients of the features.

        Parameters
        ----------
        coef : ndarray of shape (n_outputs, n_terms)
            Coefficients of the terms.

        Returns
        -------
        ndarray of shape (n_outputs, n_features)
            Coefficients of the features.
        """
        if self.eigenvalues is None:
            return coef
        dual = (coef / self.eigenvalues) @ self.terms
        return (dual - dual.mean(axis=1, keepdims=True)) @ self.X


def fit_penalized_terms(
    terms: Array, target: LikelihoodTarget, penalties: Array, initial_coef: Array | None = None
) -> Array:
    """Fit a linear model with one ridge penalty per term and an unpenalized intercept.

    Parameters
    ----------
    terms : ndarray of shape (n_terms, n_samples)
        Transposed design matrix, without the intercept.
    target : LikelihoodTarget
        Encoded outcome.
    penalties : ndarray of shape (n_terms,)
        Ridge penalties.
    initial_coef : ndarray of shape (n_outputs, n_terms + 1), optional
        Warm start. Defaults to zeros.

    Returns
    -------
    ndarray of shape (n_outputs, n_terms + 1)
        Coefficients. The last column is the intercept, which is 0 for survival.
    """
    n_outputs, n_samples = target.labels.shape
    design = np.empty((len(terms) + 1, n_samples))
    design[:-1], design[-1] = terms, not target.is_survival
    coef = np.zeros((n_outputs, len(design))) if initial_coef is None else initial_coef.copy()
    minimize_penalized_loss(design, target, np.append(penalties, 0.0), 0.0, coef)
    return coef


def fit_ridge(
    data: TrainingData, target: LikelihoodTarget, penalty: float
) -> tuple[Array, Array, Array]:
    """Fit a linear model with the same ridge penalty on every feature.

    Parameters
    ----------
    data : TrainingData
        Training samples. Their `RidgeBasis` is cached.
    target : LikelihoodTarget
        Encoded outcome.
    penalty : float
        Ridge penalty.

    Returns
    -------
    coef : ndarray of shape (n_outputs, n_features)
        Coefficients.
    intercept : ndarray of shape (n_outputs,)
        Intercepts.
    scores : ndarray of shape (n_outputs, n_samples)
        Linear scores of the training samples.

    Raises
    ------
    ValueError
        If `penalty` is negative or NaN.
    """
    if not penalty >= 0:
        raise ValueError(f"The ridge penalty must be >= 0, got penalty={penalty}.")
    basis = data.get_cached("basis", lambda: RidgeBasis.from_matrix(data.X))
    solution = fit_penalized_terms(basis.terms, target, np.full(len(basis.terms), float(penalty)))
    term_coef, intercept = solution[:, :-1], solution[:, -1]
    coef = basis.to_feature_coef(term_coef)
    return coef, intercept - coef @ basis.mean, term_coef @ basis.terms + intercept[:, None]
