"""The deliberately leaky protocol: select features on all patients, then cross-validate the model.

It exists to be compared with the nested score. Its results are never stored in a workspace.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from oncobench.engine.cross_validation import Evaluation
from oncobench.engine.failures import Failure
from oncobench.engine.preparation import PreparedBranch
from oncobench.engine.stages import PreparationOutput, run_tune_stage
from oncobench.pipeline.config import TuningConfig
from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.storage.fold import FoldResult
from oncobench.tasks import OuterFold, Problem


@dataclass(frozen=True, eq=False)
class SelectedFirstEvaluation(Evaluation):
    """An `Evaluation` whose featurizers and selectors are fitted once, on all patients."""

    tune_function: ClassVar[str] = f"{__name__}:run_selected_first_stage"

    def get_preparation_fold(self, fold: OuterFold) -> OuterFold:
        return self._all_patients

    @cached_property
    def _all_patients(self) -> OuterFold:
        return OuterFold(np.arange(len(self.problem.y)), np.arange(0), repeat=0, index=0)


def run_selected_first_stage(
    problem: Problem,
    fold: OuterFold,
    model: ConfiguredPlugin,
    tuning: TuningConfig,
    chain_names: Sequence[str],
    *preparations: PreparationOutput,
) -> FoldResult | Failure:
    """Divide the all-patient matrices into a fold's splits, then tune and score the model.

    Parameters
    ----------
    problem, fold, model, tuning, chain_names, *preparations
        See `run_tune_stage`. Each preparation has all patients in its training set.

    Returns
    -------
    FoldResult or Failure
    """
    split_preparations = (
        preparation
        if isinstance(preparation, Failure)
        else {name: _split_rows(preparation[name], fold)}
        for name, preparation in zip(chain_names, preparations, strict=True)
    )
    return run_tune_stage(problem, fold, model, tuning, chain_names, *split_preparations)


def _split_rows(branch: PreparedBranch | Failure, fold: OuterFold) -> PreparedBranch | Failure:
    if isinstance(branch, Failure):
        return branch
    X = branch.outer.train
    outer, *inner = (
        replace(branch.outer, train=X[split.train], test=X[split.test])
        for split in (fold, *fold.inner)
    )
    return replace(branch, outer=outer, inner=inner)
