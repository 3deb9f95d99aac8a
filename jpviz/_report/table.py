"""A program's numbers: by module, function, line or primitive, and in all."""

import typing
from collections.abc import Iterator
from typing import Any, NamedTuple

from jpviz._analysis.cost import live_bytes, live_flops
from jpviz._analysis.parameters import parameters_of
from jpviz._analysis.totals import Total, operation_counts
from jpviz._format import printable, shorten
from jpviz._ir import Graph, Path, call_stack, group_place, ops_along, place_of
from jpviz._ir.cache import per_graph
from jpviz._ir.index import index_of
from jpviz._ir.places import line_of
from jpviz._report import measures
from jpviz._report.breakdown import NO_MODULE, NO_SOURCE, By, Entry, module_path
from jpviz._report.rollup import Rollup

GROUPINGS: tuple[By, ...] = typing.get_args(By)
UNPLACED = "(unplaced)"
UNCOUNTED = "uncounted_operations"

_PASSES = {"forward": "forward", "backward": "backward", "recompute": "recomputed"}
_IN_PASSES = ("flops", "seconds")
_COUNTS = ("operations", "parameters", "flops", "bytes", "communication_bytes")


class Line(NamedTuple):
    """One row of the table."""

    values: dict[str, Any]
    place: str
    partial: frozenset[str]
    """The figures that leave out something unknown."""
    modules: tuple[str, ...]
    """Of a module: the names of those round it, then its own."""


def checked_grouping(by: object) -> By:
    for grouping in GROUPINGS:
        if by == grouping:
            return grouping
    choices = ", ".join(map(repr, GROUPINGS))
    raise ValueError(f"by must be one of {choices}, not {printable(shorten(repr(by), 40))}")


@per_graph
def rollups(graph: Graph) -> dict[str, Rollup]:
    """The roll-up of each column that the program has."""
    parameters = parameters_of(graph)
    placed = {place_of(path): count for path, count in parameters.by_path.items()}
    least = measures.least_time(graph)
    found = {
        "operations": Rollup.of_totals(graph, operation_counts(graph)),
        "parameters": Rollup(graph, {**placed, "": parameters.total - sum(placed.values())}),
        "flops": Rollup.of_totals(graph, live_flops(graph, False)),
        "bytes": Rollup.of_totals(graph, live_bytes(graph, False)),
        "seconds": measures.seconds(graph),
        "communication_bytes": measures.communication(graph),
        "least_seconds": least and least.seconds,
    }
    return {column: rollup for column, rollup in found.items() if rollup is not None}


@per_graph
def lines_of(graph: Graph, by: By) -> list[Line]:
    """Modules as a tree, functions and lines in the program's order, primitives dearest first."""
    entries = {column: rollup.by(by) for column, rollup in rollups(graph).items()}
    firsts: dict[str, Entry] = {}
    for column in entries.values():
        firsts.update({name: entry for name, entry in column.items() if name not in firsts})
    lines = []
    for name in _ordered(by, firsts, entries["flops"]):
        place, source = _located(graph, by, name, firsts[name].path)
        row = {column: found.get(name, Entry(())) for column, found in entries.items()}
        values = {"name": name, "source": source, **_figures(graph, by, name, row)}
        lines.append(Line(values, place, frozenset(_partial(row)), firsts[name].modules))
    unplaced = {column: Entry((), *rollup.unplaced) for column, rollup in rollups(graph).items()}
    if any(entry.amount for entry in unplaced.values()):
        values = {"name": UNPLACED, "source": "", **_figures(graph, by, UNPLACED, unplaced)}
        lines.append(Line(values, "", frozenset(), ()))
    return lines


def totals_of(graph: Graph) -> dict[str, Any]:
    from jpviz._analysis.memory import peak_bytes, peak_bytes_per_device

    flops = live_flops(graph, False).total
    timed, sent = measures.seconds(graph), measures.communication(graph)
    least = measures.least_time(graph)
    known = {
        "peak_bytes_per_device": peak_bytes_per_device(graph),
        "xla_bytes": graph.compiled and graph.compiled.memory and graph.compiled.memory.total_bytes,
        "communication_bytes": sent and _figure("communication_bytes", *sent.total),
        "seconds": timed and timed.total.amount,
        "least_seconds": least and _figure("least_seconds", *least.seconds.total),
        UNCOUNTED: flops.unknown or None,
    }
    return {
        "parameters": parameters_of(graph).total if _has_roles(graph) else None,
        "flops": _figure("flops", *flops),
        "peak_bytes": peak_bytes(graph),
        **{key: figure for key, figure in known.items() if figure is not None},
    }


def _figures(graph: Graph, by: By, name: str, row: dict[str, Entry]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for column, entry in row.items():
        values[column] = _figure(column, entry.amount, entry.unknown)
        for phase in _passes(graph) if column in _IN_PASSES else ():
            values[_in_pass(column, phase)] = _figure(column, *entry.phases.get(phase, Total()))
    if live_flops(graph, False).total.unknown:
        values[UNCOUNTED] = row["flops"].unknown
    if (least := measures.least_time(graph)) is not None:
        best, taken = values["least_seconds"], values.get("seconds")
        values["bound"] = least.bound(by, name) if best else None
        if "seconds" in values:
            values["share_of_peak"] = best / taken if best and taken else None
    if not _has_roles(graph):
        values["parameters"] = None
    return values


def _partial(row: dict[str, Entry]) -> Iterator[str]:
    for column, entry in row.items():
        if entry.unknown:
            yield column
        for phase, total in entry.phases.items():
            if phase and total.unknown:
                yield _in_pass(column, phase)


def _in_pass(column: str, phase: str) -> str:
    return f"{_PASSES[phase]}_{column}"


def _has_roles(graph: Graph) -> bool:
    """Whether it says which inputs are parameters, as a file of format version 1 does not."""
    return graph.call is not None


def _figure(column: str, amount: float, unknown: int) -> float | None:
    if unknown and not amount:
        return None
    return round(amount) if column in _COUNTS else float(amount)


@per_graph
def _passes(graph: Graph) -> list[Any]:
    phases = {op.phase for body in graph.bodies for op in body.ops}
    return [phase for phase in _PASSES if phase in phases]


def _ordered(by: By, firsts: dict[str, Entry], flops: dict[str, Entry]) -> list[str]:
    def branch(name: str) -> tuple[bool, list[tuple[Path, str]]]:
        modules = firsts[name].modules
        lineage = (module_path(modules[: depth + 1]) for depth in range(len(modules)))
        return not modules, [(firsts[outer].path, outer) for outer in lineage]

    if by == "primitive":
        return sorted(firsts, key=lambda name: (-flops.get(name, Entry(())).amount, name))
    return sorted(firsts, key=branch if by == "module" else lambda name: firsts[name].path)


def _located(graph: Graph, by: By, name: str, path: Path) -> tuple[str, str]:
    """A row's place and source. A module or function is at the statement that first calls it."""
    index = index_of(graph)
    if by == "line":
        return place_of(path), "" if name == NO_SOURCE else name
    if by == "module" and name == NO_MODULE:
        return place_of(path), ""
    modules: list[str] = []
    for region, scope in index.scopes_along(path) if by != "primitive" else ():
        modules += [scope.name] if scope.class_name else []
        if name == (module_path(modules) if by == "module" else scope.class_name or scope.name):
            caller = index.statement(region[:-1]) if region else None
            if scope.group is None:
                first = next(iter(call_stack(graph, path)[-1:]), None)
                return place_of(region[:-1] or path[:1]), line_of(caller or first)
            body, _, _ = ops_along(graph, path)[len(region) // 2]
            frame = index.user_frame(graph.bodies[body].groups[scope.group].frame)
            return group_place(region, scope.group), line_of(
                frame or caller or index.statement(path)
            )
    return place_of(path), line_of(index.statement(path))
