"""Matching the variables seen while tracing to the results of a body's equations."""

from collections.abc import Sequence
from typing import Any

from jpviz._jax.capture.calls import Call, Naming, Site
from jpviz._jax.capture.sources import Sources
from jpviz._jax.capture.stacks import Stack


def input_names(jaxpr: Any, stacks: Sequence[Stack]) -> dict[Any, str]:
    """What the body's function calls its inputs. A jaxpr's own `arg_names` can be stale."""
    calls = (call for stack in stacks[:8] for call in stack.calls)
    known = next((call.arguments for call in calls if call.arguments is not None), {})
    return {variable: known[variable] for variable in jaxpr.invars if variable in known}


def result_names(jaxpr: Any, stacks: Sequence[Stack], sources: Sources) -> dict[Any, str]:
    """Names by jaxpr variable."""
    found: dict[Any, Naming] = {}
    rewritten: dict[Site, list[Any]] = {}
    for eqn, stack in zip(jaxpr.eqns, stacks):
        namings = stack.site.namings
        if namings:
            found.update((v, namings[id(v)]) for v in eqn.outvars if id(v) in namings)
            if stack.context.phase != "backward":
                rewritten.setdefault(stack.site, []).append(eqn)
    for site, eqns in rewritten.items():
        for naming in (site.namings or {}).values():
            if (
                naming.variable not in found
                and (variable := _counterpart(naming, eqns)) is not None
            ):
                found.setdefault(variable, naming)
    inner = {
        v: naming.call for v, naming in found.items() if sources.is_library(naming.call.package)
    }
    for variable in _escaping(jaxpr, stacks, inner):
        found.pop(variable, None)
    return {variable: naming.name for variable, naming in found.items()}


def _counterpart(naming: Naming, eqns: list[Any]) -> Any:
    """The variable in a transformed copy of the jaxpr, if only one equation can have become it."""
    same = [
        eqn
        for eqn in eqns
        if eqn.primitive is naming.primitive
        and all(eqn.params.get(key) == value for key, value in naming.params.items())
    ]
    # A transformation may drop or reorder the results of an equation that has several.
    if len(same) != 1 or same[0].primitive.multiple_results:
        return None
    variable = same[0].outvars[0]
    return variable if variable.aval.dtype == naming.variable.aval.dtype else None


def _escaping(jaxpr: Any, stacks: Sequence[Stack], named_in: dict[Any, Call]) -> set[Any]:
    """A library's name for a value means nothing to the code that it is returned to."""
    if not named_in:
        return set()
    by_id = {id(variable): call for variable, call in named_in.items()}
    escaping = {variable for variable in jaxpr.outvars if id(variable) in by_id}
    for eqn, stack in zip(jaxpr.eqns, stacks):
        for variable in eqn.invars:
            call = by_id.get(id(variable))
            if (
                call is not None
                and stack.context.phase != "backward"
                and call not in stack.site.call.path
            ):
                escaping.add(variable)
    return escaping
