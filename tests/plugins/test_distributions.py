"""Tests of running on a cluster: libraries on PYTHONPATH, and the schedulers' core counts."""

import joblib
import pytest

from oncobench.engine.executors import count_available_cores
from oncobench.plugins.sources import create_bundle


@pytest.mark.parametrize(
    ("files", "is_bundled"),
    [
        ({"labtools-2.0.dist-info/RECORD": "labtools/__init__.py,,"}, False),
        ({"labtools-2.0.egg-info/PKG-INFO": "Name: labtools\nVersion: 2.0"}, False),
        ({"labtools.egg-info/PKG-INFO": "Name: labtools\nVersion: 2.0", "setup.py": ""}, True),
        ({"labtools-2.0.dist-info/RECORD": "__editable__.labtools.pth,,"}, True),
        ({}, True),
    ],
)
def test_create_bundle_omits_distribution_on_pythonpath(tmp_path, monkeypatch, files, is_bundled):
    files = files | {"labtools/__init__.py": "", "helper.py": ""}
    if any(name.endswith("RECORD") for name in files):
        files["labtools-2.0.dist-info/METADATA"] = "Name: labtools\nVersion: 2.0"
    files["../registry/models/custom.py"] = "import helper, labtools"
    for name, text in files.items():
        path = (tmp_path / "modules" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "modules")
    bundle = create_bundle(tmp_path / "registry" / "models" / "custom.py")
    assert "helper" in bundle.modules
    assert ("labtools" in bundle.modules) == is_bundled
    assert bundle.libraries == ({} if is_bundled else {"labtools": "2.0"})


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        *((name, "3", 3) for name in ("SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "PBS_NUM_PPN")),
        ("LSB_DJOB_NUMPROC", "3", 3),
        ("LSB_MCPU_HOSTS", "node1 4 node2 8", 4),
        *(("NSLOTS", value, 64) for value in ("", "0", "many", "128")),
    ],
)
def test_count_available_cores_honors_scheduler(monkeypatch, name, value, expected):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    monkeypatch.setattr("os.environ", {name: value})
    assert count_available_cores() == expected
