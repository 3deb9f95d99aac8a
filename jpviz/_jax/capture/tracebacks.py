"""Calls worked out from tracebacks alone, for equations that were traced while we did not watch."""

import dis
import functools
from collections.abc import Iterable
from types import CodeType
from typing import Any

from jpviz._jax import compat
from jpviz._jax.capture.calls import Call, Site
from jpviz._jax.capture.code import (
    DIFFERENTIATED,
    TRACED,
    CodeIndex,
    looks_like_wrapper,
)


@functools.lru_cache(maxsize=1024)
def _has_loop(code: CodeType) -> bool:
    return any("BACKWARD" in instruction.opname for instruction in dis.get_instructions(code))


class TracebackReader:
    """Reads the equations of one body, in order."""

    def __init__(self, codes: CodeIndex) -> None:
        self.base = Call((), 0, _has_loop.__wrapped__.__code__, "jax", 0, 0)
        self._codes = codes
        self._open: list[tuple[Call, int]] = []
        self._sites: dict[int, Site] = {}

    def site(self, traceback: Any, backward: bool) -> Site:
        if id(traceback) in self._sites:
            return self._sites[id(traceback)]
        frames, crossing = self._frames(traceback)
        call, at = self.base, 0
        for depth, (code, offset, package, crossed) in enumerate(frames):
            known = self._open[depth] if depth < len(self._open) else None
            if known is not None and _continues(known, code, at, offset, backward):
                call = known[0]
            else:
                del self._open[depth:]
                call = Call((*call.path, call), at, code, package, crossed, 0)
                call.order = call.path[-1].order + bool(crossed & DIFFERENTIATED)
                call.wrapper = looks_like_wrapper(code)
                if code.co_name == "__call__" and not call.entry:
                    call.class_name = code.co_qualname.split(".")[-2:][0]
            self._open[depth : depth + 1] = [(call, offset)]
            at = offset if not call.entry else 0
        site = self._sites[id(traceback)] = Site(traceback, call, crossing, 0)
        return site

    def _frames(self, traceback: Any) -> tuple[list[tuple[CodeType, int, str, int]], int]:
        """The frames below the start of the trace, outermost first, as the recorder keeps them."""
        raw = []
        positions: Iterable[tuple[CodeType, int]] = ()
        if traceback is not None:
            with compat.degrading("it cannot find source lines"):
                positions = zip(*compat.frames_of(traceback))
        for code, offset in positions:
            facts = self._codes.learn(code)
            if facts.crossing & TRACED:
                break
            raw.append((facts, offset))
        frames, crossing, in_jax = [], 0, True
        for facts, offset in reversed(raw):
            if not facts.hidden or (
                facts.jax and not in_jax and facts.code.co_name != compat.API_WRAPPER
            ):
                frames.append((facts.code, offset, facts.package, crossing))
                crossing, in_jax = 0, facts.jax
            crossing |= facts.crossing
        return frames, crossing


def _continues(
    known: tuple[Call, int], code: CodeType, at: int, offset: int, backward: bool
) -> bool:
    """Whether it is still the same call: one with no loop cannot go back to an earlier line."""
    call, last = known
    if call.code is not code or call.offset != at:
        return False
    if call.entry or len(call.path) == 1 or _has_loop(code):
        return True
    return offset <= last if backward else offset >= last
