"""Progress for long work: on stderr, only where a person is watching, and only after a second."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from jpviz._format import printable

_PATIENCE = 1.0
"""Seconds of work before anything is shown."""


@dataclass(eq=False)
class _Task:
    label: str
    total: float | None
    done: float = 0

    def advance(self, amount: float = 1) -> None:
        self.done += amount

    def __str__(self) -> str:
        if self.total:
            return f"{self.label} {min(self.done / self.total, 1):.0%}"
        return f"{self.label} {self.done:,.0f}" if self.done else self.label


_tasks: list[_Task] = []
"""The work under way, outermost first. It shares one line."""


@contextlib.contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Yield `advance(amount=1)`, which is cheap and may be called from any thread."""
    task = _Task(printable(label), total)
    with contextlib.ExitStack() as stack:
        _tasks.append(task)
        stack.callback(_tasks.remove, task)
        if _tasks[0] is task:
            finished = threading.Event()
            painter = threading.Thread(target=_show_until, args=(finished,), daemon=True)
            painter.start()
            stack.callback(painter.join)
            stack.callback(finished.set)
        yield task.advance


def _show_until(finished: threading.Event) -> None:
    started = time.monotonic()
    if finished.wait(_PATIENCE):
        return
    # A notebook's stream is no terminal, but rewrites a line as one does.
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    if not (in_notebook or getattr(sys.stderr, "isatty", bool)()):
        return  # Importing rich would only slow the work down.
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    def line() -> Text:
        work, elapsed = " > ".join(map(str, list(_tasks))), time.monotonic() - started
        return Text(f"jpviz: {work} ({elapsed:.0f} s)", no_wrap=True)

    console = Console(stderr=True, force_jupyter=False, force_terminal=in_notebook or None)
    if console.is_interactive:
        with Live(
            console=console,
            get_renderable=line,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        ):
            finished.wait()
