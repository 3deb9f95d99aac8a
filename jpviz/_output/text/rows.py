"""One row for each node and frame of the picture. With no edges, a row says what its item gives."""

from collections.abc import Iterator
from typing import NamedTuple

from jpviz._ir import Value
from jpviz._view.boxes import frame_words, node_words
from jpviz._view.diagram import Paint
from jpviz._view.items import Item, shown
from jpviz._view.names import brief
from jpviz._view.results import types_text
from jpviz._view.view import View
from jpviz._view.wording import Words, parts_text, result_of

_TELLING_PORTS = frozenset({"carry", "each", "shard", "join", "ref"})


class Row(NamedTuple):
    depth: int
    title: str
    look: str = ""
    detail: str = ""
    name: str = ""
    """The variable that holds what it gives."""
    type: str = ""
    holds: str = ""
    paint: Paint = Paint()


def rows_of(view: View) -> list[Row]:
    """The inputs, the function and the outputs, each under its own heading."""
    rows = []
    for heading, kind in (("inputs", "input"), ("", "region"), ("outputs", "output")):
        roots = [item for item in view.sight.roots if item.card.kind == kind]
        section = list(_rows(view, roots))
        if kind == "region" and roots[0] in view.sight.open:
            paint = view.painter.paint(roots[0], True)
            rows += [Row(0, view.scene.graph.name, "group", paint=paint), *section]
        elif len(section) == 1 and (section[0].title == heading or not heading):
            rows.append(section[0]._replace(depth=0))
        elif section:
            rows += [Row(0, heading, kind), *section]
    return rows


def _rows(view: View, roots: list[Item]) -> Iterator[Row]:
    nodes = view.nodes
    for item in shown(roots, view.sight.open.__contains__):
        card = item.card
        is_telling = (
            card.subkind in _TELLING_PORTS if card.kind == "port" else card.kind != "literal"
        )
        members = nodes.members.get(item, ())
        if item in nodes.frames:
            words, paint = frame_words(view, item), view.painter.paint(item, True)
        elif members and (is_telling or not all(each.is_terminal for each in members)):
            words, paint = node_words(view, item), view.painter.paint(item, False, members[1:])
        else:
            continue
        depth = 1 + len(list(nodes.around(item)))
        if item.is_terminal and not words.holds:
            yield _terminal_row(view, item, depth, words, paint)
            continue
        if card.kind == "op" and not words.code and len(members) == 1:
            words = _with_operands(view, item, words)
        detail = words.detail
        if detail and card.kind != "op":  # Without colour, it would read as part of the name.
            detail = f"· {detail}" if ")" in words.title + words.code + detail else f"({detail})"
        title = words.code.replace("\n", "; ") or words.title
        holds = " · ".join((*words.holds, *([" ".join(parts_text(words))] if words.parts else ())))
        yield Row(depth, title, card.look, detail, words.name, words.type, holds, paint)


def _terminal_row(view: View, item: Item, depth: int, words: Words, paint: Paint) -> Row:
    card = item.card
    if card.kind == "port" and not card.can_open:
        types = types_text(_at_port(view, item), view.scene.types)
        return Row(depth, words.title, card.look, words.detail, type=types, paint=paint)
    is_named = card.kind == "const" and not card.title.startswith("constant")
    return Row(
        depth, words.title, card.look, "(constant)" if is_named else "", "", words.detail, "", paint
    )


def _with_operands(view: View, item: Item, words: Words) -> Words:
    """Where the picture has an edge, name the operand."""
    panel = view.scene.panel(item.body)
    op, label = panel.body.ops[item.card.start], panel.label(item.card.start)
    names = [brief(value.name, 20) for value in panel.values(op.operands)]
    title = words.title
    if len(names) == 2 and all(names) and not any(map(str.isalnum, title)):
        title = f"{names[0]} {title} {names[1]}"
    elif len(names) == 1 and names[0] and title.isidentifier():
        title = f"{title}({names[0]})"
    elif not any(map(str.isalnum, title)) and not label.marks:
        title = op.primitive
    name, type_ = result_of(view.scene, item)
    return words._replace(title=title, name=name, type=type_)


def _at_port(view: View, item: Item) -> list[Value]:
    scene = view.scene
    ports = scene.panel(item.body).border(item.card.start).ports
    port = next(port for port in ports if port.key == item.card.key)
    outer = None if port.value is None else (item.body, port.value)
    place = outer if port.role == "join" else port.inner
    return [scene.value(*place)] if place else []
