"""Telling the state that a call changes from the state that it only hands back."""

from typing import Any

from jpviz._jax import compat, rules

_IDENTITIES = frozenset({"copy", "copy_p", "stop_gradient", "pvary"})


def forwarded_inputs(jaxpr: Any) -> list[int | None]:
    """For each output, the input that it is unchanged, through any calls and loops."""
    jaxpr = compat.open_jaxpr(jaxpr)[0]
    inputs = {id(variable): at for at, variable in enumerate(jaxpr.invars)}
    for eqn in jaxpr.eqns:
        if any(id(operand) in inputs for operand in eqn.invars):
            for result, slot in _forwarded_operands(eqn).items():
                if (at := inputs.get(id(eqn.invars[slot]))) is not None:
                    inputs[id(eqn.outvars[result])] = at
    return [inputs.get(id(variable)) for variable in jaxpr.outvars]


def _forwarded_operands(eqn: Any) -> dict[int, int]:
    """The operand that a result is, whichever body runs and however often."""
    if eqn.primitive.name in _IDENTITIES:
        return {0: 0}
    form, bodies = rules.wiring(eqn)
    if form not in ("call", "cond", "while", "scan", "mapped"):
        return {}
    each = [_through(body) for body in (bodies[-1:] if form == "while" else bodies)]
    return {
        result: slot
        for result, slot in each[0].items()
        if all(other.get(result) == slot for other in each)
        and eqn.outvars[result].aval.shape == eqn.invars[slot].aval.shape
    }


def _through(body: rules.Sub) -> dict[int, int]:
    carries = [port for port in body.inputs if port.role == "carry"]
    found = {}
    for port, at in zip(body.outputs, forwarded_inputs(body.jaxpr)):
        if at is None or port.slot is None or (source := body.inputs[at]).slot is None:
            continue
        if port.role == "carry":
            is_same = source == carries[port.slot]
        else:
            is_same = source.role == ("each" if port.role == "stack" else port.role)
        if is_same and source.note == port.note:
            found[port.slot] = source.slot
    return found
