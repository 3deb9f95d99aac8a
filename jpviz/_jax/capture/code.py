"""Whose code a frame runs, and what that makes of the frame."""

import functools
import inspect
import os
import re
import sysconfig
from types import CodeType
from typing import NamedTuple

import jax

import jpviz
from jpviz._jax import libraries
from jpviz._jax.capture.transforms import transform_of

TRACED = 1
"""JAX started a new jaxpr."""
DIFFERENTIATED = 2
CUSTOM = 4
"""A function with a custom derivative was called."""
RULE = 8
"""JAX ran one of the rules of such a function."""
RETURNS_DERIVATIVES = 16
API_WRAPPER = "reraise_with_filtered_traceback"
"""JAX's wrapper around its public functions: the frame after it has the name."""
VMAP = "vmap_f"
FORWARD_METHODS = ("__call__", "call")
"""Those that apply a module."""
CONSTRUCTORS = frozenset({"__init__", "__post_init__", "__check_init__"})

_JAX = os.path.dirname(jax.__file__)
_OURS = os.path.dirname(jpviz.__file__)
_STDLIB = sysconfig.get_path("stdlib")
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/(.*)")
_UTILITIES = re.compile(
    r"(jaxtyping|beartype|typeguard|wrapt|plum|numpy|toolz|gin|absl|decorator)\b"
)
_SOLVERS = re.compile(r"/_src/scipy/(optimize|sparse)/|/experimental/ode\.py")
_WRAPPER_NAME = re.compile(r"_*(wrapper|wrapped|decorated)(_\w+)?|\w+_(wrapper|wrapped)")
_COMPREHENSIONS = frozenset({"<genexpr>", "<listcomp>", "<dictcomp>", "<setcomp>"})
_CROSSINGS = {
    **dict.fromkeys(("vjp", "_vjp", "linearize", "jvp"), DIFFERENTIATED),
    "_jvp": DIFFERENTIATED | RETURNS_DERIVATIVES,
    **dict.fromkeys(("value_and_grad_f", "jacfun"), RETURNS_DERIVATIVES),
    **dict.fromkeys(("custom_jvp.__call__", "custom_vjp.__call__"), CUSTOM),
    **dict.fromkeys(("_flatten_jvp", "_flatten_fwd", "_flatten_bwd"), RULE),
}


class CodeFacts(NamedTuple):
    code: CodeType
    """Held so that its id stays its own."""
    jax: bool
    hidden: bool
    """In no group or call stack: JAX, the standard library, a framework's plumbing."""
    crossing: int
    package: str
    """The installed package that it belongs to; empty for the user's own files."""
    transform: str = ""


class CodeIndex(dict[int, CodeFacts]):
    """Facts by the id of a code object: hashing one reads all of it."""

    def __init__(self) -> None:
        self.routine: set[int] = set()
        """Those that say nothing once JAX has been entered: most of any stack."""

    def learn(self, code: CodeType) -> CodeFacts:
        facts = self.get(id(code))
        if facts is None:
            facts = self[id(code)] = _facts(code)
            if facts.hidden and not facts.crossing and not facts.transform:
                self.routine.add(id(code))
        return facts


def is_jax(file: str) -> bool:
    return file.startswith((_JAX + os.sep, _JAX + "lib" + os.sep))


@functools.lru_cache(maxsize=1024)
def is_solver(file: str) -> bool:
    """A part of JAX that runs the user's function within an algorithm, as a library would."""
    return is_jax(file) and _SOLVERS.search(file.replace("\\", "/")) is not None


def installed_path(file: str) -> str:
    """A library file's path inside site-packages; empty for any other file."""
    match = _INSTALLED.match(file.replace("\\", "/"))
    return match[1] if match else ""


def package_of(file: str) -> str:
    return installed_path(file).partition("/")[0]


def _facts(code: CodeType) -> CodeFacts:
    file, name = code.co_filename, code.co_name
    if is_jax(file):
        crossing = TRACED if name.startswith("trace_to_jaxpr") else 0
        crossing |= _CROSSINGS.get(name) or _CROSSINGS.get(code.co_qualname, 0)
        return CodeFacts(code, True, True, crossing, "jax", transform_of(code))
    installed = installed_path(file)
    if installed:
        hidden = bool(_UTILITIES.match(installed)) or libraries.is_plumbing(installed)
    else:
        hidden = file.startswith((_STDLIB + os.sep, "<@beartype", "<frozen"))
    transform = libraries.transform_of(code.co_qualname) if hidden else ""
    hidden = hidden or file.startswith(_OURS + os.sep)
    return CodeFacts(code, False, hidden, 0, installed.partition("/")[0], transform)


def is_comprehension(code: CodeType) -> bool:
    return code.co_name in _COMPREHENSIONS


def looks_like_wrapper(code: CodeType) -> bool:
    """A closure that forwards whatever it is given, or that is named as decorators name theirs."""
    if not code.co_freevars or code.co_freevars == ("__class__",):
        return False
    forwards = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
    if code.co_flags & forwards == forwards and code.co_name != "__call__":
        return True
    return is_wrapper_name(code.co_name)


def is_wrapper_name(name: str) -> bool:
    return _WRAPPER_NAME.fullmatch(name) is not None
