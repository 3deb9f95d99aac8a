"""A rough measure of an instruction's work, by which a fused kernel's time is divided."""

import math
import re

from jpviz._analysis.hlo.text import Instruction

_LIBRARY_PRODUCT = re.compile(r"__cublas|__cudnn\$(conv|blockScaledDot)|__onednn\$(matmul|conv)")
_LIBRARY_CONTRACTION = re.compile(r'"lhs_contracting_dimensions":\[(.*?)\]')
_FREE = ("bitcast", "broadcast", "reshape", "tuple", "get-tuple-element")
"""In a fused kernel these only change how it indexes."""
_READS_ALL = ("reduce", "reduce-window", "sort", "select-and-scatter")
_SLOW = (
    "exponential", "exponential-minus-one", "log", "log-plus-one", "logistic", "tanh", "sine",
    "cosine", "tan", "atan2", "power", "erf", "cbrt",
)  # fmt: skip


def is_product(instruction: Instruction) -> bool:
    """A matrix product or a convolution, XLA's own or a library's."""
    is_own = instruction.opcode in ("dot", "convolution", "ragged-dot", "scaled-dot")
    return is_own or bool(_LIBRARY_PRODUCT.match(instruction.target))


def multiply_adds(product: Instruction) -> int | None:
    """A product's multiply-adds; None if the instruction does not say what it contracts."""
    if len(product.operands) < 2:
        return None
    left, right = (operand.array.shape for operand in product.operands[:2])
    if product.opcode == "convolution":
        labels = product.attributes.get("dim_labels", "").partition("_")[2].partition("-")[0]
        return product.size * math.prod(int(n) for n, label in zip(right, labels) if label != "o")
    if listed := _LIBRARY_CONTRACTION.search(product.attributes.get("backend_config", "")):
        axes = [int(axis) for axis in re.findall(r"\d+", listed[1])]
    elif product.opcode == "custom-call":
        return None
    else:
        axes = product.numbers("lhs_contracting_dims")
    return product.size * math.prod(int(n) for axis, n in enumerate(left) if axis in axes)


def work(instruction: Instruction) -> int:
    """An instruction's work, in units of one element's addition."""
    opcode, operands = instruction.opcode, instruction.operands
    if opcode in _FREE or not operands:
        return instruction.size if opcode == "iota" else 0
    if is_product(instruction):
        return multiply_adds(instruction) or instruction.size
    if opcode in _READS_ALL:
        return operands[0].size
    if opcode == "scatter":  # In place: only the update is written.
        return operands[-1].size
    if opcode == "dynamic-update-slice":
        return operands[:2][-1].size
    return instruction.size * (8 if opcode in _SLOW else 1)
