"""The least that a body must read and write, if XLA fuses all that it can.

Connected elementwise operations, reductions and rearrangements become one kernel, and so does a
call of nothing else. A product, or any other operation, is a kernel of its own.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from jpviz._ir import Body, Op, Type, primitives
from jpviz._ir.primitives import name_of, primitive

_FUSIBLE = primitives.in_family(
    "binary", "elementwise", "reduction", "view", "placement", "rearrangement", "selection",
    "update", "random",
)  # fmt: skip
_READ_IN_PLACE = primitives.in_family("view", "placement") | {
    "transpose", "broadcast_in_dim", "convert_element_type", "slice", "dynamic_slice",
}  # fmt: skip
"""The kernel that needs their result can read their operand instead."""


class Kernel(NamedTuple):
    ops: list[int]
    nbytes: int
    """Read and written."""


class Fusion:
    """The kernels of one body."""

    def __init__(
        self,
        body: Body,
        live: Sequence[int],
        type_of: Callable[[int], Type],
        inner: dict[int, "Fusion"],
    ) -> None:
        """`inner` has the bodies that this one calls."""
        self._body, self._type_of, self._inner = body, type_of, inner
        self._stored: dict[int, tuple[int, int]] = {}
        """For a value that is read in place: the array in memory, and how many bytes of it."""
        self._makers: dict[int, int] = {}
        self._leaders: dict[int, int] = {}
        """A union-find forest over the fused operations."""
        self._reads: dict[int, list[tuple[int, int]]] = {}
        self._writes: dict[int, int] = {}
        self._alone: list[Kernel] = []
        self._written = set(body.outputs)
        self._given = {*body.inputs, *body.consts}
        for at in live:
            self._add(at, body.ops[at])
        self.is_fusible = all(self._is_fusible(body.ops[at]) for at in live)
        self._read_of = _largest([pair for pairs in self._reads.values() for pair in pairs])

    def kernels(self) -> list[Kernel]:
        """The body's kernels. An unfused loop, branch or call is one only if it is a launch."""
        members: dict[int, list[int]] = {}
        for at in self._leaders:
            members.setdefault(self._leader(at), []).append(at)
        return [*self._alone, *(Kernel(ops, self._fused_bytes(ops)) for ops in members.values())]

    def _fused_bytes(self, ops: list[int]) -> int:
        reads = _largest([pair for at in ops for pair in self._reads[at]])
        results = (value for at in ops for value in self._body.ops[at].results)
        return sum(reads.values()) + sum(self._writes[v] for v in results if v in self._written)

    def _is_fusible(self, op: Op) -> bool:
        if op.form == "call":
            return self._inner[op.regions[0].body].is_fusible
        entry = primitive(name_of(op))
        return not op.form and (op.primitive in _FUSIBLE or (entry.flops == 0 and not entry.family))

    def _add(self, at: int, op: Op) -> None:
        if not self._is_fusible(op):
            self._written.update(op.operands)
            reads = _largest([self._source(value) for value in op.operands])
            self._alone.append(Kernel([at], sum(reads.values()) + sum(map(self._size, op.results))))
        elif self._is_read_in_place(op):
            array, nbytes = self._source(op.operands[0])
            self._stored[op.results[0]] = array, min(nbytes, self._size(op.results[0]))
        else:
            self._fuse(at, op)

    def _is_read_in_place(self, op: Op) -> bool:
        if op.primitive not in _READ_IN_PLACE or len(op.results) != 1 or not op.operands:
            return False
        array, _ = self._source(op.operands[0])
        is_copy = op.results[0] in self._written and op.primitive not in primitives.VIEWS
        is_made = array not in self._given and self._body.values[array].literal is None
        return array not in self._makers and (is_made or not is_copy)

    def _fuse(self, at: int, op: Op) -> None:
        self._leaders[at], self._reads[at] = at, []
        for slot, value in enumerate(op.operands):
            if value in self._makers:
                self._leaders[self._leader(self._makers[value])] = at
            else:
                array, nbytes = self._source(value)
                self._reads[at].append((array, min(nbytes, self._read_bytes(op, slot))))
        for slot, value in enumerate(op.results):
            self._makers[value], self._writes[value] = at, self._written_bytes(op, slot)

    def _read_bytes(self, op: Op, slot: int) -> int:
        if op.form == "call":
            inner = self._inner[op.regions[0].body]
            pairs = zip(op.regions[0].inputs, inner._body.inputs)
            return sum(inner._read_of.get(value, 0) for port, value in pairs if port.slot == slot)
        if slot == 0 and op.primitive in primitives.SELECTIONS:
            return sum(map(self._size, op.results))
        is_overwritten = slot == 0 and op.primitive in primitives.UPDATES
        return 0 if is_overwritten else self._size(op.operands[slot])

    def _written_bytes(self, op: Op, slot: int) -> int:
        if op.form == "call":
            inner = self._inner[op.regions[0].body]
            pairs = zip(op.regions[0].outputs, inner._body.outputs)
            return sum(inner._writes.get(value, 0) for port, value in pairs if port.slot == slot)
        if op.primitive in primitives.UPDATES:
            return max(map(self._size, op.operands[1:]), default=0)
        return self._size(op.results[slot])

    def _source(self, value: int) -> tuple[int, int]:
        return self._stored.get(value) or (value, self._size(value))

    def _size(self, value: int) -> int:
        is_literal = self._body.values[value].literal is not None
        return 0 if is_literal else self._type_of(value).nbytes or 0

    def _leader(self, at: int) -> int:
        leaders = self._leaders
        while leaders[at] != at:
            leaders[at] = leaders[leaders[at]]
            at = leaders[at]
        return at


def _largest(reads: list[tuple[int, int]]) -> dict[int, int]:
    """The largest read of each array: a kernel reads it once, however often it is used."""
    return dict(sorted(reads))
