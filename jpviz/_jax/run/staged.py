"""Running a long loop or a per-device body as compiled code that keeps its own figures."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jpviz._ir import Graph, Op, Path
from jpviz._jax import compat
from jpviz._jax.run import breakpoints, devices, ledger, origins
from jpviz._jax.run.interpreter import Held, Interpreter, Plans, Step, still_going
from jpviz._jax.run.ledger import SAMPLED, Entry, Ledger, Rows
from jpviz._jax.run.record import ENTERED, TRIPS, Birth, Key, Record
from jpviz._jax.run.tallies import Tally, is_inexact, is_numeric, is_ref

_MOST_UNREPORTED = 1024
"""Trips of a loop between two reports of progress."""
Pair = tuple[Any, Any]
"""A value and its origins, as JAX's control flow carries them."""


class _Slot(NamedTuple):
    key: Key
    size: int
    depth: int
    """How many of the piece's loops are around it."""


class Piece:
    """One operation with everything inside it, compiled once."""

    def __init__(
        self, plans: Plans, record: Record, step: Step, path: Path, advance: Callable[..., None]
    ) -> None:
        self.plans, self.record, self._advance = plans, record, advance
        self._reported = 0
        self.count, self.depth, self.loops = _extent(plans.graph, step.op)
        self.slots: dict[Key, int] = {}
        self.described: dict[int, _Slot] = {}
        self.makers: dict[int, tuple[Path, int]] = {}
        """By slot: the operation, and how many operands its sample has."""
        self.outer_trips: tuple[int, ...] = ()
        self._step, self._path = step, path
        is_pmap = step.op.primitive == "xla_pmap"  # It compiles itself, and warns inside jit.
        self._function = self._traced if is_pmap else jax.jit(self._traced)

    def _traced(self, operands: list[Pair], numbers: Any) -> tuple[list[Pair], Ledger]:
        start, last_clock, trip, in_refs = numbers
        book = Ledger(ledger.blank(self.count, self.depth), np.int32(0), in_refs)
        staged = Staged(self, book, start, last_clock)
        held = [Held(v, None if o is None else origins.laid_out_as(v, o)) for v, o in operands]
        if self._step.op.form == "while":
            results = staged.loop(self._step, self._path, held, trip)
        else:
            results = staged.apply(self._step, self._path, held)
        return _pairs(results), staged.closed()

    def run(
        self, operands: Sequence[Held], trips: Sequence[int], trip: int, in_refs: Any
    ) -> tuple[list[Pair], Any]:
        self.outer_trips, self._reported = tuple(trips), 0
        last_clock = self.record.last_clock(self.count)
        numbers = tuple(map(np.int32, (self.record.next_serial, last_clock, trip, in_refs)))
        results, book = self._function([held[:2] for held in operands], numbers)
        book = jax.device_get(book)
        jax.effects_barrier()
        self._enter(book.table.rows, min(int(book.clock), last_clock) + 1)
        self.advance(max(0, (self.plans.work_of(self._step.op) or 0) - self._reported))
        return results, book.in_refs

    def advance(self, work: int) -> None:
        self._reported += work
        self._advance(work)

    def _enter(self, rows: Rows, clocks: int) -> None:
        firsts = {}
        sums = (rows.sums.astype(np.float64) + rows.lost).tolist()
        for slot, (key, size, depth) in self.described.items():
            total, (nans, infs, runs) = sums[slot][0], map(round, sums[slot][1:])
            if not runs:
                continue
            low, high = rows.low[slot].item(), rows.high[slot].item()
            tally = Tally(runs, runs * size, low, high, total, nans, infs)
            self.record.add(key, tally, int(rows.earliest[slot]))
            clock, device, *trips = rows.born[slot].tolist()
            if clock != origins.CLEAN:
                path, sampled = self.makers[slot]
                when = (*self.outer_trips, *trips[:depth])
                result, *operands = rows.sample[slot]
                sample = (*operands[:sampled], result) if sampled else ()
                firsts[slot] = clock, Birth(key, path, when, None if device < 0 else device, sample)
        if firsts:
            settled = len(self.outer_trips)
            self.record.add_births(firsts, self.count, clocks, settled, self.loops == 1)


def _extent(graph: Graph, op: Op) -> tuple[int, int, int]:
    """How many rows an operation may need, how deep its loops nest, and how many they are."""
    extents: list[tuple[int, int, int]] = []

    def of(ops: Sequence[Op], rows: int) -> tuple[int, int, int]:
        depth = loops = 0
        for each in ops:
            is_loop = each.form in ("scan", "while")
            inside = [extents[region.body] for region in each.regions]
            rows += is_loop + sum(extent[0] for extent in inside)
            depth = max(depth, is_loop + max((extent[1] for extent in inside), default=0))
            loops += is_loop + sum(extent[2] for extent in inside)
        return rows, depth, loops

    for body in graph.bodies[: max(region.body for region in op.regions) + 1]:
        extents.append(of(body.ops, len(body.values) + 1))
    return of([op], 0)


def _pairs(values: Sequence[Held]) -> list[Pair]:
    return [(held.value, origins.filled(jnp, held.value, held.origin)) for held in values]


def _helds(pairs: Sequence[Pair]) -> list[Held]:
    return [Held(*pair) for pair in pairs]


class Staged(Interpreter):
    """Traces one stretch of a piece. The inside of a loop, branch or map has one of its own."""

    def __init__(self, piece: Piece, book: Ledger, start: Any, last_clock: Any) -> None:
        super().__init__(piece.plans)
        self._piece, self._book = piece, book
        self._start, self._last_clock = start, last_clock
        self._trips: tuple[Any, ...] = ()
        self._device: Any = None
        self._pending: dict[int, Entry] = {}

    def _inside(self, book: Ledger, *trips: Any) -> "Staged":
        inner = Staged(self._piece, book, self._start, self._last_clock)
        inner._trips, inner._device = (*self._trips, *trips), self._device
        return inner

    def _slot(self, key: Key) -> int:
        return self._piece.slots.setdefault(key, len(self._piece.slots))

    def _now(self) -> Any:
        return lax.min(self._book.clock, self._last_clock)

    @functools.cached_property
    def _first_serial(self) -> Any:
        return self._start + self._now() * np.int32(self._piece.count)

    def _set_book(self, book: Ledger) -> None:
        self._book = book
        vars(self).pop("_first_serial", None)

    def keep(self, key: Key, held: Held) -> Held:
        slot, size = self._slot(key), held.value.size if is_numeric(held.value) else 0
        self._piece.described[slot] = _Slot(key, size, len(self._trips))
        # A loop's constant is summarised outside the loop, not on every trip.
        keeper = held.figures if isinstance(held.figures, Staged) else self
        keeper._pending.setdefault(slot, Entry(held.value, held.origin))
        return held

    def closed(self, ticks: int = 0) -> Ledger:
        """The ledger, with the values of this stretch entered all at once."""
        if self._pending:
            device = -1 if self._device is None else self._device
            unused = [0] * (self._piece.depth - len(self._trips))
            when = jnp.array([self._now(), device, *self._trips, *unused], np.int32)
            table = ledger.with_entries(self._book.table, self._pending, self._first_serial, when)
            self._book, self._pending = self._book._replace(table=table), {}
        return self._book._replace(clock=self._book.clock + np.int32(ticks))

    def stop(self, step: Step, path: Path, values: list[Any]) -> None:
        piece = self._piece

        def note(trips: Any, device: Any, values: list[Any]) -> None:
            when = (*piece.outer_trips, *map(int, trips))
            where = None if device is None else int(device)
            breakpoints.note(piece.record, path, step.stop, when, where, values)

        # The count of runs may or may not include this one yet; `note` has the last word.
        runs = self._book.table.rows.sums[self._slot((path[:-1], ENTERED)), -1]
        shown = [value if is_numeric(value) else None for value in values]
        _when(runs <= breakpoints.MOST_STOPS, note, self._trips, self._device, shown)

    def primitive(self, step: Step, path: Path, operands: list[Held]) -> list[Held]:
        values, sources = [held.value for held in operands], [held.origin for held in operands]
        results = devices.bind(step.eqn, values)
        if any(map(is_ref, (*values, *results))):
            sources = [origins.earliest(jnp, [self._book.in_refs, *sources])]
            self._book = self._book._replace(in_refs=sources[0])
        if not any(map(is_inexact, results)):
            return [Held(result) for result in results]
        inherited = origins.inherited(jnp, step.eqn, values, sources)
        spells_nan = any(isinstance(h.figures, Tally) and h.figures.nans for h in operands)
        if origins.only_copies(step.eqn) and not spells_nan:
            is_clean = all(source is None for source in sources)
            return [Held(r, None if is_clean else o) for r, o in zip(results, inherited)]
        is_sampled = origins.is_elementwise(step.eqn) and len(values) < SAMPLED
        sampled = tuple(values) * (is_sampled and not any(map(jnp.iscomplexobj, values + results)))
        outputs = []
        for index, result, source in zip(step.op.results, results, inherited):
            origin = None
            if is_inexact(result) and result.size:
                slot = self._slot((path[:-1], index))
                origin = _settled(result, source, self._first_serial + np.int32(slot))
                self._pending[slot] = Entry(result, origin, slot, sampled)
                self._piece.makers[slot] = path, len(sampled)
            outputs.append(Held(result, origin))
        return outputs

    def cond(self, step: Step, path: Path, operands: list[Held]) -> list[Held]:
        def branch(which: int, book: Ledger) -> tuple[list[Pair], Ledger]:
            inner = self._inside(book)
            return _pairs(inner.call(step, path, which, operands)), inner.closed()

        branches = [functools.partial(branch, which) for which in range(len(step.jaxprs))]
        results, book = lax.switch(operands[0].value, branches, self.closed())
        self._set_book(book)
        return _helds(results)

    def scan(self, step: Step, path: Path, operands: list[Held]) -> list[Held]:
        params = step.eqn.params
        consts, count = compat.scan_counts(params)
        fixed = self._fixed(operands[:consts])

        def one_trip(state: Any, xs: list[Pair]) -> tuple[Any, list[Pair]]:
            trip, carry, book = state
            inner = self._inside(book, trip)
            outputs = _pairs(inner.region(step, path, 0, [*fixed, *_helds([*carry, *xs])]))
            self._report(trip, step)
            return (trip + 1, outputs[:count], inner.closed(1)), outputs[count:]

        state = (np.int32(0), _pairs(operands[consts : consts + count]), self.closed())
        xs = [held[:2] for held in operands[consts + count :]]
        (_, carry, book), ys = lax.scan(
            one_trip, state, xs, length=params["length"], reverse=params["reverse"]
        )
        self._set_book(book)
        return _helds([*carry, *ys])

    def loop(self, step: Step, path: Path, operands: list[Held], first: Any = 0) -> list[Held]:
        tests = step.eqn.params["cond_nconsts"]
        consts = tests + step.eqn.params["body_nconsts"]
        fixed = self._fixed(operands[:consts])

        def tested(trip: Any, carry: list[Pair], book: Ledger) -> Any:
            inner = self._inside(book, trip)
            (test,) = inner.region(step, path, 0, [*fixed[:tests], *_helds(carry)])
            return test.value, trip, carry, inner.closed()

        def one_trip(state: Any) -> Any:
            going, trip, carry, book = state
            inner = self._inside(book, trip)
            new = _pairs(inner.region(step, path, 1, [*fixed[tests:], *_helds(carry)]))
            if going.ndim:
                new = jax.tree.map(functools.partial(still_going, going), new, carry)
            self._report(trip, step)
            return tested(trip + 1, new, inner.closed(1))

        state = tested(jnp.int32(first), _pairs(operands[consts:]), self.closed())
        _, trips, carry, book = lax.while_loop(lambda s: s[0].any(), one_trip, state)
        self._set_book(book)
        self.keep((path, TRIPS), Held(trips))
        return _helds(carry)

    def mapped(self, step: Step, path: Path, operands: list[Held]) -> list[Held]:
        book = self.closed()

        def on_device(device: Any, pairs: list[Pair], shared: Any) -> tuple[list[Pair], Ledger]:
            clock, in_refs, start, last_clock, trips = shared
            table = ledger.blank(self._piece.count, self._piece.depth)
            inner = Staged(self._piece, Ledger(table, clock, in_refs), start, last_clock)
            inner._trips, inner._device = trips, device
            return _pairs(inner.region(step, path, 0, _helds(pairs))), inner.closed()

        # On a mesh with explicit axes, a body may not close over these.
        shared = (book.clock, book.in_refs, self._start, self._last_clock, self._trips)
        results, each = devices.on_each(step.eqn, on_device, [h[:2] for h in operands], shared)
        self._set_book(ledger.with_devices(book, each))
        return _helds(results)

    def _fixed(self, constants: Sequence[Held]) -> list[Held]:
        return [held._replace(figures=held.figures or self) for held in constants]

    def _report(self, trip: Any, step: Step) -> None:
        if self._device is None and not self._trips:
            every = min(step.eqn.params.get("length", 10**6) // 100 + 1, _MOST_UNREPORTED)
            done = every * sum(self.plans.work[region.body] or 1 for region in step.op.regions)
            _when(trip % every == every - 1, lambda: self._piece.advance(done))


def _when(condition: Any, function: Callable[..., None], *arguments: Any) -> None:
    lax.cond(condition, lambda: jax.debug.callback(function, *arguments), lambda: None)


_settled = jax.jit(functools.partial(origins.settle, jnp))
