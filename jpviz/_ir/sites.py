"""Operations and values at one call site, and what a run saw there."""

from collections.abc import Iterator
from typing import TypeAlias

from jpviz._ir.graph import Graph, Op, Value
from jpviz._ir.places import Path, ops_along, place_of
from jpviz._ir.run import RegionRun, Summary

ValueKey: TypeAlias = tuple[Path, int]
"""A value at one call site: the path of its region, and its index in the body."""


def op_at(graph: Graph, path: Path) -> Op:
    return ops_along(graph, path)[-1][2]


def body_at(graph: Graph, region: Path) -> int:
    return op_at(graph, region[:-1]).regions[region[-1]].body if region else len(graph.bodies) - 1


def value_at(graph: Graph, key: ValueKey) -> Value:
    return graph.bodies[body_at(graph, key[0])].values[key[1]]


def all_paths(graph: Graph, region: Path = ()) -> Iterator[Path]:
    """The path of every operation, with every call unfolded, in the program's order."""
    for at, op in enumerate(graph.bodies[body_at(graph, region)].ops):
        yield (*region, at)
        for which in range(len(op.regions)):
            yield from all_paths(graph, (*region, at, which))


def region_run(graph: Graph, region: Path) -> RegionRun:
    found = graph.run.regions.get(place_of(region)) if graph.run else None
    return found or RegionRun(0, {})


def regions_that_ran(graph: Graph, region: Path = ()) -> Iterator[Path]:
    if region_run(graph, region).runs:
        yield region
        for at, op in enumerate(graph.bodies[body_at(graph, region)].ops):
            for which in range(len(op.regions)):
                yield from regions_that_ran(graph, (*region, at, which))


def summary_at(graph: Graph, key: ValueKey) -> Summary:
    """A value's summary; empty for a literal, and for a value that was never made."""
    return region_run(graph, key[0]).values.get(key[1]) or Summary()
