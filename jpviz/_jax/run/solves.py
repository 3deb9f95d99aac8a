"""Solves that failed without raising, and so only returned an error code."""

from collections.abc import Iterator

from jpviz._ir import Graph, Op, path_of, place_of
from jpviz._ir.run import FailedSolve, Run
from jpviz._ir.sites import body_at
from jpviz._jax import libraries


def failed_solves(graph: Graph, run: Run) -> Iterator[FailedSolve]:
    for library in libraries.imported():
        if library.solver is not None:
            yield from _failures(graph, run, library.solver)


def _failures(graph: Graph, run: Run, solver: libraries.Solver) -> Iterator[FailedSolve]:
    for place, region in run.regions.items():
        prefix = path_of(place) or ()
        for at, op in enumerate(graph.bodies[body_at(graph, prefix)].ops):
            codes = region.values.get(op.results[0]) if _gives_code(graph, op, solver) else None
            if codes is not None and codes.elements:
                reason = solver.failure(int(codes.low)) or solver.failure(int(codes.high))
                if reason:
                    yield FailedSolve(place_of((*prefix, at)), reason)


def _gives_code(graph: Graph, op: Op, solver: libraries.Solver) -> bool:
    """Whether it selects a solve's final result code."""
    if op.frame is None or len(op.results) != 1 or not (op.regions or op.primitive == "select_n"):
        return False
    return solver.makes_result_code(graph.frames[op.frame])
