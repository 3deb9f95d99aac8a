"""`unused`: an update, or costly work, whose result the user's own statement discards.

Much dead work is no mistake: `grad` traces a loss that it then drops, a library traces a loop's
body twice, and a caller takes one result of several. There the statement has live work too, or
hands its value on.
"""

import ast
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from jpviz._analysis.findings.lookup import flops_by_op, is_users
from jpviz._analysis.liveness import liveness_of
from jpviz._ir import Frame, Graph, Op, Path, Value, call_stack, primitives
from jpviz._ir.graph import BACKWARD_PHASES
from jpviz._ir.index import index_of

_COSTLY_FLOPS = 2**15
_UPDATING_CALL = re.compile("^$|update|scatter|put|place|fill")


class UnusedWork(NamedTuple):
    path: Path
    statement: Frame
    """The outermost of the user's statements that has no live work."""
    value: Value
    """The result, or the array that an update was to change."""
    flops: int | None
    """None for an update, which is a mistake however little it costs."""


def unused_work(graph: Graph) -> Iterator[UnusedWork]:
    search = _Search(graph)
    for body, live in liveness_of(graph).ops.items():
        if len(live) < len(graph.bodies[body].ops):
            yield from search.in_body(body)


class _Search:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._liveness = graph, liveness_of(graph)
        self._discarding_lines: dict[tuple[int, int | None], Frame | None] = {}

    def in_body(self, number: int) -> Iterator[UnusedWork]:
        body = self._graph.bodies[number]
        chains = self._chains(number)
        known = flops_by_op(self._graph, number) if chains else {}
        for end, (statement, chain) in reversed(chains.items()):
            last = body.ops[end]
            if self._is_update(last):
                path = self._liveness.path(number, end)
                yield UnusedWork(path, statement, body.values[last.operands[0]], None)
                continue
            costs = {at: known.get(at, 0) for at in chain}
            if (flops := sum(costs.values())) >= _COSTLY_FLOPS:
                path = self._liveness.path(number, max(costs, key=costs.__getitem__))
                yield UnusedWork(path, statement, body.values[last.results[0]], flops)

    def _chains(self, number: int) -> dict[int, tuple[Frame, list[int]]]:
        """Each chain of discarded work, by its last operation: its statement and operations."""
        body = self._graph.bodies[number]
        excused = set(body.outputs)
        ends: dict[int, int] = {}
        chains: dict[int, tuple[Frame, list[int]]] = {}
        dead = set(range(len(body.ops))).difference(self._liveness.ops[number])
        for at in sorted(dead, reverse=True):
            op = body.ops[at]
            end = next((ends[value] for value in op.results if value in ends), at)
            is_excused = not excused.isdisjoint(op.results)
            if end == at and not is_excused and (statement := self._discarding_line(number, at)):
                chains[at] = statement, []
            if end in chains and not is_excused:
                ends.update(dict.fromkeys(op.operands, end))
                chains[end][1].append(at)
            else:
                excused.update(op.operands)
        return chains

    def _discarding_line(self, number: int, at: int) -> Frame | None:
        body = self._graph.bodies[number]
        op = body.ops[at]
        if (number, op.frame) not in self._discarding_lines:
            stack = call_stack(self._graph, self._liveness.path(number, at))
            dead = [f for f in stack if not f.library and _key(f) not in self._live_statements]
            is_discarded = bool(dead) and not _passes_value_on(self._graph, dead[-1])
            self._discarding_lines[number, op.frame] = dead[-1] if is_discarded else None
        statement = self._discarding_lines[number, op.frame]
        is_scalar = not any(body.values[value].type.shape for value in op.results)
        may_be_a_loss = statement is not None and is_scalar and index_of(self._graph).has_gradient
        return None if may_be_a_loss or not op.results else statement

    @functools.cached_property
    def _live_statements(self) -> set[tuple[str, int]]:
        """The statements that make a live operation, or call something that does."""
        bodies, frames = self._graph.bodies, self._graph.frames
        found = {
            bodies[body].ops[at].frame for body, ops in self._liveness.ops.items() for at in ops
        }
        for index in reversed(range(len(frames))):
            if index in found:
                found.add(frames[index].caller)
        return {_key(frames[index]) for index in found if index is not None}

    def _is_update(self, op: Op) -> bool:
        """Whether the user's own line writes to part of an array."""
        is_update = op.primitive in primitives.UPDATES and op.phase not in BACKWARD_PHASES
        if op.frame is None or not is_update:
            return False
        # `x.at[i].set(v)` has no plain callee; `segment_sum` scatters into an array of its own.
        callee = self._graph.frames[op.frame].callee
        return is_users(self._graph, op) and _UPDATING_CALL.search(callee) is not None


def _key(frame: Frame) -> tuple[str, int]:
    return frame.file, frame.statement or frame.line


def _passes_value_on(graph: Graph, frame: Frame) -> bool:
    """Whether a statement returns its value, stores it, or names it for a later line to read."""
    if frame.function == "<lambda>":
        return True
    try:
        (statement,) = ast.parse(frame.text).body
    except (SyntaxError, ValueError):  # The source is missing, or is the header of a block.
        return bool(frame.text)
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Yield) or ".append(" in frame.text
    if not isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign):
        return True
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    nodes = [node for target in targets for node in ast.walk(target)]
    if any(isinstance(node, ast.Attribute | ast.Subscript) for node in nodes):
        return True
    names = [node.id for node in nodes if isinstance(node, ast.Name)]
    return all(name.startswith("_") for name in names) or any(
        _is_read_later(graph, frame, name) for name in names if not name.startswith("_")
    )


def _is_read_later(graph: Graph, frame: Frame, name: str) -> bool:
    lines = graph.sources.get(frame.file, {})
    mention = re.compile(rf"(?<![\w.]){re.escape(name)}\b(?!\s*=[^=])")
    rebinding = re.compile(rf"\s*{re.escape(name)}\s*=[^=]")
    indent = _indent(lines.get(_key(frame)[1], ""))
    number = _key(frame)[1] + 1
    while number in lines:
        line = lines[number].partition("#")[0]
        if line.strip() and _indent(line) < indent and re.match(r"\s*(def |class |@)|\w", line):
            break
        if number > frame.line and mention.search(line):
            return True
        if rebinding.match(line) and _indent(line) <= indent:
            break
        number += 1
    return False


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
