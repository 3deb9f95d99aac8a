"""The one roll-up: numbers keyed by place, summed by group, module, function, line or primitive.

An amount at a shared place (`b7.12`) is for one run of that operation, and is multiplied as in
`Totals`. One at a path (`3.0.12`) is for all its runs together, leaves out what its bodies hold,
and is only added. One at any other place (`in0`, or none) is part of the total alone.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping

from jpviz._analysis.totals import Total, Totals, added
from jpviz._format import quantity
from jpviz._ir import Graph, Overlay, Path, Row, Table
from jpviz._ir.index import index_of
from jpviz._ir.places import path_of, place_of, shared_of, shared_place
from jpviz._ir.repetition import copies_of, running_regions
from jpviz._report.breakdown import By, Entry, breakdown_of

MOST_ROWS = 20


class Rollup:
    def __init__(
        self, graph: Graph, amounts: Mapping[str, float | None], per_device: bool = False
    ) -> None:
        """With `per_device`, a body that is mapped over devices counts once."""
        self._graph = graph
        self._paths: dict[Path, Total] = {}
        shared: dict[int, dict[int, float | None]] = defaultdict(dict)
        elsewhere = []
        for place, amount in amounts.items():
            total = Total(0, 1) if amount is None else Total(amount)
            if (found := shared_of(place)) is not None:
                shared[found[0]][found[1]] = amount
            elif path := path_of(place):
                self._paths[path] = total
            else:
                elsewhere.append(total)
        self.unplaced = added(elsewhere)
        self.totals = Totals(graph, shared, per_device)
        self._entries: dict[By, dict[str, Entry]] = {}

    @classmethod
    def of_totals(cls, graph: Graph, totals: Totals) -> "Rollup":
        """For amounts at shared places that an analysis has added up already."""
        rollup = cls(graph, {})
        rollup.totals = totals
        return rollup

    @property
    def total(self) -> Total:
        return added([self.totals.total, *self._paths.values(), self.unplaced])

    def by(self, by: By) -> dict[str, Entry]:
        """By name, in the program's order. A module or function includes what it calls."""
        if by not in self._entries:
            self._entries[by] = breakdown_of(self._graph, by).entries(self.totals, self._paths)
        return self._entries[by]

    def table(self, by: By, unit: str) -> Table:
        """The largest entries, with their shares of the total."""
        entries = sorted(self.by(by).items(), key=lambda pair: -pair[1].amount)[:MOST_ROWS]
        total = self.total.amount
        rows = tuple(
            Row((name, quantity(e.amount, unit), f"{e.amount / total:.1%}"), place_of(e.path))
            for name, e in entries
            if e.amount and total
        )
        title = "By source line" if by == "line" else f"By {by}"
        return Table(title, (by.capitalize(), "Amount", "Share"), rows)

    def onto(self, overlay: Overlay) -> Overlay:
        """The overlay with each operation's amount, bodies included, which views add by group."""
        per_trip = overlay.per_trip or any(self.totals.ops)
        totals = {
            shared_place(body, at): Total(total.amount * copies, total.unknown)
            for body, copies in self._copies().items()
            for at, total in self.totals.ops[body].items()
        }
        for path, total in self._below.items():
            trips = index_of(self._graph).trips(path) if per_trip else 1
            totals[place_of(path)] = Total(total.amount / (trips or 1), total.unknown)
        return overlay._replace(
            amounts={place: total.amount or None for place, total in totals.items() if any(total)},
            partial=tuple(place for place, total in totals.items() if all(total)),
            unplaced=self.unplaced.amount,
            per_trip=per_trip,
        )

    @functools.cached_property
    def _below(self) -> dict[Path, Total]:
        """For each operation, the amounts at its own path and at those inside it."""
        amounts: dict[Path, float] = defaultdict(int)
        unknown: Counter[Path] = Counter()
        for path, total in self._paths.items():
            for stop in range(1, len(path) + 1, 2):
                amounts[path[:stop]] += total.amount
                unknown[path[:stop]] += total.unknown
        return {path: Total(amount, unknown[path]) for path, amount in amounts.items()}

    def _copies(self) -> dict[int, int]:
        """Views multiply a body's amounts by the scans round it, but not by devices or grids."""
        bodies, totals = self._graph.bodies, self.totals
        copies = {len(bodies) - 1: 1}
        for body in reversed(range(len(bodies))):
            for at in totals.ops[body] if body in copies else ():
                op = bodies[body].ops[at]
                if op.regions and at not in totals.own.get(body, ()):
                    is_repeated = op.form != "mapped" or totals.runs(op) != 1
                    count = copies[body] * ((copies_of(op) or 1) if is_repeated else 1)
                    for _, region in running_regions(op):
                        copies[region.body] = min(count, copies.get(region.body, count))
        return copies
