"""Running a program one operation at a time, which compiles each distinct operation only once."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from jpviz._ir import Path, source_of
from jpviz._jax import compat
from jpviz._jax.run import breakpoints, origins, primitives
from jpviz._jax.run.interpreter import Held, Interpreter, Plans, Step, still_going
from jpviz._jax.run.record import TRIPS, Birth, Key, Record
from jpviz._jax.run.staged import Piece
from jpviz._jax.run.tallies import LARGE, is_inexact, is_ref, on_host, tally_of

MOST_TRIPS = 256
"""A loop that makes more in all is compiled: by then that is the cheaper way."""


class Eager(Interpreter):
    def __init__(self, plans: Plans, record: Record, advance: Callable[..., None]) -> None:
        super().__init__(plans)
        self._record = record
        self._advance = advance
        self._trips: list[int] = []
        self._made: Counter[Path] = Counter()
        self._pieces: dict[Path, Piece] = {}
        self._in_refs = np.int32(origins.CLEAN)
        """The earliest origin that was written to any Ref."""

    def keep(self, key: Key, held: Held) -> Held:
        if held.figures is None:
            held = held._replace(figures=tally_of(held.value))
        if held.origin is None:
            self._record.add(key, held.figures)
        else:
            self._record.add(key, held.figures, int(origins.serial(held.origin).min()))
        return held

    def stop(self, step: Step, path: Path, values: list[Any]) -> None:
        breakpoints.note(self._record, path, step.stop, self._trips, None, values)

    def primitive(self, step: Step, path: Path, operands: list[Held]) -> list[Held]:
        values = [held.value for held in operands]
        try:
            results = primitives.applied(step.eqn, values)
            tallies = [tally_of(result) for result in results]
        except Exception as error:
            where = source_of(self.plans.graph, path)
            error.add_note(f"jpviz: raised by {step.op.primitive}{f' at {where}' * bool(where)}")
            raise
        self._advance()
        sources = [held.origin for held in operands]
        uses_refs = any(map(is_ref, (*values, *results)))
        if uses_refs:
            self._in_refs = origins.earliest(np, [self._in_refs, *sources])
        if not any(tally.nans or tally.infs for tally in tallies):
            return [Held(result, None, tally) for result, tally in zip(results, tallies)]

        inherited = origins.inherited(
            np, step.eqn, values, [self._in_refs] if uses_refs else sources
        )
        outputs = []
        for index, result, tally, source in zip(step.op.results, results, tallies, inherited):
            origin = None
            if tally.nans or tally.infs:
                number = self._record.next_serial
                origin = origins.settle(np, on_host(result), np.asarray(source), number)
                if (born := origins.serial(origin) == number).any():
                    sample = _sample(step.eqn, [*values, result], born)
                    seen = tuple(held.figures for held in operands)
                    key, trips = (path[:-1], index), tuple(self._trips)
                    self._record.add_birth(Birth(key, path, trips, None, sample, seen))
            outputs.append(Held(result, origin, tally))
        return outputs

    def cond(self, step: Step, path: Path, operands: list[Held]) -> list[Held]:
        which = int(np.clip(np.asarray(operands[0].value), 0, len(step.jaxprs) - 1))
        return self.call(step, path, which, operands)

    def scan(self, step: Step, path: Path, operands: list[Held]) -> list[Held]:
        length, reverse = step.eqn.params["length"], step.eqn.params["reverse"]
        self._made[path] += length
        if not length or self._made[path] > MOST_TRIPS:
            return self._compiled(step, path, operands)
        consts, count = compat.scan_counts(step.eqn.params)
        carry, rows = operands[consts : consts + count], []
        for trip in range(length):
            at = length - 1 - trip if reverse else trip
            xs = [_row(held, at) for held in operands[consts + count :]]
            outputs = self._trip(trip, step, path, 0, [*operands[:consts], *carry, *xs])
            carry = outputs[:count]
            rows.append(outputs[count:])
        return [*carry, *map(_stacked, zip(*(rows[::-1] if reverse else rows)))]

    def loop(self, step: Step, path: Path, operands: list[Held]) -> list[Held]:
        tests = step.eqn.params["cond_nconsts"]
        consts = tests + step.eqn.params["body_nconsts"]
        carry, trip = operands[consts:], 0
        while self._made[path] < MOST_TRIPS:
            (test,) = self._trip(trip, step, path, 0, [*operands[:tests], *carry])
            going = np.asarray(test.value)
            if not going.any():
                self.keep((path, TRIPS), Held(np.int64(trip)))
                return carry
            new = self._trip(trip, step, path, 1, [*operands[tests:consts], *carry])
            carry = new if going.all() else [_either(going, *pair) for pair in zip(new, carry)]
            self._made[path] += 1
            trip += 1
        return self._compiled(step, path, [*operands[:consts], *carry], trip)

    def mapped(self, step: Step, path: Path, operands: list[Held]) -> list[Held]:
        return self._compiled(step, path, operands)

    def _trip(
        self, trip: int, step: Step, path: Path, which: int, inputs: list[Held]
    ) -> list[Held]:
        self._trips.append(trip)
        outputs = self.region(step, path, which, inputs)
        self._trips.pop()
        return outputs

    def _compiled(self, step: Step, path: Path, operands: list[Held], trip: int = 0) -> list[Held]:
        if path not in self._pieces:
            self._pieces[path] = Piece(self.plans, self._record, step, path, self._advance)
        results, self._in_refs = self._pieces[path].run(operands, self._trips, trip, self._in_refs)
        return [_held(*result) for result in results]


def _sample(eqn: Any, values: Sequence[Any], born: np.ndarray) -> tuple[Any, ...]:
    if not origins.is_elementwise(eqn):
        return ()
    at = np.unravel_index(np.argmax(born), born.shape)
    return tuple(np.broadcast_to(np.asarray(value), born.shape)[at] for value in values)


def _held(value: Any, origin: Any) -> Held:
    if origin is None or (origin.size > LARGE and origin.min() == origins.CLEAN):
        return Held(value)
    origin = np.asarray(origin)
    return Held(value, origin if (origin != origins.CLEAN).any() else None)


def _row(held: Held, at: int) -> Held:
    value = lax.dynamic_index_in_dim(held.value, np.int32(at), keepdims=False)
    return _held(value, None if held.origin is None else held.origin[at])


def _stacked(rows: Sequence[Held]) -> Held:
    value = jnp.stack([row.value for row in rows])
    if all(row.origin is None for row in rows):
        return Held(value)
    return Held(value, np.stack([origins.filled(np, row.value, row.origin) for row in rows]))


def _either(going: np.ndarray, new: Held, old: Held) -> Held:
    value = still_going(going, new.value, old.value)
    if not is_inexact(value) or (new.origin is None and old.origin is None):
        return Held(value)
    both = (origins.filled(np, held.value, held.origin) for held in (new, old))
    return _held(value, still_going(going, *both))
