"""Keeping each list of sibling cards short, by folding repeats and stretches."""

import functools
import itertools
from collections import Counter
from collections.abc import Sequence

from jpviz._format import counted, shorten
from jpviz._ir import Graph
from jpviz._view.cards import Card
from jpviz._view.repeats import find_runs
from jpviz._view.structure import Structure

Pin = tuple[int, int]
"""Equations that the picture must reach, and that no repeat or part may swallow."""

_BESIDE_A_PIN = 14
"""On the way down to a pin, the siblings are context: fewer of them are shown."""
_MOST_PARTS = 8


class Packer:
    def __init__(
        self, graph: Graph, body: int, structure: Structure, widest: int, pins: Sequence[Pin]
    ) -> None:
        self._graph = graph
        self._body = graph.bodies[body]
        self._same_as = functools.partial(structure.of_stretch, body)
        self._widest = widest
        self._pins = pins

    def pack(self, cards: list[Card]) -> list[Card]:
        packed: list[Card] = []
        done = 0
        for first, period, count, same_shapes in find_runs(
            cards, self._body, self._same_as, self._pinned(cards)
        ):
            packed += cards[done:first]
            done = first + period * count
            units = [cards[at : at + period] for at in range(first, done, period)]
            packed.append(self._repeat(units, same_shapes, "whole"))
        return self._shorten(packed + cards[done:])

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

    def _repeat(self, units: list[list[Card]], same_shapes: bool, role: str) -> Card:
        if len(units) == 1:
            return units[0][0] if len(units[0]) == 1 else self._part(units[0])

        def children() -> list[Card]:
            # One repeat shows what they all do, so the rest stay together at first.
            if role == "whole" and len(units) > 2:
                runs = [units[:1], units[1:]]
            else:
                step = 1 if len(units) <= self._widest else -(-len(units) // min(self._widest, 12))
                runs = [units[at : at + step] for at in range(0, len(units), step)]
            return [self._repeat(run, same_shapes, "rest") for run in runs]

        first, last = units[0][0], units[-1][-1]
        each = sum(card.size for card in units[0])
        stem = _summary(units[0]) if len(units[0]) > 1 else first.stem
        named = len(units[0]) == 1 and first.title != last.title and first.kind != "op"
        card = self._stretch("r", [first, last], f"{stem} ×{len(units):,}", each * len(units))
        card.kind, card.subkind, card.count, card.stem = "repeat", role, len(units), stem
        card.look = "backward" if card.phase == "backward" else "group"
        card.detail = f"{_short_name(first)} … {_short_name(last)}" if named else ""
        card.holds = f"{counted(each, 'op')} each" + ("" if same_shapes else " · shapes differ")
        card.origin = min(
            (member.origin for member in units[0]), key=("user", "library", "jax").index
        )
        card.make_children = children
        return card

    def _part(self, cards: list[Card]) -> Card:
        card = self._stretch("p", cards, _summary(cards), sum(card.size for card in cards))
        frames = [self._graph.frames[c.frame] for c in (cards[0], cards[-1]) if c.frame is not None]
        if len(frames) == 2 and frames[0].function == frames[1].function:
            first, last = sorted(frame.line for frame in frames)
            card.detail = f"line {first}" if first == last else f"lines {first}–{last}"
        card.make_children = lambda: self._shorten(cards)
        return card

    def _stretch(self, letter: str, cards: list[Card], title: str, size: int) -> Card:
        first, last = cards[0], cards[-1]
        phase = first.phase if all(card.phase == first.phase for card in cards) else ""
        return Card(
            f"{letter}{first.start}_{last.stop}", "part", title, "part", holds=counted(size, "op"),
            start=first.start, stop=last.stop, size=size, phase=phase, frame=first.frame,
            stem=title, framed=False,
        )  # fmt: skip

    def _shorten(self, cards: list[Card]) -> list[Card]:
        """Keep the pinned and the largest cards in sight, and fold what lies between them."""
        pinned = self._pinned(cards)
        widest = min(self._widest, _BESIDE_A_PIN + 2 * len(pinned) - 2) if pinned else self._widest
        if len(cards) <= widest:
            return cards
        total = sum(card.size for card in cards)
        large = [at for at, card in enumerate(cards) if card.can_open and card.size * 16 >= total]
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


def _short_name(card: Card) -> str:
    return card.title.partition(":")[0]


def _summary(cards: list[Card]) -> str:
    """Name a stretch by what weighs most in it."""
    weights: Counter[str] = Counter()
    for card in cards:
        weights[card.stem] += card.size + 4 * (card.stem in ("dot_general", "conv_general_dilated"))
    heaviest = {stem for stem, _ in weights.most_common(3)}
    names = [shorten(stem, 24) for stem in weights if stem in heaviest]
    return ", ".join(names) + (", …" if len(weights) > 3 else "")
