"""The first statement at which the values of two runs differ."""

from collections.abc import Iterator

from jpviz._ir import Finding, Graph

MARK = "alert"
"""An alert outranks the marks of the diff that this finding is part of."""


def find(graph: Graph) -> Iterator[Finding]:
    if graph.comparison and graph.comparison.divergence:
        from jpviz._report.values import divergence

        yield divergence.finding(graph, graph.comparison.divergence)
