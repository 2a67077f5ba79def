import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis, IPCRidge

from oncobench import estimators
from oncobench.cohort import Labels, Survival
from oncobench.errors import InputError
from oncobench.tasks import TASK_KINDS, TaskSettings, create_task, get_task_kind, infer_task_kinds

OUTCOMES = {
    "classification": Labels(table=pd.DataFrame({"label": list("aab")}), classes=("a", "b")),
    "survival": Survival(
        table=pd.DataFrame({"time": [1.0, 2.0, 4.0], "event": [True, False, True]}), unit="years"
    ),
}


@pytest.mark.parametrize("name", TASK_KINDS)
def test_task_round_trips_settings_and_outcomes(name):
    kind, outcome = get_task_kind(name), OUTCOMES[name]
    task = create_task(outcome, horizon=3)
    assert (type(task), type(outcome), task.task_kind) == (
        kind.task_class,
        kind.outcome_class,
        kind,
    )
    assert TaskSettings.from_json(task.to_settings().to_json()).create_task() == task
    y = task.encode(outcome.table)
    assert pd.DataFrame(task.decode(y)).equals(outcome.table)
    assert (task.get_follow_up(y) is not None) == kind.is_time_to_event
    assert task.describe_events(y)[0] == task.count_events(y)
    assert task.align_outcome(outcome, 2.0).equals(outcome.table)


def test_get_task_kind_rejects_unknown_name():
    with pytest.raises(InputError, match="Available: classification, survival"):
        get_task_kind("regression")


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (LogisticRegression(), ("classification",)),
        (CoxPHSurvivalAnalysis(), ("survival",)),
        (make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis()), ("survival",)),
        (make_pipeline(StandardScaler(), IPCRidge()), ("survival",)),
        (Ridge(), ()),
        (KMeans(), ()),
        (StandardScaler(), ()),
    ],
)
def test_infer_task_kinds_recognizes_estimator(estimator, expected):
    assert infer_task_kinds(estimator) == expected


def test_infer_task_kinds_gives_every_builtin_estimator_one_kind():
    for name in estimators.__all__:
        assert len(infer_task_kinds(getattr(estimators, name)())) == 1, name


def test_align_outcome_converts_time_unit():
    task = TaskSettings("survival", unit="months").create_task()
    assert np.allclose(task.align_outcome(OUTCOMES["survival"], 24.0)["time"], [12, 24, 48])
    with pytest.raises(InputError, match="no stated unit"):
        TaskSettings("survival").create_task().align_outcome(OUTCOMES["survival"], 2.0)


def test_align_outcome_matches_classes_ignoring_case():
    outcome = OUTCOMES["classification"]
    task = TaskSettings("classification", ("B", "A")).create_task()
    assert list(task.align_outcome(outcome, None)["label"]) == ["A", "A", "B"]
    with pytest.raises(InputError, match="classes are A, C"):
        TaskSettings("classification", ("A", "C")).create_task().align_outcome(outcome, None)
