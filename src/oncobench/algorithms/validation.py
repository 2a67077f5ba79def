"""Validation of estimator parameters."""

from numbers import Integral, Real

import numpy as np
from sklearn.utils.validation import check_random_state

from oncobench.errors import InputError

type RandomStateLike = int | np.random.RandomState | None


def validate_positive(name: str, value: float) -> float:
    """Convert a model hyperparameter to a positive float, which may be infinite.

    Parameters
    ----------
    name : str
        Parameter name, for the error message.
    value : float
        Parameter value.

    Returns
    -------
    float
        The converted value.

    Raises
    ------
    ValueError
        If `value` is not > 0.
    """
    if not float(value) > 0:
        raise ValueError(f"{name} must be > 0, got {name}={value}.")
    return float(value)


def check_positive_finite(name: str, value: object) -> None:
    """Check that a selector option is a finite number > 0.

    Parameters
    ----------
    name : str
        Option name, for the error message.
    value : object
        Option value.

    Raises
    ------
    InputError
        If `value` is not a finite number > 0.
    """
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise InputError(f"{name} must be a finite number > 0, got {name}={value!r}.")


def check_optional_integer(name: str, value: object, minimum: int = 1) -> None:
    """Check that a selector option is None or an integer >= `minimum`.

    Parameters
    ----------
    name : str
        Option name, for the error message.
    value : object
        Option value.
    minimum : int, default=1
        Smallest valid value.

    Raises
    ------
    InputError
        If `value` is neither None nor an integer >= `minimum`.
    """
    if value is not None and not (isinstance(value, Integral) and int(value) >= minimum):
        raise InputError(f"{name} must be an integer >= {minimum}, got {name}={value!r}.")


def resolve_seed(random_state: RandomStateLike) -> int:
    """Convert scikit-learn's `random_state` to an integer seed.

    Parameters
    ----------
    random_state : int, RandomState or None
        An integer is reduced modulo 2**32. Otherwise a seed is drawn from the generator.

    Returns
    -------
    int
        Seed in [0, 2**32), which NumPy, Numba and XGBoost all accept.
    """
    if isinstance(random_state, int | np.integer):
        return int(random_state) % 2**32
    return int(check_random_state(random_state).randint(2**31))
