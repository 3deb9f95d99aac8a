"""`jpviz.profile`."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from jpviz._api.tracing import Names, Positions, tracer_of
from jpviz._program import Program

if TYPE_CHECKING:
    pass


def profile(
    f: Any, *, runs: int = 10, static_argnums: Positions = (), static_argnames: Names = ()
) -> Callable[..., Program]:
    """`profile(f)(*args, **kwargs)` compiles the call, runs it `runs` times, and adds the time."""
    from jpviz._jax import profile as profiling

    tracer = tracer_of(f, static_argnums, static_argnames)
    if isinstance(runs, bool) or not isinstance(runs, numbers.Integral) or runs < 1:
        raise ValueError(f"runs must be a positive integer, got {runs!r}")
    return lambda *args, **kwargs: Program(profiling.timed(lambda: tracer(*args, **kwargs), runs))
