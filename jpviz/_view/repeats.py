"""Finding the runs of sibling cards that repeat."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from jpviz._ir import Body
from jpviz._view.cards import Card
from jpviz._view.structure import params_without_shapes

_MOST_PERIODS = 12

SameAs = Callable[[int, int, bool], int]
"""(start, stop, shapes) to a number that is equal for equal stretches of equations."""


class Run(NamedTuple):
    first: int
    period: int
    """How many cards make one unit."""
    times: int
    same_shapes: bool


def find_runs(cards: Sequence[Card], body: Body, same_as: SameAs, apart: set[int]) -> Iterator[Run]:
    """The cards at the positions in `apart` join no run."""
    keys = [at if at in apart else _likeness(card, body) for at, card in enumerate(cards)]
    following = _next_occurrences(keys)
    first = 0
    while first < len(cards):
        best = None
        for period in _periods(first, following):
            if (
                best is not None
                and period % best.period == 0
                and period < best.period * best.times / 2
            ):
                continue
            if keys[first : first + period] == keys[first + period : first + 2 * period]:
                run = _longest(cards, keys, body, same_as, first, period)
                if _is_worth_folding(run, cards) and (
                    best is None or run.period * run.times > best.period * best.times
                ):
                    best = run
        if best is not None:
            yield best
        first += best.period * best.times if best else 1


def _likeness(card: Card, body: Body) -> object:
    """Equal for cards that may be repeats; cheap, so that most comparisons end here."""
    if card.kind != "op":
        return card.stem, card.size
    op = body.ops[card.start]
    return op.primitive, params_without_shapes(op), *(body.values[v].literal for v in op.operands)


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


def _longest(
    cards: Sequence[Card],
    keys: Sequence[object],
    body: Body,
    same_as: SameAs,
    first: int,
    period: int,
) -> Run:
    unit = keys[first : first + period]

    def stretch(number: int) -> tuple[int, int]:
        return cards[first + number * period].start, cards[first + (number + 1) * period - 1].stop

    def recurs(number: int, shapes: bool) -> bool:
        if keys[first + number * period : first + (number + 1) * period] != unit:
            return False
        return same_as(*stretch(number), shapes) == same_as(*stretch(0), shapes)

    exact = 1
    while recurs(exact, True):
        exact += 1
    # Steps on other shapes count as repeats only side by side, as in a tree map: layers of
    # different widths, one feeding the next, are different layers.
    beside = 0
    made: set[int] = set()
    while beside == 0 or recurs(beside, beside < exact):
        start, stop = stretch(beside)
        ops = body.ops[start:stop]
        if any(value in made for op in ops for value in op.operands):
            break
        made.update(value for op in ops for value in op.results)
        beside += 1
    return Run(first, period, max(exact, beside), exact >= beside)


def _is_worth_folding(run: Run, cards: Sequence[Card]) -> bool:
    """A few small repeats read better one by one."""
    unit = cards[run.first : run.first + run.period]
    size = sum(card.size for card in unit)
    if run.times >= 4:
        return run.times * run.period > 8 or size >= 12
    is_layer = run.period == 1 and unit[0].subkind == "module" and unit[0].origin == "user"
    return run.same_shapes and size >= 24 and run.times >= (2 if is_layer else 3)
