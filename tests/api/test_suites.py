"""Sweeps, comparisons and reports of several datasets."""

import gc
import json
import shutil
import weakref
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import oncobench
from oncobench.api import suite_planning
from oncobench.api.config import build_sweep_config
from oncobench.api.suite_boards import find_dataset_boards
from oncobench.api.sync import sync_workspace
from oncobench.cli.app import app
from oncobench.engine.executors import ExecutorConfig
from oncobench.engine.executors.serial import SerialExecutor
from oncobench.errors import InputError
from oncobench.reporting.formatting import format_latex
from oncobench.storage import Workspace
from oncobench.tracking import Tracker, open_store
from tests.support import invoke_cli, read_results, run_small_sweep, stat_fold_files, write_plugin

QUICK = {"trials": 1, "outer": 3, "inner": 2, "jobs": 1, "tracking": False, "quiet": True}
FULL, CLINICAL = "clinical+expression+mutated > cox-score > cox", "clinical > none > cox"
DATASETS = ["partial:seed=0", "partial:seed=1", "partial:seed=2:lacks=expression"]
PLUGIN = """
    from dataclasses import replace
    import oncobench

    @oncobench.dataset()
    def build(seed=0, lacks=None):
        data = oncobench.load_dataset(f"simulated:patients=90:genes=10:omics=2:seed={seed}")
        blocks = {name: block for name, block in data.cohort.blocks.items() if name != lacks}
        return replace(data, cohort=replace(data.cohort, blocks=blocks))
"""


@pytest.fixture(scope="module")
def swept_directory(tmp_path_factory):
    root = tmp_path_factory.mktemp("suite")
    write_plugin(root, "dataset", "partial", PLUGIN)
    (root / "registry" / "suites").mkdir()
    (root / "registry" / "suites" / "three_cohorts.toml").write_text(
        f'# Three cohorts.\ndatasets = {DATASETS}\nmodels = "cox"\nseed = 4\n'
        'featurizers = ["clinical+expression+mutated", "expression"]'
    )
    oncobench.sweep(
        suite="three-cohorts", registry=[root / "registry"], workspace=root / "mlruns", **QUICK
    )
    return root


@pytest.fixture
def root(swept_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(swept_directory, tmp_path / "root"))
    return tmp_path / "root"


def test_suite_equals_separate_sweeps_and_resumes(root):
    grid = {"models": "cox", "featurizers": "clinical+mutated", "trials": 1, "seed": 4}
    run_small_sweep("alone", DATASETS[2], **grid)
    assert read_results("alone").items() <= read_results("mlruns").items()
    expected, files = read_results("mlruns"), stat_fold_files("mlruns")
    (removed := next(iter(files))).unlink()
    oncobench.sweep(suite="three-cohorts", **QUICK)
    assert read_results("mlruns") == expected
    assert {path for path, _ in stat_fold_files("mlruns").items() - files.items()} <= {removed}


def test_summary_matches_leaderboards_despite_absent_block(root):
    results = oncobench.open_suite("three-cohorts")
    summary = oncobench.compare(suite="three-cohorts").set_index("name")
    assert summary["cohorts"].to_dict() == {FULL: 3, CLINICAL: 3, "expression > cox-score > cox": 2}
    full, clinical = np.array(
        [
            [
                next(
                    r.summary.score for r in records if r.config.featurizer.startswith("clinical+")
                ),
                next(r.summary.score for r in records if r.name == CLINICAL),
            ]
            for records in (results[name].boards[0].list_current_records() for name in DATASETS)
        ]
    ).T
    interval = stats.ttest_rel(full, clinical).confidence_interval()
    columns = ["mean_score", "gain", "gain_low", "gain_high", "wins", "p_value"]
    expected = [full.mean(), (full - clinical).mean(), *interval, (full > clinical).sum()]
    assert list(summary.loc[FULL, columns]) == pytest.approx(
        [*expected, stats.wilcoxon(full, clinical).pvalue]
    )
    assert summary.loc[FULL, "gain"] > 0.05
    assert "Rows omit the blocks that a cohort lacks: partial:lacks=expression" in repr(results)


def test_rows_unite_only_for_absent_blocks(root):
    grid = {"models": "cox", "trials": 1}
    run_small_sweep("w", "partial:lacks=expression", featurizers="clinical+mutated", **grid)
    run_small_sweep("w", "partial:lacks=mutations", featurizers="clinical+expression", **grid)
    run_small_sweep("w", "partial", featurizers="clinical+expression", **grid)

    def count_cohorts(*datasets):
        summary = oncobench.compare("w", suite="three-cohorts", dataset=datasets)
        return dict(zip(summary["name"], summary["cohorts"], strict=True))

    assert count_cohorts("partial:lacks=expression", "partial:lacks=mutations")[FULL] == 2
    assert FULL not in count_cohorts("partial:lacks=expression", "partial")


def test_failed_candidate_ranks_last_and_loses(root):
    (record,) = (
        oncobench.open_suite("three-cohorts")[DATASETS[0]]
        .boards[0]
        .list_scored_records("clinical+expression+mutated")
    )
    record.write_summary(replace(record.summary, status="failed", score=None))
    (table,) = json.loads(invoke_cli("compare", "--suite", "three-cohorts", "--format", "json"))
    (row,) = (row for row in table["rows"] if row["name"] == FULL)
    assert (row["failed"], row["wins"], row["losses"]) == (1, 2, 1)
    assert row["boards"][0]["rank"] == sum(row["mean_rank"] is not None for row in table["rows"])


def test_run_time_is_robust_to_compilation_in_first_cohort(root):
    boards = oncobench.open_suite("three-cohorts").boards
    for board, seconds in zip(boards, [60.0, 1.0, 2.0], strict=True):
        for record in board.list_current_records():
            record.write_summary(replace(record.summary, seconds=seconds))
    summary = oncobench.compare(suite="three-cohorts").set_index("name")
    assert summary.loc[[FULL, CLINICAL], "seconds"].tolist() == [2.0, 2.0]


def test_failed_dataset_stops_no_other(root, monkeypatch):
    monkeypatch.setattr(ExecutorConfig, "create_executor", lambda _: SerialExecutor())
    monkeypatch.setattr(Tracker, "submit_writes", lambda *_: None)
    flags = "--models cox --featurizers clinical --trials 1 --outer 3 --inner 2 --seed 4"
    datasets = f"-d partial:seed=-1 -d {DATASETS[0]},{DATASETS[1]}"
    result = CliRunner().invoke(app, f"sweep {datasets} {flags} --format json --workspace w")
    assert result.exit_code == 1
    assert "partial:seed=-1 failed: simulated: seed must be" in result.stderr
    assert json.loads(result.stdout)[0]["rows"][0]["cohorts"] == 2


def test_cohorts_share_executor_and_are_released(root, monkeypatch):
    references, live_counts, executors = [], [], []
    plan_sweep = suite_planning.plan_sweep

    def record_plan(*args, **kwargs):
        gc.collect()
        live_counts.append(sum(reference() is not None for reference in references))
        plan = plan_sweep(*args, **kwargs)
        references.append(weakref.ref(plan.dataset.cohort))
        return plan

    def create_executor(_):
        executors.append(SerialExecutor())
        return executors[-1]

    monkeypatch.setattr(suite_planning, "plan_sweep", record_plan)
    monkeypatch.setattr(ExecutorConfig, "create_executor", create_executor)
    datasets = [f"partial:seed={seed}" for seed in range(4)]
    results = oncobench.sweep(datasets, models="cox", featurizers="clinical", **QUICK)
    assert results.datasets == datasets
    assert len(executors) == 1
    assert max(live_counts) <= 1


def test_next_cohort_starts_before_previous_ends(root, monkeypatch):
    stored_counts, plan_sweep = [], suite_planning.plan_sweep

    def record_plan(*args, **kwargs):
        stored_counts.append(len(stat_fold_files("w")))
        return plan_sweep(*args, **kwargs)

    monkeypatch.setattr(suite_planning, "plan_sweep", record_plan)
    monkeypatch.setattr(SerialExecutor, "max_pending_calls", 2)
    oncobench.sweep(DATASETS[:2], models="cox", featurizers="clinical", workspace="w", **QUICK)
    assert stored_counts[1] < 3


def test_suite_options_have_lowest_precedence(root):
    (root / "sweep.toml").write_text('suite = "three-cohorts"\nmodels = "coxnet"\ntrials = 3')
    config = build_sweep_config("sweep.toml", {"trials": 7})
    assert (config.dataset, config.seed, config.models, config.trials) == (DATASETS, 4, "coxnet", 7)
    assert build_sweep_config("sweep.toml", {"dataset": "breast"}).dataset == ["breast"]
    assert "Three cohorts." in invoke_cli("list", "suites")
    for name, count in {"tcga": 20, "tcga-small": 4, "porpoise": 13}.items():
        assert len(set(build_sweep_config(None, {"suite": name}).dataset)) == count


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("datasets = []", "needs a list"),
        ("datasets = [1]", "must be a name or a path"),
        ('datasets = ["breast", "breast"]', "listed twice"),
        ('datasets = ["breast"]\nscheduler = "unused-address"', 'may not set "scheduler"'),
        ('datasets = ["breast"]\nmodels = "coks"', 'Unknown model "coks"'),
        ('datasets = ["absent"]', "No dataset could be swept"),
    ],
)
def test_invalid_suite_names_cause(tmp_path, text, message):
    (tmp_path / "suite.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        oncobench.sweep(suite=tmp_path / "suite.toml", workspace=tmp_path / "w", **QUICK)


def test_moved_files_match_by_path_suffix(root):
    workspace = Workspace.open("mlruns")
    boards = workspace.list_boards()
    for board, name in zip(boards, ["a/cohort.toml", "b/cohort.toml", "breast"], strict=True):
        board.write_sweep(replace(board.latest_sweep, source=str(root / "removed" / name)))
    datasets = ["new/b/cohort.toml", "new/a/cohort.toml", "new/c/cohort.toml", "breast"]
    matches = list(find_dataset_boards(workspace, datasets).values())
    assert matches == [[boards[1]], [boards[0]], [], []]


def test_misspelled_featurizer_fails_suite(root):
    results = oncobench.sweep(suite="three-cohorts", featurizers="clinical+expresion", **QUICK)
    assert list(results.failures) == ["expresion"]


def test_report_writes_figures_and_latex(root):
    assert invoke_cli("report", "--suite", "three-cohorts", "--out", "r.html").strip() == "r.html"
    names = ["critical-difference.svg", "forest.svg", "heat-map.svg", "run-time.svg", "table.tex"]
    files = sorted(path.name for path in (root / "r-figures").iterdir())
    assert files == [f"survival-{name}" for name in names]
    assert "SIM-0" not in (root / "r.html").read_text()
    table = (root / "r-figures" / "survival-table.tex").read_text()
    assert table in invoke_cli("compare", "--suite", "three-cohorts", "--format", "latex")


def test_format_latex_escapes_text():
    lines = format_latex([{"95%": r"[a]_\input{b}&$#~^<", "gain": -0.25}]).splitlines()
    assert (lines[0], lines[2]) == (r"\begin{tabular}{lr}", r"95\% & gain \\")
    assert lines[4] == (
        r"{[}a{]}\_\textbackslash{}input\{b\}\&\$\#\textasciitilde{}\textasciicircum{}\textless{}"
        r" & $-$0.250 \\"
    )


def test_merged_suite_has_one_mlflow_run_per_candidate(root, monkeypatch):
    monkeypatch.setattr(Tracker, "log_boards", lambda *_: None)
    oncobench.merge("mlruns", "merged", tracking=False)
    assert [sync_workspace("merged").written_count for _ in range(2)] == [3, 0]
    store = open_store(root / "merged")
    experiment = store.client.get_experiment_by_name("suite three-cohorts")
    runs = store.client.search_runs([experiment.experiment_id])
    store.close()
    summary = oncobench.compare(suite="three-cohorts")
    assert {run.info.run_name: run.data.metrics["mean_score"] for run in runs} == pytest.approx(
        dict(zip(summary["name"], summary["mean_score"], strict=True))
    )
