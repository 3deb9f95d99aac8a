"""A cost added up through calls, branches and loops, once for each body."""

import math
from collections.abc import Callable
from typing import NamedTuple

from jpviz._analysis.liveness import Needs, needed_ops, running_regions
from jpviz._analysis.per_device import devices_of
from jpviz._ir import Graph, Op

Measure = Callable[[int, Op], int | None]
"""The cost of an operation of the given body, less that of its own bodies."""


class Cost(NamedTuple):
    amount: int
    unknown: int = 0
    """How many operations of unknown cost it leaves out."""


def copies_of(op: Op) -> int | None:
    """The devices or grid points that each run an operation's body."""
    grid = op.param("grid", ()) if op.form == "kernel" else (devices_of(op),)
    known = [extent for extent in grid if isinstance(extent, int)]  # type: ignore[union-attr]
    return math.prod(known) if grid == tuple(known) else None


def trips_of(op: Op) -> int | None:
    length = op.param("length") if op.form == "scan" else 1
    return length if isinstance(length, int) else None


class Tally:
    """An operation counts in all the calls of its body if any of them needs it."""

    def __init__(
        self, graph: Graph, uses: list[Needs], measure: Measure, one_device: bool = False
    ) -> None:
        self._graph = graph
        self._one_device = one_device
        needed = needed_ops(uses)
        self.ops: dict[int, dict[int, Cost]] = {}
        """By body, callees first, then by index: the cost in one run of that body."""
        self._bodies: dict[int, Cost] = {}
        for body in reversed(needed):
            ops = graph.bodies[body].ops
            costs = self.ops[body] = {at: self._cost(body, ops[at], measure) for at in needed[body]}
            self._bodies[body] = _sum(list(costs.values()))
        self.total = self._bodies[uses[0].body]

    def _cost(self, body: int, op: Op, measure: Measure) -> Cost:
        if op.form in ("", "opaque"):
            amount = measure(body, op)
            return Cost(0, 1) if amount is None else Cost(amount)
        runs = self.runs_of(op)
        inside = _sum([self._bodies[body] for body in self.counted(op)])
        if runs is None:
            return Cost(0, int(any(inside)))
        if op.form == "cond":  # The dearest branch may be the one whose cost is not known.
            return Cost(inside.amount, max(self._bodies[r.body].unknown for r in op.regions))
        return Cost(runs * inside.amount, inside.unknown if runs else 0)

    def runs_of(self, op: Op) -> int | None:
        trips = trips_of(op)
        copies = 1 if self._one_device and op.form == "mapped" else copies_of(op)
        return None if trips is None or copies is None else trips * copies

    def counted(self, op: Op) -> list[int]:
        """The bodies whose cost makes up an operation's."""
        bodies = [region.body for _, region in running_regions(op)]
        return [max(bodies, key=self._bodies.__getitem__)] if op.form == "cond" else bodies


def _sum(costs: list[Cost]) -> Cost:
    return Cost(sum(cost.amount for cost in costs), sum(cost.unknown for cost in costs))
