"""The four decorators that declare a plugin's factory function.

The function's keyword arguments are the plugin's options (`forward-svm:kernel=rbf`). Any other
option of a model pins the trial parameter of that name (`svm:C=5`). `oncobench.protocols`
describes the objects that the functions return.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from oncobench.errors import PluginError
from oncobench.tasks import TASK_KINDS

type PluginDecorator = Callable[[Callable[..., Any]], PluginFactory]


@dataclass(frozen=True)
class PluginFactory:
    """A plugin's function, with the declarations of its decorator. Calling it calls the function.

    Parameters
    ----------
    kind : {"dataset", "featurizer", "selector", "model"}
    function : callable
    tasks : tuple of str, optional
        Names of the supported task kinds; by default, all.
    blocks
        See `featurizer`.
    sparse
        See `selector`.
    raw, needs, budget, selector, featureless
        See `model`.
    """

    kind: str
    function: Callable[..., Any]
    tasks: tuple[str, ...] = tuple(TASK_KINDS)
    blocks: tuple[str, ...] = ()
    sparse: bool = False
    raw: bool = False
    needs: tuple[str, ...] = ()
    budget: float = 1.0
    selector: str | None = None
    featureless: bool = False

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.function(*args, **options)


def _require_parentheses[**P](
    declare: Callable[P, PluginDecorator],
) -> Callable[P, PluginDecorator]:
    """Explain the mistake of writing `@model` for `@model(...)`."""

    @functools.wraps(declare)
    def check_and_declare(*args: P.args, **kwargs: P.kwargs) -> PluginDecorator:
        if args:
            kind = declare.__name__
            raise TypeError(
                f"{kind}() takes no positional argument. Write the decorator with parentheses "
                f"and keywords, @{kind}(...), as `oncobench new {kind}` does."
            )
        return declare(*args, **kwargs)

    return check_and_declare


@_require_parentheses
def dataset() -> PluginDecorator:
    """Declare ``build(**options)``, which returns a `Dataset` or a `Cohort`.

    Returns
    -------
    decorator
    """
    return lambda function: PluginFactory("dataset", function)


@_require_parentheses
def featurizer(*, blocks: Sequence[str]) -> PluginDecorator:
    """Declare ``build(**options)``, which returns a `Featurizer`.

    Parameters
    ----------
    blocks : sequence of str
        The cohort's blocks that the featurizer reads. It sees no others.

    Returns
    -------
    decorator
    """
    return lambda function: PluginFactory("featurizer", function, blocks=tuple(blocks))


@_require_parentheses
def selector(*, task: str | None = None, sparse: bool = False) -> PluginDecorator:
    """Declare ``build(**options)``, which returns a `Selector`.

    Parameters
    ----------
    task : {"classification", "survival"}, optional
        The supported task kind; by default, all.
    sparse : bool, default=False
        Whether `fit` accepts a sparse matrix.

    Returns
    -------
    decorator
    """
    return lambda function: PluginFactory("selector", function, _get_kinds(task), sparse=sparse)


@_require_parentheses
def model(
    *,
    task: str,
    raw: bool = False,
    needs: Sequence[Literal["clinical", "omics"]] = (),
    budget: float = 1.0,
    selector: str | None = None,
    featureless: bool = False,
) -> PluginDecorator:
    """Declare ``build(trial, **options)``, which returns a `Classifier` or `SurvivalEstimator`.

    The function samples its hyperparameters from the Optuna `trial`. The engine sets the
    estimator's `random_state`.

    Parameters
    ----------
    task : {"classification", "survival"}
        The supported task kind.
    raw : bool, default=False
        If True, the features are not standardized.
    needs : sequence of {"clinical", "omics"}, default=()
        Featurizers that lack one of these kinds of feature are skipped.
    budget : float, default=1.0
        Fraction of the sweep's `trials` to run.
    selector : str, optional
        The selector to use if the sweep names none; by default, that of the task kind.
    featureless : bool, default=False
        If True, the model reads no feature, and has one candidate per board.

    Returns
    -------
    decorator
    """
    return lambda function: PluginFactory(
        "model",
        function,
        _get_kinds(task),
        raw=raw,
        needs=tuple(needs),
        budget=budget,
        selector=selector,
        featureless=featureless,
    )


def _get_kinds(task: str | None) -> tuple[str, ...]:
    if task is not None and task not in TASK_KINDS:
        expected = " or ".join(f'"{name}"' for name in TASK_KINDS)
        raise PluginError(f'task must be {expected}, got task="{task}".')
    return tuple(TASK_KINDS) if task is None else (task,)
