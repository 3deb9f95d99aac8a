"""Naming the operation or input behind a NaN or Inf in the result, and saying what to do."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jpviz._format import counted
from jpviz._ir import (
    Finding,
    Graph,
    Op,
    Path,
    Row,
    Table,
    call_stack,
    ops_along,
    place_of,
    source_of,
)
from jpviz._jax.run import origins, remedies, words
from jpviz._jax.run.interpreter import Held
from jpviz._jax.run.record import Birth, Record
from jpviz._jax.run.tallies import Tally, on_host
from jpviz._jax.run.trail import Follower, Trail, body_at, phase_at

_INFIX = {"add": "+", "add_any": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**", "rem": "%"}
_HAVE_POLES = ("div", "pow", "rsqrt", "integer_pow")
_MOST_MODULES = 3
_ASKED = "The code asks for NaN here."
_MASKED = "; where masks it, but not in the gradient"


class Blame(NamedTuple):
    finding: Finding
    headline: str
    badge: str
    trail: Trail
    operands: Table | None = None


def blamed(graph: Graph, record: Record, results: Sequence[Held]) -> list[Blame]:
    """One for the NaN in the results, and one for the Inf if that has another cause."""
    found: dict[Any, Blame] = {}
    for kind, test in (("nan", np.isnan), ("inf", np.isinf)):
        firsts = {}
        for at, held in enumerate(results):
            if held.origin is not None:
                serials = origins.serial(held.origin)[test(on_host(held.value))]
                firsts[at] = int(serials.min(initial=origins.SERIALS))
        number = min(firsts.values(), default=origins.SERIALS)
        if number < origins.SERIALS and (birth := record.birth(number)).key not in found:
            outputs = [at for at, first in firsts.items() if first == number]
            trail = Follower(graph, record).trail(birth, number, outputs)
            others = counted(len(outputs) - 1, "other output")
            reached = graph.outputs[trail.output].name + f" and {others}" * (len(outputs) > 1)
            describe = _of_input if birth.path is None else _of_operation
            found[birth.key] = describe(graph, record, birth, kind, trail, reached)
    return list(found.values())


def _spelled(kind: str) -> str:
    return {"nan": "NaN", "inf": "Inf"}[kind]


def _of_input(
    graph: Graph, record: Record, birth: Birth, kind: str, trail: Trail, reached: str
) -> Blame:
    at = graph.root.inputs.index(birth.key[1])
    name, tally = graph.inputs[at].name, record.tallies[birth.key]
    held = "NaN" if kind == "nan" and tally.nans else "Inf"
    becomes = f" as {_spelled(kind)}" * (held != _spelled(kind))
    message = (
        f"{held} came in with the input {name} ({words.faults(tally)} of {tally.count:,}), "
        f"and reaches {reached}{becomes}."
    )
    source = next(filter(None, (source_of(graph, path) for path in trail.paths)), "")
    remedy = f"Look at what made {name}: jpviz.run on that function names the operation."
    headline = f"{held} came in with the input {name}"
    if trail.mask is not None:  # Such as labels that are NaN where they are missing.
        message += f" {_masking(graph, trail.mask)}."
        headline, remedy = headline + _MASKED, remedies.MASKED
    finding = Finding(kind, message, source, remedy, f"in{at}")
    return Blame(finding, headline, f"{held} comes in here", trail)


def _of_operation(
    graph: Graph, record: Record, birth: Birth, kind: str, trail: Trail, reached: str
) -> Blame:
    path = birth.path
    assert path is not None
    op = ops_along(graph, path)[-1][2]
    tally = record.tallies[birth.key]
    is_nan = np.isnan(birth.sample[-1]) if birth.sample else kind == "nan" and tally.nans
    made = "NaN" if is_nan else "Inf"
    source, callee = source_of(graph, path), _called(graph, path)
    # JAX works out part of a derivative, such as 0.5 / sqrt(x), while it goes forward.
    at_pole = 0 in birth.sample[:-1] and op.primitive in _HAVE_POLES
    is_named = callee.rpartition(".")[2] in ("", op.primitive)
    is_steep = at_pole and not is_named and trail.escape is not None and trail.mask is None
    is_steep = is_steep and (trail.escape == path or not is_nan)
    is_derivative = bool(callee) and (is_steep or trail.escape == path)
    what = op.primitive
    if is_derivative or not is_named:
        what += f" in {'the derivative of ' * is_derivative}{callee}"
    when = _when(graph, birth, path, is_derivative)
    example = _example(op, birth.sample)
    example = example and f": {example}"
    spelled = _spelled_nan(graph, record, birth, path) if is_nan else ""
    turn = _turn(graph, record, trail) if made != _spelled(kind) and not tally.nans else ""
    sentences = (
        f"{what} made the first {made}{when}{example}.",
        spelled,
        turn,
        _way_out(graph, path, trail, reached + " as NaN" * (made != _spelled(kind) and not turn)),
    )
    if trail.mask is not None:
        remedy = remedies.MASKED
    elif spelled or is_steep:
        remedy = remedies.SPELLED if spelled else remedies.STEEP
    else:
        meets_inf = bool(is_nan) and any(seen.infs for seen in birth.operands or ())
        remedy = remedies.usual(op.primitive, callee, birth.sample[:-1], meets_inf)
    finding = Finding(kind, " ".join(filter(None, sentences)), source, remedy, place_of(path))
    headline = f"first {made} from {what}{source and f' at {source}'}{when}"
    headline += "; it becomes NaN" * (made != _spelled(kind))
    headline += _MASKED * (trail.mask is not None)
    trip = birth.trips[-1] if birth.trips else None
    badge = f"first {made}" + ("" if trip is None else f", {words.ordinal(trip + 1)} iteration")
    return Blame(finding, headline, badge + example, trail, _operands(graph, record, birth, op))


def _called(graph: Graph, path: Path) -> str:
    """What the innermost line outside JAX calls."""
    stack = call_stack(graph, path)
    return stack[0].callee if stack else ""


def _when(graph: Graph, birth: Birth, path: Path, is_derivative: bool) -> str:
    modules = [
        group.name
        for body, at, _ in ops_along(graph, path)
        for group in graph.bodies[body].groups
        if group.kind == "module" and group.start <= at < group.stop
    ]
    parts = [f"in {'/'.join(modules[-_MOST_MODULES:])}"] if modules else []
    parts += [f"in {words.iterations(birth.trips)}"] if birth.trips else []
    parts += [] if birth.device is None else [f"on device {birth.device}"]
    phase = phase_at(graph, path)
    if phase == "backward":
        parts.append("in the backward pass")
    elif phase and not is_derivative:  # What a checkpoint makes again is still forward work.
        parts.append("in the forward pass")
    return " " * bool(parts) + ", ".join(parts)


def _spelled_nan(graph: Graph, record: Record, birth: Birth, path: Path) -> str:
    number, _, op = ops_along(graph, path)[-1]
    body = graph.bodies[number]
    for index in op.operands:
        if body.values[index].literal == "nan":
            return _ASKED
        if index in body.consts and record.tallies[path[:-1], index].nans:
            return f"The constant {body.values[index].name or 'array'} holds NaN."
    # A literal that was handed to a call, as jnp.var's is when ddof leaves no samples.
    return _ASKED if any(map(np.isnan, birth.sample[:-1])) else ""


def _turn(graph: Graph, record: Record, trail: Trail) -> str:
    """Where an Inf becomes NaN."""
    for path in trail.paths:
        op, source = ops_along(graph, path)[-1][2], source_of(graph, path)
        if any(record.tallies[path[:-1], result].nans for result in op.results):
            return f"It becomes NaN in {op.primitive}{source and f' at {source}'}."
    return ""


def _way_out(graph: Graph, path: Path, trail: Trail, reached: str) -> str:
    if trail.mask is None:
        through = " through the backward pass" * (trail.escape not in (None, path))
        return f"It reaches {reached}{through}."
    return f"{_masking(graph, trail.mask)} and reaches {reached}."


def _masking(graph: Graph, mask: Path) -> str:
    source = source_of(graph, mask)
    return (
        f"The where{source and f' at {source}'} masks the value going forward, but it escapes "
        "through the backward pass"
    )


def _example(op: Op, sample: Sequence[Any]) -> str:
    if not sample:
        return ""
    *operands, result = map(words.roughly, sample)
    if op.primitive == "integer_pow":
        return f"{operands[0]} ** {op.param('y')} = {result}"
    if op.primitive == "convert_element_type":
        return f"{operands[0]} as {op.param('new_dtype')} = {result}"
    if op.primitive in _INFIX:
        return f"{f' {_INFIX[op.primitive]} '.join(operands)} = {result}"
    return f"{op.primitive}({', '.join(operands)}) = {result}"


def _operands(graph: Graph, record: Record, birth: Birth, op: Op) -> Table:
    prefix, _ = birth.key
    values = graph.bodies[body_at(graph, prefix)].values
    seen = birth.operands or [record.tallies.get((prefix, i), Tally(1, 0)) for i in op.operands]
    rows = []
    for slot, (index, tally) in enumerate(zip(op.operands, seen)):
        value = values[index]
        text = f"= {value.literal}" if value.literal else words.tally_text(tally, value.type.dtype)
        cells = (value.name or f"#{slot + 1}", value.type.text, text)
        rows.append(Row(cells, place_of(birth.path or ())))
    title = f"Operands of {op.primitive}" + ", over the whole run" * (birth.operands is None)
    return Table(title, ("operand", "type", "values"), tuple(rows))
