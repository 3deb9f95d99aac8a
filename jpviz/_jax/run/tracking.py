"""Checking the results of one stepped operation, and following what is wrong in them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jpviz._ir import Graph, Path, place_of
from jpviz._ir.index import index_of
from jpviz._ir.run import Birth
from jpviz._jax.compat import is_ref
from jpviz._jax.run import bounds, origins, spectra
from jpviz._jax.run.plans import Step
from jpviz._jax.run.recording import Recording
from jpviz._jax.run.summaries import is_inexact, on_host
from jpviz._jax.run.tracked import Tracked, bare, origin_of, taints_of, tracked


class Tracker:
    """Checks each result of a stepped run for NaN, Inf and bad indices."""

    def __init__(self, graph: Graph, recording: Recording) -> None:
        self._index, self._recording = index_of(graph), recording
        self.trips: list[int] = []
        """The iteration of each loop that is under way, outermost first."""
        self.in_refs = np.int32(origins.CLEAN)
        """The earliest origin that was written to any Ref."""

    def admitted(self, at: int, index: int, value: Any) -> Any:
        """An argument of the function, `Tracked` if it holds a NaN or Inf."""
        if self._is_finite(value):
            return value
        origin = origins.of_input(value, self._recording.next_serial)
        if origin.min() < origins.MEANT:
            self._recording.add_birth(Birth(f"in{at}", index))
        return Tracked(value, origin)

    def checked(
        self, step: Step, path: Path, operands: Sequence[Any], results: Sequence[Any]
    ) -> list[Any]:
        """The results, `Tracked` where there is something to follow."""
        name, values = step.op.primitive, list(map(bare, operands))
        taints: dict[Path, np.ndarray] = {}
        if name in bounds.INDEXING:
            taints.update(self._recording.bounds.check(step.eqn, path, values, self.trips))
        is_unexamined = (
            name in spectra.DECOMPOSITIONS and place_of(path) not in self._recording.matrices
        )
        if is_unexamined and (matrix := spectra.spectrum_of(name, values, results)):
            self._recording.matrices[place_of(path)] = matrix
        # The backward pass repeats what the forward pass did with a bad index, masks included.
        if any(map(taints_of, operands)) and self._index.phase(path) != "backward":
            if results:
                taints.update(self._recording.bounds.inherited(step.eqn, operands, results[0]))
            else:
                self._recording.bounds.use(operands)
        found = self._origins(step, path, operands, results)
        if found is None and not taints:
            return list(results)
        return [tracked(r, o, taints) for r, o in zip(results, found or [None] * len(results))]

    def _is_finite(self, value: Any) -> bool:
        if not is_inexact(value):
            return True
        if isinstance(value, np.ndarray | np.generic):
            return bool(np.isfinite(on_host(value)).all())
        summary = self._recording.summary(value)
        return summary.finite == summary.elements

    def _origins(
        self, step: Step, path: Path, operands: Sequence[Any], results: Sequence[Any]
    ) -> list[Any] | None:
        """The origins of each result; None if all are finite."""
        values, sources = list(map(bare, operands)), list(map(origin_of, operands))
        if step.kernel is None and any(map(is_ref, (*values, *results))):
            self.in_refs = origins.earliest(np, [self.in_refs, *sources])
            sources = [self.in_refs]
        are_finite = list(map(self._is_finite, results))
        if all(are_finite):
            return None
        found = []
        inherited = origins.inherited(np, step.eqn, values, sources, step.kernel)
        for index, result, is_finite, source in zip(
            step.op.results, results, are_finite, inherited
        ):
            origin = None
            if not is_finite:
                number = self._recording.next_serial
                origin = origins.settle(np, on_host(result), np.asarray(source), number)
                if (born := origins.serial(origin) == number).any():
                    sample = _sample(step.eqn, [*values, result], born)
                    seen = tuple(self._recording.summary(v)._replace(sketch=()) for v in values)
                    birth = Birth(place_of(path), index, tuple(self.trips), None, sample, seen)
                    self._recording.add_birth(birth)
            found.append(origin)
        return found


def _sample(eqn: Any, values: Sequence[Any], born: np.ndarray) -> tuple[float | None, ...]:
    if not origins.is_elementwise(eqn) or any(map(np.iscomplexobj, values)):
        return ()
    at = np.unravel_index(np.argmax(born), born.shape)
    return as_sample([np.broadcast_to(on_host(value), born.shape)[at] for value in values])


def as_sample(numbers: Sequence[Any]) -> tuple[float | None, ...]:
    return tuple(None if math.isnan(number) else float(number) for number in numbers)
