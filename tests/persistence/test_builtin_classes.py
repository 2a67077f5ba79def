import inspect

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sksurv.util import Surv

from oncobench import estimators, featurizers, load_dataset, selectors
from oncobench.persistence.builtin_classes import BUILTIN_ATTRIBUTES, get_builtin_class, is_builtin

PUBLIC_NAMES = sorted([*estimators.__all__, *featurizers.__all__, *selectors.__all__])
SMALL_PARAMS = {"epochs": 2, "n_estimators": 2, "block": "expression"}


def fit_builtin(name):
    builtin_class = get_builtin_class(name)
    parameters = inspect.signature(builtin_class).parameters
    instance = builtin_class(**{k: v for k, v in SMALL_PARAMS.items() if k in parameters})
    y = np.arange(60) % 2
    if name in featurizers.__all__:
        if "genes" in parameters:
            instance = builtin_class(genes=["MUT1", "MUT2"])
        instance.fit(load_dataset("simulated:patients=60:genes=5:omics=2").cohort, y)
        return instance
    if hasattr(instance, "predict_survival") or name == "CoxScore":
        y = Surv.from_arrays(y == 1, np.arange(1, 61))
    return instance.fit(np.random.default_rng(0).integers(0, 2, (60, 4)).astype(float), y)


def test_builtin_attributes_cover_all_public_classes():
    assert sorted(BUILTIN_ATTRIBUTES) == PUBLIC_NAMES


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_builtin_attributes_match_fitted_instance(name):
    instance = fit_builtin(name)
    assert is_builtin(instance)
    assert sorted(vars(instance)) == sorted(BUILTIN_ATTRIBUTES[name].values())


def test_is_builtin_rejects_subclass_and_class_of_same_name():
    assert not is_builtin(PCA())
    subclass = type("Cox", (estimators.Cox,), {"__module__": estimators.Cox.__module__})
    assert not is_builtin(subclass())
