"""A body as nodes and edges, with the labels by which nodes are recognised in another body."""

import functools
from collections import defaultdict
from collections.abc import Hashable
from typing import Literal

from jpviz._ir import Group
from jpviz._ir.fingerprints import Fingerprints, own_params
from jpviz._ir.index import index_of

LITERAL = -1
"""Stands for a node where an operand is a literal."""

Kind = Literal["op", "result", "input", "const", "output"]
Labels = tuple[int, ...]
"""From the strictest to the loosest. `align.LABEL_COSTS` says what each is made of."""


class Dataflow:
    """Node `i` is operation `i`. Inputs, constants and outputs follow, and then one node for each
    result of an operation that has bodies or several results."""

    def __init__(self, fingerprints: Fingerprints, number: int) -> None:
        self.fingerprints, self.graph = fingerprints, fingerprints.graph
        self.body = body = self.graph.bodies[number]
        self.group_of = functools.partial(index_of(self.graph).group, number)
        self.groups_around = functools.partial(index_of(self.graph).groups_around, number)
        self.kinds: list[Kind] = ["op"] * len(body.ops)
        self.values: list[tuple[int, ...]] = [op.results for op in body.ops]
        """What each node gives; for an output, what it takes."""
        self.predecessors: list[tuple[int, ...]] = [()] * len(body.ops)
        self.source = [LITERAL] * len(body.values)
        """The node that gives each value."""
        self.inputs = [self._add("input", value) for value in body.inputs]
        for value in body.consts:
            self._add("const", value)
        self.results: dict[int, list[int]] = {}
        for at, op in enumerate(body.ops):
            self.predecessors[at] = tuple([self.source[value] for value in op.operands])
            if op.regions or len(op.results) != 1:
                self.results[at] = [self._add("result", value, at) for value in op.results]
            else:
                self.source[op.results[0]] = at
        self.outputs = [self._add("output", value, self.source[value]) for value in body.outputs]
        self.successors: list[list[int]] = [[] for _ in self.kinds]
        for node, predecessors in enumerate(self.predecessors):
            for other in dict.fromkeys(predecessors):
                if other != LITERAL:
                    self.successors[other].append(node)

    def _add(self, kind: Kind, value: int, *predecessors: int) -> int:
        node = len(self.kinds)
        self.kinds.append(kind)
        self.values.append((value,))
        self.predecessors.append(predecessors)
        if kind != "output":
            self.source[value] = node
        return node

    def op_of(self, node: int) -> int | None:
        """The operation that a node is, or is a result of."""
        if node == LITERAL or self.kinds[node] not in ("op", "result"):
            return None
        return node if self.kinds[node] == "op" else self.predecessors[node][0]

    def library_call(self, node: int) -> str:
        """The function of JAX's own that an operation is a part of, if any."""
        group = self.group_of(node) if self.kinds[node] == "op" else None
        if group is None or self.body.groups[group].kind != "primitive":
            return ""
        return self.body.groups[group].name

    def line_text(self, op: int) -> str:
        frame = self.body.ops[op].frame
        return "" if frame is None else self.graph.statement_text(self.graph.frames[frame])


def labels_of(old: Dataflow, new: Dataflow) -> tuple[list[Labels], list[Labels]]:
    old_contexts, new_contexts = _contexts(old, new)
    return _labels(old, old_contexts), _labels(new, new_contexts)


def _labels(flow: Dataflow, contexts: list[int]) -> list[Labels]:
    numbers, body = flow.fingerprints.numbers, flow.body
    labels: list[Labels] = []
    for node, kind in enumerate(flow.kinds):
        values = [body.values[value] for value in flow.values[node]]
        what: Hashable = kind
        details: Hashable = tuple([value.type for value in values])
        context: Hashable = None
        text = ""
        if kind == "op":
            op, home = body.ops[node], flow.group_of(node)
            inner = [flow.graph.bodies[region.body] for region in op.regions]
            # Two of JAX's own functions are different operations, not two versions of one.
            is_named = op.form == "call" and inner[0].origin == "jax"
            what = (op.primitive, inner[0].name) if is_named else op.primitive
            literals = tuple(sorted(filter(None, [body.values[v].literal for v in op.operands])))
            exact = flow.fingerprints.of_regions(op, "exact")
            taken = frozenset([body.values[value].type for value in op.operands])
            details = (details, taken, own_params(op), literals, exact)
            context = (-1 if home is None else contexts[home], op.phase)
            text = flow.line_text(node)
        work, placed = numbers[what, details], numbers[what, context]
        names = tuple([value.name for value in values])
        labels.append(
            (
                numbers[work, placed, text, names],
                numbers[work, placed],
                work,
                placed,
                numbers[what, flow.library_call(node)],
            )
        )
    return labels


def surroundings(flow: Dataflow, labels: list[Labels], reach: int) -> list[Labels]:
    """For each node, a number for the primitives within one step of it, within two, and so on."""
    numbers = flow.fingerprints.numbers
    rings = [[label[-1] for label in labels]]
    for _ in range(reach):
        known = [*rings[-1], LITERAL].__getitem__
        rings.append(
            [
                numbers[own, tuple(map(known, predecessors)), tuple(sorted(map(known, successors)))]
                for own, predecessors, successors in zip(
                    rings[-1], flow.predecessors, flow.successors
                )
            ]
        )
    return list(zip(*rings[1:]))


def _contexts(old: Dataflow, new: Dataflow) -> tuple[list[int], list[int]]:
    """For each group, a number for its path of names. A renamed function keeps its number."""
    sides = (old.body.groups, new.body.groups)
    children: list[dict[int | None, list[int]]] = [defaultdict(list), defaultdict(list)]
    for groups, below in zip(sides, children):
        for number, group in enumerate(groups):
            below[group.parent].append(number)
    contexts = ([0] * len(sides[0]), [0] * len(sides[1]))
    pending = [[children[0][None], children[1][None]]]
    for siblings in pending:
        was, now = ([groups[n] for n in members] for groups, members in zip(sides, siblings))
        gone, come = _names_only_in(was, now), _names_only_in(now, was)
        renamed = dict(zip(gone, come)) if len(gone) == len(come) else {}
        by_name: dict[str, int] = {}
        for side, members in enumerate(siblings):
            for number in members:
                name = sides[side][number].name
                name = renamed.get(name, name)
                if name not in by_name:
                    by_name[name] = len(pending)
                    pending.append([[], []])
                contexts[side][number] = by_name[name]
                pending[by_name[name]][side] += children[side][number]
    return contexts


def _names_only_in(groups: list[Group], others: list[Group]) -> list[str]:
    known = {group.name for group in others}
    names = (g.name for g in groups if g.name not in known and g.kind != "primitive")
    return list(dict.fromkeys(names))
