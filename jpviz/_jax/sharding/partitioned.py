"""What compiling adds to a graph: XLA's transfers, its memory figures and its results' layouts."""

from typing import Any

from jpviz._analysis.parallel import communication_overlay
from jpviz._analysis.parallel.resharding import resharding_findings
from jpviz._ir import Graph
from jpviz._jax.capture.tracing import Traced
from jpviz._jax.hlo import compile_tagged
from jpviz._jax.sharding.constraints import at_constraints
from jpviz._jax.sharding.declared import Declared
from jpviz._jax.sharding.spread import with_shardings
from jpviz._jax.sharding.transfers import added_transfers, device_count


def partitioned(traced: Traced, declared: Declared) -> Graph:
    executable = compile_tagged(traced)
    graph = traced.graph._replace(xla_memory=_memory(executable.compiled))
    if declared.sizes:
        ranks = (len(graph.root.values[value].type.shape) for value in graph.root.outputs)
        outputs = list(map(declared.split, executable.shardings()[1], ranks))
        graph = with_shardings(graph, declared, outputs)
    module = executable.module()
    added = at_constraints(graph, added_transfers(graph, module, [*declared.meshes, graph.mesh]))
    overlay = communication_overlay(graph, added)
    if overlay is None:
        return graph
    findings = resharding_findings(graph, added, device_count(module))
    return graph._replace(
        overlays=(*graph.overlays, overlay), findings=(*graph.findings, *findings)
    )


def _memory(compiled: Any) -> tuple[tuple[str, int], ...]:
    analysis = compiled.memory_analysis()
    if analysis is None:
        return ()
    names = ("argument", "output", "temp", "alias")
    return tuple((name, int(getattr(analysis, f"{name}_size_in_bytes"))) for name in names)
