"""The collectives in a compiled module, each once, and the cause of each array that they carry."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jpviz._analysis.hlo.dataflow import MOVES, consumers, producer, producers, search
from jpviz._analysis.hlo.equations import product_under_layout
from jpviz._analysis.hlo.origins import Fractions, normalised
from jpviz._analysis.hlo.replica_groups import axes_along, groups_of
from jpviz._analysis.hlo.text import Instruction, Module
from jpviz._analysis.parallel.collectives import written
from jpviz._ir import Graph, Path, Type, ops_along
from jpviz._ir.mesh import Mesh, axes_of, manual_axes
from jpviz._ir.primitives import PRIMITIVES, primitive
from jpviz._ir.sites import op_at

REDUCING = ("all-reduce", "reduce-scatter")
_KINDS = frozenset(entry.collective for entry in PRIMITIVES.values()) - {""}
_SUMS = frozenset({"dot", "reduce", "scatter", "gather", "convolution", "custom-call"})
"""What can leave partial sums. A device gathers the rows that it has, and zeros for the rest."""


class Part(NamedTuple):
    """One array in a collective."""

    operand: Instruction
    held: Type
    """What each device starts with."""
    path: Path | None
    is_written: bool
    """The program spells it out, as in a `psum`."""


class Collective(NamedTuple):
    instruction: Instruction
    kind: str
    axes: tuple[str, ...]
    devices: int | None
    """How many take part in one exchange."""
    parts: tuple[Part, ...] = ()

    @property
    def fractions(self) -> Fractions:
        sizes: Fractions = defaultdict(float)
        for part in self.parts:
            if part.path is not None:
                sizes[part.path] += part.held.nbytes or 0
        return normalised(sizes)


def is_collective(instruction: Instruction) -> bool:
    return instruction.opcode.removesuffix("-start") in _KINDS and bool(instruction.operands)


def collectives(graph: Graph, module: Module, meshes: Sequence[Mesh]) -> list[Collective]:
    found = []
    for instruction in _distinct(list(filter(is_collective, module.instructions()))):
        groups = groups_of(instruction.attributes, module.devices)
        axes = axes_along(groups, meshes, module.devices) if groups else ()
        devices = max(len(set(group)) for group in groups) if groups else None
        collective = Collective(instruction, _kind(instruction), axes, devices)
        found.append(collective._replace(parts=tuple(_parts(graph, collective))))
    return found


def _kind(instruction: Instruction) -> str:
    """The kind of collective. A TPU writes a reduce-scatter as an all-reduce and a slice."""
    kind, computation = instruction.opcode.removesuffix("-start"), instruction.computation
    if kind != "all-reduce" or not computation.is_fused:
        return kind
    is_sliced = {user.opcode for user in instruction.users} == {"dynamic-slice"}
    return "reduce-scatter" if is_sliced or "reduce-scatter" in computation.name else kind


def _distinct(instructions: list[Instruction]) -> list[Instruction]:
    """Each collective once: a TPU repeats an overlapped one in every fusion that it spans."""
    steps: dict[object, list[Instruction]] = defaultdict(list)
    for instruction in instructions:
        caller, attributes = instruction.computation.caller, instruction.attributes
        if caller is not None and _overlap_step(instruction):
            key = (caller.computation, instruction.opcode, instruction.arrays)
            steps[key, attributes.get("channel_id")].append(instruction)
    repeats: set[Instruction] = set()
    for alike in steps.values():
        starts = [step for step in alike if _overlap_step(step) == "AsyncCollectiveStart"]
        repeats.update(set(alike).difference(starts or alike[:1]))
    return [instruction for instruction in instructions if instruction not in repeats]


def _overlap_step(instruction: Instruction) -> str:
    computation = instruction.computation
    if not computation.is_fused:
        return ""
    names = [*(other.target for other in computation.instructions), computation.name]
    return next((name for name in names if name.startswith(("AsyncColl", "async_coll"))), "")


def _parts(graph: Graph, collective: Collective) -> Iterator[Part]:
    """The arrays in a collective. XLA combines several, under the name of one or none."""
    instruction, kind, axes = collective.instruction, collective.kind, collective.axes
    named = _named(instruction)
    is_written = named is not None and _is_written(graph, named, axes)
    operands = _combined(graph, instruction, kind)
    for at, operand in enumerate(operands):
        held = operand.array
        if kind == "all-to-all" and len(instruction.operands) > 1:  # A CPU cuts it up beforehand.
            held = held._replace(shape=(len(instruction.operands), *held.shape))
        path: Path | None
        if named is not None and len(operands) == 1:
            path, is_part_written = named, is_written
        elif kind in REDUCING:
            summed = _summed_by(graph, operand)
            path = summed or _made_by(operand)
            is_manual = _outside_manual(graph, path, axes) != path
            is_unnamed = path is None and _has_written(graph, collective, held)
            is_part_written = is_manual or is_unnamed or (is_written and summed is None)
            path = path or _used_by(instruction, at)
        else:
            near = _used_by(instruction, at) or _made_by(operand)
            path = _outside_manual(graph, near, axes)
            is_part_written = is_written or (not named and _has_written(graph, collective, held))
        if kind in REDUCING and path is not None:
            path = product_under_layout(graph, path) or path
        yield Part(operand, held, path or named, is_part_written)


def _named(instruction: Instruction) -> Path | None:
    """The path in an instruction's name, or in that of the fusion or call that only wraps it."""
    caller = instruction.computation.caller
    is_wrapped = caller is not None and caller.opcode in ("fusion", "async-start")
    return instruction.path or (caller.path if caller and is_wrapped else None)


def _combined(graph: Graph, instruction: Instruction, kind: str) -> list[Instruction]:
    """The arrays that it carries. A GPU flattens and joins those of an all-reduce."""
    if kind not in (*REDUCING, "all-gather"):  # Any other operands are pieces or offsets.
        return instruction.operands[:1]
    arrays: list[Instruction] = []
    for operand in instruction.operands:
        joined = producer(operand)
        is_users = joined.path is not None and op_at(graph, joined.path).primitive == "concatenate"
        if kind == "all-reduce" and joined.opcode == "concatenate" and not is_users:
            arrays += map(_unflattened, producers(joined))
        else:
            arrays.append(operand)
    return arrays


def _unflattened(flat: Instruction) -> Instruction:
    is_view = flat.opcode in ("bitcast", "reshape") and flat.operands
    return flat.operands[0] if is_view else flat


def _summed_by(graph: Graph, operand: Instruction) -> Path | None:
    """The operation that left a partial sum in a value, which is why it needs reducing."""
    start = producer(operand)

    def is_sum(other: Instruction) -> bool:
        if other.opcode == "slice" and other.path is not None:  # It may be one of merged products.
            return product_under_layout(graph, other.path) is not None
        return other.opcode in _SUMS

    def is_fused_after(other: Instruction) -> bool:
        is_beside = other.computation is start.computation and other.computation.is_fused
        return not is_collective(other) and (not other.path or (is_beside and not is_sum(other)))

    sources = filter(is_sum, search([start], producers, is_fused_after))
    return next((source.path for source in sources), None)


def _made_by(operand: Instruction) -> Path | None:
    named = search([producer(operand)], producers, lambda other: other.path is None)
    return next((source.path for source in named), None)


def _used_by(collective: Instruction, at: int) -> Path | None:
    """The earliest of the operations that use one of its results."""
    whole = next((user for user in collective.users if user.opcode.endswith("-done")), collective)
    for user in whole.users if len(collective.operands) > 1 else ():
        if user.numbers("index") == [at] and user.path not in (None, collective.path):
            return user.path  # What picks it out has the name that it had before it was combined.

    def passes(user: Instruction) -> bool:
        return user.path is None or user.opcode in MOVES - {"transpose"}

    member = (at,) if len(collective.operands) > 1 else ()
    users = search(consumers(collective, member), consumers, passes)
    return min((user.path for user in users if user.path is not None), default=None)


def _is_written(graph: Graph, path: Path, axes: tuple[str, ...]) -> bool:
    op = op_at(graph, path)
    if op.primitive == "xla_pmap":  # Its results are gathered only because we jitted it.
        return len(path) == 1
    is_exchange = bool(primitive(op.primitive).collective and axes_of(op))
    return is_exchange and set(axes) <= set(axes_of(op))


def _has_written(graph: Graph, collective: Collective, held: Type) -> bool:
    return any(
        (found.kind, set(found.axes)) == (collective.kind, set(collective.axes))
        and held.size in (array.size for array in found.arrays)
        for found in written(graph)
    )


def _outside_manual(graph: Graph, path: Path | None, axes: tuple[str, ...]) -> Path | None:
    """The path, cut at a shard_map over these axes: XLA moves such data only at its border."""
    for depth, (_, _, op) in enumerate(ops_along(graph, path or ())):
        if path and op.form == "mapped" and (not axes or set(axes) & set(manual_axes(op))):
            return path[: 2 * depth + 1]
    return path
