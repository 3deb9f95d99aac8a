"""The `sharding` overlay: each operation by the mesh axes that split its result."""

import math
from collections.abc import Iterable

from jpviz._format import counted, size
from jpviz._ir import Graph, Note, Overlay, Row, Table, Type, shared_place
from jpviz._ir.mesh import Sizes, mesh_of, shard_bytes, shard_count

_METHOD = (
    "From the arguments, in_shardings and out_shardings, sharding constraints, shard_map's specs "
    "and explicitly sharded types. The compiler chooses the rest, which is left blank."
)
_COLUMNS = ("array", "type", "whole", "per device", "copies")
_MOST_NOTED = 6


def overlay(graph: Graph) -> Overlay | None:
    if not graph.mesh:
        return None
    sizes = dict(graph.mesh)
    categories: dict[str, str] = {}
    notes: dict[str, Note] = {}
    rows = []

    def describe(place: str, types: Iterable[Type], is_mapped: bool = False) -> None:
        if known := [array for array in types if array.sharding is not None]:
            categories[place] = _category(max(known, key=lambda array: array.nbytes or 0))
            notes[place] = Note("\n".join(_sentence(a, sizes) for a in known[:_MOST_NOTED]))
        elif is_mapped:
            categories[place] = "per device"

    root = graph.root
    for side, leaves, values in (
        ("in", graph.inputs, root.inputs),
        ("out", graph.outputs, root.outputs),
    ):
        for at, (leaf, value) in enumerate(zip(leaves, values)):
            array = root.values[value].type
            describe(f"{side}{at}", [array])
            if array.sharding is not None:
                rows.append(Row((leaf.name, *_cells(array, sizes)), f"{side}{at}"))
    mapped = _mapped_bodies(graph)
    for number, body in enumerate(graph.bodies):
        for at, op in enumerate(body.ops):
            types = (body.values[value].type for value in op.results)
            describe(shared_place(number, at), types, number in mapped)
    return Overlay(
        "sharding",
        "Sharding",
        f"{_device_count(graph)}blank where the compiler chooses",
        _METHOD,
        categories=categories,
        notes=notes,
        tables=(Table("Inputs and outputs", _COLUMNS, tuple(rows)),) if rows else (),
    )


def _device_count(graph: Graph) -> str:
    """Axes of separate meshes do not multiply, so the count is given only if one mesh has all."""
    meshes = [mesh_of(op) for body in graph.bodies for op in body.ops if op.form == "mapped"]
    if meshes and dict(graph.mesh) not in meshes:
        return ""
    return counted(math.prod(extent for _, extent in graph.mesh), "device") + "; "


def _mapped_bodies(graph: Graph) -> set[int]:
    """The bodies inside a shard_map or pmap, whose values are each device's own."""
    inside: set[int] = set()
    for number in reversed(range(len(graph.bodies))):
        for op in graph.bodies[number].ops:
            if op.regions and (op.form == "mapped" or number in inside):
                inside.update(region.body for region in op.regions)
    return inside


def _axes(array: Type) -> list[str]:
    return sorted(axis for axes in array.sharding or () for axis in axes)


def _category(array: Type) -> str:
    return "split over " + "+".join(_axes(array)) if _axes(array) else "replicated"


def _cells(array: Type, sizes: Sizes) -> tuple[str, ...]:
    copies = shard_count(tuple(sizes.keys() - _axes(array)), sizes)
    return array.text, size(array.nbytes), size(shard_bytes(array, sizes)), f"{copies:,}"


def _sentence(array: Type, sizes: Sizes) -> str:
    return f"{array.text}: {_category(array)}, {size(shard_bytes(array, sizes))} per device"
