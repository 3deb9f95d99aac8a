"""A Python frame while the recorder holds it."""

from types import FrameType, FunctionType
from typing import Any

from jpviz._jax.capture.calls import Call

ATOMS = frozenset({int, float, bool, str, type(None), FunctionType, range, slice})
"""What can hold no array or module."""


class Live:
    """A frame that is on the stack, or has only just left it."""

    variables: dict[str, Any] | None = None
    """As they were last seen; None if they are never read."""
    is_watched = False
    """Its variables are read before each operation, and not only when it returns."""
    is_mute = False
    """It is a library's lambda, plainly called: nothing is learnt from it but that it was."""
    module: Any = None
    members: dict[int, str] | None = None

    def __init__(self, frame: FrameType, call: Call) -> None:
        self.frame = frame
        self.call = call
        self.path = (*call.path, call)
        """The `Call.path` of the calls that it makes."""
