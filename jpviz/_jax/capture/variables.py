"""The user's names for values, read from live frames.

A name is recorded only when the variable is seen to hold the very object, so it is never a guess.
"""

import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

import jax

from jpviz._jax import compat
from jpviz._jax.capture.calls import Call, Naming, Recording
from jpviz._jax.capture.code import CONSTRUCTORS, TRACED
from jpviz._jax.capture.constants import name_arrays
from jpviz._jax.capture.live import ATOMS, Live
from jpviz._jax.capture.modules import inherits, is_module, meet_module
from jpviz._jax.capture.trees import key_text
from jpviz._jax.capture.wrappers import is_wrapper, wrapped_code

_MOST_VARIABLES = 200
"""A frame with more is read only when it returns, since each read goes through all of them."""
_DEEPEST_PATH = 32


class _IsTracer(dict[type, bool]):
    """Whether each class is a tracer's, cached: `isinstance` runs Python code for JAX's."""

    def __missing__(self, kind: type) -> bool:
        found = self[kind] = jax.core.Tracer in kind.__mro__
        return found


class VariableReader:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._is_tracer = _IsTracer()
        self._is_module_method: dict[tuple[int, type], bool] = {}

    def meet(self, live: Live, stack: list[Live]) -> None:
        """Look at a frame for the first time: it has made no value yet."""
        call, code = live.call, live.call.code
        if _shares_its_locals(code):
            live.variables = {}
        else:
            live.variables = dict(live.frame.f_locals.items())
            self._identify(live, live.variables, stack)
            # A library's variables are worth one look, when it returns.
            live.is_watched = not (
                call.package or call.wrapper or code.co_nlocals > _MOST_VARIABLES
            )
        if self._recording.function is None and not call.wrapper:
            self._recording.function = call

    def _identify(self, live: Live, variables: dict[str, Any], stack: list[Live]) -> None:
        call, code = live.call, live.call.code
        if code.co_freevars and is_wrapper(live, stack):
            call.wrapper = True
            call.wraps = wrapped_code(live) if call.package else None
        elif not call.package or _starts_trace(call):
            self._name_arguments(call, variables)
        if not call.package:
            name_arrays(live)
        if not code.co_argcount:
            return
        first = variables.get(code.co_varnames[0])
        if code.co_name in CONSTRUCTORS:
            call.name = type(first).__name__
        elif code.co_name in ("__call__", "__new__") and isinstance(first, type):
            call.name = first.__name__
        else:
            key = (id(code), type(first))
            if key not in self._is_module_method:
                self._is_module_method[key] = _is_method(code, key[1]) and is_module(key[1])
            if self._is_module_method[key]:
                meet_module(live, first, stack)

    def _name_arguments(self, call: Call, variables: dict[str, Any]) -> None:
        """A helper's parameters say little about its caller's values, but what it unpacks does."""
        code, above = call.code, call.user_caller
        while above is not None and above.wrapper:
            above = above.user_caller
        is_first = (
            call.package or above is None or (above.trace, above.order) != (call.trace, call.order)
        )
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        for name, held in variables.items():
            if type(held) in ATOMS or name in code.co_freevars or not _is_a_name(name):
                continue
            if is_first or (name not in parameters and self._is_tracer[type(held)]):
                for path, depth, tracer in self._tracers_in(held, name):
                    self._name_argument(compat.staged(tracer)[0], path, depth, call)

    def _name_argument(self, variable: Any, name: str, depth: int, call: Call) -> None:
        # A variable of its own (`value, steps = state`) is a better name than a path (`state[0]`).
        _propose(self._recording.arguments, (bool(call.package), depth), name, call, variable)

    def read(self, live: Live) -> None:
        """Name the values in the variables that were assigned since the last look."""
        call, seen, is_tracer = live.call, live.variables, self._is_tracer
        if seen is None or call.wrapper:
            return
        for name, held in live.frame.f_locals.items():
            if seen.get(name) is held:
                continue
            seen[name] = held
            if is_tracer[type(held)]:
                if _is_a_name(name):
                    self._name(held, name, 0, call)
            elif not call.package and type(held) not in ATOMS and _is_a_name(name):
                for path, depth, tracer in self._tracers_in(held, name):
                    self._name(tracer, path, depth, call)

    def _name(self, tracer: Any, name: str, depth: int, call: Call) -> None:
        variable, traceback = compat.staged(tracer)
        site = self._recording.sites.get(id(traceback))
        if site is None or site.serial < call.serial:
            if not (call.package or depth):
                self._name_argument(variable, name, depth, call)
            return
        if call.package and (maker := site.call.user_caller) and maker.serial > call.serial:
            return  # The user's callback made it, and a library's word for that would mean nothing.
        # The user's word wins, and then the caller's.
        rank = (bool(call.package), len(call.path), depth)
        _propose(self._recording.results, rank, name, call, variable)
        self._recording.made_at.append((variable, traceback))

    def _tracers_in(self, tree: Any, name: str) -> Iterator[tuple[str, int, Any]]:
        """The tracers in a variable, which may hold itself, each with its path and depth."""
        pending = [(name, 0, tree)]
        visited = {}
        for path, depth, node in pending:
            if self._is_tracer[type(node)]:
                yield path, depth, node
            elif type(node) not in ATOMS and id(node) not in visited and depth < _DEEPEST_PATH:
                visited[id(node)] = node
                pending += [(path + key, depth + 1, child) for key, child in _children(node)]


def _propose(
    namings: dict[int, Naming], rank: tuple[int, ...], name: str, call: Call, variable: Any
) -> None:
    known = namings.get(id(variable))
    if variable is not None and (known is None or rank < known.rank):
        namings[id(variable)] = Naming(rank, name, call, variable)


def _is_a_name(name: object) -> bool:
    return name != "_" and isinstance(name, str) and name.isidentifier()


def _shares_its_locals(code: CodeType) -> bool:
    """Whether reading its variables would rewrite its `locals()`, as before Python 3.13."""
    return sys.version_info < (3, 13) and "locals" in code.co_names


def _is_method(code: CodeType, kind: type) -> bool:
    owner = code.co_qualname.split(".")[-2:][0]
    return code.co_varnames[0] == "self" or inherits(kind, owner)


def _starts_trace(call: Call) -> bool:
    while not call.crossing & TRACED:
        if call.caller is None or not (call.caller.wrapper or call.caller.entry):
            return False
        call = call.caller
    return True


def _children(node: Any) -> list[tuple[str, Any]]:
    try:
        if type(node) is dict and all(type(key) is str for key in node):
            return [(f"[{key!r}]", child) for key, child in node.items()]
        if isinstance(node, tuple) and hasattr(node, "_fields"):
            return [(f".{field}", child) for field, child in zip(node._fields, node)]
        level = jax.tree_util.default_registry.flatten_one_level_with_keys(node)
        children = [(key_text(key), child) for key, child in level[0]] if level else []
        is_box = len(children) == 1 and children[0][0] == ".value"  # People name what it holds.
        return [("", children[0][1])] if is_box else children
    except Exception:  # Not every variable is a valid pytree; such a one names nothing.
        return []
