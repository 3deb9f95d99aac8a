"""Watching Python's stack while JAX traces, to learn which call made each equation.

An equation's traceback names functions, but cannot tell two calls from one line apart and knows
no variables or `self`. So while we trace, the one function in which JAX takes tracebacks is
wrapped, and each new traceback is tied to the frames that are live at that moment.
"""

import itertools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from jpviz._jax import compat
from jpviz._jax.capture.calls import Call, Recording, Site, Trace
from jpviz._jax.capture.code import (
    CUSTOM,
    RETURNS_DERIVATIVES,
    RULE,
    TRACED,
    CodeIndex,
)
from jpviz._jax.capture.derivatives import derivatives_in
from jpviz._jax.capture.live import Live
from jpviz._jax.capture.shortcuts import Shortcuts
from jpviz._jax.capture.variables import VariableReader

_LOST = "it cannot name variables, modules or calls"
_BINARY = ("add", "sub", "mul", "truediv", "pow", "matmul", "and", "or", "xor")
_ARITHMETIC = frozenset(
    ("neg", "eq", "ne", "lt", "le", "gt", "ge", *_BINARY, *(f"r{name}" for name in _BINARY))
)

_recorders: dict[int, "Recorder"] = {}


class Recorder:
    """Mirrors the stack of one thread, less the frames inside JAX."""

    def __init__(self, base: FrameType) -> None:
        self._next_serial = itertools.count(1).__next__
        call = Call((), 0, base.f_code, "jax", 0, self._next_serial())
        self.recording = Recording(call)
        self.sites = self.recording.sites
        self._codes = CodeIndex()
        self._variables = VariableReader(self.recording)
        self._stack = [Live(base, call)]
        self._depth_of = {base: 0}
        self._entry: tuple[FrameType | None, Call] = (None, call)
        """The latest call into JAX. It joins the stack only if it calls anything back."""
        self._busy = False
        """Reading a variable can run a pytree's own code, and that can make operations."""
        self.is_paused = False
        self._shortcuts = Shortcuts(self._codes)
        self._traces: dict[FrameType, Trace] = {}
        self._differentiations: dict[FrameType, bool] = {}
        """The frames that differentiate, and whether each lies outside the traced function."""

    def record(self, traceback: Any, custom: Call | None = None) -> Site | None:
        """To be called straight from the hook. It runs for every operation, so it must be brief.

        `custom` is the call of a function with a custom derivative, while JAX differentiates it.
        """
        shortcut = self._shortcuts[traceback]
        if shortcut is None or self._busy:
            return None
        height, facts, caller_height = shortcut
        try:
            frame, caller = sys._getframe(height), sys._getframe(caller_height or height)
        except ValueError:
            frame = caller = sys._getframe(1)
        entered, call = self._entry
        if frame is not entered:
            if facts is None or frame.f_code is not facts.code:  # It is of another stack.
                return self.record_in(sys._getframe(1), traceback, custom)
            if not caller_height or frame in self._depth_of:
                return self.record_in(frame, traceback, custom)
            top = self._stack[-1]
            if top.frame is not caller or top.is_watched:
                if (
                    top.is_mute
                    and top.frame.f_back is caller.f_back
                    and top.call.code is caller.f_code
                ):
                    self._repeat(caller)
                elif self._reach(caller, custom) is None:
                    return None
                top = self._stack[-1]
            serial = self._next_serial()
            call = Call(top.path, caller.f_lasti, facts.code, "jax", 0, serial, top.call.trace)
            if facts.name_variable:
                _name_entry(call, frame.f_locals.get(facts.name_variable))
            self._entry = (frame, call)
        site = self.sites[id(traceback)] = Site(traceback, call, 0, self._next_serial())
        return site

    def record_in(self, frame: FrameType, traceback: Any, custom: Call | None) -> Site | None:
        crossing = self._reach(frame, custom)
        if crossing is None:
            return None
        top, serial = self._stack[-1], self._next_serial()
        call = top.call
        if not call.entry:  # An exception has left it, or it bound a primitive in our own code.
            call = Call(top.path, top.frame.f_lasti, call.code, "jax", 0, serial, call.trace)
        site = self.sites[id(traceback)] = Site(traceback, call, crossing, serial)
        return site

    def _repeat(self, frame: FrameType) -> None:
        """The top of the stack was called again, as an optimizer's lambda is for each parameter."""
        live, old = self._stack[-1], self._stack[-1].call
        offset, serial = self._stack[-2].frame.f_lasti, self._next_serial()
        call = Call(old.path, offset, old.code, old.package, 0, serial, old.trace)
        if old.order:
            call.order = old.order
        self._depth_of[frame] = self._depth_of.pop(live.frame)
        live.frame, live.call, live.path = frame, call, (*call.path, call)

    def _reach(self, frame: FrameType | None, custom: Call | None) -> int | None:
        """Make the stack end at `frame`. Returns what JAX did below the last call on it."""
        if compat.checking_leaks():  # A frame that we held would count as a leak.
            self.finish()
            return None
        depth_of, stack = self._depth_of, self._stack
        fresh: list[FrameType] = []
        while frame not in depth_of:
            if frame is None:
                return None
            fresh.append(frame)
            frame = frame.f_back
        self._busy = True
        try:
            if stack[-1].frame is not frame:
                self._unwind(depth_of[frame])
            if stack[-1].is_watched:
                self._variables.read(stack[-1])
            return self._push(reversed(fresh), custom)
        finally:
            self._busy = False

    def _push(self, frames: Iterable[FrameType], custom: Call | None) -> int:
        codes, stack = self._codes, self._stack
        call, path = stack[-1].call, stack[-1].path
        crossing = (codes.get(id(call.code)) or codes.learn(call.code)).crossing
        trace, order = call.trace, call.order
        transforms: tuple[str, ...] = ()
        for frame in frames:
            code = frame.f_code
            facts = codes.get(id(code)) or codes.learn(code)
            is_entry = facts.jax and not call.entry and code.co_name != compat.API_WRAPPER
            if facts.routine and not is_entry:
                continue
            axis = compat.vmapped_axis(frame) if facts.transform == "vmap" else ""
            if axis or is_entry or not facts.hidden:
                if custom is not None and crossing & RULE:
                    path, order = (*custom.path, custom), custom.path[-1].order
                    transforms, custom = (), None
                if frame is self._entry[0]:
                    call = self._entry[1]
                else:
                    offset, serial = stack[-1].frame.f_lasti, self._next_serial()
                    call = Call(path, offset, code, facts.package, crossing, serial, trace)
                if axis or transforms or facts.transform:
                    call.axis, call.transforms, call.applies = axis, transforms, facts.transform
                if order:
                    call.order = order
                live = Live(frame, call)
                if facts.name_variable:
                    _name_entry(call, frame.f_locals.get(facts.name_variable))
                elif facts.mute and not crossing:
                    live.is_mute = not (transforms or stack[-1].is_watched)
                elif not facts.jax:
                    self._variables.meet(live, stack)
                self._depth_of[frame] = len(stack)
                stack.append(live)
                path, crossing, transforms = live.path, 0, ()
            elif facts.transform:
                transforms += (facts.transform,)
            if facts.crossing:
                crossing |= facts.crossing
                if facts.crossing & TRACED and compat.stages_everything(code):
                    trace, order = self._traces.setdefault(frame, Trace()), 0
                order += facts.differentiates
                if facts.crossing & RETURNS_DERIVATIVES:
                    self._differentiations.setdefault(frame, self.recording.function is None)
        return crossing

    def _unwind(self, depth: int) -> None:
        """Let go of the frames that have returned, once their last variables are read."""
        stack = self._stack
        while len(stack) > depth + 1:
            live = stack.pop()
            del self._depth_of[live.frame]
            if live.variables is not None:
                self._variables.read(live)

    def finish(self) -> None:
        """Read what the frames that are still held have made, and let go of them."""
        self._unwind(0)
        self._entry = (None, self._stack[0].call)
        for frame, trace in self._traces.items():
            trace.jaxpr = compat.traced_jaxpr(frame)
        for frame, is_outside in self._differentiations.items():
            derivatives = derivatives_in(frame, self.recording)
            self.recording.derivatives += derivatives
            if is_outside and not self.recording.gradient:
                self.recording.gradient = derivatives
        self._traces.clear()
        self._differentiations.clear()


def _name_entry(call: Call, called: Any) -> None:
    """`called` is what one of JAX's wrappers wraps: a function, or the name of a method."""
    if type(called) is str:
        call.name, call.is_arithmetic = called, called in _ARITHMETIC
    else:
        call.name = str(getattr(called, "__name__", ""))


def _watching(original: Callable[[], Any]) -> Callable[[], Any]:
    def current() -> Any:
        info = original()
        recorder = _recorders.get(threading.get_ident())
        if recorder is None or recorder.is_paused or (taken := info.traceback) is None:
            return info
        site = recorder.sites.get(id(taken))
        try:
            if site is None:
                recorder.record(taken)
            elif site.crossing & CUSTOM:
                # JAX gives a rule's equations the traceback of the function that it belongs to.
                own = recorder.record(compat.new_traceback(taken), site.call)
                if own is not None and _is_in_rule_of(own.call, site.call):
                    return info.replace(traceback=own.traceback)
        except AttributeError:  # A newer JAX's tracers or tracebacks may be made otherwise.
            compat.warn_once(_LOST)
        return info

    return current


_HOOK = compat.Hook("source_info_util.current", _watching, _LOST)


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
        with compat.degrading(_LOST):
            recorder.finish()


@contextmanager
def paused(is_paused: bool) -> Iterator[None]:
    """Stop this thread's recording for a block, or take it up again."""
    recorder = _recorders[threading.get_ident()]
    before, recorder.is_paused = recorder.is_paused, is_paused
    try:
        yield
    finally:
        recorder.is_paused = before


def source_info_at(frame: FrameType) -> Any:
    """The source of an equation made in `frame`, which an exception has just left."""
    recorder = _recorders.pop(threading.get_ident())
    try:
        info = compat.source_info_util.current()
    finally:
        _recorders[threading.get_ident()] = recorder
    traceback = compat.new_traceback(info.traceback)
    recorder.record_in(frame, traceback, None)
    return info.replace(traceback=traceback)
