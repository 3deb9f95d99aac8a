"""A body as XLA sees it: its calls inlined, and each view replaced by the array that it shows."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from jpviz._analysis.liveness import LiveSet, liveness_of
from jpviz._analysis.memory.sizes import Sizes
from jpviz._ir import Body, Graph, Op, Path, Region, Type, primitives
from jpviz._ir.graph import LEAF_OR_KERNEL_FORMS, LOOP_FORMS, Phase

Kind: TypeAlias = Literal["fusible", "reduction", "update", "kernel", "loop", "call"]
"""The first three take in the fusible operations that feed them; the others read from memory."""

_MOST_REPEATED_OPS = 50_000
"""The most operations that inlining a body may add. Past this it stays a call, analysed once."""
_SMALL_PRODUCT, _TINY_PRODUCT, _LEAST_DEPTH, _MOST_PIECES = 128**2, 64**3, 16, 8
"""Elements of the result, multiply-adds, and the limits of a split, as XLA chooses for an H100."""
_VIEWS = primitives.VIEWS | primitives.PLACEMENTS | {"broadcast_in_dim", "transpose"}
"""They are views if the size is unchanged. A transpose is mostly just a choice of layout."""
_FUSIBLE = primitives.in_family("binary", "elementwise", "rearrangement", "selection", "random")
_OTHER_REDUCTIONS = primitives.family(
    "reduce reduce_window reduce_window_sum reduce_window_max reduce_window_min"
)
_SCALED_PRODUCTS = primitives.family("scaled_matmul scaled_matmul_wrapper")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(_FUSIBLE | primitives.family("iota real imag complex empty"), "fusible"),
    **dict.fromkeys(primitives.REDUCTIONS | _OTHER_REDUCTIONS, "reduction"),
    **dict.fromkeys(primitives.UPDATES, "update"),
    "get": "kernel",
}


@dataclass(eq=False, slots=True)
class Array:
    type: Type
    nbytes: int
    name: str
    maker: "Step | None" = None
    """None for an input or a constant."""
    slot: int = 0
    """Which of its maker's results it is."""
    viewed_as: Type | None = None
    """The type under which the user knows it, if that is a transpose's or a reshape's."""


@dataclass(eq=False, slots=True)
class Step:
    """An operation or, after fusion, a kernel that ends with that operation."""

    kind: Kind
    path: Path
    """From the computation's body; empty for a scan's slice of its input."""
    phase: Phase
    operands: list[Array]
    results: list[Array] = field(default_factory=list)
    op: Op | None = None
    targets: dict[Array, Array] = field(default_factory=dict)
    """For an update's result and a loop's carries, the operand that each would overwrite."""
    shifted: frozenset[Array] = frozenset()
    """The operands that it reads at other positions than it writes, and so cannot overwrite."""
    inner: dict[int, LiveSet] = field(default_factory=dict)
    """By region, the bodies that it runs."""
    copies: int = 1
    """How many devices' worth of memory those bodies stand for."""


@dataclass(eq=False, slots=True)
class Computation:
    inputs: list[Array]
    steps: list[Step]
    outputs: dict[int, Array]
    """By position, those that are used and are not literals."""
    barriers: set[Array]
    """The arrays that no fusion may cross, such as what `jax.checkpoint` saves."""
    gathered: dict[Array, Array] = field(default_factory=dict)
    """For a shard, the copy that has been gathered from all devices."""
    masked: dict[tuple[Array, Array | None, bool], Array] = field(default_factory=dict)
    """A ragged product's copies, by operand, group sizes, and whether it is behind a barrier."""


@dataclass(slots=True)
class _Call:
    live: LiveSet
    path: Path
    phase: Phase
    copies: int
    arrays: dict[int, Array]
    pending: Iterator[int]


class Inliner:
    def __init__(self, graph: Graph, sizes: Sizes) -> None:
        self._graph, self._sizes = graph, sizes
        self._is_for_gpu = graph.device is None or graph.device.is_gpu
        self._call_sites = Counter(
            inner.body
            for live in liveness_of(graph).sets
            for regions in live.inner.values()
            for inner in regions.values()
        )

    def computation(self, live: LiveSet, sliced: tuple[int, ...] = ()) -> Computation:
        """A body as steps. `sliced` has the positions of the inputs that a scan slices."""
        body = self._graph.bodies[live.body]
        top = _Call(live, (), "", 1, {}, iter(live.ops))
        found = Computation([self._new(top, value) for value in body.inputs], [], {}, set())
        for position in sliced:
            array = found.inputs[position]
            array.maker = Step("fusible", (), "", [], [array])
            found.steps.append(array.maker)
        stack: list[tuple[_Call, Op | None]] = [(top, None)]
        while stack:
            call, owner = stack[-1]
            for at in call.pending:
                op = self._graph.bodies[call.live.body].ops[at]
                self._gather(call, at, found)
                if (callee := self._entered(call, at, op, found)) is not None:
                    stack.append((callee, op))
                    break
                self._add(call, at, op, found)
            else:
                stack.pop()
                if owner is not None:
                    self._return(call, owner, stack[-1][0])
        used = ((at, top.arrays.get(body.outputs[at])) for at in sorted(live.outputs))
        found.outputs = {at: array for at, array in used if array is not None}
        return found

    def _new(self, call: _Call, value: int, maker: Step | None = None, slot: int = 0) -> Array:
        own = self._graph.bodies[call.live.body].values[value]
        nbytes = call.copies * self._sizes.nbytes(call.live.body, value)
        array = call.arrays[value] = Array(own.type, nbytes, own.name, maker, slot)
        if maker is not None:
            maker.results.append(array)
        return array

    def _gather(self, call: _Call, at: int, found: Computation) -> None:
        """Add a step for each shard that is first gathered here. XLA keeps the copy."""
        for value, nbytes in self._sizes.gathered_for(call.live.body, at):
            if (shard := call.arrays.get(value)) is not None and shard not in found.gathered:
                step = Step("kernel", (*call.path, at), call.phase, [shard])
                name = f"gathered {shard.name}".strip()
                step.results.append(Array(shard.viewed_as or shard.type, nbytes, name, step))
                found.gathered[shard] = step.results[0]
                found.steps.append(step)

    def _entered(self, call: _Call, at: int, op: Op, found: Computation) -> _Call | None:
        if op.form not in ("call", "solve", "mapped"):
            return None
        ((number, live),) = call.live.inner[at].items()
        body = self._graph.bodies[live.body]
        if body.size * (self._call_sites[live.body] - 1) > _MOST_REPEATED_OPS:
            return None
        arrays = {
            value: call.arrays[op.operands[port.slot]]
            for port, value in zip(op.regions[number].inputs, body.inputs)
            if port.slot is not None and value in live.values
            if op.operands[port.slot] in call.arrays
        }
        if op.param("differentiated") and op.param("prevent_cse"):
            found.barriers.update(arrays.values())
        copies = call.copies * self._sizes.copies(op)
        path, phase = (*call.path, at, number), op.phase or call.phase
        return _Call(live, path, phase, copies, arrays, iter(live.ops))

    def _return(self, call: _Call, owner: Op, caller: _Call) -> None:
        outputs = self._graph.bodies[call.live.body].outputs
        values = self._graph.bodies[caller.live.body].values
        for result, value in zip(owner.results, outputs):
            if (array := call.arrays.get(value)) is not None:
                caller.arrays[result] = array
                if array.maker is not None and values[result].name:
                    array.name = values[result].name
                    array.viewed_as = values[result].type

    def _add(self, call: _Call, at: int, op: Op, found: Computation) -> None:
        live, arrays = call.live, call.arrays
        given = [arrays[v] for v in live.operands.get(at, op.operands) if v in arrays]
        if op.primitive == "optimization_barrier":
            found.barriers.update(given)
        if op.primitive in _VIEWS and self._add_views(call, op):
            return
        if found.gathered and _kind(op) == "kernel":
            given = [found.gathered.get(array, array) for array in given]
        step = Step(_kind(op), (*call.path, at), op.phase or call.phase, given, op=op)
        if op.primitive == "ragged_dot_general" and self._is_for_gpu:
            self._add_masked_copies(call, step, op, found)
        found.steps.append(step)
        if step.kind in ("loop", "call"):
            step.inner, step.copies = live.inner[at], call.copies * self._sizes.copies(op)
        if step.kind == "loop":
            self._add_carries(call, step, op, op.regions[-1])
        for slot, result in enumerate(op.results):
            if result in live.values and result not in arrays:
                self._new(call, result, step, slot)
        if op.primitive == "dot_general":
            _add_partial_sums(step, op, self._graph.bodies[live.body])
        if op.primitive in _SCALED_PRODUCTS and self._is_for_gpu:
            _add_scaled_operands(step, [arrays[v] for v in op.operands[:2] if v in arrays])
        if op.primitive == "fft" and given:
            _add_fft_copy(step, op, given[0], self._graph.bodies[live.body])
        if op.primitive == "select_and_scatter_add" and op.operands[0] in arrays:
            _add_window_positions(step, arrays[op.operands[0]])
        if step.kind == "update" and op.operands[0] in arrays:
            step.targets = dict.fromkeys(step.results, arrays[op.operands[0]])

    def _add_masked_copies(self, call: _Call, step: Step, op: Op, found: Computation) -> None:
        """A GPU makes a ragged product dense, with a masked copy of the rows for each group.

        A weight's gradient reads the forward pass's copies, so they stay alive until then.
        """
        numbers: Any = op.param("ragged_dot_dimension_numbers")
        ((contracted, _), (batch, _)), (ragged,), _ = numbers
        groups = self._graph.bodies[call.live.body].values[op.operands[2]].type.shape[-1]
        if ragged in batch or not isinstance(groups, int):
            return

        def made(source: Array, type_: Type, nbytes: int) -> Array:
            maker = Step("fusible", step.path, step.phase, [source])
            maker.results.append(Array(type_, nbytes, "rows masked for each group", maker))
            found.steps.append(maker)
            return maker.results[0]

        for value in op.operands[: 2 if ragged in contracted else 1]:
            if (rows := call.arrays.get(value)) not in step.operands:
                continue
            key = rows, call.arrays.get(op.operands[2]), rows in found.barriers
            if key not in found.masked:
                type_ = rows.type._replace(shape=(groups, *rows.type.shape), sharding=None)
                found.masked[key] = made(rows, type_, groups * rows.nbytes)
            copy = found.masked[key]
            if ragged not in contracted:  # It contracts the groups too, so they are laid out anew.
                copy = made(copy, copy.type, copy.nbytes)
            step.operands[step.operands.index(rows)] = copy

    def _add_views(self, call: _Call, op: Op) -> bool:
        body, nbytes = call.live.body, self._sizes.nbytes
        pairs = [pair for pair in zip(op.operands, op.results) if pair[0] in call.live.values]
        if not all(v in call.arrays and nbytes(body, v) == nbytes(body, r) for v, r in pairs):
            return False
        for operand, result in pairs:
            array = call.arrays[result] = call.arrays[operand]
            view = self._graph.bodies[body].values[result]
            # A backward pass computes a gradient transposed, and then gives it its primal's shape.
            if not array.name and (view.name or (op.phase or call.phase) == "backward"):
                array.name, array.viewed_as = view.name, view.type
        return True

    def _add_carries(self, call: _Call, step: Step, op: Op, region: Region) -> None:
        """Add a loop's carries as arrays: one takes memory even if only the loop reads it."""
        slots = region.carry_slots()
        only_read = {call.arrays.get(v) for slot, v in enumerate(op.operands) if slot not in slots}
        for position, slot in enumerate(slots):
            if slot is not None and position in step.inner[len(op.regions) - 1].outputs:
                carry = self._new(call, op.results[position], step, position)
                first = call.arrays.get(op.operands[slot])
                if first is not None and first not in only_read:
                    step.targets[carry] = first


def _kind(op: Op) -> Kind:
    if op.form in LOOP_FORMS:
        return "loop"
    if op.form in LEAF_OR_KERNEL_FORMS:
        return _KINDS.get(op.primitive, "kernel")
    return "call"


def _add_partial_sums(step: Step, op: Op, body: Body) -> None:
    """Add the partial sums of a small product whose contraction a GPU splits (split-K)."""
    dimensions: Any = op.param("dimension_numbers")
    left, right, result = (body.values[value].type for value in (*op.operands, *op.results))
    if not (left.size and right.size and result.size) or result.size > _SMALL_PRODUCT:
        return
    depth, batch = (math.prod(int(left.shape[a]) for a in axes[0]) for axes in dimensions)
    has_vector = depth * batch in (left.size, right.size)
    pieces = min(depth // _LEAST_DEPTH, _MOST_PIECES)
    if pieces > 1 and result.size * depth > _TINY_PRODUCT and not has_vector:
        type_ = result._replace(shape=(pieces, *result.shape), sharding=None)
        step.results += [
            Array(type_, pieces * a.nbytes, "partial sums", step) for a in step.results
        ]


def _add_scaled_operands(step: Step, operands: list[Array]) -> None:
    """Add each operand in the result's type, and the scales spread out to multiply the larger."""
    if not step.results or not operands:
        return
    wide = step.results[0].type
    for array in (*operands, max(operands, key=lambda array: array.nbytes)):
        type_ = wide._replace(shape=array.type.shape, sharding=None)
        nbytes = array.nbytes * wide.itemsize // array.type.itemsize
        step.results.append(Array(type_, nbytes, "scaled operand", step))


def _add_fft_copy(step: Step, op: Op, operand: Array, body: Body) -> None:
    """Add a copy of the operand, if it must be transposed: cuFFT reads only the last axes.

    A real inverse over several axes is done in two steps, with a transpose between.
    """
    lengths: Any = op.param("fft_lengths")
    type_ = body.values[op.operands[0]].type
    is_moved = type_.shape[-len(lengths) :] != operand.type.shape[-len(lengths) :]
    if is_moved or (op.param("fft_type") == "IRFFT" and len(lengths) > 1):
        step.results.append(Array(type_, operand.nbytes, "transposed for the FFT", step))


def _add_window_positions(step: Step, pooled: Array) -> None:
    """Add the positions of each window's maximum, which the gradient of max pooling stores."""
    rank, itemsize = len(pooled.type.shape), pooled.type.itemsize
    type_ = Type("i32", (rank, *pooled.type.shape), 4)
    step.results.append(
        Array(type_, rank * 4 * pooled.nbytes // itemsize, "window positions", step)
    )
