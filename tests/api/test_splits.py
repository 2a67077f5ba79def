"""Fixed outer folds: their files, their checks, and the commands that rebuild a sweep."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from oncobench import Dataset, audit, fit, load_dataset, open_workspace
from oncobench.api.config import SweepConfig, build_sweep_config
from oncobench.api.planning import plan_sweep
from oncobench.api.suite_planning import SuitePlan
from oncobench.errors import InputError
from oncobench.experiments.audit import create_shuffled_problem
from oncobench.readers.splits import read_splits
from oncobench.reporting.terminal.leaderboard import format_board_heading
from tests.support import SMALL_DATASET, invoke_cli, run_small_sweep

GRID = {"task": "survival", "featurizers": "expression", "models": "cox"}
IDS = pd.Index(["007", "-1", "TCGA-AB-0001", "p4"], dtype=object)


@pytest.fixture(scope="module")
def cohort():
    return load_dataset(SMALL_DATASET).cohort


@pytest.fixture
def splits(cohort):
    """Three contiguous folds of unequal size, which no seed would draw."""
    return pd.DataFrame({"patient": cohort.patients, "fold": np.repeat([0, 1, 2], [20, 30, 40])})


def plan_problem(dataset=SMALL_DATASET, **settings):
    return plan_sweep(SweepConfig(dataset, inner=2, **GRID | settings)).tasks[0].problem


def list_test_sets(problem):
    return [set(problem.patients[fold.test]) for fold in problem.folds]


def list_expected_sets(splits):
    return [set(rows["patient"]) for _, rows in splits.groupby("fold")]


@pytest.mark.parametrize(
    "text",
    [
        "patient,fold\n007,0\n-1,0\nTCGA-AB-0001,1\np4,1\n",
        (
            "\ufeffPatient ID;Fold;Note\r\n007;1,0;a\r\n'-1;01;\r\n"
            "tcga.ab.0001.01A;2;\r\n P4 ;2;\r\n;;\r\n"
        ),
        '"","fold"\n"007","Fold2"\n"-1","fold2"\n"TCGA-AB-0001","Fold10"\n"p4","Fold10"\n',
        "rep\tcase_id\tfold\n1\t007\tA\n1\t-1\tA\n1\tTCGA-AB-0001\tB\n1\tp4\tB\n1\tother\tNA\n",
    ],
)
def test_read_splits_accepts_files_as_saved(tmp_path, text):
    (tmp_path / "folds.csv").write_bytes(text.encode())
    table = read_splits(tmp_path / "folds.csv", IDS)
    assert table.to_dict("list") == {"patient": [*IDS], "fold": [0, 0, 1, 1], "repeat": [0] * 4}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("patient,fold\n007,0\np9,1\n", 'from row 3, are not patients of the cohort: "p9"'),
        ("patient,fold\n7,0\np4,1\n", "Excel drops leading zeros"),
        ("patient,fold\np4,0\n007,0\nP4,1\n", '"p4" more than once.* rows 2 and 4'),
        ("patient,fold\np4,train\n007,test\n", '"train" is not a fold'),
        ("patient,fold\np4,-1\n007,0\n", '"-1" is not a fold'),
        ("patient,fold\np4,1\n007,1\n", "at least 2; got 1"),
        ("patient,fold\n", "at least 2; got 0|no data|no rows"),
        ("patient,fold,repeat\np4,1,1\n007,2,1\np4,1,2\n", "same number of folds.* got 2, 1"),
        ("patient,fold,repeat\np4,1,1\n007,2,\n", "row 3.*repeat.*no value"),
        ("patient,group\np4,1\n007,2\n", 'column "fold"'),
    ],
)
def test_read_splits_names_cause(tmp_path, text, message):
    (tmp_path / "folds.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_splits(tmp_path / "folds.csv", IDS)


def test_splits_set_outer_folds_without_groups(splits):
    problem = plan_problem(splits=splits.sample(frac=1, random_state=0))
    assert list_test_sets(problem) == list_expected_sets(splits)
    assert (problem.cv.outer, problem.groups) == (3, None)
    for fold in problem.folds:
        assert sorted(np.concatenate([split.test for split in fold.inner])) == list(fold.train)


def test_splits_reject_missing_patient_and_other_fold_count(splits):
    with pytest.raises(InputError, match=f'no fold to 1 of the patients: "{splits.patient[0]}"'):
        plan_problem(splits=splits[1:])
    with pytest.raises(InputError, match=r"repeats=2 contradicts .* repeats=1"):
        plan_problem(splits=splits, repeats=2)


def test_splits_reject_separated_group(cohort, splits):
    groups = pd.Series(np.arange(90) // 2, cohort.patients)
    assert plan_problem(replace(cohort, groups=groups), splits=splits).cv.outer == 3
    groups.iloc[-1] = 0
    with pytest.raises(InputError, match=f'"{cohort.patients[-1]}", which are in one group'):
        plan_problem(replace(cohort, groups=groups), splits=splits)


def test_splits_reject_separated_duplicates(cohort, splits):
    block, outcome, rows = cohort.matrix("expression"), cohort.outcomes["survival"], [*range(89), 0]

    def copy_first_row(table):
        return table.iloc[rows].set_axis(table.index)

    duplicated = replace(
        cohort,
        clinical=copy_first_row(cohort.clinical),
        blocks={"expression": replace(block, values=block.values[rows])},
        outcomes={"survival": replace(outcome, table=copy_first_row(outcome.table))},
    )
    with pytest.raises(InputError, match="duplicates of one patient"):
        plan_problem(duplicated, splits=splits)


def test_dataset_splits_apply_unless_overridden(cohort, splits):
    dataset = Dataset(cohort, splits=splits)
    assert list_test_sets(plan_problem(dataset)) == list_expected_sets(splits)
    assert list_test_sets(plan_problem(dataset, splits="none")) == list_test_sets(plan_problem())
    halves = splits.assign(fold=np.arange(90) % 2)
    assert list_test_sets(plan_problem(dataset, splits=halves)) == list_expected_sets(halves)


def test_toml_files_resolve_splits_beside_them(tmp_path, cohort, splits):
    cohort.clinical.join(cohort.outcomes["survival"].table).to_csv(
        tmp_path / "c.csv", index_label="id"
    )
    (tmp_path / "cohort.toml").write_text(
        'splits = "folds.csv"\n[clinical]\npath = "c.csv"\n'
        '[tasks.survival]\ntime = "time"\nevent = "event"\n'
    )
    (tmp_path / "sweep.toml").write_text(f'dataset = "{SMALL_DATASET}"\nsplits = "folds.csv"\n')
    for table in (splits, splits.assign(fold=np.arange(90) % 2)):
        table.to_csv(tmp_path / "folds.csv", index=False)
        problem = plan_problem(tmp_path / "cohort.toml", featurizers="clinical")
        assert list_test_sets(problem) == list_expected_sets(table)
    plan = plan_sweep(build_sweep_config(tmp_path / "sweep.toml", GRID))
    assert list_test_sets(plan.tasks[0].problem) == list_expected_sets(table)


def test_exported_splits_reproduce_scores_and_intervals(tmp_path):
    (drawn,) = run_small_sweep(tmp_path / "w", repeats=2, **GRID)
    invoke_cli("splits", "--workspace", tmp_path / "w", "--out", tmp_path / "folds.csv")
    printed = pd.read_csv(io.StringIO(invoke_cli("splits", "--workspace", tmp_path / "w")))
    assert printed.equals(open_workspace(tmp_path / "w").splits())
    (fixed,) = run_small_sweep(tmp_path / "w", splits=tmp_path / "folds.csv", outer=5, **GRID)
    first, second = (board.get_leaderboard_rows()[0] for board in (drawn, fixed))
    assert [first[key] for key in ("score", "low", "high")] == [
        second[key] for key in ("score", "low", "high")
    ]
    assert "splits" not in drawn.info.to_json()
    assert "on fixed splits" in format_board_heading(fixed)


def test_fit_and_panel_curve_reuse_stored_splits(tmp_path, splits):
    splits.to_csv(tmp_path / "folds.csv", index=False)
    grid = GRID | {"selectors": "cox-score:k=3"}
    (board,) = run_small_sweep(tmp_path / "w", splits=tmp_path / "folds.csv", **grid)
    (tmp_path / "folds.csv").unlink()
    score = board.get_leaderboard_rows()[0]["score"]
    # The selector keeps 3 genes, so max_genes=3 recomputes the same score.
    for options, source in (
        ({}, "board"),
        ({"splits": splits}, "board"),
        ({"max_genes": 3}, "computed"),
    ):
        model = fit(SMALL_DATASET, workspace=tmp_path / "w", jobs=1, quiet=True, **options)
        estimate = model.contents.info.estimate
        assert (estimate.source, estimate.score) == (source, score)
    rebuilt = board.problem.replace_outcome(board.problem.y)
    assert list_test_sets(rebuilt) == list_expected_sets(splits)


def test_suite_reads_each_cohort_from_one_table(splits):
    datasets = [SMALL_DATASET, "simulated:patients=50:genes=5", "simulated:patients=95:genes=5"]
    suite = SuitePlan(SweepConfig(datasets, inner=2, splits=splits, **GRID))
    test_sets = [list_test_sets(plan.tasks[0].problem) for plan in suite]
    assert test_sets == [list_expected_sets(splits), list_expected_sets(splits[:50])]
    assert "no fold to 5 of the patients" in suite.failures[datasets[2]]
    with pytest.raises(InputError, match="are not patients of the cohort"):
        plan_problem(datasets[1], splits=splits)


def test_audit_permutes_outcomes_within_fixed_folds(tmp_path, splits):
    problem = plan_problem(splits=splits)
    shuffled = create_shuffled_problem(problem, 0)
    assert list_test_sets(shuffled) == list_expected_sets(splits)
    for fold in problem.folds:
        assert np.array_equal(np.sort(shuffled.y[fold.test]), np.sort(problem.y[fold.test]))
        assert not np.array_equal(shuffled.y[fold.test], problem.y[fold.test])
    (board,) = run_small_sweep(tmp_path, splits=splits, **GRID)
    candidate = {"task": "survival", "featurizer": "expression", "model": "cox"}
    result = audit(
        SMALL_DATASET, **candidate, splits=splits, permutations=1, trials=2, inner=2, jobs=1
    )
    assert result.nested == pytest.approx(board.get_leaderboard_rows()[0]["score"])
    assert (result.settings["board"], result.settings["outer"]) == (board.id, 3)


def test_porpoise_sweep_uses_published_folds(mirror):
    problem = plan_problem("porpoise:cancer=PAAD")
    expected = (pd.read_csv(mirror / f"tcga_paad_splits_{fold}.csv")["val"] for fold in range(5))
    assert list_test_sets(problem) == [set(patients.dropna()) for patients in expected]
