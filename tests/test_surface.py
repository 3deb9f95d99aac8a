"""The public surface: surface.txt is today's, and surface-VERSION.txt what a release promised."""

import ast
import contextlib
import inspect
import io
import re
import subprocess
import sys
from pathlib import Path

import jax.numpy as jnp
import pytest

import jpviz
from jpviz._cli import main

pytestmark = pytest.mark.once
PINNED = Path(__file__).with_name("surface.txt")
RELEASED = sorted(PINNED.parent.glob("surface-*.txt"))
COMMANDS = ("", "check", "diff", "table", "watch", "timing plot", "timing probe", "timing concat")


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def entries(name, thing):
    if inspect.ismodule(thing):
        for member in thing.__all__:
            yield from entries(f"{name}.{member}", getattr(thing, member))
    elif inspect.isfunction(thing):
        yield name + signature(thing)
    elif inspect.isclass(thing):
        yield name + (signature(thing) if thing is jpviz.timing.Timer else "")
        for member in sorted({*vars(thing), *inspect.get_annotations(thing)}):
            if not member.startswith("_"):
                yield from entries(f"{name}.{member}", vars(thing).get(member))
    else:
        yield name


def flags(command):
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        main([*command.split(), "--help"])
    spellings = re.findall(r"^  (-\S.*?)(?:  |$)", text.getvalue(), re.MULTILINE)
    found = re.findall(r"(?:^|, )(--?[\w-]+)", "\n".join(spellings), re.MULTILINE)
    return [" ".join(["$ jpviz", *command.split(), flag]) for flag in sorted(set(found))]


def surface():
    return [*entries("jpviz", jpviz), *(flag for command in COMMANDS for flag in flags(command))]


def split(entry):
    """An entry's name with its other parameters, and its keyword-only options with defaults."""
    name, bracket, rest = entry.partition("(")
    if not bracket:
        return name, set()
    arguments = ast.parse(f"def f({rest}: ...").body[0].args
    pairs = list(zip(arguments.kwonlyargs, arguments.kw_defaults))
    options = {(option.arg, ast.unparse(default)) for option, default in pairs if default}
    arguments.kwonlyargs = [option for option, default in pairs if not default]
    arguments.kw_defaults = [None] * len(arguments.kwonlyargs)
    return f"{name}({ast.unparse(arguments)})", options


def broken(released, current):
    """The released entries that are gone, or changed other than by new keyword-only options."""
    options_now = dict(map(split, current))
    return [
        entry
        for entry, (call, options) in zip(released, map(split, released))
        if call not in options_now or not options <= options_now[call]
    ]


def test_the_public_surface_is_the_pinned_one():
    assert surface() == PINNED.read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("release", RELEASED, ids=lambda file: file.stem)
def test_all_that_was_released_is_still_there(release):
    assert broken(release.read_text(encoding="utf-8").splitlines(), surface()) == []


@pytest.mark.parametrize(
    ("now", "is_kept"),
    [
        ("f(x, y=1, *, new=0, z=2)", True),
        ("f(x, y=1, new=0, *, z=2)", False),
        ("f(x, y=1, *, z=2, required)", False),
        ("f(x, y=1, *, z=3)", False),
        ("f(x, y=1)", False),
        ("f(x, /, y=1, *, z=2)", False),
        ("g(x, y=1, *, z=2)", False),
    ],
)
def test_a_signature_may_gain_only_keyword_options(now, is_kept):
    assert (broken(["f(x, y=1, *, z=2)"], [now]) == []) == is_kept


def test_a_finding_has_the_promised_fields():
    (finding,) = jpviz.trace(lambda x, y: x)(jnp.ones(3), jnp.ones(3)).findings
    assert finding.kind == "unused"
    assert all(isinstance(text, str) for text in (finding.message, finding.source, finding.remedy))


def test_importing_jpviz_imports_nothing_heavy():
    script = "import sys, jpviz; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"jax", "numpy", "pydot", "rich", "matplotlib"}.isdisjoint(loaded)
