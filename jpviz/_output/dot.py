"""A diagram as a pydot graph. pydot quotes too little, so every value is quoted here."""

import html
import re
import textwrap
from collections import Counter
from collections.abc import Iterable
from typing import Any

import pydot

from jpviz._format import printable, shorten
from jpviz._output.graphviz import FONT, Picture
from jpviz._view import theme
from jpviz._view.diagram import Arrow, Box, Diagram

_GAP = "&#160;&#160;"
_LONGEST_TEXT = 120
_LONGEST_TOOLTIP = 1500
_LONGEST_ATTRIBUTE = 8000
"""Graphviz rejects a quoted string that is much longer."""
_LARGE = 300
"""Beyond this many nodes, layout gives up some polish to finish."""


def to_dot(diagram: Diagram) -> Picture:
    font = {"fontname": _quoted(FONT)}
    picture = Picture("jpviz", graph_type="digraph")
    picture.set_graph_defaults(
        **font, fontsize=11, fontcolor=_quoted(theme.INK), labelloc="t", labeljust="l"
    )
    settings: dict[str, Any] = {
        "ranksep": 0.26,
        "nodesep": 0.3,
        "pad": 0.25,
        "newrank": "true",
        "tooltip": '" "',
    }
    if len(diagram.nodes) > _LARGE:
        settings |= {"nslimit": 1, "mclimit": 0.2}
    for name, value in {**settings, "label": _heading(diagram)}.items():
        picture.set(name, value)
    picture.set_node_defaults(
        **font, fontsize=11, fontcolor=_quoted(theme.INK), shape="box", style='"rounded,filled"',
        height=0.3, width=0.4, margin='"0.14,0.05"',
    )  # fmt: skip
    picture.set_edge_defaults(
        **font, fontsize=9, fontcolor=_quoted(theme.DIM), color=_quoted(theme.WIRE), arrowsize=0.6
    )
    graphs: dict[str | None, Any] = {None: picture}
    for box in diagram.outlines:
        graphs[box.id] = cluster = pydot.Cluster(box.id, **_outline(box))
        graphs[box.parent].add_subgraph(cluster)
    carries = Counter(box.parent for box in diagram.nodes if box.classes == "port carry")
    rows = {
        parent: pydot.Subgraph(f"row_{parent}", rank="same")
        for parent, count in carries.items()
        if count > 1
    }
    for parent, row in rows.items():
        graphs[parent].add_subgraph(row)
    for box in diagram.nodes:
        in_row = box.classes == "port carry" and box.parent in rows
        (rows if in_row else graphs)[box.parent].add_node(pydot.Node(box.id, **_node(box)))
    for arrow in diagram.arrows:
        picture.add_edge(pydot.Edge(arrow.source, arrow.target, **_edge(arrow, diagram.coloured)))
    return picture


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


def _small(text: str, colour: str = theme.DIM, size: int = 9, limit: int = _LONGEST_TEXT) -> str:
    return f'<font point-size="{size}" color="{colour}">{_text(text, limit)}</font>' if text else ""


def _bold(text: str) -> str:
    return f"<b>{_text(text or ' ')}</b>"


def _line(*runs: str) -> str:
    return _GAP.join(filter(None, runs))


def _lines(lines: Iterable[str], align: str = "center") -> str:
    rows = [line for line in lines if line]
    if len(rows) == 1:
        return f"<{rows[0]}>"
    cells = "".join(f'<tr><td align="{align}">{row}</td></tr>' for row in rows)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{cells}</table>>'


def _heading(diagram: Diagram) -> str:
    title = _line(
        f'<font point-size="15">{_bold(diagram.title)}</font>', _small(diagram.subtitle, size=10)
    )
    swatches = "".join(
        f'<td bgcolor="{colour}">{_small(meaning, theme.INK)}</td>'
        for colour, meaning in diagram.legend
    )
    row = '<table border="0" cellspacing="2" cellpadding="3" align="left"><tr>{}</tr></table>'
    legend = row.format(swatches) if swatches else ""
    remarks = [_small(line, limit=200) for remark in diagram.remarks for line in _wrapped(remark)]
    return _lines([title, *remarks, legend, "&#160;"], "left")


def _wrapped(text: str) -> list[str]:
    """Never between a number and its unit."""
    lines = textwrap.wrap(re.sub(r"(?<=\d) ", "\xa0", text), 96, max_lines=4)
    return [line.replace("\xa0", " ") for line in lines]


def _painted(box: Box) -> list[str]:
    paint = box.paint
    colour = theme.INK if paint.fill else theme.MARKS.get(paint.mark, theme.DIM)
    badge = _small(paint.badge, colour, limit=60)
    return [_small(paint.figure, theme.INK), f"<b>{badge}</b>" if badge and paint.mark else badge]


def _common(box: Box) -> dict[str, Any]:
    tooltip = "\n".join(filter(None, (box.tooltip, box.paint.text)))
    return {
        "id": _quoted(box.id),
        "class": _quoted(_word(box.classes)),
        "tooltip": _tooltip(tooltip or box.title),
    }


def _outline(box: Box) -> dict[str, Any]:
    look = theme.LOOKS[box.look]
    return {
        **_common(box),
        "label": _lines([_line(_bold(box.title), _small(box.detail), *_painted(box))], "left"),
        "style": '"rounded,filled"',
        "color": _quoted(theme.MARKS.get(box.paint.mark, look.frame_line)),
        "fillcolor": _quoted(look.frame_fill),
        "margin": 10,
    }


def _node(box: Box) -> dict[str, Any]:
    kind, look, paint = box.classes.partition(" ")[0], theme.LOOKS[box.look], box.paint
    plain = kind in ("op", "port", "literal") or box.look == "library"
    title = _text(box.title or " ") if plain and box.look != "collective" else _bold(box.title)
    if box.look == "library" or (kind == "port" and box.holds):
        lines = [_line(title, _small(box.detail), _small(box.holds))]
    else:
        lines = [_line(title, _small(box.detail)), _small(box.holds)]
    attributes = _common(box) | {
        "label": _lines([*lines, *_painted(box)]),
        "color": _quoted(theme.MARKS.get(paint.mark, look.line)),
        "fillcolor": _quoted(paint.fill or look.fill),
    }
    if kind in ("port", "literal"):
        attributes |= {"fontsize": 9, "height": 0.22, "margin": '"0.1,0.03"'}
    if box.stands_for:
        attributes |= {
            "shape": "plaintext",
            "style": '""',
            "fontcolor": _quoted(theme.LOOKS["input"].line if box.look == "input" else theme.DIM),
            "height": 0.15,
            "margin": 0.02,
            "source": box.stands_for,
        }
    if box.classes.endswith("repeat"):
        attributes["peripheries"] = 2
    if box.look in ("part", "recompute") or paint.mark == "removed":
        attributes["style"] = '"rounded,filled,dashed"'
    if box.look == "collective" or kind == "const":
        attributes["style"] = "filled"
    if paint.mark or box.look == "collective":
        attributes["penwidth"] = 1.5 if paint.mark == "path" else 2.2
    if box.covers:
        pieces = range(0, len(box.covers), _LONGEST_ATTRIBUTE)
        attributes["covers"] = _quoted(
            "\\\n".join(box.covers[at : at + _LONGEST_ATTRIBUTE] for at in pieces)
        )
    return attributes


def _edge(arrow: Arrow, coloured: bool) -> dict[str, Any]:
    attributes: dict[str, Any] = {"class": _quoted(arrow.kind + " residual" * arrow.residual)}
    colour = theme.EDGE_COLOURS["residual" if arrow.residual else arrow.kind]
    is_faint = arrow.source.startswith("tag") or (arrow.residual and coloured)
    if arrow.highlighted or is_faint:
        colour = theme.MARKS["path"] if arrow.highlighted else theme.FAINT
    if colour != theme.WIRE:
        attributes["color"] = _quoted(colour)
    words = [
        _bold(arrow.mark) if arrow.mark else "",
        _small(arrow.name, theme.INK),
        _text(arrow.detail),
    ]
    if any(words):
        attributes["label"] = f"<{_GAP}{'&#160;'.join(filter(None, words))}&#160;>"
    if arrow.highlighted or (arrow.count > 1 and not is_faint):
        attributes["penwidth"] = 2
    if arrow.kind == "carry":
        attributes |= {"style": "dashed", "constraint": "false"}
    elif arrow.kind != "data":
        attributes["style"] = "dotted" if arrow.kind == "effect" else "dashed"
        attributes["arrowhead"] = "empty"
    if arrow.kind == "control" and "_index" in arrow.source:
        attributes["minlen"] = 2  # The choice is made above the branches.
    if arrow.main:
        attributes["weight"] = 8
    return attributes
