"""Naming an operation, and finding its source.

A path alternates equation and region indices from the root: `(3, 0, 12)` is equation 12 of the
first body of equation 3. It is the same in every run and under any folding. A place is text:
`3.0.12` for a path, `b7.12` for equation 12 of body 7 wherever that is called, or `in0`, `out0`.
A note can also be on a group: `3.0.g5` is group 5 of the body that `3.0` leads to.
"""

from typing import TypeAlias

from jpviz._ir.graph import Frame, Graph, Op

Path: TypeAlias = tuple[int, ...]


def place_of(path: Path) -> str:
    return ".".join(map(str, path))


def shared_place(body: int, index: int) -> str:
    return f"b{body}.{index}"


def group_place(region: Path, group: int) -> str:
    return ".".join((*map(str, region), f"g{group}"))


def path_of(place: str) -> Path | None:
    """The path that a place names; None for any other kind of place."""
    is_path = place[:1].isdigit() and "g" not in place
    return tuple(map(int, place.split("."))) if is_path else None


def shared_of(place: str) -> tuple[int, int] | None:
    """The body and index of a shared place; None for any other."""
    if not place.startswith("b"):
        return None
    body, _, index = place[1:].partition(".")
    return int(body), int(index)


def ops_along(graph: Graph, path: Path) -> list[tuple[int, int, Op]]:
    """(body, index, operation) for each operation on the way down, the named one last."""
    steps = []
    body = len(graph.bodies) - 1
    for at in range(0, len(path), 2):
        op = graph.bodies[body].ops[path[at]]
        steps.append((body, path[at], op))
        if at + 1 < len(path):
            body = op.regions[path[at + 1]].body
    return steps


def call_stack(graph: Graph, path: Path) -> list[Frame]:
    """The Python frames that made an operation, innermost first."""
    stack = []
    for _, _, op in reversed(ops_along(graph, path)):
        index = op.frame
        while index is not None:
            stack.append(graph.frames[index])
            index = graph.frames[index].caller
    return stack


def line_of(frame: Frame | None) -> str:
    return f"{frame.file}:{frame.line}" if frame else ""
