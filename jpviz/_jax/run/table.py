"""The summaries that compiled code keeps as it runs: a row for each value, however long it runs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jpviz._jax.run.origins import CLEAN, serial
from jpviz._jax.run.summaries import as_real, figures, is_numeric

SAMPLED = 3
"""The result of an elementwise operation, and up to two operands."""
_MOST_STACKED = 1 << 18
"""Values of one shape are summarised together, up to so many elements. XLA's time to compile, and
the time of a trip through a loop of small values, both go by the number of reductions."""


class Entry(NamedTuple):
    value: Any
    origin: Any = None
    maker: int = -1
    """The slot whose serial number its new NaN and Inf get, if it can make any."""
    operands: tuple[Any, ...] = ()
    """The operands to take a sample of."""


class Rows(NamedTuple):
    low: Any
    high: Any
    sums: Any
    """The total of the finite elements, then the counts of NaN, Inf and runs."""
    lost: Any
    """What rounding dropped from `sums`: float32 alone cannot add up a million steps."""
    earliest: Any
    born: Any
    """For the first birth: its clock (`CLEAN` if none), its device, then its loops' iterations."""
    sample: Any


class Packed(NamedTuple):
    """`Rows`, side by side in two arrays: XLA compiles and launches a kernel for each array."""

    reals: Any
    integers: Any

    @property
    def rows(self) -> Rows:
        r, i = self
        return Rows(r[:, 0], r[:, 1], r[:, 2:6], r[:, 6:10], i[:, 0], i[:, 1:], r[:, 10:])


def packed(rows: Rows, xp: Any = jnp) -> Packed:
    reals = xp.column_stack([rows.low, rows.high, rows.sums, rows.lost, rows.sample])
    return Packed(reals, xp.column_stack([rows.earliest, rows.born]))


class State(NamedTuple):
    """What compiled code carries through its loops and branches."""

    table: Packed
    clock: Any
    """Counts the trips of all loops, which orders the births."""
    in_refs: Any
    """The earliest origin that was written to any Ref."""


def blank(count: int, depth: int) -> Packed:
    real = jax.dtypes.canonicalize_dtype(float)
    rows = Rows(
        np.full(count, np.inf, real),
        np.full(count, -np.inf, real),
        np.zeros((count, 4), real),
        np.zeros((count, 4), real),
        np.full(count, CLEAN, np.int32),
        np.full((count, 2 + depth), CLEAN, np.int32),
        np.zeros((count, SAMPLED), real),
    )
    return packed(rows, np)


def _merged(old: Rows, new: Rows) -> Packed:
    added = new.sums + (old.lost + new.lost)
    sums = old.sums + added
    is_earlier = new.born[:, :1] < old.born[:, :1]
    rows = Rows(
        jnp.minimum(old.low, new.low),
        jnp.maximum(old.high, new.high),
        sums,
        added - (sums - old.sums),
        jnp.minimum(old.earliest, new.earliest),
        jnp.where(is_earlier, new.born, old.born),
        jnp.where(is_earlier, new.sample, old.sample),
    )
    return packed(rows)


def with_entries(
    table: Packed, entries: Mapping[int, Entry], first_serial: Any, when: Any
) -> Packed:
    """Add one run of each value, by slot. `when` is what `born` is to hold for a birth."""
    distinct: dict[tuple[int, int], Entry] = {}
    for entry in entries.values():  # A value that crosses a border has a slot on either side.
        if is_numeric(entry.value) and entry.value.size:
            distinct.setdefault((id(entry.value), id(entry.origin)), entry)
    groups = list(_groups(list(distinct.values())))
    nothing = blank(1, 0).rows
    columns = [nothing.low, nothing.high, nothing.sums[:, :3], nothing.earliest]
    parts = [(*columns, np.array([False]), nothing.sample)]
    parts += [_summarised(group, first_serial) for group in groups]
    stacked = (entry for group in groups for entry in group)
    row_of = {(id(entry.value), id(entry.origin)): row for row, entry in enumerate(stacked, 1)}
    order = np.array([row_of.get((id(e.value), id(e.origin)), 0) for e in entries.values()])
    is_maker = np.array([entry.maker == slot for slot, entry in entries.items()])
    return _with_rows(table, np.array(list(entries)), parts, order, is_maker, when)


def _groups(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    alike: dict[Any, list[Entry]] = {}
    for entry in entries:
        aval = jax.typeof(entry.value)
        alike.setdefault((aval.shape, aval.sharding.spec), []).append(entry)
    for group in alike.values():
        most = max(1, _MOST_STACKED // group[0].value.size)
        yield from (group[start : start + most] for start in range(0, len(group), most))


def _summarised(group: Sequence[Entry], first_serial: Any) -> tuple[Any, ...]:
    like = group[0].value

    def stack(values: Sequence[Any], dtype: Any) -> Any:
        full = (jnp.full_like(like, value, dtype) for value in values)
        return lax.concatenate([lax.expand_dims(value, [0]) for value in full], 0)

    real = stack([as_real(entry.value) for entry in group], float)
    axes = tuple(range(1, real.ndim))
    low, high, *sums = figures(real, axes)
    if all(entry.origin is None for entry in group):
        none = blank(len(group), 0).rows
        return low, high, jnp.stack(sums, 1), none.earliest, np.zeros(len(group), bool), none.sample

    serials = serial(stack([CLEAN if e.origin is None else e.origin for e in group], np.int32))
    own = first_serial + np.array([entry.maker for entry in group], np.int32)
    operands = [
        stack([as_real(e.operands[at]) if at < len(e.operands) else 0 for e in group], float)
        for at in range(SAMPLED - 1)
    ]
    parts = (serials, serials == jnp.expand_dims(own, axes), real, *operands)

    def either(a: Any, b: Any) -> tuple[Any, ...]:
        return lax.min(a[0], b[0]), *(lax.select(a[1], x, y) for x, y in zip(a[1:], b[1:]))

    start = (np.int32(CLEAN), *(np.zeros((), part.dtype) for part in parts[1:]))
    earliest, is_born, *sample = lax.reduce(parts, start, either, axes) if axes else parts
    return low, high, jnp.stack(sums, 1), earliest, is_born, jnp.stack(sample, 1)


def _with_rows(
    table: Packed, slots: Any, parts: Any, order: Any, is_maker: Any, when: Any
) -> Packed:
    """Merge new rows in. Slots are given out in order, so a slice does without a scatter."""
    start, stop = int(slots.min()), int(slots.max()) + 1

    def by_slot(values: Any) -> np.ndarray:
        dense = np.zeros(stop - start, values.dtype)
        dense[slots - start] = values
        return dense

    taken = (jnp.concatenate(column)[by_slot(order)] for column in zip(*parts))
    low, high, sums, earliest, is_born, sample = taken
    sums = jnp.concatenate([sums, by_slot(np.ones(len(slots), sums.dtype))[:, None]], 1)
    born = jnp.where((is_born & by_slot(is_maker))[:, None], when[None], CLEAN)
    new = Rows(low, high, sums, jnp.zeros_like(sums), earliest, born, sample)
    changed = _merged(Packed(*(array[start:stop] for array in table)).rows, new)
    return Packed(*(_overwritten(*pair, start) for pair in zip(table, changed)))


def _overwritten(array: Any, part: Any, start: int) -> Any:
    if jax.typeof(array).sharding != jax.typeof(part).sharding:
        # The figures of an explicitly sharded value are on its mesh, and the table is on none.
        return jnp.concatenate([array[:start], part, array[start + len(part) :]])
    return lax.dynamic_update_slice_in_dim(array, part, start, 0)


@jax.jit
def with_devices(state: State, each: State) -> State:
    """Add the tables that the devices kept, stacked."""
    table, _ = lax.scan(
        lambda old, new: (_merged(old.rows, new.rows), None), state.table, each.table
    )
    return State(table, each.clock.max(), each.in_refs.min())
