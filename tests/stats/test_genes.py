import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncobench.api.genes import compute_panel_curve
from oncobench.engine.executors import ExecutorConfig
from oncobench.errors import InputError
from oncobench.experiments.panel_curve import load_curves
from oncobench.plugins.datasets import load_dataset
from oncobench.stats.agreement import compute_overlaps, find_shared_genes
from oncobench.stats.genes import compute_nogueira_index, compute_stability, create_gene_table
from tests.support import invoke_cli, run_small_sweep

PLANTED = "simulated:genes=40:omics=3:patients=240"
SERIAL = ExecutorConfig(jobs=1)


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    grid = (
        {"featurizers": "mutated", "selectors": "cox-score:k=5,variance:k=4,none"},
        {"featurizers": "expression", "selectors": "cox-score,pca"},
    )
    return run_small_sweep(tmp_path_factory.mktemp("genes"), PLANTED, models="cox", grid=grid)[0]


def run_genes_command(board, *args):
    return invoke_cli("genes", "--workspace", board.directory.parents[1], *args)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.sets(st.integers(0, 11), min_size=4, max_size=4), min_size=2, max_size=6))
def test_nogueira_index_equals_kuncheva_for_equal_sizes(lists):
    shared = [len(a & b) for i, a in enumerate(lists) for b in lists[:i]]
    assert compute_nogueira_index(lists, 12)[0] == pytest.approx(
        (np.mean(shared) - 16 / 12) / (4 - 16 / 12)
    )


def test_nogueira_error_matches_sampling_deviation():
    generator, chance = np.random.default_rng(0), np.r_[[0.8] * 5, [0.1] * 25]
    samples = generator.random((300, 60, 30)) < chance
    index, error = np.array(
        [compute_nogueira_index(list(map(np.flatnonzero, z)), 30) for z in samples]
    ).T
    assert error.mean() == pytest.approx(index.std(), rel=0.12)
    assert np.isnan(compute_nogueira_index([[1, 2], [1, 2]], 2)).all()


def test_gene_table_ranks_planted_genes_first(board):
    table = create_gene_table(board.list_scored_records("mutated", "cox-score")[0]).set_index(
        "gene"
    )
    planted = table.loc[["MUT1", "MUT2", "MUT3"]]
    assert set(table.index[:3]) == set(planted.index)
    assert list(planted["frequency"]) == [1, 1, 1]
    assert list(planted["direction"]) == [1, 1, -1]
    counts = load_dataset(PLANTED).cohort.mutations.counts(planted.index)
    assert list(planted["carriers"]) == list((counts > 0).sum(axis=0))
    assert table["folds"].sum() == 5 * 3


def test_genes_json_keys_are_stable(board):
    output = json.loads(run_genes_command(board, "--selector", "pca", "--format", "json"))
    assert " ".join(output["stability"]) == "index low high size offered folds cuts_in_tie"
    assert " ".join(output["genes"][0]) == (
        "gene block column folds frequency mean_rank direction carriers"
    )


def test_gene_table_is_empty_without_selection(board):
    record = board.list_scored_records("mutated", "none")[0]
    assert create_gene_table(record).empty
    assert compute_stability(record) is None
    with pytest.raises(InputError, match="mutated > variance:k=4 > cox"):
        run_genes_command(board, "--selector", "none")


def test_agreement_accepts_plain_lists():
    lists = {"a": list("PQRS"), "b": list("RQPPX"), "c": ["Q"], "d": []}
    first, *_, last = compute_overlaps(lists, n_available_genes=20)
    assert (first["shared"], first["jaccard"], first["by_chance"]) == (3, 3 / 5, 16 / 20)
    assert first["order"] == pytest.approx(-1)
    assert (last["shared"], last["jaccard"], last["order"]) == (0, 0, None)
    shared = find_shared_genes(lists)
    assert [row["gene"] for row in shared] == ["Q", "P", "R"]
    assert shared[0] == {"gene": "Q", "selectors": 3, "a": 2, "b": 2, "c": 1, "d": None}


def test_genes_command_prints_genes_and_agreement(board):
    output = json.loads(
        run_genes_command(board, "--featurizer", "mutated", "--agreement", "--format", "json")
    )
    assert {row["gene"] for row in output["genes"]} >= {"MUT1", "MUT2", "MUT3"}
    assert sorted(map(len, output["lists"].values())) == [4, 5]
    text = run_genes_command(board, "--featurizer", "expression", "--selector", "cox-score")
    assert "lower risk" in next(line for line in text.splitlines() if "EXP2" in line)
    assert "carriers" not in text
    assert "Kendall" in run_genes_command(board, "--agreement")


def test_panel_curve_matches_sweep_and_leaves_leaderboard_unchanged(board, tmp_path):
    before, record = (
        board.get_leaderboard_rows(),
        board.list_scored_records("expression", "cox-score")[0],
    )
    curve = compute_panel_curve(board, record, [3, 40], 2, executor_config=SERIAL)
    small_panel, full_panel = curve["rows"]
    (fixed,) = run_small_sweep(
        tmp_path, PLANTED, featurizers="expression", selectors="cox-score:k=3", models="cox"
    )
    assert small_panel["score"] == fixed.get_leaderboard_rows()[0]["score"]
    assert (
        small_panel["random_lowest"]
        < small_panel["random"]
        < min(small_panel["random_highest"], small_panel["score"])
    )
    assert full_panel["random"] == pytest.approx(full_panel["score"])
    assert (board.get_leaderboard_rows(), load_curves(board)) == (before, [curve])
    arguments = ["--featurizer", "expression", "--selector", "cox-score", "--panel-curve"]
    text = run_genes_command(
        board, *arguments, "--sizes", "3,40", "--panels", 2, "--out", tmp_path / "curve.svg"
    )
    assert f"{small_panel['score']:.3f}" in text
    assert "Panel size" in (tmp_path / "curve.svg").read_text()


def test_panel_curve_rejects_components_and_invalid_sizes(board):
    record = board.list_scored_records("expression", "pca")[0]
    with pytest.raises(InputError, match="components"):
        compute_panel_curve(board, record, [2], 1, executor_config=SERIAL)
    with pytest.raises(InputError, match="from 1 to 40"):
        compute_panel_curve(board, record, [41], 1, executor_config=SERIAL)
