"""Hyperparameter search with Optuna's TPE sampler."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import optuna

from oncobench.engine.fast_tpe import patch_truncated_normal
from oncobench.errors import PluginError, UnsuitableError
from oncobench.plugins.plugin import format_exception
from oncobench.storage.schema import TrialRecord


@dataclass(frozen=True)
class TuningResult:
    """The outcome of a hyperparameter search.

    Parameters
    ----------
    params : dict
        Parameters of the first trial with the best value.
    trials : list of TrialRecord
        Every trial, in order.
    """

    params: dict[str, Any] = field(default_factory=dict)
    trials: list[TrialRecord] = field(default_factory=list)


def tune_parameters(
    suggest: Callable[[optuna.Trial], object],
    score: Callable[[optuna.Trial], float],
    *,
    n_trials: int,
    sign: int,
    seed: int,
) -> TuningResult:
    """Run a TPE search. A trial that raises is recorded, and the search continues.

    Parameters
    ----------
    suggest : callable
        Samples all parameters of a trial.
    score : callable
        Evaluates a trial. TPE often repeats itself, so it is called once per distinct parameters.
    n_trials : int
    sign : {1, -1}
        1 to maximize the score, -1 to minimize it.
    seed : int
        Seed of the sampler.

    Returns
    -------
    TuningResult

    Raises
    ------
    PluginError
        If every trial fails.
    UnsuitableError
        If a trial raises it.
    """
    history: list[TrialRecord] = []
    score_cache: dict[str, float] = {}

    def evaluate_trial(trial: optuna.Trial) -> float:
        value, message = math.nan, None
        try:
            suggest(trial)
            key = repr(trial.params)
            value = score_cache[key] = score_cache[key] if key in score_cache else score(trial)
            if not math.isfinite(value):
                raise PluginError("The metric is undefined on every inner fold.")
        except UnsuitableError:
            raise
        except Exception as error:
            message = format_exception(error)
        history.append(TrialRecord(trial.number, trial.params, value, message))
        return math.nan if message else value  # Optuna marks a trial that returns NaN as failed.

    with _suppress_optuna_logging(), patch_truncated_normal():
        # Trials are sequential, so the constant liar heuristic has no running trial to impute.
        sampler = optuna.samplers.TPESampler(seed=seed, constant_liar=False)
        study = optuna.create_study(
            sampler=sampler, direction="maximize" if sign > 0 else "minimize"
        )
        study.optimize(evaluate_trial, n_trials)
    values = {
        trial.number: sign * trial.value
        for trial in history
        if trial.error is None and trial.value is not None
    }
    if not values:
        raise PluginError(f"Every trial failed. {history[0].error}")
    return TuningResult(history[max(values, key=values.__getitem__)].params, history)


@contextmanager
def _suppress_optuna_logging() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
