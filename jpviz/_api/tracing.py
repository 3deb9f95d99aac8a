"""`jpviz.trace`."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from jpviz._program import Program
from jpviz._view.options import names_in

if TYPE_CHECKING:
    from jpviz._jax.capture.tracing import Traced

Positions = int | Iterable[int] | None
Names = str | Iterable[str] | None


def tracer_of(f: Any, static_argnums: Positions, static_argnames: Names) -> Callable[..., Traced]:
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
    return lambda *args, **kwargs: tracing.trace(f, args, kwargs, tuple(map(int, positions)), names)


def trace(
    f: Any, *, compiled: bool = False, static_argnums: Positions = (), static_argnames: Names = ()
) -> Callable[..., Program]:
    """`trace(f)(*args, **kwargs)` is the `Program` of that call. Nothing is run.

    `f` is any callable, a Flax or Equinox module, a jaxpr or a `jax.jit(f).trace(...)`. With
    `compiled=True` it is compiled too, for the transfers that XLA adds and XLA's memory figures.
    """
    tracer = tracer_of(f, static_argnums, static_argnames)

    def traced(*args: Any, **kwargs: Any) -> Program:
        from jpviz._jax import sharding

        return Program(sharding.laid_out(tracer(*args, **kwargs), compiled))

    return traced
