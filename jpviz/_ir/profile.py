"""What `profile` measured. Times are for one call of the function."""

from collections import defaultdict
from typing import NamedTuple

from jpviz._ir.compiled import Kernel


class KernelTime(NamedTuple):
    kernel: Kernel
    seconds: float
    """The time of all its launches. Kernels that run at once share that time."""


class Profile(NamedTuple):
    run_seconds: float = 0.0
    """The time from a call to its results; in a user's trace, from first kernel to last."""
    kernels: tuple[KernelTime, ...] = ()
    """The slowest first. None at all if the profiler gave no events."""
    trace_seconds: float | None = None
    compile_seconds: float | None = None
    plain_runs: int = 0
    """Calls timed without the profiler. If there are any, `run_seconds` is their median."""
    profiled_runs: int = 0
    devices: int = 1
    device_kind: str = ""
    overhead_seconds: float = 0.0
    """By how much the kernels were slower under the profiler. That has been taken out."""
    is_rough: bool = False
    """The profiler costs as much as many of the kernels, so their ranking is not to be trusted."""
    unrecorded_seconds: float | None = None
    """If only the start of a call was recorded: the part of the run that no kernel accounts for."""

    @property
    def seconds(self) -> float:
        """The time during which any kernel ran."""
        return sum(timed.seconds for timed in self.kernels) + (self.unrecorded_seconds or 0)

    @property
    def unplaced_seconds(self) -> float:
        unplaced = (timed.seconds for timed in self.kernels if not timed.kernel.fractions)
        return sum(unplaced) + (self.unrecorded_seconds or 0)

    def seconds_by_place(self) -> dict[str, float]:
        """Each operation's own time, less its bodies', over all the trips of the loops round it."""
        found: dict[str, float] = defaultdict(float)
        for kernel, seconds in self.kernels:
            for place, fraction in kernel.fractions.items():
                found[place] += seconds * fraction
        return dict(found)
