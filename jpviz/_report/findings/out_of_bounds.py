"""An index that was clamped, dropped or filled in a run."""

from collections.abc import Iterator

from jpviz._ir import Finding, Graph


def find(graph: Graph) -> Iterator[Finding]:
    if graph.run and graph.run.bad_indices:
        from jpviz._report.values import indices

        yield from indices.findings(graph)
