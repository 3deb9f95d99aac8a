"""`unrolled_loop`: a long Python loop, each iteration of which was traced anew."""

from collections.abc import Iterator

from jpviz._analysis.findings.unrolled_loop import UnrolledLoop, unrolled_loops
from jpviz._ir import Finding, Graph, place_of
from jpviz._ir.places import line_of
from jpviz._report.findings._wording import one_for_each_line

_SCAN = "Use jax.lax.scan or jax.lax.fori_loop, which trace and compile the step once."
_MAP = "No iteration depends on another: use jax.vmap, or jax.lax.map to save memory."


def find(graph: Graph) -> Iterator[Finding]:
    return one_for_each_line(map(_finding, unrolled_loops(graph)))


def _finding(loop: UnrolledLoop) -> Finding:
    message = (
        f"A Python loop in {loop.frame.function} is unrolled: {loop.iterations:,} iterations "
        f"make {loop.operations:,} operations, and compile time grows with them."
    )
    remedy = _SCAN if loop.is_sequential else _MAP
    return Finding("unrolled_loop", message, line_of(loop.frame), remedy, place_of(loop.path))
