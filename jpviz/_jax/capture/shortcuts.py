"""Skipping JAX's own frames, which are most of any stack and dear to walk in Python."""

from types import CodeType
from typing import Any

from jpviz._jax.capture.code import API_WRAPPER, TRACED, CodeIndex

Shortcut = tuple[int, CodeType | None]
"""How many frames above the recorder's hook JAX was entered, and that frame's code."""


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
        found: Shortcut = (0, None)
        stack = traceback.raw_frames()[0][2:]  # The first two are JAX's function and the hook.
        for height, code in enumerate(stack, 1):
            facts = self._codes.learn(code)
            if facts.crossing & TRACED:
                break
            if id(code) not in self._codes.routine:
                return found
            if facts.jax and code.co_name != API_WRAPPER:
                found = (height, code)
        # Nobody's code lies between here and the start of the trace, where newer JAX's stack ends.
        return None
