"""`zero_gradient`: an input reaches the loss only through an operation that has no derivative."""

from collections.abc import Iterator

from jpviz._analysis.findings.zero_gradient import CutGradient, cut_gradients
from jpviz._format import counted
from jpviz._ir import Finding, Graph, Op, ops_along
from jpviz._report.findings._wording import finding_at, one_for_each_line, value_text

_IF_MEANT = " If it is to be held fixed, say so with jax.lax.stop_gradient."
_FOR_SAMPLE = "Use a score-function estimator, or a relaxation such as Gumbel-softmax."
_FOR_INDEX = "Take the loss of the scores themselves, or weigh the choices with a softmax."
_FOR_COMPARISON = "Use a smooth function in its place, such as a sigmoid of the difference."
_FOR_ROUNDING = "Interpolate, or pass the gradient straight through: x + stop_gradient(f(x) - x)."


def find(graph: Graph) -> Iterator[Finding]:
    return one_for_each_line(_finding(graph, found) for found in cut_gradients(graph))


def _finding(graph: Graph, found: CutGradient) -> Finding:
    body, _, op = ops_along(graph, found.path)[-1]
    cause, remedy = _cause(graph, op, graph.bodies[body].values[op.results[0]].type.dtype)
    first, *others = found.inputs
    more = f", and of {counted(len(others), 'more array')}," if others else ""
    message = (
        f"The gradient of {value_text(first)}{more} is always 0: it reaches the result only "
        f"through {cause}, which has no derivative."
    )
    return finding_at(graph, found.path, "zero_gradient", message, remedy + _IF_MEANT)


def _cause(graph: Graph, op: Op, dtype: str) -> tuple[str, str]:
    callee = "" if op.frame is None else graph.frames[op.frame].callee
    name = graph.bodies[op.regions[0].body].name.lstrip("_") if op.regions else op.primitive
    if "random." in callee or name in ("bernoulli", "categorical", "poisson", "binomial"):
        return f"the discrete sample of {callee or name}", _FOR_SAMPLE
    if op.primitive == "convert_element_type":
        return f"a cast to {dtype}", _FOR_ROUNDING
    if dtype == "bool" or name == "heaviside":
        return f"a comparison ({name})", _FOR_COMPARISON
    return name, _FOR_INDEX if "arg" in name or name == "top_k" else _FOR_ROUNDING
