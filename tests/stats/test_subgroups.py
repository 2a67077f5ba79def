import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from oncobench.stats.subgroups import compute_subgroup_scores, define_subgroups
from tests.support import run_small_sweep


def test_define_subgroups_matches_names_and_omits_missing_values():
    table = pd.DataFrame({"stage": [1, 2, 3, 4], "GENDER": ["f", "m", None, "m"]})
    table["Age at diagnosis"] = [50, 65, np.nan, 70]
    assert {name: list(np.flatnonzero(rows)) for name, rows in define_subgroups(table).items()} == {
        "GENDER: f": [0],
        "GENDER: m": [1, 3],
        "Age at diagnosis < 65": [0],
        "Age at diagnosis ≥ 65": [1, 3],
    }
    assert define_subgroups(table[["stage"]]) == {}


def test_define_subgroups_splits_young_cohort_at_median():
    assert list(define_subgroups(pd.DataFrame({"age": [2, 5, 8, 11, 17]}))) == [
        "age < 8",
        "age ≥ 8",
    ]


def test_subgroup_score_is_weighted_mean_of_fold_scores(tmp_path):
    [board] = run_small_sweep(
        tmp_path, "simulated:genes=5", task="response", featurizers="clinical", models="logistic"
    )
    problem, [record] = board.problem, board.list_scored_records()
    all_patients = np.ones(len(problem.y), bool)
    groups = {"all": all_patients, "men": define_subgroups(board.covariates)["sex: male"]}
    groups["few"] = np.arange(len(problem.y)) < 12
    overall, men, few = compute_subgroup_scores(problem, record.folds, groups)
    for key in ("score", "low", "high"):
        assert overall[key] == pytest.approx(record.summary.to_json()[key])
    test_masks = [groups["men"][fold.test] for fold in problem.folds]
    scores = [
        roc_auc_score(problem.y[fold.test][rows], result.prediction.score[rows])
        for fold, result, rows in zip(problem.folds, record.folds, test_masks, strict=True)
    ]
    assert men["score"] == pytest.approx(np.average(scores, weights=[r.mean() for r in test_masks]))
    assert men["high"] - men["low"] > overall["high"] - overall["low"]
    assert few["score"] is None
