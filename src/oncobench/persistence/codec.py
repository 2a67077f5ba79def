"""Encoding of fitted objects as JSON and arrays.

Strings, finite numbers, booleans, null and lists are stored as themselves. Any other value is a
JSON object whose only key is a type tag. Tags and class names are looked up in fixed tables, and
nothing that a file names is ever imported.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from oncobench.arrays import Array
from oncobench.persistence import plugin_state
from oncobench.persistence.builtin_classes import BUILTIN_ATTRIBUTES, get_builtin_class, is_builtin
from oncobench.persistence.plugin_state import FittedComponent
from oncobench.persistence.schema import RECORD_SCHEMAS
from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.plugins.plugin import Plugin
from oncobench.tasks import Task

# Returns the installed plugin of a kind and a name.
type PluginFinder = Callable[[str, str], Plugin]

_RECORD_TAGS = {schema.record_class: tag for tag, schema in RECORD_SCHEMAS.items()}


class StateEncoder:
    """Encodes values as JSON, and collects their arrays.

    Parameters
    ----------
    components : sequence of FittedComponent
        The plugin of each third-party object that may occur.

    Attributes
    ----------
    arrays : dict of str to ndarray
        The arrays that the encoded values refer to by name.
    """

    def __init__(self, components: Sequence[FittedComponent]) -> None:
        self._components = {id(component.instance): component for component in components}
        self.arrays: dict[str, Array] = {}

    def encode_value(self, value: object) -> Any:
        """Encode a value recursively.

        Parameters
        ----------
        value : object
            A record, a built-in or plugin object, or plain data.

        Returns
        -------
        object
            A JSON value.

        Raises
        ------
        TypeError
            If the format has no representation for the value's type.
        """
        if tag := _RECORD_TAGS.get(type(value)):
            return {tag: self._encode_mapping(RECORD_SCHEMAS[tag].to_fields(value))}
        if is_builtin(value):
            return {"built-in": self._encode_builtin(value)}
        if id(value) in self._components:
            return {"plugin": self._encode_component(self._components[id(value)])}
        return self._encode_data(value)

    def _encode_data(self, value: Any) -> Any:
        value_type = type(value)
        if value is None or value_type in (str, int, bool):
            return value
        if value_type is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if value_type in (list, tuple):
            items = [self.encode_value(item) for item in value]
            return items if value_type is list else {"tuple": items}
        if value_type is dict and all(isinstance(key, str) for key in value):
            return {"dict": self._encode_mapping(value)}
        if value_type is pd.Index and value.dtype == object:
            return {"index": self.encode_value(value.tolist())}
        if value_type is np.ndarray and value.dtype == object and value.ndim == 1:
            return {"objects": self.encode_value(value.tolist())}
        if value_type is np.ndarray and not value.dtype.hasobject:
            return {"array": self._store_array(value)}
        if isinstance(value, np.bool_ | np.number | np.str_):
            return self.encode_value(value.item())
        raise TypeError(f"the model format does not support the type {value_type.__name__}")

    def _encode_builtin(self, instance: object) -> dict[str, Any]:
        class_name = type(instance).__name__
        keys = {attribute: key for key, attribute in BUILTIN_ATTRIBUTES[class_name].items()}
        # An attribute that a plugin or scikit-learn added to the instance keeps its own name.
        state = {keys.get(name, name): value for name, value in vars(instance).items()}
        return {"class": class_name, "state": self._encode_mapping(state)}

    def _encode_component(self, component: FittedComponent) -> dict[str, Any]:
        step, state = component.step, {}
        for name, value in plugin_state.get_instance_state(component.instance).items():
            try:
                state[name] = self.encode_value(value)
            except TypeError:
                content = plugin_state.serialize_attribute(value, step)
                state[name] = {"skops": self._store_array(np.frombuffer(content, np.uint8))}
        return {
            "kind": step.plugin.kind,
            "plugin": step.plugin.name,
            "name": step.name,
            "source": step.plugin.fingerprint,
            "options": self._encode_mapping(step.options),
            "params": self._encode_mapping(component.params),
            "state": state,
        }

    def _encode_mapping(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {key: self.encode_value(value) for key, value in values.items()}

    def _store_array(self, array: Array) -> str:
        name = str(len(self.arrays))
        self.arrays[name] = array
        return name


class StateDecoder:
    """Decodes the output of `StateEncoder`.

    Parameters
    ----------
    arrays : mapping of str to ndarray
        The encoder's `arrays`.
    task : Task
        The model's task.
    find_plugin : callable
        ``find_plugin(kind, name)`` returns an installed plugin.

    Attributes
    ----------
    components : list of FittedComponent
        The third-party objects decoded so far.
    changed_steps : list of str
        The names of those whose plugin fingerprint differs from the stored one.
    """

    def __init__(self, arrays: Mapping[str, Array], task: Task, find_plugin: PluginFinder) -> None:
        self._arrays, self._task, self._find_plugin = arrays, task, find_plugin
        self.components: list[FittedComponent] = []
        self.changed_steps: list[str] = []

    def decode_value(self, encoded: Any) -> Any:
        """Decode a value recursively.

        Parameters
        ----------
        encoded : object
            A JSON value.

        Returns
        -------
        object

        Raises
        ------
        KeyError
            If a tag, class name or array name is unknown.
        """
        if isinstance(encoded, list):
            return [self.decode_value(item) for item in encoded]
        if not isinstance(encoded, dict):
            return encoded
        ((tag, content),) = encoded.items()
        match tag:
            case "float":
                return float(content)
            case "tuple":
                return tuple(self.decode_value(content))
            case "dict":
                return self._decode_mapping(content)
            case "index":
                return pd.Index(self.decode_value(content), dtype=object)
            case "objects":
                return np.fromiter(self.decode_value(content), object)
            case "array":
                return self._arrays[content]
            case "built-in":
                return self._decode_builtin(content["class"], content["state"])
            case "plugin":
                return self._decode_component(content)
        return RECORD_SCHEMAS[tag].from_fields(self._decode_mapping(content), self._task)

    def _decode_builtin(self, class_name: str, state: Mapping[str, Any]) -> object:
        attributes = BUILTIN_ATTRIBUTES[class_name]
        instance: object = object.__new__(get_builtin_class(class_name))
        for key, value in self._decode_mapping(state).items():
            vars(instance)[attributes.get(key, key)] = value
        return instance

    def _decode_component(self, encoded: Mapping[str, Any]) -> object:
        plugin = self._find_plugin(encoded["kind"], encoded["plugin"])
        params = self._decode_mapping(encoded["params"])
        step = ConfiguredPlugin(plugin, encoded["name"], self._decode_mapping(encoded["options"]))
        instance = plugin_state.create_unfitted_instance(step, self._task.kind, params)
        state = {}
        for name, value in encoded["state"].items():
            if isinstance(value, dict) and "skops" in value:
                content = self._arrays[value["skops"]].tobytes()
                state[name] = plugin_state.deserialize_attribute(content, instance, step)
            else:
                state[name] = self.decode_value(value)
        # Assigned last, because the trusted types must come from the unfitted instance alone.
        vars(instance).update(state)
        self.components.append(FittedComponent(instance, step, params))
        if plugin.fingerprint != encoded["source"] and not isinstance(plugin.code, bytes):
            self.changed_steps.append(step.name)
        return instance

    def _decode_mapping(self, encoded: Mapping[str, Any]) -> dict[str, Any]:
        return {key: self.decode_value(value) for key, value in encoded.items()}
