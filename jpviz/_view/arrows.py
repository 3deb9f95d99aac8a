"""The arrow that draws a link, and the tag that some start at."""

from jpviz._format import size
from jpviz._ir.keys import keys_of
from jpviz._view.cards import arrays_text
from jpviz._view.diagram import Arrow, Box, Line, Stroke, line
from jpviz._view.items import Item
from jpviz._view.links import Link
from jpviz._view.names import brief, common_name, cut
from jpviz._view.statements import assigned_in
from jpviz._view.view import View
from jpviz._view.wording import Words

_LONGEST_TAG = 28


def arrow_of(view: View, link: Link, source: str, target: str) -> Arrow:
    is_residual = link.kind == "data" and link.source.phase == "forward" and link.target.is_backward
    is_residual |= link.kept is not None
    look: str = link.kind
    if link.is_lit or link.is_tagged:
        look = "path" if link.is_lit else "tag"
    elif link.kind == "data" and view.scene.statements:
        ends = (link.source, link.target) if link.target.card.kind == "port" else (link.target,)
        look = "backward" if any(map(view.nodes.is_backward, ends)) else look
    elif is_residual and view.painter.colouring is None:
        look = "backward"
    is_thick = link.is_lit or (len(link.values) > 1 and not link.is_tagged)
    if view.scene.statements and not link.is_lit:
        is_thick = len(link.values) > 3 and not link.is_tagged and link.kept is None
    stroke = Stroke(width=1.8 if is_thick else 1)
    if link.is_implied:
        stroke = Stroke("invis")
    elif link.kind != "data":
        dash = "dotted" if link.kind == "effect" else "dashed"
        stroke = Stroke(dash, stroke.width, "" if link.kind == "carry" else "hollow")  # type: ignore[arg-type]
    return Arrow(
        source, target, f"{link.kind} residual" if is_residual else link.kind, look,
        () if link.is_implied else _label(view, link, is_residual), stroke,
        link.leaves.id if link.leaves and not link.is_tagged else "",
        link.enters.id if link.enters and not link.is_tagged else "",
        tuple(node.id for node in link.sources), tuple(node.id for node in link.targets),
    )  # fmt: skip


def tag_of(link: Link, tag_id: str, source: Box, words: Words) -> Box:
    card = link.source.card
    name = common_name(value.first_name for value in link.values)
    is_given = card.kind in ("input", "const")
    if link.kind == "carry":
        text = "↻ last trip"
    elif card.subkind == "carry" and name and card.can_open:
        text = f"↻ {keys_of(name)[0]}"
    elif card.kind in ("port", "literal") or is_given:
        is_one = is_given and len(link.values) == 1 and 0 < len(name) <= _LONGEST_TAG
        text = name if is_one else card.title
    elif name and (link.leaves or name == words.name or name in words.code):
        text = keys_of(name)[0] if len(link.values) > 1 else name
    else:
        title = (assigned_in(words.code) or card.title) if words.code else words.title
        is_in_sight = any(map(str.isalpha, title)) and title in (words.code or title)
        title = title if is_in_sight else words.code or card.stem
        is_placed = words.detail in ("before", "after", "between")
        text = f"from {words.detail if is_placed else title}"
    text = f"{text} decides" if link.kind == "control" else text
    return Box(
        tag_id, "port tag", "input" if is_given else "library",
        (line((cut(text, _LONGEST_TAG), "small")),), name or text,
        stroke=Stroke(shape="bare"), stands_for=source.id,
    )  # fmt: skip


def _label(view: View, link: Link, is_residual: bool) -> Line:
    target, scene = link.target, view.scene
    marks = scene.panel(target.body).label(target.card.start).marks if link.slot is not None else ()
    mark = marks[link.slot] if marks and link.slot is not None else ""
    if link.kept is not None:
        # The memory overlay has the figure after fusion, which is smaller.
        overlay = view.painter.colouring
        is_sized = scene.types and not (overlay and overlay.series)
        kept = f"{size(link.kept)} kept" if is_sized else "kept"
        return line(
            (mark, "strong"), (kept if link.kept and not scene.is_spelled_out else "", "small")
        )
    if scene.statements or link.is_tagged:
        return line((mark, "strong"))
    return line(
        (mark, "strong"), (" ".join(filter(None, _carried(view, link, is_residual))), "small")
    )


def _carried(view: View, link: Link, is_residual: bool) -> tuple[str, str]:
    """In a picture of primitives: a value's name and type, unless a node at either end says it."""
    source, target = link.source, link.target
    types = [value.type for value in link.values if value.type is not None]
    name = common_name(value.name for value in link.values)
    if target.card.can_open and (len(types) > 1 or (source.card.count > 1 and source.is_terminal)):
        name = "".join(keys_of(name)[:1])  # The nodes at its ends say which part it is.
    ends = [end for end in (source, target) if end.is_terminal]
    detail = ""
    if len(types) > 1 and is_residual:
        return "", arrays_text(types, view.scene.types).replace("arrays", "residuals")
    if len(types) > 1:
        is_whole = any(end.card.count == len(types) for end in ends)
        detail = "" if is_whole else arrays_text(types, view.scene.types)
    elif types and view.scene.types and link.kind == "data":
        detail = "" if any(map(_says_type, ends)) else types[0].text
    if name and any(f" {brief(name, 40)} " in f" {end.card.title} " for end in ends):
        name = ""
    return brief(name) or ("residual" if is_residual else ""), detail


def _says_type(end: Item) -> bool:
    return end.card.kind != "port" and not end.card.can_open
