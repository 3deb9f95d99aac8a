"""The profiler's own cost. On a CPU it is inside each event, and dwarfs the smallest kernels."""

import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence

from jpviz._analysis.hlo.text import Module
from jpviz._analysis.profile.timeline import Span

_DEAREST_EVENT = 3e-6
"""Seconds. A kernel that takes longer is doing work of its own."""
_LEAST, _MOST = 0.5, 1.25
"""What an event costs, in lengths of the shortest one."""
_KEPT = 0.05
"""The least part of its time that a kernel keeps, so that none seems not to have run."""
_STALL = 5
"""A launch that takes this many times its usual time was interrupted."""
_FIXED_WORK = ("fusion", "copy", "dot", "convolution")
_BISECTIONS = 20


def without_stalls(spans: Sequence[Span], module: Module) -> list[Span]:
    """The spans, with stalled launches cut to their usual length.

    A launch stalls when the profiler's buffer grows, or another process runs.
    """
    steady = {one.name for one in module.instructions() if one.opcode in _FIXED_WORK}
    lengths: dict[str, list[float]] = defaultdict(list)
    for span in spans:
        if span.is_on_host and span.name in steady:
            lengths[span.name].append(span.stop - span.start)
    usual = {name: statistics.median_low(found) for name, found in lengths.items()}
    return [
        span._replace(stop=span.start + usual[span.name])
        if span.stop - span.start > _STALL * usual.get(span.name, math.inf)
        else span
        for span in spans
    ]


def event_cost(spans: Sequence[Span]) -> float:
    """The length of the shortest event, which does next to nothing. An accelerator times itself."""
    lengths = (span.stop - span.start for span in spans if span.is_on_host)
    return min(min(filter(None, lengths), default=0), _DEAREST_EVENT)


def without_overhead(
    seconds: Mapping[str, float], launches: Mapping[str, float], cost: float, plain_seconds: float
) -> dict[str, float]:
    """The kernels' times, brought down to that of a call without the profiler.

    Each launch gives up the same amount, as far as the cost of an event can explain. What is left
    slowed everything alike.
    """

    def less(each: float) -> dict[str, float]:
        return {
            name: max(time - each * launches.get(name, 0), time * _KEPT)
            for name, time in seconds.items()
        }

    low, high = _LEAST * cost if cost < _DEAREST_EVENT else 0.0, _MOST * cost
    if sum(less(low).values()) <= plain_seconds:
        return less(low)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if sum(less(middle).values()) > plain_seconds else (low, middle)
    remaining = less(low)
    scale = plain_seconds / sum(remaining.values())
    return {name: time * scale for name, time in remaining.items()}
