"""`Program`: the public face of a traced program."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

from jpviz._format import counted, printable
from jpviz._ir import Finding, Graph
from jpviz._report.registry import Facts
from jpviz._view.options import checked
from jpviz._view.pictures import diagram_of

if TYPE_CHECKING:
    import os
    from collections.abc import Mapping

    import pydot


class Program:
    """What JAX made of a function, as plain data: from `trace`, `run`, `profile`, `diff` or `load`.

    Its constructor is not public.
    """

    def __init__(self, graph: Graph, kept: Mapping[str, Any] | None = None) -> None:
        self._graph = graph
        self._kept = dict(kept or {})
        self._facts = Facts(graph)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self._graph == other._graph

    def __hash__(self) -> int:
        return hash((self._graph.name, self._graph.root.size))

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self._graph, self._kept)

    def __str__(self) -> str:
        from jpviz._output.text import outline

        return outline(self._facts, checked())

    def __repr__(self) -> str:
        size = counted(self._graph.root.size, "operation")
        return f"<jpviz.Program {printable(self._graph.name)}: {size}>"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        from jpviz._output.viewer import notebook_bundle

        return notebook_bundle(self._facts, checked())

    def _mime_(self) -> tuple[str, str]:
        """What marimo shows."""
        return "text/html", self._repr_mimebundle_()["text/html"]

    @property
    def flops(self) -> int:
        """Floating-point operations in one call, leaving out what host callbacks do.

        A `RuntimeWarning` says if it leaves out other work of unknown cost, or no cost is known.
        """
        from jpviz._analysis.cost import total_flops
        from jpviz._report.cost import partial_flops_warning

        if message := partial_flops_warning(self._graph):
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return total_flops(self._graph)

    @property
    def peak_bytes(self) -> int:
        """The most memory that is alive at once: an estimate that allows for fusion."""
        from jpviz._analysis.memory import peak_bytes

        return peak_bytes(self._graph)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Probable mistakes, each with `.kind`, `.message`, `.source` and `.remedy`."""
        return self._facts.findings

    @property
    def kept(self) -> dict[str, Any]:
        """The arrays that `jpviz.run(f, keep=...)` asked for, by name. They are not saved.

        A variable that is assigned on several lines has the values of the last. If several
        functions use a name, it is the outermost one's, and the others are under `function/name`.
        Values of different shapes come as a list. Under `vmap`, lanes that a `cond` or `while`
        discards have values too. `∂name` is a gradient: arrays in a dict or list have none, nor
        has a call's result unless it is assigned to a variable.
        """
        return self._kept

    @property
    def totals(self) -> dict[str, Any]:
        """The whole program's numbers: `parameters`, `flops` and `peak_bytes`.

        Where they are known it also has `peak_bytes_per_device`, `xla_bytes` (what XLA reserves on
        each device), `communication_bytes`, `seconds` (in kernels) and `least_seconds`. If `flops`
        leaves out operations of unknown cost, `uncounted_operations` says how many.
        """
        from jpviz._report.table import totals_of

        return totals_of(self._graph)

    def table(self, by: str = "module") -> list[dict[str, Any]]:
        """The program's numbers, as a list of dicts that prints as a table.

        Each row has `name`, `source`, `operations` (a loop's body counts once), `parameters`,
        `flops` and `bytes`, and where measured `seconds` and `communication_bytes` (sent by each
        device). A gradient adds `forward_flops`, `backward_flops` and `recomputed_flops`, and the
        same for `seconds`. A device adds `least_seconds`, `bound` and, in a profile,
        `share_of_peak`. An unknown figure is None. If some cost is unknown, `uncounted_operations`
        says how many operations each row's `flops` leaves out. The row `(unplaced)` has unused
        parameters, and kernels with no source.

        Args:
            by: `"module"`, `"function"`, `"line"` or `"primitive"`. A module's or function's row
                includes what it calls. Rows by line or primitive add up to the program.
        """
        from jpviz._output.table import Rows

        return Rows(self._graph, by)

    def draw(
        self, collapse_primitives: bool = True, show_avals: bool = True, **options: Any
    ) -> pydot.Dot:
        """The picture, with the options of `jpviz.draw` that do not concern tracing."""
        from jpviz._output.dot import to_dot

        chosen = checked(collapse_primitives=collapse_primitives, show_avals=show_avals, **options)
        return to_dot(diagram_of(self._facts, chosen))

    def save(self, path: str | os.PathLike[str], *, source: bool = True, **options: Any) -> None:
        """Write .html, .json, .svg, .png, .pdf, .dot, .mmd or .txt, with the options of `draw`.

        `source=False` leaves the text of the source code out of the file.
        """
        from jpviz._output.files import save

        save(self._facts, path, source, checked(**options))

    def show(self, **options: Any) -> None:
        """Open the viewer, with the options of `draw`: in a notebook's cell, else a browser."""
        from jpviz._output.viewer import show

        show(self._facts, checked(**options))
