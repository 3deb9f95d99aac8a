"""The cost of a hand-written kernel: its author's estimate, else its grid times its body."""

import itertools
import math
from collections.abc import Generator, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from jpviz._analysis.cost.intervals import ANY, Interval, Intervals
from jpviz._analysis.recursion import solved
from jpviz._analysis.totals import ByBody, Total, as_total
from jpviz._ir import Graph, Op, Param, Region, primitives
from jpviz._ir.graph import LEAF_FORMS
from jpviz._ir.repetition import copies_of, running_regions, trips_of

Caveat: TypeAlias = Literal["skips", "open loop"]
"""The kernel may skip blocks, as under a mask; or has a loop with no bound, and so no total."""

_SKIPS: frozenset[Caveat] = frozenset({"skips"})
_OPEN: frozenset[Caveat] = frozenset({"open loop"})
_PRODUCTS = primitives.in_family("contraction", "tile_product")
_FEW_CORES, _MOST_ROLES = 4, 16
"""Along a mesh axis this short each core may have a role of its own, so each is followed alone."""


def is_launch(op: Op) -> bool:
    """Whether its body runs on the chip as one kernel."""
    return op.primitive in primitives.LAUNCHES


def estimate(op: Op, figure: str) -> int | None:
    """A figure of the kernel's `cost_estimate`, for the whole call."""
    pairs: Any = op.param("cost_estimate")
    for pair in pairs if isinstance(pairs, tuple) else ():
        match pair:
            case (str() as name, int() as amount) if name == figure and amount > 0:
                return amount
    return None


def launch_flops(graph: Graph, op: Op, own: ByBody) -> float | Total | None:
    """A whole launch's FLOPs; None where they are its grid times its body, or have no bound.

    Of a loop with no bound, one trip is counted and the rest is unknown.
    """
    if flops := estimate(op, "flops"):
        return flops
    bound = _bound(graph, op, own) if _varies(graph, op) else None
    if bound and "open loop" in bound.caveats:
        return Total(bound.flops, 1)
    return bound and bound.flops


def caveats(graph: Graph, op: Op) -> frozenset[Caveat]:
    """Why a kernel's FLOPs may not be exact."""
    if not is_launch(op):
        is_masked = op.param("mask_type", "NO_MASK") != "NO_MASK" or op.param("use_causal_mask")
        is_partial = is_masked or op.param("sliding_window_length")
        return _SKIPS if is_partial and op.primitive in primitives.CONTRACTIONS else frozenset()
    if _varies(graph, op) and not estimate(op, "flops"):
        bound = _bound(graph, op, {})
        return bound.caveats if bound else frozenset()
    conds = (inner for inner in _ops_inside(graph, op) if inner.form == "cond")
    return _SKIPS if any(_only_some_multiply(graph, c, c.regions) for c in conds) else frozenset()


def _varies(graph: Graph, kernel: Op) -> bool:
    """Whether it takes an analysis of its indices to say how often its parts run."""
    forms = {op.form for op in _ops_inside(graph, kernel)}
    has_roles = kernel.param("grid_names") and "cond" in forms
    return kernel.form == "kernel" and bool("while" in forms or has_roles or not copies_of(kernel))


def _ops_inside(graph: Graph, op: Op) -> list[Op]:
    """The operations in its bodies, at any depth, each body once."""
    found, seen = [op], set()
    for outer in found:
        for region in outer.regions:
            if region.body not in seen:
                seen.add(region.body)
                found += graph.bodies[region.body].ops
    return found[1:]


def _computes_arrays(graph: Graph, loop: Op) -> bool:
    """Whether it does more than copy, wait, or search among scalars."""
    bodies = {r.body for op in (loop, *_ops_inside(graph, loop)) for r in op.regions}
    return any(
        primitives.primitive(op.primitive).flops != 0
        and any(body.values[value].type.shape for value in op.operands)
        for body in map(graph.bodies.__getitem__, bodies)
        for op in body.ops
        if op.form in LEAF_FORMS
    )


def _only_some_multiply(graph: Graph, cond: Op, branches: Sequence[Region]) -> bool:
    insides = (_ops_inside(graph, cond._replace(regions=(branch,))) for branch in branches)
    return len({any(op.primitive in _PRODUCTS for op in ops) for ops in insides}) > 1


class _Bound(NamedTuple):
    flops: float
    """Infinite if something has no upper bound."""
    caveats: frozenset[Caveat] = frozenset()
    outputs: tuple[Interval, ...] = ()

    def plus(self, other: "_Bound", times: int = 1) -> "_Bound":
        return _Bound(self.flops + times * other.flops, self.caveats | other.caveats)


_Position = tuple[tuple[Param, Interval], ...]
"""The index along each axis of the grid."""
_Question = tuple[int, tuple[Interval, ...], _Position]
"""A body, the interval of each of its inputs, and where in the grid it runs."""
_Steps = Generator[_Question, _Bound, _Bound]


def _bound(graph: Graph, kernel: Op, own: ByBody) -> _Bound | None:
    """A kernel's FLOPs with each loop at the most trips that any grid point makes."""

    def of_body(question: _Question) -> _Steps:
        number, inputs, position = question
        body = graph.bodies[number]
        known, total = Intervals(body, inputs, dict(position)), _Bound(0)
        for at, op in enumerate(body.ops):
            if op.form in LEAF_FORMS:
                known.follow(op)
                amount, unknown = as_total(own.get(number, {}).get(at, 0))
                total = total.plus(_Bound(math.inf if unknown else amount))
            elif op.form == "cond":
                total = total.plus((yield from of_branches(op, known, position)))
            else:
                total = total.plus((yield from of_runs(op, known, position)))
        return total._replace(outputs=tuple(map(known.of, body.outputs)))

    def of_branches(cond: Op, known: Intervals, position: _Position) -> _Steps:
        branches = known.branches(cond)
        most = _Bound(0, _SKIPS if _only_some_multiply(graph, cond, branches) else frozenset())
        for branch in branches:
            bound = yield branch.body, known.passed(graph, cond, branch, 1), position
            most = _Bound(max(most.flops, bound.flops), most.caveats | bound.caveats)
        return most

    def of_runs(op: Op, known: Intervals, position: _Position) -> _Steps:
        length, places = trips_of(op), list(_positions(op))
        if length is None or not places:
            return _Bound(math.inf)
        fewest, most = known.trips(graph, op) if op.form == "while" else (length, length)
        if most == math.inf:
            total, counted = _Bound(0, _OPEN if _computes_arrays(graph, op) else frozenset()), 1
        else:
            total, counted = _Bound(0, _SKIPS if fewest < most else frozenset()), int(most)
        regions = running_regions(op) if counted else ()
        for (inner, count), (_, region) in itertools.product(places, regions):
            bound = yield region.body, known.passed(graph, op, region, most), inner + position
            total = total.plus(bound, count * counted)
            if op.form == "call":
                known.update(zip(op.results, bound.outputs))
        return total

    (region,), places = kernel.regions, list(_positions(kernel))
    total = _Bound(0, _SKIPS if copies_of(kernel) is None else frozenset())
    for position, count in places:
        question = (region.body, (ANY,) * len(region.inputs), position)
        total = total.plus(solved(question, of_body)[question], count)
    return total if places and math.isfinite(total.flops) else None


def _positions(op: Op) -> Iterator[tuple[_Position, int]]:
    """The parts of a grid that are followed together, and their sizes; none if it has no bound."""
    grid: Any = op.param("largest_grid") or op.param("grid", ())
    if not all(isinstance(extent, int) for extent in grid):
        return
    batched: Any = op.param("vmapped_dims", ())
    names: Any = op.param("grid_names", ())
    extents = [extent for axis, extent in enumerate(grid) if axis not in batched]
    whole = {
        axis: (0, n - 1) for key in (range(len(extents)), names) for axis, n in zip(key, extents)
    }
    apart: dict[Param, int] = {}
    for name, extent in reversed(list(zip(names, extents))):
        if extent <= _FEW_CORES and extent * math.prod(apart.values()) <= _MOST_ROLES:
            apart[name] = extent
    for indices in itertools.product(*map(range, apart.values())):
        position = whole | {name: (index, index) for name, index in zip(apart, indices)}
        yield tuple(position.items()), math.prod(grid) // math.prod(apart.values())
