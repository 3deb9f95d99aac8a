"""`jpviz.diff`."""

import math
import numbers

from jpviz._program import Program


def diff(before: Program, after: Program, *, tolerance: float | None = None) -> Program:
    """`after`, with what was added, removed and changed since `before`.

    Of two calls of one function, it also says whether JAX would compile the second, and why.

    Args:
        before: The earlier program.
        after: The later one.
        tolerance: For two programs from `jpviz.run`: the first statement whose values differ by
            more than this fraction is a `diverged` finding.
    """
    from jpviz._analysis.diff import Pairing
    from jpviz._analysis.divergence import first_divergence

    for program in (before, after):
        if not isinstance(program, Program):
            raise TypeError(
                f"diff compares two programs, got {type(program).__name__}; "
                "make each with jpviz.trace(f)(*args)"
            )
    old, new = before._graph, after._graph
    were_run = old.run is not None and new.run is not None
    if tolerance is not None:
        _check_tolerance(tolerance, were_run)
    pairing = Pairing(old, new)
    comparison = pairing.comparison()
    if were_run:
        divergence = first_divergence(old, new, pairing.paths(), pairing.outputs, tolerance)
        comparison = comparison._replace(divergence=divergence)
    overlays = tuple(overlay for overlay in new.overlays if overlay.name != "diff")
    return Program(new._replace(comparison=comparison, overlays=overlays), after.kept)


def _check_tolerance(tolerance: object, were_run: bool) -> None:
    if isinstance(tolerance, bool) or not isinstance(tolerance, numbers.Real):
        raise TypeError(f"tolerance must be a number, got {tolerance!r}")
    if not 0 <= float(tolerance) < math.inf:
        raise ValueError(f"tolerance must be a finite number of at least 0, got {tolerance}")
    if not were_run:
        raise ValueError("tolerance compares values: make both programs with jpviz.run(f)(*args)")
