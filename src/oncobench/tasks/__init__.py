"""Prediction tasks: their kinds, splits, predictions and metrics.

Names are imported on first use, so that `kinds` and `config` can be read without NumPy.
"""

from typing import TYPE_CHECKING

from oncobench._lazy import attach_lazy_exports
from oncobench.tasks.config import CVConfig as CVConfig
from oncobench.tasks.kinds import TASK_KINDS as TASK_KINDS
from oncobench.tasks.kinds import TaskKind as TaskKind
from oncobench.tasks.kinds import TaskSettings as TaskSettings
from oncobench.tasks.kinds import create_task as create_task
from oncobench.tasks.kinds import get_task_kind as get_task_kind
from oncobench.tasks.kinds import infer_task_kinds as infer_task_kinds

if TYPE_CHECKING:
    from oncobench.tasks.base import Metric as Metric
    from oncobench.tasks.base import Prediction as Prediction
    from oncobench.tasks.base import Task as Task
    from oncobench.tasks.classification import ClassificationTask as ClassificationTask
    from oncobench.tasks.folds import OuterFold as OuterFold
    from oncobench.tasks.folds import Split as Split
    from oncobench.tasks.folds import derive_seed as derive_seed
    from oncobench.tasks.problem import Problem as Problem
    from oncobench.tasks.problem import define_problem as define_problem
    from oncobench.tasks.survival import SurvivalTask as SurvivalTask

__getattr__, __all__ = attach_lazy_exports(
    __name__,
    {
        "tasks.base": ["Metric", "Prediction", "Task"],
        "tasks.classification": ["ClassificationTask"],
        "tasks.folds": ["OuterFold", "Split", "derive_seed"],
        "tasks.problem": ["Problem", "define_problem"],
        "tasks.survival": ["SurvivalTask"],
    },
)
