"""An overlay's plots, scaled to the unit square and with their figures in words."""

import math
from collections.abc import Sequence
from typing import Any

from jpviz._format import printable, quantity
from jpviz._ir import Overlay
from jpviz._ir.overlay import Axis, Curve, Plot, Point

_MOST_POINTS = 330
"""Of a joined curve: about one for each pixel."""
_MOST_TICKS = 4


def plots_data(overlay: Overlay) -> list[dict[str, Any]]:
    points = tuple(Point(at, y, place=place) for at, (place, y) in enumerate(overlay.series))
    series = Plot("Over the program", Axis(""), Axis("", overlay.unit), (Curve("", points),))
    scaled = (_scaled(plot, plot is series) for plot in (series, *overlay.plots))
    return [data for data in scaled if data is not None]


class _Scale:
    def __init__(self, axis: Axis, values: Sequence[float]) -> None:
        self._axis = axis
        low, high = min(values), max(values)
        self._low, self._high = min(low, 0), max(high, 0)
        if axis.log:
            self._low, self._high = math.floor(math.log10(low)), math.ceil(math.log10(high))

    def share(self, value: float) -> float:
        at = math.log10(value) if self._axis.log else value
        return round((at / 2 - self._low / 2) / (self._high / 2 - self._low / 2 or 1), 4)

    def words(self, value: float) -> str:
        unit = self._axis.unit
        return quantity(value, unit) if unit else f"{value:.4g}"

    def ticks(self) -> list[tuple[float, str]]:
        if self._axis.log:
            step = math.ceil((self._high - self._low) / _MOST_TICKS) or 1
            powers = range(int(self._low), min(int(self._high), 308) + 1, step)
            values = [float(f"1e{max(power, -323)}") for power in powers]
        else:
            values = [self._low, self._high]
        return [(self.share(value), self.words(value)) for value in dict.fromkeys(values)]


def _scaled(plot: Plot, is_over_program: bool) -> dict[str, Any] | None:
    def fits(value: float, axis: Axis) -> bool:
        return math.isfinite(value) and (value > 0 or not axis.log)

    kept = [
        (curve, [p for p in curve.points if fits(p.x, plot.x) and fits(p.y, plot.y)])
        for curve in plot.curves
    ]
    kept = [
        (curve, _thinned(points) if curve.joined else points) for curve, points in kept if points
    ]
    every = [point for _, points in kept for point in points]
    if not every:
        return None
    across, up = _Scale(plot.x, [p.x for p in every]), _Scale(plot.y, [p.y for p in every])

    def caption(curve: Curve, point: Point) -> str:
        if is_over_program:
            return up.words(point.y)
        figures = f"{plot.x.title} {across.words(point.x)}, {plot.y.title} {up.words(point.y)}"
        return printable(f"{point.label or curve.name}: {figures}")

    return {
        "title": printable(plot.title),
        "axes": [
            {"title": printable(plot.x.title), "ticks": [] if is_over_program else across.ticks()},
            {"title": printable(plot.y.title), "ticks": up.ticks()},
        ],
        "curves": [
            {
                "name": printable(curve.name),
                "joined": curve.joined,
                "points": [
                    (across.share(p.x), up.share(p.y), caption(curve, p), p.place) for p in points
                ],
            }
            for curve, points in kept
        ],
        "overProgram": is_over_program,
    }


def _thinned(points: list[Point]) -> list[Point]:
    """The highest of each stretch, so that no peak is lost."""
    step = math.ceil(len(points) / _MOST_POINTS)
    return [max(points[at : at + step], key=lambda p: p.y) for at in range(0, len(points), step)]
