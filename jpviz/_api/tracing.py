"""`jpviz.trace`."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal

from jpviz._api.compiling import compiled_graph
from jpviz._ir.devices import checked_device
from jpviz._program import Program
from jpviz._view.options import names_in

if TYPE_CHECKING:
    from jpviz._jax.capture.tracing import Traced

Positions = int | Iterable[int] | None
Names = str | Iterable[str] | None
Errors = Literal["raise", "show"]


def tracer_of(
    f: Any,
    static_argnums: Positions,
    static_argnames: Names,
    *,
    errors: Errors = "raise",
    comparable: bool = True,
) -> Callable[..., Traced]:
    """Check what can be checked now, so that a mistake is reported where it is made."""
    from jpviz._jax.capture import tracing

    tracing.check_traceable(f)
    given: Any = () if static_argnums is None else static_argnums
    positions = tuple(given) if isinstance(given, Iterable) else (given,)
    if not all(isinstance(position, numbers.Integral) for position in positions):
        raise TypeError(
            f"static_argnums must be an integer or a sequence of them, got {static_argnums!r}"
        )
    names = names_in("static_argnames", static_argnames)
    if errors not in ("raise", "show"):
        raise ValueError(f'errors must be "raise" or "show", got {errors!r}')
    options = {"show_errors": errors == "show", "comparable": comparable}
    return lambda *args, **kwargs: tracing.trace(
        f, args, kwargs, tuple(map(int, positions)), names, **options
    )


def trace(
    f: Any,
    *,
    compiled: bool = False,
    device: Any = None,
    errors: Errors = "raise",
    static_argnums: Positions = (),
    static_argnames: Names = (),
) -> Callable[..., Program]:
    """`trace(f)(*args, **kwargs)` is the `Program` of that call. Nothing is run.

    Args:
        f: Any callable, a model, a jaxpr or a `jax.jit(f).trace(...)`.
        compiled: Compile it too, for the transfers that XLA adds and XLA's memory figures.
        device: An accelerator, such as "h100", for the least time on it and whether it fits.
        errors: If `f` raises, "show" gives the program as far as it got, with an `error` finding.
        static_argnums: Positions of arguments that are not to be traced.
        static_argnames: Names of such arguments.
    """
    tracer = tracer_of(f, static_argnums, static_argnames, errors=errors)
    return program_of(tracer, compiled, device)


def program_of(
    tracer: Callable[..., Traced], compiled: bool, device: Any
) -> Callable[..., Program]:
    figures = checked_device(device)

    def program(*args: Any, **kwargs: Any) -> Program:
        from jpviz._jax.sharding import sharded_graph

        traced = tracer(*args, **kwargs)
        has_failed = traced.graph.call is not None and traced.graph.call.failure is not None
        graph = compiled_graph(traced) if compiled and not has_failed else sharded_graph(traced)
        return Program(graph._replace(device=figures))

    return program
