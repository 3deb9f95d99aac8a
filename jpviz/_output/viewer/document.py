"""The page: the built viewer, and one program's data in compressed sections."""

import base64
import functools
import gzip
import html
import json
import math
import string
from importlib import resources
from typing import Any

from jpviz._format import printable
from jpviz._output.viewer.facts import details_data, overlay_data
from jpviz._output.viewer.scene import scene_data
from jpviz._report.registry import Facts
from jpviz._view import paint, theme
from jpviz._view.choose import View
from jpviz._view.compose import compose
from jpviz._view.options import Options
from jpviz._view.pictures import view_of


def page(facts: Facts, options: Options) -> str:
    return page_of(facts, options, view_of(facts, options))


def page_of(facts: Facts, options: Options, view: View) -> str:
    graph = facts.graph
    overlays = facts.overlays()
    noted = [overlay.name for overlay in graph.overlays] + ["communication"] * bool(graph.mesh)
    names = [overlay.name for overlay in overlays]
    colouring = view.painter.colouring
    start = {
        "title": printable(graph.name),
        "subtitle": printable(compose(view).subtitle),
        "statics": graph.statics,
        "types": view.scene.types,
        "open": sorted(item.id for item in view.open if not item.card.inline),
        "focus": view.focus.id if view.focus else "",
        "limit": view.limit if view.limit < math.inf else None,
        "overlays": [{"name": o.name, "title": o.title, "summary": o.summary} for o in overlays],
        "noted": [name for name in dict.fromkeys(noted) if name in names],
        "colouring": colouring.name if colouring else "",
        "findings": [finding._asdict() for finding in facts.findings] if options.findings else [],
        "theme": _theme(),
    }
    sections = {
        "start": start,
        "scene": scene_data(view.scene),
        "details": details_data(graph),
        "findings": overlay_data(graph, facts.finding_marks),
        **{f"overlay{at}": overlay_data(graph, overlay) for at, overlay in enumerate(overlays)},
    }
    return string.Template(_static("page.html")).substitute(
        title=html.escape(printable(graph.name)),
        style=_static("viewer.css"),
        script=_static("viewer.js"),
        engine=_engine(),
        data="\n".join(_section(name, _json(data)) for name, data in sections.items()),
    )


def _theme() -> dict[str, Any]:
    return {
        "ink": theme.INK,
        "dim": theme.DIM,
        "faint": theme.FAINT,
        "looks": {name: look._asdict() for name, look in theme.LOOKS.items()},
        "edges": theme.EDGE_COLOURS,
        "marks": theme.MARKS,
        "heat": theme.HEAT,
        "steps": paint.HEAT_STEPS,
        "unpainted": theme.UNPAINTED,
        "unknown": theme.UNKNOWN,
    }


def _json(data: Any) -> str:
    return json.dumps(data, separators=(",", ":"), allow_nan=False)


def _section(name: str, text: str) -> str:
    """Base64 has no character that HTML acts on, whatever the user's text is."""
    packed = base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
    return f'<script type="application/gzip" id="data-{name}">{packed}</script>'


@functools.cache
def _engine() -> str:
    return _section("engine", _static("engine.js"))


def _static(name: str) -> str:
    # As bytes: the layout engine's text holds WebAssembly, in which a carriage return is data.
    return resources.files(__package__).joinpath("static", name).read_bytes().decode()
