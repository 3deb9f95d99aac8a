"""Watching Python's stack while JAX traces, to learn which call made each equation.

An equation's traceback names functions, but cannot tell two calls from one line apart and knows
no variables or `self`. So while we trace, the one function in which JAX takes tracebacks is
wrapped, and each new traceback is tied to the frames that are live at that moment.
"""

import itertools
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from jpviz._jax import compat
from jpviz._jax.capture import variables
from jpviz._jax.capture.calls import Call, Site
from jpviz._jax.capture.code import API_WRAPPER, VMAP, CodeFacts, CodeIndex
from jpviz._jax.capture.live import Live
from jpviz._jax.capture.shortcuts import Shortcuts

SITES: dict[int, Site] = {}
"""By the id of the traceback, for as long as JAX holds that: its trace cache outlives a drawing."""

_HOLDERS = {"cache_miss": "fun", "__call__": "self"}
"""JAX's wrappers, and the variable in which each holds the function that the user called."""

_lock = threading.Lock()
_recorders: dict[int, "Recorder"] = {}
_serials = itertools.count()
_original: Any = None


class Recorder:
    """Mirrors the stack of one thread, less the frames inside JAX."""

    def __init__(self, base: FrameType) -> None:
        self.base = Call(None, 0, base.f_code, "jax", 0, next(_serials))
        self._codes = CodeIndex()
        self._stack = [Live(base, self.base)]
        self._depth_of = {base: 0}
        self._busy = False
        self._shortcuts = Shortcuts(self._codes)

    def record(self, traceback: Any) -> None:
        """To be called straight from `_current`."""
        shortcut = self._shortcuts[traceback]
        if shortcut is None or self._busy:  # Reading a variable can run a pytree's own code.
            return
        self._busy = True
        try:
            if compat.checking_leaks():  # A frame that we held would count as a leak.
                self.unwind(0)
                return
            height, code = shortcut
            try:
                frame = sys._getframe(height + 1)
            except ValueError:
                frame = sys._getframe()
            # A traceback that JAX replays is of another stack.
            self._record(traceback, frame if frame.f_code is code else sys._getframe(2))
        finally:
            self._busy = False

    def _record(self, traceback: Any, frame: FrameType | None) -> None:
        codes, depth_of = self._codes, self._depth_of
        fresh: list[FrameType] = []
        while frame not in depth_of:
            if frame is None:
                return
            fresh.append(frame)
            frame = frame.f_back
        self.unwind(depth_of[frame])
        top = self._stack[-1]
        if top.variables is not None:
            variables.read(top, SITES)
        crossing = 0
        transforms: tuple[str, ...] = ()
        call = top.call
        routine = codes.routine
        for frame in reversed(fresh):
            if id(frame.f_code) in routine and call.entry:
                continue
            facts = codes.learn(frame.f_code)
            axis = compat.vmapped_axis(frame) if facts.code.co_name == VMAP else ""
            if (
                axis
                or not facts.hidden
                or (facts.jax and not call.entry and facts.code.co_name != API_WRAPPER)
            ):
                call = self._push(frame, facts, crossing)
                call.axis, call.transforms, call.applies = axis, transforms, facts.transform
                crossing, transforms = 0, ()
                if self.base.callee is None and not (call.entry or call.wrapper):
                    self.base.callee = call
            elif facts.transform:
                transforms += (facts.transform,)
            crossing |= facts.crossing
        SITES[id(traceback)] = Site(traceback, call, crossing, next(_serials))

    def _push(self, frame: FrameType, facts: CodeFacts, crossing: int) -> Call:
        stack = self._stack
        top = stack[-1]
        call = Call(
            top.call, top.frame.f_lasti, facts.code, facts.package, crossing, next(_serials)
        )
        live = Live(frame, call)
        if not facts.jax:
            variables.meet(live, stack)
        elif facts.code.co_name in _HOLDERS:
            call.name = str(
                getattr(frame.f_locals.get(_HOLDERS[facts.code.co_name]), "__name__", "")
            )
        elif facts.code.co_name in ("op", "meth", "prop"):
            call.name = str(frame.f_locals.get("name", ""))
        self._depth_of[frame] = len(stack)
        stack.append(live)
        return call

    def unwind(self, depth: int) -> None:
        """Let go of the frames that have returned, once their last variables are read."""
        stack = self._stack
        while len(stack) > depth + 1:
            live = stack.pop()
            del self._depth_of[live.frame]
            if live.variables is not None:
                variables.read(live, SITES, last=True)


def _current() -> Any:
    info = _original()
    recorder = _recorders.get(threading.get_ident())
    if recorder is not None and (taken := info.traceback) is not None and id(taken) not in SITES:
        recorder.record(taken)
    return info


@contextmanager
def recording(base: FrameType) -> Iterator[Call]:
    """Record this thread's calls below `base`. Other threads trace, or record, undisturbed."""
    global _original
    recorder, thread = Recorder(base), threading.get_ident()
    with _lock:
        if not _recorders:
            _forget_unused()
            if compat.source_info_util.current is not _current:
                _original = compat.source_info_util.current
            compat.source_info_util.current = _current
        outer = _recorders.get(thread)
        _recorders[thread] = recorder
    try:
        yield recorder.base
    finally:
        with _lock:
            if outer is None:
                del _recorders[thread]
            else:
                _recorders[thread] = outer
            if not _recorders:
                compat.source_info_util.current = _original
        recorder.unwind(0)


def _forget_unused() -> None:
    """Drop the sites whose traceback only we still hold. Tracebacks take no weak references."""
    probe = Site(object(), None, 0, 0)  # type: ignore[arg-type]
    alone = sys.getrefcount(probe.traceback)
    for key in [key for key, site in SITES.items() if sys.getrefcount(site.traceback) <= alone]:
        del SITES[key]
