"""The cache of parsed datasets."""

import os
import subprocess
import sys

import pandas as pd
import pytest

from oncobench.cohort import Cohort, Dataset
from oncobench.diagnostics import Diagnostic
from oncobench.readers import cache
from oncobench.readers.sources import files


def test_cache_misses_only_after_change_or_corruption(
    load_cohort, loopback_mirror, tmp_path, monkeypatch
):
    parse_calls, parse = [], files.read_files
    monkeypatch.setattr(files, "read_files", lambda *args: parse_calls.append(1) or parse(*args))
    toml = '[matrices.x]\npath = "x.csv"'
    first = load_cohort(toml, x_csv="gene,7,C\nA,1,2\n")
    assert (load_cohort(toml).data_hash, len(parse_calls)) == (first.data_hash, 1)
    assert load_cohort(toml, x_csv="gene,7,C\nA,1,3\n").matrix("x").values.sum() == 4
    for pattern in ("*.npy", "*.json"):
        os.truncate(next((tmp_path / "cache").rglob(pattern)), 20)
        assert load_cohort(toml).matrix("x").values.sum() == 4
    assert len(parse_calls) == 4


def test_cache_is_shared_by_processes_without_heavy_imports(loopback_mirror):
    script = (
        "import sys; from oncobench.plugins.datasets import load_dataset;"
        "print(load_dataset('breast').cohort.data_hash,"
        " *{'rdata', 'pooch', 'pydantic', 'sklearn', 'sksurv'} & sys.modules.keys())"
    )
    command = [sys.executable, "-c", script]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    (digest,) = {process.communicate()[0].split()[0] for process in processes}
    assert subprocess.check_output(command, text=True).split() == [digest]


@pytest.fixture
def package_directory(tmp_path):
    for name in ("readers/omics/maf.py", "readers/omics/a.toml", "cohort/a.py", "diagnostics.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("1")
    return tmp_path


@pytest.mark.parametrize(
    ("name", "is_covered"),
    [("maf.py", True), ("a.toml", True), ("new.tsv", True), ("__pycache__/maf.pyc", False)],
)
def test_source_fingerprint_covers_subpackages_and_data(package_directory, name, is_covered):
    compute_fingerprint = cache._compute_source_fingerprint.__wrapped__
    original = compute_fingerprint(package_directory)
    path = package_directory / "readers" / "omics" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("2")
    assert (compute_fingerprint(package_directory) != original) == is_covered


def test_source_fingerprint_raises_for_missing_package(package_directory):
    (package_directory / "cohort").rename(package_directory / "renamed")
    with pytest.raises(FileNotFoundError, match="cohort has no source file"):
        cache._compute_source_fingerprint(package_directory)


def test_cache_preserves_diagnostics(loopback_mirror):
    notes = Diagnostic("code", "Message.", "Hint."), "Plain text."
    dataset = Dataset(Cohort(pd.DataFrame(index=["a"]), notes=notes))
    loaded = cache.load_or_build("key", 1, lambda: dataset)
    assert loaded is not dataset
    assert loaded.cohort.notes == dataset.cohort.notes
