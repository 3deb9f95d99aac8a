"""The page: the built viewer, and one program's data in compressed sections."""

import base64
import dataclasses
import functools
import gzip
import html
import json
import string
from importlib import resources
from typing import Any

from jpviz._collector import collector_paused
from jpviz._format import printable
from jpviz._output.graphviz.fonts import FONT, MONOSPACE
from jpviz._output.viewer.cards import Cards
from jpviz._output.viewer.details import details_data
from jpviz._output.viewer.levels import first_picture, levels_data
from jpviz._output.viewer.paints import Calls
from jpviz._output.viewer.tables import program_tables
from jpviz._report.registry import Facts
from jpviz._view.compose import compose
from jpviz._view.diagram import FONTS, Diagram, plain_text
from jpviz._view.heading import subtitle_of
from jpviz._view.options import Options
from jpviz._view.pictures import painter_of, window_view_of
from jpviz._view.reopen import modifiers
from jpviz._view.theme import THEMES
from jpviz._view.view import View

_SET_IN_THE_PAGE = ("focus", "color_by", "theme", "opened")


def page(facts: Facts, options: Options) -> str:
    view = window_view_of(facts, options)
    return page_of(facts, view, compose(view))


@collector_paused()
def page_of(facts: Facts, view: View, diagram: Diagram) -> str:
    graph, cards, overlays = facts.graph, Cards(view), facts.overlays()
    start = _start(facts, view) | first_picture(view, diagram, cards)
    titles = {box.id: " ".join(map(plain_text, box.lines[:1])) for box in diagram.nodes}
    calls = Calls(graph, cards, [*overlays, facts.finding_marks])
    names = ["", *(overlay.name for overlay in overlays)]
    painters = [painter_of(facts, dataclasses.replace(view.options, color_by=n)) for n in names]
    sections = {
        "start": start,
        "scene": cards.data([titles.get(members[0].id, "") for members in cards.joined]),
        "levels": levels_data(view, cards),
        "details": details_data(view.scene),
        "tables": program_tables(graph),
        **{f"overlay{at}": calls.overlay_data(painter) for at, painter in enumerate(painters)},
    }
    return string.Template(_static("page.html")).substitute(
        title=html.escape(start["title"]),
        style=_static("viewer.css"),
        script=_static("viewer.js"),
        engine=_engine(),
        data="\n".join(_section(name, _json(data)) for name, data in sections.items()),
    )


def _start(facts: Facts, view: View) -> dict[str, Any]:
    graph, options, colouring = facts.graph, view.options, view.painter.colouring
    light = THEMES["light" if options.theme == "dark" else options.theme]
    return {
        "title": printable(options.title or graph.name),
        "subtitle": printable(subtitle_of(graph)),
        "remarks": list(map(printable, view.remarks)),
        "statics": graph.statics,
        "fonts": {
            style: (font.size, font.bold, MONOSPACE if font.mono else FONT)
            for style, font in FONTS.items()
        },
        "themes": {"light": light._asdict(), "dark": THEMES["dark"]._asdict()},
        "dark": None if options.theme == "light" else options.theme == "dark",
        "across": options.direction == "right",
        "open": sorted(
            item.id
            for item in view.sight.shown()
            if item in view.sight.open and not item.card.inline
        ),
        "options": _keywords(options),
        "focus": options.focus,
        "reopened": modifiers(view),
        "overlays": [
            {"name": o.name, "title": printable(o.title), "summary": printable(o.summary)}
            for o in facts.overlays()
        ],
        "colouring": colouring.name if colouring else "",
        "findings": [finding._asdict() for finding in facts.findings] if options.findings else [],
    }


def _keywords(options: Options) -> list[str]:
    """The options that differ from the default, as Python."""
    return [
        f"{field.name}={getattr(options, field.name)!r}"
        for field in dataclasses.fields(options)
        if getattr(options, field.name) != field.default and field.name not in _SET_IN_THE_PAGE
    ]


def _json(data: Any) -> str:
    return json.dumps(data, separators=(",", ":"), allow_nan=False, check_circular=False)


def _section(name: str, text: str) -> str:
    """Base64 has no character that HTML acts on, whatever the user's text is."""
    packed = base64.b64encode(gzip.compress(text.encode(), 5, mtime=0)).decode()
    return f'<script type="application/gzip" id="data-{name}">{packed}</script>'


@functools.cache
def _engine() -> str:
    return _section("engine", _static("engine.js"))


def _static(name: str) -> str:
    # As bytes: the layout engine's text holds WebAssembly, in which a carriage return is data.
    return resources.files(__package__).joinpath("static", name).read_bytes().decode()
