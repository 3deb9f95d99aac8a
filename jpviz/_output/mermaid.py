"""A diagram as a Mermaid flowchart, for READMEs and pull requests."""

import re
import warnings
from collections.abc import Iterable

from jpviz._format import printable, shorten
from jpviz._view.diagram import Arrow, Box, Diagram, plain_text
from jpviz._view.theme import THEMES, Theme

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
    theme = THEMES[diagram.theme]
    arrows = [arrow for arrow in diagram.arrows if arrow.stroke.dash != "invis"]
    styles: dict[str, list[str]] = {"fill:none,stroke:none,text-align:left": [_HEADING]}
    inside: dict[str | None, list[tuple[Box, bool]]] = {}
    unseen = {frame.id: frame.parent for frame in diagram.frames if not frame.lines}
    for boxes, is_open in ((diagram.nodes, False), ([f for f in diagram.frames if f.lines], True)):
        for box in boxes:
            parent = box.parent
            while parent in unseen:
                parent = unseen[parent]
            inside.setdefault(parent, []).append((box, is_open))
            styles.setdefault(_style(box, is_open, theme), []).append(box.id)
    lines = [f"flowchart {'LR' if diagram.direction == 'right' else 'TB'}", _WIDE_LABELS]
    lines.append(f"  {_HEADING}[{_label(map(plain_text, diagram.heading))}]")
    pending = [iter(inside.get(None, ()))]
    while pending:
        member = next(pending[-1], None)
        indent = "  " * len(pending)
        if member is None:
            pending.pop()
            lines += [f"{indent[2:]}end"] if pending else []
        elif member[1]:
            lines.append(f"{indent}subgraph {member[0].id}[{_label([_words(member[0])])}]")
            pending.append(iter(inside.get(member[0].id, ())))
        else:
            lines.append(indent + _node(member[0]))
    lines += [f"  {_edge(arrow)}" for arrow in arrows]
    lines += [f"  {_HEADING} ~~~ {box.id}" for box in diagram.nodes[:1]]  # Keeps it on top.
    for at, (style, members) in enumerate(styles.items()):
        lines += [f"  classDef look{at} {style}", f"  class {','.join(members)} look{at}"]
    text = "\n".join([*lines, *_edge_colours(arrows, theme), ""])
    if len(arrows) >= _MOST_EDGES or len(text) > _MOST_CHARACTERS:
        warnings.warn(
            f"Mermaid draws at most {_MOST_EDGES} edges and {_MOST_CHARACTERS:,} characters unless "
            f"it is set up otherwise, and this has {len(arrows):,} and {len(text):,}; "
            "lower max_nodes, or set focus",
            stacklevel=2,
        )
    return text


def _text(text: str) -> str:
    return _ACTIVE.sub(lambda match: f"#{ord(match[0])};", shorten(printable(text), _LONGEST_TEXT))


def _label(lines: Iterable[str]) -> str:
    return '"' + ("<br>".join(_text(line) for line in lines if line) or "#32;") + '"'


def _words(frame: Box) -> str:
    """On one line, since Mermaid leaves room for no more."""
    return " · ".join(run.text for words in (*frame.lines, *frame.paint.lines) for run in words)


def _node(box: Box) -> str:
    is_statement = any(run.style == "code" for words in box.lines for run in words)
    left, right = _ROUNDED if is_statement else _SHAPES.get(box.classes.split()[0], _ROUNDED)
    return f"{box.id}{left}{_label(map(plain_text, (*box.lines, *box.paint.lines)))}{right}"


def _style(box: Box, is_open: bool, theme: Theme) -> str:
    look, paint = theme.looks[box.look], box.paint
    if box.stands_for:
        return "fill:none,stroke:none"
    fill = look.frame_fill if is_open else theme.fills.get(paint.fill or "", look.fill)
    line = theme.marks.get(paint.mark, look.frame_line if is_open else look.line)
    style = f"fill:{fill},stroke:{line},color:{theme.ink}"
    return f"{style},stroke-width:3px" if paint.mark else style


def _edge(arrow: Arrow) -> str:
    kind = arrow.classes.split()[0]
    line = "-.->" if kind != "data" else "==>" if arrow.stroke.width > 1 else "-->"
    words = f"{'' if kind == 'data' else kind} {plain_text(arrow.label)}".strip()
    source, target = arrow.leaves or arrow.source, arrow.enters or arrow.target
    return f"{source} {line}{f'|{_label([words])}|' if words else ''} {target}"


def _edge_colours(arrows: Iterable[Arrow], theme: Theme) -> list[str]:
    coloured: dict[str, list[str]] = {}
    for at, arrow in enumerate(arrows):
        if arrow.look in ("path", "backward"):
            coloured.setdefault(theme.edges[arrow.look], []).append(str(at))
    return [f"  linkStyle {','.join(edges)} stroke:{colour}" for colour, edges in coloured.items()]
