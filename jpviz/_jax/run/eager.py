"""Stepping through a program one operation at a time."""

import functools
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jpviz._ir import Path
from jpviz._ir.run import Summary
from jpviz._jax import compat
from jpviz._jax.run import carries, host
from jpviz._jax.run.compiled import CompiledOp, can_be_compiled
from jpviz._jax.run.layout import RunContext
from jpviz._jax.run.operations import Operations, unpacked_operands
from jpviz._jax.run.plans import Instruction, Plan, Step, operands_for
from jpviz._jax.run.staged import still_going
from jpviz._jax.run.tracked import Tracked, bare, moved
from jpviz._jax.run.tracking import Tracker

MOST_TRIPS = 10_000
"""A loop is compiled once it has made this many trips in all, or sooner if they are slow."""
_FEW_TRIPS = 256


class Eager:
    """An interpreter of jaxprs that summarises each value and follows each NaN and Inf."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._plans, self._recording, self._failures, self._kept, self._advance = context
        self._tracker = Tracker(self._plans.graph, self._recording)
        self._most_trips: dict[Path, float] = {}
        self._operations = Operations()
        self._made: Counter[Path] = Counter()
        self._compiled_ops: dict[Path, CompiledOp] = {}
        self._flags: set[str] = set()
        """The floating-point exceptions that NumPy has reported since they were last looked at."""

    def run(self, jaxpr: Any, arguments: Sequence[Any]) -> list[Any]:
        plan = self._plans.of(len(self._plans.graph.bodies) - 1, jaxpr)
        admit = self._tracker.admitted
        inputs = list(map(admit, range(len(arguments)), plan.body.inputs, arguments))
        with np.errstate(all="call", call=lambda flag, _: self._flags.add(flag)):
            return self._body(plan, (), inputs)

    def _body(self, plan: Plan, prefix: Path, inputs: Sequence[Any]) -> list[Any]:
        site, values = self._recording.site(prefix), plan.start.copy()
        site.runs += 1
        for index, thing in zip(plan.body.inputs, inputs):
            values[index] = thing
        if plan.deferred_bytes is not None:
            try:
                is_clean = plan.is_clean and Tracked not in map(type, inputs)
                self._execute(plan.instructions, prefix, values, is_clean)
            finally:
                self._recording.defer(site, plan, values)
        else:
            for index in (*plan.body.consts, *plan.body.inputs):
                self._recording.add(site, index, values[index])
            for instruction in plan.instructions:
                self._execute([instruction], prefix, values, False)
                for index in instruction.step.op.results:
                    self._recording.add(site, index, values[index])
                for index in instruction.step.dead:
                    values[index] = None
        self._advance(plan.operations)
        return [values[index] for index in plan.body.outputs]

    def _execute(
        self, instructions: Sequence[Instruction], prefix: Path, values: list[Any], is_clean: bool
    ) -> None:
        """The hot loop. Finite operands and no flag mean a finite result, with no check.

        `is_clean` says that none of the values is `Tracked`.
        """
        flags = self._flags
        flags.clear()
        for kernel, fetch, result, step in instructions:
            operands = fetch(values)
            if kernel is not None and (is_clean or Tracked not in map(type, operands)):
                values[result] = kernel(*operands)
                if not flags:
                    continue
                if flags == {"underflow"}:
                    values[result] = host.flushed(values[result])
                    flags.clear()
                    continue
            for index, thing in zip(
                step.op.results, self._apply(step, (*prefix, step.at), operands)
            ):
                values[index] = thing
                is_clean = is_clean and type(thing) is not Tracked
            flags.clear()

    def _apply(self, step: Step, path: Path, operands: Sequence[Any]) -> Sequence[Any]:
        if step.callee is not None:
            return self._region(step, path, step.callee, operands_for(step, step.callee, operands))
        match step.op.form:
            case "cond":
                self._recording.bounds.use(operands[:1])
                which = min(max(int(bare(operands[0])), 0), len(step.jaxprs) - 1)
                return self._region(step, path, which, operands_for(step, which, operands))
            case "scan":
                return self._scan(step, path, operands)
            case "while":
                return self._while(step, path, operands)
            case "mapped":
                return self._run_compiled(self._compiled_op(step, path), operands)
        values = list(map(bare, operands))
        if step.stop is not None:
            tokens = len(step.op.results)  # A breakpoint may be given values to hand back.
            self._recording.stops.add(path, step.stop, self._tracker.trips, None, values[tokens:])
            return operands[:tokens]
        if self._kept.wants(step.eqn):
            self._kept.add(
                step.eqn, path, self._tracker.trips, None, *unpacked_operands(step.eqn, values)
            )
            return operands
        return self._tracker.checked(step, path, operands, self._results(step, path, values))

    def _results(self, step: Step, path: Path, values: list[Any]) -> list[Any]:
        if step.kernel is not None:
            self._flags.clear()
            result = step.kernel(*values)
            if step.eqn.primitive.multiple_results:
                return list(result)
            if not self._flags:
                return [result]
            if result.dtype.kind in "fc":
                return [host.flushed(result)]
        with self._failures.watching(step.eqn, path, self._tracker.trips) as eqn:
            results = self._operations.applied(eqn, values)
            return [self._plans.placed(r, v.aval) for r, v in zip(results, eqn.outvars)]

    def _region(self, step: Step, path: Path, which: int, inputs: Sequence[Any]) -> list[Any]:
        return self._body(self._plans.of_region(step, which), (*path, which), inputs)

    def _trip(self, trip: int, step: Step, path: Path, which: int, inputs: list[Any]) -> list[Any]:
        self._tracker.trips.append(trip)
        outputs = self._region(step, path, which, inputs)
        self._tracker.trips.pop()
        return outputs

    def _scan(self, step: Step, path: Path, operands: Sequence[Any]) -> Sequence[Any]:
        length, reverse = step.eqn.params["length"], step.eqn.params["reverse"]
        consts, count = compat.scan_counts(step.eqn.params)
        carry, rows = operands[consts : consts + count], []
        if not length:
            empty = (jnp.zeros(v.aval.shape, v.aval.dtype) for v in step.eqn.outvars[count:])
            return [*carry, *empty]
        self._made[path] += length
        if compiled := self._compiled_if_long(step, path):
            return self._run_compiled(compiled, operands)
        body = compat.open_jaxpr(step.jaxprs[0])[0]
        xs = list(zip(operands[consts + count :], body.invars[consts + count :]))
        history = carries.History(carry, self._recording.summary)
        for trip in range(length):
            at = length - 1 - trip if reverse else trip
            row = [self._row(at, thing, variable.aval) for thing, variable in xs]
            outputs = self._trip(trip, step, path, 0, [*operands[:consts], *carry, *row])
            history.add(carry := outputs[:count])
            rows.append(outputs[count:])
        self._recording.carries.add(path, history.positions, history.sizes())
        columns = zip(*(rows[::-1] if reverse else rows))
        return [*carry, *(moved(_stacked, column) for column in columns)]

    def _row(self, at: int, thing: Any, aval: Any) -> Any:
        if type(thing) is np.ndarray:
            return thing[at]
        row = moved(functools.partial(_element, at), [thing])
        value = self._plans.placed(bare(row), aval)
        return row._replace(value=value) if type(row) is Tracked else value

    def _while(self, step: Step, path: Path, operands: Sequence[Any]) -> Sequence[Any]:
        tests = step.eqn.params["cond_nconsts"]
        consts = tests + step.eqn.params["body_nconsts"]
        carry, trip = operands[consts:], 0
        history = carries.History(carry, self._recording.summary)
        while not (compiled := self._compiled_if_long(step, path)):
            test = self._trip(trip, step, path, 0, [*operands[:tests], *carry])
            self._recording.bounds.use(test)
            going = np.asarray(bare(test[0]))
            if not going.any():
                self._recording.add_trips(path, Summary(1, trip, trip, trip))
                self._recording.carries.add(path, history.positions, history.sizes())
                return carry
            new = self._trip(trip, step, path, 1, [*operands[tests:consts], *carry])
            if not going.all():
                either = functools.partial(still_going, going)
                new = [moved(either, pair) for pair in zip(new, carry)]
            history.add(carry := new)
            self._made[path] += 1
            trip += 1
        return self._run_compiled(compiled, [*operands[:consts], *carry], trip, history.sizes())

    def _compiled_if_long(self, step: Step, path: Path) -> CompiledOp | None:
        if self._made[path] <= min(_FEW_TRIPS, MOST_TRIPS):
            return None
        if path not in self._most_trips:
            self._most_trips[path] = min(MOST_TRIPS, self._plans.trips_worth_compiling(step))
            if not can_be_compiled(self._plans.graph, step.op):
                self._most_trips[path] = math.inf
        return self._compiled_op(step, path) if self._made[path] > self._most_trips[path] else None

    def _compiled_op(self, step: Step, path: Path) -> CompiledOp:
        if path not in self._compiled_ops:
            self._compiled_ops[path] = CompiledOp(self._context, step, path)
        return self._compiled_ops[path]

    def _run_compiled(
        self, compiled: CompiledOp, operands: Sequence[Any], trip: int = 0, so_far: Any = None
    ) -> list[Any]:
        self._recording.bounds.use(operands)
        tracker = self._tracker
        results, tracker.in_refs = compiled.run(
            operands, tracker.trips, trip, tracker.in_refs, so_far
        )
        return results


def _element(at: int, array: Any) -> Any:
    return array[at] if isinstance(array, np.ndarray) else _indexed(array, np.int32(at))


@jax.jit
def _indexed(array: Any, at: Any) -> Any:
    return lax.dynamic_index_in_dim(array, at, keepdims=False)


def _stacked(*rows: Any) -> Any:
    return np.array(rows) if isinstance(rows[0], np.ndarray | np.generic) else jnp.stack(rows)
