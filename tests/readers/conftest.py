"""Fixtures that write a small cohort to disk, and serve a mirror on loopback."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from oncobench.readers import read_dataset
from oncobench.readers.importer.proposal import propose_toml

DEFAULT_CLINICAL_CSV = (
    "patient,age,os_months,os_status\n007,61,10.5,dead\n7,50,20,alive\nC,70,0,dead\n"
)
DEFAULT_TASK_TOML = '[tasks.survival]\ntime = "os_months"\nevent = "os_status"\n'


@pytest.fixture
def load_cohort(tmp_path):
    """Write files, named like `m_maf` for m.maf, and read a TOML that continues [clinical]."""

    def read_cohort(
        toml=DEFAULT_TASK_TOML,
        clinical=DEFAULT_CLINICAL_CSV,
        symbols="as-written",
        options=None,
        **files,
    ):
        for name, content in {"clinical_csv": clinical, **files}.items():
            data = content if isinstance(content, bytes) else content.encode()
            (tmp_path / name.replace("_", ".")).write_bytes(data)
        path = tmp_path / "cohort.toml"
        path.write_text(f'symbols = "{symbols}"\n[clinical]\npath = "clinical.csv"\n{toml}')
        return read_dataset(path, **options or {}).cohort

    return read_cohort


@pytest.fixture
def import_cohort(tmp_path):
    """Write texts or DataFrames by file name, and read the TOML that `import` proposes."""

    def read_cohort(files):
        for name, content in files.items():
            if isinstance(content, str):
                (tmp_path / name).write_text(content)
            else:
                content.to_parquet(tmp_path / name)
        toml = tmp_path / "cohort.toml"
        toml.write_text(propose_toml([str(tmp_path / name) for name in files], toml))
        return read_dataset(toml).cohort

    return read_cohort


@pytest.fixture
def loopback_mirror(tmp_path, monkeypatch):
    """A directory that a loopback mirror serves, with an empty cache."""
    directory = tmp_path / "served"
    directory.mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("ONCOBENCH_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("ONCOBENCH_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield directory
        server.shutdown()
