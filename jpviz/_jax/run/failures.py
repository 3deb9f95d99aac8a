"""Exceptions at run time: which operation raised one, and in which iteration."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from jpviz._ir import Graph, Path, ops_along, place_of, source_of
from jpviz._ir.call import Failure, Operand
from jpviz._ir.index import index_of
from jpviz._ir.sites import all_paths
from jpviz._jax import compat
from jpviz._jax.capture.tracing import Traced

_LONGEST_NAME = 60
"""Longer names are paths into a library's own pytree, and are left out."""


class Raised(NamedTuple):
    error: BaseException
    """A callback's own, not the one that XLA wraps it in."""
    path: Path | None
    trips: tuple[int, ...] = ()


class Failures:
    """Catches the first exception of a run, with the operation and iteration that raised it."""

    def __init__(self, is_shown: bool) -> None:
        self.first: Raised | None = None
        self._is_shown = is_shown
        self._caught: list[Exception] = []
        self._wrapped: dict[int, Any] = {}

    @contextlib.contextmanager
    def watching(self, eqn: Any, path: Path, trips: Sequence[int]) -> Iterator[Any]:
        """Yield the equation to apply in place of `eqn`."""
        is_callback = self._is_shown and "callback" in eqn.params
        try:
            yield self._catching(eqn) if is_callback else eqn
            if self._caught:
                raise self._caught[0]
        except Exception as error:
            self.first = self.first or Raised([*self._caught, error][0], path, tuple(trips))
            raise

    def _catching(self, eqn: Any) -> Any:
        """The equation with its callback's error caught, before XLA logs it and loses its type."""

        def callback(*values: Any) -> Any:
            try:
                return eqn.params["callback"](*values)
            except Exception as error:
                self._caught.append(error)
                return [np.zeros(result.aval.shape, result.aval.dtype) for result in eqn.outvars]

        if id(eqn) not in self._wrapped:
            self._wrapped[id(eqn)] = eqn.replace(params={**eqn.params, "callback": callback})
        return self._wrapped[id(eqn)]

    def with_trips_operand(self, eqn: Any, path: Path, outer: Callable[[], Sequence[int]]) -> Any:
        """The callback for compiled code, with the iterations of its loops as a last operand."""

        def callback(*values: Any) -> Any:
            try:
                return eqn.params["callback"](*values[:-1])
            except Exception as error:
                trips = (*outer(), *np.asarray(values[-1]).tolist())
                self.first = self.first or Raised(error, path, trips)
                raise

        return eqn.replace(params={**eqn.params, "callback": callback})


def returned_error(traced: Traced, outputs: Sequence[Any]) -> Raised | None:
    """The error that a function under `checkify.checkify` returns, and does not raise."""
    if (checkify := sys.modules.get("jax.experimental.checkify")) is None:
        return None
    graph, result = traced.graph, traced.rebuild_result(outputs)
    parts = result if isinstance(result, tuple | list) else [result]
    errors = (part.get_exception() for part in parts if isinstance(part, checkify.Error))
    error = next(filter(None, errors), None)
    if error is None:
        return None
    index, paths = index_of(graph), list(all_paths(graph))
    for file, line in compat.checkify_lines(error):
        for path in reversed(paths):
            at = index.statement(path)
            if at and at.line == line and file.endswith(at.file):
                return Raised(error, path)
    return Raised(error, None)


def failure_of(graph: Graph, raised: Raised) -> Failure:
    error, path, trips = raised
    kind = type(error).__name__.lstrip("_")
    message = str(error).strip().partition("\n\n")[0]  # Libraries follow it with pages of advice.
    statement = None if path is None else index_of(graph).statement(path)
    if path is None or statement is None:
        return Failure(kind, message, "", "", place=place_of(path or ()), trips=trips)
    source, operands = source_of(graph, path), tuple(_operands(graph, path))
    return Failure(kind, message, source, statement.text, operands, place_of(path), trips=trips)


def _operands(graph: Graph, path: Path) -> Iterator[Operand]:
    """The named values that the user's statement takes in."""
    index, steps = index_of(graph), ops_along(graph, path)
    depths = (at for at, (_, _, op) in enumerate(steps) if index.user_frame(op.frame))
    if (depth := max(depths, default=None)) is None:
        return
    prefix, (number, last, _) = path[: 2 * depth], steps[depth]
    body, source, first = graph.bodies[number], source_of(graph, path), last
    while first and source_of(graph, (*prefix, first - 1)) == source:
        first -= 1
    for used in dict.fromkeys(value for op in body.ops[first : last + 1] for value in op.operands):
        value, maker = body.values[used], index.maker(number, used)
        if 0 < len(value.name) <= _LONGEST_NAME and (maker is None or maker < first):
            origin = "" if maker is None else source_of(graph, (*prefix, maker))
            yield Operand(value.name, value.type.text, origin)
