"""Memory over the course of the program, in a bounded number of points that keep every summit."""

import itertools
from typing import NamedTuple, TypeAlias

from jpviz._analysis.memory.lifetimes import Profile
from jpviz._ir import place_of

MOST_POINTS = 500

_Trail: TypeAlias = "tuple[tuple[int, ...], _Trail] | None"
"""A path as a linked list, so that a caller can prefix it without copying."""


class _Point(NamedTuple):
    level: int
    trail: _Trail


def series_of(profiles: list[Profile], base: int) -> tuple[tuple[str, float], ...]:
    """A loop shows one iteration, and a cond its largest branch."""
    steps: dict[Profile, int] = {}
    points: dict[Profile, list[_Point]] = {}
    thinned: dict[tuple[Profile, int], list[_Point]] = {}
    for profile in profiles:
        inside = sum(max(0, steps[inner.profile] - 1) for inner in profile.inner.values())
        steps[profile] = len(profile.needs.ops) + inside
        own = []
        for at in profile.needs.ops:
            inner = profile.inner.get(at)
            if inner is None or not steps[inner.profile]:
                own.append(_Point(profile.level(at), ((at,), None)))
                continue
            key = (inner.profile, max(1, MOST_POINTS * steps[inner.profile] // steps[profile]))
            if key not in thinned:
                thinned[key] = _thin(points[inner.profile], key[1])
            own += [
                _Point(profile.levels[at] + inner.copies * level, ((at, inner.region), trail))
                for level, trail in thinned[key]
            ]
        if own and profile.peak > max(point.level for point in own):
            own[-1] = _Point(profile.peak, ((profile.needs.ops[-1],), None))
        points[profile] = _thin(own, MOST_POINTS)
    return tuple((_place(trail), base + level) for level, trail in points[profiles[-1]])


def _thin(points: list[_Point], count: int) -> list[_Point]:
    if len(points) <= count:
        return points
    cuts = [len(points) * at // count for at in range(count + 1)]
    return [max(points[a:b], key=lambda point: point.level) for a, b in itertools.pairwise(cuts)]


def _place(trail: _Trail) -> str:
    path: list[int] = []
    while trail is not None:
        steps, trail = trail
        path += steps
    return place_of(tuple(path))
