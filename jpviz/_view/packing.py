"""Keeping each list of sibling cards short, by folding repeats and stretches."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

from jpviz._format import shorten
from jpviz._ir import Graph, primitives
from jpviz._ir.fingerprints import Detail
from jpviz._ir.index import index_of
from jpviz._view.cards import BACKWARD, Card, spanning
from jpviz._view.repeats import Run, find_runs

Pin = tuple[int, int]
"""Equations that the picture must reach, and that no repeat or part may swallow."""

_BESIDE_A_PIN = 14
"""On the way down to a pin, the siblings are context: fewer of them are shown."""
_MOST_PARTS = 8
_MOST_LINES = 3
"""A repeat of up to this many statements reads as their source."""
_VARIATIONS: tuple[tuple[Detail, str], ...] = (
    ("wiring", "steps differ"),
    ("dtypes", "constants differ"),
    ("shapes", "shapes differ"),
)


class Packer:
    def __init__(self, graph: Graph, body: int, widest: int, pins: Sequence[Pin]) -> None:
        self._graph = graph
        self._index = body
        self._body = graph.bodies[body]
        self._widest = widest
        self._pins = pins

    def pack(self, cards: list[Card]) -> list[Card]:
        packed: list[Card] = []
        done = 0
        for first, period, count in self._runs(cards):
            packed += cards[done:first]
            done = first + period * count
            units = [cards[at : at + period] for at in range(first, done, period)]
            packed.append(self._repeat(units, "whole"))
        return self._shorten(packed + cards[done:])

    def _runs(self, cards: list[Card]) -> Iterable[Run]:
        is_backward = all(card.phase in BACKWARD or card.is_added for card in cards)
        return find_runs(cards, self._body, self._pinned(cards), is_backward)

    def _pinned(self, cards: list[Card]) -> set[int]:
        if not cards:
            return set()
        pins = [(a, b) for a, b in self._pins if cards[0].start <= a and b <= cards[-1].stop]
        return {
            at
            for a, b in pins
            for at, card in enumerate(cards)
            if card.start <= a and b <= card.stop
        }

    def _repeat(self, units: list[list[Card]], role: str) -> Card:
        if len(units) == 1:
            return units[0][0] if len(units[0]) == 1 else self._part(units[0])

        def children() -> list[Card]:
            # One repeat shows what they all do, so the rest stay together at first.
            if role == "whole" and len(units) > 2:
                is_backward = card.phase in BACKWARD
                runs = [units[:-1], units[-1:]] if is_backward else [units[:1], units[1:]]
            else:
                step = 1 if len(units) <= self._widest else -(-len(units) // min(self._widest, 12))
                runs = [units[at : at + step] for at in range(0, len(units), step)]
            return [self._repeat(run, "rest") for run in runs]

        unit = [card for card in units[0] if not card.is_added] or units[0]
        unit = [card for card in unit if card.is_module] or unit
        first = unit[0]
        again, last = (units[-1][units[0].index(member)] for member in (first, unit[-1]))
        stem = _summary(unit) if len(unit) > 1 else first.stem
        members = [member for each in units for member in each]
        card = spanning("r", "repeat", f"{stem} ×{len(units):,}", "group", members)
        card.subkind, card.count, card.stem, card.framed = role, len(units), stem, role == "whole"
        card.is_module = any(member.is_module for member in unit)
        card.code = "\n".join(m.code for m in unit) if _reads_as_code(unit) else ""
        is_named = first.is_module and first.title != again.title
        ends = (last, first) if card.phase in BACKWARD else (first, last)
        card.detail = " … ".join(end.title for end in ends) if is_named else self._variation(units)
        if is_named and first.subkind == "section" and len({m.size for m in members}) > len(unit):
            card.detail += ", steps differ"  # Sections are alike by their names alone.
        card.make_children = children
        return card

    def _variation(self, units: list[list[Card]]) -> str:
        """What the repeats do not have in common."""
        samples = [(unit[0].start, unit[-1].stop) for unit in units]
        fingerprints = index_of(self._graph).fingerprints

        def differ(detail: Detail) -> bool:
            return len({fingerprints.of_range(self._index, *span, detail) for span in samples}) > 1

        return next(w for detail, w in _VARIATIONS if differ(detail)) if differ("shapes") else ""

    def _part(self, cards: list[Card]) -> Card:
        shown = [card for card in cards if not card.is_added] or cards
        card = spanning("p", "part", _summary(shown), "part", cards)
        card.framed = False
        frames = [self._graph.frames[c.frame] for c in (shown[0], shown[-1]) if c.frame is not None]
        if len(frames) == 2 and frames[0].function == frames[1].function and not frames[0].library:
            first, last = sorted(frame.line for frame in frames)
            card.detail = f"line {first}" if first == last else f"lines {first}–{last}"
        if all(member.is_module for member in shown):
            card.title, card.is_module = f"{shown[0].title} … {shown[-1].title}", True
        card.make_children = lambda: self._shorten(cards)
        return card

    def _shorten(self, cards: list[Card]) -> list[Card]:
        """Keep the pinned and the largest cards in sight, and fold what lies between them."""
        pinned = self._pinned(cards)
        widest = min(self._widest, _BESIDE_A_PIN + 2 * len(pinned) - 2) if pinned else self._widest
        if sum(not card.is_added for card in cards) <= widest and len(cards) <= 3 * widest:
            return cards
        total = sum(card.size for card in cards)
        large = [
            at
            for at, card in enumerate(cards)
            if card.can_open and card.size * 16 >= total and (card.size > 12 or not card.code)
        ]
        large.sort(key=lambda at: -cards[at].size)
        kept = list(dict.fromkeys([*sorted(pinned), *large]))[: (widest - 1) // 2]
        cuts = {cut for at in kept for cut in (at, at + 1)} or self._narrow_cuts(cards, widest)
        bounds = sorted({0, len(cards), *cuts})
        return [
            cards[a] if b - a == 1 else self._part(cards[a:b])
            for a, b in itertools.pairwise(bounds)
        ]

    def _narrow_cuts(self, cards: list[Card], widest: int) -> set[int]:
        """Near even spacing, the places that the fewest values cross."""
        count = min(widest, _MOST_PARTS, max(2, -(-len(cards) // max(widest // 2, 1))))
        step = len(cards) / count
        cuts = set()
        for number in range(1, count):
            even = round(number * step)
            near = range(
                max(1, even - int(step / 3)), min(len(cards) - 1, even + int(step / 3)) + 1
            )
            cuts.add(min(near, key=lambda at: (self._crossing[cards[at].start], abs(at - even))))
        return cuts

    @functools.cached_property
    def _crossing(self) -> list[int]:
        """How many computed values are alive before each equation."""
        ops = self._body.ops
        last_use = {value: index for index, op in enumerate(ops) for value in op.operands}
        changes = [0] * (len(ops) + 1)
        for index, op in enumerate(ops):
            for value in op.results:
                changes[index + 1] += 1
                changes[last_use.get(value, index) + 1] -= 1
        return list(itertools.accumulate(changes))


def _reads_as_code(unit: list[Card]) -> bool:
    return len(unit) <= _MOST_LINES and all(card.code for card in unit)


def _summary(cards: list[Card]) -> str:
    """Name a stretch by what weighs most in it."""
    weights: Counter[str] = Counter()
    for card in cards:
        weights[card.stem] += 5 if card.stem in primitives.CONTRACTIONS else card.size
    heaviest = {stem for stem, _ in weights.most_common(3)}
    names = ", ".join(shorten(stem, 24) for stem in weights if stem in heaviest)
    return f"{names} and {len(weights) - 3} more" if len(weights) > 3 else names
