"""The names by which a comparison refers to operations, values and parameters."""

from jpviz._analysis.diff.dataflow import Dataflow
from jpviz._ir import Param


def is_lambda(name: str) -> bool:
    return name.partition(" ")[0] == "lambda"


def param_text(param: Param) -> str:
    if isinstance(param, tuple):
        return f"({','.join(map(param_text, param))})"
    return str(param)


def op_name(flow: Dataflow, index: int) -> str:
    op = flow.body.ops[index]
    if op.form != "call":
        return op.primitive
    name = flow.graph.bodies[op.regions[0].body].name or str(op.param("name", ""))
    return name.strip("<>_") or op.primitive


def value_name(flow: Dataflow, index: int) -> str:
    value = flow.body.values[index]
    if value.literal is not None or value.name:
        return value.literal or value.name
    node = flow.source[index]
    op = flow.op_of(node)
    if op is None:
        return flow.kinds[node]
    results = flow.body.ops[op].results
    return op_name(flow, op) + (f"(…)[{results.index(index)}]" if len(results) > 1 else "(…)")
