"""The size of each of a loop's carries, trip by trip."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jpviz._ir import Path, place_of
from jpviz._ir.run import Carry, Summary
from jpviz._jax.run.summaries import as_real, is_inexact, on_host
from jpviz._jax.run.tracked import bare

_MOST_POINTS = 128
_MOST_CARRIES = 12
"""How many of one loop's carries are recorded: those that grow most."""
_BATCH_BYTES = 1 << 22
_ROWS_AN_OCTAVE = 32
"""How many trips compiled code records each time that the trip count doubles."""


class Sizes(NamedTuple):
    """A row for each trip that was kept, and a column for each carry that is a float."""

    trips: np.ndarray
    largest: np.ndarray
    """The greatest finite magnitude."""
    is_finite: np.ndarray


def floats_in(carry: Sequence[Any]) -> list[int]:
    return [at for at, thing in enumerate(carry) if is_inexact(bare(thing)) and bare(thing).size]


class History:
    """One pass through a loop, as it is stepped. Small carries are measured many at a time."""

    def __init__(self, carry: Sequence[Any], summarise: Callable[[Any], Summary]) -> None:
        self.positions = floats_in(carry)
        self._summarise = summarise
        floats = [bare(carry[at]) for at in self.positions]
        self._batch = _BATCH_BYTES // (sum(value.nbytes for value in floats) + 1)
        self._pending: list[Sequence[Any]] = [carry]
        self._parts: list[np.ndarray] = []

    def add(self, carry: Sequence[Any]) -> None:
        if len(self._pending) > self._batch:
            self._measure()
        self._pending.append(carry)

    def sizes(self) -> Sizes:
        self._measure()
        largest, is_finite = np.concatenate(self._parts, 1)
        return Sizes(np.arange(len(largest)), largest, is_finite != 0)

    def _measure(self) -> None:
        part = np.ones((2, len(self._pending), len(self.positions)))
        for column, at in enumerate(self.positions):
            values = [bare(carry[at]) for carry in self._pending]
            if all(isinstance(value, np.ndarray | np.generic) for value in values):
                sizes = np.abs(on_host(np.array(values))).reshape(len(values), -1)
                is_finite = np.isfinite(sizes)
                part[:, :, column] = np.where(is_finite, sizes, 0).max(1), is_finite.all(1)
            else:
                summaries = map(self._summarise, values)
                part[:, :, column].T[...] = [
                    (s.magnitude, s.finite == s.elements) for s in summaries
                ]
        self._parts.append(part)
        self._pending = []


def blank_table(carry: Sequence[Any]) -> Any:
    """A table for compiled code, with rows of a trip, each carry's size and its finiteness."""
    table = jnp.full((31 * _ROWS_AN_OCTAVE, 1 + 2 * len(floats_in(carry))), -1.0)
    return with_trip(table, jnp.int32(0), carry)


def with_trip(table: Any, trip: Any, carry: Sequence[Any]) -> Any:
    sizes = [jnp.abs(as_real(carry[at])) for at in floats_in(carry)]
    largest = (jnp.where(jnp.isfinite(size), size, 0).max() for size in sizes)
    row = jnp.array([trip, *largest, *(jnp.isfinite(size).all() for size in sizes)], float)
    at = (jnp.log2(trip + 1.0) * _ROWS_AN_OCTAVE).astype(int)
    if jax.typeof(table).sharding != jax.typeof(row[None]).sharding:
        # The sizes of an explicitly sharded value are on its mesh, and the table may be on none.
        return jnp.where(jnp.arange(len(table))[:, None] == at, row, table)
    return jax.lax.dynamic_update_index_in_dim(table, row, at, 0)


def sizes_in(table: np.ndarray, first: int) -> Sizes:
    rows = table[table[:, 0] >= 0].astype(np.float64)
    largest, is_finite = np.split(rows[:, 1:], 2, 1)
    return Sizes(rows[:, 0].astype(int) + first, largest, is_finite != 0)


def joined(first: Sizes, rest: Sizes) -> Sizes:
    return Sizes(*(np.concatenate([a[:-1], b]) for a, b in zip(first, rest)))


class Carries:
    """Records each carry's sizes, for the run of its loop in which it grew most."""

    def __init__(self) -> None:
        self._best: dict[Path, dict[int, tuple[float, np.ndarray, np.ndarray]]] = {}

    @np.errstate(all="ignore")
    def add(self, path: Path, positions: Sequence[int], sizes: Sizes) -> None:
        if len(sizes.trips) < 2 or not positions:
            return
        # A carry that starts with Inf in it, as a buffer or a best-so-far does, cannot overflow.
        largest = np.where(sizes.is_finite | ~sizes.is_finite[0], sizes.largest, np.inf)
        first = largest[(largest > 0).argmax(0), np.arange(len(positions))]
        growths = np.fmax(largest.max(0) / first, 0).tolist()
        best = self._best.setdefault(path, {})
        for column, (position, growth) in enumerate(zip(positions, growths)):
            if position not in best or growth > best[position][0]:
                best[position] = growth, sizes.trips, largest[:, column]

    def __iter__(self) -> Iterator[Carry]:
        for path, best in self._best.items():
            for position in sorted(sorted(best, key=lambda at: -best[at][0])[:_MOST_CARRIES]):
                yield Carry(place_of(path), position, _thinned(*best[position][1:]))


def _thinned(trips: np.ndarray, sizes: np.ndarray) -> tuple[tuple[int, float], ...]:
    """The start, the peak of each stretch, and the end, which is the first overflow if any."""
    last = int(np.isinf(sizes).argmax()) if np.isinf(sizes).any() else len(sizes) - 1
    width = math.ceil(last / _MOST_POINTS) or 1
    peaks = (at + int(sizes[at : min(at + width, last)].argmax()) for at in range(1, last, width))
    return tuple((int(trips[at]), float(sizes[at])) for at in (0, *peaks, last))
