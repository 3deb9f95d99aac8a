"""Indices out of bounds that the program did not ask for."""

import ast
import re
from typing import Literal, NamedTuple

from jpviz._analysis.values.flow import downstream
from jpviz._ir import Frame, Graph, Op, Path, call_stack, path_of, source_of
from jpviz._ir.cache import per_graph
from jpviz._ir.index import index_of
from jpviz._ir.primitives import REARRANGEMENTS, UPDATES, VIEWS
from jpviz._ir.run import BadIndex
from jpviz._ir.sites import ValueKey, body_at, op_at, value_at

_LOOKUPS = re.compile(
    "|take|take_along_axis|put_along_axis|gather|scatter.*|dynamic_.*|segment_.*|bincount"
    "|get|set|add|subtract|multiply|divide|power|min|max|apply"
)
"""The calls whose indices are the user's own. The first, with no name, is a subscript."""
_CHOSEN = re.compile(r"\bfill_value\b|\bmode\s*=(?!\s*(None|\S*promise_in_bounds))", re.IGNORECASE)
_DO_NOT_WRAP = re.compile("gather|scatter.*")


class OutOfBounds(NamedTuple):
    path: Path
    record: BadIndex
    value: int
    """The index as the user gave it."""
    effect: Literal["clamped", "dropped", "filled"]
    array: ValueKey


@per_graph
def out_of_bounds(graph: Graph) -> list[OutOfBounds]:
    """The indices that are probably mistakes, one for each line."""
    found: dict[object, OutOfBounds] = {}
    for record in graph.run.bad_indices if graph.run else ():
        path = path_of(record.place)
        if path and op_at(graph, path).operands and _is_a_mistake(graph, path, record):
            found.setdefault(source_of(graph, path) or path, described(graph, path, record))
    return list(found.values())


def described(graph: Graph, path: Path, record: BadIndex) -> OutOfBounds:
    op, stack = op_at(graph, path), call_stack(graph, path)
    was_wrapped = record.value < 0 and not _DO_NOT_WRAP.fullmatch(
        _called(stack[0]) if stack else ""
    )
    value = record.value - record.extent if was_wrapped else record.value
    array = _named(graph, (path[:-1], op.operands[0]))
    if op.param("mode") != "FILL_OR_DROP":
        is_dropped = op.primitive.startswith("scatter") and op.param("mode") != "CLIP"
        return OutOfBounds(path, record, value, "dropped" if is_dropped else "clamped", array)
    return OutOfBounds(
        path, record, value, "dropped" if op.primitive in UPDATES else "filled", array
    )


def _named(graph: Graph, key: ValueKey) -> ValueKey:
    """The value in its caller's body, if it was handed to one of JAX's own functions."""
    is_ours = graph.bodies[body_at(graph, key[0])].origin != "jax" and value_at(graph, key).name
    if is_ours or not key[0]:
        return key
    owner, position = (
        op_at(graph, key[0][:-1]),
        index_of(graph).position(body_at(graph, key[0]), key[1]),
    )
    slot = None if position is None else owner.regions[key[0][-1]].inputs[position].slot
    return (
        key
        if slot is None or owner.form != "call"
        else _named(graph, (key[0][:-2], owner.operands[slot]))
    )


def _called(frame: Frame) -> str:
    """The last name in what an expression calls: `set` for `x.at[i].set(0)`."""
    try:
        node = ast.parse(frame.expression, mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        return frame.callee.rpartition(".")[2]
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def _is_a_mistake(graph: Graph, path: Path, record: BadIndex) -> bool:
    op, stack = op_at(graph, path), call_stack(graph, path)
    if index_of(graph).phase(path) == "backward" or record.used is False:
        return False
    if record.used is None and _may_be_masked(graph, path, op):
        return False
    if not stack:
        return True
    frame, called = stack[0], _called(stack[0])
    text = frame.expression or graph.statement_text(frame)
    if not _LOOKUPS.fullmatch(called) or _CHOSEN.search(text):
        return False
    if op.param("mode") == "CLIP" and called.startswith(("take", "get", "gather")):
        return False
    if called.startswith(("segment_", "bincount")) and record.value < 0:  # The way to mark padding.
        return False
    # A library's reads, such as an embedding's, take the user's indices. Its writes do not.
    return not frame.library or op.primitive not in UPDATES


def _may_be_masked(graph: Graph, path: Path, op: Op) -> bool:
    """Whether the result goes straight into a select or a product."""

    def only_moves(step: Path) -> bool:
        return op_at(graph, step).primitive in VIEWS | REARRANGEMENTS

    steps = downstream(graph, ((path[:-1], result) for result in op.results), only_moves)
    return any(step and op_at(graph, step).primitive in ("select_n", "mul") for _, step in steps)
