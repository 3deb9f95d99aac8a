"""Which runs are profiled, and what they say together."""

import statistics
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from jpviz._jax.hlo import Module
from jpviz._jax.profile.recording import record
from jpviz._jax.profile.runner import Runner
from jpviz._jax.profile.timeline import CONTROL_FLOW, kernel_spans, seconds_by_kernel
from jpviz._jax.profile.work import trips
from jpviz._progress import progress

MOST_KERNELS = 100_000
"""To aim for in one recording. A long loop launches more than memory would hold."""
_FIRST_LOOK = 0.5
"""Seconds to record of a loop of unknown length, to learn how fast it makes events."""
_ALLOWANCE = 0.1
"""The share that the profiler may add to the work, past its first run."""
_NO_KERNEL = ("parameter", "constant", "tuple", "get-tuple-element", "bitcast")

Launches = Mapping[str, int | None]
"""How often each instruction runs in one call; None where that depends on the data."""


class Measured(NamedTuple):
    kernels: Mapping[str, float]
    """Seconds in one call, by instruction."""
    is_whole: bool
    """False if only the start of a call was recorded, and scaled up where loops' lengths allow."""
    run: float
    """Seconds from a call to its results."""
    plain_runs: int
    profiled_runs: int


class _Sample(NamedTuple):
    kernels: Mapping[str, float]
    is_whole: bool
    seconds: float


def measure(runner: Runner, module: Module, runs: int, spent: float) -> Measured:
    """Warm up, profile up to half of the runs, and time the rest undisturbed."""
    with progress("running", runs + 1) as advance:
        warm_up = runner.prepared()()
        advance()
        samples = []
        for sample in _samples(runner, module, warm_up, spent + warm_up * (runs + 1)):
            samples.append(sample)
            advance()
            if 2 * len(samples) >= runs:
                break
        plain = []
        for _ in range(runs - len(samples)):
            plain.append(runner.prepared()())
            advance()
    # A median, because a busy machine stalls a different kernel in each run.
    used = [sample.kernels for sample in samples if sample.is_whole] or [samples[-1].kernels]
    names = dict.fromkeys(name for kernels in used for name in kernels)
    kernels = {name: statistics.median(each.get(name, 0.0) for each in used) for name in names}
    run = statistics.median(plain or [sample.seconds for sample in samples])
    if not samples[-1].is_whole and (total := sum(kernels.values())) > run:
        # Scaling up a loop also scales up what the profiler adds to each of its kernels.
        kernels = {name: seconds * run / total for name, seconds in kernels.items()}
    return Measured(kernels, samples[-1].is_whole, run, len(plain), len(samples))


def _samples(runner: Runner, module: Module, warm_up: float, work: float) -> Iterator[_Sample]:
    """Profiled runs, for as long as they are cheap beside `work` seconds."""
    launches, has_open_loop = _launches(module)
    total = sum(count or 1 for count in launches.values())
    limit = _FIRST_LOOK if has_open_loop else None
    if total > max(MOST_KERNELS, 2 * len(launches)):
        limit = min(max(warm_up * MOST_KERNELS / total, 0.05), limit or warm_up)
    allowance = _ALLOWANCE * work
    while True:
        call = runner.prepared()
        started = time.perf_counter()
        recording = record(call, limit)
        spans = kernel_spans(recording.events, module)
        kernels = seconds_by_kernel(spans)
        added = time.perf_counter() - started - min(warm_up, recording.seconds)
        allowance -= added
        if not recording.is_whole:
            for name, seen in Counter(span.name for span in spans).items():
                kernels[name] *= max((launches.get(name) or 0) / seen, 1)
        yield _Sample(kernels, recording.is_whole, recording.seconds)
        if recording.is_whole and allowance > added:
            limit = None
        elif not recording.is_whole and limit and 2 * len(spans) < MOST_KERNELS:
            limit *= MOST_KERNELS / max(len(spans), 100)
        else:
            return


def _launches(module: Module) -> tuple[Launches, bool]:
    """With whether any loop's length is unknown. A loop that XLA made one kernel counts once."""
    launches: dict[str, int | None] = {}
    has_open_loop = False
    pending: list[tuple[str, int | None]] = [(module.entry, 1)] * bool(module.entry)
    while pending:
        name, count = pending.pop()
        for instruction in module.computations[name].instructions:
            opcode = instruction.opcode
            if opcode in _NO_KERNEL or instruction.name in launches:
                continue
            launches[instruction.name] = count
            is_small = "small_call" in instruction.attributes.get("frontend_attributes", "")
            if opcode in CONTROL_FLOW and not is_small:
                each = 1 if opcode == "call" else trips(instruction)
                has_open_loop |= opcode == "while" and each is None
                pending += [
                    (inner, count and each and count * each) for inner in instruction.called
                ]
    return launches, has_open_loop
