"""What each overlay adds to each card, for every call of its body in which that differs."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

from jpviz._format import printable
from jpviz._ir import Graph, Overlay
from jpviz._output.viewer.alike import Alike
from jpviz._output.viewer.cards import Cards, items_in
from jpviz._output.viewer.columns import Numbered
from jpviz._output.viewer.levels import words
from jpviz._output.viewer.plots import plots_data
from jpviz._output.viewer.tables import overlay_table, printable_lines
from jpviz._view.diagram import Paint
from jpviz._view.items import Item
from jpviz._view.paint import Painter


class Calls:
    """The calls of bodies that may be painted differently. The first is that of the roots."""

    def __init__(self, graph: Graph, cards: Cards, overlays: Sequence[Overlay]) -> None:
        self._cards = cards
        self._inner: list[list[tuple[int, int]]] = []
        self._alike = Alike(graph, overlays)
        calls = [cards.outermost]
        numbers: dict[Hashable, int] = {}
        for items in calls:
            self._inner.append([])
            for region in (item for item in items if item.card.body is not None):
                key = self._alike.call(*region.inner[:2])
                if key not in numbers:
                    numbers[key] = len(calls)
                    calls.append(items_in(region.children))
                self._inner[-1].append((cards.rows[region.card], numbers[key]))
        self._classes = list(map(self._alike.classes, calls))

    def overlay_data(self, painter: Painter) -> dict[str, Any]:
        paints: Numbered[tuple[Paint, float]] = Numbered()

        def number(item: Item, others: Sequence[Item] = ()) -> int:
            paint = painter.paint(item, False, others)
            is_ranked = paint.figure and painter.is_numeric
            amount = sum(painter.amount(each).value for each in (item, *others)) if is_ranked else 0
            return paints[paint, amount if math.isfinite(amount) else 0]

        by_class = list(map(number, self._alike.samples))
        calls = [list(map(by_class.__getitem__, classes)) for classes in self._classes]
        roots = len(self._cards.roots)
        joined = [number(first, others) for first, *others in self._cards.joined]
        calls[0] = [paints[Paint(), 0], *calls[0][:roots], *joined, *calls[0][roots:]]
        overlay = painter.colouring or Overlay("", "", "")
        return {
            "title": printable(overlay.title),
            "summary": printable(overlay.summary),
            "method": printable(overlay.method),
            "legend": [(fill, printable(meaning)) for fill, meaning in painter.legend()],
            "tables": list(map(overlay_table, overlay.tables)),
            "plots": plots_data(overlay),
            "paints": [_paint_data(*each) for each in paints],
            "calls": list(zip(calls, self._inner)),
        }


def _paint_data(paint: Paint, amount: float) -> dict[str, Any]:
    return {
        "lines": list(map(words, paint.lines)),
        "fill": paint.fill,
        "pen": paint.pen,
        "figure": printable(paint.figure),
        "amount": float(amount),
        "mark": paint.mark,
        "text": printable_lines(paint.text),
    }
