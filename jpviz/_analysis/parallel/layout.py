"""The `sharding` overlay: each operation by the mesh axes that split its result."""

import math
from collections.abc import Iterable

from jpviz._analysis.parallel.collectives import Sizes, mesh_of, shard_bytes
from jpviz._format import counted, size
from jpviz._ir import Graph, Note, Overlay, Row, Table, Type, shared_place

_METHOD = (
    "From the arguments, in_shardings and out_shardings, sharding constraints, shard_map's specs "
    "and explicitly sharded types. The compiler chooses the rest, which is left blank."
)


def sharding_overlay(graph: Graph) -> Overlay | None:
    if not graph.mesh:
        return None
    sizes = dict(graph.mesh)
    categories: dict[str, str] = {}
    notes: dict[str, Note] = {}
    rows = []

    def describe(place: str, types: Iterable[Type], otherwise: str = "") -> None:
        known = [type_ for type_ in types if type_.sharding is not None]
        if known:
            categories[place] = _category(max(known, key=lambda type_: type_.nbytes or 0))
            notes[place] = Note("\n".join(_sentence(type_, sizes) for type_ in known[:6]))
        elif otherwise:
            categories[place] = otherwise

    root = graph.root
    for side, leaves, values in (
        ("in", graph.inputs, root.inputs),
        ("out", graph.outputs, root.outputs),
    ):
        for at, (leaf, value) in enumerate(zip(leaves, values)):
            type_ = root.values[value].type
            describe(f"{side}{at}", [type_])
            if type_.sharding is not None:
                cells = (leaf.name, type_.text, size(type_.nbytes), *_spread(type_, sizes))
                rows.append(Row(cells, f"{side}{at}"))
    per_device = _per_device_bodies(graph)
    for number, body in enumerate(graph.bodies):
        for at, op in enumerate(body.ops):
            types = (body.values[value].type for value in op.results)
            describe(shared_place(number, at), types, "per device" * (number in per_device))
    columns = ("array", "type", "whole", "per device", "copies")
    tables = (Table("Inputs and outputs", columns, tuple(rows)),) if rows else ()
    return Overlay(
        "sharding", "Sharding", f"{_device_count(graph)}blank where the compiler chooses", _METHOD,
        categories=categories, notes=notes, tables=tables,
    )  # fmt: skip


def _device_count(graph: Graph) -> str:
    """Axes of separate meshes do not multiply, so the count is given only if one mesh has all."""
    meshes = [mesh_of(op) for body in graph.bodies for op in body.ops if op.form == "mapped"]
    if meshes and dict(graph.mesh) not in meshes:
        return ""
    return counted(math.prod(extent for _, extent in graph.mesh), "device") + "; "


def _per_device_bodies(graph: Graph) -> set[int]:
    inside: set[int] = set()
    for number in reversed(range(len(graph.bodies))):
        for op in graph.bodies[number].ops:
            if op.regions and (op.form == "mapped" or number in inside):
                inside.update(region.body for region in op.regions)
    return inside


def _category(type_: Type) -> str:
    axes = sorted(axis for axes in type_.sharding or () for axis in axes)
    return "split over " + "+".join(axes) if axes else "replicated"


def _spread(type_: Type, sizes: Sizes) -> tuple[str, str]:
    used = {axis for axes in type_.sharding or () for axis in axes}
    copies = math.prod(extent or 1 for axis, extent in sizes.items() if axis not in used)
    return size(shard_bytes(type_, sizes)), f"{copies:,}"


def _sentence(type_: Type, sizes: Sizes) -> str:
    return f"{type_.text}: {_category(type_)}, {size(shard_bytes(type_, sizes))} per device"
