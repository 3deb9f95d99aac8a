"""What each overlay adds to each card, for every call of its body in which that differs."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from jpviz._format import printable
from jpviz._ir import Graph, Overlay, place_of
from jpviz._ir.index import index_of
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

    def __init__(self, graph: Graph, cards: Cards, overlays: Iterable[Overlay]) -> None:
        self._cards = cards
        self._items = [cards.outermost]
        self._inner: list[list[tuple[int, int]]] = []
        regions, trips = _regions_with_facts(overlays), index_of(graph).trips
        numbers: dict[object, int] = {}
        for items in self._items:
            self._inner.append([])
            for region in (item for item in items if item.card.body is not None):
                body, path, _ = region.inner
                key = path if place_of(path) in regions else (body, trips(path), None)
                if key not in numbers:
                    numbers[key] = len(self._items)
                    self._items.append(items_in(region.children))
                self._inner[-1].append((cards.rows[region.card], numbers[key]))

    def overlay_data(self, painter: Painter) -> dict[str, Any]:
        paints: Numbered[tuple[Paint, float]] = Numbered()

        def number(item: Item, others: Sequence[Item] = ()) -> int:
            paint = painter.paint(item, False, others)
            is_ranked = paint.figure and painter.is_numeric
            amount = sum(painter.amount(each).value for each in (item, *others)) if is_ranked else 0
            return paints[paint, amount if math.isfinite(amount) else 0]

        calls = [list(map(number, items)) for items in self._items]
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


def _regions_with_facts(overlays: Iterable[Overlay]) -> set[str]:
    """The places of the regions in or below which some fact has a path of its own."""
    places = (
        place
        for overlay in overlays
        for facts in (overlay.amounts, overlay.categories, overlay.notes, overlay.partial)
        for place in facts
    )
    found: set[str] = set()
    for region in {place.rpartition(".")[0] for place in places if place[:1].isdigit()}:
        while region and region not in found:
            found.add(region)
            region = region.rpartition(".")[0].rpartition(".")[0]
    return found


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
