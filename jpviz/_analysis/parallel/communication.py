"""The bytes that each device sends in one call, by place and by mesh axes."""

from collections import Counter, defaultdict
from typing import NamedTuple

from jpviz._analysis.parallel.collectives import written
from jpviz._analysis.totals import Totals
from jpviz._ir import Graph, Path, Type, ops_along, path_of, shared_place
from jpviz._ir.cache import per_graph
from jpviz._ir.compiled import Transfer


class Traffic(NamedTuple):
    by_axes: dict[tuple[str, ...], float]
    is_partial: bool
    """It leaves out a collective whose bytes are unknown."""
    has_open_loop: bool
    """Some of it is in a while loop, which counts once."""

    @property
    def total(self) -> float:
        return sum(self.by_axes.values())


def added_transfers(graph: Graph) -> tuple[Transfer, ...]:
    return () if graph.compiled is None else graph.compiled.transfers


def same_extents(one: Type, other: Type) -> bool:
    """Whether two may be one array. XLA transposes it, and adds and drops dimensions of one."""
    first, second = (Counter(n for n in array.shape if n != 1) for array in (one, other))
    return first == second


@per_graph
def sent_bytes(graph: Graph) -> dict[str, float | None]:
    """Written collectives by shared place, for one run; XLA's by path, for all. None is unknown."""
    amounts = {shared_place(found.body, found.at): found.sent for found in written(graph)}
    for transfer in _counted(graph):
        before = amounts.get(transfer.place, 0)
        is_known = before is not None and transfer.sent_bytes is not None
        amounts[transfer.place] = (before or 0) + transfer.total_bytes if is_known else None
    return amounts


@per_graph
def traffic_of(graph: Graph) -> Traffic:
    own: dict[int, dict[int, float | None]] = defaultdict(dict)
    for found in written(graph):
        own[found.body][found.at] = found.sent
    totals = Totals(graph, own, per_device=True)
    runs, looping = _counted_runs(graph, totals)
    by_axes: dict[tuple[str, ...], float] = defaultdict(int)
    for found in written(graph):
        if found.sent is not None and found.body in runs:
            by_axes[found.axes] += found.sent * runs[found.body]
    is_partial, has_open_loop = bool(totals.total.unknown), not looping.isdisjoint(own)
    for transfer in _counted(graph):
        if transfer.sent_bytes is None:
            is_partial = True
        else:
            by_axes[transfer.axes] += transfer.total_bytes
        around = ops_along(graph, path_of(transfer.place) or ())
        has_open_loop |= any(op.form == "while" for _, _, op in around)
    return Traffic(dict(by_axes), is_partial, has_open_loop)


def _counted_runs(graph: Graph, totals: Totals) -> tuple[dict[int, int], set[int]]:
    """How often each body counts in the totals, and the bodies that are in a while loop."""
    runs, looping = {len(graph.bodies) - 1: 1}, set()
    for body in reversed(range(len(graph.bodies))):
        for op in graph.bodies[body].ops if body in runs else ():
            if op.regions and (times := totals.runs(op)) is not None:
                for inner in (op.regions[slot].body for slot in totals.counted_regions(op)):
                    runs[inner] = runs.get(inner, 0) + runs[body] * times
                    if op.form == "while" or body in looping:
                        looping.add(inner)
    return runs, looping


@per_graph
def _counted(graph: Graph) -> list[Transfer]:
    """XLA's transfers, less those in any but the heaviest branch of a cond."""
    counted = [(transfer, path_of(transfer.place) or ()) for transfer in added_transfers(graph)]
    conds = {
        path[: 2 * depth + 1]
        for _, path in counted
        for depth, (_, _, op) in enumerate(ops_along(graph, path)[:-1])
        if op.form == "cond"
    }
    for cond in sorted(conds, key=len, reverse=True):
        branches: dict[int | None, float] = defaultdict(int)
        for transfer, path in counted:
            branches[_branch(cond, path)] += transfer.total_bytes
        branches.pop(None, None)
        heaviest = max(branches, key=branches.__getitem__, default=None)
        counted = [pair for pair in counted if _branch(cond, pair[1]) in (None, heaviest)]
    return [transfer for transfer, _ in counted]


def _branch(cond: Path, path: Path) -> int | None:
    return path[len(cond)] if len(path) > len(cond) and path[: len(cond)] == cond else None
