"""A pydot graph that renders anywhere, and shows itself in a notebook."""

import os
from typing import Any

import pydot

from jpviz._files import write_whole
from jpviz._output.graphviz import display
from jpviz._output.graphviz.cell import Bundle, Renderer, picture_bundle, svg_for_cell
from jpviz._output.graphviz.formats import render
from jpviz._output.graphviz.process import Prog, split_prog


class Picture(pydot.Dot):
    """A `pydot.Dot` that needs no system Graphviz, and shows itself in a notebook.

    Every `create*` and `write*` method also takes `timeout`, in seconds (0 for no limit). Its
    default is this object's `timeout`, then the variable JPVIZ_TIMEOUT, then 60.
    """

    timeout: float | None = None

    def create(  # type: ignore[override]
        self,
        prog: Prog | None = None,
        format: str = "ps",
        encoding: str | None = None,
        *,
        timeout: float | None = None,
    ) -> bytes:
        """Lay the graph out as it now stands, and return it in `format`."""
        return render(
            self.to_string(),
            format,
            prog=self.prog if prog is None else prog,
            timeout=self.timeout if timeout is None else timeout,
            encoding=encoding,
            shape_files=self.shape_files,
        )

    def write(
        self,
        path: str | bytes | os.PathLike[str],
        prog: Prog | None = None,
        format: str = "raw",
        encoding: str | None = None,
        *,
        timeout: float | None = None,
    ) -> bool:
        """Write the graph in `format` ("raw" is its DOT text). A failure leaves `path` alone."""
        if format == "raw":
            content = self.to_string().encode(encoding or "utf-8")
        else:
            content = self.create(prog, format, encoding, timeout=timeout)
        write_whole(os.fsdecode(path), content)
        return True

    def _text_to_render(self) -> str:
        return self.to_string()

    def _repr_svg_(self) -> str:
        return svg_for_cell(renderer(self))

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Bundle:
        return picture_bundle(renderer(self), repr(self))

    def _mime_(self) -> tuple[str, str]:
        """What marimo shows."""
        return "text/html", self._repr_svg_()

    def __repr__(self) -> str:
        return f"<jpviz picture {self.get_name()}: save it with write_svg(path) or write_png(path)>"

    # pydot's own state leaves out every attribute that it does not know.
    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), **super().__getstate__()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


def _add_format_methods(format: str) -> None:
    """Replace pydot's `create_png`, `write_png` and so on by ones that take `timeout`."""

    def create(
        self: Picture,
        f: str = format,
        prog: Prog | None = None,
        encoding: str | None = None,
        *,
        timeout: float | None = None,
    ) -> bytes:
        return self.create(prog, f, encoding, timeout=timeout)

    def write(
        self: Picture,
        path: str | bytes | os.PathLike[str],
        f: str = format,
        prog: Prog | None = None,
        encoding: str | None = None,
        *,
        timeout: float | None = None,
    ) -> None:
        self.write(path, prog, f, encoding, timeout=timeout)

    for verb, method in {"create": create, "write": write}.items():
        name = f"{verb}_{format}"
        if hasattr(pydot.Dot, name):
            method.__name__, method.__qualname__ = name, f"Picture.{name}"
            method.__doc__ = f"`{verb}` with format={format!r}."
            setattr(Picture, name, method)


for _format in (*Picture().formats, "raw"):
    _add_format_methods(_format)


def view_pydot(dot_graph: pydot.Graph, *, timeout: float | None = None) -> None:
    """Show any pydot graph in a notebook. Elsewhere, save it as SVG and say where it is."""
    if not isinstance(dot_graph, pydot.Graph):
        hint = ": call it with its arguments first" if callable(dot_graph) else ""
        raise TypeError(
            "view_pydot takes a pydot graph, such as jpviz.draw(f)(*args); "
            f"got {type(dot_graph).__name__}{hint}"
        )
    draw = renderer(dot_graph, timeout)
    if display.in_marimo():
        display.put_in_marimo(svg_for_cell(draw))
    elif display.notebook_shows("image/svg+xml"):
        display.put_in_cell(*picture_bundle(draw, "<graph>"))
    else:
        display.save_and_open(draw("svg", 72).decode(), ".svg", "picture")


def renderer(graph: pydot.Graph, timeout: float | None = None) -> Renderer:
    """Renders any pydot graph, with its own layout program and time limit."""
    text = graph._text_to_render() if isinstance(graph, Picture) else graph.to_string()
    if isinstance(graph, pydot.Subgraph | pydot.Cluster):
        kind = "digraph" if graph.get_top_graph_type() == "digraph" else "graph"
        text = f"{kind} {{{text}}}"
    name, options = split_prog(getattr(graph, "prog", "dot"))

    def draw(format: str, dpi: int) -> bytes:
        return render(
            text.rstrip().removesuffix("}") + f"dpi={dpi}}}",  # The last setting holds.
            format,
            prog=[name, *options],
            timeout=getattr(graph, "timeout", None) if timeout is None else timeout,
            shape_files=getattr(graph, "shape_files", ()),
        )

    return draw
