"""The first picture: one page, spent where the work, the parameters and the user's lines are."""

import functools
import heapq
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from jpviz._analysis.parameters import parameters_of
from jpviz._view.fold import Folding, with_inline
from jpviz._view.items import Item, shown
from jpviz._view.libraries import is_foreign, main_loop, open_way, ways_inside
from jpviz._view.page import RICH
from jpviz._view.paint import Painter
from jpviz._view.policy import shows_structure
from jpviz._view.scene import Scene
from jpviz._view.sight import Rule, Sight
from jpviz._view.twins import Twins

_SPARSE = 7
"""A picture with fewer nodes opens whatever it can."""
_ROOMY = 14
"""A picture with fewer opens even what is a small part of the program."""
_MINOR = 0.08
"""A smaller share of the work and the parameters is a small part."""
_HOT = 0.05
"""With an overlay of amounts, the least share that is worth opening."""
_MOST_LISTED, _MOST_EQUAL = 6, 4
"""A repeat with more members never shows them all: if they differ, and if they are equal."""
_DEEPEST = 6
_MOST_REFUSALS = 6
_LARGE_CALL = 24
"""A library's call of more operations opens if the picture is sparse."""

Change = Callable[[Sight], object]
Fits = Callable[[bool], bool]
"""Whether the picture as it stands is good; the flag lets it take the whole page."""


class FirstPicture:
    def __init__(
        self, scene: Scene, painter: Painter, twins: Twins, folding: Folding, fits: Fits
    ) -> None:
        self._scene, self._painter, self._twins = scene, painter, twins
        self._folding, self._fits = folding, fits
        self._contents = scene.contents
        self._parameters = parameters_of(scene.graph)
        self._opened_stems: set[tuple[str, str, bool]] = set()
        self._heaviest = 0.0

    def fill(self, may_open: Rule) -> None:
        self._mirror_what_is_open()
        self._open_best_first(may_open, self._changes)
        self._open_handful()
        self._open_bundles()
        self._open_best_first(may_open, self._changes_when_sparse, self._is_sparse)

    def _is_sparse(self) -> bool:
        """However many arguments it has, one call is not a picture."""
        steps = (item for item in self._folding.sight.shown() if not item.is_terminal)
        closed = (item for item in steps if item not in self._folding.sight.open)
        return self._folding.nodes < _SPARSE or len(list(itertools.islice(closed, 2))) < 2

    def _closed(self, items: Iterable[Item]) -> Iterator[Item]:
        sight = self._folding.sight
        for item in shown(items, sight.open.__contains__):
            is_joined = item.parent in sight.flattened and item not in sight.whole
            if item.card.can_open and item not in sight.open and sight.counts(item):
                yield from () if is_joined and item.card.kind != "port" else (item,)

    def _mirror_what_is_open(self) -> None:
        """What was asked for in one pass has the other pass beside it, if there is room."""
        folding = self._folding
        asked = [i for i in folding.sight.shown() if i in folding.sight.open and i.phase]
        for item in asked:
            twin, sight = self._twins.of(item), folding.sight
            if twin is not None and twin not in sight.open and item not in sight.flattened:
                folding.attempt(self._mirrored(item), lambda: self._fits(True))

    def _open_handful(self) -> None:
        """A program of a few operations shows each one."""
        if self._scene.is_spelled_out:
            self._folding.attempt(
                lambda sight: self._open_statements(sight, sight.roots), lambda: self._fits(True)
            )

    def _open_statements(self, sight: Sight, items: Iterable[Item]) -> None:
        """Open statements, and the calls into JAX that a derivative added a few operations to."""
        graph = self._scene.graph
        is_transformed = any(group.transforms for body in graph.bodies for group in body.groups)
        for item in shown(items, sight.open.__contains__):
            card = item.card
            is_derived = card.subkind == "primitive" and card.size <= 3
            is_derived &= is_transformed or bool(graph.root.transforms or item.phase)
            if (card.kind == "statement" or is_derived) and _steps(item) > (not is_derived):
                sight.open.add(item)
                sight.unframed.add(item)

    def _open_bundles(self) -> None:
        """Small pytrees show their members, but weights are known by what reads them."""
        folding = self._folding
        for item in [item for item in self._closed(folding.sight.roots) if item.is_terminal]:
            card = item.card
            most = {"input": 6 if folding.nodes < _ROOMY else 4}.get(card.kind, 3)
            most = 2 if card.holds_parameters else 0 if card.title == "constants" else most
            if card.count <= most and card.is_small and item.parent not in folding.sight.unframed:
                folding.attempt(functools.partial(_open_all, item), lambda: self._fits(False))

    def _open_best_first(
        self,
        may_open: Rule,
        changes_of: Callable[[Item], list[Change]],
        goes_on: Callable[[], bool] = lambda: True,
    ) -> None:
        folding, order = self._folding, itertools.count()
        queue: list[tuple[bool, float, int, Item]] = []
        offered: set[Item] = set()

        def offer() -> None:
            for item in self._closed(folding.sight.roots):
                if item not in offered and not item.is_terminal:
                    offered.add(item)
                    heapq.heappush(
                        queue, (item.card.kind != "part", -self._weight(item), next(order), item)
                    )

        offer()
        refusals = 0
        while queue and goes_on() and refusals < _MOST_REFUSALS:
            _, weight, _, item = heapq.heappop(queue)
            if item in folding.sight.open or not may_open(item):
                continue
            is_major = self._is_major(item, -weight)
            if not is_major and folding.nodes >= _ROOMY:
                continue
            changes = changes_of(item)
            fits = functools.partial(self._fits, is_major)
            if any(folding.attempt(change, fits) for change in changes):
                self._heaviest = max(self._heaviest, -weight)
                self._opened_stems.update(self._stem(i) for i in folding.sight.open if i.is_level)
                offer()
            else:
                refusals += bool(changes)

    def _weight(self, item: Item) -> float:
        """Its share of the program. The first of a repeat stands for them all."""
        times = math.prod(a.card.count for a in item.ancestors() if a.card.subkind == "whole")
        if self._painter.is_numeric:
            return self._painter.amount(item).value * times / (self._painter.total or 1)
        card = item.card
        trips = 2 ** sum(above.card.is_loop for above in item.ancestors())
        twin = self._twins.of(item) if item.phase == "forward" else None
        work = trips * sum(self._contents.share(i.body, i.card) for i in (item, twin) if i)
        held = self._parameters.in_range(item.path, card.start, card.stop) if card.is_module else 0
        return times * max(work, held / max(self._parameters.total, 1))

    def _is_major(self, item: Item, weight: float) -> bool:
        if self._painter.is_numeric:
            return weight >= _HOT
        # What is the whole of a frame, or was cut up only for its length, belongs to that frame.
        return weight >= _MINOR * self._heaviest or item.card.kind in ("part", "region")

    def _changes(self, item: Item) -> list[Change]:
        card = item.card
        if item.is_backward:
            twin = self._twins.of(item)
            if twin is not None and self._painter.is_numeric:
                is_closed = twin.card.can_open and twin not in self._folding.sight.open
                return self._changes(twin) if is_closed else []
            if not self._painter.is_numeric:
                return []
        if card.kind == "part":  # A body that was cut up for its length is best seen whole.
            parts = (
                [c for c in item.parent.children if c.card.kind == "part"] if item.parent else []
            )
            return [_all_of(map(self._mirrored, parts)), self._mirrored(item)]
        if card.kind == "repeat":
            return self._repeat_changes(item)
        if card.kind == "statement":
            calls = item.children if card.subkind == "calls" else []
            if sum(c.is_backward and bool(c.card.transforms) for c in calls) > 1 and not item.phase:
                return []  # A formula of several derivatives reads best as it was written.
            for child in sorted(calls, key=lambda c: (c.is_backward, -self._weight(c))):
                if child.card.can_open and (changes := self._changes(child)):
                    return [_all_of([self._mirrored(item), change]) for change in changes]
            return []
        if card.subkind == "hoisted" or self._depth(item) >= _DEEPEST:
            return []
        if is_foreign(item) and card.kind != "region":
            return self._library_changes(item)
        if not self._is_worth_opening(item):
            return []
        parts = [
            child
            for each in with_inline([item])
            for child in each.children
            if child.card.kind == "part"
        ]
        changes = [_all_of(map(self._mirrored, [item, *parts]))]
        if self._twins.of(item) is not None:
            changes.append(_all_of(map(_opening, [item, *parts])))
        return [*changes, self._mirrored(item), _opening(item)] if parts else changes

    def _is_worth_opening(self, item: Item) -> bool:
        card = item.card
        if card.is_control or item in self._folding.sight.whole:
            return True
        if card.kind == "region":
            return card.origin == "user" and self._is_branch_worth_opening(item)
        is_nested = card.origin != "user" and any(
            a.card.stem == card.stem for a in item.ancestors()
        )
        if self._stem(item) in self._opened_stems and not (is_nested and card.kind == "group"):
            return False  # One of its kind is in sight.
        if card.origin != "user" and self._is_detail(item):
            return False
        if shows_structure(card):
            return True
        if card.origin != "user" or card.detail == "jit":
            return False
        if self._painter.is_numeric:
            return _steps(item) > 1
        alike = Counter((i.card.stem, i.card.size) for i in self._calls_in_sight())
        is_only_step = item.parent is not None and _steps(item.parent) == 1
        contents = self._contents
        goes_on = len(contents.callbacks(item.body, card)) > 1 or contents.has_module(
            item.body, card
        )
        return (_steps(item) > 1 or is_only_step or goes_on) and alike[card.stem, card.size] <= 1

    def _stem(self, item: Item) -> tuple[str, str, bool]:
        """What is the same for calls of one kind. `model.encode` is not `model.decode`."""
        is_method = item.card.is_module and item.card.subkind == "module"
        method = self._contents.method(item.body, item.card) if is_method else ""
        return item.card.stem, method, item.is_backward

    def _is_detail(self, module: Item) -> bool:
        """A library's module is a building block inside the user's modules, and inside a repeat."""
        if self._painter.is_numeric or self._contents.callbacks(module.body, module.card):
            return False
        around = [above for above in module.ancestors() if above.card.is_module]
        is_in_users = any(above.card.origin == "user" for above in around)
        is_in_member = any(above.card.subkind == "whole" for above in around[1:])
        return is_in_users or (is_in_member and _steps(around[0]) > 1)

    def _is_branch_worth_opening(self, region: Item) -> bool:
        if region.parent is None:
            return False
        siblings = sum(child.card.kind == "region" for child in region.parent.children)
        return siblings <= 3 and (region.card.title != "test" or shows_structure(region.card))

    def _calls_in_sight(self) -> Iterator[Item]:
        for item in self._closed(self._folding.sight.roots):
            yield from item.children if item.card.subkind == "calls" else (item,)

    def _depth(self, item: Item) -> int:
        unframed = self._folding.sight.unframed
        framed = (a for a in item.ancestors() if a.card.framed and not a.card.itself)
        return sum(above not in unframed and _steps(above) > 1 for above in framed)

    def _repeat_changes(self, item: Item) -> list[Change]:
        card = item.card
        if card.subkind != "whole":
            return []
        first = item.children[0]
        is_crowded = (
            bool(item.phase) and self._folding.nodes >= RICH and not self._painter.is_numeric
        )
        inside = self._changes(first) if first.card.can_open and not is_crowded else []
        one_open = [_all_of([_opening(item), change]) for change in inside]
        most = _MOST_LISTED if not _are_equal(item) else _MOST_EQUAL if card.is_module else 0
        # Equal blocks, side by side, would say the same thing several times.
        is_redundant = _are_equal(item) and self._contents.has_module(first.body, first.card)
        if card.count > most or (is_redundant and card.count > 2 and not self._is_sparse()):
            return one_open
        listed = self._mirrored(item, _list_members)
        return [*one_open, listed] if _are_equal(item) else [listed]

    def _library_changes(self, item: Item) -> list[Change]:
        ways = ways_inside(item, self._contents)
        if not ways:
            return []
        is_in_loop = any(step.card.is_loop for step in ways[0])
        work, whole = (self._contents.work(i.body, i.card) for i in (ways[0][-1], item))
        if not is_in_loop and work < _MINOR * whole and not self._is_sparse():
            return []  # A schedule or a mask that an optimizer calls.

        def change(count: int, sight: Sight) -> None:
            for way in ways[:count]:
                open_way(sight, way)
                target = way[-1]
                if target.card.origin == "user" and target.card.kind != "statement":
                    _open(target, sight)
            twin = self._twins.of(item)
            is_wrapper = ways[0][-1].card.origin != "user" and not is_in_loop
            if twin is not None and is_wrapper:
                for way in ways_inside(twin, self._contents)[:count]:
                    open_way(sight, way)

        return [functools.partial(change, count) for count in dict.fromkeys((len(ways), 1))]

    def _changes_when_sparse(self, item: Item) -> list[Change]:
        """The program is one or two calls, so their insides are all there is to show."""
        card = item.card
        if card.origin == "jax" or (item.is_backward and self._twins.of(item) is not None):
            return []
        if card.kind == "statement":
            is_worth = self._folding.nodes < _SPARSE - 2 or card.look != "op"
            return [lambda sight: self._open_statements(sight, [item])] if is_worth else []
        if not is_foreign(item):
            is_collapsed = card.detail == "jit" or card.subkind == "rest"
            is_small = self._folding.nodes < _SPARSE - 2
            return [self._mirrored(item)] if is_small and not is_collapsed else []
        way = main_loop(item, self._contents)

        def open_loop(sight: Sight) -> None:
            open_way(sight, way)
            _open(way[-1], sight)

        is_large = card.size > _LARGE_CALL or self._folding.nodes < _SPARSE - 2
        return [*([open_loop] if way else []), *([_opening(item)] if is_large else [])]

    def _mirrored(self, item: Item, how: Callable[[Item, Sight], None] | None = None) -> Change:
        """Open it, and its derivative too where that lies level with it."""
        twin, act = self._twins.of(item), how or _open

        def change(sight: Sight) -> None:
            act(item, sight)
            if twin is not None and _is_alike(item, twin):
                cut = list(itertools.takewhile(lambda a: a not in sight.open, twin.ancestors()))
                if all(_is_see_through(above) for above in cut):
                    sight.open.update(cut)
                    act(twin, sight)
                    sight.open.update(part for part in twin.children if _is_opened_part(part, item))

        return change


def _is_see_through(item: Item) -> bool:
    return item.card.kind == "part" or item.card.inline or item.card.subkind == "calls"


def _is_opened_part(part: Item, forward: Item) -> bool:
    """A backward pass has more steps, so it can be cut into parts where the forward one is not."""
    return part.card.kind == "part" and all(c.card.kind != "part" for c in forward.children)


def _is_alike(item: Item, twin: Item) -> bool:
    """The derivative of a loop, or of a checkpointed call, is not its mirror image."""
    is_plain = twin.card.can_open and not twin.card.is_control and twin.card.detail != "checkpoint"
    return is_plain and (item.card.kind == "repeat") == (twin.card.kind == "repeat")


def _open(item: Item, sight: Sight) -> None:
    opening = with_inline([item] if item.card.can_open else [])
    if item.card.subkind == "while":
        step = [child for child in item.children if child.card.kind == "region"][-1]
        sight.unframed.add(step)
        opening += with_inline([step])
    sight.open.update(opening)
    for child in item.children if item.card.is_control else ():
        if child.card.kind == "port" and child.card.is_small:
            _open_all(child, sight)


def _opening(item: Item) -> Change:
    return functools.partial(_open, item)


def _open_all(bundle: Item, sight: Sight) -> None:
    sight.open.update(i for i in shown([bundle], lambda i: i.card.can_open) if i.card.can_open)


def _list_members(repeat: Item, sight: Sight) -> None:
    for item in shown([repeat], sight.open.__contains__):
        if item is repeat or item.card.subkind == "rest" or item.card.kind == "part":
            sight.open.add(item)
    sight.unframed.add(repeat)


def _all_of(changes: Iterable[Change]) -> Change:
    steps = list(changes)
    return lambda sight: [change(sight) for change in steps]


def _are_equal(repeat: Item) -> bool:
    return repeat.children[0].card.size * repeat.card.count == repeat.card.size


def _steps(item: Item) -> int:
    """How many nodes it opens to, apart from ports and constants."""
    children = [child for opened in with_inline([item]) for child in opened.children]
    return sum(not (c.is_terminal or c.card.is_added or c.card.inline) for c in children)
