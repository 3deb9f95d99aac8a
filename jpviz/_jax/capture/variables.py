"""The user's names for values, read from live frames.

A name is recorded only when the variable is seen to hold the very object, so it is never a guess.
"""

import sys
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import jax

from jpviz._jax import compat
from jpviz._jax.capture.calls import Call, Naming, Recording
from jpviz._jax.capture.code import (
    CONSTRUCTORS,
    DIFFERENTIATED,
    TRACED,
    looks_like_wrapper,
    package_of,
)
from jpviz._jax.capture.constants import name_arrays
from jpviz._jax.capture.live import ATOMS, Live
from jpviz._jax.capture.modules import inherits, is_module, meet_module
from jpviz._jax.capture.trees import key_text

_MOST_VARIABLES = 200
"""A frame with more is read only when it returns, since each read goes through all of them."""
_DEEPEST_PATH = 32
_Tracer = jax.core.Tracer


def meet(live: Live, stack: list[Live], recording: Recording) -> None:
    """Look at a frame for the first time: it has made no value yet."""
    call, code = live.call, live.call.code
    is_library_lambda = call.package and code.co_name == "<lambda>"
    if is_library_lambda and not (_starts_trace(call) or looks_like_wrapper(code)):
        return  # It assigns nothing, and an optimizer calls one for each parameter.
    if _shares_its_locals(code):
        live.variables = {}
        return
    live.variables = seen = dict(live.frame.f_locals.items())
    if code.co_freevars:
        call.wrapper = _is_wrapper(live, stack)
        if call.wrapper and call.package:
            call.wraps = _wrapped_code(live)
    if not call.package:
        name_arrays(live)
    if not call.wrapper and (not call.package or _starts_trace(call)):
        _name_arguments(call, seen, recording)
    if code.co_argcount:
        first = seen.get(code.co_varnames[0])
        if code.co_name in CONSTRUCTORS:
            call.name = type(first).__name__
        elif code.co_name in ("__call__", "__new__") and isinstance(first, type):
            call.name = first.__name__
        elif _is_method(code, type(first)) and is_module(type(first)):
            meet_module(live, first, stack)


def _shares_its_locals(code: CodeType) -> bool:
    """Before Python 3.13, reading a frame's variables rewrites the dict that `locals()` gave it."""
    return sys.version_info < (3, 13) and "locals" in code.co_names


def _is_method(code: CodeType, kind: type) -> bool:
    owner = code.co_qualname.split(".")[-2:][0]
    return code.co_varnames[0] == "self" or inherits(kind, owner)


def _wrapped_code(live: Live) -> CodeType | None:
    call, seen = live.call, live.variables or {}
    held = [seen.get(name) for name in call.code.co_freevars]
    codes = [function.__code__ for function in held if isinstance(function, FunctionType)]
    is_own = len(codes) == 1 and package_of(codes[0].co_filename) == call.package
    return codes[0] if is_own else None


def _starts_trace(call: Call) -> bool:
    while not call.crossing & TRACED:
        if call.caller is None or not (call.caller.wrapper or call.caller.entry):
            return False
        call = call.caller
    return True


def _name_arguments(call: Call, variables: dict[str, Any], recording: Recording) -> None:
    """A helper's parameters say little about its caller's values, but what it unpacks does."""
    code, above = call.code, call.user_caller
    while above is not None and above.wrapper:
        above = above.user_caller
    is_first = call.package or above is None or above.trace is not call.trace
    is_first = is_first or call.crossing & DIFFERENTIATED
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    for name, held in variables.items():
        if type(held) in ATOMS or name in code.co_freevars or not _is_a_name(name):
            continue
        if is_first:
            for path, depth, tracer in _tracers_in(held, name):
                _name_argument(compat.staged(tracer)[0], path, depth, call, recording)
        elif name not in parameters and isinstance(held, _Tracer):
            _name_argument(compat.staged(held)[0], name, 0, call, recording)


def _name_argument(variable: Any, name: str, depth: int, call: Call, recording: Recording) -> None:
    # A variable of its own (`value, steps = state`) is a better name than a path (`state[0]`).
    _propose(recording.arguments, Naming((bool(call.package), depth), name, call, variable))


def _propose(namings: dict[int, Naming], naming: Naming) -> None:
    known = namings.get(id(naming.variable))
    if naming.variable is not None and (known is None or naming.rank < known.rank):
        namings[id(naming.variable)] = naming


def _is_a_name(name: object) -> bool:
    return name != "_" and isinstance(name, str) and name.isidentifier()


def read(live: Live, recording: Recording, last: bool = False) -> None:
    """Name the values in the variables that were assigned since the last look."""
    call, seen = live.call, live.variables
    if seen is None or call.wrapper:
        return
    if not last and (call.code.co_nlocals > _MOST_VARIABLES or _shares_its_locals(call.code)):
        return
    for name, held in live.frame.f_locals.items():
        if seen.get(name) is held or type(held) in ATOMS:
            continue
        seen[name] = held
        if not _is_a_name(name):
            continue
        if isinstance(held, _Tracer):
            _name(held, name, 0, call, recording)
        elif not call.package:
            for path, depth, tracer in _tracers_in(held, name):
                _name(tracer, path, depth, call, recording)


def _tracers_in(tree: Any, name: str) -> Iterator[tuple[str, int, Any]]:
    """Each with its path and that path's length. Unlike a pytree, a variable can hold itself."""
    pending = [(name, 0, tree)]
    visited = {}
    for path, depth, node in pending:
        if isinstance(node, _Tracer):
            yield path, depth, node
        elif type(node) not in ATOMS and id(node) not in visited and depth < _DEEPEST_PATH:
            visited[id(node)] = node
            pending += [(path + key, depth + 1, child) for key, child in _children(node)]


def _children(node: Any) -> list[tuple[str, Any]]:
    try:
        if type(node) is dict and all(type(key) is str for key in node):
            return [(f"[{key!r}]", child) for key, child in node.items()]
        if isinstance(node, tuple) and hasattr(node, "_fields"):
            return [(f".{field}", child) for field, child in zip(node._fields, node)]
        level = jax.tree_util.default_registry.flatten_one_level_with_keys(node)
        return [(key_text(key), child) for key, child in level[0]] if level else []
    except Exception:  # Not every variable is a valid pytree; such a one names nothing.
        return []


def _name(tracer: Any, name: str, depth: int, call: Call, recording: Recording) -> None:
    variable, traceback = compat.staged(tracer)
    site = recording.sites.get(id(traceback))
    if site is None or site.serial < call.serial:
        if not (call.package or depth):
            _name_argument(variable, name, depth, call, recording)
        return
    maker = site.call.user_caller
    if call.package and maker is not None and maker.serial > call.serial:
        return  # The user's callback made it, and a library's word for that would mean nothing.
    # The user's word wins, and then the caller's.
    rank = (bool(call.package), len(call.path), depth)
    _propose(recording.results, Naming(rank, name, call, variable))


def _is_wrapper(live: Live, stack: list[Live]) -> bool:
    code, seen = live.call.code, live.variables or {}
    wrapped = [held for name in code.co_freevars if callable(held := seen.get(name))]
    if not wrapped:
        return False
    if looks_like_wrapper(code):
        return True
    # Else it is one if it now goes by the name of the function that it closes over.
    for function in wrapped:
        if isinstance(function, FunctionType) and function.__code__ is not code:
            for scope in (function.__globals__, stack[-1].variables or {}):
                if getattr(scope.get(function.__name__), "__code__", None) is code:
                    return True
    return False
