"""`unused`: an argument, or a weight in one, that reaches no output."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from jpviz._analysis.dtypes import is_inexact
from jpviz._analysis.liveness import liveness_of
from jpviz._ir import Graph


class UnusedInputs(NamedTuple):
    inputs: list[int]
    """The unused inputs, which all belong to one argument."""
    leaves: int
    """How many arrays that argument has."""


def unused_inputs(graph: Graph) -> Iterator[UnusedInputs]:
    root, leaves, live = graph.root, graph.inputs, liveness_of(graph).root.values
    idle = [at for at, value in enumerate(root.inputs) if value not in live]
    used = (
        {leaf.keys[0] for leaf, value in zip(leaves, root.inputs) if value in live} if idle else ()
    )
    idle = [at for at in idle if _should_be_read(graph, at, leaves[at].keys[0] in used)]
    if not idle:
        return
    read, templates = _read_by_dead_work(graph), _template_shapes(graph)
    arguments: dict[str, list[int]] = {}
    for at in idle:
        if root.inputs[at] not in read and graph.input_type(at).shape not in templates:
            arguments.setdefault(leaves[at].keys[0], []).append(at)
    counts = Counter(leaf.keys[0] for leaf in leaves)
    for name, inputs in arguments.items():
        if name in used or not _is_left_to_a_library(graph, name):
            yield UnusedInputs(inputs, counts[name])


def _should_be_read(graph: Graph, at: int, is_partly_used: bool) -> bool:
    """Whether an unread input is a mistake. Statistics and counters in a state often are not."""
    leaf, type_ = graph.inputs[at], graph.input_type(at)
    if leaf.held or leaf.name.startswith("_") or type_.size == 0:
        return False
    if not is_partly_used:
        return True
    is_field = any(key.startswith(".") for key in leaf.keys)
    is_weight = leaf.role == "parameter" or not (leaf.role or is_field)
    return is_weight and type_.size != 1 and is_inexact(type_.dtype)


def _read_by_dead_work(graph: Graph) -> set[int]:
    """The function's values that any operation reads. That work is reported instead, if at all."""
    read: list[set[int]] = []
    for body in graph.bodies:
        values = set(body.outputs)
        for op in body.ops:
            if op.form != "call":
                values.update(op.operands)
                continue
            inner = op.regions[0].body
            pairs = zip(op.operands, graph.bodies[inner].inputs)
            values.update(outside for outside, inside in pairs if inside in read[inner])
        read.append(values)
    return read[-1]


def _template_shapes(graph: Graph) -> set[object]:
    """The shapes given to `zeros_like` and its kin, which need no more of an input."""
    frames = {at for at, frame in enumerate(graph.frames) if "_like" in frame.callee}
    return {
        body.values[value].type.shape
        for body in (graph.bodies if frames else ())
        for op in body.ops
        if op.frame in frames
        for value in op.results
    }


def _is_left_to_a_library(graph: Graph, name: str) -> bool:
    """Whether a library wrote the function, or is handed the argument and ignores it."""
    mention = re.compile(rf"(?<![\w.]){re.escape(name)}\b(?!=)")
    callers = (graph.frames[f.caller] for f in graph.frames if f.library and f.caller is not None)
    if any(not frame.library and mention.search(frame.expression) for frame in callers):
        return True
    return bool(graph.frames) and all(
        frame.library for frame in graph.frames if frame.caller is None
    )
