"""The options that the command and the magic share, and the calls that they stand for."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

from jpviz import _api
from jpviz._cli.errors import Mistake
from jpviz._ir.devices import DEVICES
from jpviz._output.files import WRITERS, writer_for
from jpviz._program import Program
from jpviz._view.options import Options, checked

_VERBS_OF_OPTIONS = {
    "compiled": ("trace",),
    "runs": ("profile",),
    "trace": ("profile",),
    "keep": ("run",),
    "errors": ("trace", "run"),
    "device": ("trace", "profile"),
}
"""The functions that take each option."""
TRACING_OPTIONS = ("run", "profile", "static_argnums", "static_argnames", *_VERBS_OF_OPTIONS)


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, usage: str, description: str, epilog: str = "") -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, usage, description, epilog, formatter_class=layout)

    def error(self, message: str) -> NoReturn:
        raise Mistake(f"{message} (see {self.prog % ()} --help)")


def _budget(text: str) -> int | str | None:
    if text.lower() in ("auto", "none"):
        return "auto" if text.lower() == "auto" else None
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
        how.add_argument(flag, action="store_true", default=None, help=summary)
    group.add_argument("--runs", type=int, metavar="N", help="how often --profile runs it (10)")
    group.add_argument(
        "--trace", metavar="LOGDIR", help="take the times from a trace that jax.profiler wrote"
    )
    group.add_argument(
        "--keep", action="append", metavar="NAME",
        help="run it, and print the values of a variable, module or file.py:12; repeatable",
    )  # fmt: skip
    group.add_argument(
        "--errors", choices=("raise", "show"),
        help="show: if it fails, give the program as far as it got",
    )  # fmt: skip
    group.add_argument(
        "--device", metavar="NAME",
        help=f"its least time there, and whether it fits: {', '.join(DEVICES)}",
    )  # fmt: skip
    for flag, kind, metavar, summary in (
        ("--static-argnums", _positions, "I,J", "positions of arguments not to trace"),
        ("--static-argnames", _names, "A,B", "names of arguments not to trace"),
    ):
        group.add_argument(flag, type=kind, action="extend", metavar=metavar, help=summary)


def add_picture(parser: Parser) -> None:
    add = parser.add_argument_group("what to show").add_argument
    add(
        "--color-by", metavar="WHAT",
        help="flops, bytes, memory, dtype, sharding, communication, fusion (with --compiled), "
        "roofline (with --device) or local; "
        "by default, what --run, --profile, --device or diff found",
    )  # fmt: skip
    add("--depth", type=int, metavar="N", help="open this many levels of groups, and no more")
    add("--expand", action="append", metavar="NAME", help="open a group, or 'Block_*'; repeatable")
    add("--focus", metavar="NAME", help="show only this group, or only what feeds this output")
    add(
        "--max-nodes", type=_budget, default="auto", metavar="N",
        help="the most nodes to show: a number, none, or auto (one page)",
    )  # fmt: skip
    for name, summary in (
        ("collapse_primitives", "draw each primitive, not each statement"),
        ("show_avals", "leave out types"),
        ("groups", "do not group by function and module: show the jaxpr as it is"),
        ("findings", "do not mark probable mistakes"),
    ):
        add(f"--no-{name.replace('_', '-')}", dest=name, action="store_false", help=summary)
    add("--theme", choices=("light", "dark", "print"), help="print is greyscale")
    add("--direction", choices=("down", "right"), help="the way that data flows")
    add("--title", metavar="TEXT", help="in place of the function's name")
    add_files(parser, " ".join(WRITERS))


def add_files(parser: Parser, suffixes: str) -> None:
    add = parser.add_argument_group("where to show it").add_argument
    add(
        "-o", "--output", action="append", default=[], metavar="FILE",
        help=f"write {suffixes}; repeatable",
    )  # fmt: skip
    add("--no-source", dest="source", action="store_false", help="leave source text out of files")


def check_folder(path: str) -> None:
    if not Path(path).parent.is_dir():
        raise Mistake(f"cannot write {path}: its folder does not exist")


def picture_options(given: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `Program.draw`. Mistakes show now, not after the long work."""
    options = _given(given, *(field.name for field in fields(Options) if field.name in given))
    options["max_nodes"] = given.max_nodes  # Its None means no limit.
    checked(**options)
    for path in given.output:
        writer_for(path)
        check_folder(path)
    return options


def _given(given: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The named options that were given, so that the library owns the defaults."""
    return {name: value for name in names if (value := getattr(given, name)) is not None}


def verb_of(given: argparse.Namespace) -> str:
    """The library's function that the options call for."""
    if given.run or given.profile:
        return "run" if given.run else "profile"
    return "run" if given.keep else "profile" if given.trace else "trace"


def requires_arrays(given: argparse.Namespace) -> bool:
    return verb_of(given) != "trace" and not given.trace


def tracer_for(function: Any, given: argparse.Namespace) -> Callable[..., Program]:
    verb = verb_of(given)
    options = _given(given, "static_argnums", "static_argnames", *_VERBS_OF_OPTIONS)
    for name, verbs in _VERBS_OF_OPTIONS.items():
        if name in options and verb not in verbs:
            relation = (
                f"goes with --{verbs[0]}" if len(verbs) == 1 else f"does not go with --{verb}"
            )
            raise Mistake(f"--{name} {relation}")
    return getattr(_api, verb)(function, **options)
