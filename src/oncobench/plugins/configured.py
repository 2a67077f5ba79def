"""A plugin with its options, and the creation of its objects."""

import copy
import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from oncobench.errors import InputError, create_unknown_name_error
from oncobench.plugins.decorators import PluginFactory
from oncobench.plugins.plugin import Plugin
from oncobench.plugins.specs import format_spec, read_list_options
from oncobench.plugins.trials import PinnedTrial, ProbeTrial
from oncobench.protocols import Trial

# Number of choices of each categorical parameter that are tried to find conditional parameters.
_PROBED_CHOICE_COUNT = 6
# Selector options that the engine reads: "per_block", and "k.BLOCK" for the size of one block.
PER_BLOCK_OPTION, BLOCK_SIZE_PREFIX = "per_block", "k."


@dataclass(frozen=True, eq=False)
class ConfiguredPlugin:
    """A plugin with its options: one step of a candidate.

    Parameters
    ----------
    plugin : Plugin
    name : str
        The canonical spec, such as ``"svm:C=5"``.
    options : mapping of str to object
    """

    plugin: Plugin
    name: str
    options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_options(cls, plugin: Plugin, options: Mapping[str, Any]) -> Self:
        """Configure a plugin, reading the list files that its options name.

        Parameters
        ----------
        plugin : Plugin
        options : mapping of str to object

        Returns
        -------
        ConfiguredPlugin
        """
        return cls(plugin, format_spec(plugin.name, options), read_list_options(options))

    @property
    def block_sizes(self) -> dict[str, Any]:
        """A selector's ``k.BLOCK`` options, by block name with underscores for hyphens."""
        return {
            key.removeprefix(BLOCK_SIZE_PREFIX): value
            for key, value in self.options.items()
            if self.plugin.kind == "selector" and key.startswith(BLOCK_SIZE_PREFIX)
        }

    @property
    def is_per_block(self) -> bool:
        """Whether a selector is fitted on each block separately."""
        return bool(self.options.get(PER_BLOCK_OPTION) or self.block_sizes)

    @property
    def plugin_options(self) -> dict[str, Any]:
        """The options that the plugin itself receives."""
        return {
            key: value
            for key, value in self.options.items()
            if self.plugin.kind != "selector"
            or not (key == PER_BLOCK_OPTION or key.startswith(BLOCK_SIZE_PREFIX))
        }

    def get_factory(self, task_kind: str) -> PluginFactory:
        """Get the plugin's factory for a task kind.

        Parameters
        ----------
        task_kind : str

        Returns
        -------
        PluginFactory

        Raises
        ------
        InputError
            If the plugin does not support `task_kind`.
        """
        factory = self.plugin.find_factory(task_kind)
        if factory is None:
            raise InputError(f'The {self.plugin.kind} "{self.name}" is not for {task_kind} tasks.')
        return factory

    def create_instance(self, task_kind: str) -> Any:
        """Create an unfitted featurizer or selector.

        Parameters
        ----------
        task_kind : str

        Returns
        -------
        Featurizer or Selector
        """
        return _copy_instance(self.get_factory(task_kind)(**self.plugin_options))

    def create_model_factory(self, task_kind: str) -> ModelFactory:
        """Divide a model's options into keyword arguments and pinned trial parameters.

        Parameters
        ----------
        task_kind : str

        Returns
        -------
        ModelFactory
        """
        factory = self.get_factory(task_kind)
        accepted = _get_option_names(factory)
        keywords = {k: v for k, v in self.options.items() if accepted is None or k in accepted}
        pinned_values = {k: v for k, v in self.options.items() if k not in keywords}
        return ModelFactory(factory, keywords, pinned_values)

    def check_options(self, task_kind: str) -> None:
        """Validate the options.

        Parameters
        ----------
        task_kind : str

        Raises
        ------
        InputError
            If the plugin would ignore or reject an option.
        """
        if self.plugin.kind == "selector":
            self._check_sizes()
        options = {*self.plugin_options, *(["k"] if self.block_sizes else [])}
        accepted = _get_option_names(self.get_factory(task_kind))
        if accepted is None or accepted.issuperset(options):
            return
        if self.plugin.kind == "model":
            accepted |= self.create_model_factory(task_kind).find_parameter_names()
        if self.plugin.kind == "selector":
            accepted.add(PER_BLOCK_OPTION)
        for option in options - accepted:
            raise create_unknown_name_error(f'option of "{self.plugin.name}"', option, accepted)

    def _check_sizes(self) -> None:
        for key in ("k", *(BLOCK_SIZE_PREFIX + block for block in self.block_sizes)):
            if (k := self.options.get(key)) is not None and not (type(k) is int and k > 0):
                raise InputError(
                    f'In "{self.name}", {key} must be an integer of at least 1, got {key}={k}.'
                )
        per_block = self.options.get(PER_BLOCK_OPTION, True)
        if not isinstance(per_block, bool) or (self.block_sizes and not per_block):
            raise InputError(
                f'In "{self.name}", per-block must be true or false, and true with k.BLOCK. Got '
                f"per-block={per_block}."
            )


@dataclass(frozen=True)
class ModelFactory:
    """Creates a model plugin's estimators. Call it with a trial.

    Parameters
    ----------
    factory : PluginFactory
    keywords : mapping of str to object
        Options that are arguments of the plugin's function.
    pinned_values : mapping of str to object
        Options that fix a trial parameter.
    """

    factory: PluginFactory
    keywords: Mapping[str, Any]
    pinned_values: Mapping[str, Any]

    def __call__(self, trial: Trial) -> Any:
        pinned_trial = self._pin_parameters(trial)
        return _copy_instance(self.factory(pinned_trial, **self.keywords), pinned_trial)

    def suggest_parameters(self, trial: Trial) -> None:
        """Sample the model's hyperparameters, discarding the estimator.

        Parameters
        ----------
        trial : Trial
        """
        self.factory(self._pin_parameters(trial), **self.keywords)

    def probe_model(self) -> tuple[Any, bool]:
        """Create one estimator from the search space.

        Returns
        -------
        estimator : object
        has_parameters : bool
            Whether any trial parameter is not pinned.
        """
        trial = ProbeTrial()
        return self(trial), bool(trial.params)

    def find_parameter_names(self) -> set[str]:
        """List the trial parameters, including those that depend on a categorical choice.

        Returns
        -------
        set of str
            As option names.
        """
        names: set[str] = set()
        for choice_index in range(_PROBED_CHOICE_COUNT):
            trial = PinnedTrial(ProbeTrial(choice_index), self.pinned_values)
            self.factory(trial, **self.keywords)
            names |= trial.requested_options
        return names

    def _pin_parameters(self, trial: Trial) -> Trial:
        return PinnedTrial(trial, self.pinned_values) if self.pinned_values else trial


def get_parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Inspect a signature without evaluating annotations, which may name type-only imports.

    Parameters
    ----------
    function : callable

    Returns
    -------
    mapping of str to inspect.Parameter
    """
    return inspect.signature(function, annotation_format=Format.STRING).parameters


def _copy_instance(instance: Any, *shared_objects: object) -> Any:
    """Deep-copy a factory's output, because a singleton would carry state between folds."""
    return copy.deepcopy(instance, {id(shared): shared for shared in shared_objects})


def _get_option_names(factory: PluginFactory) -> set[str] | None:
    """Return the keyword arguments of a factory, or None if it accepts any."""
    parameters = list(get_parameters(factory.function).values())
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return None
    return {parameter.name for parameter in parameters[factory.kind == "model" :]}
