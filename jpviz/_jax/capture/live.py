"""A Python frame while the recorder holds it."""

from types import FrameType, FunctionType
from typing import Any

from jpviz._jax.capture.calls import Call

ATOMS = frozenset({int, float, bool, str, type(None), FunctionType, range, slice})
"""What can hold no array or module."""


class Live:
    """A frame that is on the stack, or has only just left it."""

    __slots__ = ("call", "frame", "members", "module", "variables")

    def __init__(self, frame: FrameType, call: Call) -> None:
        self.frame = frame
        self.call = call
        self.variables: dict[str, Any] | None = None
        self.module: Any = None
        self.members: dict[int, str] | None = None
