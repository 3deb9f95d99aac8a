"""`jpviz.watch`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from jpviz._api._imports import when_imported
from jpviz._api.comparing import diff
from jpviz._api.tracing import trace
from jpviz._files import write_whole
from jpviz._format import printable
from jpviz._program import Program

if TYPE_CHECKING:
    from jpviz._ir import Finding, Graph


@contextlib.contextmanager
def watch() -> Iterator[CompileLog]:
    """Record every trace and compile, on any thread: `with jpviz.watch() as log:`.

    It does not import JAX, so a script can still set JAX's environment variables first.
    """
    log = CompileLog()

    def listen() -> None:
        from jpviz._jax.watch import listening

        stack.enter_context(listening(log._history.add))

    with contextlib.ExitStack() as stack, when_imported("jax", listen):
        yield log


class CompileLog:
    """What `watch` recorded. `print(log)` is a ranked summary. Its constructor is not public."""

    def __init__(self) -> None:
        from jpviz._analysis.recompiles import History

        self._history = History(_graph_of)

    def __str__(self) -> str:
        from jpviz._output import watch
        from jpviz._output.text import standard_output

        return watch.text(self._history, standard_output())

    __repr__ = __str__

    @property
    def compiles(self) -> int:
        """How often XLA compiled something, as `jax.log_compiles` counts."""
        return sum(row["compiles"] for row in self.table())

    @property
    def traces(self) -> int:
        """How often `jit` traced something, as `jax.log_compiles` counts."""
        return sum(row["traces"] for row in self.table())

    @property
    def findings(self) -> tuple[Finding, ...]:
        """A `recompile` finding for each cause, at the caller's line, the costliest first."""
        from jpviz._report.compiles import findings

        return findings(self._history)

    def table(self) -> list[dict[str, Any]]:
        """A dict for each function and calling line, the slowest first.

        Its keys are `name`, `kind`, `source`, `traces`, `compiles` and `seconds`.
        """
        from jpviz._report.compiles import records

        return records(self._history)

    def save(self, path: str | os.PathLike[str], *, source: bool = True) -> None:
        """Write .html, a page that leads to each program and each diff, or .txt.

        `source=False` leaves the text of the source code out of the file.
        """
        from jpviz._output import watch
        from jpviz._output.redaction import without_source
        from jpviz._output.text import FILE
        from jpviz._output.viewer import page
        from jpviz._report.registry import Facts
        from jpviz._view.options import checked

        def viewer(graph: Graph, earlier: Graph | None) -> str:
            if earlier is not None:
                graph = diff(Program(earlier), Program(graph))._graph
            return page(Facts(graph if source else without_source(graph)), checked())

        if checked_suffix(path) == ".html":
            write_whole(path, watch.page(self._history, viewer))
        else:
            write_whole(path, watch.text(self._history, FILE, source) + "\n")


def checked_suffix(path: str | os.PathLike[str]) -> str:
    suffix = PurePath(path).suffix.lower()
    if suffix not in (".html", ".txt"):
        name = printable(os.fspath(path))
        raise ValueError(f"cannot tell the format of {name}: end its name with .html or .txt")
    return suffix


def _graph_of(jaxpr: Any) -> Graph | None:
    try:
        return trace(jaxpr)()._graph
    except Exception:  # The user's script matters more than its picture.
        return None
