"""The largest arrays that a compiled program writes, and those that are mere copies."""

from collections.abc import Iterator, Mapping

from jpviz._analysis.hlo.dataflow import producer, producers, search
from jpviz._analysis.hlo.kernels import Placer
from jpviz._analysis.hlo.schedule import Runs, holds_kernels
from jpviz._analysis.hlo.text import Instruction
from jpviz._ir import Type, place_of
from jpviz._ir.compiled import Buffer
from jpviz._ir.tags import argument_of

_MOST = 200
_IN_PLACE = ("dynamic-update-slice", "scatter")
_COPIES = ("copy", "copy-start")


def buffers_and_copies(
    launches: Mapping[Instruction, Runs], placer: Placer
) -> tuple[tuple[Buffer, ...], tuple[Buffer, ...]]:
    written = [
        (array, maker, runs.times)
        for kernel, runs in launches.items()
        for array, maker in _written(kernel)
        if array.shape != ()
    ]
    written.sort(key=lambda entry: -(entry[0].nbytes or 0))
    largest = [Buffer(array, _place(maker, placer), runs) for array, maker, runs in written[:_MOST]]
    copied = [entry for entry in written if _is_copy(entry[1])]
    copies = [
        Buffer(array, _place(maker, placer), runs, argument_of(_original(maker).op_name))
        for array, maker, runs in copied[:_MOST]
    ]
    return tuple(largest), tuple(copies)


def _written(kernel: Instruction) -> Iterator[tuple[Type, Instruction]]:
    """Each new array that a kernel writes, with the instruction that computes it."""
    if holds_kernels(kernel) or kernel.opcode.endswith(("-start", "-update")):
        return
    maker = producer(kernel)
    # After a library call's result comes its scratch space.
    arrays = kernel.arrays[:1] if maker.target.startswith("__cu") else kernel.arrays
    is_multiple = maker.opcode == "tuple" and len(maker.operands) == len(arrays)
    for at, array in enumerate(arrays):
        source = _beneath_views(maker.operands[at] if is_multiple else maker)
        if source.opcode not in _IN_PLACE and source.opcode != "while":
            yield array, source


def _beneath_views(instruction: Instruction) -> Instruction:
    found = search([producer(instruction)], producers, lambda other: other.opcode == "bitcast")
    return next(found, instruction)


def _is_copy(maker: Instruction) -> bool:
    """Whether it copies a stored array. In a fusion, `copy` may only lay out a result."""
    if maker.opcode not in _COPIES or not maker.operands:
        return False
    source = _beneath_views(maker.operands[0])
    return not maker.computation.is_fused or source.computation is not maker.computation


def _original(copy: Instruction) -> Instruction:
    """What it copies, if that is in the same trip of the same loops."""
    source = _beneath_views(copy.operands[0])
    kernel = copy.computation.caller if copy.computation.is_fused else copy
    return source if kernel and source.computation is kernel.computation else copy


def _place(maker: Instruction, placer: Placer) -> str:
    """A buffer's place. A copy that feeds no operation takes that of its source, or its loop."""
    near = [maker, *(map(_beneath_views, maker.operands) if maker.opcode in _COPIES else ())]
    for instruction in near:
        if instruction.opcode != "parameter" and (
            fractions := placer.kernel(instruction).fractions
        ):
            return max(fractions, key=fractions.__getitem__)
    owner = maker.computation.caller
    while owner is not None and owner.path is None:
        owner = owner.computation.caller
    return place_of(owner.path or ()) if owner else ""
