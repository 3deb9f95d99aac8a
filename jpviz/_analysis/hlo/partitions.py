"""Among how many devices the partitioner divided each operation's work."""

import math
from collections.abc import Iterator
from typing import Any

from jpviz._analysis.hlo.collectives import is_collective
from jpviz._analysis.hlo.dataflow import MOVES
from jpviz._analysis.hlo.equations import types_at
from jpviz._analysis.hlo.origins import origins
from jpviz._analysis.hlo.text import Instruction, Module
from jpviz._analysis.hlo.work import is_product, multiply_adds
from jpviz._ir import Graph, Path, place_of
from jpviz._ir.graph import LEAF_FORMS
from jpviz._ir.primitives import CONTRACTIONS
from jpviz._ir.sites import op_at

_NO_ARITHMETIC = MOVES | {
    "broadcast", "concatenate", "dynamic-slice", "dynamic-update-slice", "fusion", "gather",
    "get-tuple-element", "pad", "slice", "tuple",
}  # fmt: skip


def partitions(graph: Graph, module: Module) -> dict[str, int]:
    """By place: an operation's whole work over that of the largest instruction made from it."""
    if module.devices == 1:
        return {}
    ratios: dict[Path, float] = {}
    for instruction in module.instructions():
        for path, ratio in _ratios(graph, instruction):
            ratios[path] = min(ratio, ratios.get(path, ratio))
    # Padding makes a shard of an uneven split a little larger than its part.
    divisors = [n for n in range(1, module.devices + 1) if module.devices % n == 0]
    return {
        place_of(path): min(divisors, key=lambda n: abs(math.log(n / ratio)))
        for path, ratio in ratios.items()
        if ratio > 0
    }


def _ratios(graph: Graph, instruction: Instruction) -> Iterator[tuple[Path, float]]:
    path, opcode = instruction.path, instruction.opcode
    if is_product(instruction):
        if local := multiply_adds(instruction):
            for product, fraction in origins(graph, instruction).items():
                if op_at(graph, product).primitive == "dot_general":
                    yield product, _multiply_adds(graph, product) / (local * fraction)
        return
    if path is None or not instruction.operands or opcode in _NO_ARITHMETIC:
        return
    op = op_at(graph, path)
    is_exchange = is_collective(instruction) or opcode.endswith("-done")
    if op.form in LEAF_FORMS and op.primitive not in CONTRACTIONS and not is_exchange:
        operands, results = types_at(graph, path)
        whole = max((array.size or 0 for array in operands + results), default=0)
        if local := max(other.size for other in (instruction, *instruction.operands)):
            yield path, whole / local


def _multiply_adds(graph: Graph, path: Path) -> int:
    (left, _), (result,) = types_at(graph, path)
    numbers: Any = op_at(graph, path).param("dimension_numbers")
    return (result.size or 0) * math.prod(int(left.shape[axis]) for axis in numbers[0][0])
