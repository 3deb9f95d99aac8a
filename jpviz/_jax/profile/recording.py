"""One call under JAX's profiler."""

import gzip
import json
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax

_MOST_EVENTS = 1_000_000
"""The profiler drops the events after these."""


class Recording(NamedTuple):
    seconds: float
    events: list[dict[str, Any]]
    """In the Trace Event format."""
    is_whole: bool


def record(call: Callable[[], float], limit: float | None) -> Recording:
    """The profiler stops after `limit` seconds, since it keeps every event in memory."""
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
        events = [
            event
            for file in Path(folder).rglob("*.trace.json.gz")
            for event in json.loads(gzip.decompress(file.read_bytes()).decode(errors="replace"))[
                "traceEvents"
            ]
        ]
    return Recording(seconds, events, not cut.is_set() and len(events) < _MOST_EVENTS)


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
