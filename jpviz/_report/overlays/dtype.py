"""The `dtype` overlay: the element type of each result."""

from jpviz._analysis.dtypes import dtypes_of
from jpviz._format import counted, size
from jpviz._ir import Graph, Overlay, Row, Table


def overlay(graph: Graph) -> Overlay:
    dtypes = dtypes_of(graph)
    ranked = dtypes.operations.most_common()
    rows = tuple(Row((dtype, f"{n:,}", size(dtypes.result_bytes[dtype]))) for dtype, n in ranked)
    summary = ", ".join(f"{counted(n, 'operation')} in {dtype}" for dtype, n in ranked)
    return Overlay(
        "dtype",
        "Element types",
        summary or "no operations",
        "An operation has the type of its largest result. A loop's body counts once.",
        categories=dtypes.by_place,
        tables=(Table("By type", ("Type", "Operations", "Their results"), rows),) if rows else (),
    )
