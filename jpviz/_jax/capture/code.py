"""Whose code a frame runs, and what that makes of the frame."""

import functools
import inspect
import os
import re
import sysconfig
from types import CodeType

import jax

import jpviz
from jpviz._jax import compat, libraries

TRACED = 1
"""JAX started a new jaxpr."""
DIFFERENTIATED = 2
CUSTOM = 4
"""A function with a custom derivative was called."""
RULE = 8
"""JAX ran one of the rules of such a function."""
RETURNS_DERIVATIVES = 16
FORWARD_METHODS = ("__call__", "call")
"""The methods that apply a module."""
CONSTRUCTORS = frozenset({"__init__", "__post_init__", "__check_init__"})

_JAX = tuple(os.path.dirname(jax.__file__) + end + os.sep for end in ("", "lib"))
_OURS = os.path.dirname(jpviz.__file__)
_STDLIB = sysconfig.get_path("stdlib")
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/(.*)")
_UTILITIES = re.compile(
    r"(jaxtyping|beartype|typeguard|wrapt|plum|numpy|toolz|gin|absl|decorator)\b"
)
_SOLVERS = re.compile(compat.SOLVER_FILES)
_WRAPPER_NAME = re.compile(r"_*(wrapper|wrapped|decorated)(_\w+)?|\w+_(wrapper|wrapped)")
_COMPREHENSIONS = frozenset({"<genexpr>", "<listcomp>", "<dictcomp>", "<setcomp>"})
_CROSSINGS = {
    DIFFERENTIATED: compat.DIFFERENTIATING,
    RETURNS_DERIVATIVES: compat.RETURNING_DERIVATIVES,
    CUSTOM: compat.CALLING_CUSTOM,
    RULE: compat.CALLING_RULES,
}


class CodeFacts:
    """What holds for every frame of one function."""

    def __init__(self, code: CodeType) -> None:
        file, name = code.co_filename, code.co_name
        self.code = code
        """Held so that its id stays its own."""
        self.jax = is_jax(file)
        self.hidden = self.jax or _is_hidden(file)
        """In no group or call stack: JAX, the standard library, a framework's plumbing."""
        self.package = "jax" if self.jax else package_of(file)
        """The installed package that it belongs to; empty for the user's own files."""
        self.crossing = _crossing(code) if self.jax else 0
        """What calling it does, as the flags above."""
        self.differentiates = self.jax and compat.is_core_of_differentiation(code)
        self.name_variable = compat.NAME_VARIABLES.get(name, "") if self.jax else ""
        self.transform = compat.transform_of(code) if self.jax else ""
        if self.hidden and not self.jax:
            self.transform = libraries.transform_of(code.co_qualname)
        self.routine = self.hidden and not self.crossing and not self.transform
        """It says nothing once JAX has been entered, like most of any stack."""
        self.mute = (
            not self.hidden
            and self.package != ""
            and name[0] == "<"
            and not looks_like_wrapper(code)
        )
        """A library's lambda or comprehension. An optimizer calls one for each parameter."""


class CodeIndex(dict[int, CodeFacts]):
    """Facts by the id of a code object: hashing one reads all of it."""

    def learn(self, code: CodeType) -> CodeFacts:
        facts = self.get(id(code))
        if facts is None:
            facts = self[id(code)] = CodeFacts(code)
        return facts


@functools.lru_cache(maxsize=4096)
def is_jax(file: str) -> bool:
    return file.startswith(_JAX)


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


def _crossing(code: CodeType) -> int:
    name = code.co_qualname if code.co_name == "__call__" else code.co_name
    flags = sum(flag for flag, names in _CROSSINGS.items() if name in names)
    return flags | TRACED if name.startswith(compat.STARTS_JAXPR) else flags


def _is_hidden(file: str) -> bool:
    if file.startswith(_OURS + os.sep):
        return True
    if installed := installed_path(file):
        return bool(_UTILITIES.match(installed)) or libraries.is_plumbing(installed)
    return file.startswith((_STDLIB + os.sep, "<@beartype", "<frozen"))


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
