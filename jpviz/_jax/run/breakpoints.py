"""`jax.debug.breakpoint`, which does not stop the run: what the debugger would show is kept."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from jpviz._ir import Path, place_of
from jpviz._ir.run import MOST_STOPS, Locals, Stop, Variable
from jpviz._jax.capture.trees import key_text
from jpviz._jax.plain import stable_text, type_of
from jpviz._jax.run.summaries import is_numeric, on_host, summary_of

_MOST_VARIABLES = 50
_MOST_SPELLED = 16
_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep


class _Array:
    """Stands for an operand, so that None, for a key or a Ref, is still a leaf."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Stops:
    """Records the variables at each breakpoint that is reached."""

    def __init__(self) -> None:
        self._stops: dict[Path, list[Stop]] = {}
        self._numbers: dict[int, int] = {}

    def __iter__(self) -> Iterator[Stop]:
        for _, stops in sorted(self._stops.items()):
            yield from sorted(stops, key=lambda stop: (stop.trips, stop.device or 0))

    def add(
        self, path: Path, tree: Any, trips: Sequence[int], device: int | None, values: Any
    ) -> None:
        stops = self._stops.setdefault(path, [])
        if sum(stop.device == device for stop in stops) >= MOST_STOPS:
            return
        frames = []
        for frame in jax.tree.unflatten(tree, list(map(_Array, values))):
            if frame.filename.startswith(_PACKAGE):
                break  # The rest is how the function came to be traced, not part of it.
            frames.append(_locals(frame))
        number = self._numbers.setdefault(id(tree), len(self._numbers))
        stops.append(Stop(place_of(path), number, tuple(trips), device, tuple(frames)))


def _locals(frame: Any) -> Locals:
    leaves = [
        (name + "".join(map(key_text, keys)), leaf)
        for name, held in frame.locals.items()
        for keys, leaf in jax.tree_util.tree_flatten_with_path(held)[0]
        if not callable(leaf)
    ]
    variables = tuple(_variable(*pair) for pair in leaves[:_MOST_VARIABLES])
    file = os.path.basename(frame.filename)
    return Locals(file, frame.lineno, variables, len(leaves) - len(variables))


def _variable(name: str, leaf: Any) -> Variable:
    value = leaf.value if isinstance(leaf, _Array) else leaf
    if not is_numeric(value):
        is_opaque = isinstance(leaf, _Array | jax.Array)
        return Variable(name, "" if is_opaque else stable_text(leaf, 80))
    type_ = type_of(jax.core.ShapedArray(value.shape, value.dtype))
    if value.size > _MOST_SPELLED:
        return Variable(name, "", type_, summary_of(value)._replace(sketch=()))
    spelled = np.array2string(on_host(value), separator=", ", formatter={"all": str})
    return Variable(name, " ".join(spelled.split()), type_)
