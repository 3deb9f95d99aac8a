"""The two costs as measures of a graph's operations, for the whole program or for one device."""

from collections.abc import Callable, Sequence
from typing import Any

from jpviz._analysis.cost.flops import flops_of
from jpviz._analysis.cost.tally import Measure
from jpviz._analysis.cost.traffic import bytes_of
from jpviz._analysis.per_device import Shares
from jpviz._ir import Graph, Op, Type, primitives

_Rule = Callable[[Op, Sequence[Type], Sequence[Type]], int | None]


def _remembered(rule: _Rule, type_of: Callable[[int, int], Type]) -> Measure:
    """A program has far fewer kinds of operation than operations."""
    known: dict[Any, int | None] = {}

    def measure(body: int, op: Op) -> int | None:
        types = tuple([type_of(body, value) for value in op.operands + op.results])
        key = (op.primitive, op.params, op.form, types)
        if key not in known:
            known[key] = rule(op, types[: len(op.operands)], types[len(op.operands) :])
        return known[key]

    return measure


def _whole(graph: Graph) -> Callable[[int, int], Type]:
    return lambda body, value: graph.bodies[body].values[value].type


def flops_measure(graph: Graph, shares: Shares | None = None) -> Measure:
    own = _remembered(flops_of, _whole(graph))

    def measure(body: int, op: Op) -> int | None:
        amount = own(body, op)
        if amount and op.regions:  # The rule counts applications of a scalar function.
            function = op.regions[0].body
            steps = [own(function, step) for step in graph.bodies[function].ops]
            amount *= sum(1 if step is None else step for step in steps)
        if amount and shares is not None:
            is_summed = op.primitive in primitives.CONTRACTIONS | primitives.REDUCTIONS
            amount = -(-amount // shares.ways(body, op.results + op.operands * is_summed))
        return amount

    return measure


def bytes_measure(graph: Graph, shares: Shares | None = None) -> Measure:
    return _remembered(bytes_of, _whole(graph) if shares is None else shares.type)
