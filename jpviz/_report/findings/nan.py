"""A NaN in the result of a run."""

from collections.abc import Iterator

from jpviz._ir import Finding, Graph


def find(graph: Graph) -> Iterator[Finding]:
    if graph.run and graph.run.faults:
        from jpviz._report.values import faults

        yield from faults.findings(graph, "nan")
