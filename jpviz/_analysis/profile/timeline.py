"""From the profiler's events to when each kernel of a program ran.

On a GPU a kernel is an event in a `Stream` line, and on the CPU one in any thread; either says its
instruction and program. On a TPU it is an event in `XLA Ops` that is named after the instruction's
text, and its program is the event in `XLA Modules` that encloses it.
"""

import bisect
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from jpviz._analysis.hlo.schedule import CONTROL_FLOW
from jpviz._analysis.hlo.text import Instruction, Module
from jpviz._ir.events import Event, Line

_END = "end: "
_NEW_TASK = "ThreadpoolListener::StartRegion"
_TPU_CALLS, _TPU_KERNELS = "XLA Modules", "XLA Ops"


class Span(NamedTuple):
    start: float
    stop: float
    name: str
    """The instruction's name."""
    kernel: str
    """What it launched. One library call may launch several."""
    plane: str
    device: int

    @property
    def is_on_host(self) -> bool:
        return "/device:" not in self.plane


def programs(lines: Sequence[Line]) -> list[str]:
    """The programs that ran, the busiest first."""
    seconds: dict[str, float] = defaultdict(float)
    for line in lines:
        for event in line.events:
            program = event.name if line.name == _TPU_CALLS else event.program
            if program and (line.platform == "tpu") == (line.name == _TPU_CALLS):
                seconds[program] += event.stop - event.start
    return sorted(seconds, key=lambda program: -seconds[program])


def kernel_spans(lines: Sequence[Line], program: str, module: Module) -> list[Span]:
    """When each kernel ran. A loop's own event is left out where its body's kernels have theirs."""
    on = {kind: [one for one in lines if one.platform == kind] for kind in ("cpu", "gpu", "tpu")}
    spans = [*_on_gpu(on["gpu"], program, module), *_on_tpu(on["tpu"], program)]
    spans = spans or list(_on_cpu(on["cpu"], program))
    seen = {span.name for span in spans}
    outer: set[str] = set()
    for instruction in module.instructions():
        if instruction.opcode in CONTROL_FLOW:
            inside = {inner.name for body in instruction.called for inner in body.instructions}
            if not seen.isdisjoint(inside):
                outer.add(instruction.name)
                seen.add(instruction.name)
    # A GPU has no event for a loop: one that bears its name is a kernel, which reads its test.
    return [span for span in spans if span.name not in outer or span.kernel != span.name]


def _span(line: Line, event: Event, name: str, kernel: str) -> Span:
    return Span(event.start, event.stop, name, kernel, line.plane, event.device)


def _on_gpu(lines: Iterable[Line], program: str, module: Module) -> Iterator[Span]:
    """A GPU's spans. A kernel in a command buffer is found by the name of its fusion."""
    fusions = [one for one in module.instructions() if one.opcode == "fusion"]
    reused = Counter(re.findall(r'deduplicated_name="(.*?)"', "".join(map(_metadata, fusions))))
    by_kernel = {re.sub(r"\W", "_", one.name): one.name for one in fusions if not reused[one.name]}
    for line in lines:
        for event in line.events if line.name.startswith("Stream") else ():
            if event.program == program:
                name = event.instruction
                if name.startswith("command_buffer"):
                    name = by_kernel.get(event.name.removesuffix(".kd"), name)
                yield _span(line, event, name, event.name)


def _metadata(instruction: Instruction) -> str:
    return instruction.attributes.get("metadata", "")


def _on_tpu(lines: Sequence[Line], program: str) -> Iterator[Span]:
    """A TPU's spans. Asynchronous copies and collectives count only while the core waits."""
    calls = {line.plane: line.events for line in lines if line.name == _TPU_CALLS}
    for line in lines:
        if line.name == _TPU_KERNELS:
            ordered = sorted(calls.get(line.plane, ()), key=lambda call: call.start)
            starts = [call.start for call in ordered]
            for event in line.events:
                at = bisect.bisect_right(starts, (event.start + event.stop) / 2) - 1
                if at >= 0 and ordered[at].name == program:
                    name = event.name.partition(" = ")[0].removeprefix("%")
                    yield _span(line, event, name, name)


def _on_cpu(threads: Iterable[Line], program: str) -> Iterator[Span]:
    """A CPU's spans. A kernel in the thread pool has an event for its launch, and an `end:`."""
    launched: list[Span] = []
    ends: list[tuple[float, str, float, list[float]]] = []
    for thread in threads:
        running: dict[str, Span] = {}
        starts: list[float] = []
        task = 0.0
        for event in sorted(thread.events, key=lambda event: event.start):
            if event.program == program:
                span = _span(thread, event, event.instruction, event.instruction)
                if span.name in running:
                    launched.append(running[span.name])
                running[span.name] = span
                starts.append(event.start)
            elif event.name == _NEW_TASK:
                task = event.start
            elif event.name.startswith(_END):
                name = event.name.removeprefix(_END)
                if name in running and event.start <= running[name].stop:
                    yield running.pop(name)
                else:
                    ends.append((event.start, name, task, starts))
        launched += running.values()

    waiting: dict[str, deque[Span]] = defaultdict(deque)
    for span in sorted(launched):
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


def device_count(spans: Iterable[Span]) -> int:
    return len({(span.plane, span.device) for span in spans}) or 1


def seconds_by_kernel(spans: Sequence[Span]) -> dict[str, float]:
    """Each kernel's time. Those that overlap share each instant, so the sum is the busy time.

    Accelerators are averaged. The CPU's devices are threads on the same cores, in one plane.
    """
    planes: dict[str, list[tuple[float, int, str]]] = defaultdict(list)
    for span in spans:
        planes[span.plane] += (span.start, 1, span.name), (span.stop, -1, span.name)
    seconds: dict[str, float] = defaultdict(float)
    for edges in planes.values():
        clock = before = 0.0  # The clock runs at the rate at which each running kernel is charged.
        running = 0
        for at, change, name in sorted(edges):
            if running > 0:
                clock += (at - before) / running / len(planes)
            seconds[name] -= change * clock
            running, before = running + change, at
    return dict(seconds)
