"""Skipping JAX's own frames, which are most of any stack and dear to walk in Python."""

from typing import Any, NamedTuple

from jpviz._jax import compat
from jpviz._jax.capture.code import TRACED, CodeFacts, CodeIndex


class Shortcut(NamedTuple):
    """Heights count frames up from the function that the recorder's hook calls."""

    height: int
    """The height of the frame in which JAX was entered."""
    facts: CodeFacts | None
    caller_height: int
    """The height of the function that entered JAX; 0 if a transformation lies between."""


class Shortcuts(dict[Any, Shortcut | None]):
    """By traceback; None where there is nothing to record.

    Tracebacks compare by their frames, so a repeated layer finds its shortcuts ready.
    """

    def __init__(self, codes: CodeIndex) -> None:
        self._codes = codes

    def __missing__(self, traceback: Any) -> Shortcut | None:
        found = self[traceback] = self._shortcut(traceback)
        return found

    def _shortcut(self, traceback: Any) -> Shortcut | None:
        codes = self._codes
        found: tuple[int, CodeFacts | None] = (2, None)
        stack = compat.frames_of(traceback)[0][2:]  # Less JAX's function and the hook.
        for height, code in enumerate(stack, 2):
            facts = codes.get(id(code)) or codes.learn(code)
            if facts.routine:
                if facts.jax and code.co_name != compat.API_WRAPPER:
                    found = (height, facts)
            elif facts.crossing & TRACED:
                break
            else:
                at, entry = found
                return Shortcut(at, entry, 0 if facts.hidden else height)
        # Nobody's code lies between here and the start of the trace, where newer JAX's stack ends.
        return None
