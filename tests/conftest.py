"""Shared fixtures: no telemetry, no downloads, and a temporary cache."""

import os
import tempfile
from pathlib import Path

import pytest

from oncobench import cache_paths

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ.pop("MLFLOW_EXPERIMENT_NAME", None)
# Test processes already fill the cores.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

MIRROR = Path(os.environ["ONCOBENCH_MIRROR"]).resolve() if os.getenv("ONCOBENCH_MIRROR") else None


@pytest.fixture(scope="session", autouse=True)
def _disable_downloads(tmp_path_factory):
    """With a mirror set nothing else is contacted, so an empty one keeps the tests offline."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if os.getenv("PYTEST_XDIST_WORKER") else base
    os.environ.setdefault("ONCOBENCH_CACHE", str(shared / "cache"))
    os.environ["ONCOBENCH_MIRROR"] = str(MIRROR or tmp_path_factory.mktemp("empty-mirror"))


@pytest.fixture(scope="session")
def require():
    """Skip a test whose prerequisite is absent, or fail it in CI."""

    def check_available(present, reason):
        if not present:
            (pytest.fail if os.getenv("CI") else pytest.skip)(reason)

    return check_available


@pytest.fixture(scope="session")
def mirror(require):
    """The directory of the real cohorts' files."""
    require(
        MIRROR and MIRROR.is_dir(),
        "ONCOBENCH_MIRROR is not a directory: see `oncobench fetch --to`",
    )
    return MIRROR


@pytest.fixture(scope="session")
def formats(mirror, require):
    """Files as their publishers wrote them, in a directory beside the mirror."""
    directory = mirror.parent / "formats"
    require(
        directory.is_dir(), "there is no formats/ directory of publishers' files beside the mirror"
    )
    return directory


@pytest.fixture
def read_only_home(tmp_path, monkeypatch):
    """A home that not even root can write to, because it is a file, and an empty `TMPDIR`."""
    home, temporary_directory = tmp_path / "home", tmp_path / "temporary"
    home.touch()
    temporary_directory.mkdir()
    for name in (
        "ONCOBENCH_CACHE",
        "NUMBA_CACHE_DIR",
        "MPLCONFIGDIR",
        "XDG_CACHE_HOME",
        "XDG_CONFIG_HOME",
    ):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TMPDIR", str(temporary_directory))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))
    cache_paths._create_fallback_directory.cache_clear()
    yield home
    cache_paths._create_fallback_directory.cache_clear()


@pytest.fixture
def page(require):
    """A Playwright page in headless Chromium."""
    from tests.browser import CHROMIUM, open_page

    require(CHROMIUM, "there is no chromium on PATH")
    with open_page() as opened:
        yield opened
