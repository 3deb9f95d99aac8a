"""The collectives in a compiled module that the program did not write, and what caused each."""

import functools
import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jpviz._analysis.parallel.collectives import KINDS, axes_of, bytes_sent, manual_axes
from jpviz._analysis.parallel.communication import Transfer
from jpviz._ir import Graph, Path, Type, ops_along
from jpviz._jax.hlo import Computation, Instruction, Module
from jpviz._jax.sharding.groups import Mesh, axes_along, groups_of

_OPCODES = frozenset(KINDS.values())
_ARRAY = re.compile(r"([a-z]\w*)\[([\d,<=]*)\]")
_TRIPS = re.compile(r'"known_trip_count":\{"n":"(\d+)"')
_SUMS = frozenset({"dot", "reduce", "scatter", "convolution", "custom-call"})
_PLUMBING = frozenset({"get-tuple-element", "tuple", "copy", "bitcast"})
_MOST_STEPS = 64
"""Instructions to look through for a cause. Further off, it would be no more than a guess."""


class _Scope:
    """One computation, with its edges both ways."""

    def __init__(self, computation: Computation) -> None:
        self.named = {instruction.name: instruction for instruction in computation.instructions}
        self.users: dict[str, list[Instruction]] = {}
        for instruction in computation.instructions:
            for operand in instruction.operands:
                self.users.setdefault(operand, []).append(instruction)


class _Part(NamedTuple):
    held: Type
    path: Path | None
    is_written: bool


def device_count(module: Module) -> int:
    return math.prod(int(module.attributes.get(n, 1)) for n in ("num_partitions", "replica_count"))


def added_transfers(graph: Graph, module: Module, meshes: Iterable[Mesh]) -> list[Transfer]:
    return list(_Reader(graph, module, list(meshes)).transfers())


class _Reader:
    def __init__(self, graph: Graph, module: Module, meshes: list[Mesh]) -> None:
        self._graph, self._module, self._meshes = graph, module, meshes
        self._devices = device_count(module)
        self._scope = functools.cache(lambda name: _Scope(module.computations[name]))

    def transfers(self) -> Iterator[Transfer]:
        runs = self._runs()
        number = 0
        for name, computation in self._module.computations.items():
            for instruction in computation.instructions:
                kind = instruction.opcode.removesuffix("-start")
                if kind not in _OPCODES:
                    continue
                groups = groups_of(instruction.attributes, self._devices)
                axes = axes_along(groups, self._meshes, self._devices) if groups else ()
                devices = max(map(len, groups)) if groups else None
                parts = self._parts(instruction, kind, axes, self._scope(name))
                added = [part for part in parts if not part.is_written]
                number += bool(added)
                for held, path, _ in added:
                    sent = bytes_sent(kind, held.nbytes or 0, devices) if devices else None
                    after = _afterwards(held, kind, instruction, devices or 1)
                    yield Transfer(
                        number, kind, axes, devices, after, sent, runs.get(name, 1), path
                    )

    def _runs(self) -> dict[str, int]:
        """How often each computation runs. A loop of unknown length counts once."""
        runs = {self._module.entry: 1}
        for name, computation in reversed(list(self._module.computations.items())):
            for instruction in computation.instructions:
                times = runs.get(name, 1) * self._trips(instruction)
                for callee in instruction.called:
                    runs[callee] = runs.get(callee, 0) + times
        return runs

    def _trips(self, instruction: Instruction) -> int:
        if instruction.opcode != "while":
            return 1
        if known := _TRIPS.search(instruction.attributes.get("backend_config", "")):
            return int(known[1])
        op = ops_along(self._graph, instruction.path)[-1][2] if instruction.path else None
        length, unroll = (op.param("length"), op.param("unroll", 1)) if op else (None, None)
        return length // (unroll or 1) if isinstance(length, int) and isinstance(unroll, int) else 1

    def _parts(
        self, instruction: Instruction, kind: str, axes: tuple[str, ...], scope: _Scope
    ) -> list[_Part]:
        """XLA combines the collectives of several arrays into one, under the name of one."""
        operands = [scope.named[name] for name in instruction.operands]
        arrays = [_type_of(operand.type) for operand in operands]
        is_written = self._is_written(instruction.path, axes)
        if kind in ("all-to-all", "ragged-all-to-all") and len(arrays) > 1:
            # On a CPU its operands are the pieces of one array; a ragged one's rest are offsets.
            pieces = (len(arrays),) * (kind == "all-to-all")
            arrays = [arrays[0]._replace(shape=(*pieces, *arrays[0].shape))]
        if len(arrays) == 1:
            path = instruction.path or self._outside_manual(
                self._consumer(instruction, scope) or self._producer(operands[0], scope)[0], axes
            )
            return [_Part(arrays[0], path, is_written)]
        parts = []
        for at, (operand, array) in enumerate(zip(operands, arrays)):
            path, is_sum = self._producer(operand, scope)
            if kind in ("all-reduce", "reduce-scatter"):
                is_manual = self._outside_manual(path, axes) != path
                parts.append(_Part(array, path, is_manual or (is_written and not is_sum)))
            else:
                path = self._consumer(instruction, scope, at) or path
                parts.append(_Part(array, self._outside_manual(path, axes), is_written))
        return [part._replace(path=part.path or instruction.path) for part in parts]

    def _is_written(self, path: Path | None, axes: tuple[str, ...]) -> bool:
        if path is None:
            return False
        op = ops_along(self._graph, path)[-1][2]
        if op.primitive == "xla_pmap":  # Its results are gathered only because we jitted it.
            return len(path) == 1
        return op.primitive in KINDS and bool(axes_of(op)) and set(axes) <= set(axes_of(op))

    def _outside_manual(self, path: Path | None, axes: tuple[str, ...]) -> Path | None:
        """Along a shard_map's own axes, XLA can move data only at its border."""
        for depth, (_, _, op) in enumerate(ops_along(self._graph, path or ())):
            if path and op.form == "mapped" and (not axes or set(axes) & set(manual_axes(op))):
                return path[: 2 * depth + 1]
        return path

    def _producer(self, start: Instruction, scope: _Scope) -> tuple[Path | None, bool]:
        """The operation that made a value, and whether it sums: a partial sum needs reducing."""
        for _ in range(_MOST_STEPS):
            if start.opcode == "fusion":
                inside = self._module.computations[start.called[0]].instructions
                sums = [inner for inner in inside if inner.opcode in _SUMS and inner.path]
                tagged = [inner for inner in inside if inner.path]
                start = (sums or ([start] if start.path else tagged) or [start])[-1]
            if start.opcode == "parameter" or not (start.path or start.operands):
                break
            if start.path:
                return start.path, start.opcode in _SUMS
            start = scope.named[start.operands[0]]
        return None, False

    def _consumer(self, start: Instruction, scope: _Scope, index: int | None = None) -> Path | None:
        """The earliest of the operations that use a value, or one element of a tuple."""
        found = []
        pending = [(start, scope)]
        for value, where in pending:
            for user in where.users.get(value.name, ()) if len(pending) < _MOST_STEPS else ():
                if index is not None and user.attributes.get("index", str(index)) != str(index):
                    continue
                if user.opcode == "fusion":
                    inner = self._scope(user.called[0])
                    slot = str(user.operands.index(value.name))
                    pending += [
                        (parameter, inner)
                        for parameter in inner.named.values()
                        if parameter.opcode == "parameter" and parameter.attributes["value"] == slot
                    ]
                if user.path is None or user.opcode in _PLUMBING or user.opcode.endswith("-done"):
                    pending.append((user, where))
                else:
                    found.append(user.path)
        return min(found, default=None)


def _type_of(text: str) -> Type:
    match = _ARRAY.search(text)
    dtype, extents = match.groups() if match else (text, "")
    bits = re.search(r"\d+", dtype)
    shape = tuple(int(extent) for extent in re.findall(r"\d+", extents))
    name = "bool" if dtype == "pred" else re.sub(r"^s(?=\d)", "i", dtype)
    return Type(name, shape, -(-int(bits[0]) // 8) if bits else 1)


def _afterwards(held: Type, kind: str, instruction: Instruction, devices: int) -> Type:
    along = re.search(r"\d+", instruction.attributes.get("dimensions", ""))
    if along is None or kind not in ("all-gather", "reduce-scatter"):
        return held
    shape, at = list(map(int, held.shape)), int(along[0])
    shape[at] = shape[at] * devices if kind == "all-gather" else shape[at] // devices
    return held._replace(shape=tuple(shape))
