from jpviz._ir import ops_along, path_of


def time_of(program):
    return program._facts.overlay("time")


def rows(overlay, title):
    """Each row of a table as a dict by column, with its place."""
    (table,) = (table for table in overlay.tables if table.title == title)
    return [dict(zip(table.columns, row.cells), place=row.place) for row in table.rows]


def seconds_by(program, by):
    """By name, the slowest first."""
    found = {row["name"]: row["seconds"] for row in program.table(by=by) if row["seconds"]}
    return dict(sorted(found.items(), key=lambda pair: -pair[1]))


def op_at(graph, place):
    return ops_along(graph, path_of(place))[-1][2]
