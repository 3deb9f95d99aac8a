"""A loop's carry that grows without bound in a run."""

from collections.abc import Iterator

from jpviz._ir import Finding, Graph


def find(graph: Graph) -> Iterator[Finding]:
    if graph.run and graph.run.carries:
        from jpviz._report.values import growth

        yield from growth.findings(graph)
