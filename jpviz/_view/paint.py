"""What overlays and findings add to an item: an amount, a colour, a badge, a mark."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jpviz._format import quantity
from jpviz._ir import (
    Graph,
    Note,
    Overlay,
    Path,
    group_place,
    ops_along,
    path_of,
    place_of,
    shared_place,
)
from jpviz._view import theme
from jpviz._view.items import Item

_STRENGTH = {mark: at for at, mark in enumerate(theme.MARKS)}


class Amount(NamedTuple):
    value: float
    unknown: bool
    """Something in it is left out."""


class Paint(NamedTuple):
    fill: str | None = None
    figure: str = ""
    """The amount and its share, or the category."""
    badge: str = ""
    mark: str = ""
    text: str = ""


class Painter:
    """Colours by one overlay, and marks by the notes of any number."""

    def __init__(self, graph: Graph, colouring: Overlay | None, noted: Sequence[Overlay]) -> None:
        self._graph = graph
        self.colouring = colouring
        self._noted = [overlay.notes for overlay in noted if overlay.notes]
        self._partial = frozenset(colouring.partial if colouring else ())
        self._amounts: dict[Item, Amount] = {}
        self._marked: dict[Path | int, dict[int, list[Note]]] = {}
        """The marked notes at or below each equation, by the path of its region or by its body."""
        self._index_marks()
        counts = Counter(colouring.categories.values() if colouring else ())
        self.category_colours = {
            name: theme.CATEGORIES[min(at, len(theme.CATEGORIES) - 1)]
            for at, (name, _) in enumerate(counts.most_common())
        }
        root = len(graph.bodies) - 1
        self.total = self._sum(root, (), 0, len(graph.root.ops)).value if self.is_numeric else 0.0
        self.total += colouring.unplaced if colouring else 0.0

    @property
    def is_numeric(self) -> bool:
        return self.colouring is not None and bool(self.colouring.amounts)

    def _index_marks(self) -> None:
        for notes in self._noted:
            for place, note in notes.items():
                path = path_of(place) if note.mark else None
                for at in range(0, len(path or ()), 2):
                    assert path is not None
                    self._marked.setdefault(path[:at], {}).setdefault(path[at], []).append(note)
                if note.mark and place.startswith("b"):
                    body, _, index = place[1:].partition(".")
                    self._marked.setdefault(int(body), {}).setdefault(int(index), []).append(note)
        if any(isinstance(key, int) for key in self._marked):
            for number, inside in enumerate(self._graph.bodies):
                for at, op in enumerate(inside.ops):
                    below = [
                        n
                        for r in op.regions
                        for notes in self._marked.get(r.body, {}).values()
                        for n in notes
                    ]
                    if below:
                        self._marked.setdefault(number, {}).setdefault(at, []).extend(
                            dict.fromkeys(below)
                        )

    def _span(self, item: Item) -> tuple[int, Path, int, int]:
        if item.card.kind != "region":
            return item.body, item.path, item.card.start, item.card.stop
        body, path, _ = item.inner
        return body, path, 0, len(self._graph.bodies[body].ops)

    def amount(self, item: Item) -> Amount:
        if item not in self._amounts:
            self._amounts[item] = self._sum(*self._span(item))
        return self._amounts[item]

    def _sum(self, body: int, path: Path, start: int, stop: int) -> Amount:
        overlay = self.colouring
        assert overlay is not None
        places = [
            p for at in range(start, stop) for p in _places(body, path, at) if p in overlay.amounts
        ]
        found = [overlay.amounts[place] for place in places]
        known = [amount for amount in found if amount is not None]
        value = max(known, default=0) if overlay.combine == "max" else sum(known)
        if overlay.per_trip and path:
            lengths = (
                op.param("length") for _, _, op in ops_along(self._graph, path) if op.form == "scan"
            )
            value *= math.prod(length for length in lengths if isinstance(length, int))
        return Amount(value, len(known) < len(found) or not self._partial.isdisjoint(places))

    def paint(self, item: Item, is_open: bool) -> Paint:
        fill, figure = (None, "") if self.colouring is None else self._colour(item)
        own = self._own_notes(item)
        notes = own
        if item.card.can_open and not item.is_terminal and not is_open:
            notes = list(dict.fromkeys([*own, *self._of_group(item), *self._marked_inside(item)]))
        if not notes:
            return Paint(fill, figure)
        notes = sorted(
            notes, key=lambda note: (_STRENGTH.get(note.mark, len(_STRENGTH)), not note.badge)
        )
        badges = list(
            dict.fromkeys(note.badge for note in notes if note.badge and note.mark == notes[0].mark)
        )
        badge = badges[0] + (f" (+{len(badges) - 1})" if len(badges) > 1 else "") if badges else ""
        others = (note for note in reversed(notes) if note.mark not in ("", notes[0].mark))
        weaker = {note.mark: note.badge for note in others if note.badge}
        if notes[0].mark != "alert":  # A NaN's own finding would only repeat it.
            badge = " · ".join(filter(None, (badge, *reversed(weaker.values()))))
        if not notes[0].mark and figure and figure.partition(" · ")[0] in badge:
            badge = ""  # It would only repeat the figure.
        text = "\n".join(note.text for note in notes[:6] if note.text)
        return Paint(fill, figure, badge, notes[0].mark, text)

    def _of_group(self, item: Item) -> list[Note]:
        if item.card.kind != "group" or item.card.index is None:
            return []
        place = group_place(item.path, item.card.index)
        return [notes[place] for notes in self._noted if place in notes]

    def _marked_inside(self, item: Item) -> Iterator[Note]:
        body, path, start, stop = self._span(item)
        for key in (path, body):
            for at, notes in self._marked.get(key, {}).items():
                if start <= at < stop:
                    yield from notes

    def _own_notes(self, item: Item) -> list[Note]:
        card = item.card
        if card.kind in ("input", "output"):
            found = [notes[key] for key in card.leaves for notes in self._noted if key in notes]
            return [note for note in found if note.mark or card.count == 1]
        if card.kind not in ("op", "holder"):
            return []
        return [
            notes[p]
            for p in _places(item.body, item.path, card.start)
            for notes in self._noted
            if p in notes
        ]

    def _colour(self, item: Item) -> tuple[str | None, str]:
        overlay = self.colouring
        assert overlay is not None
        if overlay.categories:
            body, path, start, stop = self._span(item)
            places = (
                item.card.leaves
                if item.is_terminal
                else [p for at in range(start, stop) for p in _places(body, path, at)]
            )
            kinds = Counter(
                overlay.categories[place] for place in places if place in overlay.categories
            )
            if not kinds:
                return (None if item.is_terminal else theme.UNPAINTED), ""
            names = [name for name, _ in kinds.most_common()]
            return self.category_colours[names[0]], ", ".join(names[:3]) + ", …" * (len(names) > 3)
        if item.is_terminal or not overlay.amounts:
            return None, ""
        value, unknown = self.amount(item)
        if not value:
            return (theme.UNKNOWN, "unknown") if unknown else (theme.UNPAINTED, "")
        share = value / self.total if self.total else 0.0
        percent = "<1%" if share < 0.01 else f"{share:.0%}"
        return heat(share), f"{'≥ ' * unknown}{quantity(value, overlay.unit)} · {percent}"

    def legend(self) -> list[tuple[str, str]]:
        """(colour, meaning) for each swatch."""
        if self.category_colours:
            return [(colour, name) for name, colour in self.category_colours.items()]
        if not self.is_numeric:
            return []
        words = [f"<{HEAT_STEPS[0]:.0%}", *(f"≥{step:.0%}" for step in HEAT_STEPS)]
        return list(zip(theme.HEAT, words))


HEAT_STEPS = (0.01, 0.05, 0.15, 0.35, 0.7)
"""The shares of the whole at which the colour darkens."""


def heat(share: float) -> str:
    return theme.HEAT[sum(share >= step for step in HEAT_STEPS)]


def _places(body: int, path: Path, index: int) -> tuple[str, str]:
    return place_of((*path, index)), shared_place(body, index)
