"""`zero_gradient`: an input reaches the loss only through operations that have no derivative.

Tracing records the inputs for which JAX found no derivative at all. This finds what cut it off.
A `stop_gradient` is meant, and an input that the loss does not read is merely unused.
"""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from jpviz._analysis.dtypes import is_inexact
from jpviz._analysis.findings.lookup import is_builtin
from jpviz._analysis.recursion import solved
from jpviz._ir import Graph, Op, Path, Value, primitives
from jpviz._ir.graph import LEAF_OR_KERNEL_FORMS, LOOP_FORMS
from jpviz._ir.index import index_of
from jpviz._ir.repetition import running_regions

_STEP_FUNCTIONS = primitives.family("floor ceil round sign")
_MOST_ROUNDS = 8
"""The most passes in which a loop's carries are followed into each other."""

_Cut: TypeAlias = tuple[int, int]
"""A body and an operation in it."""
_INTACT: _Cut = (-1, -1)
_Reach: TypeAlias = tuple[tuple[_Cut, int], ...]
"""The inputs that a value depends on, as a bit mask for each operation that cuts them off."""
_Question: TypeAlias = tuple[int, tuple[tuple[int, _Reach], ...]]
"""A body, and what some of its values depend on."""


class CutGradient(NamedTuple):
    path: Path
    """The operation that has no derivative."""
    inputs: list[Value]


def cut_gradients(graph: Graph) -> Iterator[CutGradient]:
    for number, body in enumerate(graph.bodies):
        zeros = [zero for zero in body.zero_gradients if zero.loss is not None]
        if not zeros:
            continue
        bits = {primal: 1 << at for at, primal in enumerate({zero.primal: 0 for zero in zeros})}
        question: _Question = (
            number,
            tuple((primal, ((_INTACT, bit),)) for primal, bit in bits.items()),
        )
        reach = solved(question, lambda asked: _follow(graph, *asked))[question]
        inputs: dict[_Cut, list[Value]] = defaultdict(list)
        for primal, loss in zeros:
            cuts = (cut for cut, mask in reach.get(loss or 0, ()) if mask & bits[primal])
            if (cut := next(cuts, _INTACT)) != _INTACT:
                inputs[cut].append(body.values[primal])
        for cut, values in inputs.items():
            yield CutGradient(index_of(graph).first_path(*cut), values)


def _follow(
    graph: Graph, number: int, given: tuple[tuple[int, _Reach], ...]
) -> Generator[_Question, dict[int, _Reach], dict[int, _Reach]]:
    body, seeds = graph.bodies[number], dict(given)
    reach = dict(seeds)
    for at, op in enumerate(body.ops):
        if reach.keys().isdisjoint(op.operands) or op.primitive == "stop_gradient":
            continue
        operands = [reach.get(value, ()) for value in op.operands]
        if op.form in LEAF_OR_KERNEL_FORMS:
            results = [_joined(operands)] * len(op.results)
        else:
            results = yield from _through(graph, op, operands)
        outer_cuts = {_INTACT} | {cut for operand in operands for cut, _ in operand}
        for value, found in zip(op.results, results):
            is_cut = op.primitive in _STEP_FUNCTIONS or not is_inexact(
                body.values[value].type.dtype
            )
            moved = {_INTACT} if is_cut else set()
            if is_builtin(graph, op):  # The call is the place, not what JAX wrote inside it.
                moved |= {cut for cut, _ in found} - outer_cuts
            own = tuple(((number, at) if cut in moved else cut, mask) for cut, mask in found)
            if found:
                reach[value] = _joined([own, seeds.get(value, ())])
    return reach


def _through(
    graph: Graph, op: Op, operands: list[_Reach]
) -> Generator[_Question, dict[int, _Reach], list[_Reach]]:
    results = [operands[0] if op.form == "cond" else ()] * len(op.results)
    for _ in range(_MOST_ROUNDS if op.form in LOOP_FORMS else 1):
        before = list(operands)
        for _, region in running_regions(op):
            body = graph.bodies[region.body]
            ports = [(p.slot, v) for p, v in zip(region.inputs, body.inputs) if p.slot is not None]
            inside = yield region.body, tuple((v, operands[s]) for s, v in ports if operands[s])
            carries = region.carry_slots()
            for port, value in zip(region.outputs, body.outputs):
                found = inside.get(value, ())
                for slot in range(len(results)) if port.slot is None else [port.slot]:
                    results[slot] = _joined([results[slot], found])
                    if port.role == "carry" and (carry := carries[slot]) is not None:
                        operands[carry] = _joined([operands[carry], found])
        if operands == before:
            break
    return results


def _joined(reaches: Iterable[_Reach]) -> _Reach:
    """Merge dependencies. An intact path wins over a cut, and the first cut over later ones."""
    masks: dict[_Cut, int] = defaultdict(int)
    for reach in reaches:
        for cut, mask in reach:
            masks[cut] |= mask
    joined, taken = [], 0
    for cut, mask in sorted(masks.items()):
        if mask & ~taken:
            joined.append((cut, mask & ~taken))
            taken |= mask
    return tuple(joined)
