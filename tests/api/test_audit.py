"""Tests of `audit` against the sweep, scikit-learn, noise and a planted signal."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import oncobench
from oncobench.api.config import SweepConfig
from oncobench.api.planning import plan_candidate
from oncobench.errors import InputError, PluginError
from oncobench.experiments.audit import create_shuffled_problem
from oncobench.plugins.datasets import load_dataset
from oncobench.reporting.figures.style import render_svg
from tests.support import run_small_sweep

NOISE = "simulated:patients=60:genes=600:clinical=0:omics=0"
SIGNAL = "simulated:patients=150:genes=20:clinical=4:omics=2"
FAST_OPTIONS = {"outer": 3, "inner": 2, "trials": 3, "jobs": 1}


def run_audit(dataset, **options):
    defaults = {
        "task": "response",
        "featurizer": "expression",
        "model": "logistic",
        "permutations": 0,
    }
    return oncobench.audit(dataset, quiet=True, **FAST_OPTIONS | defaults | options)


def test_audit_matches_sklearn_with_selector_outside_and_inside_folds():
    result = run_audit(NOISE, selector="anova:k=10", model=GaussianNB(), permutations=2)
    config = SweepConfig(NOISE, "response", "expression", None, "logistic", **FAST_OPTIONS)
    dataset, _, problem, _ = plan_candidate(config)
    X = dataset.cohort.matrix("expression").subset(problem.patients).values
    leaky, nested = [], []
    for variant in (
        problem,
        create_shuffled_problem(problem, 0),
        create_shuffled_problem(problem, 1),
    ):
        cv = {"cv": [(fold.train, fold.test) for fold in variant.folds], "scoring": "roc_auc"}
        X_selected = SelectKBest(k=10).fit_transform(X, variant.y)
        leaky.append(cross_val_score(GaussianNB(), X_selected, variant.y, **cv).mean())
        pipeline = make_pipeline(SelectKBest(k=10), GaussianNB())
        nested.append(cross_val_score(pipeline, X, variant.y, **cv).mean())
    assert [result.selected_first, *result.selected_first_shuffled] == pytest.approx(leaky)
    assert [result.nested, *result.nested_shuffled] == pytest.approx(nested)
    assert result.p_value == sum(score >= nested[0] for score in nested) / 3


def test_audit_nested_score_and_baseline_match_sweep(tmp_path):
    grid = {"featurizers": "clinical+mutated", "models": "cox,baseline"}
    (board,) = run_small_sweep(tmp_path, SIGNAL, task="survival", **grid, **FAST_OPTIONS)
    summaries = {record.name: record.summary for record in board.list_records()}
    result = run_audit(SIGNAL, task="survival", featurizer="clinical+mutated", model="cox")
    summary = summaries[result.candidate]
    assert (result.nested, result.low, result.high) == (summary.score, summary.low, summary.high)
    assert result.baseline == summaries["none > none > baseline"].score
    assert result.p_value is None


def test_audit_selected_first_inflates_score_on_noise():
    result = run_audit(NOISE, permutations=6, shuffles=3)
    assert (len(result.nested_shuffled), len(result.selected_first_shuffled)) == (6, 3)
    assert min(result.selected_first, *result.selected_first_shuffled) > 0.75
    assert result.nested_shuffled.mean() == pytest.approx(0.5, abs=0.1)
    assert result.bias == result.selected_first - result.nested > 0
    assert list(result.table["runs"]) == [1, 3, 1, 6, 1]
    assert f"real outcomes {result.selected_first:.3f}" in render_svg(result.figure).decode()


@pytest.mark.parametrize(
    ("task", "model", "metric"),
    [
        ("response", "logistic", "log-loss"),
        ("subtype", "logistic", None),
        ("survival", "cox", "ibs"),
    ],
)
def test_audit_signal_beats_all_permutations_for_either_metric_direction(task, model, metric):
    options = {"task": task, "featurizer": "clinical+expression", "model": model, "metric": metric}
    result = run_audit(SIGNAL, permutations=4, shuffles=0, **options)
    assert result.p_value == 1 / 5
    assert (result.nested < result.nested_shuffled).all() == (metric in ("log-loss", "ibs"))


@pytest.mark.parametrize("metric", ["accuracy", "log-loss"])
def test_audit_notes_report_score_not_above_baseline(metric):
    result = run_audit(SIGNAL, featurizer="clinical", metric=metric)
    swapped = replace(result, nested=result.baseline, baseline=result.nested)
    assert "baseline" not in " ".join(result.notes)
    assert f"no better than the baseline's {result.nested:.3f}" in " ".join(swapped.notes)


def test_audit_has_no_bias_without_selection():
    result = run_audit(SIGNAL, featurizer="clinical", permutations=1)
    assert result.selected_first == pytest.approx(result.nested)
    assert result.selected_first_shuffled == pytest.approx(result.nested_shuffled)


def test_audit_tunes_gene_count_for_parameterless_model():
    result = run_audit(SIGNAL, featurizer="clinical+expression", model=GaussianNB())
    assert min(result.selected_first, result.nested) > 0.75


class FailsOnNoise(LogisticRegression):
    def fit(self, X, y):
        if super().fit(X, y).score(X, y) < 0.73:
            raise RuntimeError("nothing to learn")
        return self


def test_audit_counts_failed_permutation_as_extreme():
    result = run_audit(
        SIGNAL, featurizer="clinical", model=FailsOnNoise(), permutations=3, shuffles=0
    )
    assert np.isnan(result.nested_shuffled).all()
    assert result.p_value == 1
    assert len(result.failures) == 3
    assert "nothing to learn" in result.notes[-1]
    assert b"p = 1" in render_svg(result.figure)


def test_audit_raises_if_candidate_fails_on_real_outcomes():
    with pytest.raises(PluginError, match="nothing to learn"):
        run_audit(NOISE, featurizer="clinical", model=FailsOnNoise())


def test_audit_notes_report_unpermutable_groups():
    cohort = load_dataset(SIGNAL).cohort
    label = cohort.outcomes["response"].table["label"]
    sizes = {"no": [1, 3, 5, 7, 9], "yes": [2, 4, 6, 8, 10]}
    groups = pd.concat(
        pd.Series(np.repeat(counts, counts), label.index[label == name][: sum(counts)])
        for name, counts in sizes.items()
    )
    outcomes = {"response": cohort.outcomes["response"].subset(groups.index)}
    result = run_audit(replace(cohort, groups=groups, outcomes=outcomes), outer=2, permutations=2)
    assert result.p_value == 1
    assert any("2 of 2 permutations changed no outcome" in line for line in result.notes)


def test_audit_rejects_negative_permutations():
    with pytest.raises(InputError, match="negative"):
        run_audit(SIGNAL, permutations=-1)
