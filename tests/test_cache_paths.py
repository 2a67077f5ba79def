import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from unittest.mock import Mock

import pytest

from oncobench import cache_paths
from oncobench.cache_paths import get_cache_path
from oncobench.plugins.datasets import load_dataset
from oncobench.readers.cache import load_or_build
from oncobench.readers.sources.archives import extract_archive
from tests.support import SMALL_DATASET


def test_cohort_cache_falls_back_to_private_directory(read_only_home, caplog):
    build = Mock(return_value=load_dataset(SMALL_DATASET))
    for _ in range(2):
        load_or_build("key", 1, build)
    assert build.call_count == 1
    assert "not cached" not in caplog.text
    (directory,) = Path(tempfile.gettempdir()).iterdir()
    assert directory.stat().st_mode & 0o777 == 0o700


def test_extract_archive_works_with_read_only_home(read_only_home, tmp_path):
    (tmp_path / "data.txt").write_text("content")
    with tarfile.open(tmp_path / "study.tar", "w") as archive:
        archive.add(tmp_path / "data.txt", "data.txt")
    assert (extract_archive(tmp_path / "study.tar") / "data.txt").read_text() == "content"


def test_cache_path_prefers_existing_entry_of_read_only_cache(
    read_only_home, tmp_path, monkeypatch
):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "present").touch()
    monkeypatch.setenv("ONCOBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "TemporaryFile", Mock(side_effect=PermissionError))
    assert get_cache_path("present") == tmp_path / "cache" / "present"
    assert get_cache_path("absent").is_relative_to(tempfile.gettempdir())


@pytest.mark.parametrize("kind", ["shared", "symlink"])
def test_fallback_rejects_directory_that_is_not_private(read_only_home, tmp_path, kind):
    path = Path(tempfile.gettempdir(), f"oncobench-cache-{os.getuid()}")
    if kind == "shared":
        path.mkdir()
        path.chmod(0o777)
    else:
        (tmp_path / "target").mkdir(mode=0o700)
        path.symlink_to(tmp_path / "target")
    directory = cache_paths.get_writable_cache_directory("numba").parent
    assert directory != path
    assert directory.stat().st_mode & 0o777 == 0o700


def test_figures_import_with_read_only_home(read_only_home):
    script = "import oncobench.reporting.figures.style"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
