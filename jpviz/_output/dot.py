"""A diagram as a pydot graph. pydot quotes too little, so every value is quoted here.

Colours are attributes of nodes, edges and clusters, never markup, so that they can be restyled.
"""

import html
from typing import Any

import pydot

from jpviz._format import printable, shorten
from jpviz._output.graphviz import FONT, Picture
from jpviz._output.graphviz.fonts import MONOSPACE
from jpviz._output.layout import POINTS_PER_INCH, edge_hints, graph_hints
from jpviz._output.polish import PolishedPicture
from jpviz._view.diagram import FONTS, Arrow, Box, Diagram, Line, Run
from jpviz._view.extent import FRAME_MARGIN, text_width
from jpviz._view.theme import THEMES, Theme

_GAP = "&#160;&#160;"
_LONGEST_TEXT = 200
_LONGEST_TOOLTIP = 1500
_LONGEST_ATTRIBUTE = 8000
"""Graphviz rejects a quoted string that is much longer."""


class _RowedPicture(PolishedPicture):
    """Its rows are text, since pydot would list a node a second time for being in one."""

    before = after = ""

    def to_string(self, *args: Any, **kwargs: Any) -> str:
        head, _, body = super().to_string(*args, **kwargs).partition("{\n")
        return f"{head}{{\n{self.before}{body.rstrip().removesuffix('}')}{self.after}}}\n"


def to_dot(diagram: Diagram) -> Picture:
    theme = THEMES[diagram.theme]
    picture = _RowedPicture("jpviz", graph_type="digraph")
    _set_defaults(picture, diagram, theme)
    picture.before, picture.after = _rows(diagram)
    graphs: dict[str | None, Any] = {None: picture}
    for box in diagram.frames:
        graphs[box.id] = cluster = pydot.Cluster(box.id, **_frame(box, theme))
        graphs[box.parent].add_subgraph(cluster)
    for box in diagram.nodes:
        graphs[box.parent].add_node(pydot.Node(box.id, **_node(box, theme)))
    for arrow in diagram.arrows:
        attributes = _edge(arrow, theme, diagram.turns)
        picture.add_edge(pydot.Edge(arrow.source, arrow.target, **attributes))
    if diagram.legend:
        _add_legend(picture, diagram, theme)
    return picture


def _set_defaults(picture: Picture, diagram: Diagram, theme: Theme) -> None:
    text = {"fontname": _quoted(FONT), "fontsize": 11, "fontcolor": _quoted(theme.ink)}
    picture.set_graph_defaults(**text, labelloc="t", labeljust="l")
    settings: dict[str, Any] = {**graph_hints(diagram), "pad": 0.25, "tooltip": '" "'}
    settings["bgcolor"] = _quoted(theme.paper)
    if diagram.heading:
        settings["label"] = f"<{_table([*map(_line, diagram.heading), '&#160;'], 'left')}>"
    for name, value in settings.items():
        picture.set(name, value)
    picture.set_node_defaults(
        **text, shape="box", style='"rounded,filled"', height=0.3, width=0.4, margin='"0.14,0.05"'
    )
    picture.set_edge_defaults(
        fontname=_quoted(FONT), fontsize=9, fontcolor=_quoted(theme.dim),
        color=_quoted(theme.edges["data"]), arrowsize=0.6,
    )  # fmt: skip


def _rows(diagram: Diagram) -> tuple[str, str]:
    """What to write before and after the graph's own statements.

    Where arrows point up, an invisible ladder holds the rows. Graphviz meets it first, so it is the
    arrows against it that are turned round for the layout.
    """
    rungs = [f"row{number}" for number in range(len(diagram.rows) if diagram.turns else 0)]
    ladder = (
        'subgraph rows {\nnode [class="note row", style=invis, shape=point, width=0, label=""];\n'
        f'edge [class="effect row", style=invis];\n{" -> ".join(rungs)};\n}}\n'
    )
    rows = ([*rungs[at : at + 1], *ids] for at, ids in enumerate(diagram.rows))
    return ladder if rungs else "", "".join(f"{{rank=same; {'; '.join(ids)}}}\n" for ids in rows)


def _add_legend(picture: Picture, diagram: Diagram, theme: Theme) -> None:
    """One striped node, so that its colours are attributes too."""
    width = round(max(text_width((Run(meaning, "small"),)) for _, meaning in diagram.legend) + 8)
    cells = "".join(f'<td width="{width}">{_text(meaning)}</td>' for _, meaning in diagram.legend)
    fills = ":".join(theme.fills[fill] for fill, _ in diagram.legend)
    legend = pydot.Node(
        "legend", id="legend", fontsize=9, margin=0, height=0.24, color=_quoted(theme.paper),
        label=f'<<table border="0" cellspacing="0" cellpadding="1"><tr>{cells}</tr></table>>',
        style="striped" if len(diagram.legend) > 1 else "filled", fillcolor=_quoted(fills),
        tooltip='" "',
    )  # fmt: skip
    legend.set("class", '"note legend"')
    last = pydot.Subgraph("last", rank="sink")
    last.add_node(legend)
    picture.add_subgraph(last)


def _quoted(text: str) -> str:
    return f'"{text}"'


def _word(text: str) -> str:
    """A class name: a primitive may be called anything."""
    return "".join(c if c.isalnum() or c in " _-." else "_" for c in text)


def _text(text: str, limit: int = _LONGEST_TEXT) -> str:
    """For an HTML-like label, where Graphviz still expands `\\N` and its like."""
    safe = (
        html.escape(shorten(printable(text), limit), quote=False)
        .replace("\\", "\\\\")
        .replace('"', "&quot;")
    )
    # Older Graphviz holds back a `]` that may start `]]>`, and then finds the element empty.
    return safe if safe.strip("]") else "&#93;" * len(safe)


def _tooltip(text: str) -> str:
    lines = map(printable, shorten(text, _LONGEST_TOOLTIP).split("\n"))
    # Graphviz decodes a tooltip's entities once, and its backslashes twice.
    safe = (
        line.replace("&", "&amp;").replace("\\", "\\" * 4).replace('"', "&quot;") for line in lines
    )
    return _quoted("\\n".join(safe) or " ")


def _long(text: str) -> str:
    pieces = range(0, len(text), _LONGEST_ATTRIBUTE)
    return _quoted("\\\n".join(text[at : at + _LONGEST_ATTRIBUTE] for at in pieces))


def _run(run: Run, size: int) -> str:
    """`size` is that of the text round it."""
    font, text = FONTS[run.style], _text(run.text)
    text = f"<b>{text}</b>" if font.bold else text
    face = f' face="{MONOSPACE}"' if font.mono else ""
    return (
        f'<font point-size="{font.size}"{face}>{text}</font>' if font.size != size or face else text
    )


def _line(words: Line, size: int = 11) -> str:
    return _GAP.join(_run(run, size) for run in words)


def _table(rows: list[str], align: str = "center") -> str:
    if len(rows) == 1 and align == "center":
        return rows[0]
    cells = "".join(f'<tr><td align="{align}">{row}</td></tr>' for row in rows)
    return f'<table border="0" cellspacing="0" cellpadding="1">{cells}</table>'


def _common(box: Box) -> dict[str, Any]:
    tooltip = "\n".join(filter(None, (box.tooltip, box.paint.text)))
    return {
        "id": _quoted(box.id),
        "class": _quoted(_word(box.classes)),
        "tooltip": _tooltip(tooltip),
    }


def _frame(box: Box, theme: Theme) -> dict[str, Any]:
    if not box.lines:
        return {"class": _quoted(box.classes), "label": '""', "style": "invis", "margin": 6}
    look, lines = theme.looks[box.look], (*box.lines, *box.paint.lines)
    return {
        **_common(box),
        "label": f"<{_table([_line(words) for words in lines], 'left')}>",
        "labelloc": "b" if box.title_below else "t",
        "style": '"rounded,filled"',
        "color": _quoted(theme.marks.get(box.paint.mark, look.frame_line)),
        "fillcolor": _quoted(look.frame_fill),
        "margin": FRAME_MARGIN,
    }


def _node(box: Box, theme: Theme) -> dict[str, Any]:
    look, paint, stroke = theme.looks[box.look], box.paint, box.stroke
    size = 9 if stroke.shape in ("compact", "bare") else 11
    rows = [_line(words, size) for words in (*box.lines, *paint.lines)]
    attributes = _common(box) | {
        "label": f"<{_table([row for row in rows if row] or ['&#160;'])}>",
        "color": _quoted(theme.marks.get(paint.mark, look.line)),
        "fillcolor": _quoted(theme.fills[paint.fill] if paint.fill else look.fill),
    }
    if stroke.shape == "compact":
        attributes |= {"fontsize": size, "height": 0.22, "margin": '"0.1,0.03"'}
    elif stroke.shape == "bare":
        ink = look.line if box.look == "input" else theme.dim
        attributes |= {"shape": "plaintext", "style": '""', "fontsize": size, "height": 0.15}
        attributes |= {"width": 0.1, "margin": '"0.08,0.02"', "fontcolor": _quoted(ink)}
    elif stroke.shape == "double":
        attributes["peripheries"] = 2
    elif stroke.shape == "square":
        attributes["style"] = "filled"
    if stroke.dash or paint.mark == "removed":
        attributes["style"] = '"rounded,filled,dashed"'
    if (pen := max(stroke.width, paint.pen)) != 1:
        attributes["penwidth"] = pen
    if box.width:
        attributes["width"] = round(box.width / POINTS_PER_INCH, 2)
    if box.stands_for:
        attributes["source"] = box.stands_for
    if box.covers:
        attributes["covers"] = _long(box.covers)
    return attributes


def _edge(arrow: Arrow, theme: Theme, turns: bool) -> dict[str, Any]:
    attributes: dict[str, Any] = {"class": _quoted(arrow.classes), **edge_hints(arrow, turns)}
    if arrow.look != "data":
        attributes["color"] = _quoted(theme.edges[arrow.look])
    if arrow.label:
        attributes["label"] = f"<{_GAP}{_line(arrow.label, 9)}{_GAP}>"
        if arrow.look == "backward":
            attributes["fontcolor"] = attributes["color"]
    given = {
        "style": arrow.stroke.dash,
        "penwidth": arrow.stroke.width != 1 and arrow.stroke.width,
        "arrowhead": arrow.stroke.shape == "hollow" and "empty",
        "ltail": arrow.leaves and f"cluster_{arrow.leaves}",
        "lhead": arrow.enters and f"cluster_{arrow.enters}",
        "sources": arrow.sources and _long(" ".join(arrow.sources)),
        "targets": arrow.targets and _long(" ".join(arrow.targets)),
    }
    return attributes | {name: value for name, value in given.items() if value}
