"""The bytes that each value takes, in the whole program or on one device."""

from jpviz._analysis.per_device import PerDevice
from jpviz._ir import Graph, Op, Type
from jpviz._ir.repetition import devices_of


class Sizes:
    def __init__(self, graph: Graph, per_device: bool) -> None:
        self._graph = graph
        self._shards = PerDevice(graph) if per_device else None
        self._known: dict[Type, int | None] = {}
        self._gathered: dict[tuple[int, int], list[tuple[int, int]]] = {}
        gathered = self._shards.gathered if self._shards else {}
        for (body, value), (first, nbytes) in gathered.items():
            self._gathered.setdefault((body, first), []).append((value, nbytes))

    @property
    def is_complete(self) -> bool:
        """Whether every size that was asked for is known: a symbolic shape counts as nothing."""
        return None not in self._known.values()

    def nbytes(self, body: int, value: int) -> int:
        whole = self._graph.bodies[body].values[value].type
        type_ = whole if self._shards is None else self._shards.type(body, value)
        if type_ not in self._known:
            self._known[type_] = 0 if type_.dtype == "float0" else type_.nbytes
        return self._known[type_] or 0

    def copies(self, op: Op) -> int:
        """How many times over the memory of an operation's body counts."""
        return devices_of(op) if self._shards is None else 1

    def gathered_at(self, body: int, at: int) -> list[tuple[int, int]]:
        """The values that the compiler gathers for an operation, each with its bytes."""
        return self._gathered.get((body, at), [])
