"""Starting a Graphviz process, perhaps ahead of need: it then waits for its input."""

import atexit
import os
import subprocess
import threading
from typing import NamedTuple

Process = subprocess.Popen[bytes]


class Launch(NamedTuple):
    """All that a process is started with."""

    arguments: tuple[str, ...]
    folder: str
    environment: dict[str, str]

    def start(self) -> Process:
        return subprocess.Popen(
            self.arguments,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self.folder or None,
            env=self.environment,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


class Standby:
    """At most one idle process, which ends unless it is soon taken."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._idle: tuple[Launch, Process] | None = None
        self._timer: threading.Timer | None = None

    def prepare(self, launch: Launch, first_input: bytes) -> None:
        with self._lock:
            process = self.take(launch)
            self.end()
            self._idle = launch, process or launch.start()
            if process is None and (pipe := self._idle[1].stdin):
                os.write(pipe.fileno(), first_input)

    def take(self, launch: Launch) -> Process | None:
        """The idle process, if it was started in just this way."""
        with self._lock:
            if self._idle and self._idle[0] == launch and self._idle[1].poll() is None:
                process, self._idle = self._idle[1], None
                self.end()
                return process
        return None

    def end_after(self, seconds: float) -> None:
        with self._lock:
            if self._idle and not self._timer:
                self._timer = threading.Timer(seconds, self.end)
                self._timer.daemon = True
                self._timer.start()

    def end(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._idle:
                with self._idle[1] as process:
                    process.kill()
            self._idle = self._timer = None

    def disown(self) -> None:
        """In a forked child, whose copy of the pipe would keep the input from ever ending."""
        if self._idle:
            with self._idle[1]:  # It is not this process's child, so the wait returns at once.
                pass
        self._lock, self._idle, self._timer = threading.RLock(), None, None


STANDBY = Standby()
atexit.register(STANDBY.end)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=STANDBY.disown)
