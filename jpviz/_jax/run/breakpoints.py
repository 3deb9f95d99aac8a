"""`jax.debug.breakpoint`, which does not stop the run: what the debugger would show is kept."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jpviz._format import printable, shorten
from jpviz._ir import Path
from jpviz._jax.capture.trees import key_text
from jpviz._jax.plain import stable_text
from jpviz._jax.run import words
from jpviz._jax.run.record import Record
from jpviz._jax.run.tallies import is_numeric, on_host, tally_of

MOST_STOPS = 8
"""A breakpoint in a loop is kept the first so many times that each device reaches it."""
_MOST_VARIABLES = 50
_SPELLED = 16
_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep


class Variable(NamedTuple):
    name: str
    value: str
    type: str = ""
    """Empty for anything but an array."""

    @property
    def text(self) -> str:
        return f"{self.type} = {self.value}" if self.type else self.value


class Scope(NamedTuple):
    file: str
    """Without its folder."""
    line: int
    context: tuple[tuple[int, str], ...]
    variables: tuple[Variable, ...]


class Stop(NamedTuple):
    """One time that a breakpoint was reached."""

    frames: Any
    """The same for the copies that vmap makes of one breakpoint, one for each lane."""
    trips: tuple[int, ...]
    device: int | None
    scopes: tuple[Scope, ...]
    """Innermost first."""


def frames_of(eqn: Any) -> Any:
    """The tree that turns a breakpoint's operands into frames; None for any other equation."""
    found = eqn.params.get("callback")
    for _ in range(4):  # Under JAX's wrappers, which hold it in their closures.
        found = getattr(found, "callback_func", found)
        code = getattr(found, "__code__", None)
        if code is None or not getattr(found, "__module__", "").startswith("jax._src"):
            return None
        cells = dict(zip(code.co_freevars, found.__closure__ or ()))
        if code.co_name == "_breakpoint_callback":
            return cells["frames_tree"].cell_contents
        inner = cells.get("callback") or cells.get("_breakpoint_callback")
        found = inner and inner.cell_contents
    return None


class _Array:
    """Stands for an operand, so that None, for a key or a Ref, is still a leaf."""

    def __init__(self, value: Any) -> None:
        self.value = value


def note(
    record: Record, path: Path, frames: Any, trips: Sequence[int], device: int | None, values: Any
) -> None:
    stops = record.stops.setdefault(path, [])
    if sum(stop.device == device for stop in stops) >= MOST_STOPS:
        return
    scopes = []
    for frame in jax.tree.unflatten(frames, list(map(_Array, values))):
        if frame.filename.startswith(_PACKAGE):
            break  # The rest is how the function came to be traced, not part of it.
        scopes.append(_scope(frame))
    stops.append(Stop(id(frames), tuple(trips), device, tuple(scopes)))


def _scope(frame: Any) -> Scope:
    source, at = frame.source, frame.offset
    context: tuple[tuple[int, str], ...] = ()
    if at is not None:
        near = range(max(0, at - 2), min(len(source), at + 3))
        context = tuple((frame.lineno + i - at, source[i]) for i in near if source[i].strip())
    variables = [
        Variable(printable(name + "".join(map(key_text, keys))), *_value_and_type(leaf))
        for name, held in frame.locals.items()
        for keys, leaf in jax.tree_util.tree_flatten_with_path(held)[0]
        if not callable(leaf)
    ]
    if (more := len(variables) - _MOST_VARIABLES) > 0:
        variables[_MOST_VARIABLES:] = [Variable("…", f"{more:,} more")]
    return Scope(os.path.basename(frame.filename), frame.lineno, context, tuple(variables))


def _value_and_type(leaf: Any) -> tuple[str, str]:
    value = leaf.value if isinstance(leaf, _Array) else leaf
    if not is_numeric(value):
        is_opaque = isinstance(leaf, _Array | jax.Array)
        return "(key or Ref)" if is_opaque else printable(shorten(stable_text(leaf), 80)), ""
    kind = jax.core.ShapedArray(value.shape, value.dtype).str_short(short_dtypes=True)
    if value.size > _SPELLED:
        return f"({words.tally_text(tally_of(value), str(value.dtype))})", kind
    spelled = np.array2string(on_host(value), separator=", ", formatter={"all": words.exactly})
    return " ".join(spelled.split()), kind
