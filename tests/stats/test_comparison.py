import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from oncobench.errors import InputError
from oncobench.stats.comparison import adjust_holm, compute_corrected_t_test
from tests.support import (
    SMALL_DATASET,
    create_classifier_source,
    invoke_cli,
    run_small_sweep,
    write_plugin,
)

OTHER_DATASET = "simulated:genes=20:patients=120"


def test_corrected_t_test_inflates_variance_of_t_test():
    differences = np.array([0.03, 0.08, -0.01, 0.05, 0.04])
    uncorrected = stats.ttest_1samp(differences, 0)
    corrected = compute_corrected_t_test(np.append(differences, np.nan), 0)
    assert corrected["p_value"] == pytest.approx(uncorrected.pvalue)
    assert (corrected["low"], corrected["high"]) == pytest.approx(
        tuple(uncorrected.confidence_interval())
    )
    # With five folds the variance grows by 1 + 5/4, whose root is 1.5.
    expected = 2 * stats.t.sf(uncorrected.statistic / 1.5, 4)
    assert compute_corrected_t_test(differences, 1 / 4)["p_value"] == pytest.approx(expected)
    identical = compute_corrected_t_test(np.zeros(5), 1 / 4)
    assert identical["p_value"] == 1
    assert np.isnan([identical["low"], identical["high"]]).all()


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.floats(0, 0.1), max_size=8))
def test_holm_matches_step_down_procedure(p_values):
    rejected = set()
    for step, index in enumerate(np.argsort(p_values)):
        if p_values[index] * (len(p_values) - step) > 0.05:
            break
        rejected.add(index)
    assert set(np.flatnonzero(adjust_holm(np.array(p_values)) <= 0.05)) == rejected


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    directory = tmp_path_factory.mktemp("compare")
    write_plugin(directory, "model", "fussy", create_classifier_source("assert len(y) < 70"))
    options = {"task": "response", "featurizers": "clinical", "registry": (directory / "registry",)}
    run_small_sweep(
        directory, SMALL_DATASET, models="logistic,baseline,fussy", metric="brier", **options
    )
    run_small_sweep(
        directory,
        OTHER_DATASET,
        models="logistic,baseline,fussy,naive-bayes",
        metric="brier",
        **options,
    )
    run_small_sweep(directory, SMALL_DATASET, task="survival", featurizers="clinical", models="cox")
    return directory


def run_compare_command(workspace, *args, format="json"):
    output = invoke_cli("compare", "--workspace", workspace, "--format", format, *args)
    return {row["name"]: row for row in json.loads(output)} if format == "json" else output


def test_compare_ranks_common_candidates_with_failures_last(workspace):
    rows = run_compare_command(
        workspace, "--by", "model", "--task", "response", "--against", "baseline"
    )
    assert rows.pop("naive-bayes")["mean_rank"] is None
    scores = [[result["score"] or np.inf for result in row["boards"]] for row in rows.values()]
    assert np.isinf(scores).sum() == 1
    expected = stats.rankdata(scores, axis=0).mean(axis=1)
    assert [row["mean_rank"] for row in rows.values()] == list(expected) == sorted(expected)
    by_name = dict(zip(rows, np.array(scores), strict=True))
    gains = by_name["baseline"] - by_name["logistic"]
    assert rows["logistic"]["difference"] == pytest.approx(gains.mean())
    assert (rows["logistic"]["wins"], rows["fussy"]["paired"]) == ((gains > 0).sum(), 1)


def test_compare_separates_metrics_in_every_format(workspace):
    assert run_compare_command(workspace)["clinical > none > cox"]["mean_rank"] == 1
    assert len(list(csv.DictReader(io.StringIO(run_compare_command(workspace, format="csv"))))) == 8
    table = run_compare_command(workspace, format="table")
    assert table.count("Compared by") == 2
    assert "failed" in table
    assert {
        len(row["boards"]) for row in run_compare_command(workspace, "-d", OTHER_DATASET).values()
    } == {1}
    with pytest.raises(InputError, match='Did you mean "baseline"'):
        run_compare_command(workspace, "--by", "model", "--against", "baselin")


def test_compare_json_keys_are_stable(workspace):
    row = run_compare_command(workspace)["clinical > none > cox"]
    assert " ".join(row) == "name metric mean_rank against difference wins paired seconds boards"
    assert " ".join(row["boards"][0]) == (
        "board dataset task candidate status score low high seconds rank difference "
        "difference_low difference_high p_value"
    )
