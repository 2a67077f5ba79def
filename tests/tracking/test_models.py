import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import requests
from packaging.requirements import Requirement

import oncobench
from oncobench.errors import InputError
from oncobench.tracking.database import get_database_uri
from tests.support import SMALL_DATASET, get_expression_frame, invoke_cli, run_small_sweep
from tests.tracking.helpers import create_client, search_runs, start_mlflow, sync_store

EXTERNAL = f"{SMALL_DATASET}:seed=1"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A workspace that was moved after its best candidate was fitted twice, and the saved model."""
    directory = tmp_path_factory.mktemp("models")
    workspace, model = directory / "cluster", directory / "model"
    run_small_sweep(workspace, task="survival", featurizers="clinical+expression", models="cox")
    sync_store(workspace)
    for _ in range(2):
        flags = ["--workspace", workspace, "--out", model, "--register", "risk"]
        invoke_cli("fit", "-d", SMALL_DATASET, *flags)
    workspace = workspace.rename(directory / "laptop")
    sync_store(workspace)
    return workspace, model


def get_model_directory(workspace):
    return Path.from_uri(create_client(workspace).get_model_version_download_uri("risk", "1"))


def test_fit_logs_one_run_linked_to_leaderboard_row(fitted):
    workspace, model = fitted
    (run,) = search_runs(workspace, "tags.standing = 'model'")
    (row,) = search_runs(workspace, "tags.standing = 'listed'")
    assert run.data.tags["leaderboard-run"] == row.info.run_id
    assert row.data.tags["model-run"] == run.info.run_id
    assert run.data.metrics["nested.c-index"] == row.data.metrics["c-index"]
    for name, value in oncobench.load_model(model).info["params"].items():
        assert run.data.params[f"tuned.{name}"] == str(value)
    (version,) = create_client(workspace).search_model_versions()
    assert (version.name, version.run_id) == ("risk", run.info.run_id)


def test_validate_adds_scores_to_registered_model(fitted):
    workspace, model = fitted
    flags = ["-d", EXTERNAL, "--workspace", workspace, "--format", "json"]
    result = json.loads(invoke_cli("validate", model, *flags))
    (run,) = search_runs(workspace, "tags.standing = 'model'")
    client = create_client(workspace)
    logged_model = client.get_logged_model(run.outputs.model_outputs[0].model_id)
    (metric,) = [m for m in logged_model.metrics if m.key.endswith(".survival.c-index")]
    assert metric.value == run.data.metrics[metric.key] == result["score"]
    expected = "{score:.3f} (95% interval {low:.3f} to {high:.3f})".format_map(result)
    assert client.get_model_version("risk", "1").tags[metric.key] == expected


def test_environment_files_never_request_oncobench_by_name(fitted, tmp_path):
    workspace, model = fitted
    for directory in (model, get_model_directory(workspace)):
        lines = (directory / "requirements.txt").read_text().splitlines()
        names = {Requirement(line).name for line in lines if not line.startswith(("#", "./"))}
        assert "scikit-learn" in names
        assert "oncobench" not in names
        environment = json.loads((directory / "python_env.yaml").read_text())
        assert environment["dependencies"] == ["-r requirements.txt"]
    uv = shutil.which("uv", path=Path(sys.executable).parent)
    flags = ["--offline", "--no-deps", "--no-cache", "--python", sys.executable]
    subprocess.run(
        [uv, "pip", "install", *flags, "--target", tmp_path, lines[0]], cwd=directory, check=True
    )
    assert (tmp_path / "oncobench/registry/models/cox.py").is_file()
    package = Path(oncobench.__file__).parent
    sources = {
        f"oncobench/{p.relative_to(package).as_posix()}"
        for p in package.rglob("*.*")
        if "__pycache__" not in p.parts
    }
    with zipfile.ZipFile(directory / lines[0]) as wheel:
        assert sources <= set(wheel.namelist())


def test_served_model_matches_predict(fitted, tmp_path):
    workspace, directory = fitted
    model, cohort = oncobench.load_model(directory), oncobench.load_dataset(EXTERNAL).cohort
    table = cohort.clinical.join(get_expression_frame(cohort).add_suffix(" expression"))
    table = table[model.inputs["column"]].head(8)
    table.iloc[0, 0] = None
    signature = json.loads((get_model_directory(workspace) / "MLmodel").read_text())["signature"]
    assert [column["name"] for column in json.loads(signature["inputs"])] == list(table)
    arguments = ["models", "serve", "-m", "models:/risk/1", "--env-manager", "local"]
    with start_mlflow(arguments, tmp_path, MLFLOW_TRACKING_URI=get_database_uri(workspace)) as uri:
        body = {
            "dataframe_records": json.loads(table.to_json(orient="records", double_precision=15))
        }
        response = requests.post(f"{uri}/invocations", json=body, proxies={"http": ""})
    assert response.ok, response.text
    served, expected = pd.DataFrame(response.json()["predictions"]), model.predict(table)
    assert [column["name"] for column in json.loads(signature["outputs"])] == list(expected)
    pd.testing.assert_frame_equal(served, expected.reset_index(drop=True), check_dtype=False)


def test_fit_registers_new_version_when_only_missing_blocks_differs(tmp_path):
    options = {"task": "survival", "featurizer": "expression", "model": "cox", "jobs": 1}
    options |= {"trials": 1, "outer": 2, "inner": 2, "workspace": tmp_path, "register": "risk"}
    for version, policy in enumerate(("drop", "keep"), start=1):
        oncobench.fit(SMALL_DATASET, missing_blocks=policy, **options)
        uri = create_client(tmp_path).get_model_version_download_uri("risk", str(version))
        assert oncobench.load_model(Path.from_uri(uri)).contents.pipeline.missing_blocks == policy


def test_fit_rejects_invalid_registered_name_before_fitting(tmp_path):
    with pytest.raises(InputError, match='register="a/b"'):
        oncobench.fit("no-such-dataset", register="a/b", workspace=tmp_path)
