"""Tracing a long loop or a per-device body anew, so that compiled code summarises its values."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jpviz._ir import Path
from jpviz._ir.run import MOST_STOPS
from jpviz._ir.sites import ValueKey
from jpviz._jax import compat
from jpviz._jax.compat import is_ref
from jpviz._jax.run import bounds, carries, devices, keys, origins, table
from jpviz._jax.run.layout import RUNS, TRIPS, Layout, bad_index_key
from jpviz._jax.run.plans import Step, operands_for
from jpviz._jax.run.summaries import is_inexact, is_numeric
from jpviz._jax.run.table import SAMPLED, Entry, State
from jpviz._jax.run.tracked import bare, origin_of

_TRIPS_A_REPORT = 1024
Pair = tuple[Any, Any]
"""A value and its origins, as JAX's control flow carries them."""


class StagedValue(NamedTuple):
    """A traced value, with what is followed of it."""

    value: Any
    origin: Any = None
    """See `origins`; None if it is known to be finite."""
    owner: "Staged | None" = None
    """For a loop's constant: the `Staged` outside the loop, which summarises it once."""
    is_written_nan: bool = False


def as_pairs(values: Sequence[StagedValue]) -> list[Pair]:
    return [(held.value, origins.filled(jnp, held.value, held.origin)) for held in values]


def _staged(pairs: Sequence[Pair]) -> list[StagedValue]:
    return [StagedValue(*pair) for pair in pairs]


def _constant(thing: Any, dtype: str) -> StagedValue:
    value, origin = keys.unpacked(bare(thing), dtype), origin_of(thing)
    if origin is None:
        return StagedValue(value)
    return StagedValue(value, origin, is_written_nan=bool(np.isnan(np.asarray(value)).any()))


def still_going(going: Any, new: Any, old: Any) -> Any:
    """The next carry of a vmapped while loop: lanes that have finished keep the old one."""
    if all(isinstance(array, np.ndarray) for array in (going, new, old)):
        return np.where(going.reshape(*going.shape, *[1] * (new.ndim - going.ndim)), new, old)
    return lax.select(lax.broadcast_in_dim(going, new.shape, range(going.ndim)), new, old)


class Staged:
    """Traces straight-line code for a `CompiledOp`. Each loop, branch or map has its own."""

    def __init__(self, layout: Layout, state: State, start: Any, last_clock: Any) -> None:
        self._layout, self._context, self._state = layout, layout.context, state
        self._start, self._last_clock = start, last_clock
        self._trips: tuple[Any, ...] = ()
        self._device: Any = None
        self._pending: dict[int, Entry] = {}
        self.sizes: Any = None
        """The sizes of the carries, if the compiled operation is a loop."""

    def _inside(self, state: State, *trips: Any) -> "Staged":
        inner = Staged(self._layout, state, self._start, self._last_clock)
        inner._trips, inner._device = (*self._trips, *trips), self._device
        return inner

    def _now(self) -> Any:
        return lax.min(self._state.clock, self._last_clock)

    @functools.cached_property
    def _first_serial(self) -> Any:
        return self._start + self._now() * np.int32(self._layout.count)

    def _set_state(self, state: State) -> None:
        self._state = state
        vars(self).pop("_first_serial", None)

    def _note(self, key: ValueKey, held: StagedValue) -> StagedValue:
        size = held.value.size if is_numeric(held.value) else 0
        slot = self._layout.slot(key, size, len(self._trips))
        (held.owner or self)._pending.setdefault(slot, Entry(held.value, held.origin))
        return held

    def closed(self, ticks: int = 0) -> State:
        """The state, with the summaries of all pending values added at once."""
        if self._pending:
            device = -1 if self._device is None else self._device
            unused = [0] * (self._layout.depth - len(self._trips))
            when = jnp.array([self._now(), device, *self._trips, *unused], np.int32)
            rows = table.with_entries(self._state.table, self._pending, self._first_serial, when)
            self._state, self._pending = self._state._replace(table=rows), {}
        return self._state._replace(clock=self._state.clock + np.int32(ticks))

    def _region(
        self, step: Step, path: Path, which: int, inputs: Sequence[StagedValue]
    ) -> list[StagedValue]:
        plan, prefix = self._context.plans.of_region(step, which), (*path, which)
        constants = enumerate(zip(plan.constants, plan.body.values))
        held = {at: _constant(one, v.type.dtype) for at, (one, v) in constants if one is not None}
        held.update(zip(plan.body.inputs, inputs))
        self._note((prefix, RUNS), StagedValue(None))
        for index in (*plan.body.consts, *plan.body.inputs):
            self._note((prefix, index), held[index])
        for inner in plan.steps:
            results = self.apply(inner, (*prefix, inner.at), [held[i] for i in inner.op.operands])
            for index, result in zip(inner.op.results, results):
                held[index] = self._note((prefix, index), result)
        return [held[index] for index in plan.body.outputs]

    def apply(
        self, step: Step, path: Path, operands: list[StagedValue], trip: Any = 0
    ) -> list[StagedValue]:
        """Trace one step. A while loop goes on from `trip`."""
        if step.callee is not None:
            return self._region(step, path, step.callee, operands_for(step, step.callee, operands))
        if step.stop is not None:
            tokens = len(step.op.results)  # A breakpoint may be given values to hand back.
            self._stop(step, path, [held.value for held in operands[tokens:]])
            return operands[:tokens]
        if self._context.kept.wants(step.eqn):
            keep = functools.partial(self._context.kept.add, step.eqn, path)
            self._call_back(True, keep, operands[0].value)
            return operands
        if step.op.form == "while":
            return self._while(step, path, operands, trip)
        forms = {"cond": self._cond, "scan": self._scan, "mapped": self._mapped}
        return forms.get(step.op.form, self._primitive)(step, path, operands)

    def _call_back(self, condition: Any, function: Callable[..., None], values: Any) -> None:
        """Call `function(trips, device, values)` on the host."""
        layout = self._layout

        def call(trips: Any, device: Any, values: Any) -> None:
            when = (*layout.outer_trips, *map(int, trips))
            function(when, None if device is None else int(device), values)

        given = self._trips, self._device, values
        lax.cond(condition, lambda: jax.debug.callback(call, *given), lambda: None)

    def _stop(self, step: Step, path: Path, values: list[Any]) -> None:
        # The count of runs may or may not include this one yet; `Stops` has the last word.
        runs = self._state.table.rows.sums[self._layout.slots[path[:-1], RUNS], -1]
        add = functools.partial(self._context.recording.stops.add, path, step.stop)
        self._call_back(runs <= MOST_STOPS, add, [v if is_numeric(v) else None for v in values])

    def _results(self, step: Step, path: Path, values: list[Any]) -> list[Any]:
        if step.op.primitive in bounds.INDEXING:
            for at, part in enumerate(bounds.components(step.eqn, values)):
                self._layout.components[bad_index_key(path, at)] = part._replace(indices=None)
                bad = jnp.where(part.is_bad, part.indices.astype(float), jnp.nan)
                self._note(bad_index_key(path, at), StagedValue(bad))
        if step.op.primitive not in ("pure_callback", "io_callback"):
            return devices.bind(step.eqn, values)
        layout = self._layout
        eqn = self._context.failures.with_trips_operand(step.eqn, path, lambda: layout.outer_trips)
        return devices.bind(eqn, [*values, jnp.array(self._trips, np.int32)])

    def _primitive(self, step: Step, path: Path, operands: list[StagedValue]) -> list[StagedValue]:
        values, sources = [held.value for held in operands], [held.origin for held in operands]
        results = self._results(step, path, values)
        if any(map(is_ref, (*values, *results))):
            sources = [origins.earliest(jnp, [self._state.in_refs, *sources])]
            self._state = self._state._replace(in_refs=sources[0])
        if not any(map(is_inexact, results)):
            return [StagedValue(result) for result in results]
        inherited = origins.inherited(jnp, step.eqn, values, sources)
        if origins.only_copies(step.eqn) and not any(held.is_written_nan for held in operands):
            is_clean = all(source is None for source in sources)
            return [StagedValue(r, None if is_clean else o) for r, o in zip(results, inherited)]
        is_sampled = origins.is_elementwise(step.eqn) and len(values) < SAMPLED
        is_sampled = is_sampled and not any(map(jnp.iscomplexobj, values + results))
        sampled = tuple(values) if is_sampled else ()
        outputs = []
        for index, result, source in zip(step.op.results, results, inherited):
            origin = None
            if is_inexact(result) and result.size:
                slot = self._layout.slot((path[:-1], index), result.size, len(self._trips))
                origin = _settled(result, source, self._first_serial + np.int32(slot))
                self._pending[slot] = Entry(result, origin, slot, sampled)
                self._layout.makers[slot] = path, len(sampled)
            outputs.append(StagedValue(result, origin))
        return outputs

    def _cond(self, step: Step, path: Path, operands: list[StagedValue]) -> list[StagedValue]:
        def branch(which: int, state: State) -> tuple[list[Pair], State]:
            inner = self._inside(state)
            outputs = inner._region(step, path, which, operands_for(step, which, operands))
            return as_pairs(outputs), inner.closed()

        branches = [functools.partial(branch, which) for which in range(len(step.jaxprs))]
        results, state = lax.switch(operands[0].value, branches, self.closed())
        self._set_state(state)
        return _staged(results)

    def _scan(self, step: Step, path: Path, operands: list[StagedValue]) -> list[StagedValue]:
        params = step.eqn.params
        consts, count = compat.scan_counts(params)
        fixed = self._fixed(operands[:consts])

        def one_trip(so_far: Any, xs: list[Pair]) -> tuple[Any, list[Pair]]:
            trip, carry, sizes, state = so_far
            inner = self._inside(state, trip)
            outputs = as_pairs(inner._region(step, path, 0, [*fixed, *_staged([*carry, *xs])]))
            sizes = self._after_trip(step, trip, sizes, outputs[:count])
            return (trip + 1, outputs[:count], sizes, inner.closed(1)), outputs[count:]

        carry = as_pairs(operands[consts : consts + count])
        start = np.int32(0), carry, self._blank_sizes(path, carry), self.closed()
        xs = [held[:2] for held in operands[consts + count :]]
        (_, carry, self.sizes, state), ys = lax.scan(
            one_trip, start, xs, length=params["length"], reverse=params["reverse"]
        )
        self._set_state(state)
        return _staged([*carry, *ys])

    def _while(
        self, step: Step, path: Path, operands: list[StagedValue], first: Any
    ) -> list[StagedValue]:
        tests = step.eqn.params["cond_nconsts"]
        consts = tests + step.eqn.params["body_nconsts"]
        fixed = self._fixed(operands[:consts])

        def tested(trip: Any, carry: list[Pair], sizes: Any, state: State) -> Any:
            inner = self._inside(state, trip)
            (test,) = inner._region(step, path, 0, [*fixed[:tests], *_staged(carry)])
            return test.value, trip, carry, sizes, inner.closed()

        def one_trip(so_far: Any) -> Any:
            going, trip, carry, sizes, state = so_far
            inner = self._inside(state, trip)
            new = as_pairs(inner._region(step, path, 1, [*fixed[tests:], *_staged(carry)]))
            if going.ndim:
                new = jax.tree.map(functools.partial(still_going, going), new, carry)
            sizes = self._after_trip(step, trip - first, sizes, new)
            return tested(trip + 1, new, sizes, inner.closed(1))

        carry = as_pairs(operands[consts:])
        start = tested(jnp.int32(first), carry, self._blank_sizes(path, carry), self.closed())
        _, trips, carry, self.sizes, state = lax.while_loop(lambda s: s[0].any(), one_trip, start)
        self._set_state(state)
        self._note((path, TRIPS), StagedValue(trips))
        return _staged(carry)

    def _mapped(self, step: Step, path: Path, operands: list[StagedValue]) -> list[StagedValue]:
        state, layout = self.closed(), self._layout

        def on_device(device: Any, pairs: list[Pair], shared: Any) -> tuple[list[Pair], State]:
            clock, in_refs, start, last_clock, trips = shared
            blank = State(table.blank(layout.count, layout.depth), clock, in_refs)
            inner = Staged(layout, blank, start, last_clock)
            inner._trips, inner._device = trips, device
            return as_pairs(inner._region(step, path, 0, _staged(pairs))), inner.closed()

        # On a mesh with explicit axes, a body may not close over these.
        shared = (state.clock, state.in_refs, self._start, self._last_clock, self._trips)
        results, each = devices.on_each(step.eqn, on_device, [h[:2] for h in operands], shared)
        self._set_state(table.with_devices(state, each))
        return _staged(results)

    def _fixed(self, constants: Sequence[StagedValue]) -> list[StagedValue]:
        return [held._replace(owner=held.owner or self) for held in constants]

    def _blank_sizes(self, path: Path, carry: Sequence[Pair]) -> Any:
        """A blank table of carry sizes, for the outermost compiled loop only."""
        is_outermost = path == self._layout.path
        return carries.blank_table([value for value, _ in carry]) if is_outermost else None

    def _after_trip(self, step: Step, trip: Any, sizes: Any, carry: Sequence[Pair]) -> Any:
        if sizes is None:
            return None
        layout, work = self._layout, self._context.plans.work
        done = _TRIPS_A_REPORT * sum(work[region.body] or 1 for region in step.op.regions)
        self._call_back((trip + 1) % _TRIPS_A_REPORT == 0, lambda *_: layout.advance(done), ())
        return carries.with_trip(sizes, trip + 1, [value for value, _ in carry])


_settled = jax.jit(functools.partial(origins.settle, jnp))
