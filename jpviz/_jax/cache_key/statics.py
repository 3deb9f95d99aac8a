"""Static arguments and pytrees' metadata, field by field, as JAX's `==` compares them."""

import dataclasses
import enum
import hashlib
import types
import uuid
import weakref
from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import Any

import jax
import numpy as np

from jpviz._ir.cache_key import Compared, KeyPart
from jpviz._jax import plain
from jpviz._jax.capture.trees import safely

_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_TOLD_BY_TEXT = (
    enum.Enum, np.dtype, np.generic, range, slice, type(jax.numpy.float32),
    jax.sharding.PartitionSpec, jax.sharding.AbstractMesh,
)  # fmt: skip
_LONGEST_TEXT = 200
_DEEPEST_FIELD = 12

_identities: dict[int, tuple[weakref.ref[Any], int]] = {}


def metadata_parts(path: str, node: Any, children: Collection[str], aux: Any) -> Iterator[KeyPart]:
    """What a pytree node keeps beside its children, by attribute where that can be told."""
    if aux is None or type(node) is dict or aux is type(node):
        return
    if dataclasses.is_dataclass(node):
        names = [field.name for field in dataclasses.fields(node)]
        if all(key.removeprefix(".") in names for key in children):
            for name in names:
                if f".{name}" not in children and hasattr(node, name):
                    yield from static_parts(f"{path}.{name}", getattr(node, name))
            return
    for name, value in _named_metadata(node, aux):
        yield from static_parts(f"{path}.{name}", value)


def _named_metadata(node: Any, aux: Any) -> Iterator[tuple[str, Any]]:
    """A node's metadata by name. Libraries keep (name, value) pairs, or names and then values."""
    groups = aux if type(aux) is tuple and not _is_pairs(aux) else (aux,)
    attributes = getattr(node, "__dict__", {})
    names: tuple[str, ...] = ()
    for at, group in enumerate(groups):
        is_tuple = type(group) is tuple
        if _is_pairs(group):
            yield from group
        elif is_tuple and all(type(name) is str and name in attributes for name in group):
            names = group
        elif is_tuple and len(group) == len(names):
            yield from zip(names, group)
        else:
            own = [name for name, value in attributes.items() if value is group]
            yield own[0] if len(own) == 1 else f"<metadata {at}>", group


def _is_pairs(aux: Any) -> bool:
    if not isinstance(aux, tuple | list):
        return False
    return all(type(pair) is tuple and len(pair) == 2 and type(pair[0]) is str for pair in aux)


def static_parts(path: str, value: Any, depth: int = 0, typed: bool = False) -> Iterator[KeyPart]:
    """The parts of a static value. With `typed`, as for a whole argument, 1 differs from 1.0."""
    if _is_plain(value):
        token: Any = (type(value) if typed else None, value)
        yield KeyPart(path, "static", Compared.of(static_text(value), token))
    elif isinstance(value, _TOLD_BY_TEXT):
        yield KeyPart(path, "static", static_text(value))
    elif isinstance(value, types.MethodType):
        yield KeyPart(
            path, "object", by_identity(static_text(value), value.__func__, value.__self__)
        )
    elif type(value).__eq__ is object.__eq__:
        yield KeyPart(path, "object", by_identity(static_text(value), value))
    elif depth < _DEEPEST_FIELD and (members := _members(value)):
        if _is_compared_by_members(value):
            yield KeyPart(path, "container", class_text(value))
        else:
            yield KeyPart(path, "object", type(value).__name__)
        for key, member in members.items():
            yield from static_parts(path + key, member, depth + 1)
    elif isinstance(value, tuple | list | Mapping) and not value:
        yield KeyPart(path, "container", class_text(value))
    else:
        yield KeyPart(path, "object", static_text(value))


def _is_plain(value: Any) -> bool:
    if type(value) in (tuple, frozenset):
        return all(map(_is_plain, value))
    return type(value) in _SCALARS


def _is_compared_by_members(value: Any) -> bool:
    if dataclasses.is_dataclass(value):  # A generated `__eq__` has no file.
        code = getattr(type(value).__eq__, "__code__", None)
        return code is not None and code.co_filename.startswith("<")
    return isinstance(value, tuple | list | Mapping)


def _members(value: Any) -> dict[str, Any]:
    """What the value's `==` compares; of a class with an `==` of its own, what it probably does."""
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.compare]
        return {f".{name}": getattr(value, name, None) for name in names}
    if is_named_tuple(value):
        return {f".{name}": member for name, member in zip(value._fields, value)}
    if isinstance(value, tuple | list):
        return {f"[{at}]": member for at, member in enumerate(value)}
    if isinstance(value, Mapping):
        return {f"[{static_text(key)}]": member for key, member in value.items()}
    if isinstance(value, jax.sharding.Mesh | jax.sharding.Sharding):
        return {}
    attributes = getattr(value, "__dict__", {}).items()
    return {
        f".{name}": member
        for name, member in attributes
        if not name.startswith("_") and not hasattr(type(value), name)
    }


def is_named_tuple(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")


def class_text(value: Any) -> str:
    """The name of a value's class, compared by identity: running a cell again makes a new one."""
    if value is None:
        return "None"
    kind = type(value)
    return kind.__name__ if kind in (dict, list, tuple) else by_identity(kind.__name__, kind)


def by_identity(text: str, *objects: Any) -> str:
    """The text, with the objects' identities as its token if they can be weakly referenced."""
    try:
        return Compared.of(text, tuple(map(_identity, objects)))
    except TypeError:
        return text


def _identity(thing: Any) -> Hashable:
    """An object's token which, unlike its `id`, is never given to another."""
    key = id(thing)
    if key not in _identities:
        reference = weakref.ref(thing, lambda _: _identities.pop(key, None))
        _identities[key] = reference, uuid.uuid4().int
    return _identities[key][1]


def static_text(value: Any) -> str:
    """A value's text: the same in every run, and different for values that read differently."""
    if isinstance(value, set | frozenset):
        value = sorted(value, key=lambda member: safely(repr, member))
    return shortened(safely(lambda thing: plain.stable_text(thing, 100_000), value))


def shortened(text: str) -> str:
    """The text, cut and given a digest if it is long."""
    if len(text) <= _LONGEST_TEXT:
        return text
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return f"{text[: _LONGEST_TEXT - 20]}… #{digest[:8]}"
