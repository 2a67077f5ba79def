"""Every flag and keyword argument reaches the sweep's configuration."""

import inspect
from dataclasses import fields

import pytest

import oncobench
from oncobench.api.config import SweepConfig, build_sweep_config, read_sweep_options
from oncobench.api.planning import plan_sweep
from oncobench.cli.options import CONFIG_OPTIONS
from oncobench.errors import InputError
from tests.support import SMALL_DATASET, invoke_cli, run_small_sweep

# Every value differs from its default and from the others.
OPTIONS = {
    "dataset": "cohort",
    "task": "survival",
    "featurizers": "mutated",
    "selectors": "mrmr",
    "models": "cox",
    "covariates": ["age", "stage"],
    "missing_blocks": "keep",
    "metric": "ibs",
    "horizon": 36.5,
    "trials": 7,
    "max_genes": 11,
    "outer": 3,
    "inner": 4,
    "repeats": 2,
    "splits": "folds.csv",
    "seed": 9,
    "jobs": 6,
    "scheduler": "unused-address",
    "time_limit": 12.5,
}
SINGULAR_NAMES = {"featurizers": "featurizer", "selectors": "selector", "models": "model"}


class ConfigCapturedError(Exception):
    """Carries the configuration out of a command before it loads any data."""


@pytest.fixture
def capture_config(monkeypatch, tmp_path):
    def raise_config(config):
        raise ConfigCapturedError(config)

    def capture(function, *args, **kwargs):
        with pytest.raises(ConfigCapturedError) as raised:
            function(*args, **kwargs)
        return raised.value.args[0]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("oncobench.api.planning.open_dataset", raise_config)
    return capture


def get_arguments(command_name):
    names = SINGULAR_NAMES if command_name == "audit" else {}
    return {names.get(name, name): value for name, value in OPTIONS.items()}


def test_options_cover_every_config_field():
    assert {field.name for field in fields(SweepConfig)} == {
        *OPTIONS,
        "registry",
        "grid",
        "suite",
    }


@pytest.mark.parametrize("name", ["sweep", "audit"])
def test_every_flag_reaches_config(name, capture_config):
    arguments = get_arguments(name) | {"covariates": "age,stage", "registry": "plugins"}
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in arguments.items()]
    config = capture_config(invoke_cli, name, *flags)
    assert [str(path) for path in config.registry] == ["plugins"]
    assert config == SweepConfig(**OPTIONS, registry=config.registry)


@pytest.mark.parametrize("name", ["sweep", "audit"])
def test_every_keyword_reaches_config(name, capture_config):
    function = getattr(oncobench, name)
    config = capture_config(function, **get_arguments(name), registry=("plugins",))
    assert config == SweepConfig(**OPTIONS, registry=("plugins",))
    kinds = {parameter.kind for parameter in inspect.signature(function).parameters.values()}
    assert inspect.Parameter.VAR_KEYWORD not in kinds


def test_only_explicit_flags_override_config_file(capture_config, tmp_path):
    (tmp_path / "sweep.toml").write_text('dataset = "cohort"\ntrials = 3\nouter = 4')
    config = capture_config(invoke_cli, "sweep", "--config", "sweep.toml", "--outer", 5)
    assert (config.trials, config.outer) == (3, 5)


def test_help_defaults_match_config_defaults():
    for name, (_, default) in CONFIG_OPTIONS.items():
        assert default == getattr(SweepConfig(), name) or (name, default) == ("registry", None)


def test_build_sweep_config_rejects_unknown_key():
    with pytest.raises(InputError, match='Did you mean "trials"'):
        build_sweep_config(None, {"dataset": SMALL_DATASET, "n_trials": None})


def test_read_sweep_options_reproduces_candidate_key(tmp_path):
    options = {"featurizers": "expression", "models": "cox", "covariates": ["age"], "seed": 3}
    (board,) = run_small_sweep(
        tmp_path, task="survival", metric="ibs", max_genes=4, repeats=2, **options
    )
    (record,) = board.list_leaderboard_records()
    (task,) = plan_sweep(SweepConfig(SMALL_DATASET, **read_sweep_options(board, record))).tasks
    assert (task.board_id, task.candidates[0].key) == (board.id, record.key)
