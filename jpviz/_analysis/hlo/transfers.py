"""The transfers that the compiler added: what each sends, and at which operation."""

import itertools
from collections.abc import Iterator, Sequence

from jpviz._analysis.hlo.collectives import REDUCING, Collective, Part
from jpviz._analysis.hlo.dataflow import producer, producers, search
from jpviz._analysis.hlo.equations import type_as_used, types_at
from jpviz._analysis.hlo.schedule import runs_by_computation
from jpviz._analysis.hlo.text import Instruction, Module
from jpviz._analysis.hlo.work import is_product
from jpviz._analysis.parallel.collectives import bytes_sent
from jpviz._ir import Graph, Path, Type, ops_along, place_of
from jpviz._ir.compiled import Transfer
from jpviz._ir.mesh import shard_type
from jpviz._ir.sites import op_at
from jpviz._ir.tags import argument_of

_CONSTRAINTS = frozenset({"sharding_constraint", "reshard"})
_MOST_DIMENSIONS = 5
_MIXING = ("reduce", "reduce-window", "gather", "scatter", "sort", "custom-call", "while")


def transfers(
    graph: Graph, module: Module, collectives: Sequence[Collective], platform: str
) -> Iterator[Transfer]:
    runs = runs_by_computation(graph, module)
    number = 0
    for collective in collectives:
        instruction, kind, axes, devices, parts = collective
        added = [part for part in parts if not part.is_written and devices != 1]
        number += bool(added)
        for part in added:
            held = _unwidened(graph, kind, part) if platform == "cpu" else part.held
            array = _afterwards(collective, held)
            if kind in REDUCING and part.path and (whole := type_as_used(graph, part.path)):
                array = _arranged_like(array, whole)
            yield Transfer(
                number,
                kind,
                axes,
                devices,
                array,
                sent_bytes=bytes_sent(kind, held.nbytes or 0, devices) if devices else None,
                runs=runs[instruction.computation].times,
                place=place_of(_at_constraint(graph, kind, array, part.path) or ()),
                widened_to="" if held is part.held else part.held.dtype,
                arguments=_arguments(part.operand),
            )


def _unwidened(graph: Graph, kind: str, part: Part) -> Type:
    """The type that an accelerator would send. Only a CPU widens narrow floats."""
    operands: list[Type] = []
    if part.path is None:
        results = [graph.root.values[value].type for value in graph.root.outputs]
    else:
        operands, results = types_at(graph, part.path)
        if kind in REDUCING or op_at(graph, part.path).primitive == "convert_element_type":
            operands = []
    floats = [
        array for array in operands + results if _is_float(array) and array.shape != ()
    ] or results
    sized = [array for array in floats if (array.size or 0) % (part.held.size or 1) == 0]
    # A product may sum into a wider type than its operands have, and it is they that are moved.
    moved = [array for array in sized if array in operands] or sized
    widest = max(moved or floats, key=lambda array: array.itemsize, default=part.held)
    if _is_float(widest) and _is_float(part.held) and widest.itemsize < part.held.itemsize:
        return part.held._replace(dtype=widest.dtype, itemsize=widest.itemsize)
    return part.held


def _is_float(array: Type) -> bool:
    return array.dtype.startswith(("f", "bf"))


def _afterwards(collective: Collective, held: Type) -> Type:
    instruction, devices = collective.instruction, collective.devices or 1
    if collective.kind not in ("all-gather", "reduce-scatter"):
        return held
    shape, along = list(map(int, held.shape)), instruction.numbers("dimensions")
    if not along or along[0] >= len(shape):  # A fused reduce-scatter: only its fusion's type says.
        return held._replace(shape=(instruction.computation.caller or instruction).array.shape)
    extent = shape[along[0]]
    shape[along[0]] = extent * devices if collective.kind == "all-gather" else extent // devices
    return held._replace(shape=tuple(shape))


def _arranged_like(array: Type, whole: Type) -> Type:
    """The array in the shape that the user knows, which XLA may have transposed or flattened."""
    if array.size == whole.size:
        return array._replace(shape=whole.shape)
    if len(array.shape) == len(whole.shape) <= _MOST_DIMENSIONS and array.size:
        for shape in itertools.permutations(array.shape):
            if all(int(extent) % int(part) == 0 for extent, part in zip(whole.shape, shape)):
                return array._replace(shape=shape)
    return array


def _arguments(operand: Instruction) -> tuple[int, ...]:
    def passes(source: Instruction) -> bool:
        is_computed = source.opcode in _MIXING or is_product(source)
        return source.opcode != "parameter" and not is_computed

    found = list(search([producer(operand)], producers, passes))
    # Scalars are scales and indices.
    positions = [argument_of(source.op_name) for source in found if source.size > 1]
    return () if None in positions else tuple(sorted(p for p in positions if p is not None))


def _at_constraint(graph: Graph, kind: str, array: Type, path: Path | None) -> Path | None:
    """The constraint beside an operation that asks for this very shard, else the operation.

    A constraint leaves no instruction, so XLA names its transfer after a neighbour.
    """
    if path is None or kind not in ("all-gather", "all-to-all"):
        return path
    number, _, op = ops_along(graph, path)[-1]
    body, values = graph.bodies[number], {*op.operands, *op.results}
    fitting = []
    for at, other in enumerate(body.ops):
        if other.primitive in _CONSTRAINTS and values & {other.operands[0], other.results[0]}:
            before, after = (body.values[v].type for v in (other.operands[0], other.results[0]))
            shard = shard_type(after, after.sharding, dict(graph.mesh))
            if after.sharding in (None, before.sharding):
                continue
            # An all-to-all works on an array cut into pieces, so only its size compares.
            if shard.shape == array.shape or (kind == "all-to-all" and shard.size == array.size):
                fitting.append(at)
    # Between two constraints, it is named after what the second one constrains.
    fitting = [at for at in fitting if at > path[-1]] or fitting
    is_clear = len(fitting) == 1 and op.primitive not in _CONSTRAINTS
    return (*path[:-1], fitting[0]) if is_clear else path
