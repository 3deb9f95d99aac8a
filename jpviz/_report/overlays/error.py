"""`error`: where tracing stopped. The picture opens down to the failing call, and marks it."""

from jpviz._ir import Graph, Note, Overlay
from jpviz._report.findings.error import find


def overlay(graph: Graph) -> Overlay | None:
    failure = graph.call.failure if graph.call else None
    if failure is None or graph.run is not None:
        return None
    (finding,) = find(graph)
    where = f" at {failure.source}" if failure.source else ""
    return Overlay(
        "error",
        "Error",
        f"tracing stopped{where} with {failure.exception}",
        "The program is shown as far as it was traced.",
        notes={failure.place: Note(finding.message, failure.exception, "alert")},
        reveal=(failure.place,),
    )
