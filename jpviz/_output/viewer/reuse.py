"""Recognising a card whose level was composed already, as those of repeated layers mostly are.

Such cards differ in the numbers in their values' names (`params['Block_3']`). A level serves
another card if the two are otherwise equal, and it shows no number in which they differ.
"""

import itertools
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple, TypeVar

from jpviz._analysis.parameters import parameters_of
from jpviz._output.viewer.columns import Numbered
from jpviz._view.diagram import Diagram
from jpviz._view.items import Item
from jpviz._view.scene import Scene

_NUMBERED = re.compile(r"\w*\d\w*")
_TO_FIRST_DIGIT = re.compile(r"\D*\d")
_LOOKS = attrgetter(
    "kind", "title", "detail", "code", "look", "subkind", "size", "count", "can_open", "phase",
    "is_module",
)  # fmt: skip

T = TypeVar("T")


class Written(NamedTuple):
    """A level's number; and each value that crosses its border, with the position of its port."""

    number: int
    ports: Sequence[int] = ()
    values: Sequence[int] = ()


class _Known(NamedTuple):
    written: Written
    shown: dict[int, str]
    """The numbered words that it shows, by their position among the card's."""
    uses: list[int]
    """For each value that crosses: its position among those that the card uses."""


class _BodyKeys:
    """A body in flat lists, so that a range of its operations is a slice of each."""

    def __init__(self, scene: Scene, number: int, numbers: Numbered[Hashable]) -> None:
        ops, values = scene.graph.bodies[number].ops, scene.values[number]
        texts = {key: repr(held) for key, held in {id(op.params): op.params for op in ops}.items()}
        self.ops = tuple([numbers[op.primitive, texts[id(op.params)], op[4:]] for op in ops])
        passes = {result: op.phase for op in ops for result in op.results}
        names = {value.name for value in values}
        stems = {name: _NUMBERED.sub("#", name) for name in names}
        words = {name: _NUMBERED.findall(name) for name in names}
        looks = [
            numbers[value.type, stems[value.name], value.literal, passes.get(at)]
            for at, value in enumerate(values)
        ]
        uses = [op.operands + op.results for op in ops]
        self.used, self.starts = _flat(uses)
        self.looks = tuple(map(looks.__getitem__, self.used))
        self.words, self.word_starts = _flat([words[values[value].name] for value in self.used])
        made, self.made_starts = _flat([op.results for op in ops])
        self.last_uses = [
            [last.get(value, -1) for value in made]
            for last in scene.panel(number).results.last_uses
        ]


class Reuse:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._numbers: Numbered[Hashable] = Numbered()
        self._bodies: dict[int, _BodyKeys] = {}
        self._known: dict[Hashable, list[_Known]] = {}

    def level(self, item: Item, compose: Callable[[Item], tuple[Diagram, int]]) -> Written:
        key, used, words = self._signature(item)
        candidates = self._known.setdefault(key, [])
        for written, shown, uses in candidates:
            if all(words[at] == word for at, word in shown.items()):
                values = list(map(used.__getitem__, uses)) if uses else written.values
                return Written(written.number, written.ports, values)
        diagram, number = compose(item)
        boxes = list(enumerate(diagram.nodes, len(diagram.frames)))
        values = [value for _, box in boxes for value in box.values]
        written = Written(number, [at for at, box in boxes for _ in box.values], values)
        # The values at a region's ports are its body's, wherever that is called.
        positions = dict(zip(used, itertools.count()))
        uses = list(map(positions.__getitem__, values)) if item.card.body is None else []
        candidates.append(_Known(written, _shown(words, diagram), uses))
        return written

    def _signature(self, item: Item) -> tuple[Hashable, Sequence[int], Sequence[str]]:
        """A key that leaves out the numbers in names; the values used; and those numbers."""
        scene, card, body = self._scene, item.card, item.body
        children = tuple(map(_LOOKS, card.children))
        if item.is_terminal:
            return (card.kind, item.phase, children), (), ()
        if body not in self._bodies:
            self._bodies[body] = _BodyKeys(scene, body, self._numbers)
        keys, start, stop = self._bodies[body], card.start, card.stop
        first, last = keys.starts[start], keys.starts[stop]
        used = keys.used[first:last]
        words = keys.words[keys.word_starts[first] : keys.word_starts[last]]
        made = slice(keys.made_starts[start], keys.made_starts[stop])
        key = (
            card.kind, card.body, item.phase, children, keys.ops[start:stop],
            keys.looks[first:last], _pattern(used), _pattern(words),
            *[bytes(map(stop.__le__, uses[made])) for uses in keys.last_uses],
            parameters_of(scene.graph).in_range(item.path, start, stop),
        )  # fmt: skip
        return key, used, words


def _flat(rows: Sequence[Sequence[T]]) -> tuple[list[T], list[int]]:
    """The rows end to end, and where each starts."""
    starts = itertools.accumulate(map(len, rows), initial=0)
    return list(itertools.chain.from_iterable(rows)), list(starts)


def _pattern(things: Iterable[Hashable]) -> tuple[int, ...]:
    """Which of them are equal: `(0, 1, 0)` for `a, b, a`."""
    firsts: dict[Hashable, int] = {}
    return tuple(map(firsts.setdefault, things, itertools.count()))


def _shown(words: Sequence[str], diagram: Diagram) -> dict[int, str]:
    lines = [line for box in (*diagram.frames, *diagram.nodes) for line in box.lines]
    lines += [arrow.label for arrow in diagram.arrows]
    text = "\n".join([run.text for line in lines for run in line])
    positions = dict(zip(words, itertools.count()))
    # A word may have been cut short.
    return {at: w for w, at in positions.items() if _TO_FIRST_DIGIT.findall(w)[0] in text}
