"""Sorting items into classes that every overlay paints alike, so that each is painted once."""

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence

from jpviz._ir import Graph, Overlay, Path, group_place, place_of, shared_place
from jpviz._ir.index import index_of
from jpviz._output.viewer.columns import Numbered
from jpviz._view.items import Item


class Alike:
    """Two items are alike if they are the same kind of card, and hold the same facts in order."""

    def __init__(self, graph: Graph, overlays: Iterable[Overlay]) -> None:
        self._graph = graph
        self._facts: list[Mapping[str, Hashable]] = [
            facts
            for o in overlays
            for facts in (o.amounts, o.categories, o.notes, o.floors, dict.fromkeys(o.partial))
            if facts
        ]
        places = set[str]().union(*self._facts)
        self._regions = _regions_above(places)
        self._has_groups = any("g" in place for place in places)
        self._numbers: Numbered[Hashable] = Numbered()
        self._classes: dict[Hashable, int] = {}
        self.samples: list[Item] = []
        """The first item of each class."""

    def call(self, body: int, path: Path) -> Hashable:
        """Equal for the calls of a body that no overlay tells apart."""
        if place_of(path) in self._regions:
            return path
        return body, index_of(self._graph).trips(path), None

    def classes(self, items: Sequence[Item]) -> list[int]:
        """The class of each item of one call of a body."""
        if not items:
            return []
        body, path = items[0].body, items[0].path
        ops, trips = self._operations(body, path), index_of(self._graph).trips(path)
        names = list(dict.fromkeys(leaf for item in items for leaf in item.card.leaves))
        leaves = dict(zip(names, self._numbered(names)))
        found = []
        for item in items:
            card = item.card
            key: Hashable = (
                card.kind, card.can_open, not card.code, trips, ops[card.start : card.stop]
            )  # fmt: skip
            if card.leaves:
                key = key, card.count, *map(leaves.__getitem__, card.leaves)
            elif card.body is not None:
                key = self.call(*item.inner[:2])
            elif self._has_groups and card.kind == "group" and card.index is not None:
                key = key, *self._numbered([group_place(path, card.index)])
            found.append(self._classes.setdefault(key, len(self.samples)))
            if found[-1] == len(self.samples):
                self.samples.append(item)
        return found

    def _operations(self, body: int, path: Path) -> tuple[int, ...]:
        """For each operation of a call, a number that stands for the facts at it and inside it."""
        ops = self._graph.bodies[body].ops
        shared = self._numbered([shared_place(body, at) for at in range(len(ops))])
        own = self._numbered([place_of((*path, at)) for at in range(len(ops))])
        inside = (
            tuple(self.call(r.body, (*path, at, n)) for n, r in enumerate(op.regions))
            if op.regions
            else ()
            for at, op in enumerate(ops)
        )
        return tuple(map(self._numbers.__getitem__, zip(shared, own, inside)))

    def _numbered(self, places: Sequence[str]) -> Iterable[int]:
        """Numbers that are equal for places with equal facts."""
        absent = itertools.repeat(...)  # None is a fact: an amount that is not known.
        columns = [map(facts.get, places, absent) for facts in self._facts]
        return map(self._numbers.__getitem__, zip(itertools.repeat("", len(places)), *columns))


def _regions_above(places: Iterable[str]) -> set[str]:
    """The places of the regions in or below which one of these is a path."""
    found: set[str] = set()
    for region in {place.rpartition(".")[0] for place in places if place[:1].isdigit()}:
        while region and region not in found:
            found.add(region)
            region = region.rpartition(".")[0].rpartition(".")[0]
    return found
