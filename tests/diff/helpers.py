import jpviz
from jpviz._ir import ops_along, path_of


def overlay_in(diff):
    return diff._facts.overlay("diff")


def overlay_of(before, after):
    return overlay_in(jpviz.diff(before, after))


def marks(before, after):
    """(mark, the primitive or terminal that carries it, badge) for each note."""
    found = []
    for place, note in overlay_of(before, after).notes.items():
        found.append((note.mark, primitive_at(after._graph, place), note.badge))
    return sorted(found)


def primitive_at(graph, place):
    if path := path_of(place):
        return ops_along(graph, path)[-1][2].primitive
    if place.startswith("b"):
        body, index = map(int, place[1:].split("."))
        return graph.bodies[body].ops[index].primitive
    return place


def rows(overlay, title):
    return [row.cells for table in overlay.tables if table.title == title for row in table.rows]
