"""Interval analysis of a kernel's integer scalars, to bound the trips of its loops."""

import itertools
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import TypeAlias

from jpviz._ir import Body, Graph, Op, Region

Interval: TypeAlias = tuple[float, float]
"""The least and the greatest value."""

ANY: Interval = (-math.inf, math.inf)

_INTEGER = re.compile(r"-?\d{1,18}")
_MONOTONIC: dict[str, Callable[[float, float], float]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": lambda a, b: math.trunc(a / b) if math.isfinite(a / b) else a / b,
    "min": min,
    "max": max,
}
"""Each takes its extremes at the corners of its operands' intervals."""


class Known(dict[int, Interval]):
    """The intervals of one body's values, as far as its operations have been followed."""

    def __init__(self, body: Body, inputs: Sequence[Interval], grid: Sequence[int]) -> None:
        super().__init__(zip(body.inputs, inputs))
        self._body, self._grid = body, dict(enumerate(grid))

    def of(self, value: int) -> Interval:
        literal = _integer(self._body, value)
        return self.get(value, ANY) if literal is None else (literal, literal)

    def follow(self, op: Op) -> None:
        types = [self._body.values[value].type for value in op.results]
        if len(types) == 1 and not types[0].shape and types[0].dtype.startswith(("i", "u")):
            self[op.results[0]] = self._result(op, [self.of(value) for value in op.operands])

    def passed(self, op: Op, region: Region) -> tuple[Interval, ...]:
        """The intervals of a region's inputs. A carry can become anything."""
        return tuple(
            self.of(op.operands[port.slot])
            if port.role == "pass" and port.slot is not None
            else ANY
            for port in region.inputs
        )

    def most_trips(self, graph: Graph, loop: Op) -> int | None:
        """A bound on the trips of a loop that counts up to a limit, as `fori_loop` does."""
        test, step = loop.regions
        tester, stepper = graph.bodies[test.body], graph.bodies[step.body]
        last = tester.ops[-1] if tester.ops else None
        if last is None or (last.primitive, last.results) != ("lt", tester.outputs):
            return None
        slots = {value: port.slot for value, port in zip(tester.inputs, test.inputs)}
        carries = [(p.slot, v) for p, v in zip(step.inputs, stepper.inputs) if p.role == "carry"]
        strides = {
            slot: _stride(stepper, before, after)
            for (slot, before), after in zip(carries, stepper.outputs)
        }
        counter, limit = slots.get(last.operands[0]), slots.get(last.operands[-1])
        stride = strides.get(counter)
        if counter is None or not stride or stride < 0 or strides.get(limit, 0) != 0:
            return None
        literal = _integer(tester, last.operands[-1])
        stop = literal if limit is None else self.of(loop.operands[limit])[1]
        span = math.inf if stop is None else stop - self.of(loop.operands[counter])[0]
        return max(0, math.ceil(span / stride)) if math.isfinite(span) else None

    def _result(self, op: Op, operands: list[Interval]) -> Interval:
        name, axis = op.primitive, op.param("axis")
        if name in ("program_id", "num_programs") and isinstance(axis, int) and axis in self._grid:
            extent = self._grid[axis]
            return (0, extent - 1) if name == "program_id" else (extent, extent)
        if name == "convert_element_type" and operands:
            return operands[0]
        if name == "select_n" and len(operands) > 1:
            return min(low for low, _ in operands[1:]), max(high for _, high in operands[1:])
        if name not in _MONOTONIC or len(operands) != 2 or (name == "div" and operands[1][0] <= 0):
            return ANY
        corners = [_MONOTONIC[name](*pair) for pair in itertools.product(*operands)]
        return ANY if any(corner != corner for corner in corners) else (min(corners), max(corners))


def _integer(body: Body, value: int) -> float | None:
    literal = body.values[value].literal
    return float(literal) if literal is not None and _INTEGER.fullmatch(literal) else None


def _stride(body: Body, before: int, after: int) -> float | None:
    """What each trip adds to a carry, if that is a literal."""
    if before == after:
        return 0
    maker = next((op for op in body.ops if after in op.results), None)
    if maker is None or maker.primitive != "add" or maker.operands[:1] != (before,):
        return None
    return _integer(body, maker.operands[-1])
