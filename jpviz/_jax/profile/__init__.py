"""Measured time: compile, run under JAX's profiler, and put kernels' time on their operations."""

import time
from collections.abc import Callable

import jax

from jpviz._ir import Graph
from jpviz._jax import sharding
from jpviz._jax.capture.tracing import Traced
from jpviz._jax.hlo import compile_tagged
from jpviz._jax.profile import runner
from jpviz._jax.profile.report import Stages, time_overlay
from jpviz._jax.profile.sampling import measure
from jpviz._progress import progress

_ONE_BY_ONE = {"xla_gpu_enable_command_buffer": ""}
"""Kernels that a GPU launches as one command buffer do not carry their instructions' names."""


def timed(trace: Callable[[], Traced], runs: int) -> Graph:
    started = time.perf_counter()
    traced = trace()
    tracing = time.perf_counter() - started
    runner.check_runnable(traced)
    graph = sharding.laid_out(traced, False)

    started = time.perf_counter()
    with progress("compiling"):
        executable = compile_tagged(traced, _ONE_BY_ONE if jax.default_backend() == "gpu" else {})
    compiling = time.perf_counter() - started

    module = executable.module()
    call = runner.Runner(executable, traced.arguments or [])
    with runner.refs_restored(traced):
        measured = measure(call, module, runs, tracing + compiling)
    overlay = time_overlay(graph, module, measured, Stages(tracing, compiling, call.devices))
    return graph._replace(overlays=(*graph.overlays, overlay))
