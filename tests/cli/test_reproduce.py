import csv
import io
import json
import re
from dataclasses import replace

import pytest

from oncobench.errors import InputError
from oncobench.studies.kirc import run as kirc_run
from oncobench.studies.luad import run as luad_run
from tests.support import invoke_cli


def _check_page(page, path, min_figure_count):
    text = path.read_text(encoding="utf-8")
    assert not re.search(r"TCGA-\w\w-\w{4}|LUAD[-_]\w", text)
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in requested_urls if not url.startswith("data:")] == [path.as_uri()]
    assert page.locator("figure svg").count() >= min_figure_count
    page_text = page.inner_text("body")
    assert "Quick run:" in page_text
    assert not re.search(r"\bnan\b|\bNone\b", page_text)
    return page_text


def test_reproduce_luad_prints_comparison_and_writes_page(mirror, page, tmp_path, monkeypatch):
    monkeypatch.setattr(
        luad_run,
        "QUICK_BUDGET",
        replace(
            luad_run.QUICK_BUDGET, n_draws=2, n_epochs=10, n_outer_folds=2, max_forward_steps=2
        ),
    )
    flags = "--quick", "--jobs", 1, "--workspace", tmp_path, "--format", "json"
    rows = {row["figure"]: row for row in json.loads(invoke_cli("reproduce", "luad", *flags))}
    test_row = rows["4-layer network, test"]
    assert test_row["published"] == 0.694
    assert test_row["protocol"] * 134 == pytest.approx(round(test_row["protocol"] * 134))
    assert test_row["low"] < test_row["nested"] < test_row["high"]
    assert test_row["baseline"] == pytest.approx(270 / 498)
    assert rows["Components, gene-effects, PCA"]["outcome"] == "same"
    page_text = _check_page(page, tmp_path / "reproduce" / "luad-quick.html", 4)
    assert f"The best scores {test_row['protocol']:.1%}" in page_text
    assert "50 restarts instead of 1,000" in page_text
    assert not (tmp_path / "record").exists()


def test_reproduce_kirc_prints_comparison_and_writes_page(mirror, page, tmp_path, monkeypatch):
    budget = replace(
        kirc_run.QUICK_BUDGET,
        n_all_gene_folds=2,
        n_outer_folds=2,
        n_trials=1,
        n_permutations=1,
        n_resamples=1,
    )
    monkeypatch.setattr(kirc_run, "QUICK_BUDGET", budget)
    flags = "--quick", "--jobs", 1, "--out", tmp_path / "page.html", "--format", "csv"
    stdout = invoke_cli("reproduce", "kirc", *flags)
    rows = {row["figure"]: row for row in csv.DictReader(io.StringIO(stdout))}
    for model in ("naive Bayes", "SVM"):
        forward_row = rows[f"Forward, mutations, {model}"]
        assert float(forward_row["protocol"]) > float(forward_row["high"]) + 0.1
        assert float(forward_row["baseline"]) == pytest.approx(270 / 417)
    page_text = _check_page(page, tmp_path / "page.html", 12)
    assert all(figure in page_text for figure in rows)
    assert page_text.count("not available") == 8
    for clustering in ("k-means, k = 2", "k-means, k = 3", "pca/k-means, k = 3"):
        assert f"Survival by cluster: microarray, {clustering}." in page_text
    assert "screen" not in page_text  # The forward searches are exact.


def test_reproduce_rejects_invalid_arguments(tmp_path):
    with pytest.raises(InputError, match="luad"):
        invoke_cli("reproduce", "laud", "--workspace", tmp_path)
    with pytest.raises(InputError, match="must name a file"):
        invoke_cli("reproduce", "luad", "--out", tmp_path)
