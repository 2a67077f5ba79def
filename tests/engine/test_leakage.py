"""Spy plugins log the patients of every fit; a patient's only feature is their index."""

import json
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from oncobench.api.config import SweepConfig
from oncobench.api.planning import plan_sweep
from oncobench.plugins.datasets import load_dataset
from tests.engine.factories import create_incomplete_cohort
from tests.support import SMALL_DATASET, run_small_sweep, write_plugin

LOG = """
    import json, pathlib

    def log_call(step, fitted, applied=()):
        with pathlib.Path({path!r}).open("a") as file:
            print(json.dumps([step, sorted(map(int, fitted)), list(map(int, applied))]), file=file)
"""
FEATURIZER = """
    import numpy as np
    from oncobench import Columns, Features, featurizer
    from spy_log import log_call

    class Spy:
        def fit(self, cohort, y):
            assert not cohort.outcomes and list(cohort.blocks) == ["expression"]
            assert len(y) == len(cohort.patients)
            log_call("featurizer", self.get_indices(cohort))
        def get_indices(self, cohort):
            return np.array([int(id[4:]) - 1 for id in cohort.matrix("expression").patients])
        def transform(self, cohort):
            columns = Columns.of(["a", "b", "c"], block="expression", kind="continuous")
            return Features(np.outer(self.get_indices(cohort), [1, 1, 1]), columns)

    @featurizer(blocks=["expression"])
    def build():
        return Spy()
"""
SELECTOR = """
    from oncobench import selector
    from spy_log import log_call

    class Spy:
        k = None
        def fit(self, X, y):
            log_call(self.name, X[:, 0])
            self.order_ = [2, 1, 0]

    @selector()
    def build(name="first"):
        spy = Spy()
        spy.name = f"selector {name}"
        return spy
"""
MODEL = """
    from oncobench import model
    from spy_log import log_call

    class Spy:
        def fit(self, X, y):
            self.fitted = X[:, 0]
        def decision_function(self, X):
            log_call("model", self.fitted, X[:, 0])
            return X[:, 0]
        def predict(self, X):
            return self.decision_function(X) * 0

    @model(task="classification", raw=True)
    def build(trial, copy=0):
        trial.suggest_float("x", 0, 1)
        return Spy()

    @model(task="survival", raw=True)
    def build_survival(trial, copy=0):
        return build(trial)
"""


@pytest.mark.parametrize("task", ["response", "survival"])
def test_sweep_fits_each_training_set_once_without_test_patients(task, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_plugin(tmp_path, "featurizer", "spy", FEATURIZER)
    write_plugin(tmp_path, "selector", "spy", SELECTOR)
    write_plugin(tmp_path, "model", "spy", MODEL)
    log = tmp_path / "calls.jsonl"
    write_plugin(tmp_path, "model", "spy_log", LOG.format(path=str(log))).rename("spy_log.py")
    grid = {"featurizers": "spy", "selectors": "spy,spy:name=second", "models": "spy,spy:copy=1"}
    (board,) = run_small_sweep(tmp_path / "w", task=task, repeats=2, **grid)
    assert [row["status"] for row in board.get_leaderboard_rows()] == ["ok"] * 4

    folds = (
        plan_sweep(SweepConfig(SMALL_DATASET, task, outer=3, inner=2, repeats=2))
        .tasks[0]
        .problem.folds
    )
    splits = {tuple(s.train): (s, fold) for fold in folds for s in (fold, *fold.inner)}
    calls = [json.loads(line) for line in log.read_text().splitlines()]
    for step in ("featurizer", "selector first", "selector second"):
        fits = Counter(tuple(fitted) for name, fitted, _ in calls if name == step)
        assert fits == dict.fromkeys(splits, 1)
    assert {tuple(fitted) for name, fitted, _ in calls if name == "model"} == set(splits)
    for _, fitted, applied in calls:
        split, fold = splits[tuple(fitted)]
        assert not set(fitted) & {*split.test, *fold.test}
        # Tuning never predicts the outer test set. Risk tertiles come from training predictions.
        assert applied in ([], list(split.test), list(split.train))


def test_sweep_predictions_ignore_other_test_patients(tmp_path):
    """Covers imputation, scaling, components and calibration, which spies cannot observe."""
    cohort = load_dataset(SMALL_DATASET).cohort
    grid = {"task": "response", "featurizers": "clinical+expression", "models": "svm"}
    (before,) = run_small_sweep(tmp_path / "a", cohort, selectors="anova,pca", **grid)
    patient = before.problem.folds[0].test[0]
    block, clinical = cohort.matrix("expression"), cohort.clinical.copy()
    values = block.values.copy()
    values[patient], clinical.iloc[patient] = 1000, pd.Series([np.nan, "other", 9.0])
    changed = replace(
        cohort, clinical=clinical, blocks={"expression": replace(block, values=values)}
    )
    (after,) = run_small_sweep(tmp_path / "b", changed, selectors="anova,pca", **grid)
    others = {record.name: record.folds[0] for record in after.list_current_records()}
    for record in before.list_current_records():
        old, new = record.folds[0], others[record.name]
        assert (old.params, old.trials) == (new.params, new.trials)
        assert old.prediction.probability[1:] == pytest.approx(
            new.prediction.probability[1:], abs=1e-9
        )
        assert old.prediction.score[0] != new.prediction.score[0]


@pytest.mark.parametrize("task", ["response", "survival"])
def test_sweep_fits_block_on_training_patients_who_have_it(task, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delitem(sys.modules, "spy_log", raising=False)
    write_plugin(tmp_path, "featurizer", "spy", FEATURIZER)
    write_plugin(tmp_path, "selector", "spy", SELECTOR)
    log = tmp_path / "calls.jsonl"
    write_plugin(tmp_path, "model", "spy_log", LOG.format(path=str(log))).rename("spy_log.py")
    cohort = create_incomplete_cohort()
    settings = {
        "featurizers": "spy+mutated",
        "selectors": "variance:per-block=true",
        "models": {"response": "logistic", "survival": "cox"}[task],
        "missing_blocks": "keep",
    }
    grid = ({}, {"featurizers": "spy", "selectors": "spy"})
    run_small_sweep(tmp_path / "w", cohort, task=task, grid=grid, **settings)

    (plan,) = plan_sweep(SweepConfig(cohort, task, outer=3, inner=2, **settings)).tasks
    splits = [split for fold in plan.problem.folds for split in (fold, *fold.inner)]
    expected = Counter(tuple(split.train[split.train % 3 > 0]) for split in splits)
    calls = [json.loads(line) for line in log.read_text().splitlines()]
    for step in ("featurizer", "selector first"):
        assert Counter(tuple(fitted) for name, fitted, _ in calls if name == step) == expected


def test_sweep_predictions_ignore_availability_of_other_test_patients(tmp_path):
    """Covers the indicators, and the imputation and scaling of an incomplete block."""
    cohort = create_incomplete_cohort()
    grid = {"task": "response", "featurizers": "clinical+expression+mutated", "models": "svm"}
    grid |= {"selectors": "anova,pca:per-block=true", "missing_blocks": "keep"}
    (before,) = run_small_sweep(tmp_path / "a", cohort, **grid)
    removed = before.problem.patients[before.problem.folds[0].test[:10]]
    blocks = {name: b.subset(b.patients.difference(removed)) for name, b in cohort.blocks.items()}
    (after,) = run_small_sweep(tmp_path / "b", replace(cohort, blocks=blocks), **grid)
    others = {record.name: record.folds[0] for record in after.list_current_records()}
    for record in before.list_current_records():
        old, new = record.folds[0], others[record.name]
        assert (old.params, old.trials) == (new.params, new.trials)
        assert old.prediction.score[10:] == pytest.approx(new.prediction.score[10:], abs=1e-9)
        assert not record.config.uses_omics or any(old.prediction.score != new.prediction.score)


def test_sweep_withholds_covariate_that_defines_outcome(tmp_path):
    cohort = load_dataset(SMALL_DATASET).cohort
    outcome = cohort.outcomes["response"]
    label = outcome.table["label"]
    changed = label.mask(label.index == label.ne(label.iloc[0]).idxmax(), label.iloc[0])
    # An exact copy is withheld on loading. With one label changed, only `withheld` helps.
    exact, leaky = (
        replace(cohort, clinical=cohort.clinical.assign(answer=answer))
        for answer in (label, changed)
    )
    withholding = replace(leaky, outcomes={"response": replace(outcome, withheld=("answer",))})
    grid = {"task": "response", "featurizers": "clinical", "models": "logistic"}
    scores = [
        run_small_sweep(tmp_path, variant, **grid)[0].get_leaderboard_rows()[0]["score"]
        for variant in (leaky, withholding, exact, cohort)
    ]
    assert scores[0] > 0.95 > scores[1] == scores[2] == scores[3]


def test_sweep_copies_singleton_estimator_between_folds(tmp_path):
    source = """
        from sklearn.ensemble import RandomForestClassifier
        from oncobench import model

        def make_forest():
            return RandomForestClassifier(5, warm_start=True)

        SINGLETON = make_forest()

        @model(task="classification")
        def build(trial, shared=False):
            depth = trial.suggest_int("depth", 5, 9)
            return (SINGLETON if shared else make_forest()).set_params(max_depth=depth)
    """
    write_plugin(tmp_path, "model", "warm", source)
    grid = {"featurizers": "expression", "selectors": "none", "models": "warm,warm:shared=true"}
    (board,) = run_small_sweep(
        tmp_path / "w", task="response", registry=[tmp_path / "registry"], **grid
    )
    fresh, shared = (
        [(f.metrics, f.trials) for f in record.folds] for record in board.list_leaderboard_records()
    )
    assert fresh == shared
