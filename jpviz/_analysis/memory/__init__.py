"""Memory from liveness: the peak, where it falls, and what it is made of."""

from collections import Counter

from jpviz._analysis.liveness import needs_of, uses_of
from jpviz._analysis.memory.estimate import Estimate
from jpviz._analysis.memory.holdings import Holding, Holdings
from jpviz._analysis.memory.series import series_of
from jpviz._analysis.memory.tables import table_of
from jpviz._analysis.per_device import Shares
from jpviz._format import counted, size
from jpviz._ir import Graph, Note, Overlay, Row, Table, place_of, source_of

_METHOD = (
    "Operations run in the jaxpr's order, and an array lives from the operation that makes it to "
    "its last use. Constants and arguments live throughout, unless they are donated. XLA fuses and "
    "reorders operations, so its figure differs: compiled=True shows it. An operation's amount is "
    "what it has made that is still alive at the peak."
)


def peak_bytes(graph: Graph) -> int:
    return Estimate(graph, uses_of(needs_of(graph))).peak


def xla_bytes(graph: Graph) -> int | None:
    """What XLA reserves on each device, if the program was compiled."""
    parts = Counter(dict(graph.xla_memory))
    return parts["argument"] + parts["output"] + parts["temp"] - parts["alias"] if parts else None


def memory_overlay(graph: Graph) -> Overlay:
    uses, shares = uses_of(needs_of(graph)), Shares(graph)
    whole = Estimate(graph, uses)
    per_device = Estimate(graph, uses, shares).peak if shares.devices > 1 else None
    holdings = Holdings(graph, whole.buffers)
    peak, alive = holdings.at_peak(whole.profiles[-1])
    alive += whole.throughout
    residuals = holdings.residuals(uses)

    amounts: Counter[str] = Counter()
    for holding in alive:
        for stop in range(1, len(holding.path) + 1, 2) if holding.size else ():
            amounts[place_of(holding.path[:stop])] += holding.size
    notes = {
        place_of(kept.path): Note(f"{size(kept.size)} is kept for the backward pass.", "residual")
        for kept in residuals
    }
    if peak:
        text = f"Memory peaks here: {size(whole.peak)} in {counted(len(alive), 'array')}."
        notes[place_of(peak)] = Note(text, f"peak {size(whole.peak)}", "alert")
    tables = [
        table_of(graph, "Alive at the peak", alive),
        table_of(graph, "Residuals kept for the backward pass", residuals),
        Table(
            "XLA's figures, per device",
            ("Part", "Size"),
            tuple(Row((part, size(amount))) for part, amount in graph.xla_memory),
        ),
    ]
    where = source_of(graph, peak) if peak else ""
    return Overlay(
        "memory",
        "Memory",
        _summary(graph, whole, per_device, where, alive, residuals),
        _METHOD,
        "B",
        amounts=dict(amounts),
        unplaced=sum(holding.size for holding in alive if not holding.path),
        notes=notes,
        reveal=(place_of(peak),) if peak else (),
        tables=tuple(table for table in tables if table.rows),
        series=series_of(whole.profiles, whole.base),
    )


def _summary(
    graph: Graph,
    whole: Estimate,
    per_device: int | None,
    where: str,
    alive: list[Holding],
    residuals: list[Holding],
) -> str:
    peak = "peak " + "at least " * (not whole.buffers.is_complete) + size(whole.peak)
    if per_device is not None:
        peak += f" in all, {size(per_device)} per device"
    parts = [f"{peak} (estimate before fusion)" + f" at {where}" * bool(where)]
    if not whole.buffers.is_complete:
        parts.append("arrays of symbolic shape left out")
    if (compiled := xla_bytes(graph)) is not None:
        parts.append(f"XLA reserves {size(compiled)}" + " per device" * (per_device is not None))
    if given := sum(holding.size for holding in alive if not holding.path):
        parts.append(f"inputs {size(given)}")
    if residuals:
        parts.append(f"residuals {size(sum(kept.size for kept in residuals))}")
    return "; ".join(parts)
