"""A failed solve, in words."""

from collections.abc import Iterator

from jpviz._analysis.values.blame import unfinished_solve
from jpviz._ir import Finding, Graph, call_stack, path_of, source_of
from jpviz._report.values import remedies, words


def findings(graph: Graph) -> Iterator[Finding]:
    if unfinished := unfinished_solve(graph):
        (place, reason), outputs = unfinished
        reached = words.outputs(graph, outputs[0], len(outputs))
        message = (
            f"The solve failed, and the Inf that it left for the times that it never reached "
            f"is in {reached}. {reason.strip()}{_first_birth(graph)}"
        )
        source = source_of(graph, path_of(place) or ())
        yield Finding("inf", message, source, remedies.FAILED_SOLVE, place, "the solve failed")


def _first_birth(graph: Graph) -> str:
    """A sentence on the user's first NaN or Inf, which makes a solver reject steps and fail."""
    for birth in graph.run.births if graph.run else ():
        path = path_of(birth.place)
        if path and any(not frame.library for frame in call_stack(graph, path)[:1]):
            return f" Before that, {words.operation_at(graph, path)} made a NaN or Inf."
    return ""
