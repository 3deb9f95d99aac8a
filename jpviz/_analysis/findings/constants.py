"""`large_constant`: a big array that the function closes over."""

from collections.abc import Iterator

from jpviz._analysis.findings.survey import Survey, spoken
from jpviz._analysis.liveness import Needs
from jpviz._format import size
from jpviz._ir import Finding, Path

_LARGE = 2**20
_REMEDY = (
    "Pass it as an argument. A closed-over array is built into the compiled program, which slows "
    "compilation and keeps the values that it had when it was traced."
)


def large_constants(survey: Survey) -> Iterator[Finding]:
    seen = set()
    first_uses: dict[Needs, dict[int, int]] = {}
    for needs in survey.uses:
        body = survey.graph.bodies[needs.body]
        for index in body.consts:
            value = body.values[index]
            nbytes = value.type.nbytes or 0
            is_large = nbytes >= _LARGE and value.type.kind == "array"
            if is_large and index in needs.values and (needs.body, index) not in seen:
                seen.add((needs.body, index))
                message = f"The function closes over {spoken(value)}, a constant of {size(nbytes)}."
                path = survey.routes.path(needs.body, 0)[:-1]
                path += _first_use(survey, needs, index, first_uses)
                finding = survey.finding(
                    "large_constant", message, _REMEDY, path if len(path) % 2 else path[:-1]
                )
                yield finding if path else finding._replace(place=f"out{body.outputs.index(index)}")


def _first_use(
    survey: Survey, needs: Needs, value: int, first_uses: dict[Needs, dict[int, int]]
) -> Path:
    """Down through the user's own calls. It ends with a region if that only returns the value."""
    path: list[int] = []
    while True:
        ops = survey.graph.bodies[needs.body].ops
        if needs not in first_uses:
            first_uses[needs] = {
                v: at
                for at in reversed(needs.ops)
                for v in needs.operands.get(at, ops[at].operands)
            }
        at = first_uses[needs].get(value)
        if at is None:
            return tuple(path)
        op = ops[at]
        receivers = (
            (number, inner, inside)
            for number, inner in needs.inner.get(at, {}).items()
            for port, inside in zip(
                op.regions[number].inputs, survey.graph.bodies[inner.body].inputs
            )
            if port.slot is not None and op.operands[port.slot] == value and inside in inner.values
        )
        receiver = None if survey.is_builtin(op) else next(receivers, None)
        if receiver is None:
            return (*path, at)
        number, needs, value = receiver
        path += (at, number)
