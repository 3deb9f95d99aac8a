"""What one run leaves behind. It holds no array."""

import bisect
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from jpviz._ir import Path
from jpviz._jax.run.origins import SERIALS
from jpviz._jax.run.tallies import Tally

Key: TypeAlias = tuple[Path, int]
"""A value at one call site: the path of its region, and its index in the body."""
ENTERED = -1
"""In place of a value's index: the tally's `runs` is how often the region ran."""
TRIPS = -2
"""Likewise, with the path of a while loop: the tally is of its trip counts."""


class Birth(NamedTuple):
    """One execution of an operation that made a NaN or Inf, or an input that held one."""

    key: Key
    path: Path | None
    """None for an input."""
    trips: tuple[int | None, ...] = ()
    """The iteration of each loop around it, outermost first; None where that is not known."""
    device: int | None = None
    sample: tuple[Any, ...] = ()
    """For an elementwise operation: the operands and result at one such element."""
    operands: tuple[Tally, ...] | None = None
    """As they were at that moment. Compiled code keeps only those of the whole run."""


class _Span(NamedTuple):
    """The serial numbers of one piece of compiled code: `start + clock * slots + slot`."""

    start: int
    slots: int
    firsts: Mapping[int, tuple[int, Birth]]
    """By slot: the clock and details of the first birth there."""
    settled: int
    """How many loops are around the piece."""
    is_one_loop: bool


class Record:
    def __init__(self) -> None:
        self.tallies: dict[Key, Tally] = {}
        self.earliest: dict[Key, int] = {}
        """The least serial number among the NaN and Inf that a value ever held."""
        self.makers: dict[Key, Path | None] = {}
        self.stops: dict[Path, list[Any]] = {}
        self.next_serial = 0
        self._spans: list[_Span] = []

    def add(self, key: Key, tally: Tally, earliest: int = SERIALS) -> None:
        known = self.tallies.get(key)
        self.tallies[key] = tally if known is None else known.plus(tally)
        if earliest < self.earliest.get(key, SERIALS):
            self.earliest[key] = earliest

    def add_birth(self, birth: Birth) -> None:
        """It takes the number `next_serial`."""
        self.add_births({0: (0, birth)}, 1, 1, 0, False)

    def add_births(
        self,
        firsts: Mapping[int, tuple[int, Birth]],
        slots: int,
        clocks: int,
        settled: int,
        is_one_loop: bool,
    ) -> None:
        self._spans.append(_Span(self.next_serial, slots, firsts, settled, is_one_loop))
        self.makers.update((birth.key, birth.path) for _, birth in firsts.values())
        self.next_serial += slots * clocks

    def last_clock(self, slots: int) -> int:
        """Where a piece's clock must stop, to leave most of the numbers for what follows."""
        return (SERIALS - self.next_serial) // 4 // slots

    def birth(self, number: int) -> Birth:
        span = self._spans[bisect.bisect_right(self._spans, number, key=lambda s: s.start) - 1]
        clock, slot = divmod(number - span.start, span.slots)
        first_clock, first = span.firsts[slot]
        if clock == first_clock:
            return first
        # What the operation made at first was discarded, and only that was kept in detail.
        inner: list[int | None] = [None] * (len(first.trips) - span.settled)
        if span.is_one_loop and inner:
            inner = [(first.trips[-1] or 0) + clock - first_clock]
        return Birth(first.key, first.path, (*first.trips[: span.settled], *inner))
