"""The `bytes` overlay: what each operation reads and writes."""

from jpviz._analysis.cost import live_bytes
from jpviz._ir import Graph, Overlay
from jpviz._report.cost import CONTROL_FLOW, cost_overlay

_METHOD = (
    "Each operation reads its operands and writes its results. Fusion keeps many of these out of "
    f"main memory, so the compiled program usually moves less. {CONTROL_FLOW}"
)


def overlay(graph: Graph) -> Overlay:
    blank = Overlay("bytes", "Bytes read and written", "", _METHOD, "B")
    return cost_overlay(graph, blank, live_bytes)
