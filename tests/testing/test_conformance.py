import pytest

from oncobench.engine.executors import ExecutorConfig
from oncobench.errors import InputError
from oncobench.plugins.discovery import PLUGIN_KINDS, discover_plugins
from oncobench.testing.conformance import check_plugin
from oncobench.testing.scaffold import write_plugin as write_scaffold
from tests.support import create_classifier_source, run_cli_process, write_plugin

REQUIRED_OPTIONS = {"porpoise": ":cancer=PAAD", "tcga": ":cancer=MESO"}


def get_failed_checks(kind, name, registry=()):
    with ExecutorConfig(jobs=1).create_executor() as executor:
        results = list(check_plugin(kind, name, registry, executor))
    assert results
    return {result.check: result.detail for result in results if not result.passed}


@pytest.mark.parametrize(
    ("kind", "name"), sorted(key for key in discover_plugins().files if key[0] in PLUGIN_KINDS)
)
def test_built_in_plugin_conforms(kind, name, request):
    if kind == "dataset" and name not in ("breast", "simulated"):
        request.getfixturevalue("mirror")
    assert get_failed_checks(kind, name + REQUIRED_OPTIONS.get(name, "")) == {}


@pytest.mark.parametrize("kind", PLUGIN_KINDS)
def test_scaffold_conforms_and_is_never_overwritten(kind, tmp_path):
    path = write_scaffold(kind, "My_Plugin", tmp_path)
    assert path == tmp_path / f"{kind}s" / "my_plugin.py"
    assert get_failed_checks(kind, "my-plugin", [tmp_path]) == {}
    with pytest.raises(InputError, match="exists already"):
        write_scaffold(kind, "my-plugin", tmp_path)


@pytest.mark.parametrize("name", ["../up", "all", "logistic", "a b"])
def test_scaffold_rejects_invalid_or_taken_name(name, tmp_path):
    with pytest.raises(InputError, match="name"):
        write_scaffold("model", name, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("score", "check", "detail"),
    [
        ("-X[:, 0]", "planted signal", "direction is reversed"),
        ("np.random.default_rng().random(len(X))", "determinism", ""),
        ("X[:, 0] * np.nan", "shapes", ""),
    ],
)
def test_check_plugin_detects_faulty_model(score, check, detail, tmp_path):
    write_plugin(tmp_path, "model", "faulty", create_classifier_source(score=score))
    assert detail in get_failed_checks("model", "faulty", [tmp_path / "registry"])[check]


def test_new_and_check_commands_write_and_check_plugin(tmp_path):
    assert run_cli_process("new", "selector", "gap", cwd=tmp_path).returncode == 0
    assert run_cli_process("check", "gap", cwd=tmp_path).returncode == 0
    path = write_plugin(tmp_path, "selector", "gap", "import oncobench\n1 / 0")
    process = run_cli_process("check", "gap", cwd=tmp_path)
    assert process.returncode == 1
    assert f"{path}, line 2: ZeroDivisionError" in process.stdout


def test_check_plugin_seeds_torch_global_generator(tmp_path):
    source = create_classifier_source("self.w = 1 + torch.rand(1).item()", "self.w * X[:, 0]")
    write_plugin(tmp_path, "model", "torchy", source.replace("import ctypes", "import torch"))
    assert "determinism" not in get_failed_checks("model", "torchy", [tmp_path / "registry"])
