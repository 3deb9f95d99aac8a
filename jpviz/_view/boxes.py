"""The box of each node and frame in a view."""

from collections.abc import Sequence

from jpviz._format import counted
from jpviz._ir import call_stack, place_of
from jpviz._ir.places import line_of
from jpviz._view.diagram import Box, Line, Stroke, line
from jpviz._view.extent import text_width
from jpviz._view.items import Item
from jpviz._view.names import is_anonymous
from jpviz._view.view import View
from jpviz._view.wording import (
    Words,
    are_branches,
    frame_parameters,
    joined_words,
    parts_text,
    words_of,
    wrapped,
)

_LONGEST_TITLE = 34
_LONGEST_TERMINAL = 26
_WIDEST_TITLE = 110


def node_words(view: View, node: Item) -> Words:
    members = view.nodes.members.get(node, [node])
    frame = view.nodes.frame_of.get(node)
    if len(members) > 1 or (_is_minor(view, node) and not node.is_terminal):
        return joined_words(view.scene, members, frame, _position(view, node))
    return words_of(view.scene, node, _phase_of(view, frame), False)


def frame_words(view: View, frame: Item) -> Words:
    """A frame also names the innermost of those that it absorbs."""
    around = view.nodes.frame_of[frame]
    phase = _phase_of(view, around)
    first, *others = [words_of(view.scene, item, phase, True) for item in view.nodes.frames[frame]]
    inner = next((w for w in reversed(others) if w.title not in (first.title, first.detail)), None)
    title, details = first.title, [first.detail]
    if inner is not None and (frame.card.is_control or frame.card.kind == "region"):
        details += [inner.title, *(words.detail for words in others)]
    elif inner is not None:
        both = f"{first.title} › {inner.title}"
        is_telling = len(both) <= _LONGEST_TITLE and not is_anonymous(first.title)
        title = both if is_telling else inner.title
        items = view.nodes.frames[frame]
        classes = [w.detail for i, w in zip(items[1:], others) if i.card.is_module and w.detail]
        details = [*classes[-1:], first.detail if frame.phase != phase or not classes else ""]
    holds = next((words.holds for words in (first, *others) if words.holds), ())
    # A count that the heading or the frame round it gives is not said again.
    said = frame_parameters(view.scene, around)
    asides = [aside for each in details for aside in each.split(" · ")]
    detail = " · ".join(dict.fromkeys(filter(None, (*asides, *_hidden_loops(view, frame)))))
    return first._replace(title=title, detail=detail, holds=() if holds == said else holds)


def _phase_of(view: View, frame: Item | None) -> str:
    """The pass that a frame, or else the whole of what is drawn, is known to be in."""
    return (frame or view.sight.roots[0]).phase


def node_box(view: View, node: Item) -> Box:
    members = view.nodes.members.get(node, [node])
    covers = " ".join(filter(None, (_covers(item, len(members) > 1) for item in members)))
    return visible_box(view, node)._replace(tooltip=_tooltip(view, node), covers=covers)


def visible_box(view: View, node: Item) -> Box:
    """A node's box without its tooltip and what it covers, which only a whole picture needs."""
    members = view.nodes.members.get(node, [node])
    working = [item for item in members if not item.is_terminal]
    card = (working or members)[0].card
    is_joined = bool(working) and (len(members) > 1 or _is_minor(view, node))
    look = "library" if is_joined and not are_branches(members) else _look(node)
    if is_joined:
        classes = "folded part"
    elif card.kind == "op":
        classes = f"op {card.subkind}"
    elif not node.is_terminal:
        classes = f"folded {_class(node)}"
    elif card.can_open or len(members) > 1:
        classes = f"{card.kind} bundle"
    else:
        classes = f"port {card.subkind}" if card.kind == "port" else card.kind
    words = node_words(view, node)
    is_plain = card.kind == "op" and look != "collective" and not is_joined
    frame = view.nodes.frame_of.get(node)
    paint = view.painter.paint(node, False, members[1:])
    return Box(
        node.id, classes, look, _node_lines(words, classes, is_plain), "",
        frame.id if frame else None, paint, _stroke(node, look, classes),
        items=tuple([item.id for item in members]),
    )  # fmt: skip


def frame_box(view: View, frame: Item) -> Box:
    words, around = frame_words(view, frame), view.nodes.frame_of[frame]
    small = " · ".join(filter(None, (words.detail, *words.holds)))
    title = line((words.code, "code") if words.code else (words.title, "title"), (small, "small"))
    rows: tuple[Line, ...] = (title,)
    # A narrow title is less often in the way of an edge.
    if words.detail and words.holds and text_width(title[1:]) > 1.5 * _WIDEST_TITLE:
        rows = (title[:1], *(line((text, "small")) for text in (words.detail, *words.holds)))
    elif title[1:] and text_width(title) > _WIDEST_TITLE:
        rows = (title[:1], title[1:])
    return Box(
        frame.id, _class(frame), _look(frame), rows, _tooltip(view, frame),
        around.id if around else None, view.painter.paint(frame, True),
        items=tuple(item.id for item in view.nodes.frames[frame]),
    )  # fmt: skip


def _is_minor(view: View, node: Item) -> bool:
    return node.parent in view.sight.flattened and node not in view.sight.whole


def _node_lines(words: Words, classes: str, is_plain: bool) -> tuple[Line, ...]:
    kind = classes.partition(" ")[0]
    if kind in ("port", "literal"):
        joiner = " · " if words.detail.endswith("arrays") or "↻" in words.title else " "
        return (line((joiner.join(filter(None, (words.title, words.detail))), "small")),)
    if kind in ("input", "output", "const") and len(words.title + words.detail) > _LONGEST_TERMINAL:
        return line((words.title, "title")), line((words.detail, "small"))
    result = f"{words.name} {words.type}".strip()
    if words.code:
        first = [line((row, "code")) for row in wrapped(words.code)]
        small = [words.detail, *words.holds, result]
    else:
        first = [line((words.title, "plain" if is_plain else "title"), (words.detail, "small"))]
        small = [*words.holds, result]
    rest = (line((row, "small")) for row in (*parts_text(words), " · ".join(filter(None, small))))
    return tuple(filter(None, (*first, *rest)))


def _class(item: Item) -> str:
    card = item.card
    return card.subkind if card.kind in ("higher_order", "group") else card.kind


def _look(item: Item) -> str:
    card = item.card
    is_own = card.look in ("collective", "effect") or item.is_terminal
    return item.phase if item.is_backward and not is_own else card.look


def _stroke(node: Item, look: str, classes: str) -> Stroke:
    kind = classes.partition(" ")[0]
    if kind in ("port", "literal"):
        return Stroke(shape="compact")
    if look == "collective" or kind == "const":
        return Stroke(width=2.2 if look == "collective" else 1, shape="square")
    dash = "dashed" if look in ("part", "recompute") else ""
    return Stroke(dash, shape="double" if classes == "folded repeat" else "")  # type: ignore[arg-type]


def _position(view: View, node: Item) -> str:
    """Where a run of a library's work lies, relative to what is open in its frame."""
    nodes = view.nodes
    frame, before, after, seen = nodes.frame_of[node], False, False, False
    for other in nodes.members:
        if other is node:
            seen = True
        elif not other.is_terminal and (frame is None or frame in nodes.around(other)):
            before, after = before or not seen, after or seen
    if frame is not None and frame.card.is_control:
        return "between" if before and after else "after" if before else "before"
    return "between" if before and after else "results" if before else "set-up"


def _hidden_loops(view: View, frame: Item) -> Sequence[str]:
    """The library's loops round a frame that have no frame of their own."""
    words = []
    for above in frame.ancestors():
        if above not in view.sight.flattened or above in view.nodes.frames:
            break
        if above.card.is_loop:
            words.append(above.card.title.partition(" ")[2] or "in an inner loop")
    return list(dict.fromkeys(words))


def _covers(item: Item, is_joined: bool) -> str:
    card = item.card
    if item.is_terminal:
        is_listed = card.can_open or is_joined
        return " ".join(item.prefix + key for key in card.leaves) if is_listed else ""
    if card.kind == "region":
        return place_of(item.inner[1])
    place = place_of((*item.path, card.start))
    return place if card.kind in ("op", "higher_order") else f"{place}:{card.stop}"


def _tooltip(view: View, item: Item) -> str:
    graph, card = view.scene.graph, item.card
    if card.kind in ("input", "output") and not card.can_open:
        leaves = graph.inputs if card.kind == "input" else graph.outputs
        return leaves[int(card.key.lstrip("inout"))].name
    if item.is_terminal:
        return card.title
    lines = [card.subkind] if card.kind == "op" else [card.title, counted(card.size, "operation")]
    own = [] if card.frame is None else [graph.frames[card.frame]]
    if not own or own[0].library:
        stack = call_stack(graph, (*item.path, card.start)) if card.stop > card.start else []
        own = (own or stack[:1]) + [frame for frame in stack if not frame.library][:1]
    for frame in dict.fromkeys(own):
        text = graph.sources.get(frame.file, {}).get(frame.line, "").strip()
        lines.append(f"{line_of(frame)}  {text}".rstrip())
    return "\n".join(lines)
