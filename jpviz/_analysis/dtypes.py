"""The element type that each operation makes."""

from collections import Counter
from typing import NamedTuple

from jpviz._ir import Graph, Type, shared_place
from jpviz._ir.graph import LEAF_FORMS


class Dtypes(NamedTuple):
    by_place: dict[str, str]
    """An operation has the type of its largest result."""
    operations: Counter[str]
    """How many make each type, with calls unfolded and a loop's body counted once."""
    result_bytes: Counter[str]


def dtypes_of(graph: Graph) -> Dtypes:
    by_place: dict[str, str] = {}
    of_bodies: list[Dtypes] = []
    for number, body in enumerate(graph.bodies):
        found = Dtypes(by_place, Counter(), Counter())
        for at, op in enumerate(body.ops):
            for region in op.regions if op.form != "opaque" else ():
                found.operations.update(of_bodies[region.body].operations)
                found.result_bytes.update(of_bodies[region.body].result_bytes)
            types = [t for v in op.results if (t := body.values[v].type).kind != "opaque"]
            if types:
                largest = max(types, key=_bytes)
                by_place[shared_place(number, at)] = largest.dtype
                if op.form in LEAF_FORMS:
                    found.operations[largest.dtype] += 1
                    found.result_bytes[largest.dtype] += _bytes(largest)
        of_bodies.append(found)
    root = graph.root
    for prefix, values in (("in", root.inputs), ("out", root.outputs)):
        by_place.update((f"{prefix}{at}", root.values[v].type.dtype) for at, v in enumerate(values))
    return of_bodies[-1]


def dtypes_in(graph: Graph) -> set[str]:
    return {value.type.dtype for body in graph.bodies for value in body.values}


def is_inexact(dtype: str) -> bool:
    return dtype.startswith(("f", "bf", "c"))


def _bytes(type_: Type) -> int:
    return type_.nbytes or 0
