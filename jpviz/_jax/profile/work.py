"""A rough measure of an instruction's work, by which a fused kernel's time is shared out."""

import functools
import math
import re
from collections.abc import Mapping

from jpviz._jax.hlo import Instruction

_SHAPE = re.compile(r"\[([\d,]*)\]")
_TRIPS = re.compile(r'"known_trip_count":\{"n":"(\d+)"')
_VIEWS = ("bitcast", "broadcast", "reshape", "tuple", "get-tuple-element")
"""In a fused kernel these only change how it indexes."""
_READS_ALL = ("reduce", "reduce-window", "sort", "select-and-scatter")
_SLOW = (
    "exponential", "exponential-minus-one", "log", "log-plus-one", "logistic", "tanh", "sine",
    "cosine", "tan", "atan2", "power", "erf", "cbrt",
)  # fmt: skip


def trips(loop: Instruction) -> int | None:
    known = _TRIPS.search(loop.attributes.get("backend_config", ""))
    return int(known[1]) if known else None


def elements_of(instruction: Instruction) -> int:
    return math.prod(_shape(instruction.type))


def work(instruction: Instruction, by_name: Mapping[str, Instruction]) -> float:
    """In units of one element's addition."""
    opcode, elements = instruction.opcode, elements_of(instruction)
    operands = [_shape(by_name[name].type) for name in instruction.operands]
    if opcode in _VIEWS or not operands:
        return float(elements) if opcode == "iota" else 0.0
    if opcode == "dot":
        axes = re.findall(r"\d+", instruction.attributes.get("lhs_contracting_dims", ""))
        return elements * math.prod(operands[0][int(axis)] for axis in axes)
    if opcode == "convolution":
        labels = instruction.attributes["dim_labels"].partition("_")[2].partition("-")[0]
        return elements * math.prod(n for n, label in zip(operands[1], labels) if label != "o")
    if opcode in _READS_ALL:
        return math.prod(operands[0])
    if opcode in ("dynamic-update-slice", "scatter"):  # In place: only the update is written.
        return math.prod(operands[-1 if opcode == "scatter" else 1])
    return elements * (8 if opcode in _SLOW else 1)


@functools.lru_cache(maxsize=1024)
def _shape(type_: str) -> tuple[int, ...]:
    """Of a tuple, its first member's."""
    found = _SHAPE.search(type_)
    return tuple(int(extent) for extent in found[1].split(",") if extent) if found else ()
