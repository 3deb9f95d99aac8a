"""The tags by which an equation or an argument is found again in a compiled program."""

import re

from jpviz._ir.graph import Graph
from jpviz._ir.places import Path

_TAG = re.compile(r"(?:branch_(\d+)_fun/(?:[^/]*/)*?)?jpviz(\d+)_(\d+)_")
_ARGUMENT = re.compile(r"inputs\[(\d+)\]")


def tag(body: int, index: int) -> str:
    """The scope that is added to an equation's name stack."""
    return f"jpviz{body}_{index}_"


def argument_of(op_name: str) -> int | None:
    """The position of the input that has this name. What is compiled takes `*inputs`."""
    found = _ARGUMENT.fullmatch(op_name)
    return int(found[1]) if found else None


class TagReader:
    """Reads the path of an equation from the tags in an instruction's `op_name`."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._known: dict[str, Path | None] = {}
        self._callers: dict[int, list[tuple[int, int, int]]] = {}
        for number, body in enumerate(graph.bodies):
            for index, op in enumerate(body.ops):
                for at, region in enumerate(op.regions):
                    self._callers.setdefault(region.body, []).append((number, index, at))

    def path(self, op_name: str) -> Path | None:
        if op_name not in self._known:
            self._known[op_name] = self._read(op_name)
        return self._known[op_name]

    def _read(self, op_name: str) -> Path | None:
        bodies = self._graph.bodies
        path: Path | None = None
        callees: list[int] = []
        for branch, *numbers in _TAG.findall(op_name):
            body, index = map(int, numbers)
            if body >= len(bodies) or index >= len(bodies[body].ops):
                continue
            if path is not None and body in callees:
                is_named = branch and callees[int(branch) :][:1] == [body]
                path += (int(branch) if is_named else callees.index(body), index)
            elif (route := self._only_route(body)) is not None:
                path = (*route, index)
            else:
                continue
            callees = [region.body for region in bodies[body].ops[index].regions]
        return path

    def _only_route(self, body: int) -> Path | None:
        """The path to a body, if it is called from one place only."""
        route: list[int] = []
        while body != len(self._graph.bodies) - 1:
            callers = self._callers.get(body, ())
            if len(callers) != 1:
                return None
            body, index, region = callers[0]
            route += (region, index)
        return tuple(reversed(route))
