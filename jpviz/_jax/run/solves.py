"""Diffrax solves that failed with `throw=False`, and so only returned an error code."""

import sys
from collections.abc import Iterator

from jpviz._ir import Graph, Op, path_of, place_of
from jpviz._ir.run import FailedSolve, Run
from jpviz._ir.sites import body_at


def failed_solves(graph: Graph, run: Run) -> Iterator[FailedSolve]:
    results = getattr(sys.modules.get("diffrax"), "RESULTS", None)
    if results is None:
        return
    reasons = getattr(results, "_index_to_message", ())
    harmless = {results[results.successful], results[results.event_occurred]}
    for place, region in run.regions.items():
        prefix = path_of(place) or ()
        for at, op in enumerate(graph.bodies[body_at(graph, prefix)].ops):
            codes = region.values.get(op.results[0]) if _gives_the_code(graph, op) else None
            if codes is not None and codes.elements:
                said = (reasons[int(c)] for c in (codes.low, codes.high) if 0 <= c < len(reasons))
                if reason := next((text for text in said if text not in harmless), ""):
                    yield FailedSolve(place_of((*prefix, at)), reason)


def _gives_the_code(graph: Graph, op: Op) -> bool:
    """Whether it makes a solve's final result code, from `max_steps_reached` or the loop's."""
    if op.frame is None or len(op.results) != 1 or not (op.regions or op.primitive == "select_n"):
        return False
    frame = graph.frames[op.frame]
    is_in_loop = frame.file.endswith("diffrax/_integrate.py") and frame.function == "loop"
    return is_in_loop and frame.callee == "RESULTS.where"
