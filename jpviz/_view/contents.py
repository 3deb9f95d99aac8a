"""What a range of operations holds at any depth: the user's code, modules, and how much work."""

import bisect
import functools
import itertools

from jpviz._ir import Body, Frame, Graph, Op, primitives
from jpviz._ir.graph import LOOP_FORMS
from jpviz._ir.index import index_of
from jpviz._view.cards import Card

_PRODUCT_WEIGHT = 12
"""A matrix product or convolution counts as this many plain operations."""
_LOOP_WEIGHT = 8
"""A loop's body counts at most this many times, so that what is round the loop still counts."""


class Contents:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._user_frame = index_of(graph).user_frame

    def callbacks(self, body: int, card: Card) -> list[Frame]:
        """A line of each of the user's functions that are called from inside a card."""
        if card.body is not None:
            return self._users_in[card.body]
        ops = self._graph.bodies[body].ops[card.start : card.stop]
        return self._users(ops, self._user_frame(card.frame), self._users_in)

    def users_modules(self, body: int, card: Card) -> list[str]:
        """The classes of the user's modules that are called from inside a card."""
        return self._classes(self._graph.bodies[body], card.start, card.stop, self._classes_in)

    def is_users(self, card: Card) -> bool:
        """Whether the line that made a card is the user's own."""
        return card.frame is not None and not self._graph.frames[card.frame].library

    def method(self, body: int, card: Card) -> str:
        """The name of the Python function that a group is a call of; empty if it is not known."""
        frames, at = self._graph.frames, self._graph.bodies[body].ops[card.start].frame
        while at is not None and frames[at].caller != card.frame:
            at = frames[at].caller
        return "" if at is None else frames[at].function

    def has_module(self, body: int, card: Card) -> bool:
        """Whether a module is called from inside a card."""
        if card.body is not None:
            return bool(self._modules[card.body])
        spans = self._modules[body]
        first, stop = (bisect.bisect_left(spans, (at,)) for at in (card.start, card.stop))
        around = card.index if card.kind == "group" and card.index is not None else -1
        return any(end <= card.stop and number > around for _, end, number in spans[first:stop])

    def is_layer(self, body: int, card: Card) -> bool:
        """Whether it is a library's module with no module or callback inside, such as `Dense`."""
        is_theirs = card.is_module and card.origin != "user"
        return is_theirs and not self.has_module(body, card) and not self.callbacks(body, card)

    def work(self, body: int, card: Card) -> int:
        """A rough measure of how much of the program a card is, for choosing what to open."""
        if card.body is not None:
            return self._work_before[card.body][-1]
        return self._work_before[body][card.stop] - self._work_before[body][card.start]

    def share(self, body: int, card: Card) -> float:
        """Its `work` over that of the whole program."""
        return self.work(body, card) / max(self._work_before[-1][-1], 1)

    def _users(
        self, ops: tuple[Op, ...], outside: Frame | None, below: list[list[Frame]]
    ) -> list[Frame]:
        frames = map(self._user_frame, dict.fromkeys([op.frame for op in ops]))
        found = [frame for frame in frames if frame is not None and frame is not outside]
        found += [frame for op in ops for region in op.regions for frame in below[region.body]]
        return list({frame.function: frame for frame in found}.values())

    @functools.cached_property
    def _users_in(self) -> list[list[Frame]]:
        found: list[list[Frame]] = []
        for body in self._graph.bodies:
            found.append(self._users(body.ops, None, found))
        return found

    def _classes(self, body: Body, start: int, stop: int, below: list[list[str]]) -> list[str]:
        own = (g for g in body.groups if g.kind == "module" and not g.library)
        found = [group.class_name for group in own if start <= group.start < stop]
        found += [name for op in body.ops[start:stop] for r in op.regions for name in below[r.body]]
        return list(dict.fromkeys(found))

    @functools.cached_property
    def _classes_in(self) -> list[list[str]]:
        found: list[list[str]] = []
        for body in self._graph.bodies:
            own = [body.class_name] if body.class_name and body.origin == "user" else []
            found.append(own + self._classes(body, 0, len(body.ops), found))
        return found

    @functools.cached_property
    def _modules(self) -> list[list[tuple[int, int, int]]]:
        """By body: (start, stop, group) for each module, and for each operation that holds one."""
        bodies = self._graph.bodies
        found: list[list[tuple[int, int, int]]] = []
        for body in bodies:
            spans = [(g.start, g.stop, n) for n, g in enumerate(body.groups) if g.kind == "module"]
            spans += [
                (at, at + 1, len(body.groups))
                for at, op in enumerate(body.ops)
                if op.regions
                and any(found[r.body] or bodies[r.body].class_name for r in op.regions)
            ]
            found.append(sorted(spans))
        return found

    @functools.cached_property
    def _work_before(self) -> list[list[int]]:
        found: list[list[int]] = []

        def work(op: Op) -> int:
            if not op.regions:
                return _PRODUCT_WEIGHT if op.primitive in primitives.CONTRACTIONS else 1
            length = op.param("length") if op.form in LOOP_FORMS else 1
            trips = min(length, _LOOP_WEIGHT) if isinstance(length, int) else _LOOP_WEIGHT
            return max(trips, 1) * sum(found[region.body][-1] for region in op.regions)

        for body in self._graph.bodies:
            found.append([0, *itertools.accumulate(map(work, body.ops))])
        return found
