"""`error`: the exception that stopped tracing or running, and what the failing call was given."""

import re
from collections.abc import Iterator

from jpviz._format import shorten
from jpviz._ir import Finding, Graph
from jpviz._ir.call import Failure, Operand
from jpviz._report.values.words import iterations

_LONGEST_CAUSE = 300
_MOST_INPUTS = 3
_ESCAPES = re.compile(r"\x1b\[[0-9;]*m")
_REMEDIES = {
    r"incompatible shapes for broadcasting": (
        "Shapes are matched from their last axes: add an axis with x[:, None], or transpose one."
    ),
    r"vmap got inconsistent sizes": (
        "Every mapped axis must have one size: say where each argument's is with in_axes, and use "
        "None for an argument that is not mapped."
    ),
    r"dot_general requires contracting dimensions": (
        "The last axis of the left operand must have the size of the right one's contracted axis."
    ),
    r"carry input and (carry )?output must have (equal types|the same)": (
        "The body must return its carry with the structure, shapes and dtypes that it was given."
    ),
    r"branches must have (equal output types|the same)|output must have (identical|same) type": (
        "Every branch must return the same structure, shapes and dtypes."
    ),
    r"boolean conversion of traced array": (
        "Python cannot branch on a traced value: use jnp.where or jax.lax.cond, or make the "
        "argument static."
    ),
    r"Array boolean indices must be concrete": (
        "A traced mask cannot decide a shape: use jnp.where(mask, x, 0), or jnp.nonzero(size=...)."
    ),
}
"""By a pattern in JAX's message."""


def find(graph: Graph) -> Iterator[Finding]:
    failure = graph.call.failure if graph.call else None
    if failure is None:
        return
    subject = f"`{failure.statement}`" if failure.statement else graph.name
    raised = f"{subject} raised {failure.exception}{_iteration(failure)}"
    sentences = [f"{raised}: {cause}" if (cause := _cause(failure)) else raised]
    sentences += dict.fromkeys(map(_operand_text, failure.operands))  # `x.T` may be given twice.
    remedies = (text for key, text in _REMEDIES.items() if re.search(key, failure.message, re.I))
    remedy = next(remedies, "") if graph.run is None else ""
    message = " ".join(one if one.endswith((".", "…")) else f"{one}." for one in sentences)
    yield Finding("error", message, failure.source, remedy, failure.place, failure.exception)


def _iteration(failure: Failure) -> str:
    return f" in {iterations(failure.trips)}" if failure.trips else ""


def _cause(failure: Failure) -> str:
    """The message, less what JAX goes on to say of where it happened."""
    text = re.split(r"\nThe error occurred while|\nSee https:", _ESCAPES.sub("", failure.message))
    return shorten(" ".join(text[0].split()), _LONGEST_CAUSE)


def _operand_text(operand: Operand) -> str:
    name, inputs = operand.name, [f"`{one}`" for one in operand.inputs]
    text = f"`{name}` is {operand.type}" if name else f"One operand is {operand.type}"
    if len(inputs) > _MOST_INPUTS:
        inputs[_MOST_INPUTS:] = [f"{len(inputs) - _MOST_INPUTS} more"]
    if operand.origin:
        how = f" by `{operand.expression}`" if operand.expression not in ("", name) else ""
        text += f", made at {operand.origin}{how}"
        return f"{text} from {', '.join(inputs)}" if inputs else text
    if operand.inputs == (name,):
        return f"{text}, an argument"
    return f"{text}, from {', '.join(inputs)}" if inputs else text
