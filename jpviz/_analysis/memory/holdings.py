"""The arrays that make up the peak, and those that a backward pass keeps."""

from typing import NamedTuple

from jpviz._analysis.liveness import Needs, Routes, running_regions
from jpviz._analysis.memory.buffers import Buffers
from jpviz._analysis.memory.lifetimes import Profile
from jpviz._ir import Graph, Path, Type
from jpviz._ir.links import Links


class Holding(NamedTuple):
    size: int
    name: str
    type: Type
    path: Path = ()
    """Of the operation that made it; empty for an argument or a constant."""
    argument: int | None = None


class _Scope(NamedTuple):
    """A body at one call site."""

    body: int
    path: Path
    caller: "_Scope | None" = None


class Holdings:
    def __init__(self, graph: Graph, buffers: Buffers) -> None:
        self._graph, self._buffers = graph, buffers
        self._links = Links(graph)

    def at_peak(self, root: Profile) -> tuple[Path, list[Holding]]:
        """Where the peak falls, and the buffers that the bodies account for there."""
        found = []
        profile, scope, copies = root, _Scope(root.needs.body, ()), 1
        while True:
            at = profile.peak_at
            found += [self._traced(scope, buffer, copies) for buffer in profile.alive(at)]
            if at not in profile.inner:
                ops = profile.needs.ops
                return ((*scope.path, min(at, ops[-1])) if ops else scope.path[:-1]), found
            number, profile, times = profile.inner[at]
            scope = _Scope(profile.needs.body, (*scope.path, at, number), scope)
            copies *= times

    def residuals(self, uses: list[Needs]) -> list[Holding]:
        """What a forward pass computes and the backward pass reads. Arguments cost nothing more."""
        routes = Routes(uses)
        found = {}
        for needs in uses:
            ops, homes = self._graph.bodies[needs.body].ops, self._buffers.homes[needs.body]
            forward = [at for at in needs.ops if ops[at].phase == "forward"]
            if not forward:
                continue
            scope = None
            for at in needs.ops:
                is_backward = ops[at].phase in ("backward", "recompute")
                for value in needs.operands.get(at, ops[at].operands) if is_backward else ():
                    buffer = homes[value]
                    made_at = self._links.maker(needs.body, buffer)
                    if made_at is None or (needs.body, buffer) in found:
                        continue
                    if made_at <= forward[-1] and ops[made_at].phase in ("", "forward"):
                        scope = scope or _Scope(needs.body, routes.path(needs.body, 0)[:-1])
                        found[needs.body, buffer] = self._traced(scope, buffer, 1)
        return list(found.values())

    def _traced(self, scope: _Scope, value: int, copies: int) -> Holding:
        """Follow a buffer out through arguments, and in through results, to where it was made."""
        bodies = self._graph.bodies
        size, type_ = self._buffers.sizes[scope.body][value], bodies[scope.body].values[value].type
        name, made = "", scope.path[:-1]
        while True:
            name = name or bodies[scope.body].values[value].name
            value = self._buffers.homes[scope.body][value]
            name = name or bodies[scope.body].values[value].name
            if (at := self._links.maker(scope.body, value)) is not None:
                op, made = bodies[scope.body].ops[at], (*scope.path, at)
                if op.form in ("", "opaque", "kernel", "cond"):
                    return Holding(size * copies, name, type_, made)
                number, region = running_regions(op)[-1]
                scope = _Scope(region.body, (*made, number))
                value = bodies[region.body].outputs[op.results.index(value)]
                continue
            position = self._links.position(scope.body, value)
            if position is None or scope.caller is None:
                return Holding(size * copies, name, type_, made, None if made else position)
            at, number = scope.path[-2:]
            op = bodies[scope.caller.body].ops[at]
            port = op.regions[number].inputs[position]
            if port.role == "carry" or port.slot is None:
                return Holding(size * copies, name, type_, scope.path[:-1])
            scope, value, name = scope.caller, op.operands[port.slot], ""
            made = scope.path[:-1]
