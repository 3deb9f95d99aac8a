"""The peak: arguments, constants and results throughout, and the temporaries at their largest.

XLA reserves the results at the start. Until it writes one, it lends that memory to one temporary
at a time.
"""

from collections import Counter
from collections.abc import Generator, Iterator, Mapping
from typing import NamedTuple

from jpviz._analysis.liveness import LiveSet, liveness_of
from jpviz._analysis.memory.buffers import Buffers, Inner
from jpviz._analysis.memory.dataflow import Array, Inliner, Step
from jpviz._analysis.memory.sizes import Sizes
from jpviz._analysis.recursion import solved
from jpviz._ir import Graph, Path, Region, Value


class _Use(NamedTuple):
    """A body, as one kind of caller runs it."""

    live: LiveSet
    aliases: tuple[tuple[int, int], ...]
    sliced: tuple[int, ...] = ()


class Moment(NamedTuple):
    """A time in one computation."""

    buffers: Buffers
    at: int
    path: Path
    """The path of the region that the computation runs in."""
    copies: int


class Estimate:
    def __init__(self, graph: Graph, per_device: bool, aliases: Mapping[int, int]) -> None:
        """`aliases` has, for each output that takes the place of a donated input, that input."""
        sizes, root, liveness = Sizes(graph, per_device), len(graph.bodies) - 1, liveness_of(graph)
        self._inliner = Inliner(graph, sizes)
        self.computations = list(
            solved(_Use(liveness.root, tuple(aliases.items())), self._buffers).values()
        )
        """Each computation comes after those that it runs, so the function's own is last."""
        self.root = self.computations[-1]
        self.arguments = {
            at: sizes.nbytes(root, value)
            for at, (value, leaf) in enumerate(zip(graph.root.inputs, graph.inputs))
            if leaf.same_as is None
        }
        self.results = {
            at: sizes.nbytes(root, value)
            for at, value in enumerate(graph.root.outputs)
            if at not in aliases
        }
        self.constants: dict[tuple[int, int], tuple[Value, int]] = {
            (live.body, value): (
                graph.bodies[live.body].values[value],
                sizes.nbytes(live.body, value),
            )
            for live in liveness.sets
            for value in graph.bodies[live.body].consts
            if value in live.values
        }
        self.written = self._times_written()
        """For each of `results`: when it is written; the end, if it is a copy."""
        self.is_complete = sizes.is_complete

        reserved = sum(self.arguments.values()) + sum(self.results.values())
        reserved += sum(nbytes for _, nbytes in self.constants.values())
        self.lent = list(self._lent())
        self.totals = [reserved + own - lent for own, lent in zip(self.root.levels, self.lent)]
        """The bytes in use at each time."""
        self.peak = max(self.totals, default=reserved)

    def peak_moments(self) -> list[Moment]:
        """Where the peak falls: in the function, then in each loop or branch on the way down."""
        pairs = list(zip(self.totals, self.root.levels))
        return list(_moments(self.root, pairs.index(max(pairs)))) if pairs else []

    def located(self) -> dict[Buffers, Path]:
        """The computations that count, each with the path of the first region that runs it."""
        paths: dict[Buffers, Path] = {self.root: ()}
        for buffers in reversed(self.computations):
            for at, inner in buffers.inner.items() if buffers in paths else ():
                path = (*paths[buffers], *buffers.steps[at].path, inner.region)
                paths.setdefault(inner.buffers, path)
        return paths

    def _buffers(self, use: _Use) -> Generator[_Use, Buffers, Buffers]:
        buffers = Buffers(self._inliner.computation(use.live, use.sliced), dict(use.aliases))
        inner = {}
        for at, step in enumerate(buffers.steps):
            choices = []
            for number, live in step.inner.items():
                choices.append(Inner(number, (yield _use_of(step, number, live)), step.copies))
            if choices:
                inner[at] = max(reversed(choices), key=lambda choice: choice.buffers.peak)
        buffers.settle(inner)
        return buffers

    def _times_written(self) -> dict[int, int]:
        times = dict(self.root.written)
        end = len(self.root.steps)
        arrays: Mapping[int, Array] = self.root.outputs
        return {at: times.pop(arrays[at], end) if at in arrays else end for at in self.results}

    def _lent(self) -> Iterator[int]:
        """At each time, the temporary bytes that lie in results which are not yet written."""
        times = range(len(self.root.steps) + 1)
        # Each is (size, change in the number of temporaries, change in that of free results).
        changes: list[list[tuple[int, int, int]]] = [[] for _ in times]
        for at, nbytes in self.results.items():
            changes[0].append((nbytes, 0, 1))
            changes[self.written[at]].append((nbytes, 0, -1))
        spans = [(array.nbytes, *span) for array, span in self.root.lifetimes.items()]
        for at in self.root.inner:
            for moment in list(_moments(self.root, at))[1:]:
                spans += [
                    (moment.copies * a.nbytes, at, at) for a in moment.buffers.alive(moment.at)
                ]
        for nbytes, first, last in spans:
            changes[first].append((nbytes, 1, 0))
            changes[last + 1].append((nbytes, -1, 0))

        temporaries: Counter[int] = Counter()
        free: Counter[int] = Counter()
        for now in changes[:-1]:
            for nbytes, more_temporaries, more_free in now:
                temporaries[nbytes] += more_temporaries
                free[nbytes] += more_free
                if not temporaries[nbytes] and not free[nbytes]:
                    del temporaries[nbytes], free[nbytes]
            lent = spare = 0
            for nbytes in sorted(free, reverse=True):
                spare += free[nbytes]
                count = min(spare, temporaries[nbytes])
                lent, spare = lent + count * nbytes, spare - count
            yield lent


def _use_of(step: Step, number: int, live: LiveSet) -> _Use:
    assert step.op is not None
    region: Region = step.op.regions[number]
    aliases = tuple((output, input_) for input_, output in region.carry_positions())
    sliced = tuple(at for at, port in enumerate(region.inputs) if port.role == "each")
    return _Use(live, aliases, sliced)


def _moments(buffers: Buffers, at: int) -> Iterator[Moment]:
    moment = Moment(buffers, at, (), 1)
    yield moment
    while (inner := moment.buffers.inner.get(moment.at)) is not None and inner.buffers.steps:
        path = (*moment.path, *moment.buffers.steps[moment.at].path, inner.region)
        at = inner.buffers.levels.index(inner.buffers.peak)
        moment = Moment(inner.buffers, at, path, moment.copies * inner.copies)
        yield moment
