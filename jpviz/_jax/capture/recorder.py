"""Watching Python's stack while JAX traces, to learn which call made each equation.

An equation's traceback names functions, but cannot tell two calls from one line apart and knows
no variables or `self`. So while we trace, the one function in which JAX takes tracebacks is
wrapped, and each new traceback is tied to the frames that are live at that moment.
"""

import itertools
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from jpviz._jax import compat
from jpviz._jax.capture import variables
from jpviz._jax.capture.calls import Call, Recording, Site, Trace
from jpviz._jax.capture.code import (
    API_WRAPPER,
    CUSTOM,
    RETURNS_DERIVATIVES,
    RULE,
    TRACED,
    VMAP,
    CodeFacts,
    CodeIndex,
)
from jpviz._jax.capture.derivatives import derivatives_in
from jpviz._jax.capture.live import Live
from jpviz._jax.capture.shortcuts import Shortcuts

_WRAPPED_IN = {
    "__call__": "self",
    **dict.fromkeys(("cache_miss", "vmap_f", "grad_f", "value_and_grad_f", "jacfun"), "fun"),
}
"""JAX's wrappers, and the variable in which each holds the function that the user called."""

_recorders: dict[int, "Recorder"] = {}


class Recorder:
    """Mirrors the stack of one thread, less the frames inside JAX."""

    def __init__(self, base: FrameType) -> None:
        self._serials = itertools.count(1)
        call = Call(None, 0, base.f_code, "jax", 0, next(self._serials))
        self.recording = Recording(call)
        self.sites = self.recording.sites
        self._codes = CodeIndex()
        self._stack = [Live(base, call)]
        self._depth_of = {base: 0}
        self._busy = False
        self._shortcuts = Shortcuts(self._codes)
        self._traces: dict[FrameType, Trace] = {}
        self._differentiations: dict[FrameType, bool] = {}
        """And whether each lies outside the traced function."""

    def record(self, traceback: Any, custom: Call | None = None) -> Site | None:
        """To be called straight from the hook.

        `custom` is the call of a function with a custom derivative, while JAX differentiates it.
        """
        shortcut = self._shortcuts[traceback]
        if shortcut is None or self._busy:  # Reading a variable can run a pytree's own code.
            return None
        self._busy = True
        try:
            if compat.checking_leaks():  # A frame that we held would count as a leak.
                self.finish()
                return None
            height, code = shortcut
            try:
                frame = sys._getframe(height + 1)
            except ValueError:
                frame = sys._getframe()
            # A traceback that JAX replays is of another stack.
            start = frame if frame.f_code is code else sys._getframe(2)
            return self._record(traceback, start, custom)
        finally:
            self._busy = False

    def record_in(self, frame: FrameType, traceback: Any) -> None:
        site = self._record(traceback, frame, None)
        if site is not None and not site.call.entry:
            caller, offset = site.call, self._stack[-1].frame.f_lasti
            entry = Call(caller, offset, caller.code, "jax", 0, site.serial, caller.trace)
            self.sites[id(traceback)] = site._replace(call=entry)

    def _record(self, traceback: Any, frame: FrameType | None, custom: Call | None) -> Site | None:
        codes, depth_of = self._codes, self._depth_of
        fresh: list[FrameType] = []
        while frame not in depth_of:
            if frame is None:
                return None
            fresh.append(frame)
            frame = frame.f_back
        self._unwind(depth_of[frame])
        top = self._stack[-1]
        if top.variables is not None:
            variables.read(top, self.recording)
        call = top.call
        crossing = codes.learn(call.code).crossing if call.entry else 0
        trace = call.trace
        transforms: tuple[str, ...] = ()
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
                offset = self._stack[-1].frame.f_lasti
                if custom is not None and crossing & RULE:
                    call, custom = custom, None
                serial = next(self._serials)
                call = Call(call, offset, facts.code, facts.package, crossing, serial, trace)
                if axis or transforms or facts.transform:
                    call.axis, call.transforms, call.applies = axis, transforms, facts.transform
                self._push(frame, call, facts)
                crossing, transforms = 0, ()
            elif facts.transform:
                transforms += (facts.transform,)
            if facts.crossing:
                crossing |= facts.crossing
                if facts.crossing & TRACED and "nounits" not in facts.code.co_name:
                    trace = self._traces.setdefault(frame, Trace())
                elif facts.crossing & RETURNS_DERIVATIVES:
                    self._differentiations.setdefault(frame, self.recording.function is None)
        site = self.sites[id(traceback)] = Site(traceback, call, crossing, next(self._serials))
        return site

    def _push(self, frame: FrameType, call: Call, facts: CodeFacts) -> None:
        live, name = Live(frame, call), facts.code.co_name
        if not facts.jax:
            variables.meet(live, self._stack, self.recording)
            if self.recording.function is None and not call.wrapper:
                self.recording.function = call
        elif name in _WRAPPED_IN:
            call.name = str(getattr(frame.f_locals.get(_WRAPPED_IN[name]), "__name__", ""))
        elif name in ("op", "meth", "prop"):
            call.name = str(frame.f_locals.get("name", ""))
            call.is_operator = name == "op"
        self._depth_of[frame] = len(self._stack)
        self._stack.append(live)

    def _unwind(self, depth: int) -> None:
        """Let go of the frames that have returned, once their last variables are read."""
        stack = self._stack
        while len(stack) > depth + 1:
            live = stack.pop()
            del self._depth_of[live.frame]
            if live.variables is not None:
                variables.read(live, self.recording, last=True)

    def finish(self) -> None:
        """Read what the frames that are still held have made, and let go of them."""
        self._unwind(0)
        for frame, trace in self._traces.items():
            trace.jaxpr = compat.traced_jaxpr(frame)
        for frame, is_outside in self._differentiations.items():
            derivatives = derivatives_in(frame)
            self.recording.derivatives += derivatives
            if is_outside and not self.recording.gradient:
                self.recording.gradient = derivatives
        self._traces.clear()
        self._differentiations.clear()


def _watching(original: Callable[[], Any]) -> Callable[[], Any]:
    def current() -> Any:
        info = original()
        recorder = _recorders.get(threading.get_ident())
        if recorder is None or (taken := info.traceback) is None:
            return info
        site = recorder.sites.get(id(taken))
        if site is None:
            recorder.record(taken)
        elif site.crossing & CUSTOM:
            # JAX gives a rule's equations the traceback of the function that the rule belongs to.
            own = recorder.record(_new_traceback(type(taken)), site.call)
            if own is not None and _is_in_rule_of(own.call, site.call):
                return info.replace(traceback=own.traceback)
        return info

    return current


_HOOK = compat.Hook(
    "source_info_util.current", _watching, lost="it cannot name variables, modules or calls"
)


def _new_traceback(kind: Any) -> Any:
    """A function of its own, so that the traceback is as deep as those that JAX takes."""
    return kind.get_traceback()


def _is_in_rule_of(call: Call, custom: Call) -> bool:
    rule = next((c for c in (call, *reversed(call.path)) if c.crossing & RULE), None)
    return rule is not None and rule.caller is custom


@contextmanager
def recording(base: FrameType) -> Iterator[Recording]:
    """Record this thread's calls below `base`. Other threads trace, or record, undisturbed."""
    recorder, thread = Recorder(base), threading.get_ident()
    outer = _recorders.get(thread)
    _recorders[thread] = recorder
    try:
        with _HOOK:
            yield recorder.recording
    finally:
        if outer is None:
            del _recorders[thread]
        else:
            _recorders[thread] = outer
        recorder.finish()


def source_info_at(frame: FrameType) -> Any:
    """The source of an equation made in `frame`, which an exception has just left."""
    recorder = _recorders.pop(threading.get_ident())
    try:
        info = compat.source_info_util.current()
    finally:
        _recorders[threading.get_ident()] = recorder
    traceback = _new_traceback(type(info.traceback))
    recorder.record_in(frame, traceback)
    return info.replace(traceback=traceback)
