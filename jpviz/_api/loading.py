"""`jpviz.load`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jpviz._program import Program

if TYPE_CHECKING:
    import os


def load(path: str | os.PathLike[str]) -> Program:
    """The program that `Program.save` wrote as JSON. It needs no JAX, and runs no code."""
    from jpviz._ir.store import read

    return Program(read(path))
