"""What a run gathers as it goes, and the `Run` that comes of it."""

import bisect
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jpviz._ir import Path, place_of
from jpviz._ir.run import Birth, Fault, Matrix, RegionRun, Run, Summary
from jpviz._jax.run import origins
from jpviz._jax.run.bounds import Bounds
from jpviz._jax.run.breakpoints import Stops
from jpviz._jax.run.carries import Carries
from jpviz._jax.run.plans import Plan
from jpviz._jax.run.summaries import on_host, summary_of, summary_of_each
from jpviz._jax.run.tracked import Tracked, bare, origin_of

_MOST_PENDING = 1 << 24
"""Bytes of values that wait to be summarised."""
_MOST_ROWS = 512
"""Runs of one body that wait: more would no longer be in the processor's cache."""


class Site:
    """One call site of a body."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.runs = 0
        self.summaries: dict[int, Summary] = {}
        self.pending: list[list[Any]] = []
        """The values of each run that are still to be summarised."""

    def add(self, index: int, summary: Summary) -> None:
        known = self.summaries.get(index)
        self.summaries[index] = summary if known is None else known.plus(summary)


class Span(NamedTuple):
    """The serial numbers of one run of compiled code: `start + clock * slots + slot`."""

    start: int
    slots: int
    firsts: Mapping[int, tuple[int, Birth]]
    """By slot: the clock and details of the first birth there."""
    outer_loops: int = 0
    is_one_loop: bool = False


class Recording:
    """Collects the summaries, births, bad indices, carries and stops of one run."""

    def __init__(self) -> None:
        self.bounds, self.carries, self.stops = Bounds(), Carries(), Stops()
        self.matrices: dict[str, Matrix] = {}
        self.next_serial = 0
        self._sites: dict[Path, Site] = {}
        self._trips: dict[str, Summary] = {}
        self._spans: list[Span] = []
        self._births: dict[tuple[str, int], Birth] = {}
        self._waiting: dict[Site, Plan] = {}
        self._pending_bytes = 0
        self._known: dict[int, tuple[Summary, Any]] = {}

    def site(self, path: Path) -> Site:
        return self._sites.get(path) or self._sites.setdefault(path, Site(path))

    def summary(self, value: Any) -> Summary:
        """An array's summary, cached so that one passed in and out of bodies is summarised once."""
        key = id(value)
        if key in self._known:
            return self._known[key][0]
        summary = summary_of(value)
        if summary.elements > 1:
            known = self._known
            known[key] = summary, weakref.ref(value, lambda _: known.pop(key, None))
        return summary

    def add(self, site: Site, index: int, thing: Any) -> None:
        site.add(index, self.summary(bare(thing))._replace(earliest=_earliest([thing])))

    def defer(self, site: Site, plan: Plan, values: list[Any]) -> None:
        """Queue a run's values. One small array takes ten times as long to summarise as to make."""
        site.pending.append(values)
        self._waiting[site] = plan
        self._pending_bytes += plan.deferred_bytes or 0
        if self._pending_bytes > _MOST_PENDING:
            self._summarise(list(self._waiting))
        elif len(site.pending) >= _MOST_ROWS:
            self._summarise([site])

    def _summarise(self, sites: Sequence[Site]) -> None:
        for site in sites:
            plan = self._waiting.pop(site)
            for index, (value, things) in enumerate(zip(plan.body.values, zip(*site.pending))):
                if value.literal is None:
                    self._add_each(site, index, things[:-1] if things[-1] is None else things)
            self._pending_bytes -= len(site.pending) * (plan.deferred_bytes or 0)
            site.pending = []

    def _add_each(self, site: Site, index: int, things: Sequence[Any]) -> None:
        kinds = set(map(type, things))
        values = list(map(bare, things)) if Tracked in kinds else things
        if not values:
            return
        if isinstance(values[0], np.ndarray | np.generic):
            summary = summary_of_each(values, index not in site.summaries)
            site.add(
                index, summary._replace(earliest=_earliest(things) if Tracked in kinds else None)
            )
        else:
            for thing in things:
                self.add(site, index, thing)

    def add_trips(self, path: Path, trips: Summary) -> None:
        place = place_of(path)
        self._trips[place] = self._trips.get(place, Summary()).plus(trips)

    def add_birth(self, birth: Birth) -> None:
        """Record a birth, with the number `next_serial`."""
        self.add_births(Span(self.next_serial, 1, {0: (0, birth)}), 1)

    def add_births(self, span: Span, clocks: int) -> None:
        self._spans.append(span)
        for _, birth in span.firsts.values():
            self._births.setdefault(birth[:2], Birth(birth.place, birth.value))
        self.next_serial += span.slots * clocks

    def last_clock(self, slots: int) -> int:
        """Where compiled code's clock must stop, to leave most serial numbers for what follows."""
        return (origins.SERIALS - self.next_serial) // 4 // slots

    def finished(self, results: Sequence[Any]) -> Run:
        self._summarise(list(self._waiting))
        self.bounds.use(results)
        sites = (site for _, site in sorted(self._sites.items()) if site.runs)
        return Run(
            {place_of(site.path): RegionRun(site.runs, site.summaries) for site in sites},
            self._trips,
            tuple(self._births.values()),
            tuple(self._faults(results)),
            self.matrices,
            tuple(self.carries),
            self.bounds.bad_indices(),
            stops=tuple(self.stops),
        )

    def _faults(self, results: Sequence[Any]) -> Iterator[Fault]:
        kinds: Any = (("nan", np.isnan), ("inf", np.isinf))
        for kind, test in kinds:
            firsts = {
                at: origins.least_serial(origin_of(thing)[test(on_host(bare(thing)))])
                for at, thing in enumerate(results)
                if origin_of(thing) is not None
            }
            serial = min((first for first in firsts.values() if first is not None), default=None)
            if serial is not None:
                outputs = tuple(at for at, first in firsts.items() if first == serial)
                yield Fault(kind, serial, self._birth(serial), outputs)

    def _birth(self, serial: int) -> Birth:
        span = self._spans[bisect.bisect_right(self._spans, serial, key=lambda s: s.start) - 1]
        clock, slot = divmod(serial - span.start, span.slots)
        first_clock, first = span.firsts[slot]
        if clock == first_clock:
            return first
        # What the operation made at first was discarded, and only that was kept in detail.
        inner: list[int | None] = [None] * (len(first.trips) - span.outer_loops)
        if span.is_one_loop and inner:
            inner = [(first.trips[-1] or 0) + clock - first_clock]
        return Birth(first.place, first.value, (*first.trips[: span.outer_loops], *inner))


def _earliest(things: Sequence[Any]) -> int | None:
    known = {id(origin): origin for origin in map(origin_of, things) if origin is not None}
    serials = map(origins.least_serial, known.values())
    return min((serial for serial in serials if serial is not None), default=None)
