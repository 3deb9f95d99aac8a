"""The `memory` overlay: the peak, where it falls, and what it is made of."""

from collections.abc import Iterator

from jpviz._analysis.donation import donations_of
from jpviz._analysis.memory import device_estimate, is_parallel, peak_bytes
from jpviz._analysis.memory.contents import Contents, Peak, Stored
from jpviz._analysis.memory.series import series_of
from jpviz._format import counted, size
from jpviz._ir import Graph, Note, Overlay, place_of, source_of
from jpviz._report import xla
from jpviz._report.memory_tables import arrays_table, parts_table, parts_text
from jpviz._report.rollup import Rollup

_METHOD = (
    "An estimate of what XLA would reserve on a GPU, if the function were jitted. Elementwise work"
    " is fused into the kernels that read it, and an array that is no longer needed is overwritten"
    " in place. Arguments and results take memory throughout, unless a result takes the place of a"
    " donated argument. An operation's amount is what it has made that is alive at the peak."
    " compiled=True shows XLA's own figure."
)


def overlay(graph: Graph) -> Overlay:
    estimate = device_estimate(graph)
    contents = Contents(graph, estimate)
    peak, residuals = contents.peak, contents.residuals()
    amounts: dict[str, float] = {"": peak.reserved_bytes}
    for array in peak.arrays:
        amounts[place_of(array.path)] = amounts.get(place_of(array.path), 0) + array.nbytes
    notes = dict(
        [
            *_donation_notes(graph, contents, estimate.peak),
            *_update_notes(contents, estimate.peak),
            *_residual_notes(residuals),
        ]
    )
    if peak.path:
        text = f"Memory peaks here: {size(estimate.peak)} in {counted(len(peak.arrays), 'array')}."
        other = notes.get(place_of(peak.path), Note(""))
        badge = ", ".join(filter(None, [f"peak {size(estimate.peak)}", other.badge]))
        notes[place_of(peak.path)] = Note(f"{text}\n{other.text}".strip(), badge, "alert")
    each = ", on each device" if is_parallel(graph) else ""
    tables = [
        parts_table(f"Parts of the peak{each}", peak),
        arrays_table(graph, f"Alive at the peak{each}", peak.arrays, peak.reserved_bytes),
        arrays_table(graph, f"Residuals kept for the backward pass{each}", residuals),
        *xla.tables(graph),
    ]
    described = Overlay(
        "memory",
        "Memory",
        _summary(graph, peak),
        _METHOD,
        "B",
        notes=notes,
        reveal=(place_of(peak.path),) if peak.path else (),
        tables=tuple(table for table in tables if table.rows),
        series=tuple((place_of(path), nbytes) for path, nbytes in series_of(estimate)),
    )
    return Rollup(graph, amounts).onto(described)


def _summary(graph: Graph, peak: Peak) -> str:
    estimate = device_estimate(graph)
    figure = size(peak_bytes(graph))
    if is_parallel(graph):
        figure += f" in all, {size(estimate.peak)} per device"
    where = source_of(graph, peak.path)
    parts = [f"peak {figure}" if estimate.is_complete else f"peak at least {figure}"]
    parts[0] += f" (estimate) at {where}" if where else " (estimate)"
    if not estimate.is_complete:
        parts.append("arrays of symbolic shape left out")
    if graph.compiled and graph.compiled.memory:
        each = " per device" if is_parallel(graph) else ""
        parts.append(f"XLA reserves {size(graph.compiled.memory.total_bytes)}{each}")
    return "; ".join(filter(None, [*parts, parts_text(peak)]))


def _donation_notes(graph: Graph, contents: Contents, peak: int) -> Iterator[tuple[str, Note]]:
    copied = contents.copied_results()
    for output, given in donations_of(graph).aliases.items():
        yield f"in{given}", Note("Donated: a result is written in its place.", "donated")
        name = graph.inputs[given].name
        if 100 * copied.get(output, 0) > peak:
            text = f"Made while {name} is still needed, and then copied into its place."
            yield f"out{output}", Note(text, "copied")
        else:
            text = f"Written in the place of {name}, which is donated."
            yield f"out{output}", Note(text, "in place")


def _update_notes(contents: Contents, peak: int) -> Iterator[tuple[str, Note]]:
    """Nearly every loop copies a counter, so one is marked only for a copy that matters."""
    for path, is_loop, in_place, copied in contents.updates():
        if is_loop and 100 * copied < peak:
            continue
        if copied:
            text = f"{size(copied)} is copied first: it is needed later, or is not donated."
            yield place_of(path), Note(text, f"copies {size(copied)}")
        elif in_place:
            yield place_of(path), Note(f"{size(in_place)} is updated in place.", "in place")


def _residual_notes(residuals: list[Stored]) -> Iterator[tuple[str, Note]]:
    for kept in residuals:
        text = f"{size(kept.nbytes)} is kept for the backward pass."
        yield place_of(kept.path), Note(text, "residual")
