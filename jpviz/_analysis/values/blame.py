"""The operation or input behind each NaN or Inf in the result."""

from typing import NamedTuple

from jpviz._analysis.values.causes import Cause, cause_of
from jpviz._analysis.values.paths import FaultPath, key_of, path_of_fault
from jpviz._ir import Graph, Path, call_stack, ops_along, path_of
from jpviz._ir.cache import per_graph
from jpviz._ir.run import FailedSolve, Fault, Summary
from jpviz._ir.sites import ValueKey, op_at, summary_at

_HAVE_POLES = ("div", "pow", "rsqrt", "integer_pow")


class Blame(NamedTuple):
    """The cause of one NaN or Inf, and its path to the result."""

    fault: Fault
    key: ValueKey
    operation: Path | None
    """The operation that made it; None for an input."""
    made: str
    """What it made, `nan` or `inf`, which may later become the other."""
    path: FaultPath
    cause: Cause
    operands: tuple[Summary, ...] = ()
    is_derivative: bool = False
    """Whether the operation is part of the derivative of what the source calls."""
    becomes_nan_at: Path | None = None
    """Where an Inf becomes NaN."""


@per_graph
def blames_of(graph: Graph) -> list[Blame]:
    """The blame for the NaN in the results, and for the Inf if that has another cause."""
    found: dict[ValueKey, Blame] = {}
    for fault in graph.run.faults if graph.run else ():
        if (key := key_of(fault.birth)) not in found:
            found[key] = _blame(graph, fault, key)
    return list(found.values())


def unfinished_solve(graph: Graph) -> tuple[FailedSolve, list[int]] | None:
    """A failed solve, and the outputs that hold the Inf which it left in place of its results."""
    if not graph.run or not graph.run.failed_solves:
        return None
    blamed = {at for fault in graph.run.faults if fault.kind == "inf" for at in fault.outputs}
    with_inf = (at for at, v in enumerate(graph.root.outputs) if summary_at(graph, ((), v)).infs)
    outputs = [at for at in with_inf if at not in blamed]
    return (graph.run.failed_solves[0], outputs) if outputs else None


def callee_of(graph: Graph, path: Path) -> str:
    """What the innermost line outside JAX calls."""
    stack = call_stack(graph, path)
    return stack[0].callee if stack else ""


def _blame(graph: Graph, fault: Fault, key: ValueKey) -> Blame:
    birth, operation = fault.birth, path_of(fault.birth.place)
    path, summary = path_of_fault(graph, fault, key), summary_at(graph, key)
    is_nan = birth.sample[-1] is None if birth.sample else fault.kind == "nan" and summary.nans
    made = "nan" if is_nan else "inf"
    if operation is None:
        return Blame(fault, key, None, made, path, Cause("masked" if path.mask else "input"))
    op, callee = op_at(graph, operation), callee_of(graph, operation)
    operands = birth.operands or tuple(summary_at(graph, (key[0], v)) for v in op.operands)
    # JAX works out part of a derivative, such as 0.5 / sqrt(x), while it goes forward.
    is_at_pole = 0 in birth.sample[:-1] and op.primitive in _HAVE_POLES
    is_inside_call = callee.rpartition(".")[2] not in ("", op.primitive)
    is_inside_call = is_inside_call or _is_second_power(graph, operation)
    is_steep = is_at_pole and is_inside_call and path.escape is not None and path.mask is None
    is_steep = is_steep and (path.escape == operation or not is_nan)
    cause = cause_of(graph, operation, birth, operands, bool(is_nan), path, is_steep)
    is_derivative = is_inside_call and (is_steep or path.escape == operation)
    with_nan = (step for step in path.steps if _holds_nan(graph, step))
    becomes_nan_at = next(with_nan, None) if made != fault.kind and not summary.nans else None
    return Blame(fault, key, operation, made, path, cause, operands, is_derivative, becomes_nan_at)


def _is_second_power(graph: Graph, path: Path) -> bool:
    """Whether it is the second `pow` of an `x ** y`, which computes the derivative."""
    body, at, op = ops_along(graph, path)[-1]
    earlier = graph.bodies[body].ops[max(at - 4, 0) : at]
    is_twin = (one.primitive == "pow" and one.frame == op.frame for one in earlier)
    return op.primitive == "pow" and op.frame is not None and any(is_twin)


def _holds_nan(graph: Graph, path: Path) -> bool:
    return any(summary_at(graph, (path[:-1], result)).nans for result in op_at(graph, path).results)
