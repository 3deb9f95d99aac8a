"""A profiler's trace, as far as jpviz reads it. It is an input to `Profile`, and is not saved."""

from typing import NamedTuple


class Event(NamedTuple):
    name: str
    start: float
    """In seconds, as is `stop`."""
    stop: float
    instruction: str = ""
    program: str = ""
    """`jit_f(79)`: the name of its module, with the number that tells namesakes apart."""
    device: int = 0
    """Which of the CPU's devices ran it."""


class Line(NamedTuple):
    """A thread of the host, or a stream or a kind of activity on an accelerator."""

    plane: str
    """`/host:CPU`, `/device:GPU:0`, `/device:TPU:3`."""
    name: str
    events: list[Event]

    @property
    def platform(self) -> str:
        return next((kind.lower() for kind in ("GPU", "TPU") if f":{kind}:" in self.plane), "cpu")


class Trace(NamedTuple):
    lines: list[Line]
    device_kind: str = ""
