"""`jpviz watch`: running a script as Python would, and reporting its compiles afterwards."""

import argparse
import contextlib
import os
import runpy
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType, TracebackType

from jpviz._api.watching import CompileLog, checked_suffix, watch
from jpviz._cli import manual
from jpviz._cli.errors import Mistake, one_line
from jpviz._cli.options import Parser, add_files, check_folder


def parsed(words: Sequence[str]) -> argparse.Namespace:
    parser = Parser("jpviz watch", *manual.PAGES["watch"])
    add_files(parser, ".html .txt")
    parser.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT is a module")
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    given = parser.parse_args(words)
    if given.command[:1] == ["--"]:
        del given.command[0]
    if not given.command:
        raise Mistake("name a script to run (see jpviz watch --help)")
    if not given.is_module and not os.path.isfile(given.command[0]):
        raise Mistake(f"there is no file {given.command[0]}")
    for path in given.output:
        checked_suffix(path)
        check_folder(path)
    return given


def run_script(given: argparse.Namespace) -> int:
    """The script's exit status."""
    paths = [Path(path).absolute() for path in given.output]  # The script may change its folder.
    stderr = sys.stderr
    with watch() as log:
        failure = _run(given.command, given.is_module)
    status = _exit_status(failure)
    with contextlib.redirect_stdout(stderr), contextlib.redirect_stderr(stderr):
        _report(log, paths, given.source)
    if isinstance(failure, KeyboardInterrupt):
        sys.excepthook = lambda *_: None  # It is printed already. Python now ends by the signal.
        raise failure
    return status


def _run(command: list[str], is_module: bool) -> BaseException | None:
    script = command[0]
    folder = os.getcwd() if is_module else os.path.dirname(os.path.realpath(script))
    try:
        with _as_main(command, folder):
            if is_module:
                runpy.run_module(script, run_name="__main__", alter_sys=True)
            else:
                _execute(Path(script).absolute())
    except BaseException as failure:
        return failure
    return None


def _execute(script: Path) -> None:
    """Run a script as `__main__`. Unlike `runpy.run_path`, leave `sys.argv[0]` as it was typed."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = str(script)
    exec(compile(script.read_bytes(), script, "exec", dont_inherit=True), vars(module))


@contextlib.contextmanager
def _as_main(command: list[str], folder: str) -> Iterator[None]:
    argv, path, main = sys.argv, sys.path[:], sys.modules["__main__"]
    sys.argv, sys.path[0] = list(command), folder
    try:
        yield
    finally:
        sys.argv, sys.path[:], sys.modules["__main__"] = argv, path, main


def _exit_status(failure: BaseException | None) -> int:
    """Print what Python would of the script's end, and return the status that it would."""
    if failure is None:
        return 0
    if not isinstance(failure, SystemExit):
        failure.__traceback__ = _from_the_script(failure.__traceback__)
        sys.excepthook(type(failure), failure, failure.__traceback__)
        return 1
    if isinstance(failure.code, int | None):
        return failure.code or 0
    print(failure.code, file=sys.stderr)
    return 1


def _from_the_script(traceback: TracebackType | None) -> TracebackType | None:
    launchers = (__name__, "runpy", "contextlib")
    while traceback is not None and traceback.tb_frame.f_globals.get("__name__") in launchers:
        traceback = traceback.tb_next
    return traceback


def _report(log: CompileLog, paths: list[Path], source: bool) -> None:
    print(f"\n{log}")
    for path in paths:
        try:
            log.save(path, source=source)
        except Exception as error:  # The exit status stays the script's.
            print(f"jpviz: {one_line(error)}")
