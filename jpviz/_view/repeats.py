"""Finding the runs of sibling cards that repeat."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jpviz._ir import Body
from jpviz._ir.fingerprints import params_without_shapes
from jpviz._view.cards import Card
from jpviz._view.names import without_numbers

_MOST_PERIODS = 12
_MOST_LEVELS = 6
"""A run of up to this many may be one side of a U-Net."""


class Run(NamedTuple):
    first: int
    period: int
    """How many cards make one unit."""
    times: int


def find_runs(cards: Sequence[Card], body: Body, apart: set[int], from_end: bool) -> list[Run]:
    """The runs of units that come from the same source. The cards at `apart` join no run.

    A backward pass is searched from its end, so that its units are those of the forward pass.
    """
    keys = [at if at in apart else _likeness(card, body) for at, card in enumerate(cards)]
    if len(set(keys)) == len(keys):
        return []
    if from_end:
        mirrored = reversed(list(_runs(cards[::-1], keys[::-1])))
        runs = [r._replace(first=len(cards) - r.first - r.period * r.times) for r in mirrored]
    else:
        runs = list(_runs(cards, keys))
    return [run for run in runs if not _has_skips(run, cards, body)]


def _runs(cards: Sequence[Card], keys: Sequence[object]) -> Iterator[Run]:
    following = _next_occurrences(keys)
    first = 0
    while first < len(cards):
        best = None
        for period in _periods(first, following):
            covered = best.period * best.times if best else 0
            if best is not None and period % best.period == 0 and period < covered / 2:
                continue
            run = _longest(keys, first, period)
            if run.period * run.times > covered and _is_worth_folding(run, cards):
                best = run
        if best is not None:
            yield best
        first += best.period * best.times if best else 1


def _likeness(card: Card, body: Body) -> object:
    if card.kind == "group" and card.frame is None and card.phase:
        return card.key  # A pass of the very function that was drawn.
    if card.is_module:
        return without_numbers(card.title), card.stem, card.phase
    if card.code or card.kind != "op":
        return card.code or card.stem, card.phase
    op = body.ops[card.start]
    return op.primitive, params_without_shapes(op), op.frame, op.phase


def _next_occurrences(keys: Sequence[object]) -> list[int | None]:
    """Where the three cards from each position next occur together."""
    seen: dict[object, int] = {}
    following: list[int | None] = [None] * len(keys)
    for at in reversed(range(len(keys))):
        gram = tuple(keys[at : at + 3])
        following[at] = seen.get(gram)
        seen[gram] = at
    return following


def _periods(first: int, following: list[int | None]) -> Iterator[int]:
    yield from (1, 2)
    at: int | None = first
    for _ in range(_MOST_PERIODS):
        at = following[at] if at is not None else None
        if at is None or 2 * (at - first) > len(following) - first:
            return
        if at - first > 2:
            yield at - first


def _longest(keys: Sequence[object], first: int, period: int) -> Run:
    unit, times = keys[first : first + period], 1
    while keys[first + times * period : first + (times + 1) * period] == unit:
        times += 1
    return Run(first, period, times)


def _is_worth_folding(run: Run, cards: Sequence[Card]) -> bool:
    """Whether a run is long or large enough to fold. A few small repeats read better apart."""
    unit = cards[run.first : run.first + run.period]
    size = sum(card.size for card in unit)
    if all(card.kind == "op" and not card.code for card in unit):
        return run.times >= 4 and run.times * run.period > 8
    if run.times == 2:
        return size >= 24 and (run.period > 3 or all(card.is_module for card in unit))
    return run.times >= 4 or (run.times == 3 and (size >= 8 or run.period > 1))


def _has_skips(run: Run, cards: Sequence[Card], body: Body) -> bool:
    """Whether its units have nested connections to distant ones, which folding would hide."""
    if run.times > _MOST_LEVELS:
        return False
    bounds = [cards[run.first + unit * run.period].start for unit in range(run.times)]
    bounds.append(cards[run.first + run.times * run.period - 1].stop)
    phase, ops = cards[run.first].phase, body.ops
    around = [at for at in range(cards[0].start, cards[-1].stop) if ops[at].phase == phase]
    makers = {value: at for at in around if at < bounds[0] for value in ops[at].results}
    readers = {value: at for at in around if at >= bounds[-1] for value in ops[at].operands}
    units = [ops[start:stop] for start, stop in itertools.pairwise(bounds)]
    sent = [[readers[v] for op in unit for v in op.results if v in readers] for unit in units]
    taken = [[makers[v] for op in unit for v in op.operands if v in makers] for unit in units]
    return _are_nested(sent, cards) or _are_nested(taken, cards)


def _are_nested(ends: list[list[int]], cards: Sequence[Card]) -> bool:
    """Whether each unit's far end is in an earlier card than that of the unit before."""
    if not all(ends):
        return False
    far = [next(card.start for card in cards if card.stop > max(each)) for each in ends]
    return all(before > after for before, after in itertools.pairwise(far))
