"""`jpviz`, and its commands `check`, `diff` and `table`."""

import argparse
import io
import os
import re
import sys
import traceback
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import jpviz
from jpviz import _api
from jpviz._cli import manual, watching
from jpviz._cli.errors import Mistake, one_line, with_options
from jpviz._cli.modules import PLACE
from jpviz._cli.options import (
    TRACING_OPTIONS,
    Parser,
    add_picture,
    add_tracing,
    check_folder,
    picture_options,
    verb_of,
)
from jpviz._files import write_whole
from jpviz._format import printable
from jpviz._program import Program
from jpviz._report.registry import KINDS
from jpviz._report.table import GROUPINGS
from jpviz._view.options import checked, suggestion

FOUND, FAILED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141
_NEGATIVE = re.compile(r"-([\d.]+[eE][-+]?\d+|\d+\.|j?np\.\w+)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    if words[0] == "help":
        words = [*words[1:2], "--help"]
    if words[0] == "watch":
        return _watch(words[1:])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may lack a character.
    if words[0] == "timing":
        from jpviz.timing._command import main as timing

        return timing(words[1:])
    name = words.pop(0) if words[0] in ("check", "diff", "table") else ""
    # argparse would take `-1e-3` for an option, but not with a space before it.
    words = [f" {word}" if _NEGATIVE.fullmatch(word) else word for word in words]
    parser = _parser(name)
    try:
        try:
            given = parser.parse_intermixed_args(words)
        except SystemExit:  # It has printed the help or the version.
            return 0
        status = {"": _draw, "check": _check, "diff": _diff, "table": _table}[name](given)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit.
        return PIPE_CLOSED
    except (Exception, SystemExit) as error:
        if "--traceback" in words:
            traceback.print_exception(error)
        else:
            print(f"jpviz: {one_line(error)}", file=sys.stderr)
        return FAILED


def _watch(words: Sequence[str]) -> int:
    try:
        given = watching.parsed(words)
    except SystemExit:  # It has printed the help.
        return 0
    except ValueError as error:
        print(f"jpviz: {one_line(error)}", file=sys.stderr)
        return FAILED
    return watching.run_script(given)


def _parser(name: str) -> Parser:
    parser = Parser(f"jpviz {name}".strip(), *manual.PAGES[name])
    parser.add_argument("target", metavar="PROGRAM", help=argparse.SUPPRESS)
    parser.add_argument("words", nargs="*", default=[], help=argparse.SUPPRESS)
    parser.add_argument(
        "--args", metavar="NAME", help="a function that returns the arguments, as a tuple"
    )
    if name == "check":
        parser.add_argument(
            "--ignore", action="append", default=[], metavar="KIND", help="let this kind pass"
        )
    elif name == "table":
        parser.add_argument(
            "--by", choices=GROUPINGS, default="module", help="what a row is (module)"
        )
        parser.add_argument("-o", "--output", metavar="FILE", help="write .csv; - prints CSV")
    else:
        add_picture(parser)
        parser.add_argument("--show", action="store_true", help="open the viewer in a browser")
    if name == "diff":
        parser.add_argument(
            "--tolerance", type=float, metavar="X", help="with --run: how far values may differ"
        )
    add_tracing(parser)
    parser.add_argument("--traceback", action="store_true", help="show an error in full")
    parser.add_argument("--version", action="version", version=f"jpviz {jpviz.__version__}")
    return parser


def _programs(
    target: str, argument_lists: Sequence[Sequence[str]], given: argparse.Namespace
) -> list[Program]:
    if _is_saved(target):
        return [_api.load(target)] * len(argument_lists)
    from jpviz._cli.calls import traced  # Only this needs JAX.

    return traced(target, argument_lists, given)


def _is_saved(target: str) -> bool:
    return target.lower().endswith(".json")


def _is_program(word: str) -> bool:
    return _is_saved(word) or PLACE.fullmatch(word) is not None


def _only_program(given: argparse.Namespace) -> Program:
    _check_traced([given.target], given.words, given)
    return _programs(given.target, [given.words], given)[0]


def _check_traced(targets: Sequence[str], words: Sequence[str], given: argparse.Namespace) -> None:
    tracing = ("args", *TRACING_OPTIONS)
    unused = [*words, *(f"--{name.replace('_', '-')}" for name in tracing if getattr(given, name))]
    if unused and all(map(_is_saved, targets)):
        raise Mistake(f"{targets[0]} is traced already, so {unused[0]} does not apply to it")


def _draw(given: argparse.Namespace) -> int:
    if given.target.isidentifier() and given.words and _is_program(given.words[0]):
        is_option = given.target in ("run", "profile", "show")
        advice = (
            f"use --{given.target}"
            if is_option
            else "there are check, diff, table, watch and timing"
        )
        raise Mistake(f"there is no command {given.target!r}; {advice} (see jpviz --help)")
    options = picture_options(given)
    return _present(_only_program(given), options, given)


def _diff(given: argparse.Namespace) -> int:
    options, words = picture_options(given), [given.target, *given.words]
    at = words.index("vs") if "vs" in words else None
    if at is None:
        sides = [[target, *words[2:]] for target in words[:2]]
        if len(words) > 2 and not _is_program(words[1]) and not words[1].endswith(".py"):
            raise Mistake(f"{words[1]} is not a program; put vs between two sets of arguments")
    else:
        sides = [words[:at], words[at + 1 :]]
        if all(sides) and not _is_program(sides[1][0]):
            sides[1].insert(0, words[0])
    if len(sides) < 2 or not all(sides):
        raise Mistake("diff compares two programs (see jpviz diff --help)")
    if given.tolerance is not None and not (given.run or all(_is_saved(s[0]) for s in sides)):
        raise Mistake("--tolerance goes with --run")
    _check_traced([side[0] for side in sides], sides[0][1:] + sides[1][1:], given)
    (old, *old_words), (new, *new_words) = sides
    if old == new:
        before, after = _programs(old, [old_words, new_words], given)
    else:
        (before,), (after,) = _programs(old, [old_words], given), _programs(new, [new_words], given)
    return _present(_api.diff(before, after, tolerance=given.tolerance), options, given)


def _table(given: argparse.Namespace) -> int:
    from jpviz._output.table import to_csv

    if given.output not in (None, "-"):
        if not given.output.lower().endswith(".csv"):
            raise Mistake(f"cannot tell the format of {given.output}: end its name with .csv")
        check_folder(given.output)
    rows = _only_program(given).table(by=given.by)
    if given.output is None:
        print(rows)
    elif given.output == "-":
        print(to_csv(rows), end="")
    else:
        write_whole(given.output, to_csv(rows))
    return 0


def _check(given: argparse.Namespace) -> int:
    from jpviz._output.text import finding_lines, standard_output

    ignored = {kind for kinds in given.ignore for kind in kinds.split(",")}
    if unknown := sorted(ignored - set(KINDS)):
        near = suggestion(unknown[0], KINDS)
        raise Mistake(f"--ignore {unknown[0]!r} is not a kind of finding; {near}")
    _check_traced([given.target], given.words, given)
    if verb_of(given) != "profile" and not (given.errors or given.traceback):
        given.errors = "show"
    (program,) = _programs(given.target, [given.words], given)
    findings = [finding for finding in program.findings if finding.kind not in ignored]
    screen, passed = standard_output(), len(program.findings) - len(findings)
    clean = f"{program._graph.name}: no findings" + (f" ({passed} ignored)" if passed else "")
    print(screen.joined(finding_lines(program._graph, findings, screen) or [screen.text(clean)]))
    if failure := next((one for one in program.findings if one.kind == "error"), None):
        where = f" at {failure.source}" if failure.source else ""
        print(printable(f"jpviz: {program._graph.name} failed{where}"), file=sys.stderr)
        return FAILED
    return FOUND if findings else 0


def _present(program: Program, options: dict[str, Any], given: argparse.Namespace) -> int:
    from jpviz._output.text import outline, standard_output

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        for path in given.output:
            program.save(path, source=given.source, **options)
    for warning in caught:
        print(f"jpviz: {printable(with_options(str(warning.message)))}", file=sys.stderr)
    if given.show:
        program.show(**options)
    if not (given.output or given.show):
        print(outline(program._facts, checked(**options)))
    elif (answer := program._facts.answer) is not None:
        screen = standard_output()
        print(screen.joined(screen.wrapped(screen.text(f"{answer.title}: {answer.summary}"))))
    if program.kept:
        _print_kept(program.kept)
    return 0


def _print_kept(kept: Mapping[str, Any]) -> None:
    import jax
    import numpy as np

    with np.printoptions(threshold=50, edgeitems=2, precision=4):
        for name, tree in kept.items():
            for path, array in jax.tree.leaves_with_path(tree):
                if hasattr(array, "dtype"):  # A pytree keeps its other leaves too.
                    label = printable(name + jax.tree_util.keystr(path))
                    print(f"\n{label}: {array.dtype}{list(array.shape)}\n{array}")
