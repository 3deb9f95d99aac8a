"""The program as plain immutable data, with no JAX object in it."""

from jpviz._ir.graph import (
    Body,
    Frame,
    Graph,
    Group,
    Leaf,
    Op,
    Param,
    Port,
    Region,
    Type,
    Value,
)
from jpviz._ir.index import source_of
from jpviz._ir.overlay import Finding, Note, Overlay, Row, Table
from jpviz._ir.places import (
    Path,
    call_stack,
    group_place,
    ops_along,
    path_of,
    place_of,
    shared_place,
)

__all__ = [
    "Body",
    "Finding",
    "Frame",
    "Graph",
    "Group",
    "Leaf",
    "Note",
    "Op",
    "Overlay",
    "Param",
    "Path",
    "Port",
    "Region",
    "Row",
    "Table",
    "Type",
    "Value",
    "call_stack",
    "group_place",
    "ops_along",
    "path_of",
    "place_of",
    "shared_place",
    "source_of",
]
