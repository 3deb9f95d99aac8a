"""An Inf in the result of a run: one that an operation made, or that a failed solve left."""

from collections.abc import Iterator

from jpviz._ir import Finding, Graph


def find(graph: Graph) -> Iterator[Finding]:
    if graph.run and (graph.run.faults or graph.run.failed_solves):
        from jpviz._report.values import faults, solves

        yield from faults.findings(graph, "inf")
        yield from solves.findings(graph)
