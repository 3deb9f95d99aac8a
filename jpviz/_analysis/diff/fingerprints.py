"""Fingerprints: numbers that are equal for equal things, in either of two programs."""

from collections.abc import Hashable

from jpviz._ir import Body, Graph, Op, Param

_COUNTS = frozenset(
    {"num_consts", "num_carry", "cond_nconsts", "body_nconsts", "const_lengths", "num_res"}
)


class Numbers(dict[Hashable, int]):
    """Gives each distinct key the next number."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return len(self) - 1


def own_params(op: Op) -> tuple[tuple[str, Param], ...]:
    """Less a function's name, which does not alter what it does, and what the ports already say."""
    if not op.regions:
        return op.params
    return tuple(pair for pair in op.params if pair[0] != "name" and pair[0] not in _COUNTS)


class Prints:
    """Two fingerprints for each body of a graph. Names, groups and source lines play no part."""

    def __init__(self, graph: Graph, numbers: Numbers) -> None:
        self.graph = graph
        self.numbers = numbers
        self.skeletons: list[int] = []
        """Of the primitives and their wiring."""
        self.exact: list[int] = []
        """Of those, and every type, literal and parameter."""
        for body in graph.bodies:
            self._add(body)

    def _add(self, body: Body) -> None:
        wiring = tuple([(op.primitive, op.operands, op.results) for op in body.ops])
        holders = [op for op in body.ops if op.regions]
        inner = tuple(map(self.inner_skeletons, holders))
        skeleton = self.numbers[wiring, inner, body.inputs, body.consts, body.outputs]
        details = (
            tuple([(value.type, value.literal) for value in body.values]),
            tuple(map(own_params, body.ops)),
            tuple((self.exact[r.body], r.inputs, r.outputs) for op in holders for r in op.regions),
        )
        self.skeletons.append(skeleton)
        self.exact.append(self.numbers[skeleton, details])

    def inner_skeletons(self, op: Op) -> tuple[int, ...]:
        return tuple(self.skeletons[region.body] for region in op.regions)
