"""`jpviz.run`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jpviz._api.tracing import Errors, Names, Positions, tracer_of
from jpviz._program import Program
from jpviz._view.options import names_in


def run(
    f: Any,
    *,
    keep: Names = (),
    errors: Errors = "raise",
    static_argnums: Positions = (),
    static_argnames: Names = (),
) -> Callable[..., Program]:
    """`run(f)(*args, **kwargs)` executes the call, and adds a summary of each value.

    Its findings name the cause of a NaN or Inf in the result, an index out of bounds, and a carry
    that grows without bound. In a compiled loop, figures are float32 unless x64 is on, matrices are
    not examined, and inner loops have no plot.

    Args:
        f: Any callable, a model, a jaxpr or a `jax.jit(f).trace(...)`.
        keep: Variables, modules, functions or `file.py:12` whose arrays go in `program.kept`, with
            `*` and `?` as wildcards. Together they may take 1 GiB. A jaxpr has no variables.
        errors: With "show", a call that fails gives the program as far as it got.
        static_argnums: Positions of arguments that are not to be traced.
        static_argnames: Names of such arguments.
    """
    from jpviz._jax.run import executed, executed_keeping

    tracer = tracer_of(f, static_argnums, static_argnames, errors=errors)
    patterns = names_in("keep", keep)

    def running(*args: Any, **kwargs: Any) -> Program:
        traced = tracer(*args, **kwargs)
        if traced.graph.call is not None and traced.graph.call.failure is not None:
            return Program(traced.graph)
        if not patterns:
            return Program(executed(traced, errors == "show").graph)
        return Program(
            *executed_keeping(traced, lambda: tracer(*args, **kwargs), patterns, errors == "show")
        )

    return running
