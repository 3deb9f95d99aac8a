"""Arrays in memory, as words and tables. Those of like layers share a row."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from jpviz._analysis.memory.contents import Category, Peak, Stored
from jpviz._format import shorten, size
from jpviz._ir import Graph, Row, Table, place_of, source_of
from jpviz._ir.index import index_of
from jpviz._ir.sites import op_at
from jpviz._report.breakdown import module_path

CATEGORIES: Mapping[Category, str] = {
    "parameter": "parameters",
    "optimizer": "optimiser state",
    "gradient": "gradients",
    "activation": "activations",
    "temporary": "temporaries",
    "state": "other state",
    "input": "other inputs",
    "result": "results",
}

_FEWEST_ROWS, _MOST_ROWS = 10, 50
_LEAST_FRACTION = 0.01
"""Past the first rows, the part of all the bytes that earns a row of its own."""
_LONGEST_EXPRESSION = 40
_NUMBER = re.compile(r"(\d+)")


class Alike(NamedTuple):
    """Arrays whose names and modules differ only in their numbers, which are shown as `*`."""

    name: str
    module: str
    source: str
    arrays: list[Stored]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)


def parts_text(peak: Peak) -> str:
    """`parameters 1.0 GiB, activations 3.2 GiB`, less any part that is under 1% of the peak."""
    parts = peak.by_category()
    shown = (category for category in CATEGORIES if 100 * parts[category] >= parts.total() > 0)
    return ", ".join(f"{CATEGORIES[category]} {size(parts[category])}" for category in shown)


def parts_table(title: str, peak: Peak) -> Table:
    parts = peak.by_category()
    rows = (
        Row((words, size(parts[category]), f"{parts[category] / parts.total():.1%}"))
        for category, words in CATEGORIES.items()
        if category in parts
    )
    return Table(title, ("Part", "Size", "Share"), tuple(rows))


def arrays_table(graph: Graph, title: str, arrays: list[Stored], reserved_bytes: int = 0) -> Table:
    """The largest first, then the rest in one row, then what is set aside for results."""
    groups = grouped(graph, arrays)
    least = _LEAST_FRACTION * sum(array.nbytes for array in arrays)
    shown = min(max(sum(group.nbytes >= least for group in groups), _FEWEST_ROWS), _MOST_ROWS)
    rows = [_row(group) for group in groups[:shown]]
    if rest := groups[shown:]:
        count, nbytes = sum(len(g.arrays) for g in rest), sum(g.nbytes for g in rest)
        rows.append(Row(("(the rest)", "", "", f"{count:,}", size(nbytes), "", "")))
    if reserved_bytes:
        rows.append(Row(("(not yet written)", "", "", "", size(reserved_bytes), "results", "")))
    return Table(title, ("Array", "Module", "Type", "Count", "Size", "Part", "Line"), tuple(rows))


def grouped(graph: Graph, arrays: list[Stored]) -> list[Alike]:
    """The arrays in groups of like names and modules, the largest first."""
    alike: dict[object, list[tuple[str, str, str, Stored]]] = {}
    for array in arrays:
        name = array.name or _expression(graph, array)
        module = module_path(array.modules) if array.modules else ""
        source = source_of(graph, array.path)
        key = (_NUMBER.sub("*", f"{name} {module}"), source, array.type, array.category)
        alike.setdefault(key, []).append((name, module, source, array))
    groups = []
    for members in alike.values():
        names, modules, sources, stored = zip(*members)
        groups.append(Alike(_common(names), _common(modules), sources[0], list(stored)))
    return sorted(groups, key=lambda group: -group.nbytes)


def _expression(graph: Graph, array: Stored) -> str:
    """For an array that no variable held: the code that made it."""
    if not array.path:
        return "constant"
    op, frame = op_at(graph, array.path), index_of(graph).statement(array.path)
    text = shorten(frame.expression, _LONGEST_EXPRESSION) if frame else ""
    return text or op.primitive


def _common(texts: tuple[str, ...]) -> str:
    columns = zip(*map(_NUMBER.split, texts))
    return "".join(column[0] if len(set(column)) == 1 else "*" for column in columns)


def _row(group: Alike) -> Row:
    first = group.arrays[0]
    place = place_of(first.path) if first.input is None else f"in{first.input}"
    figures = f"{len(group.arrays):,}", size(group.nbytes)
    part = CATEGORIES[first.category]
    return Row((group.name, group.module, first.type.text, *figures, part, group.source), place)
