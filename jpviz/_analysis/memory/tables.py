"""Arrays as a table, in which those of a pytree or of like layers share a row."""

import re

from jpviz._analysis.memory.holdings import Holding
from jpviz._format import size
from jpviz._ir import Graph, Row, Table, ops_along, place_of, source_of

_MOST_ROWS = 50
_COLUMNS = ("Value", "Type", "Arrays", "Size", "Made by", "Line")


def table_of(graph: Graph, title: str, holdings: list[Holding]) -> Table:
    """The largest first, and the rest in one row."""
    alike: dict[tuple[str, str, str, str], list[Holding]] = {}
    for held in holdings:
        if held.size:
            variable = re.split(r"[\[.]", held.name)[0]
            type_ = held.type.text if variable == held.name else ""
            alike.setdefault((variable, type_, *_origin(graph, held)), []).append(held)
    ranked = sorted(alike.items(), key=lambda pair: -sum(held.size for held in pair[1]))
    rows = [_row(key[0], key[2:], members) for key, members in ranked[:_MOST_ROWS]]
    if rest := [held for _, members in ranked[_MOST_ROWS:] for held in members]:
        rows.append(Row(("(the rest)", "", *_totals(rest), "", "")))
    return Table(title, _COLUMNS, tuple(rows))


def _origin(graph: Graph, held: Holding) -> tuple[str, str]:
    if held.path:
        return ops_along(graph, held.path)[-1][2].primitive, source_of(graph, held.path)
    return "constant" if held.argument is None else "argument", ""


def _totals(members: list[Holding]) -> tuple[str, str]:
    return f"{len(members):,}", size(sum(held.size for held in members))


def _row(variable: str, origin: tuple[str, ...], members: list[Holding]) -> Row:
    largest = max(members, key=lambda held: held.size)
    name = largest.name if all(held.name == largest.name for held in members) else variable
    types = {held.type.text for held in members}
    type_ = largest.type.text + ", …" * (len(types) > 1)
    given = "" if largest.argument is None else f"in{largest.argument}"
    place = place_of(largest.path) if largest.path else given
    return Row((name, type_, *_totals(members), *origin), place)
