"""Plots for a terminal."""

import itertools
import math
from collections.abc import Callable, Sequence

from rich.text import Text

from jpviz._format import quantity
from jpviz._ir import Overlay
from jpviz._ir.overlay import Axis, Curve, Plot
from jpviz._output.text.screen import Screen

_BARS = "▁▂▃▄▅▆▇█"
_FEWEST_BARS = 8
_HEIGHT = 10
_WIDEST = 64
_LINE_MARKS, _POINT_MARKS = "·*+x#", "o@%&"


def series_lines(overlay: Overlay, screen: Screen) -> list[Text]:
    """Each bar is the largest amount in its stretch, so that no peak is lost."""
    amounts = [max(amount, 0) for _, amount in overlay.series if math.isfinite(amount)]
    top = max(amounts, default=0)
    if len(amounts) < _FEWEST_BARS or not top:
        return []
    count = min(len(amounts), screen.width)
    cuts = [len(amounts) * at // count for at in range(count + 1)]
    heights = (max(amounts[start:stop]) / top for start, stop in itertools.pairwise(cuts))
    bars = "".join(_BARS[round(height * (len(_BARS) - 1))] for height in heights)
    title = f"From start to end, up to {quantity(top, overlay.unit)}"
    return [screen.text(title, "bold"), screen.text(bars, "blue")]


def plot_lines(plot: Plot, screen: Screen) -> list[Text]:
    curves = [(curve, points) for curve in plot.curves if (points := _drawable(plot, curve))]
    if not curves:
        return []
    xs, ys = zip(*(point for _, points in curves for point in points))
    top, bottom = _tick(max(ys), plot.y), _tick(min(ys), plot.y)
    margin = max(len(top), len(bottom))
    width = max(min(screen.width - margin - 2, _WIDEST), 2)
    column_of, row_of = _scale(xs, plot.x, width), _scale(ys, plot.y, _HEIGHT)
    cells = [[" "] * width for _ in range(_HEIGHT)]
    marks = {True: itertools.cycle(_LINE_MARKS), False: itertools.cycle(_POINT_MARKS)}
    legend = []
    for curve, points in curves:
        mark = next(marks[curve.joined])
        legend.append(f"{mark} {curve.name}")
        placed = [(column_of(x), row_of(y)) for x, y in points]
        for column, row in _joined(placed) if curve.joined else placed:
            cells[_HEIGHT - 1 - round(row)][round(column)] = mark
    ticks = [top, *[""] * (_HEIGHT - 2), bottom]
    left, right = _tick(min(xs), plot.x), _tick(max(xs), plot.x)
    key = f"{_caption(plot.y)} against {_caption(plot.x)}: {', '.join(legend)}"
    return [
        *screen.wrapped(screen.text(plot.title, "bold")),
        *(
            screen.text(f"{tick:>{margin}} │", "dim") + screen.text("".join(row), "blue")
            for tick, row in zip(ticks, cells)
        ),
        screen.text(f"{'':{margin}} └{'─' * width}", "dim"),
        screen.text(f"{'':{margin + 2}}{left} {right.rjust(width - len(left) - 1)}", "dim"),
        *screen.wrapped(screen.text(key, "dim")),
    ]


def _drawable(plot: Plot, curve: Curve) -> list[tuple[float, float]]:
    def fits(value: float, axis: Axis) -> bool:
        return math.isfinite(value) and (value > 0 or not axis.log)

    return [(p.x, p.y) for p in curve.points if fits(p.x, plot.x) and fits(p.y, plot.y)]


def _scale(values: Sequence[float], axis: Axis, cells: int) -> Callable[[float], float]:
    def along(value: float) -> float:
        return math.log(value) if axis.log else value / 2  # Halved, so no difference overflows.

    low, span = along(min(values)), along(max(values)) - along(min(values))
    return lambda value: (along(value) - low) / span * (cells - 1) if span else 0


def _joined(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    line = points[:1]
    for (x0, y0), (x1, y1) in itertools.pairwise(points):
        steps = math.ceil(max(abs(x1 - x0), abs(y1 - y0), 1))
        line += [
            (x0 + (x1 - x0) * n / steps, y0 + (y1 - y0) * n / steps) for n in range(1, steps + 1)
        ]
    return line


def _tick(value: float, axis: Axis) -> str:
    if axis.unit:
        return quantity(value, axis.unit)
    return f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"


def _caption(axis: Axis) -> str:
    return f"{axis.title} (log)" if axis.log else axis.title
