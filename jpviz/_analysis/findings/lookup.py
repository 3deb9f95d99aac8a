"""Questions about a graph that several searches ask."""

from jpviz._analysis.liveness import liveness_of
from jpviz._ir import Graph, Op, Path, ops_along
from jpviz._ir.cache import per_graph
from jpviz._ir.graph import BACKWARD_PHASES
from jpviz._ir.index import index_of


@per_graph
def written_bodies(graph: Graph) -> list[int]:
    """The live bodies, less those of JAX's own functions and of backward passes."""
    liveness = liveness_of(graph)
    derived, written = set(), []
    for body in liveness.ops:
        caller, at, _ = liveness.callers.get(body, (None, 0, 0))
        if caller is not None and (
            caller in derived or graph.bodies[caller].ops[at].phase in BACKWARD_PHASES
        ):
            derived.add(body)
        elif graph.bodies[body].origin != "jax":
            written.append(body)
    return written


@per_graph
def primitives_in(graph: Graph) -> list[set[str]]:
    """The primitives in each body, including the bodies that it calls."""
    found: list[set[str]] = []
    for body in graph.bodies:
        inner = {region.body for op in body.ops if op.regions for region in op.regions}
        found.append({op.primitive for op in body.ops}.union(*(found[at] for at in inner)))
    return found


def flops_by_op(graph: Graph, body: int) -> dict[int, int]:
    """The FLOPs of each operation that has any, live or not, including its bodies."""
    from jpviz._analysis.cost import all_flops  # Few programs get this far.

    return {at: int(total.amount) for at, total in all_flops(graph).ops[body].items()}


def is_builtin(graph: Graph, op: Op) -> bool:
    """Whether it calls a function of JAX's own, such as `jnp.where`."""
    return op.form == "call" and graph.bodies[op.regions[0].body].origin == "jax"


def is_users(graph: Graph, op: Op) -> bool:
    """Whether the user's own line asked JAX for it, with no library between."""
    return op.frame is not None and not graph.frames[op.frame].library


def outside_jax(graph: Graph, path: Path) -> Path:
    """For an operation inside a function of JAX's own, the call of that function."""
    steps = enumerate(ops_along(graph, path))
    depth = max((n for n, (body, _, _) in steps if graph.bodies[body].origin != "jax"), default=0)
    return path[: 2 * depth + 1]


def maker_of(graph: Graph, body: int, value: int) -> Op | None:
    at = index_of(graph).maker(body, value)
    return None if at is None else graph.bodies[body].ops[at]


def passed_by_caller(graph: Graph, body: int, value: int) -> tuple[int, int] | None:
    """For an input, the body that first calls this one and the value that it gives."""
    position, callers = index_of(graph).position(body, value), liveness_of(graph).callers
    if position is None or body not in callers:
        return None
    caller, at, region = callers[body]
    op = graph.bodies[caller].ops[at]
    slot = op.regions[region].inputs[position].slot
    return None if slot is None else (caller, op.operands[slot])
