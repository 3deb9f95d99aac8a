"""`jpviz.profile`."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jpviz._api.tracing import Names, Positions, tracer_of
from jpviz._ir.devices import checked_device, known_device
from jpviz._program import Program


def profile(
    f: Any,
    *,
    runs: int = 10,
    trace: str | os.PathLike[str] | None = None,
    device: Any = None,
    static_argnums: Positions = (),
    static_argnames: Names = (),
) -> Callable[..., Program]:
    """`profile(f)(*args, **kwargs)` is the `Program` of that call, with its measured time.

    Args:
        f: What `jpviz.trace` takes.
        runs: How often to run the compiled call, after one run to warm up.
        trace: A folder that `jax.profiler.trace` wrote while `jax.jit(f)` ran, or a `.xplane.pb`
            file in it. Nothing is then run, and the arguments can be shapes.
        device: What to compare the rates with, as in `jpviz.trace`. By default, the device that ran
            it, if jpviz knows its peak figures.
        static_argnums: Positions of arguments that are not to be traced.
        static_argnames: Names of such arguments.
    """
    from jpviz._api.recorded import recorded_graph
    from jpviz._api.sampling import sampled_graph

    tracer = tracer_of(f, static_argnums, static_argnames)
    if isinstance(runs, bool) or not isinstance(runs, numbers.Integral) or runs < 1:
        raise ValueError(f"runs must be a positive integer, got {runs!r}")
    if not isinstance(trace, str | os.PathLike | None):
        raise TypeError(f"trace must be the path of what jax.profiler wrote, got {trace!r}")
    given = checked_device(device)

    def profiled(*args: Any, **kwargs: Any) -> Program:
        if trace is None:
            graph = sampled_graph(lambda: tracer(*args, **kwargs), runs)
        else:
            graph = recorded_graph(lambda: tracer(*args, **kwargs), Path(trace).expanduser())
        kind = graph.profile.device_kind if graph.profile else ""
        return Program(graph._replace(device=given or known_device(kind)))

    return profiled
