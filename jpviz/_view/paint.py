"""What overlays and findings add to an item: an amount, a colour, a badge, a mark."""

import bisect
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from jpviz._format import counted, percent, quantity
from jpviz._ir import Graph, Note, Overlay, Path, group_place, path_of
from jpviz._ir.index import index_of
from jpviz._ir.places import shared_of
from jpviz._view import theme
from jpviz._view.diagram import Paint
from jpviz._view.items import Item

HEAT_STEPS = (0.01, 0.05, 0.15, 0.35, 0.7)
"""The shares of the whole at which the colour darkens."""
_STRENGTH = {mark: at for at, mark in enumerate(theme.MARKS)}
_MOST_NAMED = 3

T = TypeVar("T")
Span = tuple[int, Path, int, int]
"""A body, the path of its region, and a range of its operations."""


class Amount(NamedTuple):
    value: float
    unknown: bool
    """Something in it is left out."""


class _ByOperation(Generic[T]):
    """Facts keyed by place, to be looked up for a range of operations."""

    def __init__(self, facts: Mapping[str, T], at_callers: bool = False) -> None:
        """With `at_callers`, a fact at a path is also one of each operation that holds it."""
        self.scopes: dict[Path | int, list[tuple[int, str, T]]] = {}
        """By the path of a region, or by body."""
        for place, fact in facts.items():
            path = path_of(place) or ()
            if (spot := (path[:-1], path[-1]) if path else shared_of(place)) is not None:
                self.scopes.setdefault(spot[0], []).append((spot[1], place, fact))
            for at in range(0, len(path) - 1, 2) if at_callers else ():
                self.scopes.setdefault(path[:at], []).append((path[at], place, fact))
        for entries in self.scopes.values():
            entries.sort(key=_operation)

    def within(self, span: Span) -> list[tuple[int, str, T]]:
        body, path, start, stop = span
        found = []
        for entries in filter(None, (self.scopes.get(path), self.scopes.get(body))):
            first = bisect.bisect_left(entries, start, key=_operation)
            found += entries[first : bisect.bisect_left(entries, stop, first, key=_operation)]
        return found


def _operation(entry: tuple[int, str, object]) -> int:
    return entry[0]


class Painter:
    """Colours by one overlay, and marks by the notes of any number."""

    def __init__(self, graph: Graph, colouring: Overlay | None, noted: Sequence[Overlay]) -> None:
        self._graph = graph
        self.colouring = colouring
        self._notes = [overlay.notes for overlay in noted if overlay.notes]
        self._own = [_ByOperation(notes) for notes in self._notes]
        self._partial = frozenset(colouring.partial if colouring else ())
        self._amounts = _ByOperation(colouring.amounts if colouring else {})
        categories = colouring.categories if colouring else {}
        self._categories = _ByOperation(categories, not self.is_numeric)
        self._floors = _ByOperation(colouring.floors if colouring else {})
        self._sums: dict[Span, Amount] = {}
        self._marked: dict[Path | int, dict[int, list[Note]]] = {}
        """The marked notes at or below each equation, by the path of its region or by its body."""
        self._index_marks()
        counts = Counter(colouring.categories.values() if colouring else ())
        # Where colours must be reused, they go round in the overlay's order, so neighbours differ.
        is_few = len(counts) <= len(theme.CATEGORIES)
        names = [name for name, _ in counts.most_common()] if is_few else counts
        self._category_fills = dict(zip(names, itertools.cycle(theme.CATEGORIES)))
        whole = (len(graph.bodies) - 1, (), 0, len(graph.root.ops))
        self.total = self._sum(whole).value + colouring.unplaced if colouring else 0.0

    @property
    def is_numeric(self) -> bool:
        return self.colouring is not None and bool(self.colouring.amounts)

    def _index_marks(self) -> None:
        for notes in self._notes:
            for place, note in notes.items():
                path = (path_of(place) or ()) if note.mark else ()
                for at in range(0, len(path), 2):
                    self._marked.setdefault(path[:at], {}).setdefault(path[at], []).append(note)
                if note.mark and (shared := shared_of(place)) is not None:
                    self._marked.setdefault(shared[0], {}).setdefault(shared[1], []).append(note)
        if any(isinstance(key, int) for key in self._marked):
            for number, inside in enumerate(self._graph.bodies):
                for at, op in enumerate(inside.ops):
                    marked = (self._marked.get(region.body, {}) for region in op.regions)
                    if below := [n for each in marked for notes in each.values() for n in notes]:
                        here = self._marked.setdefault(number, {}).setdefault(at, [])
                        here.extend(dict.fromkeys(below))

    def _span(self, item: Item) -> Span:
        if item.card.kind != "region":
            return item.body, item.path, item.card.start, item.card.stop
        body, path, _ = item.inner
        return body, path, 0, len(self._graph.bodies[body].ops)

    def amount(self, item: Item) -> Amount:
        return self._sum(self._span(item))

    def _sum(self, span: Span) -> Amount:
        if span not in self._sums:
            assert self.colouring is not None
            found = self._amounts.within(span)
            known = [amount for _, _, amount in found if amount is not None]
            value = self._combined(known)
            if self.colouring.per_trip and span[1] and value:
                value *= index_of(self._graph).trips(span[1])
            is_partial = any(place in self._partial for _, place, _ in found)
            self._sums[span] = Amount(value, len(known) < len(found) or is_partial)
        return self._sums[span]

    def _combined(self, amounts: Sequence[float]) -> float:
        assert self.colouring is not None
        return max(amounts, default=0) if self.colouring.combine == "max" else sum(amounts)

    def is_marked(self, item: Item) -> bool:
        """Whether something is said about it that must not go unseen."""
        return bool(self._marked) and any(n.mark != "path" for n in self._marked_inside(item))

    def paint(self, item: Item, is_open: bool, others: Sequence[Item] = ()) -> Paint:
        """`others` are the items that share its node."""
        items = [item, *others]
        fill, figure = (None, "") if self.colouring is None else self._colour(items)
        notes = [note for each in items for note in self._notes_on(each, is_open)]
        if others:
            notes = [note for note in notes if note.mark]
        if not notes:
            return Paint(fill, figure)
        notes = sorted(
            dict.fromkeys(notes), key=lambda n: (_STRENGTH.get(n.mark, len(_STRENGTH)), not n.badge)
        )
        mark = notes[0].mark
        badges = list(dict.fromkeys(n.badge for n in notes if n.badge and n.mark == mark))
        badge = f"{badges[0]} (+{len(badges) - 1})" if len(badges) > 1 else "".join(badges)
        weaker = {n.mark: n.badge for n in reversed(notes) if n.badge and n.mark not in ("", mark)}
        if mark != "alert":  # A NaN's own finding would only repeat it.
            badge = " · ".join(filter(None, (badge, *reversed(weaker.values()))))
        if not mark and figure and figure.partition(" · ")[0] in badge:
            badge = ""  # It would only repeat the figure.
        text = "\n".join(note.text for note in notes[:6] if note.text)
        return Paint(fill, figure, badge, mark, text)

    def _notes_on(self, item: Item, is_open: bool) -> list[Note]:
        card = item.card
        if not self._notes:
            return []
        if card.kind in ("input", "output"):
            found = [notes[key] for key in card.leaves for notes in self._notes if key in notes]
            # A pytree says what is true of all of its arrays.
            times = Counter(note.badge for note in found)
            return [n for n in found if n.mark or times[n.badge] >= card.count]
        if item.is_terminal:
            return []
        own: list[Note] = []
        if card.kind == "group" and card.index is not None and not is_open:
            place = group_place(item.path, card.index)
            own = [notes[place] for notes in self._notes if place in notes]
        is_one_step = card.kind in ("op", "higher_order") or (card.code and not is_open)
        if is_one_step and not own:  # What is said of its last operation is said of its result.
            span = self._span(item)
            own = [inside[-1][2] for notes in self._own if (inside := notes.within(span))]
        return own if is_open or not card.can_open else [*own, *self._marked_inside(item)]

    def _marked_inside(self, item: Item) -> Iterator[Note]:
        body, path, start, stop = self._span(item)
        for marked in filter(None, (self._marked.get(path), self._marked.get(body))):
            is_short = stop - start < len(marked)
            for at in range(start, stop) if is_short else [a for a in marked if start <= a < stop]:
                yield from marked.get(at, ())

    def _colour(self, items: Sequence[Item]) -> tuple[str | None, str]:
        overlay = self.colouring
        assert overlay is not None
        working = [item for item in items if not item.is_terminal]
        if not overlay.amounts:
            return self._category(items) if overlay.categories else (None, "")
        if not working:
            return None, ""
        amounts = [self.amount(item) for item in working]
        value = self._combined([amount.value for amount in amounts])
        unknown = any(amount.unknown for amount in amounts)
        if not value:
            return ("unknown", "unknown") if unknown else ("unpainted", "")
        share = value / self.total if self.total else 0.0
        words = [
            f"≥ {quantity(value, overlay.unit)}" if unknown else quantity(value, overlay.unit),
            percent(share),
            *self._heaviest_category(working),
            *self._share_of_peak(working, value),
        ]
        return theme.HEAT[bisect.bisect(HEAT_STEPS, share)], " · ".join(words)

    def _category(self, items: Sequence[Item]) -> tuple[str | None, str]:
        assert self.colouring is not None
        by_place, kinds = self.colouring.categories, Counter[str]()
        for item in items:
            kinds.update(by_place[key] for key in item.card.leaves if key in by_place)
            if not item.is_terminal:
                kinds.update(kind for _, _, kind in self._categories.within(self._span(item)))
        if not kinds:
            return (None if items[0].is_terminal else "unpainted"), ""
        if len(kinds) > 1:
            del kinds[self.colouring.minor_category]
        names = [name for name, _ in kinds.most_common()]
        more = f" and {counted(len(names) - _MOST_NAMED, 'other')}" if names[_MOST_NAMED:] else ""
        return self._category_fills[names[0]], ", ".join(names[:_MOST_NAMED]) + more

    def _heaviest_category(self, items: Sequence[Item]) -> list[str]:
        assert self.colouring is not None
        weights: dict[str, float] = {}
        for item in items:
            for _, place, kind in self._categories.within(self._span(item)):
                weights[kind] = weights.get(kind, 0) + (self.colouring.amounts.get(place) or 0)
        return [max(weights, key=weights.__getitem__)] if weights else []

    def _share_of_peak(self, items: Sequence[Item], value: float) -> list[str]:
        floor = 0.0
        for span in map(self._span, items):
            if found := self._floors.within(span):
                floor += sum(least for _, _, least in found) * index_of(self._graph).trips(span[1])
        return [f"{percent(floor / value)} of peak"] if floor else []

    def legend(self) -> list[tuple[str, str]]:
        """(fill, meaning) for each swatch."""
        if not self.is_numeric:
            swatches = [(fill, name) for name, fill in self._category_fills.items()]
            return swatches if len(swatches) <= len(theme.CATEGORIES) else []
        words = [f"<{HEAT_STEPS[0]:.0%}", *(f"≥{step:.0%}" for step in HEAT_STEPS)]
        return list(zip(theme.HEAT, words))
