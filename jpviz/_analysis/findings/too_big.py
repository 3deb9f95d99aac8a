"""`too_big`: the program needs more than the device's memory. What would save the most?"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from jpviz._analysis.donation import donations_of
from jpviz._analysis.memory import device_estimate, is_parallel, needed_bytes
from jpviz._analysis.memory.contents import Contents, Peak, Stored
from jpviz._analysis.memory.estimate import Estimate
from jpviz._analysis.per_device import per_device_of
from jpviz._analysis.state import updated_arguments
from jpviz._ir import Graph, ops_along, source_of
from jpviz._ir.index import index_of

_LEAST_SHARE = 0.02
"""The share of the peak that a remedy must save."""


class Saving(NamedTuple):
    action: Literal["donate", "checkpoint", "checkpoint_line", "shard", "shrink"]
    names: tuple[str, ...]
    """The arguments, the module's class or function, the line, or the array."""
    nbytes: int
    """The bytes saved on each device. A donation's is exact; the others are upper bounds."""


class Excess(NamedTuple):
    needed_bytes: int
    peak: Peak
    savings: list[Saving]
    """The remedies, the one that saves most first."""


class _Call(NamedTuple):
    identity: tuple[int, ...]
    trips: int


def excess_memory(graph: Graph, capacity: int) -> Excess | None:
    estimate, needed = device_estimate(graph), needed_bytes(graph)
    if needed <= capacity:
        return None
    contents = Contents(graph, estimate)
    savings = [
        *_by_donating(graph, estimate),
        *_by_checkpointing(graph, contents),
        *_by_sharding(graph, contents.peak),
        *_by_shrinking(graph, contents),
    ]
    worthwhile = (saving for saving in savings if saving.nbytes >= _LEAST_SHARE * estimate.peak)
    return Excess(needed, contents.peak, sorted(worthwhile, key=lambda s: -s.nbytes))


def _by_donating(graph: Graph, estimate: Estimate) -> Iterator[Saving]:
    aliases = dict(donations_of(graph).aliases)
    donated = set(aliases.values())
    names = []
    for name, renewed in updated_arguments(graph).items():
        if donated.isdisjoint(renewed.values()):
            names.append(name)
            aliases = renewed | aliases
    if names:
        peak = Estimate(graph, is_parallel(graph), aliases).peak
        yield Saving("donate", tuple(names), estimate.peak - peak)


def _by_checkpointing(graph: Graph, contents: Contents) -> Iterator[Saving]:
    """The saving from a checkpoint, which keeps only one call's residuals at a time."""
    alive = {array.path for array in contents.peak.arrays}
    functions: dict[str, Counter[_Call]] = defaultdict(Counter)
    lines: dict[str, Counter[_Call]] = defaultdict(Counter)
    for array in contents.residuals():
        if array.path in alive and not array.is_checkpoint:
            outermost = dict(reversed([*_calls_around(graph, array)]))
            for name, call in reversed(outermost.items()):
                functions[name][call] += array.nbytes
            lines[source_of(graph, array.path)][_Call(array.path, 1)] += array.nbytes
    function, line = _most_repeated(functions), _most_repeated(lines)
    if 2 * function[1] >= line[1]:
        yield Saving("checkpoint", (function[0],), function[1])
    else:
        yield Saving("checkpoint_line", (line[0],), line[1])


def _most_repeated(calls: dict[str, Counter[_Call]]) -> tuple[str, int]:
    """The name with the most bytes in calls other than its largest, and those bytes."""
    savings = (
        (name, sizes.total() - max(nbytes // call.trips for call, nbytes in sizes.items()))
        for name, sizes in calls.items()
    )
    return max(savings, key=lambda saving: saving[1], default=("", 0))


def _calls_around(graph: Graph, array: Stored) -> Iterator[tuple[str, _Call]]:
    """The functions and modules that made an array, outermost first, each with its call."""
    index = index_of(graph)
    for depth, (number, at, _) in enumerate(ops_along(graph, array.path)):
        body, region = graph.bodies[number], array.path[: 2 * depth]
        trips = index.trips(region) or 1
        if body.name and body.origin != "jax":
            yield body.class_name or body.name, _Call(region, trips)
        for group in (body.groups[n] for n in index.groups_around(number, at)):
            if group.kind in ("function", "module"):
                call = _Call((*region, group.call or group.start), trips)
                yield group.class_name or group.name, call


def _by_sharding(graph: Graph, peak: Peak) -> Iterator[Saving]:
    """The saving from sharding replicated inputs. With no mesh, two devices are assumed."""
    devices = max(2, per_device_of(graph).devices)
    whole: Counter[str] = Counter()
    for array in peak.arrays:
        if array.input is not None and array.nbytes == array.type.nbytes:
            whole[graph.inputs[array.input].keys[0]] += array.nbytes
    names = tuple(name for name, nbytes in whole.most_common(3) if 10 * nbytes >= whole.total())
    if names:
        yield Saving("shard", names, sum(whole[name] for name in names) * (devices - 1) // devices)


def _by_shrinking(graph: Graph, contents: Contents) -> Iterator[Saving]:
    """The saving from splitting an array that dominates the peak, such as a matrix of all pairs."""
    made = [a for a in contents.peak.arrays if a.category in ("activation", "temporary")]
    largest = max(made, key=lambda array: array.nbytes, default=None)
    if largest is not None and 4 * largest.nbytes >= sum(array.nbytes for array in made):
        text, source = largest.type.text, source_of(graph, largest.path)
        name = (
            f"the {text} at {source}" if source and not largest.name else f"{largest.name} {text}"
        )
        yield Saving("shrink", (name.strip(),), largest.nbytes)
