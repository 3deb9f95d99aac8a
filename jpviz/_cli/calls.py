"""From the words of a command line to a function, its arguments and their program."""

import argparse
import builtins
import contextlib
import inspect
import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import jax
import numpy as np

from jpviz._cli.errors import Mistake
from jpviz._cli.modules import PLACE, imported
from jpviz._cli.options import requires_arrays, tracer_for, verb_of
from jpviz._cli.shapes import Shapes, filled
from jpviz._program import Program
from jpviz._progress import progress
from jpviz._view.options import suggestion

_KEYWORD = re.compile(r"([^\W\d]\w*)=(?!=)(.*)", re.DOTALL)
_ONLY_SIZES = re.compile(r"[([]? *\d+ *(, *\d* *)+[])]?|\[\d+\]")
_DEFAULT_NAMES = {"jax": jax, "jnp": jax.numpy, "np": np}
_FILLED = "jpviz: shapes are filled with random floats in [0, 1), and with zeros for integers"


def traced(
    target: str, argument_lists: Sequence[Sequence[str]], given: argparse.Namespace
) -> list[Program]:
    """A program for each list of arguments. They share one import, and so one function."""
    place = PLACE.fullmatch(target)
    work = {"run": "running", "profile": "profiling", "trace": "tracing"}[verb_of(given)]
    programs = []
    # What the user's code prints is no part of the command's output.
    with contextlib.ExitStack() as stack, contextlib.redirect_stdout(sys.stderr):
        with progress("importing"):
            module = stack.enter_context(imported(place["module"] if place else target))
        if not place or not place["expression"]:
            choices = ", ".join(_functions_in(module)) or "it defines none"
            raise Mistake(f"name a function, as in {target.rstrip(':')}:NAME ({choices})")
        reader = _Reader(module, stack)
        with progress("making the arguments"):
            function, first = reader.target(place["expression"])
            named: dict[str, Any] = {}
            if given.args:
                first, named = _as_call(function, reader.built(given.args))
            calls = [reader.arguments(first, named, words) for words in argument_lists]
        for words, (args, kwargs) in zip(argument_lists, calls):
            _check_call(function, args, kwargs, place["expression"], words)
            with progress(work), _with_advice_on(words, module):
                programs.append(program_of(function, args, kwargs, given))
    return programs


@contextlib.contextmanager
def _with_advice_on(words: Sequence[str], module: ModuleType) -> Iterator[None]:
    """If the call fails, add advice on words such as `32,784` or `init` that look like slips."""
    try:
        yield
    except Exception as error:
        got_function = isinstance(error, TypeError | AttributeError) and "function" in str(error)
        functions = _functions_in(module) if got_function else []
        if word := next(filter(_ONLY_SIZES.fullmatch, words), None):
            sizes = word.strip("([,])")
            error.add_note(f"jpviz: If {word} is a shape, give it a dtype: 'f32[{sizes}]'.")
        elif word := next((word for word in words if word in functions), None):
            error.add_note(f"jpviz: To pass what {word} returns, call it: '{word}()'.")
        raise


def program_of(
    function: Any, args: Sequence[Any], kwargs: dict[str, Any], given: argparse.Namespace
) -> Program:
    tracer = tracer_for(function, given)
    if requires_arrays(given):
        (args, kwargs), count = filled((args, kwargs))
        if count:
            print(_FILLED, file=sys.stderr)
    return tracer(*args, **kwargs)


class _Reader:
    """Evaluates words among the names of the user's module."""

    def __init__(self, module: ModuleType, stack: contextlib.ExitStack) -> None:
        self._module, self._stack, self._shapes = module, stack, Shapes()

    def target(self, expression: str) -> tuple[Any, tuple[Any, ...]]:
        found = self._evaluated(expression, self._module, is_argument=False)
        is_pair = isinstance(found, tuple) and len(found) == 2 and callable(found[0])
        return (found[0], _as_tuple(found[1])) if is_pair else (found, ())

    def built(self, builder: str) -> Any:
        found = self._value(builder)
        return found() if inspect.isroutine(found) else found

    def arguments(
        self, first: Sequence[Any], named: dict[str, Any], words: Sequence[str]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        args, kwargs = list(first), dict(named)
        for word in _rejoined(words):
            keyword = _KEYWORD.fullmatch(word)
            if keyword is None:
                args.append(self._value(word))
            elif keyword[1] in kwargs:
                raise Mistake(f"the argument {keyword[1]} is given twice")
            else:
                kwargs[keyword[1]] = self._value(keyword[2])
        return tuple(args), kwargs

    def _value(self, word: str) -> Any:
        if word.lower().endswith((".npy", ".npz")):
            return _arrays_in(word)
        if re.search(r"\.[A-Za-z]\w*$", word) and os.path.isfile(word):
            raise Mistake(
                f"cannot read {word}: give a .npy or .npz file, or an expression that loads it"
            )
        place = PLACE.fullmatch(word)
        if place is None:
            return self._evaluated(word, self._module)
        module = self._stack.enter_context(imported(place["module"]))
        return self._evaluated(place["expression"], module)

    def _evaluated(self, expression: str, module: ModuleType, is_argument: bool = True) -> Any:
        names = {**_DEFAULT_NAMES, **vars(module)}
        if expression not in names and inspect.isbuiltin(getattr(builtins, expression, None)):
            # `mode=eval` and `reduce=sum` do not mean Python's functions.
            raise Mistake(_unknown(expression, expression, module, is_argument))
        text, shapes = self._shapes.replaced(expression.strip(), names)
        try:
            code = compile(text, "<command line>", "eval")
        except (SyntaxError, ValueError):
            raise Mistake(
                f"cannot read {expression!r}: expected a shape such as 'f32[32,784]', "
                "a .npy file or a Python expression"
            ) from None
        try:
            return eval(code, {**names, **shapes})
        except NameError as error:
            if error.name not in code.co_names:
                raise
            raise Mistake(_unknown(str(error.name), expression, module, is_argument)) from None


def _unknown(name: str, expression: str, module: ModuleType, is_argument: bool) -> str:
    if re.search(rf"\b{name}\s*\[[\d, ]*\]", expression) and name[-1].isdigit():
        return f"in {expression}, {name} is not a dtype such as f32, bf16, i32, u8, bool or key"
    if re.fullmatch(r"(b?f|i|u|b?float|u?int)\d+", name, re.IGNORECASE):
        return f"write a shape with square brackets, as in '{name}[32,784]' or '{name}[]'"
    where = Path(getattr(module, "__file__", None) or module.__name__).name
    quotes = f"; a string needs quotes of its own: \"'{name}'\"" if is_argument else ""
    return f"{where} has no {name!r} ({suggestion(name, _functions_in(module))}){quotes}"


def _functions_in(module: ModuleType) -> list[str]:
    return [
        name
        for name, thing in vars(module).items()
        if callable(thing) and not name.startswith("_")
        if getattr(thing, "__module__", module.__name__) == module.__name__
    ]


def _rejoined(words: Sequence[str]) -> list[str]:
    """Join the halves of an unquoted `f32[32, 784]`, which a shell splits."""
    joined: list[str] = []
    for word in words:
        if joined and re.search(r"\w\[[\w, ]*$", joined[-1]) and re.fullmatch(r"\w+[],]", word):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return joined


def _as_tuple(built: Any) -> tuple[Any, ...]:
    return built if type(built) is tuple else (built,)


def _arrays_in(path: str) -> Any:
    """The array of a .npy file, memory-mapped, or the dict of arrays of a .npz file."""
    try:
        with open(path, "rb") as file:
            if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
                raise ValueError("it is not a file that NumPy saved")
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return _numeric(loaded)
        with loaded:
            return {name: _numeric(array) for name, array in loaded.items()}
    except Exception as error:  # NumPy's and zipfile's have no common kind.
        raise Mistake(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _numeric(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.dtype("V2"):  # NumPy saves bfloat16 as bare bytes; jnp.load does this too.
        return np.asarray(array).view(jax.numpy.bfloat16)
    if array.dtype.kind not in "biufc":
        raise ValueError(f"it holds {array.dtype}, not numbers")
    return np.asarray(array, array.dtype.newbyteorder("="))


def _as_call(function: Any, built: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The args and kwargs. A dict is one pytree argument, unless it only fits as keywords."""
    is_unfit_dict = type(built) is dict and _binding_error(function, [built], {})
    if is_unfit_dict and not _binding_error(function, [], built):
        return (), built
    return _as_tuple(built), {}


def _binding_error(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> str:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return ""
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        return f"({', '.join(signature.parameters)}): {error}"
    return ""


def _check_call(
    function: Any, args: Sequence[Any], kwargs: dict[str, Any], name: str, words: Sequence[str]
) -> None:
    # A wrapper may take other arguments than the function that it wraps, so only none is sure.
    if (args or kwargs) and hasattr(function, "__wrapped__"):
        return
    if error := _binding_error(function, args, kwargs):
        is_builder = len(words) == len(args) == 1 and re.fullmatch(r"\w+(\(.*\))?", words[0])
        builder = shlex.quote(words[0]) if is_builder and not words[0].isdigit() else "BUILDER"
        raise Mistake(
            f"{name}{error}; give one word for each, such as 'f32[32,784]', or --args {builder}"
        )
