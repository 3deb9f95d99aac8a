"""Which arrays are written to memory, and which only exist inside a fused kernel.

As XLA does for a GPU, an elementwise operation is computed anew in each kernel that reads it,
unless reading its inputs that many times would move more bytes than storing its result once.
"""

from collections import Counter

from jpviz._analysis.memory.dataflow import Array, Computation, Step
from jpviz._ir import primitives

_MOST_SOURCES = 32
"""The most arrays that one fused kernel reads."""
_MOVES = primitives.in_family("selection", "rearrangement") - {"copy"}


def fuse(computation: Computation) -> None:
    """Keep only the steps that write to memory, each with the stored arrays that it reads."""
    stored = computation.barriers | set(computation.outputs.values())
    readers: Counter[Array] = Counter()
    for step in computation.steps:
        readers.update(set(step.operands))
        if step.kind == "update":
            stored.update(step.targets.values())
        elif step.kind not in ("fusible", "reduction"):
            stored.update(step.operands)

    # For each array that is not stored: the bytes that computing it reads from each source.
    fused: dict[Array, dict[Array, int]] = {}
    # For an array, the sources that each of its elements reads at other positions than its own.
    shifted: dict[Array, frozenset[Array]] = {}
    kernels = []
    for step in computation.steps:
        sources: dict[Array, int] = {}
        for operand in step.operands:
            sources.update(fused.get(operand, {operand: operand.nbytes}))
        moved = frozenset[Array]().union(*(shifted.get(array, ()) for array in step.operands))
        step.operands = list(sources)
        if step.kind == "fusible":
            step.shifted = frozenset(sources) if _moves_elements(step) else moved
            for result in step.results:
                reads = _reads(step, result, sources)
                if result not in stored and _is_cheap_to_repeat(result, reads, readers[result]):
                    fused[result], shifted[result] = reads, step.shifted
            step.results = [result for result in step.results if result not in fused]
        elif _reduces_rows(step):  # A softmax or a norm is one kernel, which reads whole rows.
            shifted.update(dict.fromkeys(step.results, frozenset(sources)))
        if step.results or step.kind != "fusible":
            kernels.append(step)
    computation.steps = kernels


def _reduces_rows(step: Step) -> bool:
    axes = step.op.param("axes") if step.kind == "reduction" and step.op else None
    return any(axes == (len(result.type.shape),) != (0,) for result in step.results)


def _moves_elements(step: Step) -> bool:
    return step.op is not None and step.op.primitive in _MOVES


def _reads(step: Step, result: Array, sources: dict[Array, int]) -> dict[Array, int]:
    if step.op is not None and step.op.primitive in primitives.SELECTIONS:
        return {source: min(nbytes, result.nbytes) for source, nbytes in sources.items()}
    return sources


def _is_cheap_to_repeat(result: Array, reads: dict[Array, int], readers: int) -> bool:
    read = sum(reads.values())
    return len(reads) <= _MOST_SOURCES and readers * read <= read + (readers + 1) * result.nbytes
