"""From a function and its arguments to a jaxpr and its `Graph`. Nothing is compiled or run."""

import inspect
import keyword
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import jax

from jpviz._ir import Graph
from jpviz._jax import compat
from jpviz._jax.capture import recorder
from jpviz._jax.capture.arguments import FlatCall
from jpviz._jax.capture.calls import Recording
from jpviz._jax.capture.code import package_of
from jpviz._jax.capture.walk import Walk, function_of, leaves_of

_CONTROL_FLOW_ADVICE = (
    "jpviz: Python cannot branch or loop on a traced value. Use jax.lax.cond, lax.while_loop or "
    "jnp.where, or keep the argument concrete: jpviz.draw(f, static_argnames=...)."
)
_CLOSURE_ADVICE = "jpviz: pass the NNX module as an argument, or as the function, not in a closure."
_NEEDS_A_VALUE = (
    jax.errors.ConcretizationTypeError,
    jax.errors.TracerIntegerConversionError,
    jax.errors.TracerArrayConversionError,
)


class Traced(NamedTuple):
    graph: Graph
    jaxpr: Any
    """Closed, or a plain one if the user gave that. The graph's paths index its equations."""
    arguments: list[Any] | None
    """One for each input, as the user gave it; None for a ready-made jaxpr without arguments."""
    rebuild_result: Callable[[Sequence[Any]], Any]
    """From the jaxpr's outputs to what the function returns."""
    compiler_options: tuple[tuple[str, Any], ...] = ()
    """Those of the user's `jax.jit`, which the jaxpr does not hold."""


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


def trace(
    function: Any,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    static_argnums: Collection[int] = (),
    static_argnames: Collection[str] = (),
) -> Traced:
    check_traceable(function)
    jaxpr = ready_made(function)
    if jaxpr is not None:
        name = getattr(function, "fun_name", None) or function_of(jaxpr)[0] or "jaxpr"
        graph = Walk(None, "").graph(name, jaxpr, *leaves_of(jaxpr), ())
        given = jax.tree.leaves((args, kwargs))
        if not given and isinstance(function, jax.stages.Traced):
            given = compat.abstract_arguments(function)
        return Traced(graph, jaxpr, given or None, list)

    call = FlatCall(function, args, kwargs, static_argnums, static_argnames)
    jaxpr, traced, base = _trace_with_fewest_statics(call)
    walk = Walk(base, _home_package(function))
    graph = walk.graph(call.name, jaxpr, call.leaves(traced), call.outputs, call.statics(traced))
    graph = graph._replace(structures=call.structures)
    options = compat.compiler_options(function)
    return Traced(graph, jaxpr, call.values(traced), call.rebuild_result, options)


def _trace_with_fewest_statics(call: FlatCall) -> tuple[Any, list[int], Recording]:
    """Trace Python numbers as JAX does; those that the function needs as numbers stay static."""
    attempts = _static_choices(call)
    static: Collection[int] = ()
    while True:
        traced = call.traced(static)
        try:
            with recorder.recording(sys._getframe()) as base:
                return _make_jaxpr(call, traced), traced, base
        except Exception as error:
            following = next(attempts, None) if _may_be_a_traced_number(error) else None
            if following is None:
                _advise(error)
                raise
            static = following


def _static_choices(call: FlatCall) -> Iterator[Collection[int]]:
    numbers = call.numbers
    integers = [i for i, value in zip(numbers, call.values(numbers)) if isinstance(value, int)]
    singles = [(index,) for index in integers + [i for i in numbers if i not in integers]]
    choices = [*(singles if len(numbers) <= 4 else ()), tuple(integers), tuple(numbers)]
    return (choice for choice in dict.fromkeys(choices) if choice)


def _may_be_a_traced_number(error: Exception) -> bool:
    kinds = (TypeError, ValueError, LookupError, OverflowError, AssertionError, AttributeError)
    return isinstance(error, kinds) or "Trace" in str(error)


def _make_jaxpr(call: FlatCall, traced: list[int]) -> Any:
    def flat(*tracers: Any) -> list[Any]:
        return call.call(traced, tracers)

    # JAX's errors name the function and the argument at fault: let those be the user's.
    flat.__name__ = flat.__qualname__ = call.name
    names = [leaf.name for leaf in call.leaves(traced)]
    if len(set(names)) == len(names) and all(
        n.isidentifier() and not keyword.iskeyword(n) for n in names
    ):
        parameters = [inspect.Parameter(n, inspect.Parameter.POSITIONAL_ONLY) for n in names]
        flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    # An axis that was never seen before misses JAX's trace caches.
    return jax.make_jaxpr(flat, axis_env=[(object(), 1)])(*call.values(traced))


def _advise(error: Exception) -> None:
    if isinstance(error, _NEEDS_A_VALUE):
        error.add_note(_CONTROL_FLOW_ADVICE)
    elif type(error).__name__ == "TraceContextError":
        error.add_note(_CLOSURE_ADVICE)


def _home_package(function: Any) -> str:
    """The installed package that defines the function: someone who draws it wants to see in."""
    function = getattr(function, "func", function)
    owner = getattr(function, "__self__", function)
    module = sys.modules.get(getattr(owner, "__module__", None) or "")
    package = package_of(getattr(module, "__file__", None) or "")
    return "" if package in ("jax", "jaxlib", "flax", "equinox", "haiku", "keras") else package
