"""What was kept at each breakpoint, in words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jpviz._format import counted, printable, shorten
from jpviz._ir import Graph, Note, Path, Row, Table, call_stack, path_of, place_of, source_of
from jpviz._ir.places import line_of
from jpviz._ir.run import MOST_STOPS, Locals, Stop, Variable
from jpviz._ir.sites import region_run
from jpviz._report.values import words

_MOST_LANES = 8
"""How many lanes the first lane's note lists. Every other lane has its own note as well."""
_Lane = dict[str, tuple[Locals, ...]]
"""The frames of each stop, by when it was."""


class Reached(NamedTuple):
    notes: dict[str, Note]
    """A note for each vmap lane, by place. The first covers them all."""
    callers: Table
    """The variables of the frames further out."""


def reached(graph: Graph) -> Iterator[Reached]:
    """The notes of each breakpoint. vmap makes a copy for each lane, in order in one body."""
    copies: dict[object, dict[Path, list[Stop]]] = {}
    for stop in graph.run.stops if graph.run else ():
        if path := path_of(stop.place):
            copies.setdefault((path[:-1], stop.breakpoint), {}).setdefault(path, []).append(stop)
    for by_path in copies.values():
        paths = list(by_path)
        lanes = [
            {_when(stop, lane if len(paths) > 1 else None): stop.frames for stop in stops}
            for lane, stops in enumerate(by_path.values())
        ]
        notes = {place_of(path): _note(graph, path, [lane]) for path, lane in zip(paths, lanes)}
        notes[place_of(paths[0])] = _note(graph, paths[0], lanes)
        yield Reached(notes, _callers(graph, paths[0], lanes[:_MOST_LANES]))


def _when(stop: Stop, lane: int | None) -> str:
    trips = ".".join(str(trip + 1) for trip in stop.trips) or None
    parts = (("iteration", trips), ("device", stop.device), ("lane", lane))
    return ", ".join(f"{noun} {number}" for noun, number in parts if number is not None)


def _value(variable: Variable) -> str:
    if variable.summary is not None and variable.type is not None:
        return f"({words.in_full(variable.summary, variable.type.dtype)})"
    return printable(variable.text) or "(key or Ref)"


def _variables(frame: Locals) -> list[tuple[str, str]]:
    rows = [
        (printable(one.name), f"{one.type.text} = {_value(one)}" if one.type else _value(one))
        for one in frame.variables
    ]
    return [*rows, ("…", f"{frame.omitted:,} more")] if frame.omitted else rows


def _listing(graph: Graph, path: Path) -> Iterator[str]:
    for frame in call_stack(graph, path)[:1]:
        for line in range(frame.line - 2, frame.line + 3):
            if text := graph.sources.get(frame.file, {}).get(line):
                yield f"{'→' if line == frame.line else ' '} {line} {printable(text)}"


def _note(graph: Graph, path: Path, lanes: Sequence[_Lane]) -> Note:
    lines = ["Breakpoint", *_listing(graph, path)]
    for lane in lanes[:_MOST_LANES]:
        for when, frames in lane.items():
            said = [": ".join(row) for frame in frames[:1] for row in _variables(frame)]
            lines += [f"{when}:  {';  '.join(said)}"] if when else said
    if len(lanes) > _MOST_LANES:
        lines.append(f"and {counted(len(lanes) - _MOST_LANES, 'more lane')}, each with its node")
    if (runs := region_run(graph, path[:-1]).runs) > len(lanes[0]):
        lines.append(f"Reached {runs:,} times; the first {MOST_STOPS} on each device are kept.")
    lines.append("Backtrace, innermost first:")
    lines += [f"  {f.function} at {line_of(f)}" for f in call_stack(graph, path)]
    first, frames = next(iter(lanes[0].items()))
    shown = ", ".join(f"{v.name} = {_value(v)}" for frame in frames[:1] for v in frame.variables)
    return Note("\n".join(lines), shorten(printable(": ".join(filter(None, (first, shown)))), 80))


def _callers(graph: Graph, path: Path, lanes: Sequence[_Lane]) -> Table:
    rows = [
        Row((when, f"{frame.file}:{frame.line}", *variable), place_of(path))
        for lane in lanes
        for when, frames in lane.items()
        for frame in frames[1:]
        for variable in _variables(frame)
    ]
    title = f"In the callers of the breakpoint at {source_of(graph, path)}"
    return Table(title, ("when", "frame", "variable", "value"), tuple(rows))
