"""Recognising a card whose level was composed already, as those of repeated layers mostly are.

Such cards differ in the numbers in their values' names (`params['Block_3']`). A level serves
another card if the two are otherwise equal, and it shows no number in which they differ.
"""

import itertools
import re
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from jpviz._analysis.parameters import parameters_of
from jpviz._output.viewer.columns import Numbered
from jpviz._view.diagram import Diagram
from jpviz._view.flows import ValueAt
from jpviz._view.items import Item
from jpviz._view.scene import Scene

_NUMBERED = re.compile(r"\w*\d\w*")
_TO_FIRST_DIGIT = re.compile(r"\D*\d")

T = TypeVar("T")
Crossing = tuple[int, int, int]
"""The position of a port, and the body and index of a value that crosses there."""


class _Known(NamedTuple, Generic[T]):
    written: T
    shown: dict[int, str]
    """The numbered words that it shows, by their order of appearance in the card."""
    crossings: list[Crossing]
    values: Sequence[ValueAt]


class _BodyKeys:
    """A body's operations and values, as numbers that are equal where they look the same."""

    def __init__(self, scene: Scene, number: int, numbers: Numbered[Hashable]) -> None:
        body = scene.graph.bodies[number]
        values = [scene.value(number, at) for at in range(len(body.values))]
        self.ops = [numbers[op.primitive, repr(op.params), *op[4:]] for op in body.ops]
        passes = {result: op.phase for op in body.ops for result in op.results}
        self.values = [
            numbers[value.type, _NUMBERED.sub("#", value.name), value.literal, passes.get(at)]
            for at, value in enumerate(values)
        ]
        self.words = [_NUMBERED.findall(value.name) for value in values]
        self.used = [value for op in body.ops for value in (*op.operands, *op.results)]
        counts = (len(op.operands) + len(op.results) for op in body.ops)
        self.starts = list(itertools.accumulate(counts, initial=0))


class Reuse(Generic[T]):
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._numbers: Numbered[Hashable] = Numbered()
        self._bodies: dict[int, _BodyKeys] = {}
        self._known: dict[Hashable, list[_Known[T]]] = {}

    def level(
        self, item: Item, compose: Callable[[Item], tuple[Diagram, T]]
    ) -> tuple[T, list[Crossing]]:
        """What `compose` writes for an item, and the values that cross at its ports."""
        key, values, words = self._signature(item)
        candidates = self._known.setdefault(key, [])
        for known in candidates:
            if all(words[at] == word for at, word in known.shown.items()):
                own = dict(zip(known.values, values))
                return known.written, [(c[0], *own.get(c[1:], c[1:])) for c in known.crossings]
        diagram, written = compose(item)
        lines = [line for box in (*diagram.frames, *diagram.nodes) for line in box.lines]
        lines += [arrow.label for arrow in diagram.arrows]
        text = "\n".join(run.text for line in lines for run in line)
        # A word may have been cut short.
        shown = {at: w for at, w in enumerate(words) if _TO_FIRST_DIGIT.findall(w)[0] in text}
        crossings = crossings_of(diagram)
        candidates.append(_Known(written, shown, crossings, values))
        return written, crossings

    def _signature(self, item: Item) -> tuple[Hashable, list[ValueAt], list[str]]:
        scene, card, body = self._scene, item.card, item.body
        if body not in self._bodies:
            self._bodies[body] = _BodyKeys(scene, body, self._numbers)
        keys, results = self._bodies[body], scene.panel(body).results
        used = keys.used[keys.starts[card.start] : keys.starts[card.stop]]
        local = {value: at for at, value in enumerate(dict.fromkeys(used))}
        words = [word for value in local for word in keys.words[value]]
        order = {word: at for at, word in enumerate(dict.fromkeys(words))}
        steps = [c for c in card.children if c.stop > c.start and card.body is None]
        span = card.start, card.stop
        given = [results.leaving(*span), results.kept(*span), *map(results.main, steps)]
        children = tuple(
            (c.kind, c.title, c.detail, c.code, c.look, c.subkind, c.size, c.count, c.can_open)
            for c in card.children
        )
        key = (
            card.kind, card.body, item.phase, children, tuple(keys.ops[card.start : card.stop]),
            tuple(map(local.__getitem__, used)), tuple(map(keys.values.__getitem__, local)),
            tuple(map(order.__getitem__, words)),
            tuple(tuple(map(local.__getitem__, each)) for each in given),
            parameters_of(scene.graph).in_range(item.path, card.start, card.stop),
        )  # fmt: skip
        return key, [(body, value) for value in local], list(order)


def crossings_of(diagram: Diagram) -> list[Crossing]:
    boxes = enumerate(diagram.nodes, len(diagram.frames))
    return [(at, *value) for at, box in boxes for value in box.values]
