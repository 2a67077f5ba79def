import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from oncobench import Columns, Features, featurizer
from oncobench.cohort import Cohort
from oncobench.pipeline.preprocessing import fit_preprocessor
from tests.support import run_small_sweep


class ConstantFeaturizer:
    def __init__(self, values, names):
        self.features = Features(values, Columns.of(names, block="b", kind="continuous"))

    def fit(self, cohort, y):
        pass

    def transform(self, cohort):
        return self.features


def make_duplicate_featurizer(names):
    class DuplicateFeaturizer:
        def fit(self, cohort, y):
            pass

        def transform(self, cohort):
            column = cohort.mutations.counts(pd.Index(["MUT1"])).toarray()
            columns = Columns.of(names, genes=names, block="mutations", kind="binary")
            return Features(np.tile(column, len(names)), columns)

    return featurizer(blocks=["mutations"])(lambda: DuplicateFeaturizer())


@pytest.mark.parametrize("array_type", [np.array, sparse.csr_array])
def test_preprocessor_drops_constant_columns_and_imputes_training_mean(array_type):
    nan = np.nan
    values = array_type(
        np.array([[1, 0, 5, nan, 2, 0], [0, 0, 5, nan, nan, 6], [nan, 0, 5, nan, 2, np.inf]])
    )
    cohort = Cohort(pd.DataFrame(index=["a", "b", "c"]))
    preprocessor, X = fit_preprocessor(
        [ConstantFeaturizer(values, list("ZBCDEA"))], cohort, np.zeros(3)
    )
    assert list(preprocessor.columns.name) == ["A", "Z"]
    assert sparse.csr_array(X).toarray().tolist() == [[0, 1], [6, 0], [3, 0.5]]


@pytest.mark.parametrize("names", [["B", "C", "A"], ["C", "A", "B"]])
def test_selection_breaks_tie_by_name_and_records_it(names, tmp_path):
    grid = {
        "featurizers": {"copies": make_duplicate_featurizer(names)},
        "selectors": "anova:k=2,anova:k=3",
    }
    (board,) = run_small_sweep(tmp_path, task="response", models="logistic", **grid)
    folds = {record.config.selector: record.folds[0] for record in board.list_leaderboard_records()}
    assert [gene.gene for gene in folds["anova:k=2"].genes] == ["A", "B"]
    assert (folds["anova:k=2"].has_tie_at_cutoff, folds["anova:k=3"].has_tie_at_cutoff) == (
        True,
        False,
    )
    assert "selector.k" not in folds["anova:k=2"].params


def test_selection_chain_reports_genes_of_components(tmp_path):
    grid = {"featurizers": "expression", "selectors": "anova:k=4,anova:k=4/pca:variance=0.9"}
    (board,) = run_small_sweep(tmp_path, task="response", models="logistic", **grid)
    first, second = (
        {gene.gene for gene in record.folds[0].genes} for record in board.list_leaderboard_records()
    )
    assert first == second
    assert len(first) == 4


def test_selection_caps_at_max_genes_and_skips_wider_candidates(tmp_path):
    grid = {"featurizers": "expression", "selectors": "anova,forward-nb,none,pca"}
    (board,) = run_small_sweep(
        tmp_path, task="response", models="logistic", max_genes=2, trials=6, **grid
    )
    assert {record.config.selector for record in board.list_leaderboard_records()} == {
        "anova",
        "forward-nb",
    }
    assert (
        max(len(fold.genes) for record in board.list_leaderboard_records() for fold in record.folds)
        == 2
    )
    assert len(board.get_skip_reasons()) == 2
    assert all("--max-genes 2" in reason for reason in board.get_skip_reasons().values())


def test_selection_skips_unsuitable_pairing_with_reason(tmp_path):
    grid = {"featurizers": "expression,mutated", "selectors": "nb-ratio,cox-score"}
    (board,) = run_small_sweep(tmp_path, task="response", models="logistic", **grid)
    assert [(row["featurizer"], row["status"]) for row in board.get_leaderboard_rows()] == [
        ("mutated", "ok")
    ]
    assert board.get_skip_reasons().keys() == {"cox-score", "expression > nb-ratio > logistic"}


def test_selection_accepts_sklearn_pipeline(tmp_path):
    scaled = {"scaled": make_pipeline(StandardScaler(), SelectKBest(k=3))}
    grid = {"task": "response", "featurizers": "expression", "models": "logistic"}
    run_small_sweep(tmp_path, selectors="anova:k=3", **grid)
    (board,) = run_small_sweep(tmp_path, selectors=scaled, **grid)
    expected, actual = (
        {gene.gene for gene in record.folds[0].genes} for record in board.list_leaderboard_records()
    )
    assert expected == actual


def test_calibrated_label_equals_most_probable_class(tmp_path):
    (board,) = run_small_sweep(
        tmp_path, task="subtype", featurizers="expression", models="svm:C=0.01"
    )
    for fold in board.list_leaderboard_records()[0].folds:
        assert (fold.prediction.label == fold.prediction.probability.argmax(axis=1)).all()
