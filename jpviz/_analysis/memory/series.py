"""Memory over the course of the program, in a bounded number of points that keep every summit."""

import itertools
from typing import NamedTuple

from jpviz._analysis.memory.buffers import Buffers
from jpviz._analysis.memory.estimate import Estimate
from jpviz._ir import Path

MOST_POINTS = 500


class Point(NamedTuple):
    path: Path
    nbytes: int


def series_of(estimate: Estimate) -> list[Point]:
    """Memory over time. A loop shows one iteration, and a cond its largest branch."""
    points: dict[Buffers, list[Point]] = {}
    for buffers in estimate.computations:
        levels = estimate.totals if buffers is estimate.root else buffers.levels
        own = []
        for at, (step, level) in enumerate(zip(buffers.steps, levels)):
            inner = buffers.inner.get(at)
            if inner is None or not points[inner.buffers]:
                own.append(Point(step.path, level))
                continue
            around = level - inner.copies * inner.buffers.peak
            for path, nbytes in _thinned(
                points[inner.buffers], 1 + MOST_POINTS // len(buffers.inner)
            ):
                path = (*step.path, inner.region, *path) if path else step.path
                own.append(Point(path, around + inner.copies * nbytes))
        points[buffers] = _thinned(own, MOST_POINTS)
    return points[estimate.root]


def _thinned(points: list[Point], count: int) -> list[Point]:
    if len(points) <= count:
        return points
    cuts = [len(points) * at // count for at in range(count + 1)]
    return [max(points[a:b], key=lambda point: point.nbytes) for a, b in itertools.pairwise(cuts)]
