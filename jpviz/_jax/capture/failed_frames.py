"""The arrays that a failed frame was working on, and the inputs that they were computed from."""

import dis
from collections.abc import Iterator
from types import FrameType, ModuleType, TracebackType
from typing import Any, NamedTuple

import jax

from jpviz._jax import compat
from jpviz._jax.capture.code import CodeIndex
from jpviz._jax.capture.trees import flatten, is_array, key_text

_DEEPEST = 3


class FailedFrame(NamedTuple):
    frame: FrameType
    offset: int
    is_jax: bool
    is_shown: bool
    """It is the user's or a library's, and no mere plumbing."""
    is_users: bool

    def variables(self) -> dict[str, Any]:
        """The variables that the failing expression reads, in the order of the source."""
        instructions = list(dis.get_instructions(self.frame.f_code))
        failed = next(one for one in reversed(instructions) if one.offset <= self.offset)
        scope = {**self.frame.f_globals, **self.frame.f_locals}
        names = [
            name
            for one in instructions
            if "LOAD_" in one.opname and "ATTR" not in one.opname and "CONST" not in one.opname
            if one.offset <= self.offset and _is_within(one.positions, failed.positions)
            for name in (one.argval if isinstance(one.argval, tuple) else [one.argval])
        ]
        return {name: scope[name] for name in names if name in scope}


def _is_within(inner: Any, outer: Any) -> bool:
    if None in (*inner, *outer):
        return bool(inner.lineno == outer.lineno)
    starts, ends = (
        [(p.lineno, p.col_offset) for p in (outer, inner)],
        [(p.end_lineno, p.end_col_offset) for p in (inner, outer)],
    )
    return starts[0] <= starts[1] and ends[0] <= ends[1]


def failed_frames(traceback: TracebackType | None) -> list[FailedFrame]:
    """A traceback's frames, innermost first, without jpviz's own."""
    codes, frames = CodeIndex(), []
    while traceback is not None:
        frame = traceback.tb_frame
        facts = codes.learn(frame.f_code)
        if not frame.f_globals.get("__name__", "").startswith("jpviz."):
            is_users = not (facts.hidden or facts.package)
            offset = traceback.tb_lasti
            frames.append(FailedFrame(frame, offset, facts.jax, not facts.hidden, is_users))
        traceback = traceback.tb_next
    return frames[::-1]


def arrays_in(name: str, thing: Any, depth: int = _DEEPEST) -> Iterator[tuple[str, Any]]:
    """The arrays in pytrees, slices and the attributes of objects, each with its path."""
    if is_array(thing):
        yield name, thing
    elif depth and not isinstance(thing, type | ModuleType | str):
        for key, part in _parts(thing):
            yield from arrays_in(name + key, part, depth - 1)


def _parts(thing: Any) -> list[tuple[str, Any]]:
    if isinstance(thing, slice):
        return [(f".{name}", getattr(thing, name)) for name in ("start", "stop", "step")]
    try:
        if isinstance(thing, dict):  # It may hold itself, which a pytree must not.
            return [(key_text(jax.tree_util.DictKey(k)), part) for k, part in thing.items()]
        paths, parts, _ = flatten(thing, lambda node: node is not thing)
        if paths != [()]:
            return [("".join(map(key_text, path)), part) for path, part in zip(paths, parts)]
        return [(f".{name}", part) for name, part in vars(thing).items()]
    except Exception:  # It has no attributes, or is not a valid pytree.
        return []


class Ancestry:
    """Follows tracers back to the inputs of one trace, across the traces inside it."""

    def __init__(self, root: Any) -> None:
        self._root = root
        self._known: dict[Any, dict[int, frozenset[int | None]]] = {}

    def inputs_of(self, tracer: Any) -> frozenset[int | None]:
        """The positions of the inputs behind a tracer; None is an argument of an inner body."""
        tracer = compat.innermost_tracer(tracer)
        if tracer is None:
            return frozenset()
        trace, variable = compat.trace_of(tracer), compat.variable_of(tracer)
        if trace not in self._known:
            self._known[trace] = self._by_variable(trace)
        return self._known[trace].get(id(variable), frozenset())

    def _by_variable(self, trace: Any) -> dict[int, frozenset[int | None]]:
        consts, invars, eqns = compat.traced_so_far(trace)
        found = {id(variable): self.inputs_of(held) for variable, held in consts.items()}
        for at, variable in enumerate(invars):
            found[id(variable)] = frozenset({at if trace is self._root else None})
        for eqn in eqns:
            inputs = frozenset[Any]().union(*(found.get(id(atom), ()) for atom in eqn.invars))
            found.update(dict.fromkeys(map(id, eqn.outvars), inputs))
        return found
