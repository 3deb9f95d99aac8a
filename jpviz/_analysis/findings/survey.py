"""What every kind of finding needs to know about a graph, worked out once."""

from collections.abc import Iterator

from jpviz._analysis.liveness import Routes, needed_ops, needs_of, uses_of
from jpviz._ir import Finding, Graph, Op, Path, Value, place_of, source_of
from jpviz._ir.links import Links

DERIVED_PHASES = ("backward", "recompute")
"""Their operations mirror those of the forward pass, where the user's mistake is reported."""


class Survey:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.uses = uses_of(needs_of(graph))
        self.needed = needed_ops(self.uses)
        self.routes = Routes(self.uses)
        self.links = Links(graph)

    def written_bodies(self) -> Iterator[int]:
        """The needed bodies, less those of JAX's own functions and of backward passes."""
        skipped = set()
        for body in self.needed:
            caller, at, _ = self.routes.callers.get(body, (None, 0, 0))
            if caller is not None and (
                caller in skipped or self.graph.bodies[caller].ops[at].phase in DERIVED_PHASES
            ):
                skipped.add(body)
            elif self.graph.bodies[body].origin != "jax":
                yield body

    def is_builtin(self, op: Op) -> bool:
        """Whether it calls a function of JAX's own, such as `jnp.where`."""
        return op.form == "call" and self.graph.bodies[op.regions[0].body].origin == "jax"

    def maker(self, body: int, value: int) -> Op | None:
        at = self.links.maker(body, value)
        return None if at is None else self.graph.bodies[body].ops[at]

    def passed(self, body: int, value: int) -> tuple[int, int] | None:
        """For an input, the body that first calls this one and the value that it gives."""
        position = self.links.position(body, value)
        if position is None or body not in self.routes.callers:
            return None
        caller, at, region = self.routes.callers[body]
        op = self.graph.bodies[caller].ops[at]
        slot = op.regions[region].inputs[position].slot
        return None if slot is None else (caller, op.operands[slot])

    def finding(self, kind: str, message: str, remedy: str, path: Path) -> Finding:
        return Finding(kind, message, source_of(self.graph, path), remedy, place_of(path))


def spoken(value: Value) -> str:
    """`targets (f32[8])`, `the f32 scalar 0.125` or `an array f32[8]`."""
    type_ = value.type
    if value.literal is not None:
        return f"the {type_.dtype} scalar {value.literal}"
    return f"{value.name} ({type_.text})" if value.name else f"a value of type {type_.text}"
