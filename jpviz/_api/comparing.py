"""`jpviz.diff`."""

from jpviz._program import Program


def diff(before: Program, after: Program) -> Program:
    """`after`, with what was added, removed and changed since `before`.

    Of two calls of one function, it also says whether JAX would compile the second, and why.
    """
    from jpviz._analysis.diff import Pairing

    for program in (before, after):
        if not isinstance(program, Program):
            raise TypeError(
                f"diff compares two programs, got {type(program).__name__}; "
                "make each with jpviz.trace(f)(*args)"
            )
    old, new = before._graph, after._graph
    comparison = Pairing(old, new).comparison()
    overlays = tuple(overlay for overlay in new.overlays if overlay.name != "diff")
    return Program(new._replace(comparison=comparison, overlays=overlays))
