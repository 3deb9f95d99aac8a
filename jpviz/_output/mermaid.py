"""A diagram as a Mermaid flowchart, for READMEs and pull requests."""

import re
import textwrap
import warnings
from collections.abc import Iterable

from jpviz._format import printable, shorten
from jpviz._view import theme
from jpviz._view.diagram import Arrow, Box, Diagram

_MOST_EDGES = 500
_MOST_CHARACTERS = 50_000
"""Mermaid's own limits, which a diagram cannot raise."""
_LONGEST_TEXT = 120
_ACTIVE = re.compile(
    r"""
    ["#$&*:;<>\\`~{}!] | %(?=%)   # Mermaid's syntax, HTML, Markdown, formulas and icons.
    | (?<![^\W_])_ | _(?![^\W_])  # Emphasis; inside a word it is plain.
    | ^[-+=\[\s] | (?<=\d)[.)](?!\S) | (?<=\])\(  # Lists, rules and links.
    | (?<=direction)\s            # Read as a statement even inside quotes.
    """,
    re.VERBOSE,
)
_ROUNDED, _STADIUM, _SQUARE, _STACKED = ("(", ")"), ("([", "])"), ("[", "]"), ("[[", "]]")
_SHAPES = {"input": _STADIUM, "output": _STADIUM, "const": _SQUARE, "folded": _STACKED}
_HEADING = "heading"
_WIDE_LABELS = '  %%{init: {"flowchart": {"wrappingWidth": 400}}}%%'


def to_mermaid(diagram: Diagram) -> str:
    styles: dict[str, list[str]] = {"fill:none,stroke:none,text-align:left": [_HEADING]}
    inside: dict[str | None, list[tuple[Box, bool]]] = {}
    for boxes, is_open in ((diagram.nodes, False), (diagram.outlines, True)):
        for box in boxes:
            inside.setdefault(box.parent, []).append((box, is_open))
            styles.setdefault(_style(box, is_open), []).append(box.id)
    lines = ["flowchart TB", _WIDE_LABELS, f"  {_HEADING}[{_heading(diagram)}]"]
    pending = [iter(inside.get(None, ()))]
    while pending:
        member = next(pending[-1], None)
        indent = "  " * len(pending)
        if member is None:
            pending.pop()
            lines += [f"{indent[2:]}end"] * bool(pending)
        elif member[1]:
            lines.append(f"{indent}subgraph {member[0].id}[{_label([_words(member[0])])}]")
            pending.append(iter(inside.get(member[0].id, ())))
        else:
            lines.append(indent + _node(member[0]))
    lines += [f"  {_edge(arrow)}" for arrow in diagram.arrows]
    lines += [f"  {_HEADING} ~~~ {box.id}" for box in diagram.nodes[:1]]  # Keeps it on top.
    for at, (style, members) in enumerate(styles.items()):
        lines += [f"  classDef look{at} {style}", f"  class {','.join(members)} look{at}"]
    text = "\n".join([*lines, *_edge_colours(diagram.arrows), ""])
    if len(diagram.arrows) >= _MOST_EDGES or len(text) > _MOST_CHARACTERS:
        warnings.warn(
            f"Mermaid draws at most {_MOST_EDGES} edges and {_MOST_CHARACTERS:,} characters unless "
            f"it is set up otherwise, and this has {len(diagram.arrows):,} and {len(text):,}; "
            "lower max_nodes, or set focus",
            stacklevel=2,
        )
    return text


def _text(text: str) -> str:
    return _ACTIVE.sub(lambda match: f"#{ord(match[0])};", shorten(printable(text), _LONGEST_TEXT))


def _label(lines: Iterable[str]) -> str:
    return '"' + ("<br>".join(_text(line) for line in lines if line) or "#32;") + '"'


def _joined(*words: str) -> str:
    return " ".join(filter(None, words))


def _heading(diagram: Diagram) -> str:
    remarks = (line for remark in diagram.remarks for line in textwrap.wrap(remark, 96))
    return _label([diagram.title, diagram.subtitle, *remarks])


def _words(outline: Box) -> str:
    """On one line, since Mermaid leaves room for no more."""
    paint = outline.paint
    return " · ".join(filter(None, (outline.title, outline.detail, paint.figure, paint.badge)))


def _node(box: Box) -> str:
    left, right = _SHAPES.get(box.classes.partition(" ")[0], _ROUNDED)
    lines = [_joined(box.title, box.detail), box.holds, box.paint.figure, box.paint.badge]
    return f"{box.id}{left}{_label(lines)}{right}"


def _style(box: Box, is_open: bool) -> str:
    look, paint = theme.LOOKS[box.look], box.paint
    if box.stands_for:
        return "fill:none,stroke:none"
    fill = look.frame_fill if is_open else paint.fill or look.fill
    line = theme.MARKS.get(paint.mark, look.frame_line if is_open else look.line)
    return f"fill:{fill},stroke:{line},color:{theme.INK}" + ",stroke-width:3px" * bool(paint.mark)


def _edge(arrow: Arrow) -> str:
    is_data = arrow.kind == "data"
    line = "-.->" if not is_data else "==>" if arrow.count > 1 else "-->"
    words = _joined("" if is_data else arrow.kind, arrow.mark, arrow.name, arrow.detail)
    return f"{arrow.source} {line}{f'|{_label([words])}|' if words else ''} {arrow.target}"


def _edge_colours(arrows: Iterable[Arrow]) -> list[str]:
    coloured: dict[str, list[str]] = {}
    for at, arrow in enumerate(arrows):
        if arrow.highlighted or arrow.residual:
            colour = theme.MARKS["path"] if arrow.highlighted else theme.EDGE_COLOURS["residual"]
            coloured.setdefault(colour, []).append(str(at))
    return [f"  linkStyle {','.join(edges)} stroke:{colour}" for colour, edges in coloured.items()]
