"""What profiled runs say together, less the profiler's own cost."""

import itertools
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jpviz._analysis.hlo.collectives import collectives
from jpviz._analysis.hlo.kernels import Placer
from jpviz._analysis.hlo.schedule import Runs, launches
from jpviz._analysis.hlo.text import Instruction, Module
from jpviz._analysis.profile.overhead import event_cost, without_overhead
from jpviz._analysis.profile.timeline import Span, device_count, seconds_by_kernel
from jpviz._ir import Graph
from jpviz._ir.compiled import Kernel
from jpviz._ir.profile import KernelTime, Profile

_ROUGH = 0.2
"""The profiler's part of the kernels' time past which their ranking is in doubt."""


class Sample(NamedTuple):
    """One call under the profiler."""

    seconds: Mapping[str, float]
    """The kernels' time, by instruction."""
    launches: Mapping[str, float]
    """The launches on one device, by instruction."""
    event_seconds: float
    """The profiler's cost for each launch."""
    run_seconds: float
    is_whole: bool = True


def of_one_call(
    spans: Sequence[Span], run_seconds: float, expected: Mapping[Instruction, Runs] | None
) -> Sample:
    """One call's sample, scaled up to the `expected` launches if only its start was recorded."""
    seconds, counts = seconds_by_kernel(spans), _launch_counts(spans)
    for instruction, runs in (expected or {}).items():
        name = instruction.name
        if runs.is_exact and 0 < counts.get(name, 0) < runs.times:
            seconds[name] *= runs.times / counts[name]
            counts[name] = runs.times
    return Sample(seconds, counts, event_cost(spans), run_seconds, expected is None)


def of_many_calls(graph: Graph, module: Module, spans: Sequence[Span]) -> tuple[Sample, int]:
    """The mean call of a trace, and how many it holds, going by how often kernels recur."""
    first = sorted(span for span in spans if span.plane == spans[0].plane)
    expected = {one.name: runs for one, runs in launches(graph, module).items() if runs.is_exact}
    counts = Counter((span.name, span.kernel) for span in first if span.device == first[0].device)
    ratios = [
        n / (expected[name].times or 1) for (name, _), n in counts.items() if name in expected
    ]
    calls = max(round(statistics.median_low(ratios or [1])), 1)
    cuts = [len(first) * call // calls for call in range(calls + 1)]
    parts = [first[start:stop] for start, stop in itertools.pairwise(cuts) if start < stop]
    lengths = [max(span.stop for span in part) - part[0].start for part in parts]
    seconds = {name: total / calls for name, total in seconds_by_kernel(spans).items()}
    launched = {name: count / calls for name, count in _launch_counts(spans).items()}
    return Sample(seconds, launched, event_cost(spans), statistics.median(lengths or [0])), calls


def _launch_counts(spans: Sequence[Span]) -> dict[str, float]:
    devices = device_count(spans)
    return {name: count / devices for name, count in Counter(s.name for s in spans).items()}


def profile_of(
    graph: Graph, module: Module, samples: Sequence[Sample], plain_seconds: float | None
) -> Profile:
    """The kernels' part of a profile. `plain_seconds` is a call's time without the profiler."""
    # A median, because a busy machine stalls a different kernel in each run.
    used = [sample for sample in samples if sample.is_whole] or [samples[-1]]
    names = dict.fromkeys(name for sample in used for name in sample.seconds)
    measured = {n: statistics.median(sample.seconds.get(n, 0) for sample in used) for n in names}
    counts, cost = used[-1].launches, statistics.median(sample.event_seconds for sample in used)
    seconds = measured
    if plain_seconds is not None:
        seconds = without_overhead(measured, counts, cost, plain_seconds)
    placed = _placed(graph, module, set(seconds))
    kernels = tuple(
        KernelTime(placed.get(name) or Kernel(name), time)
        for name, time in sorted(seconds.items(), key=lambda pair: -pair[1])
        if time > 0
    )
    total = sum(seconds.values())
    return Profile(
        kernels=kernels,
        overhead_seconds=max(sum(measured.values()) - total, 0),
        is_rough=cost * sum(counts.values()) > _ROUGH * max(total, plain_seconds or 0),
        unrecorded_seconds=None if used[-1].is_whole else max((plain_seconds or 0) - total, 0),
    )


def _placed(graph: Graph, module: Module, names: set[str]) -> dict[str, Kernel]:
    """These instructions' kernels. A program that was compiled here has nearly all of them."""
    placed = {kernel.name: kernel for kernel in graph.compiled.kernels} if graph.compiled else {}
    if rest := names - placed.keys():
        placer = Placer(graph, collectives(graph, module, [graph.mesh]))
        placed |= {
            one.name: placer.kernel(one) for one in module.instructions() if one.name in rest
        }
    return placed
