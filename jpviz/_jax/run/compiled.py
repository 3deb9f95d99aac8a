"""Running one operation with all that is inside it as compiled code, and reading its table."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jpviz._ir import Graph, Op, Path, place_of
from jpviz._ir.run import BadIndex, Birth, Summary
from jpviz._ir.sites import ValueKey
from jpviz._jax import compat
from jpviz._jax.run import carries, origins, table
from jpviz._jax.run.layout import RUNS, TRIPS, Layout, RunContext
from jpviz._jax.run.operations import unpacked_operands
from jpviz._jax.run.plans import Step
from jpviz._jax.run.recording import Span
from jpviz._jax.run.staged import Pair, Staged, StagedValue, as_pairs
from jpviz._jax.run.table import Rows, State
from jpviz._jax.run.tracked import bare, origin_of, tracked
from jpviz._jax.run.tracking import as_sample


def can_be_compiled(graph: Graph, op: Op) -> bool:
    """Whether it is free of `checkify.check`, whose error XLA cannot raise."""
    bodies = {region.body for region in op.regions}
    for number in reversed(range(max(bodies) + 1)):
        if number in bodies:
            bodies.update(r.body for inner in graph.bodies[number].ops for r in inner.regions)
    return all(inner.primitive != "check" for n in bodies for inner in graph.bodies[n].ops)


class CompiledOp:
    """A long loop, or a body for each device. It is compiled once, however often it runs."""

    def __init__(self, context: RunContext, step: Step, path: Path) -> None:
        self._context, self._step, self._path = context, step, path
        self._layout = Layout(context, step.op, path)
        is_pmap = step.op.primitive == "xla_pmap"  # It compiles itself, and warns inside jit.
        self._function = self._traced if is_pmap else jax.jit(self._traced)

    def _traced(self, operands: list[Pair], numbers: Any) -> tuple[list[Pair], State, Any]:
        start, last_clock, trip, in_refs = numbers
        state = State(table.blank(self._layout.count, self._layout.depth), np.int32(0), in_refs)
        staged = Staged(self._layout, state, start, last_clock)
        held = [
            StagedValue(v, None if o is None else origins.laid_out_as(v, o)) for v, o in operands
        ]
        results = staged.apply(self._step, self._path, held, trip)
        return as_pairs(results), staged.closed(), staged.sizes

    def run(
        self,
        operands: Sequence[Any],
        trips: Sequence[int],
        trip: int,
        in_refs: Any,
        so_far: carries.Sizes | None,
    ) -> tuple[list[Any], Any]:
        """Run it. A while loop goes on from `trip`, with its carries' earlier sizes in `so_far`."""
        layout, (plans, recording, failures, *_) = self._layout, self._context
        layout.outer_trips, layout.reported = tuple(trips), 0
        last_clock = recording.last_clock(layout.count)
        numbers = tuple(map(np.int32, (recording.next_serial, last_clock, trip, in_refs)))
        with failures.watching(self._step.eqn, self._path, trips):
            values = unpacked_operands(self._step.eqn, list(map(bare, operands)))
            pairs, *figures = self._function(list(zip(values, map(origin_of, operands))), numbers)
            state, sizes = jax.device_get(figures)
            jax.effects_barrier()
        self._enter(state.table.rows, min(int(state.clock), last_clock) + 1)
        layout.advance(max(0, (plans.work_of(self._step.op) or 0) - layout.reported))
        results = [
            tracked(plans.placed(value, variable.aval), origin)
            for (value, origin), variable in zip(pairs, self._step.eqn.outvars)
        ]
        if sizes is not None:
            is_scan = self._step.op.form == "scan"
            count = compat.scan_counts(self._step.eqn.params)[1] if is_scan else len(results)
            rest = carries.sizes_in(sizes, trip)
            whole = rest if so_far is None else carries.joined(so_far, rest)
            recording.carries.add(self._path, carries.floats_in(results[:count]), whole)
        return results, state.in_refs

    def _enter(self, rows: Rows, clocks: int) -> None:
        layout, recording = self._layout, self._context.recording
        firsts = {}
        sums = (rows.sums.astype(np.float64) + rows.lost).tolist()
        for slot, (key, size, depth) in layout.rows.items():
            total, (nans, infs, runs) = sums[slot][0], map(round, np.nan_to_num(sums[slot][1:]))
            if not runs:
                continue
            low, high = rows.low[slot].item(), rows.high[slot].item()
            earliest = origins.least_serial(rows.earliest[slot])
            total = total if np.isfinite(total) else np.inf
            self._add(key, runs, Summary(runs * size, low, high, total, nans, infs, (), earliest))
            clock, device, *trips = rows.born[slot].tolist()
            if clock != origins.CLEAN:
                path, sampled = layout.makers[slot]
                result, *operands = rows.sample[slot]
                sample = as_sample([*operands[:sampled], result] if sampled else [])
                when, where = (*layout.outer_trips, *trips[:depth]), None if device < 0 else device
                firsts[slot] = clock, Birth(place_of(path), key[1], when, where, sample)
        if firsts:
            outer = len(layout.outer_trips)
            span = Span(recording.next_serial, layout.count, firsts, outer, layout.loops == 1)
            recording.add_births(span, clocks)

    def _add(self, key: ValueKey, runs: int, summary: Summary) -> None:
        recording, (path, index) = self._context.recording, key
        if index == RUNS:
            recording.site(path).runs += runs
        elif index == TRIPS:
            recording.add_trips(path, summary)
        elif index >= 0:
            recording.site(path).add(index, summary)
        elif summary.low <= summary.high:
            worst = int(summary.high if summary.high >= 0 else summary.low)
            _, axis, extent, window = self._layout.components[key]
            recording.bounds.add(
                path, BadIndex(place_of(path), worst, axis, extent, window, summary.finite)
            )
