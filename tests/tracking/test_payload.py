"""The names that users filter on in MLflow, and the redaction of errors."""

import json
import sqlite3

import pytest

from oncobench.errors import InputError
from oncobench.plugins.plugin import format_exception
from oncobench.storage import Workspace
from oncobench.tracking import open_store
from oncobench.tracking.database import create_database
from oncobench.tracking.destination import format_tracking_error
from oncobench.tracking.payload import redact_error
from tests.tracking.helpers import create_client, search_runs, sync_store

PARAMS = (
    "featurizer selector model code dataset task metric patients data_hash outer inner repeats "
    "seed trials max_genes"
)
TAGS = (
    "oncobench.key oncobench.slot oncobench.stamp oncobench.patients oncobench.version standing "
    "board mlflow.runName"
)
VERDICT_KEYS = (
    "added_value difference low high candidate comparator comparator_score omics_tried untested"
    " clinical_rival winner winner_score winner_corrected tried tied events too_few_events"
    " tests adjusted_for unused_predictors groups"
)


def test_run_param_tag_and_metric_names_are_stable(workspace):
    sync_store(workspace)
    (run,) = search_runs(workspace, "params.model = 'cox' and tags.standing = 'listed'")
    params = {name for name in run.data.params if not name.startswith(("version.", "tuned."))}
    assert params == {*PARAMS.split(), "horizon"}
    assert set(run.data.tags) == {*TAGS.split(), "mlflow.note.content", "mlflow.oncobench.verdict"}
    metrics = {"c-index", "uno-c", "ibs", "td-auc"}
    scalars = {
        "ci-low",
        "ci-high",
        "seconds",
        "failed-trials",
        "genes",
        "tuning.best-inner-c-index",
    }
    assert {
        name for name in run.data.metrics if not name.startswith("tuned.")
    } == metrics | scalars | {f"fold-{number}.c-index" for number in (1, 2, 3)}
    (board,) = Workspace.open(workspace).get_latest_boards(task="survival")
    tags = create_client(workspace).get_experiment_by_name(board.title).tags
    assert " ".join(json.loads(tags[f"verdict.{board.id}"])) == VERDICT_KEYS


@pytest.mark.parametrize(
    ("error", "expected_prefix"),
    [
        (KeyError("PATIENT-007"), "KeyError: "),
        (SyntaxError("PATIENT-007", ("/PATIENT/x.py", 3, 1, "")), "SyntaxError: "),
        (InputError("PATIENT-007 is a ValueError: duplicate"), ""),
    ],
)
def test_redact_error_keeps_only_exception_class(error, expected_prefix):
    stored = format_exception(error)
    assert redact_error(stored, False) == f"{expected_prefix}the message is kept in the workspace."
    assert redact_error(stored, True) == stored


def test_tracking_error_detects_corruption_by_code_not_message(tmp_path):
    store = open_store(tmp_path)
    create_database(store.database_path)
    error = sqlite3.OperationalError("no such table")
    error.sqlite_errorcode = sqlite3.SQLITE_ERROR
    assert "oncobench sync" not in format_tracking_error(store, error, "retry")
    store.database_path.write_bytes(b"")
    assert "damaged" in format_tracking_error(store, error, "retry")
    assert "`, then retry" in format_tracking_error(store, error, "retry")
