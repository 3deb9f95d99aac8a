"""The `flops` overlay: where the arithmetic is."""

from jpviz._analysis.cost import live_flops
from jpviz._ir import Graph, Overlay
from jpviz._report.cost import CONTROL_FLOW, cost_overlay

_METHOD = (
    "Counted from shapes: a multiply-add is two, and any other elementwise operation is one for "
    f"each element, whatever its type. {CONTROL_FLOW}"
)


def overlay(graph: Graph) -> Overlay:
    return cost_overlay(graph, Overlay("flops", "FLOPs", "", _METHOD, "FLOP"), live_flops)
