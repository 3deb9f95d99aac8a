"""`jpviz.load`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jpviz._program import Program

if TYPE_CHECKING:
    import os

    from jpviz._ir import Graph


def load(path: str | os.PathLike[str]) -> Program:
    """The program that `Program.save` wrote as JSON. It needs no JAX, and runs no code."""
    from jpviz._ir.store import read

    return Program(read(path, _rehearse))


def _rehearse(graph: Graph) -> None:
    """Make every report once, so that a file which was edited fails now or never."""
    from jpviz._output.files import WRITERS
    from jpviz._report.table import GROUPINGS, totals_of
    from jpviz._view.options import checked
    from jpviz._view.pictures import diagram_of

    program = Program(graph)
    facts = program._facts
    for overlay in facts.overlays():
        WRITERS[".txt"](facts, checked(color_by=overlay.name))
        diagram_of(facts, checked(color_by=overlay.name))
    diagram_of(facts, checked(collapse_primitives=False))
    for suffix in (".txt", ".dot", ".html"):
        WRITERS[suffix](facts, checked())
    for by in GROUPINGS:
        program.table(by)
    totals_of(graph)
