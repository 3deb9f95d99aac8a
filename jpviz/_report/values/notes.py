"""The summary of each value, as a note on its operation or group."""

import functools
from collections.abc import Iterator, Sequence

from jpviz._format import counted
from jpviz._ir import Body, Graph, Note, Op, Path, Value, group_place, place_of
from jpviz._ir.graph import BACKWARD_PHASES
from jpviz._ir.run import RegionRun, Summary
from jpviz._ir.sites import body_at, region_run, regions_that_ran
from jpviz._report.values import words

_MOST_RESULTS = 12


def notes_of(graph: Graph) -> Iterator[tuple[str, Note]]:
    root, top = graph.root, region_run(graph, ())
    last_uses = functools.cache(lambda body: _last_uses(graph.bodies[body]))
    sole_results = functools.cache(lambda body: _sole_results(graph.bodies[body], last_uses(body)))
    for side, indices in (("in", root.inputs), ("out", root.outputs)):
        for at, index in enumerate(indices):
            if index in top.values:
                yield f"{side}{at}", _note(root, top, [index])
    for prefix in regions_that_ran(graph):
        number, region = body_at(graph, prefix), region_run(graph, prefix)
        body = graph.bodies[number]
        for at, op in enumerate(body.ops):
            if not all(result in region.values for result in op.results):
                continue
            note = _note(body, region, op.results)
            if control_flow := _control_flow_text(graph, (*prefix, at), op):
                note = Note(f"{control_flow}\n{note.text}", control_flow)
            elif op.form == "call" and not note.badge:  # Under grad it also returns residuals.
                used = [result for result in op.results if result in last_uses(number)]
                note = note._replace(badge=_note(body, region, used).badge)
            yield place_of((*prefix, at)), note
        for group, result in sole_results(number):
            if result in region.values:
                yield group_place(prefix, group), _note(body, region, [result])


def _line(value: Value, summary: Summary) -> str:
    parts = (value.name, value.type.text, words.in_full(summary, value.type.dtype))
    return " ".join(filter(None, parts))


def _note(body: Body, region: RegionRun, indices: Sequence[int]) -> Note:
    values, summaries = [body.values[i] for i in indices], [region.values[i] for i in indices]
    lines = list(map(_line, values[:_MOST_RESULTS], summaries))
    if len(values) > _MOST_RESULTS:
        lines.append(f"and {len(values) - _MOST_RESULTS:,} more")
    if region.runs > 1 or not lines:
        lines.append(f"ran {region.runs:,} times" if region.runs > 1 else "ran once")
    if len(values) == 1:
        badge = words.badge(summaries[0], values[0].type.dtype, values[0].type.size == 1)
    else:
        badge = words.faults(functools.reduce(Summary.plus, summaries, Summary()))
    return Note("\n".join(lines), badge)


def _last_uses(body: Body) -> dict[int, int]:
    """The last operation to use each value, other than as a residual."""
    phases = {value: op.phase for op in body.ops for value in op.results}
    return {
        value: at
        for at, op in enumerate(body.ops)
        for value in op.operands
        if phases.get(value) != "forward" or op.phase not in BACKWARD_PHASES
    } | dict.fromkeys(body.outputs, len(body.ops))


def _sole_results(body: Body, last_use: dict[int, int]) -> list[tuple[int, int]]:
    """(group, value) for each group that hands on one value, residuals apart."""
    found = []
    for number, group in enumerate(body.groups):
        made = (value for op in body.ops[group.start : group.stop] for value in op.results)
        leaving = [value for value in made if last_use.get(value, 0) >= group.stop]
        if len(leaving) == 1:
            found.append((number, leaving[0]))
    return found


def _control_flow_text(graph: Graph, path: Path, op: Op) -> str:
    """Which branches a cond took, or how many trips a while loop made. A scan's label has them."""
    trips = graph.run.trips.get(place_of(path)) if graph.run and op.form == "while" else None
    if trips is not None and trips.low != trips.high:
        return f"{trips.low:,.0f} to {trips.high:,.0f} trips, {trips.total:,.0f} in all"
    if trips is not None:
        each = counted(int(trips.low), "trip")
        return f"{each} each time" if trips.elements > 1 else each
    if op.form != "cond":
        return ""
    runs = {
        region.title.partition(" (")[0]: count
        for which, region in enumerate(op.regions)
        if (count := region_run(graph, (*path, which)).runs)
    }
    is_once = sum(runs.values()) == 1
    return "took " + ", ".join(name if is_once else f"{name} ×{n:,}" for name, n in runs.items())
