"""The `fusion` overlay: which operations XLA made into one kernel, and which it removed."""

from jpviz._analysis.fusion import Fusion, fusion_of
from jpviz._format import counted
from jpviz._ir import Graph, Note, Overlay, Row, Table, path_of, source_of
from jpviz._ir.compiled import Kernel
from jpviz._report.xla import listed, operations_in, ranked_places

_METHOD = (
    "From the names that XLA keeps on the instructions of each kernel. An operation is removed if "
    "no kernel bears its name: it was unused, worked out while compiling, merged with an equal "
    "one, or absorbed by a neighbour. One that is recomputed in several kernels is shown in "
    "the first. Reshapes and broadcasts that need no work are left blank."
)
_MOST_NOTED = 4
_MOST_ROWS = 40


def overlay(graph: Graph) -> Overlay | None:
    if graph.compiled is None or not graph.compiled.platform:
        return None
    fusion = fusion_of(graph)
    descriptions = [_description(graph, at, kernel) for at, kernel in enumerate(fusion.kernels)]
    categories, notes = {}, {}
    for place, positions in fusion.kernels_at.items():
        categories[place] = _name(positions[0])
        notes[place] = Note("\n".join(descriptions[at] for at in positions[:_MOST_NOTED]))
    categories |= dict.fromkeys(fusion.removed, "removed")
    notes |= dict.fromkeys(fusion.removed, Note("in no kernel: XLA removed it"))
    fused = sum(len(kernel.fractions) > 1 for kernel in fusion.kernels)
    summary = (
        f"{counted(len(fusion.kernels), 'kernel')} for the {graph.compiled.platform.upper()}, "
        f"{fused:,} of them fused; {counted(len(fusion.removed), 'operation')} removed"
    )
    tables = (_table(graph, fusion),)
    return Overlay(
        "fusion",
        "Fusion",
        summary,
        _METHOD,
        categories=categories,
        minor_category="removed",
        notes=notes,
        tables=tables,
    )


def _name(position: int) -> str:
    return f"kernel {position + 1}"


def _description(graph: Graph, position: int, kernel: Kernel) -> str:
    return f"{_name(position)} ({kernel.name}): {operations_in(graph, kernel)}"


def _table(graph: Graph, fusion: Fusion) -> Table:
    rows = []
    largest = sorted(enumerate(fusion.kernels), key=lambda pair: -len(pair[1].fractions))
    for at, kernel in sorted(largest[:_MOST_ROWS], key=lambda pair: pair[0]):
        paths = sorted(path_of(place) or () for place in kernel.fractions)
        sources = listed(list(dict.fromkeys(source_of(graph, path) for path in paths)), _MOST_NOTED)
        cells = (_name(at), kernel.name, operations_in(graph, kernel), sources)
        rows.append(Row(cells, ranked_places(kernel)[0]))
    return Table("Kernels", ("Kernel", "XLA's name", "Operations", "Source"), tuple(rows))
