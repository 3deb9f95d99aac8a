"""`profile` on this machine: compile, then choose which runs to profile and which to time."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator

from jpviz._analysis.hlo.schedule import launches
from jpviz._analysis.hlo.text import Module
from jpviz._analysis.profile import samples, timeline
from jpviz._analysis.profile.overhead import without_stalls
from jpviz._analysis.profile.samples import Sample
from jpviz._api.compiling import read_executable
from jpviz._collector import collector_paused
from jpviz._ir import Graph
from jpviz._jax.capture.tracing import Traced
from jpviz._jax.hlo import compile_tagged
from jpviz._jax.profile import runner
from jpviz._jax.profile.recording import record
from jpviz._progress import progress

MOST_KERNELS = 100_000
"""To aim for in one recording. A long loop launches more than memory would hold."""
_FIRST_LOOK = 0.5
"""Seconds to record of a loop of unknown length, to learn how fast it makes events."""
_ALLOWANCE = 0.05
"""The share that the profiler may add to the work, past its first run."""


@collector_paused()
def sampled_graph(trace: Callable[[], Traced], runs: int) -> Graph:
    with runner.as_in_production():
        started = time.perf_counter()
        traced = trace()
        tracing = time.perf_counter() - started
        runner.check_runnable(traced)
        with progress("compiling"):
            executable = compile_tagged(traced, runner.xla_options())
        compiling = time.perf_counter() - started - tracing
        graph, module = read_executable(traced, executable)
        with runner.running(traced):
            calls = runner.Runner(executable, traced.arguments or [])
            warm_up, profiled, plain = _measure(calls, graph, module, runs, tracing + compiling)
    run = statistics.median(plain or [sample.run_seconds for sample in profiled])
    profile = samples.profile_of(graph, module, profiled, min(run, warm_up, *plain))
    devices = executable.devices()
    return graph._replace(
        profile=profile._replace(
            run_seconds=run,
            trace_seconds=tracing,
            compile_seconds=compiling,
            plain_runs=len(plain),
            profiled_runs=len(profiled),
            devices=len(devices),
            device_kind=devices[0].device_kind,
        )
    )


def _measure(
    calls: runner.Runner, graph: Graph, module: Module, runs: int, spent: float
) -> tuple[float, list[Sample], list[float]]:
    """Warm up, profile up to half of the runs, and time the rest undisturbed."""
    with progress("running", runs + 1) as advance:
        warm_up = calls.prepared()()
        advance()
        profiled = []
        for sample in _samples(calls, graph, module, warm_up, spent + warm_up * (runs + 1)):
            profiled.append(sample)
            advance()
            if 2 * len(profiled) >= runs:
                break
        plain = []
        for _ in range(runs - len(profiled)):
            plain.append(calls.prepared()())
            advance()
    return warm_up, profiled, plain


def _samples(
    calls: runner.Runner, graph: Graph, module: Module, warm_up: float, work: float
) -> Iterator[Sample]:
    """Profiled runs, for as long as they are cheap beside `work` seconds."""
    launched = launches(graph, module)
    total = sum(runs.times for runs in launched.values())
    has_open_loop = any(one.opcode == "while" and one.trips is None for one in launched)
    limit = _FIRST_LOOK if has_open_loop else None
    if total > max(MOST_KERNELS, 2 * len(launched)):
        limit = min(max(warm_up * MOST_KERNELS / total, 0.05), limit or warm_up)
    allowance = _ALLOWANCE * work
    for number in itertools.count():
        call = calls.prepared()
        started = time.perf_counter()
        seconds, lines, is_whole = record(call, limit)
        ours = [name for name in timeline.programs(lines) if name.startswith(f"{module.name}(")]
        spans = timeline.kernel_spans(lines, ours[0], module) if ours else []
        sample = samples.of_one_call(
            without_stalls(spans, module), seconds, None if is_whole else launched
        )
        added = time.perf_counter() - started - min(warm_up, seconds)
        allowance -= added if number else 0
        yield sample
        if is_whole and allowance > added:
            limit = None
        elif not is_whole and limit and 2 * len(spans) < MOST_KERNELS:
            limit *= MOST_KERNELS / max(len(spans), 100)
        else:
            return
