"""Running Graphviz in a child process: in ours it would ignore Ctrl-C, and its crash be ours."""

import importlib.util
import math
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from jpviz._output.graphviz.errors import (
    RenderTimeout,
    Unavailable,
    cannot_start,
    failure,
    install_line,
)
from jpviz._output.graphviz.launch import STANDBY, Launch, Process

Prog = str | os.PathLike[str] | Sequence[str]

_DEFAULT_SECONDS = 60
_BUNDLED_LAYOUTS = ("dot", "neato", "fdp", "sfdp", "twopi", "circo", "osage", "patchwork")
_KEEP_POSITIONS = {"-n": "-Knop", "-n1": "-Knop", "-n2": "-Knop2"}
_BUNDLED_DOT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bundled_dot.py")


def time_limit(timeout: float | None) -> float | None:
    """Seconds to wait, from the keyword or else the environment; None to wait for ever."""
    name = "JPVIZ_TIMEOUT" if timeout is None else "timeout"
    given = (os.environ.get(name) or _DEFAULT_SECONDS) if timeout is None else timeout
    try:
        seconds = float(given)
    except (TypeError, ValueError):
        seconds = math.nan
    if not seconds >= 0:
        raise ValueError(f"{name} must be a number of seconds, or 0 for no limit; got {given!r}")
    return seconds if 0 < seconds < 1e6 else None  # The system's timers overflow soon after.


class Graphviz(NamedTuple):
    """One Graphviz program, ready to run."""

    command: tuple[str, ...]
    seconds: float | None
    folder: str | None

    @property
    def is_bundled(self) -> bool:
        return _BUNDLED_DOT in self.command

    def launch(self, format: str, options: Sequence[str] = ()) -> Launch:
        environment = dict(os.environ)
        if self.is_bundled:  # As `python -I` does, but some installs need their home.
            options = _bundled_options(options)
            for name in os.environ:
                if name.startswith("PYTHON") and name != "PYTHONHOME":
                    del environment[name]
        return Launch((*self.command, *options, f"-T{format}"), self.folder or _here(), environment)

    def run(self, source: bytes, format: str, options: Sequence[str] = ()) -> bytes:
        launch = self.launch(format, options)
        if child := STANDBY.take(launch):
            with child:
                output, said = self._wait(child, source)
            # A `dot` drew the specimen first. After a failure, a new process says why.
            picture = output if self.is_bundled else output.partition(b"</svg>\n")[2]
            if picture and not failure(child.returncode, said.decode(errors="replace"), format):
                return picture
        try:
            child = launch.start()
        except OSError as error:
            raise cannot_start(f"{self.command[0]}: {error.strerror}") from None
        with child:
            output, said = self._wait(child, source)
        if problem := failure(child.returncode, said.decode(errors="replace"), format):
            raise problem
        return output

    def _wait(self, child: Process, source: bytes) -> tuple[bytes, bytes]:
        try:
            return child.communicate(source, self.seconds)
        except subprocess.TimeoutExpired:
            raise RenderTimeout(
                f"Graphviz did not finish in {self.seconds:g} s. Draw less (a smaller max_nodes), "
                "or lift the limit: pass timeout=SECONDS or set JPVIZ_TIMEOUT=SECONDS (0: no limit)"
            ) from None
        finally:  # Also on Ctrl-C, after which `subprocess.run` would leave a zombie.
            child.kill()
            child.wait()


def _here() -> str:
    """The working folder, against which Graphviz finds images; empty if it was deleted."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return ""


def split_prog(prog: Prog) -> tuple[str, list[str]]:
    words: list[Any] = list(prog) if isinstance(prog, list | tuple) else [prog]
    if not words or not all(isinstance(word, str | os.PathLike) for word in words):
        raise ValueError(f"prog must be a name such as 'dot', or a list with options; got {prog!r}")
    name, *options = map(os.fspath, words)
    return name, options


def commands(name: str) -> list[tuple[str, ...]]:
    """The ways to run a Graphviz program here: the system's first, then pygraphviz's."""
    found: list[tuple[str, ...]] = []
    if path := shutil.which(name):
        found.append((os.path.abspath(path),))
    if name in _BUNDLED_LAYOUTS:
        package = importlib.util.find_spec("pygraphviz")  # Finds it without loading it.
        if package and package.origin and sys.executable:
            folder = os.path.dirname(os.path.abspath(package.origin))
            found.append((sys.executable, "-S", "-P", _BUNDLED_DOT, folder, f"-K{name}"))
        if not found:
            raise Unavailable(
                f"there is no {name} program and no pygraphviz. "
                "To cure it, run: pip install pygraphviz"
            )
    if not found:
        raise FileNotFoundError(
            f"no program {name!r} was found; the layouts are {', '.join(_BUNDLED_LAYOUTS)}"
        )
    return found


def _bundled_options(options: Sequence[str]) -> list[str]:
    translated = [_KEEP_POSITIONS.get(option, option) for option in options]
    for option in translated:
        if option[:2] not in ("-G", "-N", "-E", "-K", "-T") or len(option) == 2:
            raise Unavailable(
                f"the option {option!r} needs a system Graphviz. "
                f"To cure it, run: {install_line(graphviz=True)}"
            )
    return translated
