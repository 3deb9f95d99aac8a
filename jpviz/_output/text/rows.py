"""One row for each item in sight. An outline has no edges, so a row says what its item gives."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jpviz._format import counted
from jpviz._ir import Body, Value
from jpviz._view.cards import arrays_text
from jpviz._view.choose import View
from jpviz._view.items import Item, shown
from jpviz._view.names import brief, common_name
from jpviz._view.paint import Paint

_TELLING_PORTS = frozenset({"carry", "each", "shard", "join", "ref"})
_PHASE_WORDS = {"recompute": "recomputed"}
_BACKWARD = ("backward", "recompute")
_LONGEST_OPERAND = 20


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
    maker = _RowMaker(view)
    rows = []
    for heading, kind in (("inputs", "input"), ("", "region"), ("outputs", "output")):
        roots = [item for item in view.roots if item.card.kind == kind]
        section = list(maker.rows(roots, 1 if heading else 0))
        if heading and len(section) == 1 and section[0].title == heading:
            rows.append(section[0]._replace(depth=0))
        elif section:
            rows += [Row(0, heading, kind)] * bool(heading) + section
    return rows


class _RowMaker:
    def __init__(self, view: View) -> None:
        self._view = view
        self._last_uses: dict[int, tuple[dict[int, int], dict[int, int]]] = {}

    def rows(self, roots: list[Item], depth: int) -> Iterator[Row]:
        view = self._view
        around: dict[Item | None, tuple[int, str]] = {None: (depth, "")}
        for item in shown(roots, view.open.__contains__):
            depth, phase = around[item.parent]
            if view.counts(item) and self._has_row(item):
                yield self._row(item, depth, phase)
                depth, phase = depth + 1, item.phase
            around[item] = (depth, phase)

    def _has_row(self, item: Item) -> bool:
        card = item.card
        if item in self._view.open:
            is_function = item.parent is None and not item.is_terminal
            return is_function or (card.framed and not item.is_terminal)
        return card.subkind in _TELLING_PORTS if card.kind == "port" else card.kind != "literal"

    def _row(self, item: Item, depth: int, phase_around: str) -> Row:
        view, card = self._view, item.card
        paint = view.painter.paint(item, item in view.open)
        if card.kind == "port":
            types = card.holds or self._types(self._at_port(item))
            return Row(depth, card.title, card.look, card.detail, "", types, "", paint)
        if item.is_terminal:
            word = "(constant)" * (card.kind == "const" and not card.title.startswith("constant"))
            return Row(depth, card.title, card.look, word, "", card.detail or card.holds, "", paint)
        detail = card.detail
        if item.phase and item.phase != phase_around:
            detail = f"{detail} {_PHASE_WORDS.get(item.phase, item.phase)}".strip()
        title = self._spelled(item) if card.kind == "op" else card.title
        holds, _, given = card.holds.partition(" · ")
        values, residuals = self._given_by(item)
        name = brief(common_name(value.name for value in values), 24)
        kept = (
            f"+ {counted(residuals, 'residual')}"
            if residuals and item.phase != phase_around
            else ""
        )
        gives = f"{self._types(values)} {kept}".strip()
        detail = f"{detail} {given}".strip()
        if detail and card.kind != "op":  # Without colour, it would read as part of the name.
            detail = f"· {detail}" if ")" in title + detail else f"({detail})"
        return Row(depth, title, card.look, detail, name, gives, holds, paint)

    def _spelled(self, item: Item) -> str:
        """Where the picture points at an edge, name the operand instead."""
        scene, title = self._view.scene, item.card.title
        panel = scene.panel(item.body)
        op = panel.body.ops[item.card.start]
        operands = [scene.value(item.body, at) for at in op.operands]
        words = [v.literal or brief(v.name, _LONGEST_OPERAND) or "…" for v in operands]
        if words == ["…", "…"] and not any(map(str.isalpha, title)):
            return op.primitive
        if len(words) == 2 and not any(map(str.isalnum, title)) and " " not in title:
            return f"{words[0]} {title} {words[1]}"
        if len(words) == 1 and operands[0].name and title.isidentifier():
            return f"{title}({words[0]})"
        marked = dict(zip(panel.label(item.card.start).marks, words))
        return re.sub(r"#\d+", lambda mark: marked.get(mark[0], mark[0]), title)

    def _at_port(self, item: Item) -> list[Value]:
        scene = self._view.scene
        ports = scene.panel(item.body).border(item.card.start).ports
        port = next(port for port in ports if port.key == item.card.key)
        outer = None if port.value is None else (item.body, port.value)
        place = outer if port.role == "join" else port.inner
        return [scene.value(*place)] if place else []

    def _given_by(self, item: Item) -> tuple[list[Value], int]:
        """The values that leave it, less those that only a backward pass reads, and their count."""
        scene, card = self._view.scene, item.card
        index = item.body if card.body is None else card.body
        body, residuals = scene.graph.bodies[index], 0
        if card.kind == "region":
            given = list(body.outputs) if item.parent else []  # The function's have their own rows.
        elif card.kind == "op":
            given = list(body.ops[card.start].results)
        else:
            if index not in self._last_uses:
                self._last_uses[index] = _last_uses(body, ()), _last_uses(body, _BACKWARD)
            last, last_forward = self._last_uses[index]
            made = [value for op in body.ops[card.start : card.stop] for value in op.results]
            given = [value for value in made if last.get(value, -1) >= card.stop] or (
                made if card.kind == "holder" else []
            )
            forward = [value for value in given if last_forward.get(value, -1) >= card.stop]
            if card.phase == "forward" and forward:
                given, residuals = forward, len(given) - len(forward)
        return [scene.value(index, value) for value in given], residuals

    def _types(self, values: list[Value]) -> str:
        types, is_shown = [value.type for value in values], self._view.scene.types
        if len(types) > 1:
            listed = ", ".join(type_.text for type_ in types[:4])
            is_short = is_shown and len(types) <= 4 and len(listed) <= 22
            return listed if is_short else arrays_text(types, is_shown)
        return types[0].text if types and is_shown else ""


def _last_uses(body: Body, ignored: tuple[str, ...]) -> dict[int, int]:
    """For each value, the last operation that reads it, outside the ignored phases."""
    readers = ((at, op) for at, op in enumerate(body.ops) if op.phase not in ignored)
    last = {value: at for at, op in readers for value in op.operands}
    return last | dict.fromkeys(body.outputs, len(body.ops))
