import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk
from sksurv import metrics as sv

from oncobench.algorithms.survival import make_survival_array
from oncobench.tasks import ClassificationTask, Prediction, SurvivalTask

hypothesis_settings = settings(derandomize=True, deadline=None, max_examples=25)
seeds = st.integers(0, 10_000)


def simulate_classification(seed, classes):
    random = np.random.default_rng(seed)
    y = np.append(np.arange(classes), random.integers(0, classes, 40))
    # Few distinct values, so that there are ties.
    odds = random.integers(1, 4, (len(y), classes)) + np.eye(classes)[y]
    probability = odds / odds.sum(axis=1, keepdims=True)
    score = probability[:, 1] if classes == 2 else probability
    task = ClassificationTask(tuple("abcd"[:classes]))
    return task, y, y, Prediction(score, probability.argmax(axis=1), probability)


def simulate_survival(seed):
    random = np.random.default_rng(seed)
    train, test = (
        make_survival_array(
            [True, False, *(random.random(n) < 0.6)], [0, last, *random.integers(0, 20, n)]
        )
        for n, last in ((80, 30), (40, 25))
    )
    task, risk = SurvivalTask(None, 12.0), random.integers(0, 8, len(test)).astype(float)
    curves = np.exp(-np.outer(risk + 1, task.times) / 50)
    return task, train, test, Prediction(risk, risk, curves)


@hypothesis_settings
@given(seeds, st.integers(2, 4))
def test_classification_metrics_match_sklearn(seed, classes):
    task, _, y, prediction = simulate_classification(seed, classes)
    assert task.compute_metrics(y, y, prediction) == pytest.approx(
        {
            "auc": sk.roc_auc_score(y, prediction.score, multi_class="ovr"),
            "accuracy": sk.accuracy_score(y, prediction.label),
            "balanced-accuracy": sk.balanced_accuracy_score(y, prediction.label),
            "f1": sk.f1_score(y, prediction.label, average="binary" if classes == 2 else "macro"),
            "mcc": sk.matthews_corrcoef(y, prediction.label),
            "log-loss": sk.log_loss(y, prediction.probability),
            "brier": sk.brier_score_loss(y, prediction.probability),
        }
    )


@hypothesis_settings
@given(seeds)
def test_survival_metrics_match_sksurv(seed):
    """scikit-survival weights an event by G(T), which is G(T−) if events are moved earlier."""
    task, train, test, prediction = simulate_survival(seed)
    scores, risk = task.compute_metrics(train, test, prediction), prediction.score
    for y in (train, test):
        y["time"] += 1 - 1e-6 * y["event"]  # The offset of 1 keeps the times positive.
    horizon = task.horizon + 1
    assert scores == pytest.approx(
        {
            "c-index": sv.concordance_index_censored(test["event"], test["time"], risk)[0],
            "uno-c": sv.concordance_index_ipcw(train, test, risk, tau=horizon - 0.5)[0],
            "ibs": sv.integrated_brier_score(train, test, prediction.probability, task.times + 1),
            "td-auc": sv.cumulative_dynamic_auc(train, test, risk, [horizon])[0][0],
        }
    )


@hypothesis_settings
@given(
    seeds,
    st.sampled_from(
        [
            simulate_survival,
            lambda s: simulate_classification(s, 2),
            lambda s: simulate_classification(s, 3),
        ]
    ),
)
def test_integer_weights_equal_repeated_patients(seed, simulate):
    task, train, test, prediction = simulate(seed)
    weights = np.random.default_rng(seed).integers(0, 3, (2, len(test)))
    for metric in task.metrics:
        output = getattr(prediction, metric.output_name)
        copies = [np.repeat(np.arange(len(test)), row) for row in weights]
        expected = [task.score(metric, train, test[rows], output[rows]) for rows in copies]
        weighted = task.compute_weighted_scores(metric, train, test, output, weights)
        assert weighted == pytest.approx(expected, nan_ok=True)


def test_undefined_metric_is_nan():
    task, train, test, prediction = simulate_survival(0)
    test["event"] = False
    assert np.isnan(task.score(task.get_metric("c-index"), train, test, prediction.score))
    task, _, y, prediction = simulate_classification(0, 2)
    scores = task.compute_metrics(y, np.zeros_like(y), prediction)
    assert np.isnan([scores["auc"], scores["mcc"], scores["balanced-accuracy"]]).all()


def test_survival_without_horizon_defines_only_harrell_c():
    _, train, test, prediction = simulate_survival(0)
    scores = SurvivalTask().compute_metrics(
        train, test, Prediction(prediction.score, prediction.label)
    )
    assert [name for name, score in scores.items() if not np.isnan(score)] == ["c-index"]


def test_predict_scores_ties_rounding_differences():
    class Model:
        def predict(self, X):
            return np.array([0.1 + 0.2, 0.3, 0.3 + 1e-8, 1e-30, 2e-30])

    scores = SurvivalTask().predict_scores(Model(), np.zeros((5, 1)))
    assert scores[2] > scores[0] == scores[1] > scores[4] > scores[3] > 0
