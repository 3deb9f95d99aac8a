import re

from jpviz._ir import ops_along, path_of

_SECONDS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0}


def time_of(program):
    return program._facts.overlay("time")


def rows(overlay, title):
    """Each row of a table as a dict by column, with its place."""
    (table,) = (table for table in overlay.tables if table.title == title)
    return [dict(zip(table.columns, row.cells), place=row.place) for row in table.rows]


def seconds(text):
    number, unit = re.match(r"([\d.e+-]+) (\S+)", text).groups()
    return float(number) * _SECONDS[unit]


def share(row):
    return float(row["Share"].removesuffix("%")) / 100


def op_at(graph, place):
    return ops_along(graph, path_of(place))[-1][2]
