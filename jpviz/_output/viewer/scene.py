"""What the page needs to draw any view: every card, wire and value, once for each body.

`viewer/src/model/data.ts` describes the result.
"""

import itertools
from typing import Any

from jpviz._ir import Type
from jpviz._output.viewer.columns import NONE, Strings, lists, or_none, table
from jpviz._view.cards import Card
from jpviz._view.scene import Scene
from jpviz._view.wires import Slot, Wire

_CARD_COLUMNS = (
    "key kind title look detail holds subkind phase origin marks "
    "home start stop count index body frame inline framed opens first children border"
)


def scene_data(scene: Scene) -> dict[str, Any]:
    return _Writer(scene).data()


class _Writer:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._strings = Strings({"": 0})
        self._cards: list[tuple[int, ...]] = []
        self._leaves: list[list[int]] = []
        self._wires: list[tuple[int, ...]] = []
        self._runs: list[tuple[int, int]] = []
        """Of wires: one for each body and each holder."""
        self._tops: list[tuple[int, int]] = []
        """For each body: its first card, and how many lie at its top."""

    def data(self) -> dict[str, Any]:
        scene, bodies = self._scene, self._scene.graph.bodies
        for root in scene.roots:
            _ = root.children  # Making the function's cards settles which have an outline.
        for number in range(len(bodies)):
            self._add_wires(scene.panel(number).wires)
        for number in range(len(bodies)):
            self._add_cards(scene.panel(number).cards, number)
        self._add_cards(scene.roots, len(bodies) - 1)
        types: dict[Type, int] = {}
        values = [
            (
                self._strings[value.name],
                types.setdefault(value.type, len(types)),
                self._strings[value.literal or ""],
            )
            for number, body in enumerate(bodies)
            for value in (scene.value(number, at) for at in range(len(body.values)))
        ]
        starts = itertools.accumulate((len(body.values) for body in bodies), initial=0)
        return {
            "cards": table(_CARD_COLUMNS, self._cards),
            "leaves": lists(self._leaves),
            "tops": table("first count", self._tops),
            "wires": table("source sourceSlot target targetSlot kind value", self._wires),
            "runs": table("start stop", self._runs),
            "bodies": table("ops values", zip((len(body.ops) for body in bodies), starts)),
            "inputs": lists([body.inputs for body in bodies]),
            "outputs": lists([body.outputs for body in bodies]),
            "values": table("name type literal", values),
            "types": [(self._strings[type_.text], type_.nbytes) for type_ in types],
            "strings": self._strings.texts(),
        }

    def _slot(self, slot: Slot) -> int:
        return slot if isinstance(slot, int) else -1 - self._strings[slot]

    def _add_wires(self, wires: list[Wire]) -> int:
        slot, strings = self._slot, self._strings
        self._runs.append((len(self._wires), len(self._wires) + len(wires)))
        self._wires += [
            (
                wire.source, slot(wire.source_slot), wire.target, slot(wire.target_slot),
                strings[wire.kind], or_none(wire.value),
            )
            for wire in wires
        ]  # fmt: skip
        return len(self._runs) - 1

    def _add_cards(self, top: list[Card], home: int) -> None:
        """Level by level, so that the children of a card are neighbours."""
        base, panel, strings = len(self._cards), self._scene.panel(home), self._strings
        self._tops.append((base, len(top)))
        pending = list(top)
        for card in pending:
            if card.body is not None:
                first, count = self._tops[card.body]
            else:
                first, count = base + len(pending), len(card.children)
                pending += card.children
            is_holder = card.kind == "holder"
            border = self._add_wires(panel.border(card.start).wires) if is_holder else NONE
            texts = (
                "" if card.key == f"op{card.start}" else card.key,
                card.kind, card.title, card.look, card.detail, card.holds, card.subkind, card.phase,
                card.origin, ",".join(panel.label(card.start).marks) if card.kind == "op" else "",
            )  # fmt: skip
            self._cards.append((
                *map(strings.__getitem__, texts),
                home, card.start, card.stop, card.count, or_none(card.index), or_none(card.body),
                or_none(card.frame), card.inline, card.framed, card.can_open, first, count, border,
            ))  # fmt: skip
            self._leaves.append(list(map(self._slot, card.leaves)))
