"""`compiled=True`: compile a traced call, and read what XLA made of it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from jpviz._collector import collector_paused
from jpviz._ir import Graph

if TYPE_CHECKING:
    from jpviz._analysis.hlo.text import Module
    from jpviz._jax.capture.tracing import Traced
    from jpviz._jax.hlo import Executable


class Compilation(NamedTuple):
    graph: Graph
    """The graph, with its `compiled` record."""
    module: Module


@collector_paused()
def compiled_graph(traced: Traced) -> Graph:
    from jpviz._jax.hlo import compile_tagged

    return read_executable(traced, compile_tagged(traced)).graph


def read_executable(traced: Traced, executable: Executable) -> Compilation:
    from jpviz._analysis import hlo
    from jpviz._jax.sharding import sharded

    graph, meshes = sharded(traced, executable.shardings()[1])
    module = hlo.tagged_module(graph, executable.text())
    compiled = hlo.compiled_facts(graph, module, executable.devices()[0].platform, meshes)
    return Compilation(
        graph._replace(compiled=compiled._replace(memory=executable.memory())), module
    )
