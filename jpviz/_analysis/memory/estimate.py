"""The peak: what the caller holds throughout, and the most that the program adds to it."""

from jpviz._analysis.liveness import Needs
from jpviz._analysis.memory.buffers import Buffers
from jpviz._analysis.memory.holdings import Holding
from jpviz._analysis.memory.lifetimes import profiles_of
from jpviz._analysis.per_device import Shares
from jpviz._ir import Graph


class Estimate:
    """For the whole program or, given the shares, for one device."""

    def __init__(self, graph: Graph, uses: list[Needs], shares: Shares | None = None) -> None:
        self.buffers = Buffers(graph, shares)
        sizes, donated = self.buffers.sizes, _donated(graph)
        self.throughout = [
            Holding(sizes[-1][value], leaf.name, graph.root.values[value].type, argument=at)
            for at, (value, leaf) in enumerate(zip(graph.root.inputs, graph.inputs))
            if value not in donated
        ]
        constants = {
            (needs.body, value): graph.bodies[needs.body].values[value]
            for needs in uses
            for value in graph.bodies[needs.body].consts
            if value in needs.values
        }
        self.throughout += [
            Holding(sizes[body][index], value.name, value.type)
            for (body, index), value in constants.items()
        ]
        self.base = sum(holding.size for holding in self.throughout)
        self.profiles = profiles_of(graph, self.buffers, uses[0], donated)
        self.peak = self.base + self.profiles[-1].peak


def _donated(graph: Graph) -> set[int]:
    """The arguments that the caller gives up, with `donate_argnums`."""
    given: set[int] = set()
    for op in graph.root.ops:
        flags = op.param("donated_invars") if op.regions else None
        if isinstance(flags, tuple):
            given.update(value for value, is_donated in zip(op.operands, flags) if is_donated)
    return given.intersection(graph.root.inputs)
