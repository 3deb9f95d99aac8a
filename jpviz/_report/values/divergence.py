"""Where the values of two runs differ, in words."""

import math

from jpviz._ir import Finding, Graph, Path, Value, path_of, source_of
from jpviz._ir.run import Divergence
from jpviz._ir.sites import body_at, op_at
from jpviz._report.values import words

_COARSE = {"bf16": "bfloat16", "f16": "float16"}


def finding(graph: Graph, found: Divergence) -> Finding:
    path = path_of(found.place)
    values = graph.bodies[body_at(graph, path[:-1] if path else ())].values
    outputs = found.outputs
    value, is_input = values[found.value], found.place.startswith("in")
    subject = _subject(graph, path, value) if path else value.name or "the result"
    amount = "only one run has NaN or Inf there"
    if found.difference < math.inf:
        amount = f"they differ by about {_share(found.difference)} (tolerance {found.tolerance:g})"
    before, after = (words.in_full(one, value.type.dtype) for one in (found.before, found.after))
    message = (
        f"The two runs first part at {'the input ' if is_input else ''}{subject}: {amount}. "
        f"Before: {before}. After: {after}. "
        f"It reaches {words.outputs(graph, outputs[0], len(outputs))}."
    )
    remedy = "Give both runs the same inputs." if is_input else ""
    if not is_input and value.type.dtype in _COARSE:
        remedy = f"If {_COARSE[value.type.dtype]} is too coarse for this step, do it in float32."
    source = source_of(graph, path) if path else ""
    return Finding("diverged", message, source, remedy, found.place, "the values part here")


def _share(difference: float) -> str:
    return f"{100 * difference:.3g}%" if difference >= 1e-3 else f"{difference:.1e}"


def _subject(graph: Graph, path: Path, value: Value) -> str:
    """`mul`, with the variable that its statement assigns."""
    body, source = graph.bodies[body_at(graph, path[:-1])], source_of(graph, path)
    name, at = value.name, path[-1] + 1
    while not name and at < len(body.ops) and source_of(graph, (*path[:-1], at)) == source:
        name = next(filter(None, (body.values[result].name for result in body.ops[at].results)), "")
        at += 1
    operation = op_at(graph, path).primitive + words.in_library(graph, path)
    return f"{name}, in {operation}" if name else operation
