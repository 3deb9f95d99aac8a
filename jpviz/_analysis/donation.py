"""Which arguments are donated, and which results take their places."""

from collections import defaultdict, deque
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from jpviz._analysis.liveness import liveness_of
from jpviz._ir import Graph, Type
from jpviz._ir.cache import per_graph


class Donations(NamedTuple):
    aliases: Mapping[int, int]
    """For each output that takes the place of a donated input, that input."""
    unusable: Mapping[int, int]
    """For each donated input whose place no result can take, the operation that it is given to."""


@per_graph
def donations_of(graph: Graph) -> Donations:
    """The donations of the outermost `jit`. JAX ignores those of any inside it."""
    root, live = graph.root, liveness_of(graph).root
    positions = {value: at for at, value in enumerate(root.inputs)}
    usable: dict[int, Type] = {}
    unusable: dict[int, int] = {}
    for at in live.inner:
        op = root.ops[at]
        flags = op.param("donated_invars")
        if not isinstance(flags, tuple) or not any(flags):
            continue
        donated = {
            positions[value]: root.values[value].type
            for value, is_donated in zip(op.operands, flags)
            if is_donated and value in positions and value in live.values
        }
        results = {slot: root.values[value].type for slot, value in enumerate(op.results)}
        taken = set(_matched(donated, results).values())
        usable.update((position, donated[position]) for position in sorted(taken))
        unusable.update((position, at) for position in donated if position not in taken)
    outputs = {at: root.values[value].type for at, value in enumerate(root.outputs)}
    return Donations(_matched(usable, outputs) if usable else {}, unusable)


def _matched(donated: Mapping[int, Type], results: Mapping[int, Type]) -> dict[int, int]:
    """Pair donated inputs with results as JAX does: in order by type, then by size."""
    pairs: dict[int, int] = {}
    for key in (_shape_and_dtype, _size):
        taken = set(pairs.values())
        queues: dict[Hashable, deque[int]] = defaultdict(deque)
        for position, type_ in donated.items():
            if position not in taken:
                queues[key(type_)].append(position)
        for at, type_ in results.items():
            if at not in pairs and (queue := queues.get(key(type_))):
                pairs[at] = queue.popleft()
    return pairs


def _shape_and_dtype(type_: Type) -> Hashable:
    return type_.shape, type_.dtype


def _size(type_: Type) -> Hashable:
    return type_.shape if type_.size is None else type_.size, type_.itemsize
