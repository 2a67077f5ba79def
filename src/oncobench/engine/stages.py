"""The entry points of the two stages, identical in this process, a worker and a cluster node."""

import random
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from oncobench.algorithms.concordance import compute_concordance_index
from oncobench.cohort import Cohort
from oncobench.engine.failures import Failure
from oncobench.engine.nested_cv import evaluate_fold
from oncobench.engine.preparation import (
    ChainRequest,
    PreparedBranch,
    derive_split_seed,
    prepare_fold,
)
from oncobench.pipeline.config import TuningConfig
from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.storage.fold import FoldResult
from oncobench.tasks import OuterFold, Problem

_MAX_WARNINGS = 5
# Warning filters and global random generators are process-wide, so stages run one at a time.
_GLOBAL_STATE_LOCK = threading.Lock()

# By selector chain name, or one Failure if the featurizers failed.
type PreparationOutput = Mapping[str, PreparedBranch | Failure] | Failure


def run_prepare_stage(
    cohort: Cohort,
    problem: Problem,
    fold: OuterFold,
    featurizers: Sequence[ConfiguredPlugin],
    requests: Mapping[str, ChainRequest],
    tuning: TuningConfig,
) -> PreparationOutput:
    """Call `prepare_fold` with isolated global state, converting exceptions to failures.

    Parameters
    ----------
    cohort, problem, fold, featurizers, requests, tuning
        See `prepare_fold`.

    Returns
    -------
    mapping of str to PreparedBranch or Failure, or Failure
    """
    with isolate_global_state(derive_split_seed(problem, fold, 0)):
        try:
            outputs = prepare_fold(cohort, problem, fold, featurizers, requests, tuning)
        except (Exception, SystemExit) as error:
            return Failure.from_exception(error)
    return {
        name: Failure.from_exception(output) if isinstance(output, Exception) else output
        for name, output in outputs.items()
    }


def run_tune_stage(
    problem: Problem,
    fold: OuterFold,
    model: ConfiguredPlugin,
    tuning: TuningConfig,
    chain_names: Sequence[str],
    *preparations: PreparationOutput,
) -> FoldResult | Failure:
    """Call `evaluate_fold` with isolated global state, converting exceptions to failures.

    Parameters
    ----------
    problem, fold, model, tuning
        See `evaluate_fold`.
    chain_names : sequence of str
        The selector chain to read from each of `preparations`.
    *preparations
        The output of `run_prepare_stage` for each branch of the candidate.

    Returns
    -------
    FoldResult or Failure
        The result holds the first five distinct warnings.
    """
    branches = []
    for name, preparation in zip(chain_names, preparations, strict=True):
        branch = preparation if isinstance(preparation, Failure) else preparation[name]
        if isinstance(branch, Failure):
            return branch
        branches.append(branch)
    with isolate_global_state(derive_split_seed(problem, fold, 0)) as caught:
        try:
            _warm_up(model, problem.task.kind)
            result = evaluate_fold(problem, fold, branches, model, tuning)
        except (Exception, SystemExit) as error:
            return Failure.from_exception(error)
    messages = dict.fromkeys(f"{item.category.__name__}: {item.message}" for item in caught)
    return replace(result, warnings=list(messages)[:_MAX_WARNINGS])


@contextmanager
def isolate_global_state(seed: int) -> Iterator[list[warnings.WarningMessage]]:
    """Record warnings, and temporarily seed the global generators that plugins may draw from.

    Parameters
    ----------
    seed : int
        Seed of `random` and `numpy.random`.

    Yields
    ------
    list of warnings.WarningMessage
        The warnings issued so far.
    """
    with _GLOBAL_STATE_LOCK, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        python_state, numpy_state = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed)
        try:
            yield caught
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


def _warm_up(model: ConfiguredPlugin, task_kind: str) -> None:
    """Import libraries and load compiled code, so that neither counts toward a fold's run time."""
    model.create_model_factory(task_kind).probe_model()
    compute_concordance_index(np.arange(2), np.ones(2), np.zeros(2), np.ones((1, 2)))
