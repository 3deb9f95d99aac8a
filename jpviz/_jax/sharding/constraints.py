"""A constraint leaves no instruction, so XLA names its transfer after a neighbour. Undo that."""

import math
from collections.abc import Sequence

from jpviz._analysis.parallel.collectives import shard_shape
from jpviz._analysis.parallel.communication import Transfer
from jpviz._ir import Graph, ops_along

_CONSTRAINTS = frozenset({"sharding_constraint", "reshard"})


def at_constraints(graph: Graph, transfers: Sequence[Transfer]) -> list[Transfer]:
    """Move a transfer to the constraint beside it, if it makes the very shard asked for."""
    sizes = dict(graph.mesh)
    touching: dict[tuple[int, int], list[int]] = {}
    for number, body in enumerate(graph.bodies):
        for at, op in enumerate(body.ops):
            if op.primitive in _CONSTRAINTS:
                for value in (op.operands[0], op.results[0]):
                    touching.setdefault((number, value), []).append(at)

    def moved(transfer: Transfer) -> Transfer:
        if transfer.path is None or transfer.kind not in ("all-gather", "all-to-all"):
            return transfer
        number, _, op = ops_along(graph, transfer.path)[-1]
        body = graph.bodies[number]
        near = {at for v in (*op.operands, *op.results) for at in touching.get((number, v), ())}
        fitting = []
        for at in near:
            constraint = body.ops[at]
            before, after = (
                body.values[v].type for v in (constraint.operands[0], constraint.results[0])
            )
            shard = shard_shape(after, sizes)
            if shard is None or after.sharding in (None, before.sharding):
                continue
            # An all-to-all works on an array cut into pieces, so only its size compares.
            is_cut = transfer.kind == "all-to-all" and math.prod(shard) == transfer.array.size
            if is_cut or shard == transfer.array.shape:
                fitting.append(at)
        if len(fitting) != 1 or op.primitive in _CONSTRAINTS:
            return transfer
        return transfer._replace(path=(*transfer.path[:-1], fitting[0]))

    return [moved(transfer) for transfer in transfers]
