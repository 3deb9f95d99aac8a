"""Reading jit's cache key off a call, field by field, as JAX's `==` would compare it."""

import dataclasses
import enum
import functools
import hashlib
import types
import uuid
import weakref
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from jpviz._ir.cache_key import Compared, KeyPart
from jpviz._jax import compat, plain
from jpviz._jax.capture.trees import is_array, is_number, key_text

_SETTINGS = (
    "jax_enable_x64", "jax_default_device", "jax_default_matmul_precision",
    "jax_numpy_dtype_promotion", "jax_numpy_rank_promotion", "jax_threefry_partitionable",
)  # fmt: skip
_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_TOLD_BY_TEXT = (
    enum.Enum, np.dtype, np.generic, range, slice, type(jax.numpy.float32),
    jax.sharding.PartitionSpec, jax.sharding.AbstractMesh,
)  # fmt: skip
_LONGEST_TEXT = 200
_DEEPEST_FIELD = 12

_identities: dict[int, tuple[weakref.ref[Any], int]] = {}


class Argument(NamedTuple):
    name: str
    value: Any
    static: bool = False
    by_keyword: bool = False


def cache_key(
    function: Any, arguments: Iterable[Argument], untraced: Collection[str] = ()
) -> tuple[KeyPart, ...]:
    """The key of one call; empty if the user's objects cannot be read.

    `untraced` has the paths of the Python numbers and bools that cannot be traced.
    """
    is_jitted = isinstance(function, jax.stages.Wrapped)
    inner = getattr(function, "__wrapped__", None) if is_jitted else function
    return _key(inner, arguments, _TreeReader(is_jitted, frozenset(untraced).__contains__))


def jitted_cache_key(
    function: Any, arguments: Iterable[Argument], static_numbers: bool
) -> tuple[KeyPart, ...]:
    """The key of a call that is being made, given the function inside the `jit`."""
    return _key(function, arguments, _TreeReader(True, lambda _: static_numbers))


def _key(
    function: Any, arguments: Iterable[Argument], reader: "_TreeReader"
) -> tuple[KeyPart, ...]:
    parts: list[KeyPart] = []
    try:
        for name, value, static, by_keyword in arguments:
            typed = not by_keyword or compat.compares_static_keywords_by_type()
            parts += _static_parts(name, value, 0, typed) if static else reader.parts(name, value)
            if by_keyword:
                parts.append(KeyPart(name, "passing"))
        return (*parts, *_settings(), *_function_parts(function))
    except Exception:  # Their `__repr__` or flattening raised, or they contain themselves.
        return ()


def _function_parts(function: Any) -> Iterator[KeyPart]:
    """JAX caches by the function object, unless its class has an `==` of its own."""
    if isinstance(function, types.MethodType):
        yield KeyPart("", "function", _by_identity("", function.__func__, function.__self__))
    elif type(function).__eq__ is object.__eq__:
        yield KeyPart("", "function", _by_identity("", function))


def _settings() -> Iterator[KeyPart]:
    for name in _SETTINGS:
        yield KeyPart(name, "setting", str(getattr(jax.config, name, None)))
    yield KeyPart("the current mesh", "setting", _axes_text(jax.sharding.get_abstract_mesh()))


class _TreeReader:
    """Reads the arguments that were not declared static."""

    def __init__(self, is_jitted: bool, is_untraced: Callable[[str], bool]) -> None:
        self._is_jitted, self._is_untraced = is_jitted, is_untraced
        self._devices_text = functools.cache(_devices_text)

    def parts(self, path: str, node: Any) -> Iterator[KeyPart]:
        if is_array(node):
            yield self._array(path, node)
        elif (level := jax.tree_util.default_registry.flatten_one_level_with_keys(node)) is None:
            yield from self._leaf(path, node)
        else:
            children = {key_text(key): child for key, child in level[0]}
            if _is_named_tuple(node) and level[1] is type(node):  # Older JAX misnames the fields.
                children = {f".{name}": child for name, child in zip(node._fields, node)}
            yield KeyPart(path, "container", _class_text(node))
            for key, child in children.items():
                yield from self.parts(path + key, child)
            yield from _metadata_parts(path, node, children, level[1])

    def _leaf(self, path: str, leaf: Any) -> Iterator[KeyPart]:
        is_bool = isinstance(leaf, bool)
        if self._is_untraced(path) or not (is_bool or is_number(leaf)):
            yield from _static_parts(path, leaf)
        elif is_bool and not self._is_jitted:
            yield KeyPart(path, "flag", str(leaf))
        else:
            yield self._array(path, leaf)._replace(text=str(leaf))

    def _array(self, path: str, leaf: Any) -> KeyPart:
        type_ = plain.type_of(leaf if isinstance(leaf, jax.core.ShapedArray) else jax.typeof(leaf))
        part = KeyPart(path, "array", type=type_)
        if isinstance(leaf, jax.core.Tracer | jax.core.ShapedArray):
            return part
        sharding = getattr(leaf, "sharding", None)
        if sharding is None or not getattr(leaf, "committed", True):
            return part
        if isinstance(sharding, jax.sharding.NamedSharding):
            type_ = type_._replace(sharding=plain.split_of(sharding.spec, len(type_.shape)))
        return part._replace(type=type_, devices=self._devices_text(sharding))


def _devices_text(sharding: Any) -> str:
    mesh = getattr(sharding, "mesh", None)
    if isinstance(mesh, jax.sharding.AbstractMesh):
        return f"mesh {_axes_text(mesh)}"
    devices = sorted(sharding.device_set, key=lambda d: d.id) if mesh is None else mesh.devices.flat
    first, *others = devices
    text = ",".join([f"{first.platform}:{first.id}", *(str(device.id) for device in others)])
    if sharding.memory_kind not in (None, first.default_memory().kind):
        text += f" in {sharding.memory_kind}"
    return _shortened(text if mesh is None else f"mesh {_axes_text(mesh)} on {text}")


def _axes_text(mesh: Any) -> str:
    axes = zip(mesh.shape.items(), mesh.axis_types or ())
    texts = (
        f"{name}={size}" if kind.name == "Auto" else f"{name}={size} ({kind.name.lower()})"
        for (name, size), kind in axes
    )
    return ", ".join(texts) or "none"


def _metadata_parts(path: str, node: Any, children: Collection[str], aux: Any) -> Iterator[KeyPart]:
    """What a pytree node keeps beside its children, by attribute where that can be told."""
    if aux is None or type(node) is dict or aux is type(node):
        return
    if dataclasses.is_dataclass(node):
        names = [field.name for field in dataclasses.fields(node)]
        if all(key.removeprefix(".") in names for key in children):
            for name in names:
                if f".{name}" not in children and hasattr(node, name):
                    yield from _static_parts(f"{path}.{name}", getattr(node, name))
            return
    for name, value in _named_metadata(node, aux):
        yield from _static_parts(f"{path}.{name}", value)


def _named_metadata(node: Any, aux: Any) -> Iterator[tuple[str, Any]]:
    """Libraries keep (name, value) pairs, or a tuple of names and one of their values."""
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


def _static_parts(path: str, value: Any, depth: int = 0, typed: bool = False) -> Iterator[KeyPart]:
    """With `typed`, as for a whole static argument, 1 differs from 1.0."""
    if _is_plain(value):
        token = (type(value) if typed else None, value)
        yield KeyPart(path, "static", Compared.of(_text(value), token))
    elif isinstance(value, _TOLD_BY_TEXT):
        yield KeyPart(path, "static", _text(value))
    elif isinstance(value, types.MethodType):
        yield KeyPart(path, "object", _by_identity(_text(value), value.__func__, value.__self__))
    elif type(value).__eq__ is object.__eq__:
        yield KeyPart(path, "object", _by_identity(_text(value), value))
    elif depth < _DEEPEST_FIELD and (members := _members(value)):
        is_known = isinstance(value, tuple | list | Mapping) or dataclasses.is_dataclass(value)
        yield KeyPart(path, "container" if is_known else "object", _class_text(value))
        for key, member in members.items():
            yield from _static_parts(path + key, member, depth + 1)
    elif isinstance(value, tuple | list | Mapping) and not value:
        yield KeyPart(path, "container", _class_text(value))
    else:
        yield KeyPart(path, "object", _text(value))


def _is_plain(value: Any) -> bool:
    if type(value) in (tuple, frozenset):
        return all(map(_is_plain, value))
    return type(value) in _SCALARS


def _members(value: Any) -> dict[str, Any]:
    """What the value's `==` compares; of a class with an `==` of its own, what it probably does."""
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.compare]
        return {f".{name}": getattr(value, name, None) for name in names}
    if _is_named_tuple(value):
        return {f".{name}": member for name, member in zip(value._fields, value)}
    if isinstance(value, tuple | list):
        return {f"[{at}]": member for at, member in enumerate(value)}
    if isinstance(value, Mapping):
        return {f"[{_text(key)}]": member for key, member in value.items()}
    if isinstance(value, jax.sharding.Mesh | jax.sharding.Sharding):
        return {}
    attributes = getattr(value, "__dict__", {}).items()
    return {
        f".{name}": member
        for name, member in attributes
        if not name.startswith("_") and not hasattr(type(value), name)
    }


def _is_named_tuple(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")


def _class_text(value: Any) -> str:
    """A class that is defined again, as when a cell is run twice, equals no earlier one."""
    if value is None:
        return "None"
    kind = type(value)
    return kind.__name__ if kind in (dict, list, tuple) else _by_identity(kind.__name__, kind)


def _by_identity(text: str, *objects: Any) -> str:
    """The text has no token if any of the objects cannot be weakly referenced."""
    try:
        return Compared.of(text, tuple(map(_identity, objects)))
    except TypeError:
        return text


def _identity(thing: Any) -> Hashable:
    """Unlike `id`, never given to another object."""
    key = id(thing)
    if key not in _identities:
        reference = weakref.ref(thing, lambda _: _identities.pop(key, None))
        _identities[key] = reference, uuid.uuid4().int
    return _identities[key][1]


def _text(value: Any) -> str:
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)
    return _shortened(plain.stable_text(value, 100_000))


def _shortened(text: str) -> str:
    """Short, yet different for different texts."""
    if len(text) <= _LONGEST_TEXT:
        return text
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return f"{text[: _LONGEST_TEXT - 20]}… #{digest[:8]}"
