"""From the profiler's events to the time of each kernel.

On a GPU a kernel is an event in a `Stream` thread of a `/device:GPU:0` process. On the CPU it is an
event in any thread of the host. Either names its instruction in the argument `hlo_op`.
"""

import bisect
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from jpviz._jax.hlo import Module

Event = dict[str, Any]
CONTROL_FLOW = ("while", "conditional", "call")

_END = "end: "
_NEW_TASK = "ThreadpoolListener::StartRegion"


class Span(NamedTuple):
    start: float
    """Microseconds, as in the trace."""
    stop: float
    name: str


def kernel_spans(events: list[Event], module: Module) -> list[Span]:
    """A loop's own event is left out where its body's kernels have theirs."""
    names = {
        (event["pid"], event.get("tid") if event["name"] == "thread_name" else None): label
        for event in events
        if event.get("ph") == "M" and (label := event.get("args", {}).get("name"))
    }
    threads: dict[tuple[int, int], list[Event]] = defaultdict(list)
    for event in events:
        if event.get("ph") == "X":
            threads[event["pid"], event["tid"]].append(event)
    streams = [
        thread
        for key, thread in threads.items()
        if "/device:GPU" in names.get((key[0], None), "")
        and names.get(key, "").startswith("Stream")
    ]
    spans = list(
        _on_gpu(streams, module.name) if streams else _on_cpu(threads.values(), module.name)
    )
    seen = {span.name for span in spans}
    outer = {
        instruction.name
        for instruction in module.instructions()
        if instruction.opcode in CONTROL_FLOW
        and any(
            inner.name in seen
            for name in instruction.called
            for inner in module.computations[name].instructions
        )
    }
    return [span for span in spans if span.name not in outer]


def _on_gpu(streams: Iterable[list[Event]], module: str) -> Iterator[Span]:
    for stream in streams:
        for event in stream:
            args = event.get("args", {})
            if args.get("hlo_module", module) == module:
                yield _span(event, args.get("hlo_op") or event["name"])


def _on_cpu(threads: Iterable[list[Event]], module: str) -> Iterator[Span]:
    """A kernel that goes to the thread pool has an event for its launch, and an `end:` later."""
    launches: list[Span] = []
    ends: list[tuple[float, str, float, list[float]]] = []
    for thread in threads:
        running: dict[str, Span] = {}
        starts: list[float] = []
        task = 0.0
        for event in sorted(thread, key=lambda event: event["ts"]):
            args, name, at = event.get("args", {}), event["name"], event["ts"]
            if args.get("hlo_module") == module and "hlo_op" in args:
                span = _span(event, args["hlo_op"])
                if span.name in running:
                    launches.append(running[span.name])
                running[span.name] = span
                starts.append(at)
            elif name == _NEW_TASK:
                task = at
            elif name.startswith(_END):
                name = name.removeprefix(_END)
                if name in running and at <= running[name].stop:
                    yield running.pop(name)
                else:
                    ends.append((at, name, task, starts))
        launches += running.values()

    waiting: dict[str, deque[Span]] = defaultdict(deque)
    for span in sorted(launches):
        waiting[span.name].append(span)
    for at, name, task, starts in sorted(ends, key=lambda end: end[0]):
        if waiting[name] and waiting[name][0].start <= at:
            span = waiting[name].popleft()
            # The task that finishes a kernel runs those that waited for it, and only then says so.
            following = bisect.bisect_left(starts, max(task, span.stop))
            stop = min([at, *starts[following : following + 1]])
            yield span._replace(stop=max(stop, span.stop))
    for spans in waiting.values():
        yield from spans


def _span(event: Event, name: str) -> Span:
    return Span(event["ts"], event["ts"] + event.get("dur", 0), name)


def seconds_by_kernel(spans: list[Span]) -> dict[str, float]:
    """Kernels that run at once share each instant, so the sum is the time that any was running."""
    edges = sorted(
        [(span.start, 1, span.name) for span in spans]
        + [(span.stop, -1, span.name) for span in spans]
    )
    seconds: dict[str, float] = defaultdict(float)
    clock = before = 0.0  # The clock runs at the rate at which each running kernel is charged.
    running = 0
    for at, change, name in edges:
        if running > 0:
            clock += (at - before) / running * 1e-6
        seconds[name] -= change * clock
        running, before = running + change, at
    return seconds
