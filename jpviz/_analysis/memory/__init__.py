"""Peak memory, estimated as XLA would lay the program out for a GPU."""

from jpviz._analysis.donation import donations_of
from jpviz._analysis.memory.estimate import Estimate
from jpviz._analysis.per_device import per_device_of
from jpviz._ir import Graph
from jpviz._ir.cache import per_graph


def is_parallel(graph: Graph) -> bool:
    return per_device_of(graph).devices > 1


@per_graph
def estimate_of(graph: Graph, per_device: bool) -> Estimate:
    return Estimate(graph, per_device, donations_of(graph).aliases)


def device_estimate(graph: Graph) -> Estimate:
    """The estimate for one device, whether or not there are others."""
    return estimate_of(graph, is_parallel(graph))


def peak_bytes(graph: Graph) -> int:
    return estimate_of(graph, False).peak


def peak_bytes_per_device(graph: Graph) -> int | None:
    """The peak on each device; None for a program on one device."""
    return device_estimate(graph).peak if is_parallel(graph) else None


def needed_bytes(graph: Graph) -> int:
    """What one device needs: the estimate, unless XLA compiled for an accelerator."""
    compiled = graph.compiled
    if compiled and compiled.memory and compiled.platform in ("gpu", "tpu"):
        return compiled.memory.total_bytes
    return device_estimate(graph).peak
