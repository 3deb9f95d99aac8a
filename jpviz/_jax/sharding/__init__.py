"""Where arrays live and, once compiled, what XLA moves between devices."""

from jpviz._ir import Graph
from jpviz._jax.capture.tracing import Traced
from jpviz._jax.sharding.declared import Declared
from jpviz._jax.sharding.local import with_local_shards
from jpviz._jax.sharding.spread import with_shardings


def laid_out(traced: Traced, compiled: bool) -> Graph:
    """The graph, with its mesh and the shardings that are known."""
    declared = Declared(traced)
    if compiled:
        from jpviz._jax.sharding.partitioned import partitioned

        graph = partitioned(traced, declared)
    else:
        graph = with_shardings(traced.graph, declared) if declared.sizes else traced.graph
    return with_local_shards(graph, traced.arguments or ()) if declared.meshes else graph


def sharded_graph(traced: Traced) -> Graph:
    return laid_out(traced, False)
