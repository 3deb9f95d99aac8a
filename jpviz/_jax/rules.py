"""For each primitive that has bodies: which operand meets which input, and in what role."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from types import FunctionType
from typing import Any, NamedTuple

import jax

from jpviz._ir import Port
from jpviz._ir.primitives import PRIMITIVES, in_family, primitive
from jpviz._jax import compat


class Sub(NamedTuple):
    """A `Region` that still holds its jaxpr."""

    jaxpr: Any
    title: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    written: tuple[tuple[int, int], ...] = ()


Wiring = tuple[Any, list[Sub]]
"""An `Op.form` and the regions, in the model's order."""
_BODILESS = in_family(
    "binary", "elementwise", "reduction", "contraction", "view", "rearrangement", "selection"
)
_OF_LAX = {
    member
    for module in (jax.lax, jax.lax.linalg)
    for name, member in vars(module).items()
    if name.endswith("_p")
}


def wirings(eqns: Sequence[Any]) -> dict[int, Wiring]:
    """The wiring of each equation that has bodies, by its index."""
    found = {at: wiring(eqn) for at, eqn in enumerate(eqns) if eqn.primitive.name not in _BODILESS}
    return {at: each for at, each in found.items() if each[1]}


def wiring(eqn: Any) -> Wiring:
    """An equation's form and bodies. If its rule does not fit this JAX, they are left unwired."""
    name = eqn.primitive.name
    rule = _RULES.get(primitive(name).wiring)
    if rule is not None:
        with contextlib.suppress(KeyError, AttributeError, ValueError, TypeError):
            form, subs = rule(eqn)
            if rule is _unfinished or all(_fits(eqn, sub) for sub in subs):
                return form, subs
    jaxprs = list(_jaxprs_in(eqn.params))
    if not jaxprs:
        if name not in PRIMITIVES and eqn.primitive in _OF_LAX:
            compat.warn_once(f"it does not know the primitive {name}, so it leaves out its FLOPs")
        return "", []
    # A library's own primitive is no sign of a newer JAX, and nothing can be assumed of it.
    is_new = name not in PRIMITIVES and compat.is_primitive_of_jax(eqn.primitive)
    if is_new and len(jaxprs) == 1 and _is_call(eqn, jaxprs[0][1]):
        compat.warn_once(f"it does not know the primitive {name}, and takes it for a call")
        return "call", [_straight(eqn, jaxprs[0][1])]
    if rule is not None or is_new:
        compat.warn_once(f"it cannot connect the bodies of {name}, so it leaves out their cost")
    return "opaque", [_unwired(jaxpr, title) for title, jaxpr in jaxprs]


def _is_call(eqn: Any, jaxpr: Any) -> bool:
    """Whether its body takes and returns what it does, and nothing says that the body repeats."""
    inner, _ = compat.open_jaxpr(jaxpr)
    sides = ((inner.invars, eqn.invars), (inner.outvars, eqn.outvars))
    return "length" not in eqn.params and all(
        list(map(_array_type, inside)) == list(map(_array_type, outside))
        for inside, outside in sides
    )


def _array_type(variable: Any) -> tuple[Any, Any]:
    return _shape(variable), getattr(variable.aval, "dtype", None)


def _shape(variable: Any) -> Any:
    return getattr(variable.aval, "shape", None)


def has_body(eqn: Any) -> bool:
    return any(_jaxprs_in(eqn.params))


def _jaxprs_in(params: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, param in params.items():
        if param is None or type(param) in (bool, int, str):
            continue
        if isinstance(param, (tuple, list)):
            for index, member in enumerate(param):
                if member is not None and not compat.is_jaxpr(member):
                    break
                if member is not None:
                    yield f"{name}[{index}]", member
        elif compat.is_jaxpr(param):
            yield name, param


def _fits(eqn: Any, sub: Sub) -> bool:
    inner, _ = compat.open_jaxpr(sub.jaxpr)
    sides = ((sub.inputs, inner.invars, eqn.invars), (sub.outputs, inner.outvars, eqn.outvars))
    for ports, inside, outside in sides:
        if len(ports) != len(inside):
            return False
        for port, variable in zip(ports, inside):
            if port.slot is None:
                continue
            if port.slot >= len(outside):
                return False
            if port.role == "pass" and _shape(variable) != _shape(outside[port.slot]):
                return False
    return True


@functools.lru_cache(maxsize=256)
def _ports(role: Any, start: int, stop: int) -> tuple[Port, ...]:
    return tuple(Port(role, slot) for slot in range(start, stop))


def _loose(count: int) -> tuple[Port, ...]:
    return (Port("unbound"),) * count


def _unwired(jaxpr: Any, title: str) -> Sub:
    inner, _ = compat.open_jaxpr(jaxpr)
    return Sub(jaxpr, title, _loose(len(inner.invars)), _loose(len(inner.outvars)))


def _straight(eqn: Any, jaxpr: Any, title: str = "", first: int = 0) -> Sub:
    inputs = _ports("pass", first, len(eqn.invars))
    return Sub(jaxpr, title, inputs, _ports("pass", 0, len(eqn.outvars)))


def _only_body(eqn: Any) -> Any:
    ((_, jaxpr),) = _jaxprs_in(eqn.params)
    return jaxpr


def _call(eqn: Any) -> Wiring:
    return "call", [_straight(eqn, _only_body(eqn))]


def _linear_call(eqn: Any) -> Wiring:
    return "call", [_straight(eqn, eqn.params["callee"])]


def _high_level(eqn: Any) -> Wiring:
    """A primitive that stands for a function: one operation, unless it wraps the user's code."""
    function = compat.high_level_primitive(eqn)
    held = jax.tree.leaves(list(getattr(function, "params", {}).values()))
    if not any(compat.is_jaxpr(p) or isinstance(p, jax.stages.Traced | FunctionType) for p in held):
        return "", []

    def expand(*operands: Any) -> Any:
        return jax.tree.leaves(function.expand(*jax.tree.unflatten(function.in_tree, operands)))

    try:
        jaxpr = jax.make_jaxpr(expand)(*(operand.aval for operand in eqn.invars))
    except Exception:  # It is someone else's code, and the operation can be drawn without it.
        return "", []
    return "call", [_straight(eqn, jaxpr)]


def _cond(eqn: Any) -> Wiring:
    branches = eqn.params["branches"]
    platforms = eqn.params.get("branches_platforms")
    if platforms:
        titles = [", ".join(names) if names else "default" for names in platforms]
    elif len(branches) == 2:
        titles = ["false (0)", "true (1)"]
    else:
        titles = [f"case {index}" for index in range(len(branches))]
    return "cond", [_straight(eqn, branch, title, 1) for branch, title in zip(branches, titles)]


def _while(eqn: Any) -> Wiring:
    tests = eqn.params["cond_nconsts"]
    consts = tests + eqn.params["body_nconsts"]
    carry = _ports("carry", consts, len(eqn.invars))
    test = Sub(eqn.params["cond_jaxpr"], "test", _ports("pass", 0, tests) + carry, (Port("test"),))
    inputs = _ports("pass", tests, consts) + carry
    step = Sub(eqn.params["body_jaxpr"], "body", inputs, _ports("carry", 0, len(carry)))
    return "while", [test, step]


def _scan(eqn: Any) -> Wiring:
    consts, carry = compat.scan_counts(eqn.params)
    inputs = (
        _ports("pass", 0, consts)
        + _ports("carry", consts, consts + carry)
        + _ports("each", consts + carry, len(eqn.invars))
    )
    outputs = _ports("carry", 0, carry) + _ports("stack", carry, len(eqn.outvars))
    return "scan", [Sub(eqn.params["jaxpr"], "", inputs, outputs)]


def axis_name(axis: Any) -> str:
    """An axis's name, or `pmap` for the one that JAX makes up for an unnamed pmap."""
    name = str(axis)
    return "pmap" if compat.is_made_up_axis(name) else name


def spec_text(spec: Any) -> str:
    entries = [axis_name(e) if isinstance(e, str) else e for e in compat.partitions(spec)]
    return f"P({', '.join(map(repr, entries))})"


def _mapped(jaxpr: Any, inputs: Sequence[str], outputs: Sequence[str]) -> Wiring:
    def shards(notes: Sequence[str]) -> tuple[Port, ...]:
        return tuple(Port("shard", slot, note) for slot, note in enumerate(notes))

    return "mapped", [Sub(jaxpr, "", shards(inputs), shards(outputs))]


def _shard_map(eqn: Any) -> Wiring:
    inputs, outputs = ([spec_text(s) for s in eqn.params[n]] for n in ("in_specs", "out_specs"))
    return _mapped(eqn.params["jaxpr"], inputs, outputs)


def _pmap(eqn: Any) -> Wiring:
    name = eqn.params["axis_name"]

    def spec(axis: int | None) -> str:
        return spec_text(() if axis is None else (*[None] * axis, axis_name(name)))

    inputs, outputs = ([spec(axis) for axis in eqn.params[n]] for n in ("in_axes", "out_axes"))
    return _mapped(eqn.params["call_jaxpr"], inputs, outputs)


def _linear_solve(eqn: Any) -> Wiring:
    """Only `solve` runs; the others are kept for differentiation."""
    jaxprs, lengths = eqn.params["jaxprs"], eqn.params["const_lengths"]
    subs, start = [], 0
    for title, jaxpr, length in zip(jaxprs._fields, jaxprs, lengths):
        consts = _ports("pass", start, start + length)
        start += length
        if title == "solve":
            sub = _straight(eqn, jaxpr, title, sum(lengths))
            subs.append(sub._replace(inputs=consts + sub.inputs))
        elif jaxpr is not None:
            sub = _unwired(jaxpr, title)
            subs.append(sub._replace(inputs=consts + sub.inputs[length:]))
    return "solve", subs


def _pallas(eqn: Any) -> Wiring:
    aliased = {result: slot for slot, result in eqn.params["input_output_aliases"]}
    first = compat.pallas_grid(eqn).run_time_extents
    return "kernel", [_kernel(eqn, eqn.params["jaxpr"], first, aliased)]


def _core_mesh(eqn: Any) -> Wiring:
    """`core_map` closes over its operands. `pl.kernel` takes them, then results and scratch."""
    jaxprs = list(_jaxprs_in(eqn.params))
    if len(jaxprs) > 1:  # One for each kind of core.
        return "opaque", [_unwired(jaxpr, title) for title, jaxpr in jaxprs]
    body = jaxprs[0][1]
    if eqn.primitive.name == "core_map":
        body = compat.with_constants_as_inputs(body)
    aliased = {result: slot for slot, result in eqn.params.get("input_output_aliases", {}).items()}
    return "kernel", [_kernel(eqn, body, 0, aliased)]


def _kernel(eqn: Any, jaxpr: Any, first: int, aliased: dict[int, int]) -> Sub:
    """A kernel takes Refs: the operands from `first` on, the results, and scratch space."""
    given, results = _ports("ref", first, len(eqn.invars)), range(len(eqn.outvars))
    ports = given + tuple(Port("ref", aliased.get(result), "out") for result in results)
    scratch = tuple(Port("ref", None, "scratch") for _ in jaxpr.invars[len(ports) :])
    return Sub(jaxpr, "", ports + scratch, (), tuple((len(given) + n, n) for n in results))


def _run_state(eqn: Any) -> Wiring:
    jaxpr = eqn.params["jaxpr"]
    slots = iter(range(len(eqn.invars)))
    filled = eqn.params.get("is_initialized") or [True] * len(eqn.invars)
    inputs = tuple(Port("ref", next(slots) if is_filled else None) for is_filled in filled)
    return "kernel", [Sub(jaxpr, "", inputs, (), tuple((i, i) for i in range(len(inputs))))]


def _run_scoped(eqn: Any) -> Wiring:
    """Its operands are the constants of its body, whose own inputs are scratch Refs."""
    jaxpr = eqn.params["jaxpr"]
    given = tuple(
        Port("ref" if hasattr(operand.aval, "inner_aval") else "pass", slot)
        for slot, operand in enumerate(eqn.invars)
    )
    scratch = (Port("ref", None, "scratch"),) * len(jaxpr.invars)
    body = compat.with_constants_as_inputs(jaxpr)
    return "kernel", [Sub(body, "", given + scratch, _ports("pass", 0, len(eqn.outvars)))]


def _unfinished(eqn: Any) -> Wiring:
    """A call that raised while it was traced. Its inputs may be slices of its operands."""
    inputs = (Port("unbound" if slot is None else "pass", slot) for slot in eqn.params["slots"])
    jaxpr = eqn.params["jaxpr"]
    return "call", [_unwired(jaxpr, "")._replace(inputs=tuple(inputs))]


def _named_combiner(eqn: Any) -> Wiring:
    """No bodies, since the primitive's name already says what its combiner does."""
    return "", []


_RULES: dict[str, Callable[[Any], Wiring]] = {
    "call": _call,
    "named_combiner": _named_combiner,
    "linear_call": _linear_call,
    "high_level": _high_level,
    "cond": _cond,
    "while": _while,
    "scan": _scan,
    "shard_map": _shard_map,
    "pmap": _pmap,
    "linear_solve": _linear_solve,
    "pallas": _pallas,
    "core_mesh": _core_mesh,
    "run_state": _run_state,
    "run_scoped": _run_scoped,
    "unfinished": _unfinished,
}
"""By `Primitive.wiring`."""
