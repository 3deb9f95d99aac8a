"""The first statement at which the values of two runs differ."""

from collections.abc import Iterator

from jpviz._ir import Finding, Graph

MARK = "alert"
"""It outranks the marks of the diff that it is part of."""


def find(graph: Graph) -> Iterator[Finding]:
    if graph.comparison and graph.comparison.divergence:
        from jpviz._report.values import divergence

        yield divergence.finding(graph, graph.comparison.divergence)
