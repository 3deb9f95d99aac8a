"""The tree of Python calls behind a jaxpr's equations. It holds no frame, tracer or module."""

import copy
from types import CodeType
from typing import Any, NamedTuple


class Call:
    """One call of a Python function or, if `entry`, one call from outside JAX into it."""

    __slots__ = (
        "applies",
        "arguments",
        "axis",
        "callee",
        "caller",
        "class_name",
        "code",
        "crossing",
        "entry",
        "name",
        "offset",
        "package",
        "path",
        "serial",
        "transforms",
        "wrapper",
        "wraps",
    )

    def __init__(
        self,
        caller: "Call | None",
        offset: int,
        code: CodeType,
        package: str,
        crossing: int,
        serial: int,
    ) -> None:
        self.caller = caller
        self.offset = offset
        """Where its caller was, in bytecode."""
        self.code = code
        self.package = package
        self.entry = package == "jax"
        self.crossing = crossing
        """What JAX did between the caller and this call."""
        self.serial = serial
        self.path: tuple[Call, ...] = () if caller is None else (*caller.path, caller)
        """Its callers, outermost first."""
        self.name = ""
        """That of a module, of a class being built, or of the function behind a JAX wrapper."""
        self.class_name = ""
        self.wrapper = False
        self.wraps: CodeType | None = None
        """For a library's decorator round a function of the same library: that function."""
        self.axis = ""
        """For a vmap with an axis_name: `batch=4`."""
        self.transforms: tuple[str, ...] = ()
        """Those that were applied between its caller and it."""
        self.applies = ""
        """For a call into JAX: the transformation that it is."""
        self.callee: Call | None = None
        """For the base of a recording: the function that was traced."""
        self.arguments: dict[Any, str] | None = None
        """Its names for the inputs of the jaxpr that it was traced to."""

    def copy(self) -> "Call":
        return copy.copy(self)


class Naming(NamedTuple):
    """A Python variable was seen to hold one result of an equation."""

    name: str
    call: Call
    variable: Any
    primitive: Any
    position: int
    params: Any


class Site:
    """Where one traceback was taken."""

    __slots__ = ("call", "crossing", "namings", "serial", "traceback")

    def __init__(self, traceback: Any, call: Call, crossing: int, serial: int) -> None:
        self.traceback = traceback
        self.call = call
        self.crossing = crossing
        self.serial = serial
        self.namings: dict[int, Naming] | None = None
        """By the id of the jaxpr variable."""
