"""Large arrays that the compiler gathers, other than weights that are sharded in order to be."""

from collections.abc import Iterator
from typing import NamedTuple

from jpviz._analysis.parallel.communication import added_transfers, same_extents
from jpviz._analysis.state import returned_inputs
from jpviz._ir import Graph, Op, Type, Value, ops_along, path_of, primitives
from jpviz._ir.cache import per_graph
from jpviz._ir.compiled import Transfer
from jpviz._ir.index import index_of

_LARGE = 1 << 20


class Gather(NamedTuple):
    transfer: Transfer
    name: str
    """The array's name, where only one fits."""
    is_weight: bool
    is_whole: bool
    """Every device ends with all of it."""


def unintended_gathers(graph: Graph) -> Iterator[Gather]:
    gathers = [transfer for transfer in added_transfers(graph) if transfer.kind == "all-gather"]
    weights = [transfer for transfer in gathers if _is_weight(graph, transfer)]
    batch_axes = _batch_axes(graph)
    for transfer in gathers:
        if (transfer.array.nbytes or 0) < _LARGE:
            continue
        cause, around = _cause(graph, transfer)
        is_asked_for = cause is None or cause.primitive in primitives.PLACEMENTS or cause.regions
        is_whole = _is_whole(graph, transfer, around)
        undoes_batch = bool(batch_axes.intersection(transfer.axes))
        if is_weight := transfer in weights or _is_gathered_again(graph, transfer, weights):
            # Fully sharded weights are split over the same axes as the batch.
            is_intended = is_asked_for or undoes_batch or not batch_axes or not is_whole
        else:
            is_intended = not is_whole and (is_asked_for or not undoes_batch)
        if not is_intended:
            yield Gather(transfer, _name(graph, transfer, around), is_weight, is_whole)


def _cause(graph: Graph, transfer: Transfer) -> tuple[Op | None, list[Value]]:
    """The operation, with its operands and results, of which the transfer moves one."""
    path = path_of(transfer.place)
    if path is None:
        return None, [graph.root.values[value] for value in graph.root.outputs]
    body, _, op = ops_along(graph, path)[-1]
    return op, [graph.bodies[body].values[value] for value in (*op.operands, *op.results)]


@per_graph
def _inputs(graph: Graph) -> list[tuple[str, Type]]:
    """Each input's role and type. If none has a role, what a train step updates is a parameter."""
    roles = [leaf.role for leaf in graph.inputs]
    if not any(roles) and index_of(graph).has_gradient:
        for returned in returned_inputs(graph).values():
            roles[returned.input] = "parameter"
    return [(role, graph.input_type(at)) for at, role in enumerate(roles)]


def _batch_axes(graph: Graph) -> set[str]:
    """The axes that split the first dimension of an input that is not a model's own."""
    shardings = (array.sharding for role, array in _inputs(graph) if not role)
    return {axis for sharding in shardings if sharding for axis in sharding[0]}


def _is_weight(graph: Graph, transfer: Transfer) -> bool:
    inputs, (cause, around) = _inputs(graph), _cause(graph, transfer)
    weights = [array for role, array in inputs if role == "parameter"]
    if not weights:  # Nothing says which they are, so go by the convention of `x @ w`.
        is_product = cause is not None and cause.primitive in primitives.CONTRACTIONS
        return is_product and any(
            _is_right_operand(graph, at, *around[:2]) for at in transfer.arguments
        )
    if transfer.arguments:
        return all(inputs[at][0] for at in transfer.arguments)
    # With a sharded optimiser, it is the new weights that are gathered.
    return (
        not _phase(graph, transfer)
        and any(same_extents(transfer.array, weight) for weight in weights)
        and index_of(graph).has_gradient
    )


def _is_gathered_again(graph: Graph, transfer: Transfer, weights: list[Transfer]) -> bool:
    """Whether the backward pass is gathering a cast weight that the forward pass saved."""
    return _phase(graph, transfer) == "backward" and any(
        weight.axes == transfer.axes and same_extents(weight.array, transfer.array)
        for weight in weights
    )


def _phase(graph: Graph, transfer: Transfer) -> str:
    return index_of(graph).phase(path_of(transfer.place) or ())


def _is_right_operand(graph: Graph, argument: int, left: Value, right: Value) -> bool:
    """Whether a product's right operand, and not its left, is this input or one layer of it."""
    whole = _inputs(graph)[argument][1]
    layer = whole._replace(shape=whole.shape[1:])
    fits = same_extents(whole, right.type) or same_extents(layer, right.type)
    return fits and left.name != graph.inputs[argument].name


def _is_whole(graph: Graph, transfer: Transfer, around: list[Value]) -> bool:
    """Whether a gather makes the whole array, and does not leave it split among other devices."""
    devices = graph.compiled.devices if graph.compiled else 1
    if transfer.devices == devices:
        return True
    if not any(same_extents(value.type, transfer.array) for value in around):
        return False
    others, gathered = devices // (transfer.devices or devices), transfer.array.size or 1
    shards = (divmod(value.type.size or 0, gathered) for value in around)
    return not any(count > 1 and not rest and others % count == 0 for count, rest in shards)


def _name(graph: Graph, transfer: Transfer, around: list[Value]) -> str:
    names = {value.name for value in around if same_extents(value.type, transfer.array)} - {""}
    if len(transfer.arguments) == 1 and len(names) != 1:
        return graph.inputs[transfer.arguments[0]].name
    return names.pop() if len(names) == 1 else ""
