"""The fit, predict and validate commands on user-supplied files."""

import json

import pandas as pd
import pytest
from typer.testing import CliRunner

import oncobench
from oncobench.api.config import SweepConfig
from oncobench.api.planning import plan_sweep
from oncobench.api.sweep import run_sweep
from oncobench.cli.app import app
from oncobench.errors import InputError
from oncobench.experiments.verdict import get_verdict
from tests.inference.factories import FAST_OPTIONS, load_cohort_pair

SWEEP_OPTIONS = {"trials": 2, "outer": 2, "inner": 2, "jobs": 1}
TASK = '[tasks.survival]\ntime = "os_months"\nevent = "os_status"\n'


def write_cohort(directory, cohort, *, outcome=True, covariates="", genes=None):
    directory.mkdir(exist_ok=True)
    table = cohort.clinical.rename(columns={"age": "marker"})
    if outcome:
        outcomes = cohort.outcomes["survival"].table
        table = table.assign(os_months=outcomes["time"], os_status=outcomes["event"] * 1)
    else:
        stages = {1: "Stage IA", 2: "Stage II", 3: "Stage IIIB", 4: "Stage IV"}
        table = table.assign(sex=table["sex"].str[0].str.upper(), stage=table["stage"].map(stages))
    table.rename_axis("patient").to_csv(directory / "clinical.csv")
    matrix = cohort.matrix("expression")
    values = pd.DataFrame(matrix.values, matrix.patients, matrix.features)
    values[genes or matrix.features].T.rename_axis("gene").to_csv(directory / "rna.tsv", sep="\t")
    (directory / "cohort.toml").write_text(
        f'symbols = "as-written"\n[clinical]\npath = "clinical.csv"\nid = "patient"\n{covariates}\n'
        f'[matrices.expression]\npath = "rna.tsv"\n{TASK * outcome}'
    )
    return directory / "cohort.toml"


def invoke_cli(*args):
    result = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def sweep_result(tmp_path):
    covariates = 'covariates = ["marker", "sex", "stage"]'
    toml = write_cohort(tmp_path / "training", load_cohort_pair()[0], covariates=covariates)
    plan = plan_sweep(SweepConfig(str(toml), models="cox,baseline", **SWEEP_OPTIONS))
    (board,) = run_sweep(plan, tmp_path / "w", tracking=False, quiet=True).boards
    return toml, tmp_path / "w", board


def test_commands_fit_predict_and_validate_best_candidate(sweep_result, tmp_path):
    toml, workspace, board = sweep_result
    model, best = tmp_path / "model", board.list_scored_records()[0]
    result = invoke_cli(
        "fit", "-d", toml, "--workspace", workspace, "--out", model, "--format", "json"
    )
    info = json.loads(result.stdout)
    assert (info["candidate"], info["score"]) == (best.name, best.summary.score)
    assert info["corrected"] == get_verdict(board).winner_corrected
    assert (info["search"]["trials"], info["estimate"]["source"]) == (2, "board")

    new = write_cohort(
        tmp_path / "new", load_cohort_pair()[1], outcome=False, genes=info["inputs"]["expression"]
    )
    stderr = invoke_cli(
        "predict", model, "-d", new, "--out", tmp_path / "p.csv", "--times", "12,24"
    ).stderr
    assert "3 of the model's 3 covariates" in stderr
    external = write_cohort(tmp_path / "external", load_cohort_pair()[1])
    expected = (
        oncobench.load_model(model)
        .predict(external, times=[12, 24])
        .drop(columns=["note", "warning"])
    )
    written = pd.read_csv(tmp_path / "p.csv", index_col="patient").drop(columns=["note", "warning"])
    assert (tmp_path / "p.csv").stat().st_mode & 0o777 == 0o600
    pd.testing.assert_frame_equal(written, expected)

    invoke_cli("predict", model, "-d", new, "--out", tmp_path / "p.csv")
    for existing_path in (new, new.with_name("clinical.csv"), model / "model.json"):
        with pytest.raises(InputError, match="may be an input"):
            invoke_cli("predict", model, "-d", new, "--out", existing_path)

    before = sorted(workspace.rglob("*"))
    validation = json.loads(
        invoke_cli("validate", model, "-d", external, "--format", "json").stdout
    )
    assert (validation["patients"], validation["metric"]) == (150, "c-index")
    assert 0.6 < validation["low"] < validation["score"] < validation["high"]
    table = invoke_cli("validate", model, "-d", external, "--out", tmp_path / "c.svg").stdout
    assert f"{validation['gain']['score']:.3f}" in table
    assert "Observed risk" in (tmp_path / "c.svg").read_text()
    assert sorted(workspace.rglob("*")) == before


def test_fit_reuses_stored_estimate_or_computes_equal_one(sweep_result, tmp_path):
    toml, workspace, board = sweep_result
    components = {"featurizer": "expression", "model": "cox", **FAST_OPTIONS}
    reused = oncobench.fit(toml, workspace=workspace, **components).info["estimate"]
    computed = oncobench.fit(toml, workspace=tmp_path / "none", **components).info["estimate"]
    assert (reused["source"], computed["source"]) == ("board", "computed")
    assert (
        reused["score"]
        == computed["score"]
        == board.list_scored_records("expression")[0].summary.score
    )
    assert not (tmp_path / "none").exists()
    other = oncobench.fit(toml, workspace=workspace, seed=1, jobs=1, quiet=True).info["estimate"]
    assert (other["source"], other["corrected"]) == ("computed", None)


@pytest.mark.parametrize("column", ["marker", "os_months"])
def test_fit_rejects_best_candidate_after_data_change(sweep_result, column):
    toml, workspace, _ = sweep_result
    table = pd.read_csv(toml.with_name("clinical.csv"))
    table.loc[0, column] += 100
    table.to_csv(toml.with_name("clinical.csv"), index=False)
    with pytest.raises(InputError, match="has changed since it was swept"):
        oncobench.fit(toml, workspace=workspace)


def test_fit_genes_of_restricts_inputs_to_shared_genes():
    components = {"featurizer": "burden+expression", "selector": "none", "model": "cox"}
    model = oncobench.fit(
        load_cohort_pair()[0],
        task="survival",
        genes_of="simulated:genes=3",
        **components,
        **FAST_OPTIONS,
    )
    assert list(model.inputs["name"]) == ["EXP1", "EXP2", "EXP3", "MUT1", "MUT2", "MUT3"]


def test_validate_scores_kirc_model_on_cptac(mirror):
    components = {"featurizer": "clinical+mutated", "model": "cox", "genes_of": "kirc-cptac"}
    validation = oncobench.fit("kirc", task="survival", **components, **FAST_OPTIONS).validate(
        "kirc-cptac"
    )
    assert validation.n_patients == validation.n_paired == 94
    assert validation.scores["c-index"].low > 0.5


def test_fit_best_candidate_accepts_new_covariates_but_not_new_groups(sweep_result):
    toml, workspace, _ = sweep_result
    fewer = oncobench.fit(toml, workspace=workspace, covariates=["stage"], jobs=1, quiet=True)
    assert fewer.info["estimate"]["source"] == "computed"
    toml.write_text(toml.read_text().replace('id = "patient"', 'id = "patient"\ngroup = "marker"'))
    with pytest.raises(InputError, match="has changed since it was swept"):
        oncobench.fit(toml, workspace=workspace)
