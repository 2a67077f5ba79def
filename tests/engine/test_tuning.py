import inspect
from unittest.mock import Mock

import optuna
import pytest
from optuna.samplers._tpe import _truncnorm, probability_distributions

from oncobench.engine import fast_tpe
from oncobench.engine.tuning import tune_parameters


def evaluate_objective(trial):
    k = trial.suggest_int("k", 1, 200, log=True)
    c = trial.suggest_float("c", 1e-3, 10, log=True)
    depth = trial.suggest_int("depth", 1, 4)
    kind = trial.suggest_categorical("kind", [0, 1])
    return -abs(k - 30) / 50 - abs(c - 1) - depth / 7 + kind


@pytest.mark.parametrize("seed", range(5))
def test_tune_parameters_matches_unpatched_optuna_study(seed):
    original_ppf = _truncnorm.ppf
    result = tune_parameters(evaluate_objective, evaluate_objective, n_trials=40, sign=1, seed=seed)
    assert _truncnorm.ppf is original_ppf
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed), direction="maximize")
    study.optimize(evaluate_objective, n_trials=40)
    for actual, expected in zip(result.trials, study.trials, strict=True):
        assert actual.params == pytest.approx(expected.params, rel=1e-7)
    assert result.params == pytest.approx(study.best_params, rel=1e-7)


@pytest.mark.parametrize(
    ("module", "name", "parameters"),
    [
        (_truncnorm, "_log_gauss_mass", ["a", "b"]),
        (_truncnorm, "ppf", ["q", "a", "b"]),
        (probability_distributions, "_log_gauss_mass_unique", ["a", "b"]),
    ],
)
def test_patched_private_optuna_function_keeps_signature(module, name, parameters):
    assert list(inspect.signature(getattr(module, name)).parameters) == parameters


@pytest.mark.parametrize("name", ["_compute_log_mass", "_compute_quantile"])
def test_tpe_sampler_calls_patched_function(name, monkeypatch):
    spy = Mock(wraps=getattr(fast_tpe, name))
    monkeypatch.setattr(fast_tpe, name, spy)
    tune_parameters(evaluate_objective, evaluate_objective, n_trials=12, sign=1, seed=0)
    assert spy.called
