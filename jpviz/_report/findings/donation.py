"""`donation`: a donation that JAX cannot use, or large state that could be donated and is not."""

from collections.abc import Iterator

from jpviz._analysis.donation import donations_of
from jpviz._analysis.findings.donation import UndonatedState, undonated_state
from jpviz._analysis.state import input_bytes
from jpviz._format import counted, size
from jpviz._ir import Finding, Graph
from jpviz._report.findings._wording import definition_of, joined

_UNUSABLE_REMEDY = (
    "Stop donating it, or return an array of the same shape and dtype to take its place."
)


def find(graph: Graph) -> Iterator[Finding]:
    arguments: dict[str, list[int]] = {}
    is_quiet = graph.call is not None and graph.call.quiet_donation
    for at in () if is_quiet else donations_of(graph).unusable:
        arguments.setdefault(graph.inputs[at].keys[0], []).append(at)
    yield from (_of_unusable(graph, inputs) for inputs in arguments.values())
    yield from (_of_undonated(graph, state) for state in undonated_state(graph))


def _of_unusable(graph: Graph, inputs: list[int]) -> Finding:
    first, *others = inputs
    leaf, type_ = graph.inputs[first], graph.input_type(first)
    more = f" The same holds for {counted(len(others), 'more array')} of {leaf.keys[0]}."
    message = (
        f"JAX cannot use the donation of {leaf.name} ({type_.text}): no result of that type is "
        f"left to take its place, so it saves nothing.{more if others else ''}"
    )
    count = sum(other.keys[0] == leaf.keys[0] for other in graph.inputs)
    badge = (
        "donation not used"
        if len(inputs) == count
        else f"{len(inputs):,} of {count:,} donations not used"
    )
    return Finding("donation", message, definition_of(graph), _UNUSABLE_REMEDY, f"in{first}", badge)


def _of_undonated(graph: Graph, state: UndonatedState) -> Finding:
    names, is_one = joined(state.names), len(state.names) == 1
    message = (
        f"{names} {'comes' if is_one else 'come'} back updated but {'is' if is_one else 'are'} not "
        f"donated, so the old and new values are both in memory. Donating would save up to "
        f"{size(state.nbytes)}."
    )
    argnames = state.names[0] if is_one else tuple(state.names)
    remedy = f"Give jit donate_argnames={argnames!r}, and use only the new values after the call."
    first = max(state.inputs, key=lambda at: input_bytes(graph, [at]))
    return Finding("donation", message, definition_of(graph), remedy, f"in{first}", "not donated")
