"""Peak memory, estimated as XLA would lay the program out for a GPU."""

from jpviz._analysis.memory.donation import donations_of
from jpviz._analysis.memory.estimate import Estimate
from jpviz._ir import Graph
from jpviz._ir.cache import per_graph


@per_graph
def estimate_of(graph: Graph, per_device: bool) -> Estimate:
    return Estimate(graph, per_device, donations_of(graph).aliases)


def peak_bytes(graph: Graph) -> int:
    return estimate_of(graph, False).peak
