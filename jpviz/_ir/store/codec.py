"""The model to JSON's values and back, derived from the annotations of the model's records."""

import math
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from itertools import repeat
from typing import Any, Literal, NamedTuple

from jpviz._format import shorten
from jpviz._ir import Frame, Graph, Group, Op, Param, Port, Type, Value

_ROWS = (Frame, Group, Op, Port, Value)
"""Numerous, so written as arrays of their fields, less the defaults at the end. The document's
`layouts` name those fields, so a record can gain some and old files still open."""
_TABLES = {"types": Type, "params": Op.__annotations__["params"]}
"""Repetitive, so written once in a table and referred to by index."""
_DEEPEST_PARAM = 64
_MOST_BITS = 512
_REQUIRED = object()


class Damage(ValueError):
    """What is wrong, and where in the document."""

    def __init__(self, fault: str, where: str = "") -> None:
        self.fault, self.where = fault, where

    def within(self, step: str | int) -> "Damage":
        return Damage(self.fault, (f"[{step}]" if type(step) is int else f".{step}") + self.where)

    def __str__(self) -> str:
        return f"{self.where.lstrip('.') or 'it'} {self.fault}"


class _Codec(NamedTuple):
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


def encoded(graph: Graph) -> dict[str, Any]:
    layouts = {row.__name__.lower(): row._fields for row in _ROWS}
    codecs = _Codecs(layouts)
    program = codecs.of(Graph).encode(graph)
    return {"layouts": layouts, **codecs.tables, "program": program}


def decoded(document: Mapping[str, Any]) -> Graph:
    codecs = _Codecs(_member(document, "layouts", _mapping(str, _sequence(_SCALARS[str]))))
    for name, hint in _TABLES.items():
        codecs.tables[name] += _member(document, name, _sequence(codecs.in_place(hint)))
    return typing.cast(Graph, _member(document, "program", codecs.of(Graph)))


class _Codecs:
    """The codecs of one document, which share its tables."""

    def __init__(self, layouts: Mapping[str, tuple[str, ...]]) -> None:
        self._layouts = layouts
        self.tables: dict[str, list[Any]] = {name: [] for name in _TABLES}

    def of(self, hint: Any) -> _Codec:
        codec = self.in_place(hint)
        name = next((name for name, member in _TABLES.items() if member == hint), None)
        return codec if name is None else _indexed(codec, name, self.tables[name])

    def in_place(self, hint: Any) -> _Codec:
        origin, args = typing.get_origin(hint), typing.get_args(hint)
        if hint in _SCALARS:
            return _SCALARS[hint]
        if origin is Literal:
            return _one_of(args)
        if origin in (typing.Union, types.UnionType) and args[1:] == (type(None),):
            return _optional(self.of(args[0]))
        if origin is tuple and args[-1] is ...:
            return _sequence(self.of(args[0]))
        if origin is tuple:
            return _fixed([self.of(arg) for arg in args])
        if origin is Mapping:
            return _mapping(args[0], self.of(args[1]))
        fields = {name: self.of(hint.__annotations__[name]) for name in hint._fields}
        if hint in _ROWS:
            return _row(hint, fields, self._layouts.get(hint.__name__.lower(), ()))
        return _record(hint, fields)


def _wrong(found: Any, expected: str) -> Damage:
    shown = {list: "a list", dict: "an object", type(None): "null"}.get(type(found))
    return Damage(f"should be {expected}, but is {shown or shorten(repr(found), 40)}")


def _member(data: Mapping[str, Any], name: str, codec: _Codec) -> Any:
    try:
        if name not in data:
            raise Damage("is missing")
        return codec.decode(data[name])
    except Damage as damage:
        raise damage.within(name) from None


def _members(data: Any, decoders: Iterable[Callable[[Any], Any]]) -> list[Any]:
    if type(data) is not list:
        raise _wrong(data, "a list")
    members: list[Any] = []
    try:
        for member, decode in zip(data, decoders):
            members.append(decode(member))
    except Damage as damage:
        raise damage.within(len(members)) from None
    return members


def _exactly(expected: str, *kinds: type) -> Callable[[Any], Any]:
    def decode(data: Any) -> Any:
        if type(data) not in kinds:
            raise _wrong(data, expected)
        return data

    return decode


def _same(value: Any) -> Any:
    return value


def _encode_number(number: Any) -> Any:
    """A number for JSON. One that is not finite becomes `{"float": "inf"}` or the like."""
    if isinstance(number, int):
        return number
    return float(number) if math.isfinite(number) else {"float": str(float(number))}


def _decode_integer(data: Any) -> int:
    if type(data) is not int or data.bit_length() > _MOST_BITS:
        raise _wrong(data, f"a whole number of at most {_MOST_BITS} bits")
    return data


def _decode_number(data: Any) -> Any:
    if type(data) is float or (type(data) is int and data.bit_length() <= _MOST_BITS):
        return data
    if data in ({"float": "inf"}, {"float": "-inf"}, {"float": "nan"}):
        return float(data["float"])
    raise _wrong(data, "a number")


def _encode_param(param: Any) -> Any:
    if isinstance(param, tuple):
        return list(map(_encode_param, param))
    return _encode_number(param) if isinstance(param, float) else param


def _decode_param(data: Any, depth: int = 0) -> Any:
    if depth > _DEEPEST_PARAM:
        raise Damage("is nested too deeply")
    if type(data) is list:
        return tuple([_decode_param(member, depth + 1) for member in data])
    return _decode_number(data) if type(data) is dict else data


_SCALARS: dict[Any, _Codec] = {
    str: _Codec(_same, _exactly("text", str)),
    int: _Codec(int, _decode_integer),
    bool: _Codec(bool, _exactly("true or false", bool)),
    int | str: _Codec(_same, _exactly("a whole number or text", int, str)),
    float: _Codec(_encode_number, _decode_number),
    Param: _Codec(_encode_param, _decode_param),
}


def _one_of(words: tuple[str, ...]) -> _Codec:
    def decode(data: Any) -> Any:
        if data not in words:
            raise _wrong(data, f"one of {', '.join(map(repr, words))}")
        return data

    return _Codec(_same, decode)


def _optional(codec: _Codec) -> _Codec:
    encode, decode = codec
    return _Codec(
        lambda value: None if value is None else encode(value),
        lambda data: None if data is None else decode(data),
    )


def _sequence(codec: _Codec) -> _Codec:
    encode, decoders = codec.encode, repeat(codec.decode)
    return _Codec(
        lambda members: list(map(encode, members)), lambda data: tuple(_members(data, decoders))
    )


def _fixed(codecs: list[_Codec], fewest: int | None = None) -> _Codec:
    encoders, decoders = zip(*codecs)
    most = len(codecs)
    least = most if fewest is None else fewest

    def decode(data: Any) -> Any:
        members = _members(data, decoders)
        if not least <= len(data) <= most:
            wanted = most if least == most else f"{least} to {most}"
            raise Damage(f"should have {wanted} members, but has {len(data)}")
        return tuple(members)

    return _Codec(lambda members: [encode(m) for encode, m in zip(encoders, members)], decode)


def _row(record: Any, fields: dict[str, _Codec], layout: tuple[str, ...]) -> _Codec:
    required = tuple(name for name in fields if name not in record._field_defaults)
    if layout[: len(required)] != required or len(fields.keys() & layout) < len(layout):
        raise Damage(
            "does not list the fields of that record", f"layouts.{record.__name__.lower()}"
        )
    defaults = [record._field_defaults.get(name, _REQUIRED) for name in layout]
    encode_all, decode_all = _fixed([fields[name] for name in layout], len(required))

    def encode(value: Any) -> Any:
        stop = len(value)
        while value[stop - 1] == defaults[stop - 1]:
            stop -= 1
        return encode_all(value[:stop])

    if layout == record._fields[: len(layout)]:
        return _Codec(encode, lambda data: record(*decode_all(data)))
    return _Codec(encode, lambda data: record(**dict(zip(layout, decode_all(data)))))


def _record(record: Any, fields: dict[str, _Codec]) -> _Codec:
    defaults = record._field_defaults

    def encode(value: Any) -> Any:
        return {
            name: codec.encode(member)
            for (name, codec), member in zip(fields.items(), value)
            if member != defaults.get(name, _REQUIRED)
        }

    def decode(data: Any) -> Any:
        if type(data) is not dict:
            raise _wrong(data, "an object")
        if unknown := [name for name in data if name not in fields]:
            raise Damage(f"has an unknown field {shorten(unknown[0], 40)!r}")
        needed = [name for name in fields if name in data or name not in defaults]
        return record(**{name: _member(data, name, fields[name]) for name in needed})

    return _Codec(encode, decode)


def _mapping(key_type: type, codec: _Codec) -> _Codec:
    def decode(data: Any) -> Any:
        if type(data) is not dict:
            raise _wrong(data, "an object")
        if key_type is int and not all(key.isdecimal() and len(key) < 20 for key in data):
            raise Damage("should have whole numbers as its keys")
        members = {key_type(key): _member(data, key, codec) for key in data}
        # A tool that sorts keys puts line 10 before line 9.
        return dict(sorted(members.items())) if key_type is int else members

    return _Codec(lambda value: {str(k): codec.encode(v) for k, v in value.items()}, decode)


def _indexed(codec: _Codec, name: str, table: list[Any]) -> _Codec:
    by_identity: dict[int, int] = {}
    by_text: dict[str, int] = {}  # Not by equality, for which 1, 1.0 and True are the same.

    def encode(value: Any) -> int:
        if id(value) not in by_identity:
            index = by_identity[id(value)] = by_text.setdefault(repr(value), len(table))
            if index == len(table):
                table.append(codec.encode(value))
        return by_identity[id(value)]

    def decode(data: Any) -> Any:
        if type(data) is not int or not 0 <= data < len(table):
            raise _wrong(data, f"the index of one of the {len(table)} {name}")
        return table[data]

    return _Codec(encode, decode)
