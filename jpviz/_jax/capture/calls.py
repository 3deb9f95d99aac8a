"""What the recorder learns: the Python calls and variables behind a jaxpr's equations."""

import copy
from types import CodeType
from typing import Any, Literal, NamedTuple


class Trace:
    """One tracing of a function. Its jaxpr is the original, before any transformation of it."""

    __slots__ = ("jaxpr",)

    def __init__(self) -> None:
        self.jaxpr: Any = None


class Call:
    """One call of a Python function or, if `entry`, one call from outside JAX into it."""

    # Most calls leave these as they are.
    name = ""
    """The name of a module, of a class being built, or of the function behind a JAX wrapper."""
    class_name = ""
    order = 0
    """How many differentiations are under way around it, within its trace."""
    is_arithmetic = False
    """It entered JAX as `x + y` does."""
    wrapper = False
    wraps: CodeType | None = None
    """For a library's decorator round a function of the same library: that function."""
    axis = ""
    """For a vmap with an axis_name: `batch=4`."""
    transforms: tuple[str, ...] = ()
    """The transformations between this call and its caller."""
    applies = ""
    """For a call into JAX: the transformation that it is."""

    def __init__(
        self,
        path: "tuple[Call, ...]",
        offset: int,
        code: CodeType,
        package: str,
        crossing: int,
        serial: int,
        trace: Trace | None = None,
    ) -> None:
        self.path = path
        """Its callers, outermost first. The calls that one caller makes share the tuple."""
        self.caller = path[-1] if path else None
        self.offset = offset
        """Where its caller was, in bytecode."""
        self.code = code
        self.package = package
        self.entry = package == "jax"
        self.crossing = crossing
        """What JAX did between the caller and this call."""
        self.serial = serial
        self.trace = trace

    @property
    def user_caller(self) -> "Call | None":
        """The nearest of its callers that the user wrote."""
        caller = self.caller
        while caller is not None and caller.package:
            caller = caller.caller
        return caller

    def copy(self) -> "Call":
        return copy.copy(self)


class Site:
    """Where one traceback was taken."""

    __slots__ = ("call", "crossing", "serial", "traceback")

    def __init__(self, traceback: Any, call: Call, crossing: int, serial: int) -> None:
        self.traceback = traceback
        """Held so that its id stays its own."""
        self.call = call
        self.crossing = crossing
        self.serial = serial


class Naming:
    """A Python variable was seen to hold a variable of a jaxpr."""

    __slots__ = ("call", "name", "rank", "variable")

    def __init__(self, rank: tuple[int, ...], name: str, call: Call, variable: Any) -> None:
        self.rank = rank
        """The lowest wins."""
        self.name = name
        self.call = call
        self.variable = variable


class Derivative(NamedTuple):
    """One leaf of what a transformation returned. A variable is None where it was a constant."""

    kind: Literal["gradient", "jacobian", "tangent"]
    variable: Any
    of: Any
    with_respect_to: Any
    function: str
    is_zero: bool = False
    """It was a constant, and that was 0."""


class Recording:
    """All that was seen during one trace. It holds no frame, tracer or module."""

    def __init__(self, base: Call | None = None) -> None:
        self.base = base
        self.function: Call | None = None
        """The call of the function that was traced."""
        self.sites: dict[int, Site] = {}
        """By the id of the traceback."""
        self.results: dict[int, Naming] = {}
        """By the id of a variable: its name in a call that computed it."""
        self.arguments: dict[int, Naming] = {}
        """By the id of a variable: its name in a call that was given it."""
        self.made_at: list[tuple[Any, Any]] = []
        """Each variable that is named above or was differentiated, with its traceback."""
        self.derivatives: list[Derivative] = []
        self.gradient: list[Derivative] = []
        """The derivatives that the traced function returns because it is a `grad` of another."""
