"""Gathering the marked values of a run, and stacking them over trips, lanes and devices."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jpviz._format import size
from jpviz._ir import Graph, Path, ops_along
from jpviz._ir.graph import LOOP_FORMS
from jpviz._ir.index import index_of
from jpviz._jax import compat, rules
from jpviz._jax.run.keep.marker import marker
from jpviz._jax.run.keep.marking import Mark
from jpviz._jax.run.keep.selection import Marker, Selection

MOST_BYTES = 1 << 30


class _Seen(NamedTuple):
    path: Path
    trips: tuple[int, ...]
    device: int | None
    array: Any
    """The value, with an axis for each vmap first."""
    lanes: int


class Kept:
    """Collects the marked values as the program runs, within `MOST_BYTES`."""

    def __init__(self, graph: Graph, selections: Sequence[Selection] = ()) -> None:
        self._selections = selections
        self._seen: dict[Path, list[_Seen]] = {m.path: [] for s in selections for m in s.markers}
        self._bytes = 0
        self._check(sum(_expected_bytes(graph, path) for path in self._seen))

    def _check(self, nbytes: int) -> None:
        if nbytes > MOST_BYTES:
            names = ", ".join(selection.key for selection in self._selections[:5])
            raise ValueError(
                f"keep would hold at least {size(nbytes)} ({names}), and its limit is "
                f"{size(MOST_BYTES)}: keep fewer values, or run a smaller batch or fewer steps"
            )

    @staticmethod
    def wants(eqn: Any) -> bool:
        return eqn.primitive is marker

    def add(self, eqn: Any, path: Path, trips: Sequence[int], device: Any, value: Any) -> None:
        if path not in self._seen:
            return
        array = (
            value if jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key) else np.array(value)
        )
        xp, lanes = _namespace([array]), eqn.params["lanes"]
        for at, (axis, count) in enumerate(lanes):
            if axis is None:
                array = xp.stack([array] * count, at)
            else:
                array = xp.moveaxis(array, at + axis, at)
        self._bytes += array.size * array.dtype.itemsize
        self._check(self._bytes)
        self._seen[path].append(_Seen(path, tuple(trips), device, array, len(lanes)))

    def arrays(self, jaxpr: Any, marks: Sequence[Mark]) -> dict[str, Any]:
        """The kept arrays by name. What is in a branch that was not taken is left out."""
        found = {}
        for selection in self._selections:
            for prefix, is_gradient in (("", False), ("∂", True)):
                chosen = [m for m in selection.markers if m.is_gradient == is_gradient]
                if chosen := [one for one in chosen if self._seen[one.path]]:
                    tree = self._tree(jaxpr, marks, chosen, selection.is_leaf)
                    found[prefix + selection.key] = tree
        return found

    def _tree(self, jaxpr: Any, marks: Sequence[Mark], chosen: list[Marker], is_leaf: bool) -> Any:
        by_leaf = _grouped(chosen, lambda one: marks[one.mark].leaves[one.leaf])
        arrays = {
            name: _stacked(
                jaxpr, [s for m in ones for s in self._seen[m.path]], ones[0].is_gradient
            )
            for name, ones in by_leaf.items()
        }
        if is_leaf:
            return next(iter(arrays.values()))
        first = marks[chosen[0].mark]
        if any(marks[one.mark].leaves != first.leaves for one in chosen):
            return arrays
        return first.rebuild({at: arrays.get(name) for at, name in first.leaves.items()})


def _expected_bytes(graph: Graph, path: Path) -> int:
    body, _, op = ops_along(graph, path)[-1]
    return index_of(graph).trips(path) * (graph.bodies[body].values[op.results[0]].type.nbytes or 0)


def _grouped(things: Iterable[Any], key: Callable[[Any], Any]) -> dict[Any, list[Any]]:
    groups: dict[Any, list[Any]] = {}
    for thing in things:
        groups.setdefault(key(thing), []).append(thing)
    return groups


def _namespace(arrays: Sequence[Any]) -> Any:
    return np if isinstance(arrays[0], np.ndarray) else jnp


def _joined(parts: list[Any], axis: int) -> Any:
    """One array, or a list of them if their types differ."""
    kinds = {None if isinstance(part, list) else (part.shape, part.dtype) for part in parts}
    return parts if len(kinds) > 1 or None in kinds else _namespace(parts).stack(parts, axis)


def _stacked(jaxpr: Any, seen: Sequence[_Seen], backward: bool) -> Any:
    """The values as one array, with an axis for each loop and vmap, outermost first."""
    wirings: dict[int, Any] = {}

    def in_regions(jaxprs: Any, seen: Sequence[_Seen], depth: int, loops: int, lanes: int) -> Any:
        """Stack a value that is made at several places, as in a Python loop, along a new axis."""
        places = _grouped(seen, lambda one: (0, *one.path)[2 * depth : 2 * depth + 2])
        order = sorted(places, reverse=backward)
        eqns = [compat.open_jaxpr(jaxprs[which])[0].eqns[at] for which, at in order]
        parts = [
            in_operation(eqn, places[place], depth, loops, lanes + compat.vmaps_around(eqn))
            for eqn, place in zip(eqns, order)
        ]
        outside = min(lanes + min(map(compat.vmaps_around, eqns)), *(one.lanes for one in seen))
        return parts[0] if len(parts) == 1 else _joined(parts, outside)

    def in_operation(eqn: Any, seen: Sequence[_Seen], depth: int, loops: int, lanes: int) -> Any:
        if eqn.primitive is marker:
            return seen[0].array
        form, subs = wirings.get(id(eqn)) or wirings.setdefault(id(eqn), rules.wiring(eqn))
        jaxprs, is_loop = [sub.jaxpr for sub in subs], form in LOOP_FORMS
        if not is_loop and form != "mapped":
            return in_regions(jaxprs, seen, depth + 1, loops, lanes)
        rows = _grouped(seen, lambda one: one.trips[loops] if is_loop else one.device)
        order = sorted(rows, reverse=eqn.params.get("reverse", False))
        parts = [in_regions(jaxprs, rows[at], depth + 1, loops + is_loop, lanes) for at in order]
        return _joined(parts, min(lanes, *(one.lanes for one in seen)))

    return in_regions([jaxpr], seen, 0, 0, 0)
