"""The cost of a hand-written kernel: its author's estimate, else its grid times its body."""

import itertools
import math
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

from jpviz._analysis.cost.intervals import ANY, Interval, Intervals
from jpviz._analysis.recursion import solved
from jpviz._analysis.totals import ByBody
from jpviz._ir import Graph, Op, Param, primitives
from jpviz._ir.graph import LEAF_FORMS
from jpviz._ir.repetition import copies_of, running_regions, trips_of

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


def launch_flops(graph: Graph, op: Op, own: ByBody) -> float | None:
    """A whole launch's FLOPs; None where they are its grid times its body, or have no bound."""
    if flops := estimate(op, "flops"):
        return flops
    bound = _bound(graph, op, own) if _varies(graph, op) else None
    return bound and bound.flops


def may_skip_work(graph: Graph, op: Op) -> bool:
    """Whether a kernel may leave out blocks, as a mask makes it, so that its figure is a bound."""
    if not is_launch(op):
        is_masked = op.param("mask_type", "NO_MASK") != "NO_MASK" or op.param("use_causal_mask")
        return op.primitive in primitives.CONTRACTIONS and bool(
            is_masked or op.param("sliding_window_length")
        )
    if _varies(graph, op) and not estimate(op, "flops"):
        bound = _bound(graph, op, {})
        return bound is not None and bound.may_skip
    return any(
        len({_has_product(graph, inner._replace(regions=(r,))) for r in inner.regions}) > 1
        for inner in _ops_inside(graph, op)
        if inner.form == "cond"
    )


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


def _has_product(graph: Graph, op: Op) -> bool:
    return any(inner.primitive in _PRODUCTS for inner in _ops_inside(graph, op))


class _Bound(NamedTuple):
    flops: float
    """Infinite if something has no upper bound."""
    may_skip: bool
    outputs: tuple[Interval, ...] = ()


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
        known = Intervals(body, inputs, dict(position))
        flops, may_skip = 0.0, False
        for at, op in enumerate(body.ops):
            if op.form in LEAF_FORMS:
                known.follow(op)
                amount = own.get(number, {}).get(at, 0)
                flops += math.inf if amount is None else amount
            else:
                bound = yield from of_regions(op, known, position)
                flops, may_skip = flops + bound.flops, may_skip or bound.may_skip
        return _Bound(flops, may_skip, tuple(map(known.of, body.outputs)))

    def of_regions(op: Op, known: Intervals, position: _Position) -> _Steps:
        length = trips_of(op)
        trips = known.trips(graph, op) if op.form == "while" else length and (length, length)
        places = list(_positions(op))
        if trips is None or not places:
            return _Bound(math.inf, False)
        fewest, most = trips or (0, 0)
        regions = known.branches(op) if op.form == "cond" else [r for _, r in running_regions(op)]
        inside = []
        for (inner, count), region in itertools.product(places, regions if most else ()):
            bound = yield region.body, known.passed(graph, op, region, most), inner + position
            inside.append(bound._replace(flops=count * most * bound.flops))
            if op.form == "call":
                known.update(zip(op.results, bound.outputs))
        multiplies = {_has_product(graph, op._replace(regions=(r,))) for r in regions}
        may_skip = len(multiplies) > 1 if op.form == "cond" else fewest < most
        amounts = [bound.flops for bound in inside]
        return _Bound(
            max(amounts) if op.form == "cond" else sum(amounts),
            may_skip or any(bound.may_skip for bound in inside),
        )

    region = kernel.regions[0]
    flops, may_skip = 0.0, copies_of(kernel) is None
    places = list(_positions(kernel))
    for position, count in places:
        question = (region.body, (ANY,) * len(region.inputs), position)
        bound = solved(question, of_body)[question]
        flops, may_skip = flops + count * bound.flops, may_skip or bound.may_skip
    return _Bound(round(flops), may_skip) if places and math.isfinite(flops) else None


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
