"""Marking each equation with where it is, in the one thing that XLA keeps: its name stack."""

import functools
import re
from typing import Any

import jax

from jpviz._ir import Graph
from jpviz._ir.tags import tag
from jpviz._jax import compat, rules

_MOST_COPIES = 100_000
"""Equations. Past this, an older JAX names a shared body after its first call."""


def tagged(graph: Graph, jaxpr: Any) -> Any:
    """A copy of the graph's jaxpr, in which each equation's name ends in its body and index."""
    apart = graph.root.size <= _MOST_COPIES and _names_first_caller()
    root = len(graph.bodies) - 1
    # A copy is keyed by its body, and by a serial number if each call is to have its own.
    found = [((root, 0), jaxpr)]
    inner: dict[tuple[int, int], dict[int, dict[int, tuple[int, int]]]] = {(root, 0): {}}
    for key, original in found:
        eqns = compat.open_jaxpr(original)[0].eqns
        for index, (op, eqn) in enumerate(zip(graph.bodies[key[0]].ops, eqns)):
            # JAX expands a high-level primitive itself, later: its inside cannot be tagged.
            if not op.regions or compat.is_high_level(eqn):
                continue
            for region, sub in zip(op.regions, rules.wiring(eqn)[1]):
                callee = (region.body, len(found) if apart else 0)
                inner[key].setdefault(index, {})[id(sub.jaxpr)] = callee
                if callee not in inner:
                    inner[callee] = {}
                    found.append((callee, sub.jaxpr))

    copies: dict[tuple[int, int], Any] = {}
    for key, original in sorted(found, key=lambda entry: entry[0]):
        plain, _ = compat.open_jaxpr(original)
        eqns = []
        for index, eqn in enumerate(plain.eqns):
            info, params = eqn.source_info, eqn.params
            info = info.replace(name_stack=info.name_stack.extend(tag(key[0], index)))
            if index in inner[key]:
                bodies = {known: copies[callee] for known, callee in inner[key][index].items()}
                params = {name: _swapped(param, bodies) for name, param in params.items()}
            eqns.append(eqn.replace(source_info=info, params=params))
        copies[key] = _like(original, plain.replace(eqns=eqns))
    return copies[root, 0]


@functools.cache
def _names_first_caller() -> bool:
    """Whether this JAX writes the first caller's scopes into a function that it lowers once."""

    def outer(x: Any) -> Any:
        with jax.named_scope("caller"):
            return jax.jit(lambda y: -y)(x)

    lowered = jax.jit(outer).lower(jax.ShapeDtypeStruct((), "float32"))
    return bool(re.search(r'caller/[^"]*neg', lowered.as_text(debug_info=True)))


def _like(original: Any, copy: Any) -> Any:
    """The copy, closed if the original is."""
    is_closed = compat.open_jaxpr(original)[0] is not original
    if is_closed == (compat.open_jaxpr(copy)[0] is not copy):
        return copy
    return original.replace(jaxpr=copy) if is_closed else copy.jaxpr


def _swapped(param: Any, bodies: dict[int, Any]) -> Any:
    if id(param) in bodies:
        return _like(param, bodies[id(param)])
    if isinstance(param, tuple | list) and any(id(member) in bodies for member in param):
        members = [_swapped(member, bodies) for member in param]
        return type(param)(*members) if hasattr(param, "_fields") else type(param)(members)
    return param
