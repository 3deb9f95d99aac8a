"""DOT to SVG, PNG and PDF, with or without a system Graphviz. Nothing here imports JAX."""

from jpviz._output.graphviz.errors import RenderError, RenderTimeout
from jpviz._output.graphviz.fonts import FONT
from jpviz._output.graphviz.formats import render
from jpviz._output.graphviz.picture import Picture, view_pydot
from jpviz._output.graphviz.warm import warmed_up

__all__ = ["FONT", "Picture", "RenderError", "RenderTimeout", "render", "view_pydot", "warmed_up"]
