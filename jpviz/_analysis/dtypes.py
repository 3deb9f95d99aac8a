"""The element type that each operation makes."""

from collections import Counter

from jpviz._format import counted, size
from jpviz._ir import Graph, Overlay, Row, Table, Type, shared_place


def dtype_overlay(graph: Graph) -> Overlay | None:
    categories = {}
    made: list[Counter[str]] = []
    """For each body, the operations that make each type, with its calls unfolded."""
    written: list[Counter[str]] = []
    for number, body in enumerate(graph.bodies):
        counts: Counter[str] = Counter()
        sizes: Counter[str] = Counter()
        for at, op in enumerate(body.ops):
            for region in op.regions if op.form != "opaque" else ():
                counts.update(made[region.body])
                sizes.update(written[region.body])
            types = [t for v in op.results if (t := body.values[v].type).kind != "opaque"]
            if types:
                largest = max(types, key=_bytes)
                categories[shared_place(number, at)] = largest.dtype
                if op.form in ("", "opaque"):
                    counts[largest.dtype] += 1
                    sizes[largest.dtype] += _bytes(largest)
        made.append(counts)
        written.append(sizes)
    root = graph.root
    for prefix, values in (("in", root.inputs), ("out", root.outputs)):
        categories.update(
            (f"{prefix}{at}", root.values[v].type.dtype) for at, v in enumerate(values)
        )
    ranked = made[-1].most_common()
    rows = tuple(Row((dtype, f"{count:,}", size(written[-1][dtype]))) for dtype, count in ranked)
    return Overlay(
        "dtype",
        "Element types",
        ", ".join(f"{counted(n, 'operation')} in {dtype}" for dtype, n in ranked)
        or "no operations",
        "An operation has the type of its largest result. A loop's body counts once.",
        categories=categories,
        tables=(Table("By type", ("Type", "Operations", "Their results"), rows),) if rows else (),
    )


def _bytes(type_: Type) -> int:
    return type_.nbytes or 0
