"""The edges of a picture: wires lifted to the nodes in sight, and joined across open borders."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from jpviz._ir import Type, Value
from jpviz._view.items import Item
from jpviz._view.scene import Scene
from jpviz._view.sight import Nodes, Sight
from jpviz._view.wires import BORDER, TERMINAL, EdgeKind, Slot

Junction = tuple[Item, bool, Slot]
"""A slot on the border of an open or hidden item; the flag is set on the way out."""
Border = int
"""In place of a node outside what is drawn: the value that crosses, of the outermost body drawn."""
End = Item | Border | Junction
_Node = TypeVar("_Node", Item, str)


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


Arrival = tuple[Item | Border, Item | Border, EdgeKind, int | None, Carried]
"""One value on its way: from, to, kind, and the operand that it is."""
_Feed = tuple[End, Carried]
_FeedOf = Callable[[int, Slot, int | None], _Feed]
"""From the operation and slot that make a value, and the value."""
_Found = tuple[Item | Border, Carried]


def flows(
    scene: Scene, sight: Sight, nodes: Nodes, counts: Callable[[str, int], bool] | None = None
) -> list[Flow]:
    """The flows between a sight's nodes. `counts(prefix, equation)` can leave out some wires."""
    arrivals = _Joiner(scene, sight, nodes.hidden, counts, False).arrivals()
    return gathered(arrivals, nodes, nodes.leader, nodes.leader)


def arrivals_within(scene: Scene, sight: Sight) -> list[Arrival]:
    """The arrivals in a sight whose one root is drawn alone, with nothing hidden."""
    return _Joiner(scene, sight, set(), None, True).arrivals()


def gathered(
    arrivals: Iterable[Arrival],
    nodes: Nodes,
    sources: Mapping[Any, Item],
    targets: Mapping[Any, Item],
) -> list[Flow]:
    """One flow for each pair of nodes. The mappings give the node that stands for an end."""
    merged: dict[tuple[Any, Any, EdgeKind], dict[tuple[object, object, int | None], Carried]]
    merged = defaultdict(dict)
    for start, end, kind, slot, carried in arrivals:
        source, target = sources.get(start, start), targets.get(end, end)
        if source is not target:
            merged[source, target, kind].setdefault((start, carried.origin, slot), carried)
    found = []
    for (source, target, kind), values in merged.items():
        card = target.card
        # An operation shows each operand, unless many come from one folded node.
        if (
            card.kind == "op" and kind == "data" and not (card.code or card.expression)
            and len(nodes.members.get(target, ())) <= 1
            and (len(values) <= 2 or not source.card.can_open)
        ):  # fmt: skip
            found += [Flow(source, target, kind, (each,), key[2]) for key, each in values.items()]
        else:
            distinct = {key[:2]: each for key, each in values.items() if each.type}
            found.append(Flow(source, target, kind, tuple(distinct.values())))
    return found


class _Joiner:
    def __init__(
        self,
        scene: Scene,
        sight: Sight,
        hidden: set[Item],
        counts: Callable[[str, int], bool] | None,
        is_alone: bool,
    ) -> None:
        self._scene, self._hidden, self._counts = scene, hidden, counts
        self._arrivals: list[tuple[End, Item | Border, EdgeKind, int | None, Carried]] = []
        self._feeds: dict[Junction, list[_Feed]] = {}
        self._origins: dict[Junction, list[_Found]] = {}
        self._terminals: dict[str, Item] = {}
        self._opened: dict[Item, None] = {}
        self._wrapped: dict[Item, Item] = {}
        """For an open call whose border changes nothing: its region."""
        self._steps: dict[str, list[Item]] = {}
        """By prefix: the items that own the operations of a body, in order."""
        for item in sight.shown():
            card, is_open = item.card, item in sight.open
            is_owner = is_open and card.kind == "higher_order"
            if is_owner and scene.panel(item.body).border(card.start).is_transparent:
                self._wrapped[item] = item.children[0]
            elif is_owner or (is_open and card.kind == "region"):
                self._opened[item] = None
            if card.leaves:
                keys = () if is_open else card.leaves
                self._terminals.update((item.prefix + key, item) for key in keys)
            elif card.kind == "higher_order" or not (is_open or card.kind == "region"):
                self._steps.setdefault(item.prefix, []).append(item)
        for item in self._opened:
            (self._read_body if item.card.kind == "region" else self._read_border)(item)
        top = next(item for item in sight.roots if not item.is_terminal)
        if top.card.kind == "region":
            self._read_function(top, is_alone)
        else:
            self._read_alone(top)

    def arrivals(self) -> list[Arrival]:
        found: list[Any] = []
        for arrival in self._arrivals:
            if type(arrival[0]) is tuple:
                junction, target, kind, slot, carried = arrival
                for source, each in self._through(junction, carried):
                    found.append((source, target, kind, slot, each))
            else:
                found.append(arrival)
        return found

    def _through(self, source: End, carried: Carried) -> list[_Found]:
        """The nodes that a value comes from, through any borders on the way."""
        if not isinstance(source, tuple):
            return [(source, carried)]
        found = self._origins.get(source) or self._resolved(source)
        name, _, type_, _ = carried
        if len(found) == 1 and found[0][1][::2] == (name, type_):
            return found  # A call's border changes nothing, and thousands of values cross one.
        return [
            (start, Carried(name or up.name, up.first_name or name, type_ or up.type, up.origin))
            for start, up in found
        ]

    def _resolved(self, junction: Junction) -> list[_Found]:
        known, pending = self._origins, [junction]
        only: Any = self._feeds.get(junction, ())
        if len(only) == 1 and type(only[0][0]) is not tuple:
            return only
        while pending:  # Without recursion, since borders nest hundreds deep.
            feeds = self._feeds.get(pending[-1], ())
            for source, _ in feeds:
                if type(source) is tuple and source not in known:
                    pending.append(source)
                    break
            else:
                known[pending.pop()] = [found for feed in feeds for found in self._through(*feed)]
        return known[junction]

    def _end(self, item: Item, outward: bool, slot: Slot) -> End:
        item = self._wrapped.get(item, item)
        if item in self._hidden:
            return item, False, 0
        return (item, outward, slot) if item in self._opened else item

    def _join(
        self, source: End, target: End, kind: EdgeKind, carried: Carried, slot: Slot | None = None
    ) -> None:
        if isinstance(target, tuple):
            self._feeds.setdefault(target, []).append((source, carried))
        else:
            is_op = isinstance(target, Item) and target.card.kind == "op"
            operand = slot if is_op and isinstance(slot, int) else None
            self._arrivals.append((source, target, kind, operand, carried))

    def _read_function(self, function: Item, is_alone: bool) -> None:
        number = function.inner[0]
        body, values = self._scene.graph.bodies[number], self._scene.values[number]
        for slot, value in enumerate(body.inputs):
            port = value if is_alone else self._terminals[f"in{slot}"]
            self._join(
                port, self._end(function, False, slot), "data", _carried(values[value], slot)
            )
        for slot, value in enumerate(body.outputs):
            port = value if is_alone else self._terminals[f"out{slot}"]
            self._join(self._end(function, True, slot), port, "data", _carried(values[value], slot))

    def _read_alone(self, top: Item) -> None:
        """A run of operations, without the rest of its body."""
        panel, card = self._scene.panel(top.body), top.card
        feed_of = self._feeder(top.body, top.prefix, card.start, lambda at, slot, value: value)
        self._read_steps(top.body, top.prefix, feed_of)
        for value in panel.results.leaving(card.start, card.stop):
            source, carried = feed_of(*panel.wires.sources[value], value)
            self._arrivals.append((source, value, "data", None, carried))

    def _read_body(self, region: Item) -> None:
        body, _, prefix = region.inner

        def before(at: int, slot: Slot, _: int | None) -> End:
            if at == BORDER:
                return region, False, slot
            return self._end(self._terminals[f"{prefix}{slot}"], True, 0)

        panel, feed_of = self._scene.panel(body), self._feeder(body, prefix, 0, before)
        self._read_steps(body, prefix, feed_of)
        for slot, value in enumerate(panel.body.outputs):
            source = panel.wires.sources.get(value) or (TERMINAL, f"literal{slot}")
            self._feeds[region, True, slot] = [feed_of(*source, value)]
        for wire in panel.wires.effects_returned():
            feeds = self._feeds.setdefault((region, True, wire.target_slot), [])
            feeds.append(feed_of(*wire[:2], None))

    def _feeder(
        self, body: int, prefix: str, first: int, before: Callable[[int, Slot, Any], End]
    ) -> _FeedOf:
        """`before` gives the source of what is made before operation `first`."""
        steps, values = self._steps.get(prefix, []), self._scene.values[body]
        starts = [step.card.start for step in steps]

        def feed_of(at: int, slot: Slot, value: int | None) -> _Feed:
            if at < first:
                source = before(at, slot, value)
            else:
                source = self._end(steps[bisect.bisect(starts, at) - 1], True, slot)
            return source, _carried(None if value is None else values[value], (at, slot))

        return feed_of

    def _read_steps(self, body: int, prefix: str, feed_of: _FeedOf) -> None:
        wires = self._scene.panel(body).wires
        for step in self._steps.get(prefix, ()):
            spans = [(step.card.start, step.card.stop)]
            if self._counts is not None:
                spans = [(at, at + 1) for at in range(*spans[0]) if self._counts(prefix, at)]
            is_op, is_node = step.card.kind == "op", self._end(step, False, 0) is step
            for span in spans:
                for slot, value in wires.entering(*span):
                    source, carried = feed_of(*wires.sources[value], value)
                    if is_node:
                        operand = slot if is_op else None
                        self._arrivals.append((source, step, "data", operand, carried))
                    else:
                        self._join(source, self._end(step, False, slot), "data", carried)
                for wire in wires.effects_into(*span):
                    source, carried = feed_of(*wire[:2], None)
                    if source is not None:  # An order from outside has no port.
                        self._join(source, self._end(step, False, wire[3]), "effect", carried)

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
            ends = end(*wire[:2], True), end(*wire[2:4], False)
            operand = wire.source_slot if wire.source == BORDER else None
            carried = _carried(value and self._scene.value(*value), wire[:2])
            self._join(*ends, wire.kind, carried, operand)


def _carried(value: Value | None, origin: object) -> Carried:
    if value is None:
        return Carried("", "", None, origin)
    return tuple.__new__(Carried, (value.name, value.name, value.type, origin))  # Spares a call.


def feeding(edges: Iterable[tuple[_Node, _Node]], targets: Iterable[_Node]) -> set[_Node]:
    """The targets, and every node that they depend on by (source, target) edges."""
    sources: dict[_Node, list[_Node]] = {}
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
