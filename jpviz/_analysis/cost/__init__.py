"""FLOPs and bytes from shapes alone, for the whole program or for one device."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from jpviz._analysis.cost import kernels
from jpviz._analysis.cost.flops import flops_of
from jpviz._analysis.cost.indexing import index_arithmetic
from jpviz._analysis.cost.traffic import bytes_of
from jpviz._analysis.liveness import dead_calls, liveness_of
from jpviz._analysis.per_device import per_device_of
from jpviz._analysis.totals import Total, Totals
from jpviz._ir import Graph, Op, Type, primitives
from jpviz._ir.cache import per_graph
from jpviz._ir.graph import LEAF_FORMS

_Formula = Callable[[Op, Sequence[Type], Sequence[Type]], int | None]
_Amounts = dict[int, dict[int, float | Total | None]]
_CALLBACKS = primitives.in_family("callback")


def total_flops(graph: Graph) -> int:
    return int(live_flops(graph, False).total.amount)


def are_flops_partial(graph: Graph) -> bool:
    """Whether the total leaves out work on the device, or is 0 only for want of a known cost."""
    totals = live_flops(graph, False)
    if not totals.total.unknown:
        return False
    unknown = (graph.bodies[body].ops[at] for body, at in totals.unknown_ops())
    return not totals.total.amount or any(op.primitive not in _CALLBACKS for op in unknown)


@per_graph
def live_flops(graph: Graph, per_device: bool) -> Totals:
    """The FLOPs of the operations that are live in any call of their body."""
    own = _without_dead_calls(graph, _flops(graph, liveness_of(graph).ops))
    if per_device:
        device = per_device_of(graph)
        for body, amounts in own.items():
            for at, amount in amounts.items():
                partitions = device.partitions(body, graph.bodies[body].ops[at])
                if isinstance(amount, Total):
                    amounts[at] = amount._replace(amount=-(-amount.amount // partitions))
                elif amount:
                    amounts[at] = -(-amount // partitions)
    return Totals(graph, own, per_device)


@per_graph
def all_flops(graph: Graph) -> Totals:
    """The FLOPs of every operation, live or not."""
    ops = {number: range(len(body.ops)) for number, body in enumerate(graph.bodies)}
    return Totals(graph, _flops(graph, ops))


@per_graph
def live_bytes(graph: Graph, per_device: bool) -> Totals:
    """What each operation reads and writes. A kernel's inside is not in main memory."""
    own_bytes = _memoized(bytes_of, per_device_of(graph).type if per_device else _whole_type(graph))
    own: _Amounts = {}
    for body, indices in liveness_of(graph).ops.items():
        amounts = own[body] = {}
        for at in indices:
            op = graph.bodies[body].ops[at]
            if op.form in LEAF_FORMS or kernels.is_launch(op):
                amounts[at] = kernels.estimate(op, "bytes_accessed") or own_bytes(body, op)
    return Totals(graph, _without_dead_calls(graph, own), per_device)


def _flops(graph: Graph, chosen: Mapping[int, Iterable[int]]) -> _Amounts:
    own_flops = _memoized(flops_of, _whole_type(graph))
    uncounted = index_arithmetic(graph)
    own: _Amounts = {}
    for body in sorted(chosen):  # A kernel's cost can rest on that of its bodies.
        amounts = own[body] = {}
        for at in chosen[body]:
            op = graph.bodies[body].ops[at]
            if (body, at) in uncounted:
                amounts[at] = 0
            elif not op.regions:
                amounts[at] = own_flops(body, op)
            elif kernels.is_launch(op) and (flops := kernels.launch_flops(graph, op, own)):
                amounts[at] = flops
            elif op.form == "opaque":  # Its formula counts applications of a scalar function.
                function = op.regions[0].body
                steps = [own_flops(function, step) for step in graph.bodies[function].ops]
                count = own_flops(body, op)
                amounts[at] = count and count * sum(1 if step is None else step for step in steps)
    return own


def _without_dead_calls(graph: Graph, own: _Amounts) -> _Amounts:
    for body, at in dead_calls(graph):
        own[body][at] = 0
    return own


def _memoized(
    formula: _Formula, type_of: Callable[[int, int], Type]
) -> Callable[[int, Op], int | None]:
    """`formula`, cached by kind of operation, of which a program has few."""
    known: dict[Any, int | None] = {}

    def amount(body: int, op: Op) -> int | None:
        types = tuple([type_of(body, value) for value in op.operands + op.results])
        key = (op.primitive, op.params, op.form, len(op.operands), types)
        if key not in known:
            known[key] = formula(op, types[: len(op.operands)], types[len(op.operands) :])
        return known[key]

    return amount


def _whole_type(graph: Graph) -> Callable[[int, int], Type]:
    return lambda body, value: graph.bodies[body].values[value].type
