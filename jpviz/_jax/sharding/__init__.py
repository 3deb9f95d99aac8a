"""Where a traced call's arrays live, as far as the program or its compiler says."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from jpviz._ir import Graph
from jpviz._ir.mesh import Mesh
from jpviz._jax.capture.tracing import Traced
from jpviz._jax.sharding.annotate import with_shardings
from jpviz._jax.sharding.declared import Declared
from jpviz._jax.sharding.local import this_process


class Sharded(NamedTuple):
    graph: Graph
    """The graph, with its mesh and with the known shardings in its types."""
    meshes: list[Mesh]
    """Each mesh that the program uses. The graph has only the sizes of all their axes."""


def sharded(traced: Traced, outputs: Sequence[Any] = ()) -> Sharded:
    """A call's graph with its shardings. `outputs` are those that the compiler chose."""
    declared, graph = Declared(traced), traced.graph
    if declared.sizes:
        ranks = (len(graph.root.values[value].type.shape) for value in graph.root.outputs)
        graph = with_shardings(graph, declared, list(map(declared.sharding, outputs, ranks)))
    if declared.meshes:
        graph = graph._replace(process=this_process(traced.arguments or ()))
    return Sharded(graph, list(declared.meshes))


def sharded_graph(traced: Traced) -> Graph:
    return sharded(traced).graph
