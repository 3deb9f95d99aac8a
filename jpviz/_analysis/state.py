"""State: the arguments that come back, updated, among the results."""

import itertools
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from typing import Literal, NamedTuple, TypeAlias

from jpviz._ir import Graph, Op, primitives
from jpviz._ir.cache import per_graph
from jpviz._ir.graph import BACKWARD_PHASES, LEAF_OR_KERNEL_FORMS
from jpviz._ir.index import Index, index_of
from jpviz._ir.repetition import running_regions

Change: TypeAlias = Literal["unchanged", "incremented", "overwritten"]

_MOST_STEPS = 48
_CARRYING = primitives.VIEWS | primitives.PLACEMENTS | {"convert_element_type", "copy"}
_KEEPING_SHAPE = _CARRYING | primitives.ELEMENTWISE
_INCREMENTS = primitives.family("add sub select_n clamp max min")
"""The primitives that can end an update. A result that ends in a product is a step or slope."""
_STATE_NAMES = ("state", "cache", "carry", "buffer")


class Returned(NamedTuple):
    input: int
    change: Change


_Callers = tuple[tuple[int, Op, int], ...]
"""The body, operation and region of each call on the way to a value."""


@per_graph
def returned_inputs(graph: Graph) -> Mapping[int, Returned]:
    """For each output that is an updated input, that input. They agree in type."""
    root, index = graph.root, index_of(graph)
    alike: dict[object, list[int]] = defaultdict(list)
    for at, (leaf, value) in enumerate(zip(graph.inputs, root.inputs)):
        alike[leaf.keys[1:], root.values[value].type[:2]].append(at)
    found: dict[int, Returned] = {}
    for at, (leaf, value) in enumerate(zip(graph.outputs, root.outputs)):
        type_ = root.values[value].type[:2]
        suffixes = (leaf.keys[cut:] for cut in range(1, len(leaf.keys) + 1))
        if choices := next(filter(None, (alike.get((keys, type_)) for keys in suffixes)), None):
            if (origin := _origin(index, value, choices)) is not None:
                found[at] = origin
            elif len(choices) == 1 and graph.inputs[choices[0]].role == "optimizer":
                found[at] = Returned(choices[0], "overwritten")
    return dict(sorted((found | _regrouped(graph, found)).items()))


def _regrouped(graph: Graph, found: Mapping[int, Returned]) -> dict[int, Returned]:
    """Known state that comes back in another kind of container, such as a dict as a tuple."""
    root, index = graph.root, index_of(graph)
    roles = {"state", "optimizer", "parameter"} if index.has_gradient else {"state", "optimizer"}
    taken = {origin.input for origin in found.values()}
    left: dict[object, set[int]] = defaultdict(set)
    for at, leaf in enumerate(graph.inputs):
        if leaf.role in roles and at not in taken:
            left[graph.input_type(at)[:2]].add(at)
    more = {}
    for at, value in enumerate(root.outputs):
        choices = None if at in found else left.get(root.values[value].type[:2])
        if choices and (origin := _origin(index, value, choices)) is not None:
            more[at] = origin
            choices.remove(origin.input)
    return more


def updated_arguments(graph: Graph) -> dict[str, dict[int, int]]:
    """The arguments that are state, by name, each as a map from output to the input it updates."""
    returned: dict[str, dict[int, Returned]] = defaultdict(dict)
    for output, origin in returned_inputs(graph).items():
        returned[graph.inputs[origin.input].keys[0]].setdefault(output, origin)
    leaves: dict[str, list[int]] = defaultdict(list)
    for at, leaf in enumerate(graph.inputs):
        leaves[leaf.keys[0]].append(at)
    return {
        name: {output: origin.input for output, origin in returned[name].items()}
        for name, own in leaves.items()
        if name in returned and _is_state(graph, own, list(returned[name].values()))
    }


def input_bytes(graph: Graph, inputs: Iterable[int]) -> int:
    return sum(graph.input_type(at).nbytes or 0 for at in inputs)


def _is_state(graph: Graph, leaves: list[int], origins: list[Returned]) -> bool:
    """Whether an argument is state. A lone array with something added may be a skip connection."""
    changes = {origin.change for origin in origins}
    returned = input_bytes(graph, {origin.input for origin in origins})
    if changes == {"unchanged"} or 2 * returned <= input_bytes(graph, leaves):
        return False
    first = graph.inputs[leaves[0]]
    if len(leaves) > 1 or first.role or "overwritten" in changes:
        return True
    return index_of(graph).has_gradient or any(word in first.name.lower() for word in _STATE_NAMES)


def _origin(index: Index, output: int, choices: Container[int]) -> Returned | None:
    """The nearest of some inputs that an output is a new value of."""
    bodies = index.graph.bodies
    pending: list[tuple[int, int, Change, _Callers]] = [(len(bodies) - 1, output, "unchanged", ())]
    for body, value, change, callers in itertools.islice(pending, _MOST_STEPS):
        at = index.maker(body, value)
        if at is not None:
            op = bodies[body].ops[at]
            if op.phase in BACKWARD_PHASES:
                continue
            if op.form in LEAF_OR_KERNEL_FORMS:
                values, (operands, change) = bodies[body].values, _renewed(op, change)
                for operand in operands:
                    if values[operand].type.shape == values[value].type.shape:
                        pending.append((body, operand, change, callers))
                continue
            for number, region in running_regions(op):
                if region.title != "test":
                    inner = bodies[region.body].outputs[index.slot(body, value)]
                    pending.append((region.body, inner, change, (*callers, (body, op, number))))
        elif (position := index.position(body, value)) is None:
            continue
        elif callers:
            caller, op, number = callers[-1]
            if (slot := op.regions[number].inputs[position].slot) is not None:
                pending.append((caller, op.operands[slot], change, callers[:-1]))
        elif position in choices:
            return Returned(position, change)
    return None


def _renewed(op: Op, change: Change) -> tuple[tuple[int, ...], Change]:
    """The operands that a result may be a new value of, and the change with this operation."""
    if op.primitive in primitives.UPDATES:
        return op.operands[:1], "overwritten"
    if op.primitive in _INCREMENTS and change == "unchanged":
        return op.operands, "incremented"
    passes_on = op.primitive in (_CARRYING if change == "unchanged" else _KEEPING_SHAPE)
    return op.operands if passes_on else (), change
