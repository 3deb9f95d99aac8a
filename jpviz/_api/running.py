"""`jpviz.run`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from jpviz._api.tracing import Names, Positions, tracer_of
from jpviz._program import Program

if TYPE_CHECKING:
    pass


def run(
    f: Any, *, static_argnums: Positions = (), static_argnames: Names = ()
) -> Callable[..., Program]:
    """`run(f)(*args, **kwargs)` executes the call once, and adds a summary of each value.

    The program names the operation that made the first NaN or Inf that reaches the result.
    """
    from jpviz._jax import run as values

    tracer = tracer_of(f, static_argnums, static_argnames)
    return lambda *args, **kwargs: Program(values.observed(tracer(*args, **kwargs)))
