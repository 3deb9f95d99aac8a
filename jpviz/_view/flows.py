"""The edges of a picture: wires lifted to the nodes in sight, and joined across open borders."""

import bisect
from collections.abc import Callable, Iterable
from typing import NamedTuple

from jpviz._ir import Type
from jpviz._view.items import Item
from jpviz._view.scene import Scene
from jpviz._view.sight import Nodes, Sight
from jpviz._view.wires import BORDER, TERMINAL, EdgeKind, Slot, Wire

Junction = tuple[Item, bool, Slot]
"""A slot on the border of an open or hidden item; the flag is set on the way out."""
End = Item | Junction
ValueAt = tuple[int, int]
"""A body, and a value of it."""
Outside = Callable[[ValueAt, bool], Item]
"""The port for a value that enters what is drawn or, with the flag set, leaves it."""


class Carried(NamedTuple):
    """One value on an edge."""

    name: str
    """As its consumer knows it."""
    first_name: str
    """As its producer knows it."""
    type: Type | None
    origin: object
    """Tells the values of one source apart."""


class Flow(NamedTuple):
    source: Item
    target: Item
    kind: EdgeKind
    values: tuple[Carried, ...]
    slot: int | None = None
    """The operand that it is, where the target is one operation."""


class _Feed(NamedTuple):
    source: End
    kind: EdgeKind
    origin: object
    value: ValueAt | None


_Found = tuple[Item, Carried]


def flows(
    scene: Scene,
    sight: Sight,
    nodes: Nodes,
    counts: Callable[[str, int], bool] | None = None,
    outside: Outside | None = None,
) -> list[Flow]:
    """`counts(prefix, equation)` can leave out the wires into some equations.

    With `outside`, the sight's one root is drawn alone, and ports stand for the rest.
    """
    joiner = _Joiner(scene, sight, nodes.hidden, counts, outside)
    leader = nodes.leader
    merged: dict[tuple[Item, Item, EdgeKind], dict[object, tuple[Carried, int | None]]] = {}
    for end, slot, feed in joiner.arrivals:
        target = leader.get(end, end)
        for start, carried in joiner.origins(feed):
            source = leader.get(start, start)
            if source is not target:
                values = merged.setdefault((source, target, feed.kind), {})
                values.setdefault((start, carried.origin, slot), (carried, slot))
    found = []
    for (source, target, kind), values in merged.items():
        # An operation shows each operand, unless many come from one folded node.
        is_alone = len(nodes.members.get(target, ())) <= 1 and not (
            target.card.code or target.card.expression
        )
        is_few = len(values) <= 2 or not source.card.can_open
        if target.card.kind == "op" and kind == "data" and is_alone and is_few:
            found += [Flow(source, target, kind, (each,), slot) for each, slot in values.values()]
        else:
            distinct = {key[:2]: each for key, (each, _) in values.items() if each.type}  # type: ignore[index]
            found.append(Flow(source, target, kind, tuple(distinct.values())))
    return found


class _Joiner:
    def __init__(
        self,
        scene: Scene,
        sight: Sight,
        hidden: set[Item],
        counts: Callable[[str, int], bool] | None,
        outside: Outside | None,
    ) -> None:
        self._scene, self._hidden, self._counts, self._outside = scene, hidden, counts, outside
        self.arrivals: list[tuple[Item, int | None, _Feed]] = []
        self._feeds: dict[Junction, list[_Feed]] = {}
        self._origins: dict[Junction, list[_Found]] = {}
        self._terminals: dict[str, Item] = {}
        self._opened: dict[Item, None] = {}
        self._steps: dict[str, list[Item]] = {}
        """By prefix: the items that own the operations of a body, in order."""
        for item in sight.shown():
            card, is_open = item.card, item in sight.open
            if is_open and card.kind in ("region", "higher_order"):
                self._opened[item] = None
            if card.leaves:
                keys = () if is_open else card.leaves
                self._terminals.update((item.prefix + key, item) for key in keys)
            elif card.kind == "higher_order" or not (is_open or card.kind == "region"):
                self._steps.setdefault(item.prefix, []).append(item)
        for item in self._opened:
            (self._read_body if item.card.kind == "region" else self._read_border)(item)
        top = next(item for item in sight.roots if not item.is_terminal)
        (self._read_function if top.card.kind == "region" else self._read_alone)(top)

    def origins(self, feed: _Feed) -> list[_Found]:
        """The nodes that a feed comes from, through any borders on the way."""
        name, type_ = "", None
        if feed.value is not None:
            type_, name = self._scene.value(*feed.value)[:2]
        if isinstance(feed.source, Item):
            return [(feed.source, Carried(name, name, type_, feed.origin))]
        found = self._origins.get(feed.source) or self._resolved(feed.source)
        if len(found) == 1 and found[0][1][::2] == (name, type_):
            return found  # A call's border changes nothing, and thousands of values cross one.
        return [
            (
                source,
                Carried(name or up.name, up.first_name or name, type_ or up.type, up.origin),
            )
            for source, up in found
        ]

    def _resolved(self, junction: Junction) -> list[_Found]:
        known, pending = self._origins, [junction]
        while pending:  # Without recursion, since borders nest hundreds deep.
            feeds = self._feeds.get(pending[-1], ())
            for feed in feeds:
                if type(feed.source) is tuple and feed.source not in known:
                    pending.append(feed.source)
                    break
            else:
                known[pending.pop()] = [found for feed in feeds for found in self.origins(feed)]
        return known[junction]

    def _end(self, item: Item, outward: bool, slot: Slot) -> End:
        if item in self._hidden:
            return item, False, 0
        return (item, outward, slot) if item in self._opened else item

    def _join(self, feed: _Feed, target: End, slot: Slot | None = None) -> None:
        if isinstance(target, Item):
            operand = slot if isinstance(slot, int) and target.card.kind == "op" else None
            self.arrivals.append((target, operand, feed))
        else:
            self._feeds.setdefault(target, []).append(feed)

    def _read_function(self, function: Item) -> None:
        number = function.inner[0]
        body, outside = self._scene.graph.bodies[number], self._outside
        for slot, value in enumerate(body.inputs):
            port = outside((number, value), False) if outside else self._terminals[f"in{slot}"]
            self._join(_Feed(port, "data", slot, (number, value)), self._end(function, False, slot))
        for slot, value in enumerate(body.outputs):
            port = outside((number, value), True) if outside else self._terminals[f"out{slot}"]
            self._join(_Feed(self._end(function, True, slot), "data", slot, (number, value)), port)

    def _read_alone(self, top: Item) -> None:
        """A run of operations, without the rest of its body."""
        outside, panel, card = self._outside, self._scene.panel(top.body), top.card
        assert outside is not None

        def before(wire: Wire) -> End | None:
            return None if wire.value is None else outside((top.body, wire.value), False)

        leaving = [
            (Wire(*panel.wires.sources[value], BORDER, 0, "data", value), port)
            for value in panel.results.leaving(card.start, card.stop)
            for port in [outside((top.body, value), True)]
        ]
        self._read_steps(top.body, top.prefix, card.start, before, leaving)

    def _read_body(self, region: Item) -> None:
        body, _, prefix = region.inner

        def before(wire: Wire) -> End:
            if wire.source == BORDER:
                return region, False, wire.source_slot
            return self._end(self._terminals[f"{prefix}{wire.source_slot}"], True, 0)

        returned = self._scene.panel(body).wires.returned
        leaving = [(wire, (region, True, wire.target_slot)) for wire in returned]
        self._read_steps(body, prefix, 0, before, leaving)

    def _read_steps(
        self,
        body: int,
        prefix: str,
        first: int,
        before: Callable[[Wire], End | None],
        leaving: Iterable[tuple[Wire, End]],
    ) -> None:
        """`before` gives the source of a wire that starts before operation `first`."""
        steps, wires = self._steps.get(prefix, []), self._scene.panel(body).wires
        starts = [step.card.start for step in steps]

        def join(wire: Wire, target: End) -> None:
            source = (
                self._end(steps[bisect.bisect(starts, wire.source) - 1], True, wire.source_slot)
                if wire.source >= first
                else before(wire)
            )
            if source is not None:
                value = None if wire.value is None else (body, wire.value)
                self._join(_Feed(source, wire.kind, wire[:2], value), target, wire.target_slot)

        for step in steps:
            spans = [(step.card.start, step.card.stop)]
            if self._counts is not None:
                spans = [(at, at + 1) for at in range(*spans[0]) if self._counts(prefix, at)]
            for span in spans:
                for wire in wires.entering(*span):
                    join(wire, self._end(step, False, wire.target_slot))
        for wire, target in leaving:
            join(wire, target)

    def _read_border(self, owner: Item) -> None:
        bodies = self._scene.graph.bodies
        regions = [child for child in owner.children if child.card.kind == "region"]

        def end(at: int, slot: Slot, is_source: bool) -> End:
            if at == TERMINAL:
                return self._end(self._terminals[f"{owner.prefix}{slot}"], is_source, slot)
            if at == BORDER:
                return owner, not is_source, slot
            return self._end(regions[at], is_source, slot)

        for wire in self._scene.panel(owner.body).border(owner.card.start).wires:
            value = None if wire.value is None else (owner.body, wire.value)
            # Ports change a value's type, so a wire at a region carries the one inside.
            for at, slot, is_source in ((*wire[:2], True), (*wire[2:4], False)):
                if value is None and at >= 0 and isinstance(slot, int):
                    inner = regions[at].inner[0]
                    slots = bodies[inner].outputs if is_source else bodies[inner].inputs
                    value = (inner, slots[slot])
            feed = _Feed(end(wire.source, wire.source_slot, True), wire.kind, wire[:2], value)
            operand = wire.source_slot if wire.source == BORDER else None
            self._join(feed, end(wire.target, wire.target_slot, False), operand)


def feeding(edges: Iterable[tuple[Item, Item]], targets: Iterable[Item]) -> set[Item]:
    """The targets, and every node that they depend on by (source, target) edges."""
    sources: dict[Item, list[Item]] = {}
    for source, target in edges:
        sources.setdefault(target, []).append(source)
    reached = set(targets)
    pending = list(reached)
    while pending:
        for source in sources.get(pending.pop(), ()):
            if source not in reached:
                reached.add(source)
                pending.append(source)
    return reached
