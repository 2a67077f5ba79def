import csv
import io
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from oncobench import __version__
from oncobench.cli.app import COMMANDS
from oncobench.errors import InputError
from oncobench.reporting.formatting import format_csv, format_markdown
from tests.support import (
    CLI_COMMAND,
    QUICK_FLAGS,
    SMALL_DATASET,
    create_classifier_source,
    invoke_cli,
    run_cli_process,
    run_small_sweep,
    write_plugin,
)


@pytest.fixture(autouse=True)
def _empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_dry_run(*args):
    return json.loads(invoke_cli("sweep", *args, "--dry-run", "--format", "json"))


def test_default_grid_has_clinical_omics_both_and_baseline(mirror):
    rows = run_dry_run("--dataset", "kirc")
    assert {row["task"] for row in rows} == {"survival", "vital-status"}
    grid = {(r["featurizer"], r["selector"]) for r in rows if r["model"] in ("cox", "baseline")}
    both = ("clinical+mutated", "cox-score")
    assert grid == {("none", "none"), ("clinical", "none"), ("mutated", "cox-score"), both}
    wide = run_dry_run(
        "-d", "kirc", "--models", "cox", "--selectors", "all", "--featurizers", "all"
    )
    assert {"gene-effects", "clinical+burden"} < {row["featurizer"] for row in wide}
    assert {row["selector"] for row in wide} == {"none", "variance", "cox-score", "mrmr", "pca"}
    assert not Path("mlruns").exists()


def test_sweep_kirc_clinical_model_beats_chance_and_mutations(mirror):
    (board,) = run_small_sweep("w", "kirc", task="survival", models="cox", trials=5)
    rows = {row["featurizer"]: row for row in board.get_leaderboard_rows()}
    assert (board.info.n_patients, board.info.stratum_counts[1]) == (417, 147)
    assert 0.5 < rows["clinical"]["low"] > rows["mutated"]["high"]


def test_dry_run_predicts_fit_count():
    write_plugin(".", "model", "counted", create_classifier_source("open('fits', 'a').write('.')"))
    path = Path("registry/models/counted.py")
    path.write_text(path.read_text().replace('suggest_int("size"', 'suggest_float("size"'))
    grid = ["-t", "response", "--featurizers", "clinical", "--models", "counted"]
    (row,) = run_dry_run("-d", SMALL_DATASET, *grid, *QUICK_FLAGS)
    run_small_sweep("mlruns", task="response", featurizers="clinical", models="counted")
    assert row["fits"] == len(Path("fits").read_text()) == 3 * (2 * 2 + 1)
    assert run_dry_run("-d", SMALL_DATASET, *grid, *QUICK_FLAGS)[0]["fits"] == 0


def test_config_file_supports_grids_and_flag_overrides():
    Path("sweep.toml").write_text(
        f'dataset = "{SMALL_DATASET}"\ntask = "response"\nouter = 3\nmodels = ["tree"]\n'
        '[[grid]]\nfeaturizers = ["clinical"]\nmodels = [{name = "svm", C = 5}]\n'
        '[[grid]]\nfeaturizers = "mutated+clinical"\nselectors = "nb-ratio/pca"\n'
    )
    rows = [tuple(row.values())[1:5] for row in run_dry_run("--config", "sweep.toml", "--outer", 5)]
    assert rows[:2] == [
        ("clinical", "none", "svm:C=5", 5),
        ("clinical+mutated", "nb-ratio/pca", "tree", 5),
    ]
    for line, cause in (("trails = 3", 'Did you mean "trials"'), ('seed = "x"', 'key "seed"')):
        Path("sweep.toml").write_text(line)
        with pytest.raises(InputError, match=cause):
            run_dry_run("--config", "sweep.toml")


def test_leaderboard_ranks_one_board_and_defaults_to_latest():
    grid = {"task": "response", "featurizers": "clinical"}
    (first,) = run_small_sweep("mlruns", models="logistic,baseline,tree", metric="brier", **grid)
    (second,) = run_small_sweep("mlruns", models="svm", seed=1, **grid)
    latest = json.loads(invoke_cli("leaderboard", "--dataset", SMALL_DATASET, "--format", "json"))
    assert [(row["model"], row["board"]) for row in latest] == [("svm", second.id)]
    printed = invoke_cli("leaderboard", "--board", first.id[:6], "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(printed)))
    scores = [float(row["score"]) for row in rows]
    assert (len(rows), scores) == (3, sorted(scores))
    assert all(float(row["low"]) <= float(row["score"]) <= float(row["high"]) for row in rows)
    assert len(json.loads(invoke_cli("list", "boards", "--format", "json"))) == 2


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["sweep", "--dataset", "brest"], 'Did you mean "breast"'),
        (["sweep", "--dataset", "breast", "--outer", "60"], "51 events, too few"),
        (["sweep", "--dataset", "breast", "--featurizers", "mutated"], "needs mutations data"),
        (["sweep", "--dataset", "breast", "--models", "svm"], "not for survival tasks"),
        (["leaderboard"], "Run `oncobench sweep` first"),
        (["swep"], "sweep"),
    ],
)
def test_cli_invalid_input_exits_2_without_writing(args, message):
    process = run_cli_process(*args)
    assert (process.returncode, process.stdout) == (2, "")
    assert message in process.stderr
    assert not list(Path().iterdir())


def test_cli_has_examples_version_and_completion():
    for name in COMMANDS:
        assert f"oncobench {name}" in invoke_cli(name, "--help").partition("Examples:")[2], name
    assert invoke_cli("--version") == f"oncobench {__version__}\n"
    environment = {
        "_ONCOBENCH_COMPLETE": "complete_bash",
        "COMP_WORDS": "oncobench lea",
        "COMP_CWORD": "1",
    }
    assert run_cli_process(env=os.environ | environment).stdout.split() == ["leaderboard"]


def test_fast_commands_do_not_import_numpy():
    run_small_sweep("mlruns", models="cox", featurizers="clinical")
    for args in (["--help"], ["list"], ["leaderboard"]):
        traced = [sys.executable, "-X", "importtime", *CLI_COMMAND[1:], *args]
        process = subprocess.run(traced, capture_output=True, text=True, check=True)
        assert " numpy" not in process.stderr
        assert "\x1b" not in process.stdout


def test_leaderboard_fits_80_columns_without_truncation():
    grid = {"featurizers": "clinical+expression+mutated", "selectors": "variance:k=10/cox-score"}
    (board,) = run_small_sweep("mlruns", models="survival-forest", **grid)
    reader_fd, terminal_fd = pty.openpty()
    environment = os.environ | {"COLUMNS": "80", "NO_COLOR": "1", "TERM": "dumb"}
    subprocess.run([*CLI_COMMAND, "leaderboard"], stdout=terminal_fd, env=environment, check=True)
    output = os.read(reader_fd, 100_000).decode()
    os.close(reader_fd), os.close(terminal_fd)
    assert max(map(len, output.splitlines())) <= 80
    assert "{score:.3f}  {low:.3f}–{high:.3f}".format(**board.get_leaderboard_rows()[0]) in output


def test_csv_and_markdown_escape_text():
    rows = [{"gene": '=cmd|"x"', "名前": "<b>a,b</b>", "score": -0.5}]
    assert list(csv.reader(io.StringIO(format_csv(rows))))[1] == [
        '\'=cmd|"x"',
        "<b>a,b</b>",
        "-0.5",
    ]
    assert format_markdown(rows).splitlines()[2] == r'| =cmd\|"x" | \<b\>a,b\</b\> | -0.500 |'
