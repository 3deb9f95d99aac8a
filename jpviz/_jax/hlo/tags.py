"""Marking each equation with where it is, in the one thing that XLA keeps: its name stack."""

import functools
import re
from typing import Any

import jax

from jpviz._ir import Graph, Path
from jpviz._jax import compat, rules

_TAG = re.compile(r"(?:branch_(\d+)_fun/(?:[^/]*/)*?)?jpviz(\d+)_(\d+)_")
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
            if not op.regions or "_prim" in eqn.params:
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
            info = info.replace(name_stack=info.name_stack.extend(f"jpviz{key[0]}_{index}_"))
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


class TagReader:
    """From an instruction's `op_name` back to the path of its equation."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._known: dict[str, Path | None] = {}
        self._callers: dict[int, list[tuple[int, int, int]]] = {}
        for number, body in enumerate(graph.bodies):
            for index, op in enumerate(body.ops):
                for at, region in enumerate(op.regions):
                    self._callers.setdefault(region.body, []).append((number, index, at))

    def path(self, op_name: str) -> Path | None:
        if op_name not in self._known:
            self._known[op_name] = self._read(op_name)
        return self._known[op_name]

    def _read(self, op_name: str) -> Path | None:
        bodies = self._graph.bodies
        path: Path | None = None
        callees: list[int] = []
        # XLA joins the names of merged instructions with a semicolon.
        for branch, *numbers in _TAG.findall(op_name.partition(";")[0]):
            body, index = map(int, numbers)
            if body >= len(bodies) or index >= len(bodies[body].ops):
                continue
            if path is not None and body in callees:
                is_named = branch and callees[int(branch) :][:1] == [body]
                path += (int(branch) if is_named else callees.index(body), index)
            elif (route := self._only_route(body)) is not None:
                path = (*route, index)
            else:
                continue
            callees = [region.body for region in bodies[body].ops[index].regions]
        return path

    def _only_route(self, body: int) -> Path | None:
        """The way down to a body that is called from one place only."""
        route: list[int] = []
        while body != len(self._graph.bodies) - 1:
            callers = self._callers.get(body, ())
            if len(callers) != 1:
                return None
            body, index, region = callers[0]
            route += (region, index)
        return tuple(reversed(route))
