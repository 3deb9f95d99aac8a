"""The options that the command and the magic share, and the calls that they stand for."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

from jpviz import _api
from jpviz._cli.errors import Mistake
from jpviz._output.files import WRITERS, writer_for
from jpviz._program import Program
from jpviz._view.options import Options, checked


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, usage: str, description: str, epilog: str = "") -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, usage, description, epilog, formatter_class=layout)

    def error(self, message: str) -> NoReturn:
        raise Mistake(f"{message} (see {self.prog % ()} --help)")


def _budget(text: str) -> int | str | None:
    if text.lower() in ("auto", "none"):
        return {"auto": "auto"}.get(text.lower())
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a number, auto or none, got {text!r}")
    return int(text)


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _positions(text: str) -> list[int]:
    try:
        return list(map(int, _names(text)))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected numbers such as 0,2, got {text!r}") from None


def add_tracing(parser: Parser) -> None:
    group = parser.add_argument_group("tracing (nothing is compiled or run unless you ask)")
    how = group.add_mutually_exclusive_group()
    for flag, summary in (
        ("--run", "run it once: summarise each value, and find the first NaN or Inf"),
        ("--profile", "compile and time it"),
        ("--compiled", "compile it: add the transfers that XLA inserts, and XLA's memory"),
    ):
        how.add_argument(flag, action="store_true", help=summary)
    group.add_argument("--runs", type=int, metavar="N", help="how often --profile runs it (10)")
    for flag, kind, metavar, summary in (
        ("--static-argnums", _positions, "I,J", "positions of arguments not to trace"),
        ("--static-argnames", _names, "A,B", "names of arguments not to trace"),
    ):
        group.add_argument(flag, type=kind, action="extend", metavar=metavar, help=summary)


def add_picture(parser: Parser) -> None:
    add = parser.add_argument_group("what to show").add_argument
    add(
        "--color-by", metavar="WHAT",
        help="flops, bytes, memory, dtype, sharding or communication; "
        "by default, what --run, --profile or diff found",
    )  # fmt: skip
    add("--depth", type=int, metavar="N", help="open this many levels of groups, and no more")
    add("--expand", action="append", metavar="NAME", help="open a group, or 'Block_*'; repeatable")
    add("--focus", metavar="NAME", help="show only this group, or only what feeds this output")
    add(
        "--max-nodes", type=_budget, default="auto", metavar="N",
        help="the most nodes to show: a number, none, or auto (one page)",
    )  # fmt: skip
    for name, summary in (
        ("collapse_primitives", "open functions that are made only of primitives"),
        ("show_avals", "leave out types"),
        ("groups", "do not group by function and module: show the jaxpr as it is"),
        ("findings", "do not mark probable mistakes"),
    ):
        add(f"--no-{name.replace('_', '-')}", dest=name, action="store_false", help=summary)
    add = parser.add_argument_group("where to show it").add_argument
    add(
        "-o", "--output", action="append", default=[], metavar="FILE",
        help=f"write {' '.join(WRITERS)}; repeatable",
    )  # fmt: skip
    add("--no-source", dest="source", action="store_false", help="leave source text out of files")


def picture_options(given: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `Program.draw`. Mistakes show now, not after the long work."""
    options = {field.name: getattr(given, field.name) for field in fields(Options)}
    checked(**options)
    for path in given.output:
        writer_for(path)
        if not Path(path).parent.is_dir():
            raise Mistake(f"cannot write {path}: its folder does not exist")
    return options


def tracer_for(function: Any, given: argparse.Namespace) -> Callable[..., Program]:
    options = {"static_argnums": given.static_argnums, "static_argnames": given.static_argnames}
    if given.runs is not None:
        if not given.profile:
            raise Mistake("--runs goes with --profile")
        options["runs"] = given.runs
    if given.run or given.profile:
        return (_api.run if given.run else _api.profile)(function, **options)
    return _api.trace(function, compiled=given.compiled, **options)
