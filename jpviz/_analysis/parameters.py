"""Where each of a model's parameters is used. Each has one place, so tied weights count once."""

import bisect
import itertools
from collections.abc import Generator
from typing import NamedTuple

from jpviz._analysis.recursion import solved
from jpviz._ir import Graph, Op, Path, primitives
from jpviz._ir.cache import per_graph
from jpviz._ir.graph import BACKWARD_PHASES, LEAF_FORMS
from jpviz._ir.index import index_of
from jpviz._ir.repetition import running_regions

_PASSING_ON = primitives.in_family("view", "placement") | {
    "convert_element_type", "copy", "transpose", "broadcast_in_dim", "slice", "dynamic_slice",
    "unstack", "split", "get", "all_gather", "all_gather_invariant", "all_gather_reduced",
}  # fmt: skip
"""The primitives whose result is still the parameter."""


class _Use(NamedTuple):
    path: Path
    modules: tuple[str, ...]
    computes: bool
    """Whether the operation does more than pass the parameter on."""
    is_forward: bool


class _Uses(NamedTuple):
    """What a body does with some of its inputs, by their positions."""

    best: dict[int, _Use]
    returned: dict[int, int]
    """By output: the input that it passes on."""
    has_backward: bool


_Question = tuple[int, tuple[int, ...]]


class Parameters:
    """The parameter counts of a program, by the operation that first uses each."""

    def __init__(self, graph: Graph) -> None:
        sizes = {
            at: graph.input_type(at).size or 0
            for at, leaf in enumerate(graph.inputs)
            if leaf.role == "parameter"
        }
        uses = _first_uses(graph, tuple(sizes)) if sizes else {}
        self.total = sum(sizes.values())
        self.first_use = {at: use.path for at, use in uses.items()}
        """By input: the path of the operation that it is counted at."""
        self.by_path: dict[Path, int] = {}
        """The count at each operation, in the program's order. Unused parameters are left out."""
        for at, use in sorted(uses.items(), key=lambda pair: pair[1].path):
            self.by_path[use.path] = self.by_path.get(use.path, 0) + sizes[at]
        self._paths = list(self.by_path)
        self._running = [0, *itertools.accumulate(self.by_path.values())]

    def in_range(self, region: Path, start: int, stop: int) -> int:
        """The count for some operations of the region at a path, and for all that they call."""
        first, last = (bisect.bisect_left(self._paths, (*region, at)) for at in (start, stop))
        return self._running[last] - self._running[first]


@per_graph
def parameters_of(graph: Graph) -> Parameters:
    return Parameters(graph)


def _first_uses(graph: Graph, inputs: tuple[int, ...]) -> dict[int, _Use]:
    index = index_of(graph)

    def solve(question: _Question) -> Generator[_Question, _Uses, _Uses]:
        number, positions = question
        body = graph.bodies[number]
        carried = {body.inputs[position]: position for position in positions}
        best: dict[int, _Use] = {}
        has_backward = False
        for at, op in enumerate(body.ops):
            if op.phase in BACKWARD_PHASES:
                has_backward = True
                continue
            if carried.keys().isdisjoint(op.operands):
                continue
            is_late = has_backward
            if op.form in LEAF_FORMS:
                found = _direct_uses(op, carried)
            else:
                found, has_backward_inside = yield from _inner_uses(op, carried)
                has_backward |= has_backward_inside
            for position, (path, inner, computes, is_forward) in found:
                if is_late and not (is_forward or op.phase):  # The optimizer's.
                    continue
                modules = [scope.name for scope in index.scopes(number, at) if scope.class_name]
                use = _Use((at, *path), (*modules, *inner), computes, is_forward or bool(op.phase))
                if _is_better(use, best.get(position)):
                    best[position] = use
        returned = {at: carried[value] for at, value in enumerate(body.outputs) if value in carried}
        return _Uses(best, returned, has_backward)

    question = (len(graph.bodies) - 1, inputs)
    return solved(question, solve)[question].best


def _direct_uses(op: Op, carried: dict[int, int]) -> list[tuple[int, _Use]]:
    positions = [carried[value] for value in op.operands if value in carried]
    passes_on = op.primitive in _PASSING_ON
    if passes_on and op.primitive in primitives.VIEWS:
        carried.update({r: carried[v] for v, r in zip(op.operands, op.results) if v in carried})
    elif passes_on and op.operands[0] in carried:
        carried.update(dict.fromkeys(op.results, positions[0]))
    return [(position, _Use((), (), not passes_on, False)) for position in positions]


def _inner_uses(
    op: Op, carried: dict[int, int]
) -> Generator[_Question, _Uses, tuple[list[tuple[int, _Use]], bool]]:
    found = []
    has_backward = False
    for slot, region in running_regions(op):
        given = {
            at: carried[op.operands[port.slot]]
            for at, port in enumerate(region.inputs)
            if port.slot is not None and op.operands[port.slot] in carried
        }
        inside = yield region.body, tuple(given)
        has_backward |= inside.has_backward
        found += [(given[at], u._replace(path=(slot, *u.path))) for at, u in inside.best.items()]
        for output, position in inside.returned.items():
            if (result := region.outputs[output].slot) is not None:
                carried[op.results[result]] = given[position]
    return found, has_backward


def _is_better(use: _Use, known: _Use | None) -> bool:
    """Whether to count a parameter at `use`: it is in an inner module, or the first to compute."""
    if known is None:
        return True
    is_inside = use.modules[: len(known.modules)] == known.modules
    if use.computes and not known.computes:  # A cast may be in any module but one inside.
        return is_inside or known.modules[: len(use.modules)] != use.modules
    return is_inside and use.modules != known.modules
