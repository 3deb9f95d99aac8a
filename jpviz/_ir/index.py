"""The index of a graph: how often a place runs, and in which module, function, pass and statement.

A body is indexed when it is first asked about, and once however often it is called.
"""

import functools
import math
from typing import NamedTuple

from jpviz._ir.cache import per_graph
from jpviz._ir.fingerprints import Fingerprints
from jpviz._ir.graph import Body, Frame, Graph, Op, Phase
from jpviz._ir.places import Path, line_of, ops_along, path_of, shared_of
from jpviz._ir.repetition import running_regions, trips_of


class Scope(NamedTuple):
    """A call of a module or function that encloses an operation."""

    name: str
    class_name: str
    """A module's class; empty for a function."""
    group: int | None
    """None for the function of the whole body."""


class _Scopes(dict[int | None, tuple[Scope, ...]]):
    """The scopes around each group of a body, itself included. Under None are the body's own."""

    def __init__(self, body: Body, is_root: bool) -> None:
        is_named = body.name and (body.origin != "jax" or is_root)
        self[None] = (Scope(body.name, body.class_name, None),) if is_named else ()
        self._groups = body.groups
        self._modules = {(g.name, g.class_name) for g in body.groups if g.kind == "module"}

    def __missing__(self, innermost: int) -> tuple[Scope, ...]:
        pending = [innermost]  # Groups can nest deeper than Python lets us recurse.
        while (parent := self._groups[pending[-1]].parent) is not None and parent not in self:
            pending.append(parent)
        for at in reversed(pending):
            self[at] = self[self._groups[at].parent] + self._own(at)
        return self[innermost]

    def _own(self, at: int) -> tuple[Scope, ...]:
        group = self._groups[at]
        owner = group.name.rpartition(".")[0]
        if (owner, group.class_name) in self._modules:  # Another of its methods: `embed.attend`.
            return (Scope(owner, group.class_name, at),)
        if group.kind == "module":
            return (Scope(group.name, group.class_name or group.name, at),)
        return (Scope(group.name, "", at),) if group.kind == "function" else ()


class Index:
    """Answers where an operation is and how often it runs. Get one from `index_of`."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.fingerprints = Fingerprints(graph)
        self._makers: dict[int, dict[int, int]] = {}
        self._slots: dict[int, dict[int, int]] = {}
        self._positions: dict[int, dict[int, int]] = {}
        self._groups: dict[int, list[int | None]] = {}
        self._scopes: dict[int, _Scopes] = {}
        self._user_frames: dict[int | None, Frame | None] = {None: None}

    def maker(self, body: int, value: int) -> int | None:
        """The index of the operation whose result a value is."""
        if body not in self._makers:
            ops = enumerate(self.graph.bodies[body].ops)
            self._makers[body] = {result: at for at, op in ops for result in op.results}
        return self._makers[body].get(value)

    def slot(self, body: int, value: int) -> int:
        """Which of its operation's results a value is. A jitted step can have thousands."""
        if body not in self._slots:
            many = (op.results for op in self.graph.bodies[body].ops if len(op.results) > 1)
            self._slots[body] = {v: slot for results in many for slot, v in enumerate(results)}
        return self._slots[body].get(value, 0)

    def position(self, body: int, value: int) -> int | None:
        """Which of its body's inputs a value is."""
        if body not in self._positions:
            self._positions[body] = {v: at for at, v in enumerate(self.graph.bodies[body].inputs)}
        return self._positions[body].get(value)

    def path(self, place: str) -> Path | None:
        """An operation's path: for a shared place, its first. None for a leaf or a group."""
        shared = shared_of(place)
        return path_of(place) if shared is None else self.first_path(*shared)

    def first_path(self, body: int, at: int) -> Path:
        """The path to an operation in the first call of its body."""
        return (*self._calls[body][0], at)

    def trips(self, path: Path) -> int:
        """How often the scans round an operation or region run it. Other loops count once."""
        around = ops_along(self.graph, path)[: len(path) // 2]
        return math.prod(_known_trips(op) for _, _, op in around)

    def runs(self, body: int) -> int:
        """How often a body runs on one device: its `trips`, added up over all of its calls."""
        return self._calls[body][1]

    def phase(self, path: Path) -> Phase:
        """The pass of a gradient that an operation is in."""
        phases = (op.phase for _, _, op in reversed(ops_along(self.graph, path)))
        return next(filter(None, phases), "")

    def statement(self, path: Path) -> Frame | None:
        """The innermost line of the user's own code behind an operation, else of a library's."""
        frames = [op.frame for _, _, op in reversed(ops_along(self.graph, path))]
        innermost = next((self.graph.frames[at] for at in frames if at is not None), None)
        return next(filter(None, map(self.user_frame, frames)), innermost)

    def user_frame(self, frame: int | None) -> Frame | None:
        """The first frame that is the user's own, from this one outwards within its body."""
        if frame not in self._user_frames:
            at = frame
            while at is not None and self.graph.frames[at].library:
                at = self.graph.frames[at].caller
            self._user_frames[frame] = None if at is None else self.graph.frames[at]
        return self._user_frames[frame]

    def group(self, body: int, at: int) -> int | None:
        """The innermost group of its own body that holds an operation."""
        if body not in self._groups:
            innermost: list[int | None] = [None] * len(self.graph.bodies[body].ops)
            for number, group in enumerate(self.graph.bodies[body].groups):
                innermost[group.start : group.stop] = [number] * (group.stop - group.start)
            self._groups[body] = innermost
        return self._groups[body][at]

    def groups_around(self, body: int, at: int) -> list[int]:
        """The groups of its own body that hold an operation, outermost first."""
        around, number = [], self.group(body, at)
        while number is not None:
            around.append(number)
            number = self.graph.bodies[body].groups[number].parent
        return around[::-1]

    def scopes(self, body: int, at: int) -> tuple[Scope, ...]:
        """The functions and modules of its own body that hold an operation, outermost first."""
        if body not in self._scopes:
            self._scopes[body] = _Scopes(
                self.graph.bodies[body], body == len(self.graph.bodies) - 1
            )
        return self._scopes[body][self.group(body, at)]

    def modules(self, path: Path) -> tuple[str, ...]:
        """The names of the modules that hold an operation, outermost first."""
        return tuple(scope.name for _, scope in self.scopes_along(path) if scope.class_name)

    def scopes_along(self, path: Path) -> list[tuple[Path, Scope]]:
        """The scopes around an operation, outermost first, each with the path of its region."""
        steps = enumerate(ops_along(self.graph, path))
        return [(path[: 2 * n], scope) for n, (b, at, _) in steps for scope in self.scopes(b, at)]

    @functools.cached_property
    def has_gradient(self) -> bool:
        bodies = self.graph.bodies
        return any(body.zero_gradients or any(op.phase for op in body.ops) for body in bodies)

    @functools.cached_property
    def _calls(self) -> dict[int, tuple[Path, int]]:
        """For each body: the first path that leads into it, and how often it runs."""
        bodies = self.graph.bodies
        calls: dict[int, tuple[Path, int]] = {len(bodies) - 1: ((), 1)}
        for number in reversed(range(len(bodies))):
            path, runs = calls[number]
            for at, op in enumerate(bodies[number].ops):
                running = dict(running_regions(op)) if op.regions else {}
                for slot, region in enumerate(op.regions):
                    first, before = calls.get(region.body) or ((*path, at, slot), 0)
                    added = runs * _known_trips(op) if slot in running else 0
                    calls[region.body] = min(first, (*path, at, slot)), before + added
        return calls


def _known_trips(op: Op) -> int:
    trips = trips_of(op)
    return 1 if trips is None else trips


@per_graph
def index_of(graph: Graph) -> Index:
    return Index(graph)


def source_of(graph: Graph, path: Path) -> str:
    """`file.py:12` for the user's own line behind an operation, else for a library's."""
    return line_of(index_of(graph).statement(path))
