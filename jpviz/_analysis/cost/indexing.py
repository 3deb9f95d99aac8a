"""A kernel's index arithmetic, which says where it reads and how often it runs. It is no FLOPs."""

from collections.abc import Iterator

from jpviz._analysis.cost.kernels import is_launch
from jpviz._ir import Body, Graph, Op


def index_arithmetic(graph: Graph) -> set[tuple[int, int]]:
    """The body and index of each such operation, in the kernels and before them."""
    found: set[tuple[int, int]] = set()
    outside = {len(graph.bodies) - 1}
    for number in reversed(range(len(graph.bodies))):
        body = graph.bodies[number]
        if number in outside:
            calls = [op for op in body.ops if op.regions]
            outside.update(r.body for op in calls if not is_launch(op) for r in op.regions)
            if any(map(is_launch, calls)):
                found.update((number, at) for at in _makers_of_tables(body))
        else:
            found.update((number, at) for at, op in enumerate(body.ops) if _is_on_indices(body, op))
    return found


def _is_on_indices(body: Body, op: Op) -> bool:
    types = (body.values[value].type for value in (*op.operands, *op.results))
    return not op.regions and all(type_.is_integral and not type_.shape for type_ in types)


def _makers_of_tables(body: Body) -> Iterator[int]:
    """The operations that start from integers, and lead only to a grid or to its index tables."""
    data = {value for value in body.inputs if not body.values[value].type.is_integral}
    for op in body.ops:
        if not data.isdisjoint(op.operands):
            data.update(v for v in op.results if not body.values[v].type.is_integral)
    indices: set[int] = set()
    used = set(body.outputs)
    for at, op in reversed(list(enumerate(body.ops))):
        if isinstance(count := op.param("index_operands"), int):
            indices.update(v for v in op.operands[:count] if body.values[v].type.is_integral)
            used.update(op.operands[count:])
        elif op.effects or not used.isdisjoint(op.results) or not data.isdisjoint(op.operands):
            used.update(op.operands)
        elif not indices.isdisjoint(op.results):
            indices.update(op.operands)
            yield at
