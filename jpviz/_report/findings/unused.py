"""`unused`: an input, an update or costly work that reaches no output."""

from collections.abc import Iterator

from jpviz._analysis.findings.unused_inputs import UnusedInputs, unused_inputs
from jpviz._analysis.findings.unused_work import UnusedWork, unused_work
from jpviz._format import counted, quantity
from jpviz._ir import Finding, Graph, place_of
from jpviz._ir.places import line_of
from jpviz._report.findings._wording import definition_of, one_for_each_line, value_text

_WORK_REMEDY = "Use the result or delete the line. jax.jit drops unused work; without it, it runs."
_UPDATE_REMEDY = "JAX arrays never change in place, so assign the result: x = x.at[i].set(v)."
_ARGUMENT_REMEDY = (
    "Use it or stop passing it. If that is as meant, start its name with an underscore."
)
_LEAF_REMEDY = "Use it, or take it out of {}."


def find(graph: Graph) -> Iterator[Finding]:
    yield from (_of_inputs(graph, found) for found in unused_inputs(graph))
    yield from one_for_each_line(map(_of_work, unused_work(graph)))


def _of_inputs(graph: Graph, found: UnusedInputs) -> Finding:
    first, *others = found.inputs
    leaf, type_ = graph.inputs[first], graph.input_type(first)
    message = f"The input {leaf.name} ({type_.text}) reaches no output"
    if others:
        verb = "does" if len(others) == 1 else "do"
        message += f", nor {verb} {counted(len(others), 'more array')} of {leaf.keys[0]}"
    is_whole = len(found.inputs) == found.leaves
    remedy = _ARGUMENT_REMEDY if is_whole else _LEAF_REMEDY.format(leaf.keys[0])
    badge = "" if is_whole else f"{len(found.inputs):,} of {found.leaves:,} unused"
    return Finding("unused", f"{message}.", definition_of(graph), remedy, f"in{first}", badge)


def _of_work(found: UnusedWork) -> Finding:
    if found.flops is None:
        message, remedy = (
            f"An update of {value_text(found.value)} reaches no output.",
            _UPDATE_REMEDY,
        )
    else:
        cost, remedy = quantity(found.flops, "FLOP"), _WORK_REMEDY
        message = f"{cost} go into {value_text(found.value)}, which reaches no output."
    return Finding("unused", message, line_of(found.statement), remedy, place_of(found.path))
