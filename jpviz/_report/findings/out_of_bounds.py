"""An index that was clamped, dropped or filled in a run."""

from collections.abc import Iterator

from jpviz._analysis.values.indices import out_of_bounds
from jpviz._ir import Finding, Graph, source_of
from jpviz._report.values.indices import remedy, what_happened


def find(graph: Graph) -> Iterator[Finding]:
    for found in out_of_bounds(graph):
        source, badge = source_of(graph, found.path), f"index {found.value} {found.effect}"
        message = what_happened(graph, found)
        yield Finding("out_of_bounds", message, source, remedy(found), found.record.place, badge)
