"""Kernels compile wherever Numba's cache is unusable.

A regular file in place of a parent directory makes a path unwritable even for root.
"""

import errno
import importlib.util
import sys
import tempfile
from pathlib import Path

import numba
import pytest

import oncobench
from oncobench import cache_paths

SOURCE = """
from oncobench.algorithms.jit import compiled

@compiled
def add_one(x):
    return x + 1
"""


def import_kernel(directory):
    path = directory / "kernel.py"
    path.write_text(SOURCE)
    spec = importlib.util.spec_from_file_location("kernel", path)
    module = importlib.util.module_from_spec(spec)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "kernel", module)
        spec.loader.exec_module(module)
        assert module.add_one(1) == 2
    return module.add_one


@pytest.fixture
def read_only_install(tmp_path, monkeypatch, read_only_home):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "__pycache__").touch()
    return tmp_path


def test_kernel_is_cached_in_fallback_directory(read_only_install):
    assert not import_kernel(read_only_install).stats.cache_hits
    stats = import_kernel(read_only_install).stats
    assert stats.cache_hits
    assert Path(stats.cache_path).is_relative_to(tempfile.gettempdir())
    assert numba.config.CACHE_DIR == ""


def test_kernel_compiles_without_any_writable_directory(read_only_install, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(read_only_install / "__pycache__" / "tmp"))
    with pytest.raises(OSError, match="tmp"):
        cache_paths.get_writable_cache_directory("numba")
    assert import_kernel(read_only_install).stats.cache_path is None


def test_kernel_compiles_if_disk_quota_is_exceeded(tmp_path, monkeypatch):
    def raise_quota_error(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile.save", raise_quota_error)
    import_kernel(tmp_path)
    assert not list(tmp_path.rglob("*.nbi"))


def test_no_module_enables_numba_cache_directly():
    sources = Path(oncobench.__file__).parent.rglob("*.py")
    users = [path.name for path in sources if "cache=True" in path.read_text(encoding="utf-8")]
    assert users == ["jit.py"]
