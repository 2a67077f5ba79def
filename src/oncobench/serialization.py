"""JSON conversion, and dataclasses whose JSON keys are independent of their attribute names."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from types import NoneType, UnionType
from typing import Any, Self, get_args, get_origin, get_type_hints

type JsonObject = dict[str, Any]
type _Decoder = Callable[[Any], Any]

_EMPTY_VALUES: tuple[object, ...] = (None, [], {})


@dataclass(frozen=True)
class Key:
    """The JSON key of a `JsonRecord` field, given as ``Annotated[int, Key("patients")]``.

    An `optional` key is omitted while its value is None, empty or the field's default, so adding
    one to a format changes neither existing files nor their digests.
    """

    name: str
    optional: bool = False


class JsonRecord:
    """Base class of dataclasses that are stored or published as JSON objects.

    Every field declares its `Key`, so renaming an attribute cannot change a format. Fields may
    hold JSON values, other records, and homogeneous tuples, sequences or optionals of these.
    """

    def to_json(self) -> JsonObject:
        """Convert the record to a dictionary. `to_jsonable` also replaces NaN and NumPy values.

        Returns
        -------
        dict
            Values by JSON key in field order, with records as dictionaries and tuples as lists.
        """
        record_class: type = type(self)
        data = {}
        for name, key, _ in _get_schema(record_class):
            value = _encode(getattr(self, name))
            if not (key.optional and value in (*_EMPTY_VALUES, getattr(record_class, name, None))):
                data[key.name] = value
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Create a record from a JSON object.

        Parameters
        ----------
        data : mapping
            Values by JSON key. Unknown keys are ignored.

        Returns
        -------
        JsonRecord

        Raises
        ------
        TypeError
            If `data` lacks the key of a field that has no default.
        """
        record_class: type = cls
        schema = _get_schema(record_class)
        return cls(
            **{name: decode(data[key.name]) for name, key, decode in schema if key.name in data}
        )


def to_jsonable(value: Any) -> Any:
    """Convert a value recursively to the types that strict JSON supports.

    Parameters
    ----------
    value : object
        A scalar, array, mapping, list, tuple or `JsonRecord`. Other objects become strings.

    Returns
    -------
    object
        Built-in values only, with None for NaN and infinity.
    """
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if hasattr(value, "tolist"):
        return to_jsonable(value.tolist())
    if isinstance(value, JsonRecord):
        return to_jsonable(value.to_json())
    if isinstance(value, Mapping):
        return {str(key): to_jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_jsonable(item) for item in value]
    return str(value)


def _encode(value: Any) -> Any:
    if isinstance(value, JsonRecord):
        return value.to_json()
    return [_encode(item) for item in value] if isinstance(value, list | tuple) else value


@cache
def _get_schema(record_class: Any) -> list[tuple[str, Key, _Decoder]]:
    """Return the attribute name, JSON key and decoder of each field."""
    hints = get_type_hints(record_class, include_extras=True)
    schema = []
    for field in fields(record_class):
        match get_args(hints[field.name]):
            case field_type, Key() as key:
                schema.append((field.name, key, _create_decoder(field_type)))
            case _:
                raise TypeError(f"{record_class.__name__}.{field.name} has no Key annotation.")
    return schema


def _create_decoder(field_type: Any) -> _Decoder:
    origin, arguments = get_origin(field_type), get_args(field_type)
    if origin is UnionType and arguments[1:] == (NoneType,):
        decode = _create_decoder(arguments[0])
        return lambda value: None if value is None else decode(value)
    if origin in (tuple, Sequence):
        decode = _create_decoder(arguments[0])
        return lambda items: (tuple if origin is tuple else list)(map(decode, items))
    if isinstance(field_type, type) and issubclass(field_type, JsonRecord):
        return field_type.from_json
    return lambda value: value
