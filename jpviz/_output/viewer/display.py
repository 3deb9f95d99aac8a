"""The viewer in a notebook's cell, or in the browser."""

import base64
import html

from jpviz._format import counted, printable
from jpviz._output.dot import to_dot
from jpviz._output.graphviz import RenderError, display
from jpviz._output.viewer.document import page, page_of
from jpviz._report.registry import Facts
from jpviz._view.choose import View
from jpviz._view.compose import compose
from jpviz._view.options import Options
from jpviz._view.pictures import view_of

_HEIGHT = 640
_FALLBACK_SECONDS = 10


def notebook_bundle(facts: Facts, options: Options) -> dict[str, str]:
    """The frame lies over a static picture, which is what is left where frames are removed."""
    graph, view = facts.graph, view_of(facts, options)
    name = printable(graph.name)
    bundle = {"text/plain": f"<jpviz.Program {name}: {counted(graph.root.size, 'operation')}>"}
    fallback = html.escape(bundle["text/plain"])
    if svg := _static_picture(view):
        bundle["image/svg+xml"] = svg
        fallback = (
            f'<img alt="{fallback}" style="max-width:100%;max-height:100%" '
            f'src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">'
        )
    bundle["text/html"] = (
        f'<div style="position:relative;height:{_HEIGHT}px;resize:vertical;overflow:hidden">'
        f'{fallback}<iframe title="{html.escape(name)}" sandbox="allow-scripts allow-downloads" '
        'allow="fullscreen *" style="position:absolute;top:0;left:0;width:100%;height:100%;'
        'box-sizing:border-box;border:1px solid #94a3b866;background:white" '
        f'srcdoc="{html.escape(page_of(facts, options, view))}"></iframe></div>'
    )
    return bundle


def _static_picture(view: View) -> str:
    try:
        svg = to_dot(compose(view)).create(format="svg", timeout=_FALLBACK_SECONDS)
    except RenderError:
        return ""  # The viewer brings its own layout engine.
    return display.fit_to_cell(svg.decode())


def show(facts: Facts, options: Options) -> None:
    if display.notebook_shows("text/html"):
        display.put_in_cell(notebook_bundle(facts, options))
    else:
        display.save_and_open(page(facts, options), ".html", "viewer")
