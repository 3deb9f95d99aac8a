"""From a function and its arguments to a jaxpr and its `Graph`. Nothing is compiled or run."""

import os
import sys
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import jax

from jpviz._collector import collector_paused
from jpviz._ir import Graph
from jpviz._ir.call import CallFacts, StaleFunction
from jpviz._jax import compat, libraries
from jpviz._jax.capture import retries
from jpviz._jax.capture.arguments import FlatCall
from jpviz._jax.capture.attempts import Attempt, with_fewest_statics
from jpviz._jax.capture.code import is_jax, package_of
from jpviz._jax.capture.failure import failure_of
from jpviz._jax.capture.listings import cell_name
from jpviz._jax.capture.stack_room import with_stack_room
from jpviz._jax.capture.walk import Walk, leaves_of

_CONTROL_FLOW_ADVICE = (
    "Python cannot branch or loop on a traced value. Use jax.lax.cond, lax.while_loop or "
    "jnp.where, or keep the argument concrete: jpviz.draw(f, static_argnames=...)."
)
_HOW_TO_SEE = 'To see the program as far as it got, pass errors="show" to jpviz.draw, trace or run.'


class Traced(NamedTuple):
    graph: Graph
    jaxpr: Any
    """Closed, or a plain one if the user gave that. The graph's paths index its equations."""
    arguments: list[Any] | None
    """One for each input, as the user gave it; None for a ready-made jaxpr without arguments."""
    rebuild_result: Callable[[Sequence[Any]], Any]
    """From the jaxpr's outputs to what the function returns."""
    compiler_options: tuple[tuple[str, Any], ...] = ()
    """The options of the user's `jax.jit`, which the jaxpr does not hold."""


def ready_made(thing: Any) -> Any:
    """The jaxpr of a Jaxpr, a ClosedJaxpr or a `jit(f).trace(...)`; None for anything else."""
    if isinstance(thing, jax.stages.Traced):
        return thing.jaxpr
    return thing if compat.is_jaxpr(thing) else None


def check_traceable(thing: Any) -> None:
    if isinstance(thing, jax.stages.Lowered | jax.stages.Compiled):
        raise TypeError(
            f"a {type(thing).__name__} no longer holds its jaxpr: pass the function, or "
            "jax.jit(f).trace(*args)"
        )
    if ready_made(thing) is None and not callable(thing):
        raise TypeError(
            f"expected a function or a jaxpr, got {type(thing).__name__}: "
            "pass the function first and its arguments after, as in jpviz.draw(f)(x)"
        )


@with_stack_room
@collector_paused()
def trace(
    function: Any,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    static_argnums: Collection[int] = (),
    static_argnames: Collection[str] = (),
    *,
    show_errors: bool = False,
    comparable: bool = True,
) -> Traced:
    """Trace one call into a graph.

    A `comparable` graph also has what only a diff reads: jit's cache key, and constants.
    """
    check_traceable(function)
    jaxpr = ready_made(function)
    if jaxpr is not None:
        name = getattr(function, "fun_name", None) or compat.definition_of(jaxpr)[0] or "jaxpr"
        graph = Walk(None, "", read_constants=comparable).graph(name, jaxpr, *leaves_of(jaxpr), ())
        given = jax.tree.leaves((args, kwargs))
        if not given and isinstance(function, jax.stages.Traced):
            given = compat.abstract_arguments(function)
        return Traced(graph, jaxpr, given or None, list)

    call = FlatCall(function, args, kwargs, static_argnums, static_argnames)
    attempt = with_fewest_statics(call, show_errors)
    if attempt.error is not None and attempt.jaxpr is None:
        _add_note(attempt.error)
        raise attempt.error
    walk = Walk(attempt.recording, _home_package(function), read_constants=comparable)
    statics = call.statics(attempt.traced)
    graph = walk.graph(call.name, attempt.jaxpr, attempt.inputs, (*attempt.outputs,), statics)
    key = call.cache_key(attempt.traced) if comparable else ()
    failure = None if attempt.error is None else failure_of(graph, attempt.error, attempt.operands)
    if failure is not None and not failure.source and call.definition is not None:
        code = call.definition.__code__  # A transformation raised, outside any line of the user's.
        failure = failure._replace(source=_source(code.co_filename, str(code.co_firstlineno)))
    quiet = any(library.donates_quietly(function) for library in libraries.imported())
    graph = graph._replace(call=CallFacts(key, _stale_functions(attempt), failure, quiet))
    options = compat.compiler_options(function)
    return Traced(graph, attempt.jaxpr, attempt.arguments, attempt.rebuild_result, options)


def _stale_functions(attempt: Attempt) -> tuple[StaleFunction, ...]:
    places = dict.fromkeys(map(compat.definition_of, attempt.stale_jaxprs()))
    return tuple(
        StaleFunction(name, "" if is_jax(file) or package_of(file) else _source(file, line))
        for name, file, line in places
    )


def _source(file: str, line: str) -> str:
    return f"{cell_name(file) or os.path.basename(file)}:{line}" if file else ""


def _add_note(error: Exception) -> None:
    advice = [library.advice(error) for library in libraries.imported()]
    if isinstance(error, retries.NEEDS_A_VALUE):
        advice.append(_CONTROL_FLOW_ADVICE)
    if not any(note.startswith("jpviz:") for note in getattr(error, "__notes__", ())):
        error.add_note(" ".join(["jpviz:", *filter(None, advice), _HOW_TO_SEE]))


def _home_package(function: Any) -> str:
    """The installed package that defines the function: someone who draws it wants to see in."""
    function = getattr(function, "func", function)
    owner = getattr(function, "__self__", function)
    module = sys.modules.get(getattr(owner, "__module__", None) or "")
    package = package_of(getattr(module, "__file__", None) or "")
    closed = ("jax", "jaxlib", *(library.package for library in libraries.imported()))
    return "" if package in closed else package
