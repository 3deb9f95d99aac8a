"""The cause of a NaN or Inf, in words."""

from collections.abc import Sequence
from typing import NamedTuple

from jpviz._analysis.values.blame import Blame, blames_of, callee_of
from jpviz._format import ordinal
from jpviz._ir import Finding, Graph, Op, Path, source_of
from jpviz._ir.cache import per_graph
from jpviz._ir.index import index_of
from jpviz._ir.primitives import primitive
from jpviz._ir.sites import op_at, summary_at
from jpviz._report.values import remedies, words
from jpviz._report.values.words import SPELLED

_MOST_MODULES = 3
_MASKED = "; where masks it, but not in the gradient"


class Explanation(NamedTuple):
    """The wording of one `Blame`: a finding, and a headline for the picture."""

    blame: Blame
    finding: Finding
    headline: str


@per_graph
def explanations_of(graph: Graph) -> list[Explanation]:
    return [
        _of_operation(graph, blame, blame.operation) if blame.operation else _of_input(graph, blame)
        for blame in blames_of(graph)
    ]


def findings(graph: Graph, kind: str) -> list[Finding]:
    return [
        explanation.finding
        for explanation in explanations_of(graph)
        if explanation.finding.kind == kind
    ]


def _reached(graph: Graph, blame: Blame) -> str:
    outputs = words.outputs(graph, blame.path.output, len(blame.fault.outputs))
    has_changed = blame.made != blame.fault.kind and blame.becomes_nan_at is None
    return f"{outputs} as {SPELLED[blame.fault.kind]}" if has_changed else outputs


def _of_input(graph: Graph, blame: Blame) -> Explanation:
    at, summary = graph.root.inputs.index(blame.key[1]), summary_at(graph, blame.key)
    name, made = graph.inputs[at].name, SPELLED[blame.made]
    headline = f"{made} came in with the input {name}"
    message = (
        f"{headline} ({words.faults(summary)} of {summary.elements:,}), "
        f"and reaches {_reached(graph, blame)}."
    )
    source = next(filter(None, (source_of(graph, path) for path in blame.path.steps)), "")
    remedy = f"Look at what made {name}: jpviz.run on that function names the operation."
    if blame.path.mask is not None:  # Such as labels that are NaN where they are missing.
        message += f" {_masking(graph, blame.path.mask)}."
        headline, remedy = headline + _MASKED, remedies.remedy(graph, blame)
    finding = Finding(blame.fault.kind, message, source, remedy, f"in{at}", f"{made} comes in here")
    return Explanation(blame, finding, headline)


def _of_operation(graph: Graph, blame: Blame, path: Path) -> Explanation:
    op, birth, made = op_at(graph, path), blame.fault.birth, SPELLED[blame.made]
    what, callee = op.primitive, callee_of(graph, path)
    if blame.is_derivative:
        what += f" in the derivative of {callee or '**'}"
    elif callee.rpartition(".")[2] not in ("", op.primitive):
        what += f" in {callee}"
    when, example = _when(graph, blame, path), _example(op, birth.sample)
    sentences = [
        f"{what}{words.in_library(graph, path)} made the first {made}{when}{example}.",
        remedies.evidence(graph, blame, path),
    ]
    if blame.becomes_nan_at is not None:
        sentences.append(f"It becomes NaN in {words.operation_at(graph, blame.becomes_nan_at)}.")
    sentences.append(_way_out(graph, blame, path))
    headline = f"first {made} from {what}{words.at(graph, path)}{when}"
    if blame.made != blame.fault.kind:
        headline += "; it becomes NaN"
    trip = birth.trips[-1] if birth.trips else None
    badge = f"first {made}" + ("" if trip is None else f", {ordinal(trip + 1)} iteration")
    finding = Finding(
        blame.fault.kind,
        " ".join(filter(None, sentences)),
        source_of(graph, path),
        remedies.remedy(graph, blame),
        birth.place,
        badge + example,
    )
    return Explanation(blame, finding, headline if blame.path.mask is None else headline + _MASKED)


def _when(graph: Graph, blame: Blame, path: Path) -> str:
    index, birth = index_of(graph), blame.fault.birth
    modules, phase = index.modules(path), index.phase(path)
    parts = [f"in {'/'.join(modules[-_MOST_MODULES:])}"] if modules else []
    parts += [f"in {words.iterations(birth.trips)}"] if birth.trips else []
    parts += [] if birth.device is None else [f"on device {birth.device}"]
    if phase == "backward":
        parts.append("in the backward pass")
    elif phase and not blame.is_derivative:  # What a checkpoint makes again is still forward work.
        parts.append("in the forward pass")
    return f" {', '.join(parts)}" if parts else ""


def _way_out(graph: Graph, blame: Blame, path: Path) -> str:
    reached = _reached(graph, blame)
    if blame.path.mask is not None:
        return f"{_masking(graph, blame.path.mask)} and reaches {reached}."
    through = "" if blame.path.escape in (None, path) else " through the backward pass"
    return f"It reaches {reached}{through}."


def _masking(graph: Graph, mask: Path) -> str:
    return (
        f"The where{words.at(graph, mask)} masks the value going forward, but it escapes through "
        "the backward pass"
    )


def _example(op: Op, sample: Sequence[float | None]) -> str:
    if len(sample) < 2:
        return ""
    *operands, result = map(words.roughly, sample)
    if op.primitive == "integer_pow":
        return f": {operands[0]} ** {op.param('y')} = {result}"
    if op.primitive == "convert_element_type":
        return f": {operands[0]} as {op.param('new_dtype')} = {result}"
    if symbol := primitive(op.primitive).symbol.replace("−", "-"):
        return f": {f' {symbol} '.join(operands)} = {result}"
    return f": {op.primitive}({', '.join(operands)}) = {result}"
