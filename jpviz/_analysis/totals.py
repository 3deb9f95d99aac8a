"""Amounts added up through calls, branches and loops, once for each body."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from jpviz._ir import Graph, Op
from jpviz._ir.graph import LEAF_FORMS
from jpviz._ir.repetition import running_regions, runs_of


class Total(NamedTuple):
    amount: float = 0
    unknown: int = 0
    """How many operations of unknown amount it leaves out."""


ByBody: TypeAlias = Mapping[int, Mapping[int, float | Total | None]]
"""By body, then by operation: the amount for one run. None is unknown; a Total may be in part."""


def as_total(amount: float | Total | None) -> Total:
    if isinstance(amount, Total):
        return amount
    return Total(0, 1) if amount is None else Total(amount)


def added(totals: Iterable[Total]) -> Total:
    amount: float = 0
    unknown = 0
    for total in totals:
        amount += total.amount
        unknown += total.unknown
    return Total(amount, unknown)


class Totals:
    """The amount of each operation, of each body and of the whole program.

    A scan counts once for each step, a while loop once, and a cond as its largest branch.

    An amount that is given for an operation with bodies stands for all that is in them.
    """

    def __init__(self, graph: Graph, own: ByBody, per_device: bool = False) -> None:
        self.own = own
        self._graph, self._per_device = graph, per_device
        self.ops: list[dict[int, Total]] = []
        """By body, then by operation: the amount in one run of that body, where there is any."""
        self.bodies: list[Total] = []
        for number, body in enumerate(graph.bodies):
            given = own.get(number, {})
            totals = {at: as_total(amount) for at, amount in given.items() if amount != 0}
            for at, op in enumerate(body.ops):
                if op.regions and at not in given and any(inside := self._inside(op)):
                    totals[at] = inside
            self.ops.append(totals)
            self.bodies.append(added(totals.values()))
        self.total = self.bodies[-1]

    def runs(self, op: Op) -> int | None:
        return runs_of(op, self._per_device)

    def counted_regions(self, op: Op) -> list[int]:
        """The regions whose amounts make up an operation's."""
        slots = [slot for slot, _ in running_regions(op)]
        if op.form == "cond":
            return [max(slots, key=lambda slot: self.bodies[op.regions[slot].body])]
        return slots

    def counted_ops(self) -> Iterator[tuple[int, int]]:
        """The body and index of each operation that has an amount and can run, callers first."""
        graph = self._graph
        reached = {len(graph.bodies) - 1}
        for body in reversed(range(len(graph.bodies))):
            for at in sorted(self.ops[body]) if body in reached else ():
                yield body, at
                op = graph.bodies[body].ops[at]
                if op.regions and at not in self.own.get(body, ()):
                    reached.update(region.body for _, region in running_regions(op))

    def unknown_ops(self) -> Iterator[tuple[int, int]]:
        """Those of `counted_ops` whose own amount, or number of runs, is unknown."""
        for body, at in self.counted_ops():
            if self.ops[body][at].unknown:
                op = self._graph.bodies[body].ops[at]
                if at in self.own.get(body, ()) or self.runs(op) is None:
                    yield body, at

    def _inside(self, op: Op) -> Total:
        inside = added(self.bodies[op.regions[slot].body] for slot in self.counted_regions(op))
        runs = self.runs(op)
        if runs is None:
            return Total(0, int(any(inside)))
        if op.form == "cond":  # The largest branch may be the one whose amount is not known.
            return Total(inside.amount, max(self.bodies[r.body].unknown for r in op.regions))
        return Total(runs * inside.amount, inside.unknown if runs else 0)


class StaticTotals(Totals):
    """Totals of the program as written, with its calls unfolded: every region counts once."""

    def runs(self, op: Op) -> int:
        return 1

    def counted_regions(self, op: Op) -> list[int]:
        return [] if op.form == "opaque" else list(range(len(op.regions)))


def operation_counts(graph: Graph) -> Totals:
    """Counts of operations, which add up to the size of the function's body."""
    own = {
        number: {
            at: 1 + sum(graph.bodies[region.body].size for region in op.regions)
            for at, op in enumerate(body.ops)
            if op.form in LEAF_FORMS
        }
        for number, body in enumerate(graph.bodies)
    }
    return StaticTotals(graph, own)
