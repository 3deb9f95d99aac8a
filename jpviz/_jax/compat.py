"""JAX's private names, and what differs between its versions. Tests features, never versions."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax._src import config as _config
from jax._src import pjit as _pjit
from jax._src import source_info_util
from jax._src.effects import ordered_effects

__all__ = ["source_info_util"]


def open_jaxpr(jaxpr: Any) -> tuple[Any, Sequence[Any]]:
    """The plain jaxpr and the arrays that it closes over. They are one class from JAX 0.12."""
    return getattr(jaxpr, "jaxpr", jaxpr), getattr(jaxpr, "consts", ())


def is_jaxpr(thing: object) -> bool:
    return hasattr(type(thing), "eqns")


def bind(eqn: Any, operands: Sequence[Any]) -> list[Any]:
    """Apply one equation to values or tracers."""
    got = eqn.primitive.get_bind_params(eqn.params)
    functions, params = ((), got) if isinstance(got, dict) else got
    with eqn.ctx.manager:
        results = eqn.primitive.bind(*functions, *operands, **params)
    return list(results) if eqn.primitive.multiple_results else [results]


def scan_counts(params: dict[str, Any]) -> tuple[int, int]:
    """How many of a scan's operands are constants, and how many are its carry."""
    if "num_consts" in params:
        return params["num_consts"], params["num_carry"]
    consts, carry, _ = params["ft_in"].unpack()
    return len(consts), len(carry)


def is_ordered(effect: Any) -> bool:
    return bool(ordered_effects.contains(effect))


def checking_leaks() -> bool:
    return bool(_config.check_tracer_leaks.value)


def static_parameters(function: object) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """What a jitted function declared static."""
    info = getattr(function, "_jit_info", None)
    return tuple(getattr(info, "static_argnums", ())), tuple(getattr(info, "static_argnames", ()))


def vmapped_axis(frame: Any) -> str:
    """`batch=4`, if this frame of a vmap has an axis_name. No jaxpr records that name."""
    axis: Any = frame.f_locals.get("axis_data")
    return f"{axis.name}={axis.size}" if isinstance(getattr(axis, "name", None), str) else ""


def compiler_options(function: object) -> tuple[tuple[str, Any], ...]:
    return tuple(getattr(getattr(function, "_jit_info", None), "compiler_options_kvs", ()))


def without_compiler_options(function: Any) -> Any:
    """A jitted function that has them refuses to be traced inside another."""
    if not compiler_options(function):
        return function
    return _pjit._cpp_pjit(function._fun, function._jit_info._replace(compiler_options_kvs=()))


def abstract_arguments(traced: Any) -> list[Any]:
    """What a `jit(f).trace(...)` remembers of its arguments, their shardings included."""
    known = getattr(traced, "_meta_tys_flat", None) or getattr(traced, "_args_flat", ())
    avals = traced.jaxpr.in_avals
    if len(known) != len(avals):
        return list(avals)
    shardings = [
        getattr(one, "sharding", None) if getattr(one, "committed", True) else None for one in known
    ]
    return [
        jax.ShapeDtypeStruct(aval.shape, aval.dtype, sharding=sharding, weak_type=aval.weak_type)
        for aval, sharding in zip(avals, shardings)
    ]


def staged(tracer: Any) -> tuple[Any, Any]:
    """The variable behind a tracer and the traceback that made it; Nones for a constant."""
    tracer = _innermost(tracer)
    atom = _atom(tracer) if type(tracer).__name__ == "DynamicJaxprTracer" else None
    if atom is None or hasattr(atom, "val"):  # A literal.
        return None, None
    return atom, getattr(tracer._line_info, "traceback", None)


def known_value(leaf: Any) -> Any:
    """The array behind a constant or a tracer of a literal; else None."""
    leaf = _innermost(leaf)
    if isinstance(leaf, jax.core.Tracer):
        leaf = getattr(_atom(leaf), "val", None)
    return None if leaf is None else np.asarray(leaf)


def _atom(tracer: Any) -> Any:
    if hasattr(type(tracer), "val"):
        return tracer.val
    frame = getattr(tracer._trace, "frame", None)
    return frame and frame.tracer_to_var.get(id(tracer))


def _innermost(leaf: Any) -> Any:
    """What the tracers of `grad` and `vmap` stand for."""
    while isinstance(leaf, jax.core.Tracer) and type(leaf).__name__ != "DynamicJaxprTracer":
        field = "primal" if hasattr(type(leaf), "primal") else "val"
        leaf = getattr(leaf, field) if hasattr(type(leaf), field) else None
    return leaf


def traced_jaxpr(frame: Any) -> Any:
    """What a frame of one of JAX's `trace_to_jaxpr` functions made, once it has returned."""
    jaxpr = frame.f_locals.get("jaxpr")
    return open_jaxpr(jaxpr)[0] if is_jaxpr(jaxpr) else None


def differentiation(frame: Any) -> tuple[Any, list[Any], list[Any], list[Any]] | None:
    """Of a frame of `value_and_grad`, `jacfwd`, `jacrev` or `jvp` that has returned: the function,
    and the leaves of its inputs (none for `jvp`), of its outputs and of their derivatives."""
    held = frame.f_locals
    for inputs, outputs, derivatives in (
        ("dyn_args", "ans", "g"),
        ("dyn_args", "y", "jac_tree"),
        ("", "out_primals", "out_tangents"),
    ):
        if derivatives in held and outputs in held:
            trees = (held.get(name) for name in (inputs, outputs, derivatives))
            xs, ys, ds = (jax.tree.leaves(getattr(tree, "vals", tree)) for tree in trees)
            function = held.get("fun")
            return getattr(function, "f", function), xs, ys, ds
    return None
