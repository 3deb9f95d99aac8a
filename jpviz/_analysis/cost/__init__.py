"""FLOPs and bytes, from shapes alone."""

from collections.abc import Callable

from jpviz._analysis.cost.measures import bytes_measure, flops_measure
from jpviz._analysis.cost.report import described
from jpviz._analysis.cost.tally import Measure, Tally
from jpviz._analysis.liveness import needs_of, uses_of
from jpviz._analysis.per_device import Shares
from jpviz._ir import Graph, Overlay

_CONTROL_FLOW = (
    " A scan counts once for each step, a while loop for one iteration, and a cond as its dearest"
    " branch. Work that reaches no output is left out, since compilation drops it. Figures"
    " per device assume that a split dimension stays split from operand to result."
)
_FLOPS = Overlay(
    "flops",
    "FLOPs",
    "",
    "Counted from shapes: a multiply-add is two, and any other elementwise operation is one for"
    " each element, whatever its type." + _CONTROL_FLOW,
    "FLOP",
    per_trip=True,
)
_BYTES = Overlay(
    "bytes",
    "Bytes read and written",
    "",
    "Each operation reads its operands and writes its results. Fusion keeps many of these out of"
    " main memory, so the compiled program usually moves less." + _CONTROL_FLOW,
    "B",
    per_trip=True,
)


def total_flops(graph: Graph) -> int:
    return Tally(graph, uses_of(needs_of(graph)), flops_measure(graph)).total.amount


def flops_overlay(graph: Graph) -> Overlay:
    return _overlay(graph, _FLOPS, flops_measure)


def bytes_overlay(graph: Graph) -> Overlay:
    return _overlay(graph, _BYTES, bytes_measure)


def _overlay(
    graph: Graph, blank: Overlay, measure: Callable[[Graph, Shares | None], Measure]
) -> Overlay:
    uses, shares = uses_of(needs_of(graph)), Shares(graph)
    whole = Tally(graph, uses, measure(graph, None))
    each = Tally(graph, uses, measure(graph, shares), True) if shares.devices > 1 else None
    return described(graph, blank, uses, whole, each)
