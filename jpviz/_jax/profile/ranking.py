"""The ranked tables: by group and by source line."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from jpviz._format import counted, quantity
from jpviz._ir import Graph, Group, Path, Row, Table, call_stack, ops_along, place_of

UNPLACED = "(not placed)"
_MOST_ROWS = 200


@dataclass
class _Entry:
    seconds: float = 0.0
    own: float = 0.0
    costliest: tuple[float, Path] = (0.0, ())

    def add(self, path: Path, seconds: float) -> None:
        self.seconds += seconds
        self.costliest = max(self.costliest, (seconds, path))

    @property
    def place(self) -> str:
        return place_of(self.costliest[1])


def percent(part: float, whole: float) -> str:
    return f"{part / whole if whole else 0:.1%}"


def by_group(graph: Graph, times: Mapping[Path, float], unplaced: float) -> Table:
    """All the calls of a group from one parent are one row, forward and backward together."""
    names = _GroupNames(graph)
    entries: dict[tuple[str, ...], _Entry] = defaultdict(_Entry)
    for path, seconds in times.items():
        chain = names.around(path)
        for depth in range(1, len(chain) + 1):
            entries[chain[:depth]].add(path, seconds)
        entries[chain].own += seconds
        if not chain:
            entries[chain].add(path, seconds)
    whole = sum(times.values()) + unplaced

    def row(name: str, seconds: float, own: float, place: str = "") -> Row:
        return Row(
            (name, quantity(seconds, "s"), percent(seconds, whole), quantity(own, "s")), place
        )

    ranked = sorted(entries.items(), key=lambda pair: (-pair[1].seconds, len(pair[0])))
    rows = [
        row(_label(chain) or f"({graph.name} itself)", entry.seconds, entry.own, entry.place)
        for chain, entry in ranked[:_MOST_ROWS]
    ]
    if rest := ranked[_MOST_ROWS:]:
        own = sum(entry.own for _, entry in rest)
        rows.append(row(f"({counted(len(rest), 'more group')})", own, own))
    rows.append(row(UNPLACED, unplaced, unplaced))
    return Table("Time by group", ("Group", "Time", "Share", "Own time"), tuple(rows))


def by_line(graph: Graph, times: Mapping[Path, float], unplaced: float) -> Table:
    """The user's own innermost line, so that a library's time goes to the line that calls it."""
    entries: dict[tuple[str, str], _Entry] = defaultdict(_Entry)
    for path, seconds in times.items():
        stack = call_stack(graph, path)
        frame = next((frame for frame in stack if not frame.library), stack[0] if stack else None)
        key = (f"{frame.file}:{frame.line}", frame.function) if frame else ("(no source)", "")
        entries[key].add(path, seconds)
    return _ranked("Time by source line", ("Line", "Function"), "line", entries.items(), unplaced)


def by_kernel(kernels: Iterable[tuple[str, str, Path, float]], unplaced: float) -> Table:
    """From each placed kernel's name, operations in words, main operation and seconds."""
    entries = [
        ((name, words), _Entry(seconds, costliest=(seconds, path)))
        for name, words, path, seconds in kernels
    ]
    return _ranked("Time by kernel", ("Kernel", "Operations"), "kernel", entries, unplaced)


def _ranked(
    title: str,
    columns: tuple[str, str],
    noun: str,
    entries: Iterable[tuple[tuple[str, str], _Entry]],
    unplaced: float,
) -> Table:
    ranked = sorted(entries, key=lambda pair: -pair[1].seconds)
    figures = [(key, entry.seconds, entry.place) for key, entry in ranked[:_MOST_ROWS]]
    if rest := ranked[_MOST_ROWS:]:
        label = f"({counted(len(rest), f'more {noun}')})"
        figures.append(((label, ""), sum(entry.seconds for _, entry in rest), ""))
    figures.append(((UNPLACED, ""), unplaced, ""))
    whole = sum(seconds for _, seconds, _ in figures)
    rows = (
        Row((*key, quantity(seconds, "s"), percent(seconds, whole)), place)
        for key, seconds, place in figures
    )
    return Table(title, (*columns, "Time", "Share"), tuple(rows))


class _GroupNames:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._groups: dict[int, list[tuple[Group, ...]]] = {}

    def around(self, path: Path) -> tuple[str, ...]:
        """The functions, modules and scopes that hold an operation, outermost first."""
        graph = self._graph
        chain: list[str] = []
        in_library = False
        for number, index, _ in ops_along(graph, path):
            body = graph.bodies[number]
            groups = self._in_body(number)[index]
            if body.origin != "jax" and body.name not in ("", "_fun"):  # `_fun` is pmap's wrapper.
                own = Group(body.name, "function", 0, 0, library=body.origin == "library")
                groups = (own, *groups)
            for group in groups:
                name = group.name
                is_library = group.library and group.kind == "function"
                is_library |= in_library and group.kind == "scope"
                # A library's function is one row, with none for its helpers. A jitted function
                # has its name on both sides of its border.
                if not (is_library and in_library) and name != (chain or [graph.name])[-1]:
                    chain.append(name)
                in_library = is_library
        return tuple(chain)

    def _in_body(self, number: int) -> list[tuple[Group, ...]]:
        if number not in self._groups:
            body = self._graph.bodies[number]
            chains: list[tuple[Group, ...]] = [()] * len(body.ops)
            for group in body.groups:
                if group.kind != "primitive" and group.start < group.stop:
                    chain = (*chains[group.start], group)
                    chains[group.start : group.stop] = [chain] * (group.stop - group.start)
            self._groups[number] = chains
        return self._groups[number]


def _label(chain: tuple[str, ...]) -> str:
    """`blocks[0].conv` already says that it is in `blocks[0]`."""
    following = [*chain[1:], ""]
    return "/".join(
        name
        for name, inner in zip(chain, following)
        if not inner.startswith((f"{name}.", f"{name}["))
    )
