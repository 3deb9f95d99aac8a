"""The cost of a hand-written kernel: its author's estimate, else its grid times its body."""

from collections.abc import Generator
from typing import Any, NamedTuple

from jpviz._analysis.cost import intervals
from jpviz._analysis.cost.intervals import Interval
from jpviz._analysis.recursion import solved
from jpviz._analysis.totals import ByBody
from jpviz._ir import Graph, Op, primitives
from jpviz._ir.repetition import copies_of, running_regions, runs_of


def is_launch(op: Op) -> bool:
    """Whether its body runs on the chip as one kernel."""
    return op.primitive == "pallas_call" or op.param("cost_estimate") is not None


def estimate(op: Op, figure: str) -> int | None:
    """A figure of the kernel's `cost_estimate`, for the whole call."""
    pairs: Any = op.param("cost_estimate")
    for pair in pairs if isinstance(pairs, tuple) else ():
        match pair:
            case (str() as name, int() as amount) if name == figure and amount > 0:
                return amount
    return None


def launch_flops(graph: Graph, op: Op, own: ByBody) -> float | None:
    """A whole launch's FLOPs; None where they are simply its grid times its body."""
    return estimate(op, "flops") or _with_bounded_loops(graph, op, own)


def may_skip_work(graph: Graph, op: Op) -> bool:
    """Whether a kernel may leave out masked blocks, so that its figure is an upper bound."""
    if not is_launch(op):
        is_masked = op.param("mask_type", "NO_MASK") != "NO_MASK" or op.param("use_causal_mask")
        return op.primitive in primitives.CONTRACTIONS and bool(
            is_masked or op.param("sliding_window_length")
        )
    for inner in _ops_inside(graph, op):
        multiplies = {_has_product(graph, inner._replace(regions=(r,))) for r in inner.regions}
        if inner.form == "cond" and len(multiplies) > 1:
            return True
        if inner.form == "while" and True in multiplies and not estimate(op, "flops"):
            return _with_bounded_loops(graph, op, {}) is not None
    return False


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
    return any(inner.primitive in primitives.CONTRACTIONS for inner in _ops_inside(graph, op))


class _Bound(NamedTuple):
    flops: float | None
    """None if something in the body has no upper bound."""
    outputs: tuple[Interval, ...]


_Question = tuple[int, tuple[Interval, ...]]
"""A body, and the interval of each of its inputs."""


def _with_bounded_loops(graph: Graph, kernel: Op, own: ByBody) -> float | None:
    """A kernel's FLOPs with each while loop at the most trips that any grid point makes."""
    points = copies_of(kernel)
    has_loop = any(op.form == "while" for op in _ops_inside(graph, kernel))
    if kernel.form != "kernel" or points is None or not has_loop:
        return None
    extents: Any = kernel.param("grid", ())
    batched: Any = kernel.param("vmapped_dims", ())
    grid = [extent for axis, extent in enumerate(extents) if axis not in batched]

    def solve(question: _Question) -> Generator[_Question, _Bound, _Bound]:
        number, inputs = question
        body = graph.bodies[number]
        known = intervals.Known(body, inputs, grid)
        flops: float | None = 0
        for at, op in enumerate(body.ops):
            if op.form in ("", "opaque"):
                amount = own.get(number, {}).get(at, 0)
                known.follow(op)
            else:
                inside = []
                for _, region in running_regions(op):
                    bound = yield region.body, known.passed(op, region)
                    inside.append(bound.flops)
                    if op.form == "call":
                        known.update(zip(op.results, bound.outputs))
                runs = known.most_trips(graph, op) if op.form == "while" else runs_of(op)
                amounts = [amount for amount in inside if amount is not None]
                each = max(amounts, default=0) if op.form == "cond" else sum(amounts)
                amount = None if runs is None or None in inside else runs * each
            flops = None if flops is None or amount is None else flops + amount
        return _Bound(flops, tuple(map(known.of, body.outputs)))

    region = kernel.regions[0]
    question = (region.body, (intervals.ANY,) * len(region.inputs))
    flops = solved(question, solve)[question].flops
    return None if flops is None else points * flops
