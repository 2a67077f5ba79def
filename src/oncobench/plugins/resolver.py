"""Resolution of a spec, or of an object defined in a notebook, to a configured plugin."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from oncobench import featurizers
from oncobench.errors import InputError, create_unknown_name_error
from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.plugins.decorators import PluginFactory
from oncobench.plugins.discovery import PluginCatalog, normalize_plugin_name
from oncobench.plugins.plugin import Plugin
from oncobench.plugins.specs import parse_spec
from oncobench.protocols import Featurizer
from oncobench.tasks import TASK_KINDS, infer_task_kinds

# A string spec; a PluginFactory, function or estimator; or one of those objects as (name, object).
type PluginSpec = object


class PluginResolver:
    """Resolves specs, reading each plugin file once.

    Parameters
    ----------
    catalog : PluginCatalog
    matrices : iterable of str, default=()
        Names of matrix blocks, each of which is also a featurizer.
    """

    def __init__(self, catalog: PluginCatalog, matrices: Iterable[str] = ()) -> None:
        self._catalog, self._matrices = catalog, set(matrices)
        self._plugins: dict[tuple[str, str], Plugin] = {}
        self._objects: dict[tuple[str, str], object] = {}

    def list_names(self, kind: str) -> list[str]:
        """List the plugin files of one kind.

        Parameters
        ----------
        kind : str

        Returns
        -------
        list of str
            Sorted plugin names. An unedited template is omitted, so it runs only if it is named.
        """
        return [file.name for file in self._catalog.list_files(kind) if not file.is_template]

    def has_featurizer(self, name: str) -> bool:
        """Check whether a plugin file or a matrix block has a name.

        Parameters
        ----------
        name : str

        Returns
        -------
        bool
        """
        return name in self._matrices or self._catalog.get_file("featurizer", name) is not None

    def resolve_spec(self, kind: str, spec: PluginSpec) -> ConfiguredPlugin:
        """Find and configure one plugin.

        Parameters
        ----------
        kind : {"featurizer", "selector", "model"}
        spec : str, object or (str, object)
            A name with options, or a decorated function, a function or an estimator.

        Returns
        -------
        ConfiguredPlugin

        Raises
        ------
        InputError
            If the name is unknown or taken, or the object is not a plugin of this kind.
        """
        if not isinstance(spec, str):
            return ConfiguredPlugin.from_options(self._wrap_object(kind, spec), {})
        name, options = parse_spec(spec)
        if (kind, name) not in self._plugins:
            self._plugins[kind, name] = self._load_plugin(kind, name)
        return ConfiguredPlugin.from_options(self._plugins[kind, name], options)

    def _load_plugin(self, kind: str, name: str) -> Plugin:
        file = self._catalog.get_file(kind, name)
        matrices = self._matrices if kind == "featurizer" else set()
        if name in matrices and (file is None or file.name != name):
            factory = PluginFactory(kind, partial(_create_matrix_featurizer, name), blocks=(name,))
            return Plugin.from_factory(name, factory)
        if file is None:
            raise create_unknown_name_error(kind, name, {*self.list_names(kind), *matrices})
        return Plugin.from_file(file)

    def _wrap_object(self, kind: str, spec: PluginSpec) -> Plugin:
        name, value = spec if isinstance(spec, tuple) else (_infer_name(spec), spec)
        is_taken = self._objects.setdefault((kind, name), value) is not value
        if is_taken or self._catalog.get_file(kind, name):
            raise InputError(
                f'Another {kind} is called "{name}". Name yours: {kind}s={{"my-name": ...}}.'
            )
        return Plugin.from_factory(name, _create_factory(kind, value), value)


def _create_matrix_featurizer(block: str) -> Featurizer:
    return featurizers.MatrixColumns(block)


def _infer_name(value: object) -> str:
    function = value.function if isinstance(value, PluginFactory) else value
    if hasattr(function, "__name__"):
        return normalize_plugin_name(function.__name__)
    return type(value).__name__


def _create_factory(kind: str, value: Any) -> PluginFactory:
    if isinstance(value, PluginFactory) and value.kind == kind:
        return value
    if kind == "featurizer" or isinstance(value, type | PluginFactory):
        raise InputError(f"Give a {kind}'s name, or a function marked with @oncobench.{kind}(...).")
    if not hasattr(value, "fit"):
        return PluginFactory(kind, value)
    if kind == "selector":
        return PluginFactory(kind, partial(_clone_estimator, value))
    if not (task_kinds := infer_task_kinds(value)):
        raise InputError(
            f"{type(value).__name__} is not an estimator for {' or '.join(TASK_KINDS)}. If it "
            "supports one, return it from a function marked with @oncobench.model(task=...)."
        )
    return PluginFactory(kind, partial(_clone_estimator, value), task_kinds)


def _clone_estimator(estimator: Any, trial: object = None) -> Any:
    """Return an unfitted copy, so that state from an earlier fit cannot reach a fold."""
    from sklearn.base import clone

    return clone(estimator) if hasattr(estimator, "get_params") else estimator
