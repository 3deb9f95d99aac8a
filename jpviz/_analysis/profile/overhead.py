"""The profiler's own cost. On a CPU it is inside each event, and dwarfs the smallest kernels."""

from collections.abc import Mapping, Sequence

from jpviz._analysis.profile.timeline import Span

_DEAREST_EVENT = 3e-6
"""Seconds. A kernel that takes longer is doing work of its own."""
_SPREAD = 3
"""An event may cost this many times the shortest one, as when the profiler's buffer grows."""
_BISECTIONS = 40


def event_cost(spans: Sequence[Span]) -> float:
    """The length of the shortest event, which does next to nothing. An accelerator times itself."""
    lengths = (span.stop - span.start for span in spans if span.plane.startswith("/host:"))
    return min(min(filter(None, lengths), default=0), _DEAREST_EVENT)


def without_overhead(
    seconds: Mapping[str, float], launches: Mapping[str, float], cost: float, plain_seconds: float
) -> dict[str, float]:
    """The kernels' times, brought down to that of a call without the profiler.

    Each launch gives up the same amount, as far as the cost of an event can explain. What is left
    slowed everything alike.
    """

    def less(each: float) -> dict[str, float]:
        return {name: max(time - each * launches.get(name, 0), 0) for name, time in seconds.items()}

    if sum(seconds.values()) <= plain_seconds:
        return dict(seconds)
    low, high = 0.0, _SPREAD * cost
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if sum(less(middle).values()) > plain_seconds else (low, middle)
    remaining = less(low)
    scale = plain_seconds / sum(remaining.values())
    return {name: time * scale for name, time in remaining.items()}
