"""`both_branches`: `vmap` turned a `cond` or `switch` into a select, so every branch always runs.

JAX then gives branch `i` each operand `x` as `select(index == i, x, stop_gradient(x))`, and picks
the results with `select(index, ...)`. Nothing else makes that pattern.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from jpviz._analysis.findings.lookup import (
    flops_by_op,
    is_users,
    maker_of,
    primitives_in,
    written_bodies,
)
from jpviz._analysis.liveness import liveness_of
from jpviz._ir import Graph, Op, Path
from jpviz._ir.graph import BACKWARD_PHASES
from jpviz._ir.index import index_of

_LEAST_FLOPS = 100_000
_LEAST_FLOPS_PER_ELEMENT = 32
"""The least cost for each element of the results. Cheaper branches cost what the select does."""


class BatchedCond(NamedTuple):
    path: Path
    """The select that picks a result."""
    lanes: int | None
    flops: list[int]
    """The cost of each branch, over all lanes."""
    costliest: Path
    """The costliest operation of the costliest branch."""
    has_loop: bool
    """A branch has a `while` loop, which is counted for one iteration."""


def batched_conds(graph: Graph) -> Iterator[BatchedCond]:
    for number in written_bodies(graph):
        if {"stop_gradient", "select_n", "eq"} <= primitives_in(graph)[number]:
            for index, branches in _guarded_operands(graph, number).items():
                if (found := _if_costly(graph, number, index, branches)) is not None:
                    yield found


def _guarded_operands(graph: Graph, number: int) -> dict[int, dict[int, int]]:
    """By the index of each former cond: the branch that each guarded value is given to."""
    body = graph.bodies[number]
    stopped = {op.results[0]: op.operands[0] for op in body.ops if op.primitive == "stop_gradient"}
    found: dict[int, dict[int, int]] = defaultdict(dict)
    for op in body.ops:
        if op.primitive != "select_n" or stopped.get(op.operands[-2]) != op.operands[-1]:
            continue
        test = maker_of(graph, number, _unbroadcast(graph, number, op.operands[0]))
        if test is not None and test.primitive == "eq" and op.phase not in BACKWARD_PHASES:
            branch = body.values[test.operands[1]].literal or ""
            if branch.isdigit() and is_users(graph, op):
                found[_unbroadcast(graph, number, test.operands[0])][op.results[0]] = int(branch)
    return found


def _unbroadcast(graph: Graph, number: int, value: int) -> int:
    while (maker := maker_of(graph, number, value)) and maker.primitive == "broadcast_in_dim":
        value = maker.operands[0]
    return value


def _if_costly(
    graph: Graph, number: int, index: int, branches: dict[int, int]
) -> BatchedCond | None:
    body, liveness = graph.bodies[number], liveness_of(graph)
    start = index_of(graph).maker(number, min(branches)) or 0
    # By operation, its branch.
    members: dict[int, int] = {}
    picks: list[int] = []
    for at in range(start, len(body.ops)):
        op = body.ops[at]
        if op.primitive == "select_n" and _unbroadcast(graph, number, op.operands[0]) == index:
            picks.append(at)
        elif picks and op.frame != body.ops[picks[0]].frame:
            break
        elif (branch := _branch_of(op, branches)) is not None:
            members[at] = branch
            branches.update(dict.fromkeys(op.results, branch))
    if not picks or not members:
        return None
    known, live = flops_by_op(graph, number), set(liveness.ops[number])
    costs = {at: known[at] for at in members if at in known and at in live}
    flops = [0] * (len(body.ops[picks[0]].operands) - 1)
    for at, cost in costs.items():
        flops[members[at]] += cost
    elements = sum(body.values[body.ops[at].results[0]].type.size or 0 for at in picks)
    has_loop = any(body.ops[at].form == "while" and is_users(graph, body.ops[at]) for at in costs)
    wasted = sum(flops) - min(flops)
    if not has_loop and wasted < max(_LEAST_FLOPS, _LEAST_FLOPS_PER_ELEMENT * elements):
        return None
    costliest = max(costs, key=lambda at: (flops[members[at]], costs[at]))
    lanes = body.values[index].type.size
    return BatchedCond(
        liveness.path(number, picks[0]), lanes, flops, liveness.path(number, costliest), has_loop
    )


def _branch_of(op: Op, branches: dict[int, int]) -> int | None:
    return next((branches[value] for value in op.operands if value in branches), None)
