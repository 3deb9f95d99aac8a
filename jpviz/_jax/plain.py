"""JAX's types, literals and parameters as plain data that is the same in every run."""

import dataclasses
import enum
import functools
import re
from typing import Any

import jax
import numpy as np

from jpviz._format import FOLDERS, shorten
from jpviz._ir import Param, Type
from jpviz._jax import compat, pallas
from jpviz._jax.rules import axis_name, spec_text

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+|0x[0-9a-fA-F]{6,}")
_SHORT = (("bfloat", "bf"), ("float", "f"), ("uint", "u"), ("int", "i"), ("complex", "c"))
_NOISE = frozenset(
    {"np_printoptions", "in_tree", "out_tree", "ft_in", "ft_out", "ctx_mesh", "logging_record"}
)
_PLAIN = frozenset({bool, int, float, type(None)})


@functools.cache
def dtype_name(dtype: Any) -> str:
    name = str(dtype)
    for long, short in _SHORT:
        if name.startswith(long):
            return short + name.removeprefix(long)
    return name


def type_of(aval: Any) -> Type:
    if hasattr(aval, "inner_aval"):
        return type_of(aval.inner_aval)._replace(kind="ref")
    if not isinstance(aval, jax.core.ShapedArray):
        return Type("token" if compat.is_token(aval) else stable_text(aval), (), 0, kind="opaque")
    shape = tuple(int(n) if isinstance(n, int | np.integer) else str(n) for n in aval.shape)
    split = split_of(aval.sharding.spec, len(shape))
    kinds = {kind.name for kind in aval.sharding.mesh.axis_types or ()}
    explicit = kinds == {"Explicit"}  # Then an unsplit array is known to be replicated.
    dtype = aval.dtype
    return Type(
        dtype_name(dtype),
        shape,
        getattr(dtype, "itemsize", 0),  # A semaphore has none.
        bool(aval.weak_type),
        "array",
        split if any(split) or explicit else None,
    )


def split_of(spec: Any, rank: int) -> tuple[tuple[str, ...], ...]:
    """The mesh axes that a PartitionSpec gives to each dimension."""
    entries = [*compat.partitions(spec), *[None] * rank][:rank]
    return tuple(
        tuple(map(axis_name, entry))
        if isinstance(entry, tuple)
        else (axis_name(entry),)
        if isinstance(entry, str)
        else ()
        for entry in entries
    )


def literal_text(literal: Any) -> str:
    dtype = literal.aval.dtype
    if dtype == jax.dtypes.float0:
        return "0"
    if not isinstance(dtype, np.dtype):
        return stable_text(literal.val)
    with np.errstate(all="ignore"):
        text = str(np.asarray(literal.val).astype(dtype)[()])
    return text.removesuffix(".0")


def stable_text(thing: object, limit: int = 200) -> str:
    """Text with no memory address or absolute path in it."""
    while isinstance(thing, functools.partial):
        thing = thing.func
    name = getattr(thing, "__name__", None) if callable(thing) else None
    text = name if isinstance(name, str) else FOLDERS.sub("…/", _ADDRESS.sub("", _repr(thing)))
    return shorten(" ".join(text.split()) if "\n" in text else text, limit)


def _repr(thing: object) -> str:
    try:
        return repr(thing)
    except Exception:  # JAX never asks for it, so it need not work.
        return f"<{type(thing).__name__}>"


def plain(param: Any) -> Param:
    if type(param) in _PLAIN:
        return param if param == param else "nan"
    if type(param) is tuple:
        return tuple([plain(member) for member in param])
    kind = type(param).__name__
    if isinstance(param, str) or kind == compat.TEMPORARY_AXIS:
        return axis_name(param)
    if kind == compat.UNSPECIFIED_SHARDING:  # A jit has one for each operand.
        return None
    if isinstance(param, jax.sharding.PartitionSpec):
        return spec_text(param)
    if isinstance(param, tuple | list):
        return tuple([plain(member) for member in param])
    if isinstance(param, np.dtype):
        return dtype_name(param)
    if isinstance(param, enum.Enum):
        return param.name
    if isinstance(param, np.integer | np.bool_ | np.floating):
        return plain(param.item())
    if isinstance(param, set | frozenset):
        return tuple(sorted(map(plain, param), key=str))
    if isinstance(param, jax.sharding.Mesh | jax.sharding.AbstractMesh):
        return tuple((axis_name(axis), size) for axis, size in param.shape.items())
    if isinstance(param, jax.sharding.NamedSharding):
        return spec_text(param.spec)
    if kind == compat.COST_ESTIMATE and dataclasses.is_dataclass(param):
        return tuple((f.name, plain(getattr(param, f.name))) for f in dataclasses.fields(param))
    if kind.endswith(compat.DIMENSION_NUMBERS) and dataclasses.is_dataclass(param):
        return tuple(plain(getattr(param, field.name)) for field in dataclasses.fields(param))
    return stable_text(param)


def params_of(eqn: Any) -> tuple[tuple[str, Param], ...]:
    describe = _DESCRIBED.get(eqn.primitive.name)
    params = eqn.params if describe is None else describe(eqn)
    found = []
    for name, param in params.items():
        if param is None or name in _NOISE or _is_code(param):
            continue
        data = plain(param)
        if data is not None and not (isinstance(data, tuple) and data and set(data) == {None}):
            found.append((name, data))
    return tuple(sorted(found))


def _is_code(param: Any) -> bool:
    first = param[0] if isinstance(param, tuple | list) and param else param
    return compat.is_jaxpr(first) or type(first).__name__ == compat.WRAPPED_FUNCTION


def _high_level(eqn: Any) -> dict[str, Any]:
    primitive = compat.high_level_primitive(eqn)
    return {**getattr(primitive, "params", {}), "name": type(primitive).__name__}


def _callback(eqn: Any) -> dict[str, Any]:
    """The parameters, with the user's function by name, or the format of an older JAX's print."""
    callback = compat.callback_function(eqn)
    name = stable_text(callback)
    if name == compat.PRINT_CALLBACK:
        return {**eqn.params, "callback": None, "fmt": callback.args[0]}
    return {**eqn.params, "callback": "breakpoint" if name == compat.BREAKPOINT_CALLBACK else name}


_DESCRIBED = {
    "call_hi_primitive": _high_level,
    "pallas_call": pallas.grid_params,
    **dict.fromkeys(("core_map", "mpmd_map"), pallas.mesh_params),
    **dict.fromkeys(("wgmma_ref", "wgmma", "tcgen05_mma"), pallas.tile_params),
    **dict.fromkeys(("debug_callback", "pure_callback", "io_callback"), _callback),
}
