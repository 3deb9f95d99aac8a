"""`jpviz.diff`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jpviz._program import Program

if TYPE_CHECKING:
    pass


def diff(before: Program, after: Program) -> Program:
    """`after`, with what was added, removed and changed since `before`."""
    from jpviz._analysis.diff import compared

    for program in (before, after):
        if not isinstance(program, Program):
            raise TypeError(
                f"diff compares two programs, got {type(program).__name__}; "
                "make each with jpviz.trace(f)(*args)"
            )
    return Program(compared(before._graph, after._graph))
