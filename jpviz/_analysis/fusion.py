"""Which kernel each operation ended up in, and which operations are in none."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from jpviz._ir import Graph, Path, path_of, place_of, primitives
from jpviz._ir.compiled import Kernel
from jpviz._ir.repetition import running_regions

_FREE = primitives.VIEWS | primitives.PLACEMENTS | primitives.REARRANGEMENTS
"""Operations that only change how a kernel indexes, and so are never reported as removed."""


class Fusion(NamedTuple):
    kernels: list[Kernel]
    """The kernels, in the order of their last operations."""
    kernels_at: dict[str, list[int]]
    """By place: its kernels, as positions in `kernels`. XLA may recompute it in several."""
    removed: list[str]


def fusion_of(graph: Graph) -> Fusion:
    launched = graph.compiled.kernels if graph.compiled else ()
    kernels = sorted(
        (kernel for kernel in launched if kernel.fractions and not kernel.is_inferred),
        # What a loop does for itself comes after its body.
        key=lambda kernel: max((*(path_of(place) or ()), math.inf) for place in kernel.fractions),
    )
    kernels_at = defaultdict(list)
    for at, kernel in enumerate(kernels):
        for place in kernel.fractions:
            kernels_at[place].append(at)
    paths = {path_of(place) or () for place in kernels_at}
    return Fusion(kernels, dict(kernels_at), list(map(place_of, _removed(graph, paths))))


def _removed(graph: Graph, kept: set[Path]) -> Iterator[Path]:
    callers = {path[:stop] for path in kept for stop in range(1, len(path), 2)}
    pending: list[tuple[Path, int]] = [((), len(graph.bodies) - 1)]
    for region, body in pending:
        for at, op in enumerate(graph.bodies[body].ops):
            path = (*region, at)
            if path in kept and path not in callers:
                continue
            if inside := running_regions(op):
                pending += [((*path, slot), inner.body) for slot, inner in inside]
            elif path not in kept and op.primitive not in _FREE:
                yield path
