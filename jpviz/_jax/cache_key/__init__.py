"""Reading jit's cache key off a call."""

import functools
import types
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

import jax

from jpviz._ir.cache_key import Compared, KeyPart
from jpviz._jax import compat, plain
from jpviz._jax.cache_key.statics import (
    by_identity,
    class_text,
    is_named_tuple,
    metadata_parts,
    shortened,
    static_parts,
)
from jpviz._jax.capture.trees import is_array, is_number, key_text

_SETTINGS = (
    "jax_enable_x64", "jax_default_device", "jax_default_matmul_precision",
    "jax_numpy_dtype_promotion", "jax_numpy_rank_promotion", "jax_threefry_partitionable",
)  # fmt: skip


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
            parts += static_parts(name, value, 0, typed) if static else reader.parts(name, value)
            if by_keyword:
                parts.append(KeyPart(name, "passing"))
        return (*parts, *_settings(), *_function_parts(function))
    except Exception:  # Their attributes or flattening raised, or they contain themselves.
        return ()


def _function_parts(function: Any) -> Iterator[KeyPart]:
    """The function's own part of the key: its identity, unless its class defines `==`."""
    if isinstance(function, types.MethodType):
        yield KeyPart("", "function", by_identity("", function.__func__, function.__self__))
    elif type(function).__eq__ is object.__eq__:
        yield KeyPart("", "function", by_identity("", function))


def _settings() -> Iterator[KeyPart]:
    for name in _SETTINGS:
        yield KeyPart(name, "setting", str(getattr(jax.config, name, None)))
    yield KeyPart("the current mesh", "setting", _axes_text(jax.sharding.get_abstract_mesh()))
    yield KeyPart("", "setting", Compared.of("", compat.settings_hash()))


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
            if is_named_tuple(node) and level[1] is type(node):  # Older JAX misnames the fields.
                children = {f".{name}": child for name, child in zip(node._fields, node)}
            yield KeyPart(path, "container", class_text(node))
            for key, child in children.items():
                yield from self.parts(path + key, child)
            yield from metadata_parts(path, node, children, level[1])

    def _leaf(self, path: str, leaf: Any) -> Iterator[KeyPart]:
        is_bool = isinstance(leaf, bool)
        if self._is_untraced(path) or not (is_bool or is_number(leaf)):
            yield from static_parts(path, leaf)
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
    return shortened(text if mesh is None else f"mesh {_axes_text(mesh)} on {text}")


def _axes_text(mesh: Any) -> str:
    axes = zip(mesh.shape.items(), mesh.axis_types or ())
    texts = (
        f"{name}={size}" if kind.name == "Auto" else f"{name}={size} ({kind.name.lower()})"
        for (name, size), kind in axes
    )
    return ", ".join(texts) or "none"
