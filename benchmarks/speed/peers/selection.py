"""mRMR and forward selection in other libraries. Input conversion is not timed."""

from typing import Any

import numpy as np
from sklearn import set_config
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import BernoulliNB
from sklearn.svm import SVC

from benchmarks.speed.worker import JobSpec, Workload, WorkloadOutput

set_config(assume_finite=True, skip_parameter_validation=True)


def create_mrmrs_workload(job: JobSpec) -> Workload:
    import mrmrs
    import polars as pl

    names = list(map(str, range(job["X"].shape[1])))
    X, y = pl.DataFrame(job["X"].astype(float), names, orient="row"), pl.Series("y", job["y"])
    return lambda: {"selected": [int(f.name) for f in mrmrs.mrmr(X, y, job["k"], "classification")]}


def create_mrmr_selection_workload(job: JobSpec) -> Workload:
    import pandas as pd
    from mrmr import mrmr_classif

    X, y = pd.DataFrame(job["X"]), pd.Series(job["y"])
    options = {"n_jobs": 1, "show_progress": False}
    return lambda: {"selected": list(map(int, mrmr_classif(X, y, job["k"], **options)))}


def create_fast_select_workload(job: JobSpec) -> Workload:
    """fast-select requires discrete values, so continuous ones are binned as by Ding and Peng."""
    from fast_select import mRMR

    X = job["X"]
    if not np.isin(X, (0, 1)).all():
        X = np.digitize((X - X.mean(axis=0)) / X.std(axis=0), [-0.5, 0.5])
    X, selector = X.astype(np.uint8), mRMR(job["k"], backend="cpu")
    return lambda: {"selected": selector.fit(X, job["y"]).top_features_.tolist()}


def create_sklearn_workload(job: JobSpec) -> Workload:
    from sklearn.feature_selection import SequentialFeatureSelector

    search = SequentialFeatureSelector(
        _create_estimator(job), n_features_to_select=job["k"], cv=_create_splits(job)
    )
    return lambda: _create_output(job, search.fit(job["X"], job["y"]).get_support(indices=True))


def create_mlxtend_workload(job: JobSpec) -> Workload:
    from mlxtend.feature_selection import SequentialFeatureSelector

    search = SequentialFeatureSelector(
        _create_estimator(job), k_features=job["k"], cv=_create_splits(job)
    )
    return lambda: _create_output(job, list(search.fit(job["X"], job["y"]).k_feature_idx_))


def _create_estimator(job: JobSpec) -> Any:
    parameters = job["parameters"]
    if "smoothing" in parameters:
        return BernoulliNB(alpha=parameters["smoothing"], binarize=None)
    return SVC(kernel=parameters["kernel"], C=parameters["C"])


def _create_splits(job: JobSpec) -> list[Any]:
    parameters = job["parameters"]
    splitter = StratifiedKFold(
        parameters["folds"], shuffle=True, random_state=parameters["random_state"]
    )
    return list(splitter.split(job["X"], job["y"]))


def _create_output(job: JobSpec, selected: Any) -> WorkloadOutput:
    return {"selected": job["indices"][selected].tolist()}
