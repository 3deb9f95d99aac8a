"""The edges of a picture: wires lifted to the nodes in sight, and joined across open borders."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from jpviz._ir import Type
from jpviz._view.items import Item, shown
from jpviz._view.scene import Scene
from jpviz._view.wires import BORDER, TERMINAL, EdgeKind, Slot

Junction = tuple[Item, bool, Slot]
"""A slot on the border of an open holder or region; the flag is set on the way out."""


class Carried(NamedTuple):
    """One value on an edge."""

    name: str
    """As its consumer knows it."""
    first_name: str
    """As its producer knows it."""
    type: Type | None


class Flow(NamedTuple):
    source: Item
    target: Item
    kind: EdgeKind
    values: tuple[Carried, ...]
    slot: int | None = None
    """The operand that it is, where the target is one operation."""


class _Feed(NamedTuple):
    source: Item | Junction
    identity: object
    """Tells the values of one source apart."""
    name: str
    type: Type | None


def flows(
    scene: Scene,
    roots: Sequence[Item],
    is_open: Callable[[Item], bool],
    counts: Callable[[str, int], bool] | None = None,
) -> list[Flow]:
    """`counts(prefix, equation)` can leave out the wires into some equations."""
    joiner = _Joiner(scene, list(shown(roots, is_open)), is_open, counts)
    merged: dict[tuple[Item, Item, EdgeKind], dict[object, tuple[Carried, int | None]]] = {}
    for target, kind, slot, feed in joiner.arrivals:
        for source, identity, carried in joiner.origins(feed):
            if source is not target:
                merged.setdefault((source, target, kind), {}).setdefault(
                    (identity, slot), (carried, slot)
                )
    found = []
    for (source, target, kind), values in merged.items():
        # An operation shows each operand, unless many come from one folded node.
        if (
            target.card.kind == "op"
            and kind == "data"
            and (len(values) <= 2 or not source.card.can_open)
        ):
            found += [
                Flow(source, target, kind, (carried,), slot) for carried, slot in values.values()
            ]
        else:
            found.append(Flow(source, target, kind, tuple(c for c, _ in values.values() if c.type)))
    return found


class _Joiner:
    def __init__(
        self,
        scene: Scene,
        items: list[Item],
        is_open: Callable[[Item], bool],
        counts: Callable[[str, int], bool] | None,
    ) -> None:
        self._scene, self._counts = scene, counts
        self.arrivals: list[tuple[Item, EdgeKind, int | None, _Feed]] = []
        self._feeds: dict[Junction, list[_Feed]] = {}
        self._terminals: dict[str, Item] = {}
        self._owners: dict[str, list[Item]] = {}
        opened = []
        for item in items:
            card, open_ = item.card, is_open(item)
            if open_ and card.kind == "region":
                body, _, prefix = item.inner
                self._owners[prefix] = [item] * len(scene.graph.bodies[body].ops)
            if open_ and card.kind in ("region", "holder"):
                opened.append(item)
            if card.leaves:
                self._terminals.update(
                    (item.prefix + key, item) for key in (() if open_ else card.leaves)
                )
            elif card.kind == "holder" or not (open_ or card.kind == "region"):
                self._owners[item.prefix][card.start : card.stop] = [item] * (
                    card.stop - card.start
                )
        self._opened = set(opened)
        for item in opened:
            (self._read_body if item.card.kind == "region" else self._read_border)(item)
        self._read_function(next(item for item in items if item.card.kind == "region"))

    def origins(self, feed: _Feed) -> Iterator[tuple[Item, object, Carried]]:
        pending = [(feed, "", "", feed.type)]
        while pending:
            feed, name, first_name, type_ = pending.pop()
            name, first_name, type_ = name or feed.name, feed.name or first_name, type_ or feed.type
            if isinstance(feed.source, Item):
                yield feed.source, feed.identity, Carried(name, first_name, type_)
            else:
                pending += [
                    (up, name, first_name, type_)
                    for up in reversed(self._feeds.get(feed.source, ()))
                ]

    def _end(self, item: Item, outward: bool, slot: Slot) -> Item | Junction:
        return (item, outward, slot) if item in self._opened else item

    def _join(
        self, source: Item | Junction, identity: object, target: Item | Junction, kind: EdgeKind,
        slot: Slot | None, value: tuple[int, int] | None,
    ) -> None:  # fmt: skip
        type_, name = self._scene.value(*value)[:2] if value else (None, "")
        feed = _Feed(source, identity, name, type_)
        if isinstance(target, Item):
            operand = slot if isinstance(slot, int) and target.card.kind == "op" else None
            self.arrivals.append((target, kind, operand, feed))
        else:
            self._feeds.setdefault(target, []).append(feed)

    def _read_function(self, function: Item) -> None:
        root = self._scene.graph.root
        for slot, value in enumerate(root.inputs):
            target = self._end(function, False, slot)
            self._join(
                self._terminals[f"in{slot}"], slot, target, "data", None, (function.body, value)
            )
        for slot, value in enumerate(root.outputs):
            source = self._end(function, True, slot)
            self._join(
                source, slot, self._terminals[f"out{slot}"], "data", None, (function.body, value)
            )

    def _read_body(self, region: Item) -> None:
        body, _, prefix = region.inner
        owners, opened, counts = self._owners[prefix], self._opened, self._counts
        for source, source_slot, target, target_slot, kind, value in self._scene.panel(body).wires:
            start: Item | Junction
            if source >= 0:
                start = owners[source]
                if target >= 0 and start is owners[target]:
                    continue
                if start in opened:
                    start = (start, True, source_slot)
            elif source == BORDER:
                start = (region, False, source_slot)
            else:
                start = self._terminals[f"{prefix}{source_slot}"]
            if target >= 0 and counts is not None and not counts(prefix, target):
                continue
            end = (
                self._end(owners[target], False, target_slot)
                if target >= 0
                else (region, True, target_slot)
            )
            self._join(
                start,
                (source, source_slot),
                end,
                kind,
                target_slot,
                None if value is None else (body, value),
            )

    def _read_border(self, holder: Item) -> None:
        bodies = self._scene.graph.bodies
        regions = [child for child in holder.children if child.card.kind == "region"]

        def end(at: int, slot: Slot, is_source: bool) -> Item | Junction:
            if at == TERMINAL:
                return self._terminals[f"{holder.prefix}{slot}"]
            return (
                (holder, not is_source, slot)
                if at == BORDER
                else self._end(regions[at], is_source, slot)
            )

        for wire in self._scene.panel(holder.body).border(holder.card.start).wires:
            value = None if wire.value is None else (holder.body, wire.value)
            # Ports change a value's type, so a wire at a region carries the one inside.
            for at, slot, is_source in (
                (wire.source, wire.source_slot, True),
                (wire.target, wire.target_slot, False),
            ):
                if value is None and at >= 0 and isinstance(slot, int):
                    inner = regions[at].inner[0]
                    value = (
                        inner,
                        (bodies[inner].outputs if is_source else bodies[inner].inputs)[slot],
                    )
            source, target = (
                end(wire.source, wire.source_slot, True),
                end(wire.target, wire.target_slot, False),
            )
            operand = wire.source_slot if wire.source == BORDER else None
            self._join(source, wire[:2], target, wire.kind, operand, value)


def feeding(edges: Iterable[Flow], targets: Iterable[Item]) -> set[Item]:
    """The targets, and every node that they depend on."""
    sources: dict[Item, list[Item]] = {}
    for edge in edges:
        sources.setdefault(edge.target, []).append(edge.source)
    reached = set(targets)
    pending = list(reached)
    while pending:
        for source in sources.get(pending.pop(), ()):
            if source not in reached:
                reached.add(source)
                pending.append(source)
    return reached
