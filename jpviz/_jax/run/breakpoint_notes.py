"""What was kept at each breakpoint, as words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jpviz._format import counted, printable, shorten
from jpviz._ir import Graph, Note, Path, Row, Table, call_stack, place_of, source_of
from jpviz._jax.run.breakpoints import MOST_STOPS, Scope, Stop
from jpviz._jax.run.record import ENTERED, Record

_MOST_LANES = 8
"""In the note of the first lane. Every other lane has its own note as well."""


class Reached(NamedTuple):
    notes: dict[str, Note]
    """By place, one for each vmap lane. The first speaks for them all."""
    callers: Table
    """The variables of the frames further out."""


def reached(graph: Graph, record: Record) -> Iterator[Reached]:
    """vmap copies a breakpoint for each lane, and the copies stand in order in one body."""
    copies: dict[object, list[Path]] = {}
    for path, stops in sorted(record.stops.items()):
        copies.setdefault((path[:-1], stops[0].frames), []).append(path)
    for paths in copies.values():
        lanes = [
            _by_occasion(record.stops[path], f"lane {lane}" * (len(paths) > 1))
            for lane, path in enumerate(paths)
        ]
        notes = {place_of(p): _note(graph, record, p, [lane]) for p, lane in zip(paths, lanes)}
        notes[place_of(paths[0])] = _note(graph, record, paths[0], lanes)
        yield Reached(notes, _callers(graph, paths[0], lanes[:_MOST_LANES]))


def _by_occasion(stops: Sequence[Stop], lane: str) -> dict[str, tuple[Scope, ...]]:
    def occasion(stop: Stop) -> str:
        trips = ".".join(str(trip + 1) for trip in stop.trips)
        device = "" if stop.device is None else f"device {stop.device}"
        return ", ".join(filter(None, (trips and f"iteration {trips}", device, lane)))

    ordered = sorted(stops, key=lambda stop: (stop.trips, stop.device or 0))
    return {occasion(stop): stop.scopes for stop in ordered}


def _note(
    graph: Graph, record: Record, path: Path, lanes: Sequence[dict[str, tuple[Scope, ...]]]
) -> Note:
    first, scopes = next(iter(lanes[0].items()))
    lines = ["Breakpoint"]
    lines += [
        f"{'→' if line == scope.line else ' '} {line} {printable(text)}"
        for scope in scopes[:1]
        for line, text in scope.context
    ]
    for lane in lanes[:_MOST_LANES]:
        for occasion, its_scopes in lane.items():
            said = [f"{v.name}: {v.text}" for scope in its_scopes[:1] for v in scope.variables]
            lines += [f"{occasion}:  {';  '.join(said)}"] if occasion else said
    if len(lanes) > _MOST_LANES:
        lines.append(f"and {counted(len(lanes) - _MOST_LANES, 'more lane')}, each with its node")
    if (runs := record.tallies[path[:-1], ENTERED].runs) > len(lanes[0]):
        lines.append(f"Reached {runs:,} times; the first {MOST_STOPS} on each device are kept.")
    lines.append("Backtrace, innermost first:")
    lines += [f"  {f.function} at {f.file}:{f.line}" for f in call_stack(graph, path)]
    shown = ", ".join(f"{v.name} = {v.value}" for scope in scopes[:1] for v in scope.variables)
    return Note("\n".join(lines), shorten(": ".join(filter(None, (first, shown))), 80))


def _callers(graph: Graph, path: Path, lanes: Sequence[dict[str, tuple[Scope, ...]]]) -> Table:
    rows = [
        Row((occasion, f"{scope.file}:{scope.line}", variable.name, variable.text), place_of(path))
        for lane in lanes
        for occasion, scopes in lane.items()
        for scope in scopes[1:]
        for variable in scope.variables
    ]
    title = f"In the callers of the breakpoint at {source_of(graph, path)}"
    return Table(title, ("when", "frame", "variable", "value"), tuple(rows))
