"""Watching a function's Python as it is traced, as a debugger does, to mark the values wanted."""

import contextlib
import inspect
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from types import CodeType, FrameType
from typing import Any, Literal, NamedTuple

import jax
import numpy as np

from jpviz._jax.capture.code import is_comprehension, is_jax
from jpviz._jax.capture.trees import key_text
from jpviz._jax.compat import is_ref
from jpviz._jax.run.keep.marker import marked
from jpviz._jax.run.summaries import is_numeric

Kind = Literal["variable", "parameter", "return"]


class Wanted(NamedTuple):
    is_variable: Callable[[str], bool]
    lines: Collection[int]
    """The lines whose assigned or returned values are wanted."""
    returns: bool
    """Whether every function's result is wanted, a library's too."""
    frames: Mapping[tuple[str, int], bool]
    """Whether it is the user's, for each function and line that makes an operation."""


class Call(NamedTuple):
    depth: int
    number: int
    function: str
    """Its qualified name."""


class Mark(NamedTuple):
    """One assignment or return of a pytree."""

    kind: Kind
    name: str
    line: int
    call: Call
    leaves: dict[int, str]
    """The path of each leaf that is marked, by its position."""
    rebuild: Callable[[dict[int, Any]], Any]


class _Watched:
    """A frame that is running."""

    def __init__(self, call: Call, is_users: bool) -> None:
        self.call, self.is_users = call, is_users
        self.line: int | None = None
        """The line that has just run."""
        self.variables: dict[str, Any] = {}
        self.returned: dict[int, tuple[Any, Any]] = {}
        """By id: what the calls of this line returned, and the same marked."""


@contextlib.contextmanager
def marking(wanted: Wanted) -> Iterator[list[Mark]]:
    watcher, previous = _Watcher(wanted), sys.gettrace()
    sys.settrace(watcher.on_call)
    try:
        yield watcher.marks
    finally:
        sys.settrace(previous)


class _Watcher:
    def __init__(self, wanted: Wanted) -> None:
        self.marks: list[Mark] = []
        self._wanted = wanted
        self._codes: dict[int, tuple[CodeType, bool | None]] = {}
        self._calls: dict[FrameType, _Watched] = {}
        self._count = 0

    def on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if id(code) not in self._codes:
            self._codes[id(code)] = code, self._is_users(code)
        is_users = self._codes[id(code)][1]
        if is_users is None or not (is_users or self._wanted.returns):
            return None
        self._count += 1
        self._calls[frame] = _Watched(
            Call(len(self._calls), self._count, code.co_qualname), is_users
        )
        return self._on_event

    def _is_users(self, code: CodeType) -> bool | None:
        """Whether the code is the user's own; None if it is not to be watched."""
        if (
            code.co_flags & inspect.CO_GENERATOR
            or is_comprehension(code)
            or is_jax(code.co_filename)
        ):
            return None
        known = (self._wanted.frames.get((code.co_name, line or 0)) for *_, line in code.co_lines())
        return next((is_users for is_users in known if is_users is not None), None)

    def _on_event(self, frame: FrameType, event: str, result: Any) -> Any:
        watched = self._calls[frame]
        if event in ("line", "return"):
            self._mark_variables(frame, watched)
        if event == "line":
            watched.line, watched.returned = frame.f_lineno, {}
        elif event == "return":
            del self._calls[frame]
            if self._wanted.returns or frame.f_lineno in self._wanted.lines:
                self._mark_result(frame, watched, result)
        return self._on_event

    def _mark_variables(self, frame: FrameType, watched: _Watched) -> None:
        code, wanted, variables = frame.f_code, self._wanted, dict(frame.f_locals)
        replaced = {}
        for name in dict.fromkeys((*code.co_varnames, *code.co_cellvars)):
            value = variables.get(name)
            if value is watched.variables.get(name):
                continue
            value = watched.returned.get(id(value), (None, value))[1]
            if watched.is_users and (wanted.is_variable(name) or watched.line in wanted.lines):
                kind: Kind = "parameter" if watched.line is None else "variable"
                value = self._marked(
                    value, kind, name, watched.line or code.co_firstlineno, watched
                )
            if value is not variables.get(name):
                replaced[name] = value
        watched.variables = variables | replaced
        # Last of all: before Python 3.13, each look at `f_locals` undoes what was written to it.
        frame.f_locals.update(replaced)

    def _mark_result(self, frame: FrameType, watched: _Watched, result: Any) -> None:
        """Mark a result. It cannot be replaced, so the caller's variable for it will be."""
        value = watched.returned.get(id(result), (None, result))[1]
        value = self._marked(value, "return", "", frame.f_lineno, watched)
        caller = frame.f_back
        while caller and caller not in self._calls and not is_jax(caller.f_code.co_filename):
            caller = caller.f_back
        if caller in self._calls:
            pairs = [(result, value), *(zip(result, value) if type(result) is tuple else ())]
            self._calls[caller].returned.update((id(old), (old, new)) for old, new in pairs)

    def _marked(self, value: Any, kind: Kind, name: str, line: int, watched: _Watched) -> Any:
        """Mark a value, and return what to use in its place so that its gradient is marked too."""
        try:
            pairs, tree = jax.tree_util.tree_flatten_with_path(value, _is_opaque)
        except (TypeError, ValueError):  # Such as a dict whose keys cannot be sorted.
            return value
        leaves = [leaf for _, leaf in pairs]
        paths = {
            at: "".join(map(key_text, path))
            for at, (path, leaf) in enumerate(pairs)
            if _is_array(leaf)
        }
        if not paths:
            return value
        others = [None if at in paths else leaf for at, leaf in enumerate(leaves)]
        self.marks.append(Mark(kind, name, line, watched.call, paths, _rebuilder(tree, others)))
        for at in paths:
            new = marked(leaves[at], len(self.marks) - 1, at)
            # The code may need a concrete array to stay so.
            leaves[at] = new if isinstance(leaves[at], jax.core.Tracer) else leaves[at]
        return jax.tree.unflatten(tree, leaves) if _is_immutable(value) else value


def _is_opaque(node: Any) -> bool:
    return isinstance(node, Iterator)


def _is_array(leaf: Any) -> bool:
    if isinstance(leaf, jax.Array):
        return not is_ref(leaf) and leaf.dtype != jax.dtypes.float0
    return isinstance(leaf, np.ndarray) and is_numeric(leaf)


def _is_immutable(value: Any) -> bool:
    """Whether a copy is safe to use: it would miss later changes to a mutable value."""
    if isinstance(value, tuple):
        return all(map(_is_immutable, value))
    return value is None or isinstance(value, jax.Array | int | float)


def _rebuilder(tree: Any, others: Sequence[Any]) -> Callable[[dict[int, Any]], Any]:
    return lambda arrays: tree.unflatten([arrays.get(at, leaf) for at, leaf in enumerate(others)])
