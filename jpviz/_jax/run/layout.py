"""Which row of a compiled operation's table holds which value."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from jpviz._ir import Graph, Op, Path
from jpviz._ir.graph import LOOP_FORMS
from jpviz._ir.sites import ValueKey
from jpviz._jax.run.bounds import INDEXING, Component
from jpviz._jax.run.failures import Failures
from jpviz._jax.run.keep.stacking import Kept
from jpviz._jax.run.plans import Plans
from jpviz._jax.run.recording import Recording

RUNS = -1
"""In a key, in place of a value: the row counts the runs of the region."""
TRIPS = -2
"""Likewise, with the path of a while loop: the row summarises its counts of trips."""


def bad_index_key(path: Path, component: int) -> ValueKey:
    """The key of the row for an operation's indices on one axis, with NaN for those in bounds."""
    return path, TRIPS - 1 - component


class RunContext(NamedTuple):
    """What stepped and compiled code share."""

    plans: Plans
    recording: Recording
    failures: Failures
    kept: Kept
    advance: Callable[..., None]


class Row(NamedTuple):
    key: ValueKey
    size: int
    depth: int
    """How many compiled loops are around it."""


class Layout:
    """The rows of one compiled operation's table, given out while it is traced."""

    def __init__(self, context: RunContext, op: Op, path: Path) -> None:
        self.context, self.path = context, path
        self.count, self.depth, self.loops = _extent(context.plans.graph, op)
        self.slots: dict[ValueKey, int] = {}
        self.rows: dict[int, Row] = {}
        self.makers: dict[int, tuple[Path, int]] = {}
        """By slot: the operation, and how many operands its sample has."""
        self.components: dict[ValueKey, Component] = {}
        self.outer_trips: tuple[int, ...] = ()
        """The iterations of the stepped loops around the compiled operation, while it runs."""
        self.reported = 0

    def slot(self, key: ValueKey, size: int, depth: int) -> int:
        slot = self.slots.setdefault(key, len(self.slots))
        self.rows[slot] = Row(key, size, depth)
        return slot

    def advance(self, work: int) -> None:
        self.reported += work
        self.context.advance(work)


def _extent(graph: Graph, op: Op) -> tuple[int, int, int]:
    """How many rows an operation may need, how deep its loops nest, and how many they are."""
    extents: list[tuple[int, int, int]] = []

    def of(ops: Sequence[Op], rows: int) -> tuple[int, int, int]:
        depth = loops = 0
        for each in ops:
            is_loop = each.form in LOOP_FORMS
            inside = [extents[region.body] for region in each.regions]
            rows += is_loop + sum(extent[0] for extent in inside)
            depth = max(depth, is_loop + max((extent[1] for extent in inside), default=0))
            loops += is_loop + sum(extent[2] for extent in inside)
        return rows, depth, loops

    for body in graph.bodies[: max(region.body for region in op.regions) + 1]:
        indexed = (each.operands[0] for each in body.ops if each.primitive in INDEXING)
        axes = sum(len(body.values[array].type.shape) for array in indexed)
        extents.append(of(body.ops, len(body.values) + axes + 1))
    return of([op], 0)
