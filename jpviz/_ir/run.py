"""What `run` saw: a summary of each value, and the numbers behind each kind of mistake."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

from jpviz._ir.types import Type

SKETCH = 8
"""The most numbers in a `Summary.sketch`."""

MOST_STOPS = 8
"""A breakpoint in a loop is kept the first so many times that each device reaches it."""


class Summary(NamedTuple):
    """A value, over all the times that it was made.

    `low`, `high` and `total` are of the finite elements, or of their magnitudes if complex. They
    are Python ints only where they are exact.
    """

    elements: int = 0
    low: float = math.inf
    high: float = -math.inf
    total: float = 0.0
    nans: int = 0
    infs: int = 0
    sketch: tuple[float, ...] = ()
    """The value the first time that it was made: its elements if they are few, else random
    projections, which keep distances. NaN counts as 0. Compiled code makes none."""
    earliest: int | None = None
    """The serial number of the earliest `Birth` behind any NaN or Inf that it held."""

    @property
    def finite(self) -> int:
        return self.elements - self.nans - self.infs

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high, 0.0)

    def plus(self, later: "Summary") -> "Summary":
        serials = [serial for serial in (self.earliest, later.earliest) if serial is not None]
        return Summary(
            self.elements + later.elements,
            min(self.low, later.low),
            max(self.high, later.high),
            self.total + later.total,
            self.nans + later.nans,
            self.infs + later.infs,
            self.sketch or later.sketch,
            min(serials, default=None),
        )


class RegionRun(NamedTuple):
    """One call site of a body."""

    runs: int
    values: Mapping[int, Summary]
    """Summaries by index in the body. Literals, and what a failure cut short, have none."""


class Matrix(NamedTuple):
    """The spectrum of a matrix that a decomposition was given."""

    least: float
    greatest: float
    repeated: float | None = None
    """An eigenvalue or singular value that occurs twice."""


class Birth(NamedTuple):
    """One execution of an operation that made a NaN or Inf, or an input that held one."""

    place: str
    value: int
    """The index in its body of the value that held it."""
    trips: tuple[int | None, ...] = ()
    """The iteration of each loop round it, outermost first; None where that is not known."""
    device: int | None = None
    sample: tuple[float | None, ...] = ()
    """For an elementwise operation, the operands and result at one such element. None is NaN."""
    operands: tuple[Summary, ...] = ()
    """The operands at that moment. Compiled code keeps only those of the whole run."""


class Fault(NamedTuple):
    """The first cause of the NaN, or of the Inf, in the results."""

    kind: Literal["nan", "inf"]
    serial: int
    birth: Birth
    outputs: tuple[int, ...]


class Carry(NamedTuple):
    """The size of one carry, trip by trip, in the run of its loop where it grew most."""

    place: str
    position: int
    sizes: tuple[tuple[int, float], ...]
    """(trips made, size), thinned. It ends with Inf if the carry stopped being finite."""


class BadIndex(NamedTuple):
    """An operation that was given an index out of bounds."""

    place: str
    value: int
    """One such index, after JAX has added the length to a negative one."""
    axis: int
    extent: int
    window: int
    """How many elements it takes along the axis."""
    times: int
    trips: tuple[int, ...] = ()
    used: bool | None = None
    """False if the program masked all that it read; None in compiled code, which cannot tell."""


class FailedSolve(NamedTuple):
    place: str
    reason: str
    """Why it failed, in the solver's own words."""


class Variable(NamedTuple):
    name: str
    text: str = ""
    """Its elements or its `repr`; empty for a key, a Ref or an array with a `summary`."""
    type: Type | None = None
    summary: Summary | None = None


class Locals(NamedTuple):
    file: str
    line: int
    variables: tuple[Variable, ...]
    omitted: int = 0


class Stop(NamedTuple):
    """One time that a breakpoint was reached."""

    place: str
    breakpoint: int
    """The same for the copies that vmap makes of one breakpoint, one for each lane."""
    trips: tuple[int, ...]
    device: int | None
    frames: tuple[Locals, ...]
    """Innermost first."""


class Run(NamedTuple):
    """All that `jpviz.run` recorded."""

    regions: Mapping[str, RegionRun] = {}
    """The regions that ran, by path. The path of the function's own body is empty."""
    trips: Mapping[str, Summary] = {}
    """A summary of each while loop's trip counts, by place."""
    births: tuple[Birth, ...] = ()
    """The first NaN or Inf made in each value, without details."""
    faults: tuple[Fault, ...] = ()
    matrices: Mapping[str, Matrix] = {}
    """The spectrum, by place, of each decomposition that failed or has a repeated value."""
    carries: tuple[Carry, ...] = ()
    bad_indices: tuple[BadIndex, ...] = ()
    failed_solves: tuple[FailedSolve, ...] = ()
    stops: tuple[Stop, ...] = ()


class Divergence(NamedTuple):
    """Where the values of two runs first differ."""

    place: str
    """Its place in the second run."""
    value: int
    """Its index in its body."""
    before: Summary
    after: Summary
    difference: float
    """Relative to the size of the values. Inf if only one run has NaN or Inf there."""
    tolerance: float
    outputs: tuple[int, ...] = ()
    """The outputs that differ."""
