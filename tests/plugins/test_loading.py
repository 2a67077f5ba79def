import importlib.util
import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, Ridge
from sksurv.linear_model import CoxPHSurvivalAnalysis

from oncobench.errors import InputError, PluginError
from oncobench.plugins.datasets import load_dataset
from oncobench.plugins.discovery import discover_plugins
from oncobench.plugins.resolver import PluginResolver
from oncobench.plugins.sources import create_bundle
from oncobench.plugins.specs import format_spec, parse_spec, split_specs
from oncobench.readers.codes import COVARIATE_UNAVAILABLE
from tests.support import (
    QUICK_FLAGS,
    SMALL_DATASET,
    create_classifier_source,
    run_cli_process,
    run_small_sweep,
    stat_fold_files,
    write_plugin,
)

KNN = '''
    """k-nearest neighbors."""

    from sklearn.neighbors import KNeighborsClassifier

    from oncobench import model


    @model(task="classification")
    def build(trial):
        return KNeighborsClassifier(n_neighbors=trial.suggest_int("neighbors", 3, 21))
'''
GRID = {"task": "response", "featurizers": "clinical"}


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_discovery_adds_new_file_to_all_models():
    write_plugin(".", "model", "near_ones", KNN)
    (board,) = run_small_sweep("w", models="all", trials=1, **GRID)
    rows = {row["model"]: row for row in board.get_leaderboard_rows()}
    assert rows["near-ones"]["status"] == rows["logistic"]["status"] == "ok"
    assert discover_plugins().get_file("model", "near-ones").description == "k-nearest neighbors."


def test_option_pins_trial_parameter_and_appears_in_name():
    write_plugin(".", "model", "knn", KNN)
    (board,) = run_small_sweep("w", models="KNN:neighbors=7", **GRID)
    (record,) = board.list_leaderboard_records()
    assert (record.config.model, record.folds[0].trials) == ("knn:neighbors=7", [])
    with pytest.raises(InputError, match='Did you mean "neighbors"'):
        run_small_sweep("w", models="knn:neighbours=7", **GRID)
    with pytest.raises(InputError, match='Did you mean "logistic"'):
        run_small_sweep("w", models="logistc", **GRID)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import oncobench\nx = = 1", "line 2: SyntaxError"),
        ("import oncobench\n\nimport bad", "line 3: ModuleNotFoundError"),
        ("import sys\nsys.exit(1)", "line 2: SystemExit"),
        ("def build(trial): pass", "line 1: no function is marked with @model"),
        ("from oncobench import model\n@model\ndef build(trial): pass", "line 2: TypeError"),
    ],
)
def test_broken_plugin_reports_file_and_line_and_fails_alone(source, cause):
    path = write_plugin(".", "model", "bad", source).resolve()
    good, bad = run_small_sweep("w", models="bad,logistic", **GRID)[0].get_leaderboard_rows()
    assert (good["status"], bad["status"], bad["model"]) == ("ok", "failed", "bad")
    assert f"{path}, {cause}" in bad["error"]
    assert ("with parentheses" in bad["error"]) == ("@model\n" in source)
    write_plugin(".", "model", "bad", create_classifier_source())
    assert [
        row["status"]
        for row in run_small_sweep("w", models="bad", **GRID)[0].get_leaderboard_rows()
    ] == ["ok", "ok"]


def test_plugin_annotations_are_not_evaluated():
    source = (
        create_classifier_source()
        .replace("(trial)", "(trial: Trial)")
        .replace("X, y)", "X: Matrix, y)")
    )
    write_plugin(".", "model", "typed", source)
    assert (
        run_small_sweep("w", models="typed", **GRID)[0].get_leaderboard_rows()[0]["status"] == "ok"
    )


def test_discovery_name_conflict_lists_both_files():
    path = write_plugin(".", "model", "logistic", KNN).resolve()
    with pytest.raises(PluginError) as error:
        discover_plugins()
    assert str(path) in str(error.value)
    assert str(error.value).count("logistic.py") == 2


@pytest.mark.parametrize(
    ("statement", "file"),
    [
        ("from constants import SIGN", "registry/models/constants.py"),
        ("from ._constants import SIGN", "registry/models/_constants.py"),
        ("from lab.deep.constants import SIGN", "lab/deep/constants.py"),
    ],
)
def test_edited_import_recomputes_only_its_plugin(statement, file, tmp_path):
    write_plugin(
        ".",
        "model",
        "mine",
        create_classifier_source(f"{statement}; self.s = SIGN", "self.s * X[:, 0]"),
    )
    helper = tmp_path / file
    helper.parent.mkdir(parents=True, exist_ok=True)
    scores, stored = [], []
    for sign in (1, -1, 1):
        helper.write_text(f"SIGN = {sign}")
        (board,) = run_small_sweep("w", models="mine,logistic", **GRID)
        scores.append({row["model"]: row["score"] for row in board.get_leaderboard_rows()}["mine"])
        stored.append(stat_fold_files("w"))
    assert scores == pytest.approx([scores[0], 1 - scores[0], scores[0]])
    assert [len(files) for files in stored] == [6, 9, 9]
    assert stored[0].items() <= stored[1].items() == stored[2].items()
    assert (len(board.get_leaderboard_rows()), len(board.list_records())) == (2, 3)
    assert discover_plugins().get_file("model", "constants") is None


def test_edited_shared_module_reaches_all_plugins_and_reload(tmp_path, monkeypatch):
    for name in ("one", "two"):
        source = create_classifier_source(score="SIGN * X[:, 0]").replace(
            "import numpy", "from signs import SIGN; import numpy"
        )
        write_plugin(".", "model", name, source)
    scores = []
    for sign in (1, -1):
        (tmp_path / "signs.py").write_text(f"SIGN = {sign}")
        scores += [
            row["score"]
            for row in run_small_sweep("w", models="one,two", **GRID)[0].get_leaderboard_rows()
        ]
    assert scores == pytest.approx([scores[0]] * 2 + [1 - scores[0]] * 2)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "signs.py").write_text("SIGN = 777")
    assert importlib.reload(importlib.import_module("signs")).SIGN == 777


def test_create_bundle_follows_editable_install_finder(tmp_path, monkeypatch):
    (tmp_path / "elsewhere.py").write_text("SIGN = 1")
    specs = {"lab_code": importlib.util.spec_from_file_location("lab_code", "elsewhere.py")}
    finder = SimpleNamespace(find_spec=lambda name, *_: specs.get(name))
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, finder])
    path = write_plugin(tmp_path, "model", "mine", create_classifier_source("import lab_code"))
    assert create_bundle(path).modules["lab_code"].text == b"SIGN = 1"


def test_format_spec_preserves_integral_float():
    assert format_spec(*parse_spec("forest:max_features=1.0")) == "forest:max_features=1.0"


def test_edited_gene_list_recomputes_candidate(tmp_path):
    selected_genes = []
    for genes in ("MUT1\r\nMUT2\r\n", "\ufeffMUT3, MUT1"):
        (tmp_path / "panel.txt").write_text(genes, encoding="utf-8")
        grid = {"featurizers": "mutated:genes=panel.txt", "selectors": "anova:k=5"}
        (record,) = run_small_sweep("w", task="response", models="logistic", **grid)[
            0
        ].list_leaderboard_records()
        selected_genes.append({gene.gene for gene in record.folds[0].genes})
    assert selected_genes == [{"MUT1", "MUT2"}, {"MUT1", "MUT3"}]


def test_discovery_finds_model_through_entry_point(tmp_path, monkeypatch):
    write_plugin("project/lab_models", "model", "lab_knn", KNN)
    (tmp_path / "project/lab_models/__init__.py").touch()
    (tmp_path / "project/pyproject.toml").write_text(
        '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
        '[project]\nname = "lab-models"\nversion = "1"\n'
        '[project.entry-points."oncobench.plugins"]\nlab = "lab_models.registry"\n'
    )
    build_command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    subprocess.run(build_command, cwd="project", check=True)
    (wheel_path,) = tmp_path.glob("project/dist/*.whl")
    shutil.unpack_archive(wheel_path, "site", "zip")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    grid = ["--task", "response", "--featurizers", "clinical", "--models", "lab-knn"]
    process = run_cli_process(
        "sweep", "--dataset", SMALL_DATASET, *grid, *QUICK_FLAGS, "--jobs", 1, "--format", "json"
    )
    assert [(row["model"], row["status"]) for row in json.loads(process.stdout)] == [
        ("lab-knn", "ok")
    ]


words = st.from_regex(r"[g-m][a-z]{0,4}x", fullmatch=True)
values = st.one_of(st.integers(), st.floats(allow_nan=False, width=32), st.booleans(), words)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(words, st.dictionaries(words, values, max_size=3)), max_size=3))
def test_specs_round_trip_with_options(plugins):
    listed = ",".join(format_spec(name, options) for name, options in plugins)
    assert [parse_spec(spec) for spec in split_specs(listed)] == plugins


def test_split_specs_accepts_comma_separated_options():
    assert split_specs("svm:C=5, gamma=0.04,tree") == ["svm:C=5:gamma=0.04", "tree"]


def test_broken_plugin_hides_stale_score():
    path = write_plugin(".", "model", "mine", create_classifier_source())
    run_small_sweep("w", models="mine", **GRID)
    path.write_text(path.read_text() + "\n)")
    (row,) = run_small_sweep("w", models="mine", **GRID)[0].get_leaderboard_rows()
    assert (row["status"], row["score"]) == ("failed", None)


@pytest.mark.parametrize(
    ("estimator", "task_kind"),
    [(LogisticRegression(), "classification"), (CoxPHSurvivalAnalysis(), "survival")],
)
def test_resolver_infers_task_kind_of_estimator(estimator, task_kind):
    step = PluginResolver(discover_plugins()).resolve_spec("model", estimator)
    assert [factory.tasks for factory in step.plugin.load_factories()] == [(task_kind,)]


def test_resolver_rejects_regressor():
    with pytest.raises(
        InputError, match="Ridge is not an estimator for classification or survival"
    ):
        PluginResolver(discover_plugins()).resolve_spec("model", Ridge())


def test_load_dataset_notes_unavailable_optional_covariate():
    source = """
        from oncobench import dataset, load_dataset

        @dataset()
        def build(covariates=("age",)):
            return load_dataset("simulated:patients=40:genes=20", covariates=covariates)
    """
    write_plugin(".", "dataset", "mine", source)
    cohort = load_dataset("mine", optional_covariates=["age", "height", "stage"]).cohort
    assert list(cohort.clinical.columns) == ["age", "stage"]
    (note,) = (note for note in cohort.notes if note.code == COVARIATE_UNAVAILABLE)
    assert "height" in note.message
