"""The viewer in a notebook's cell, or in the browser."""

import html
from contextlib import suppress

from jpviz._format import counted, printable
from jpviz._output.dot import to_dot
from jpviz._output.graphviz import RenderError, display
from jpviz._output.graphviz.cell import DARK_PAGES, picture_bundle
from jpviz._output.graphviz.picture import renderer
from jpviz._output.viewer.document import page, page_of
from jpviz._report.registry import Facts
from jpviz._view.compose import compose
from jpviz._view.options import Options
from jpviz._view.pictures import window_view_of

_HEIGHT = 640
_FALLBACK_SECONDS = 10
# A frame's `prefers-color-scheme` is its element's `color-scheme`.
_STYLE = (
    "<style>iframe.jpviz{color-scheme:light}"
    f":is({DARK_PAGES}) iframe.jpviz{{color-scheme:dark}}</style>"
)


def notebook_bundle(facts: Facts, options: Options) -> dict[str, str]:
    """The frame lies over a static picture, which is what is left where frames are removed."""
    graph, view = facts.graph, window_view_of(facts, options)
    name = printable(graph.name)
    text = f"<jpviz.Program {name}: {counted(graph.root.size, 'operation')}>"
    bundle, fallback = {"text/plain": text}, html.escape(text)
    diagram = compose(view)
    picture = to_dot(diagram)
    picture.timeout = _FALLBACK_SECONDS
    with suppress(RenderError):  # The viewer brings its own layout engine.
        bundle, _ = picture_bundle(renderer(picture), text)
    if "image/png" in bundle:
        fallback = (
            f'<img alt="{fallback}" style="max-width:100%;max-height:{_HEIGHT}px" '
            f'src="data:image/png;base64,{bundle["image/png"]}">'
        )
    bundle["text/html"] = (
        f'<div style="position:relative;height:{_HEIGHT}px;resize:vertical;overflow:hidden">'
        f'{_STYLE}{fallback}<iframe class="jpviz" title="{html.escape(name)}" '
        'sandbox="allow-scripts allow-downloads" allow="fullscreen *; clipboard-write *" '
        'style="position:absolute;top:0;left:0;width:100%;height:100%;box-sizing:border-box;'
        'border:1px solid #94a3b8" '
        f'srcdoc="{html.escape(page_of(facts, view, diagram))}"></iframe></div>'
    )
    return bundle


def show(facts: Facts, options: Options) -> None:
    if display.in_marimo():
        display.put_in_marimo(notebook_bundle(facts, options)["text/html"])
    elif display.notebook_shows("text/html"):
        display.put_in_cell(notebook_bundle(facts, options), {})
    else:
        display.save_and_open(page(facts, options), ".html", "viewer")
