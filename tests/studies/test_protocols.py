"""Each study's protocol against scikit-learn, and its grid against its benchmark file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from oncobench.api.config import SweepConfig, build_sweep_config
from oncobench.api.planning import plan_sweep
from oncobench.engine.executors import ExecutorConfig
from oncobench.studies.kirc import run as kirc_run
from oncobench.studies.kirc.protocol import compute_error_curves, select_then_score
from oncobench.studies.luad import protocol
from oncobench.studies.luad import run as luad_run
from oncobench.studies.luad.published import PANEL
from oncobench.studies.runner import StudyContext, StudyRunner
from tests.support import run_small_sweep

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
PANEL_OPTION = f"genes={';'.join(PANEL)}"
FORWARD_SPEC = "mutated", "forward-nb:k=8", "naive-bayes:alpha=1"


@pytest.fixture(scope="module")
def kirc(mirror):
    return StudyContext.from_config(SweepConfig("kirc", outer=3, inner=2), "vital-status")


@pytest.fixture(scope="module")
def luad(mirror):
    tcga, broad = (
        StudyContext.from_config(SweepConfig(name), "stage") for name in ("luad", "luad-broad")
    )
    return tcga, protocol.select_staged_patients(tcga), protocol.select_staged_patients(broad)


def test_select_staged_patients_matches_published_counts(luad):
    _, tcga, broad = luad
    assert (len(tcga.y), len(broad.y), len(set(PANEL))) == (492, 134, 68)
    assert ((tcga.y == 0).sum(), (broad.y == 0).sum()) == (265, 71)


@pytest.mark.parametrize("selector", ["none", "pca:variance=0.9"])
def test_fit_and_test_matches_scikit_learn_pipeline(luad, selector):
    context, tcga, broad = luad
    X, X_test = (
        staged.cohort.mutations.counts(pd.Index(PANEL)).toarray() for staged in (tcga, broad)
    )
    reduction = "passthrough" if selector == "none" else PCA(0.9)
    expected = make_pipeline(StandardScaler(), reduction, SVC(C=5, gamma=0.04)).fit(X, tcga.y)
    candidate = context.get_candidate(
        (f"gene-counts:{PANEL_OPTION}", selector, "svm:C=5:gamma=0.04")
    )
    actual = protocol.fit_and_test(tcga, broad, candidate, 0)
    assert actual.training_accuracy == pytest.approx(expected.score(X, tcga.y), abs=0.003)
    assert actual.test_accuracy == pytest.approx(expected.score(X_test, broad.y), abs=0.008)


def test_get_pca_components_matches_scikit_learn(luad):
    context, tcga, broad = luad
    spec = f"gene-counts:{PANEL_OPTION}", "nb-ratio:k=25/pca:variance=0.9", "svm:C=5:gamma=0.04"
    selection = protocol.fit_and_test(tcga, broad, context.get_candidate(spec), 0).selection
    X = tcga.cohort.mutations.counts(
        pd.Index(selection.input_columns.gene[selection.source_indices])
    ).toarray()
    expected = PCA(0.9).fit(StandardScaler().fit_transform(X.astype(float))).components_
    assert protocol.get_pca_components(selection) == pytest.approx(expected, abs=1e-4)


def test_concatenate_restarts_keeps_best_test_accuracy(luad):
    context, tcga, broad = luad
    featurizer, *rest = luad_run.get_gene_net_spec(luad_run.LuadBudget(n_epochs=20))
    candidate = context.get_candidate((f"{featurizer}:{PANEL_OPTION}", *rest))
    restarts = protocol.concatenate_restarts(
        [protocol.train_restarts(tcga, broad, candidate, 6, seed) for seed in range(3)]
    )
    assert len(restarts.test_accuracy) == 18
    assert len(set(restarts.test_accuracy)) > 3
    best_accuracy = np.mean((restarts.risk_score > 0.5) == broad.y)
    assert (
        best_accuracy == restarts.test_accuracy.max() == restarts.test_accuracy[restarts.best_index]
    )
    assert all(path["carriers"] and path["gene"] in PANEL for path in restarts.paths)


def test_select_then_score_matches_scikit_learn_leave_one_out(kirc):
    problem, candidate = kirc.problem, kirc.get_candidate(FORWARD_SPEC)
    actual = select_then_score(kirc.cohort, problem, candidate)
    X = kirc.cohort.mutations.subset(problem.patients).counts(pd.Index(actual.genes)).toarray()
    expected = cross_val_predict(BernoulliNB(), X, problem.y, cv=LeaveOneOut())
    assert len(actual.genes) == 8
    assert np.array_equal(actual.labels, expected)
    curves = compute_error_curves(kirc.cohort, problem, candidate)
    assert 1 - curves.leave_one_out[-1] == pytest.approx(actual.accuracy)
    fitted = BernoulliNB().fit(X[:, :3], problem.y)
    assert 1 - curves.training[2] == pytest.approx(fitted.score(X[:, :3], problem.y))


def test_run_nested_cv_matches_sweep(kirc, tmp_path):
    with ExecutorConfig(1).create_executor() as executor:
        actual = StudyRunner(executor).run_nested_cv("", kirc, {"search": FORWARD_SPEC})["search"]
    grid = dict(zip(("featurizers", "selectors", "models"), FORWARD_SPEC, strict=True))
    (board,) = run_small_sweep(tmp_path, "kirc", task="vital-status", metric="accuracy", **grid)
    summary = next(record.summary for record in board.list_records() if "forward-nb" in record.name)
    assert (actual.score, actual.low, actual.high) == (summary.score, summary.low, summary.high)
    curves = compute_error_curves(kirc.cohort, kirc.problem, kirc.get_candidate(FORWARD_SPEC))
    assert 1 - curves.nested[-1] == pytest.approx(actual.score)


def _list_luad_specs():
    budget = luad_run.LuadBudget()
    return [
        luad_run.get_gene_net_spec(budget),
        *(luad_run.get_arm_spec(arm, budget, nested=True) for arm in luad_run.ARMS),
    ]


@pytest.mark.parametrize(
    ("file", "specs"),
    [
        ("luad", _list_luad_specs()),
        ("kirc", kirc_run.get_nested_specs("mutations").values()),
        ("kirc-microarray", kirc_run.get_nested_specs("microarray").values()),
    ],
)
def test_benchmark_config_includes_every_nested_arm(mirror, file, specs):
    config = build_sweep_config(BENCHMARKS / f"{file}-study.toml", {})
    (task,) = plan_sweep(config).tasks
    context = StudyContext.from_config(config, task.name)
    assert {context.get_candidate(spec).name for spec in specs} <= set(task.expansion.candidates)
    assert not task.expansion.skipped
    assert not any("genes=" in name for name in task.expansion.candidates)
