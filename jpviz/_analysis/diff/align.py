"""Pairing the nodes of two bodies.

Pairs grow along the flow of data from the inputs and outputs, the surest first. So an insertion
shifts nothing, and the many identical updates of an optimizer are told apart by what they update.
"""

import heapq
import itertools
import operator
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence

from jpviz._analysis.diff.dataflow import LITERAL, Dataflow, Labels, labels_of, surroundings
from jpviz._analysis.diff.matching import Matching, Pair

LABEL_COSTS = (0, 1, 3, 4, 6)
"""The cost of a pair whose nodes agree in: everything, down to names and source; work and group;
work (primitive, types, parameters and literals); primitive and group; primitive."""
_WORK, _PLACED = 2, 3
_OTHER_PRIMITIVE = 12
_AMBIGUOUS = 2
_UNKNOWN, _BYPASSED, _CROSSED = 1, 2, 5
"""The cost of a pair's neighbours on one side, when: none is paired yet; one node lacks a paired
neighbour, as beside an insertion; each has a paired neighbour that the other lacks."""
_MOST_COST = 14
_REACH = 3
"""Pairs within this many steps of a difference cost more, so they are settled later."""
_MOST_TRIED = 16
_MOST_ROUNDS = 8
_HUB = 64
_NUMBER = re.compile(r"-?(?<![\w.])[\d.][\w.]*(?:(?<=e)[-+]\d+)?")


def align(old: Dataflow, new: Dataflow, seeds: Sequence[Pair]) -> Matching:
    return _Aligner(old, new).grow(seeds)


class _Aligner:
    def __init__(self, old: Dataflow, new: Dataflow) -> None:
        self._old, self._new = old, new
        self._old_labels, self._new_labels = labels_of(old, new)
        self._old_around = surroundings(old, self._old_labels, _REACH)
        self._new_around = surroundings(new, self._new_labels, _REACH)
        self._matching = Matching()
        self._queue: list[tuple[int, int, int, int, int]] = []
        self._order = itertools.count()
        self._hubs: dict[Pair, int | None] = {}

    def grow(self, seeds: Sequence[Pair]) -> Matching:
        matching = self._matching = Matching(seeds)
        for _ in range(_MOST_ROUNDS):
            count = len(matching.new_of)
            self._hubs.clear()
            for pair in list(matching.new_of.items()):
                self._offer_neighbours(*pair)
            self._take_offers()
            self._offer_statements()
            self._take_offers()
            self._offer_isolated()
            self._take_offers()
            if len(matching.new_of) in (count, len(self._old.kinds), len(self._new.kinds)):
                break
        work = ([label[_WORK] for label in side] for side in (self._old_labels, self._new_labels))
        matching.refine(self._old, self._new, *work)
        return matching

    def _take_offers(self) -> None:
        matching = self._matching
        while self._queue:
            cost, _, old, new, penalty = heapq.heappop(self._queue)
            if old in matching.new_of or new in matching.old_of:
                continue
            now = self._cost(old, new)
            if now is not None and now + penalty <= cost:
                matching.add(old, new)
                self._offer_neighbours(old, new)
            else:
                self._offer(old, new, penalty)

    def _offer(self, old: int, new: int, penalty: int) -> None:
        cost = self._cost(old, new)
        if cost is not None:
            heapq.heappush(self._queue, (cost + penalty, next(self._order), old, new, penalty))

    def _offer_neighbours(self, old: int, new: int) -> None:
        new_of, old_of = self._matching.new_of, self._matching.old_of
        for was, now in (
            (self._old.successors[old], self._new.successors[new]),
            (self._old.predecessors[old], self._new.predecessors[new]),
        ):
            olds = [node for node in dict.fromkeys(was) if node != LITERAL and node not in new_of]
            news = [node for node in dict.fromkeys(now) if node != LITERAL and node not in old_of]
            if len(olds) == len(news) == 1:
                self._offer(olds[0], news[0], 0)
            elif olds and news:
                for pair, penalty in self._candidates(olds, news).items():
                    self._offer(*pair, penalty)

    def _candidates(self, olds: list[int], news: list[int]) -> dict[Pair, int]:
        """Possible pairs, each with its extra cost. Ties go to the first, so those in step lead."""
        found: dict[Pair, int] = {}
        for level in range(len(LABEL_COSTS)):
            was = _by_label(olds, self._old_labels, level)
            for label, now in _by_label(news, self._new_labels, level).items():
                penalty = 0 if len(was[label]) == len(now) == 1 else _AMBIGUOUS
                for pair in _likely_pairs(was[label], now):
                    found.setdefault(pair, penalty)
        for pair in _likely_pairs(olds, news):
            found.setdefault(pair, _AMBIGUOUS)
        return found

    def _offer_statements(self) -> None:
        """Offer the operations of one statement, even if its numbers and neighbours were edited."""
        olds = _by_statement(self._old, self._old_labels, self._matching.new_of)
        news = _by_statement(self._new, self._new_labels, self._matching.old_of)
        for key, nodes in news.items():
            if len(nodes) == len(olds[key]):
                for pair in zip(olds[key], nodes):
                    self._offer(*pair, _AMBIGUOUS)

    def _offer_isolated(self) -> None:
        """Offer equal operations that no pair touches, where they follow the same operation."""
        new_of, old_of = self._matching.new_of, self._matching.old_of
        waiting: dict[Pair, list[int]] = defaultdict(list)
        previous = -1
        for new in range(len(self._new.body.ops)):
            if new in old_of:
                previous = new
            else:
                waiting[previous, self._new_labels[new][_WORK]].append(new)
        for nodes in waiting.values():
            nodes.reverse()
        previous = -1
        for old in range(len(self._old.body.ops)):
            if old in new_of:
                previous = new_of[old]
            elif nodes := waiting[previous, self._old_labels[old][_WORK]]:
                self._offer(old, nodes.pop(), _AMBIGUOUS)

    def _cost(self, old: int, new: int) -> int | None:
        """The cost of pairing two nodes; None if they must not be paired."""
        if len(self._old.predecessors[old]) + len(self._old.successors[old]) < _HUB:
            return self._fresh_cost(old, new)
        if (old, new) not in self._hubs:  # Each of its neighbours offers it again.
            self._hubs[old, new] = self._fresh_cost(old, new)
        return self._hubs[old, new]

    def _fresh_cost(self, old: int, new: int) -> int | None:
        if self._old.kinds[old] != self._new.kinds[new]:
            return None
        was, now = self._old_labels[old], self._new_labels[new]
        above, _ = self._neighbour_cost(self._old.predecessors[old], self._new.predecessors[new])
        if above and was[-1] != now[-1] and was[_WORK] == now[_WORK]:
            return None  # The `tanh` inside `gelu` is not the user's own `tanh` further on.
        below, shared = self._neighbour_cost(self._old.successors[old], self._new.successors[new])
        # Operands weigh more than users, so of two equal layers it is the second that is new.
        neighbour_cost = above + (above > _UNKNOWN) + below
        unlike = sum(map(operator.ne, self._old_around[old], self._new_around[new]))
        for cost, old_label, new_label in zip(LABEL_COSTS, was, now):
            if old_label == new_label:
                return (
                    cost + neighbour_cost + unlike if cost + neighbour_cost <= _MOST_COST else None
                )
        operands = {
            self._matching.new_of.get(up) for up in self._old.predecessors[old] if up != LITERAL
        }
        takes_its_place = shared and operands == set(self._new.predecessors[new]) - {LITERAL}
        return _OTHER_PRIMITIVE + unlike if takes_its_place else None

    def _neighbour_cost(self, olds: Sequence[int], news: Sequence[int]) -> tuple[int, bool]:
        """The cost of two nodes' neighbours on one side, and whether they have any in common."""
        new_of, old_of = self._matching.new_of, self._matching.old_of
        was = {new_of[node] for node in olds if node in new_of}
        now = {node for node in news if node in old_of}
        if was == now:
            is_settled = was or all(node == LITERAL for node in (*olds, *news))
            return (0 if is_settled else _UNKNOWN), bool(was)
        return (_BYPASSED if was < now or now < was else _CROSSED), not was.isdisjoint(now)


def _by_label(nodes: list[int], labels: list[Labels], level: int) -> dict[int, list[int]]:
    found: dict[int, list[int]] = defaultdict(list)
    for node in nodes:
        found[labels[node][level]].append(node)
    return found


def _by_statement(
    flow: Dataflow, labels: list[Labels], paired: Container[int]
) -> dict[tuple[int, str], list[int]]:
    """The unpaired operations, by their primitive, their group and their line less its numbers."""
    found = defaultdict(list)
    for node in range(len(flow.body.ops)):
        if node not in paired and (text := flow.line_text(node)):
            found[labels[node][_PLACED], _NUMBER.sub("0", text)].append(node)
    return found


def _likely_pairs(olds: list[int], news: list[int]) -> Iterator[Pair]:
    yield from zip(olds, news)
    if 1 < len(olds) * len(news) <= _MOST_TRIED:
        yield from itertools.product(olds, news)
