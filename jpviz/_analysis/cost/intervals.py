"""Interval analysis of a kernel's integer scalars, to bound its loops and decide its branches."""

import itertools
import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from jpviz._ir import Body, Graph, Op, Param, Region

Interval: TypeAlias = tuple[float, float]
"""The least and the greatest value. False is 0, and True is 1."""

ANY: Interval = (-math.inf, math.inf)

_INTEGER = re.compile(r"-?\d{1,18}")
_TRUTH = {"False": 0, "True": 1}
_MONOTONIC: dict[str, Callable[..., float]] = {
    **{
        name: getattr(operator, name)
        for name in ("add", "sub", "mul", "neg", "lt", "le", "gt", "ge")
    },
    "div": lambda a, b: math.trunc(a / b) if math.isfinite(a / b) else a / b,
    "min": min,
    "max": max,
    "clamp": lambda low, x, high: min(max(x, low), high),
    "sign": lambda a: (a > 0) - (a < 0),
    "convert_element_type": operator.pos,
}
"""Each takes its extremes at the corners of its operands' intervals."""
_SHIFTS: dict[str, Callable[..., float]] = {
    "shift_left": lambda a, b: a * 2**b,
    **dict.fromkeys(("shift_right_logical", "shift_right_arithmetic"), lambda a, b: a // 2**b),
}
"""They are monotonic where nothing is negative."""
_LOGICAL: dict[str, Callable[..., float]] = {"and": min, "or": max, "not": operator.not_}


class Intervals(dict[int, Interval]):
    """The intervals of one body's values, as far as its operations have been followed."""

    def __init__(
        self, body: Body, inputs: Sequence[Interval], position: Mapping[Param, Interval]
    ) -> None:
        """`position` has the index along each axis of the grid, by the axis's number or name."""
        super().__init__(zip(body.inputs, inputs))
        self._body, self._position = body, position

    def of(self, value: int) -> Interval:
        literal = _integer(self._body, value)
        if literal is not None:
            return literal, literal
        low, high = self.get(value, ANY)
        is_bool = self._body.values[value].type.dtype == "bool"
        return (max(low, 0), min(high, 1)) if is_bool else (low, high)

    def follow(self, op: Op) -> None:
        types = [self._body.values[value].type for value in op.results]
        if len(types) == 1 and not types[0].shape and types[0].is_integral:
            rules = _LOGICAL | _MONOTONIC if types[0].dtype == "bool" else _MONOTONIC
            is_test = (op.primitive, types[0].dtype) == ("convert_element_type", "bool")
            self[op.results[0]] = ANY if is_test else self._result(op, rules.get(op.primitive))

    def branches(self, cond: Op) -> list[Region]:
        """The branches that may be taken."""
        low, high = (min(max(end, 0), len(cond.regions) - 1) for end in self.of(cond.operands[0]))
        return list(cond.regions[int(low) : int(high) + 1])

    def passed(self, graph: Graph, op: Op, region: Region, trips: float) -> tuple[Interval, ...]:
        """The intervals of a region's inputs. A carry that is no counter can become anything."""
        strides = _strides(graph, op.regions[-1])

        def interval(role: str, slot: int | None) -> Interval:
            stride = 0 if role == "pass" else strides.get(slot)
            if slot is None or stride is None:
                return ANY
            (low, high), travel = self.of(op.operands[slot]), stride and stride * max(trips - 1, 0)
            return low + min(travel, 0), high + max(travel, 0)

        return tuple(interval(port.role, port.slot) for port in region.inputs)

    def trips(self, graph: Graph, loop: Op) -> Interval:
        """The fewest and most trips of a loop that counts up or down to a limit."""
        test, step = loop.regions
        tester, strides = graph.bodies[test.body], _strides(graph, step)
        last = next((op for op in tester.ops if op.results == tester.outputs), None)
        if last is None or last.primitive not in ("lt", "le", "gt", "ge"):
            return 0, math.inf
        slots = {value: port.slot for value, port in zip(tester.inputs, test.inputs)}
        first = Intervals(tester, self.passed(graph, loop, test, 1), self._position)
        for op in tester.ops:
            first.follow(op)
        moving = {value for value, slot in slots.items() if strides.get(slot, 0) != 0}
        for op in tester.ops:
            if not moving.isdisjoint(op.operands):
                moving.update(op.results)
            # A counter that starts as a Python number is cast before it is compared.
            is_cast = op.primitive == "convert_element_type" and op.operands[0] in slots
            if is_cast and tester.values[op.results[0]].type.dtype != "bool":
                slots[op.results[0]] = slots[op.operands[0]]

        def stride_of(value: int) -> float | None:
            return strides.get(slots.get(value)) if value in moving else 0

        lower, upper = last.operands if last.primitive in ("lt", "le") else last.operands[::-1]
        rise, retreat = stride_of(lower), stride_of(upper)
        if rise is None or retreat is None or rise <= retreat:
            return 0, math.inf
        start, stop, more = first.of(lower), first.of(upper), last.primitive in ("le", "ge")
        shortest, longest = max(stop[0] - start[1] + more, 0), max(stop[1] - start[0] + more, 0)
        if not math.isfinite(longest):
            return 0, math.inf
        return math.ceil(shortest / (rise - retreat)), math.ceil(longest / (rise - retreat))

    def _result(self, op: Op, monotonic: Callable[..., float] | None) -> Interval:
        name, operands = op.primitive, [self.of(value) for value in op.operands]
        if name in ("program_id", "axis_index"):
            return self._position.get(op.param("axis", op.param("axis_name")), ANY)
        if name == "num_programs" and (index := self._position.get(op.param("axis"))):
            return index[1] + 1, index[1] + 1
        if name == "select_n":
            (first, last), *cases = operands
            lows, highs = zip(*([c for n, c in enumerate(cases) if first <= n <= last] or [ANY]))
            return min(lows), max(highs)
        if name in ("eq", "ne"):
            (a, b), (c, d) = operands
            surely, maybe = a == b == c == d, a <= d and c <= b
            return (surely, maybe) if name == "eq" else (not maybe, not surely)
        if name in ("div", "rem") and operands[1][0] <= 0:
            return ANY
        if name == "rem":
            (a, b), (c, d) = operands
            if a == b and c == d:
                return math.fmod(a, c), math.fmod(a, c)
            return max(min(a, 0), 1 - d), min(max(b, 0), d - 1)
        if name in _SHIFTS and min(low for low, _ in operands) >= 0 and operands[1][1] < 64:
            monotonic = _SHIFTS[name]
        if monotonic is None:
            return ANY
        corners = [monotonic(*corner) for corner in itertools.product(*operands)]
        return ANY if any(corner != corner for corner in corners) else (min(corners), max(corners))


def _integer(body: Body, value: int) -> float | None:
    literal = body.values[value].literal or ""
    return float(literal) if _INTEGER.fullmatch(literal) else _TRUTH.get(literal)


def _strides(graph: Graph, step: Region) -> dict[int | None, float | None]:
    """By a loop's operand: what each trip adds to that carry, if it is a literal."""
    body = graph.bodies[step.body]
    carries = zip(step.carry_slots(), step.carries(body.inputs), body.outputs)
    return {slot: _stride(body, before, after) for slot, before, after in carries}


def _stride(body: Body, before: int, after: int) -> float | None:
    if before == after:
        return 0
    maker = next((op for op in body.ops if after in op.results), None)
    if maker is None or maker.primitive not in ("add", "sub") or before not in maker.operands:
        return None
    left, right = maker.operands
    if maker.primitive == "add":
        return _integer(body, right if left == before else left)
    step = _integer(body, right)
    return step and -step
