"""A value that holds something to follow: a NaN, an Inf, or what a bad index gave."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jpviz._ir import Path
from jpviz._jax.run import origins
from jpviz._jax.run.summaries import LARGE, is_inexact


class Tracked(NamedTuple):
    """A value with a NaN, an Inf or a taint. Other values are passed bare, which costs nothing."""

    value: Any
    origin: Any = None
    """See `origins`; None if every element is finite."""
    taints: Mapping[Path, np.ndarray] = {}
    """For each operation that had an index out of bounds, which elements came of it."""


def bare(thing: Any) -> Any:
    return thing.value if type(thing) is Tracked else thing


def origin_of(thing: Any) -> Any:
    return thing.origin if type(thing) is Tracked else None


def taints_of(thing: Any) -> Mapping[Path, np.ndarray]:
    return thing.taints if type(thing) is Tracked else {}


def tracked(value: Any, origin: Any, taints: Mapping[Path, np.ndarray] | None = None) -> Any:
    """The bare value, unless there is something to follow."""
    if origin is not None and (origin.size <= LARGE or origin.min() != origins.CLEAN):
        origin = np.asarray(origin)
        origin = origin if (origin != origins.CLEAN).any() else None
    else:
        origin = None
    left = {path: mask for path, mask in (taints or {}).items() if mask.any()}
    return Tracked(value, origin, left) if origin is not None or left else value


def moved(move: Callable[..., Any], things: Sequence[Any]) -> Any:
    """Copy elements from some values into one, and what is followed of them alike."""
    values = [bare(thing) for thing in things]
    value = move(*values)
    if Tracked not in map(type, things):
        return value
    origin = None
    if is_inexact(value):
        origin = move(*(origins.filled(np, bare(thing), origin_of(thing)) for thing in things))
    paths = {path for thing in things for path in taints_of(thing)}
    return tracked(value, origin, {p: np.asarray(move(*masks_of(things, p))) for p in paths})


def masks_of(things: Sequence[Any], path: Path) -> list[np.ndarray]:
    """Which elements of each value came of the bad index at `path`."""
    return [taints_of(one).get(path, np.zeros(bare(one).shape, bool)) for one in things]
