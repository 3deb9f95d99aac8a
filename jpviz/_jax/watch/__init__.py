"""Listening to JAX's traces and compiles. Nothing runs on a call that JAX has cached."""

import contextlib
import re
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, Literal

from jpviz._ir.compiles import Caller, Event
from jpviz._jax import compat
from jpviz._jax.capture.code import CodeIndex
from jpviz._jax.watch.stack import JitStack

_STAGES: dict[str, Literal["trace", "lower", "compile"]] = {
    "/jax/core/compile/jaxpr_trace_duration": "trace",
    "/jax/core/compile/jaxpr_to_mlir_module_duration": "lower",
    "/jax/core/compile/backend_compile_duration": "compile",
}
_WRAPPED_NAME = re.compile(r"(?:p?jit|pmap)\((.*)\)")


@contextlib.contextmanager
def listening(record: Callable[[Event], None]) -> Iterator[None]:
    """Call `record` with each event, on the thread where it happens."""
    listener = _Listener(record)
    with compat.monitoring(listener.begin, listener.end):
        yield


class _Listener(threading.local):
    def __init__(self, record: Callable[[Event], None]) -> None:
        self._record = record
        self._codes = CodeIndex()
        self._inner_seconds: list[float] = []
        """For each event that has begun on this thread, the time of those within it."""
        self._lowered: Any = None
        """The jaxpr of the last `f.lower(...)`, until it is compiled."""

    def begin(self, name: str, value: float, **_: Any) -> None:
        if name in _STAGES:
            self._inner_seconds.append(0.0)

    def end(self, name: str, seconds: float, **details: Any) -> None:
        if (stage := _STAGES.get(name)) is None:
            return
        inner = self._inner_seconds.pop() if self._inner_seconds else 0.0
        function = _WRAPPED_NAME.sub(r"\1", str(details.get("fun_name", ""))).strip("<>")
        if self._inner_seconds and stage == "trace":
            self._record(Event(stage, function, "nested", Caller(), 0.0))
            return
        if self._inner_seconds:
            self._inner_seconds[-1] += seconds
        event = Event(stage, function, "function", Caller(), max(seconds - inner, 0.0))
        # Whatever the user's objects or a newer JAX do, the script goes on and the event counts.
        with contextlib.suppress(Exception):
            event = self._described(event, JitStack(sys._getframe(1), self._codes))
        self._record(event)

    def _described(self, event: Event, stack: JitStack) -> Event:
        name = stack.function_name or event.function
        if stack.is_eager:
            event = event._replace(function=name.lstrip("_"), kind="eager", caller=stack.caller)
        else:
            event = event._replace(function=name, caller=stack.caller)
        if event.stage == "compile":
            lowered, self._lowered = self._lowered, None
            return event._replace(call=stack.compiled_call(event.function, lowered))
        if event.stage == "lower":
            self._lowered = stack.lowered_jaxpr
        return event
