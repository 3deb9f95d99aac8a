"""The user's names for values, read from live frames.

A name is recorded only when the variable is seen to hold the very object, so it is never a guess.
"""

from collections.abc import Mapping
from types import CodeType, FunctionType
from typing import Any

import jax

from jpviz._jax import compat
from jpviz._jax.capture.calls import Call, Naming, Site
from jpviz._jax.capture.code import CONSTRUCTORS, TRACED, looks_like_wrapper, package_of
from jpviz._jax.capture.constants import name_arrays
from jpviz._jax.capture.live import ATOMS, Live
from jpviz._jax.capture.modules import inherits, is_module, meet_module
from jpviz._jax.capture.trees import key_text

_MOST_VARIABLES = 200
"""A frame with more is read only when it returns, since each read goes through all of them."""
_Tracer = jax.core.Tracer


def meet(live: Live, stack: list[Live]) -> None:
    """Look at a frame for the first time: it has made no value yet."""
    call, code = live.call, live.call.code
    is_library_lambda = call.package and code.co_name == "<lambda>"
    if is_library_lambda and not (_starts_trace(call) or looks_like_wrapper(code)):
        return  # It assigns nothing, and an optimizer calls one for each parameter.
    live.variables = seen = dict(live.frame.f_locals.items())
    if code.co_freevars:
        call.wrapper = _is_wrapper(live, stack)
        if call.wrapper and call.package:
            call.wraps = _wrapped_code(live)
    if not call.package:
        name_arrays(live)
    if not call.wrapper and _starts_trace(call):
        call.arguments = _argument_names(seen)
    if code.co_argcount:
        first = seen.get(code.co_varnames[0])
        if code.co_name in CONSTRUCTORS:
            call.name = type(first).__name__
        elif code.co_name in ("__call__", "__new__") and isinstance(first, type):
            call.name = first.__name__
        elif _is_method(code, type(first)) and is_module(type(first)):
            meet_module(live, first, stack)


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


def _argument_names(variables: dict[str, Any]) -> dict[Any, str]:
    names: dict[Any, str] = {}
    # A variable of its own (`value, steps = state`) is a better name than a path (`state[0]`).
    for name, held in sorted(variables.items(), key=lambda item: not isinstance(item[1], _Tracer)):
        if name != "_" and type(held) not in ATOMS:
            for path, leaf in _leaves(held):
                if (
                    (staged := compat.staged(leaf))
                    and staged[0].__hash__
                    and staged[0] not in names
                ):
                    names[staged[0]] = name + "".join(map(key_text, path))
    return names


def read(live: Live, sites: Mapping[int, Site], last: bool = False) -> None:
    """Name the values in the variables that were assigned since the last look."""
    call, seen = live.call, live.variables
    if seen is None or call.wrapper or (call.code.co_nlocals > _MOST_VARIABLES and not last):
        return
    for name, held in live.frame.f_locals.items():
        if seen.get(name) is held or type(held) in ATOMS:
            continue
        seen[name] = held
        if name == "_" or not name.isidentifier():
            continue
        if isinstance(held, _Tracer):
            _name(held, name, call, sites)
        elif not call.package:
            for path, leaf in _leaves(held):
                if isinstance(leaf, _Tracer):
                    _name(leaf, name + "".join(map(key_text, path)), call, sites)


def _leaves(tree: Any) -> list[tuple[Any, Any]]:
    try:
        return jax.tree_util.tree_flatten_with_path(tree)[0]
    except Exception:  # Not every variable is a valid pytree; such a one names nothing.
        return []


def _name(tracer: Any, name: str, call: Call, sites: Mapping[int, Site]) -> None:
    variable, eqn, traceback = compat.staged(tracer) or (None, None, None)
    site = sites.get(id(traceback))
    if variable is None or site is None or site.serial < call.serial:
        return
    if site.namings is None:
        site.namings = {}
    known = site.namings.get(id(variable))
    if known is None or len(call.path) < len(known.call.path):  # The caller's word wins.
        if eqn is None or variable not in eqn.outvars:
            naming = Naming(name, call, variable, None, 0, None)
        else:
            # Parameters that hold a jaxpr would keep its tracebacks, and so their sites, alive.
            params = {k: v for k, v in eqn.params.items() if isinstance(v, int | str)}
            naming = Naming(
                name, call, variable, eqn.primitive, eqn.outvars.index(variable), params
            )
        site.namings[id(variable)] = naming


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
