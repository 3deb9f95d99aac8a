"""One call under JAX's profiler."""

import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import jax

from jpviz._ir.events import Line
from jpviz._jax.profile.traces import read_trace, trace_files

_MOST_EVENTS = 1_000_000
"""The profiler may drop the events after these."""


class Recording(NamedTuple):
    seconds: float
    lines: list[Line]
    is_whole: bool


def record(call: Callable[[], float], limit: float | None) -> Recording:
    """Profile a call, for at most `limit` seconds: the profiler keeps every event in memory."""
    cut = threading.Event()

    def stop_early() -> None:
        cut.set()
        jax.profiler.stop_trace()

    timer = threading.Timer(limit or 0, stop_early)
    with tempfile.TemporaryDirectory(prefix="jpviz-") as folder:
        _start(folder)
        try:
            if limit is not None:
                timer.start()
            seconds = call()
        finally:
            timer.cancel()
            if timer.is_alive():
                timer.join()
            if not cut.is_set():
                jax.profiler.stop_trace()
        lines = [line for file in trace_files(Path(folder)) for line in read_trace(file).lines]
    is_whole = not cut.is_set() and sum(len(line.events) for line in lines) < _MOST_EVENTS
    return Recording(seconds, lines, is_whole)


def _start(folder: str) -> None:
    options = jax.profiler.ProfileOptions()
    options.host_tracer_level = 2  # At JAX 0.6's default of 1, the CPU's kernels leave no events.
    options.python_tracer_level = 0
    options.enable_hlo_proto = False
    try:
        jax.profiler.start_trace(folder, profiler_options=options)
    except RuntimeError as error:
        if "already" not in str(error):
            raise
        raise RuntimeError(
            "JAX's profiler is already running, and jpviz.profile needs it: call it outside "
            "jax.profiler.trace, or after jax.profiler.stop_trace()"
        ) from None
