"""The record of a run, as the `values` overlay."""

import functools
from collections.abc import Iterator, Sequence

from jpviz._format import counted
from jpviz._ir import (
    Body,
    Graph,
    Note,
    Op,
    Overlay,
    Path,
    Row,
    Table,
    Value,
    group_place,
    ops_along,
    path_of,
    place_of,
    source_of,
)
from jpviz._jax.run import words
from jpviz._jax.run.blame import Blame
from jpviz._jax.run.breakpoint_notes import reached
from jpviz._jax.run.record import ENTERED, TRIPS, Record
from jpviz._jax.run.tallies import Tally
from jpviz._jax.run.trail import body_at, phase_at

_METHOD = (
    "Run once, one operation at a time; long loops and per-device bodies are compiled. Figures "
    "cover every time that a value was made. XLA's fused code can round differently."
)
_MOST_RESULTS = 12
_MOST_ROWS = 50
_SMALL = 60
"""A program of more operations shows the cause of a NaN with everything else folded."""


def values_overlay(graph: Graph, record: Record, blames: Sequence[Blame]) -> Overlay:
    notes = dict(_summaries(graph, record))
    tables = [blame.operands for blame in blames if blame.operands is not None]
    tables += [_way(graph, record, blame) for blame in blames if blame.trail.paths]
    if record.makers and not blames:
        tables.append(_discarded(graph, record))
    reveal = _mark(notes, blames)
    answers = [blame.headline for blame in blames] or [_all_clear(graph, record)]
    breakpoints = list(reached(graph, record))
    for by_lane, callers in breakpoints:
        # A mark shows through folded nodes, but beside a NaN it would distract.
        notes.update((at, n if blames else n._replace(mark="alert")) for at, n in by_lane.items())
        reveal.append(next(iter(by_lane)))
        tables += [callers] if callers.rows else []
    answers += [f"{counted(len(breakpoints), 'breakpoint')} reached"] if breakpoints else []
    return Overlay(
        "values",
        "Values",
        "; ".join(answers),
        _METHOD,
        notes=notes,
        reveal=tuple(dict.fromkeys(reveal)),
        quiet=bool(blames) and graph.root.size > _SMALL,
        tables=tuple(tables),
    )


def _mark(notes: dict[str, Note], blames: Sequence[Blame]) -> list[str]:
    """Mark each cause and its way out, and return the places to open down to."""
    reveal: list[str] = []
    for blame in blames:
        paths, output, escape, mask = blame.trail
        for place in (*map(place_of, paths), f"out{output}"):
            notes[place] = notes[place]._replace(mark="path")
        is_input = path_of(blame.finding.place) is None
        reveal += map(place_of, paths[:1]) if is_input else [blame.finding.place]
        if mask is not None and escape is not None:
            place = place_of(mask)
            notes[place] = Note(notes[place].text, "masks it, but only going forward", "warning")
            reveal += [place, place_of(escape)]
    for blame in blames:
        finding = blame.finding
        operands = blame.operands.rows if blame.operands else ()
        lines = [finding.message, *(" ".join(row.cells) for row in operands)]
        lines += [notes[finding.place].text, finding.remedy]
        notes[finding.place] = Note("\n".join(lines), blame.badge, "alert")
    return reveal


def _all_clear(graph: Graph, record: Record) -> str:
    results = [record.tallies.get(((), index)) for index in graph.root.outputs]
    literals = {graph.root.values[index].literal for index in graph.root.outputs}
    if "nan" in literals or any(tally.nans for tally in results if tally):
        return "the result holds NaN that no operation made: the code returns a constant"
    if {"inf", "-inf"} & literals or any(tally.infs for tally in results if tally):
        return "no NaN; the only Inf in the result is one that the code asks for, such as a mask"
    discarded = "; some are made and discarded" if record.makers else ""
    return f"no NaN or Inf reaches the result{discarded}"


def _line(value: Value, tally: Tally) -> str:
    parts = (value.name, value.type.text, words.tally_text(tally, value.type.dtype))
    return " ".join(filter(None, parts))


def _note(values: Sequence[Value], tallies: Sequence[Tally], runs: int = 1) -> Note:
    lines = list(map(_line, values[:_MOST_RESULTS], tallies))
    lines += [f"and {len(values) - _MOST_RESULTS:,} more"] * (len(values) > _MOST_RESULTS)
    lines += [f"ran {runs:,} times"] if runs > 1 else [] if lines else ["ran once"]
    return Note("\n".join(lines), _badge(values, tallies))


def _badge(values: Sequence[Value], tallies: Sequence[Tally]) -> str:
    if len(values) == 1:
        return words.badge(tallies[0], values[0].type.dtype, values[0].type.size == 1)
    return words.faults(functools.reduce(Tally.plus, tallies, Tally(0, 0)))


def _summaries(graph: Graph, record: Record) -> Iterator[tuple[str, Note]]:
    tallies, root = record.tallies, graph.root
    last_uses = functools.cache(lambda body: _last_uses(graph.bodies[body]))
    sole_results = functools.cache(lambda body: _sole_results(graph.bodies[body], last_uses(body)))
    for side, indices in (("in", root.inputs), ("out", root.outputs)):
        for at, index in enumerate(indices):
            if ((), index) in tallies:
                yield f"{side}{at}", _note([root.values[index]], [tallies[(), index]])
    for (prefix, index), entered in tallies.items():
        if index != ENTERED:
            continue
        number = body_at(graph, prefix)
        body = graph.bodies[number]
        for at, op in enumerate(body.ops):
            results = [body.values[result] for result in op.results]
            note = _note(results, [tallies[prefix, result] for result in op.results], entered.runs)
            if course := _course(record, (*prefix, at), op):
                note = Note(f"{course}\n{note.text}", course)
            elif op.form == "call" and not note.badge:  # Under grad it also returns residuals.
                used = [r for r in op.results if r in last_uses(number)]
                if len(used) == 1:
                    badge = _badge([body.values[used[0]]], [tallies[prefix, used[0]]])
                    note = note._replace(badge=badge)
            yield place_of((*prefix, at)), note
        for group, result in sole_results(number):
            note = _note([body.values[result]], [tallies[prefix, result]], entered.runs)
            yield group_place(prefix, group), note


def _last_uses(body: Body) -> dict[int, int]:
    """The last operation to use each value, other than as a residual."""
    phases = {value: op.phase for op in body.ops for value in op.results}
    return {
        value: at
        for at, op in enumerate(body.ops)
        for value in op.operands
        if phases.get(value) != "forward" or op.phase not in ("backward", "recompute")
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


def _course(record: Record, path: Path, op: Op) -> str:
    """Which branches a cond took, or how many trips a while loop made. A scan's label has them."""
    if op.form == "while":
        trips = record.tallies[path, TRIPS]
        if trips.low == trips.high:
            return counted(int(trips.low), "trip") + " each time" * (trips.runs > 1)
        return f"{int(trips.low):,} to {int(trips.high):,} trips, {round(trips.total):,} in all"
    if op.form != "cond":
        return ""
    runs = {
        region.title.partition(" (")[0]: record.tallies[key].runs
        for which, region in enumerate(op.regions)
        if (key := ((*path, which), ENTERED)) in record.tallies
    }
    often = sum(runs.values()) > 1
    return "took " + ", ".join(title + f" ×{count:,}" * often for title, count in runs.items())


def _way(graph: Graph, record: Record, blame: Blame) -> Table:
    rows = []
    for path in blame.trail.paths[:_MOST_ROWS]:
        op, phase = ops_along(graph, path)[-1][2], phase_at(graph, path)
        holds = (words.faults(record.tallies[path[:-1], result]) for result in op.results)
        cells = (op.primitive, phase, source_of(graph, path), ", ".join(filter(None, holds)))
        rows.append(Row(cells, place_of(path)))
    if (more := len(blame.trail.paths) - _MOST_ROWS) > 0:
        rows.append(Row((f"and {more:,} more", "", "", "")))
    title = f"Its way to {graph.outputs[blame.trail.output].name}"
    return Table(title, ("operation", "pass", "source", "holds"), tuple(rows))


def _discarded(graph: Graph, record: Record) -> Table:
    rows = []
    for key, path in list(record.makers.items())[:_MOST_ROWS]:
        if path is None:
            at = graph.root.inputs.index(key[1])
            what, source, place = f"input {graph.inputs[at].name}", "", f"in{at}"
        else:
            what = ops_along(graph, path)[-1][2].primitive
            source, place = source_of(graph, path), place_of(path)
        rows.append(Row((what, source, words.faults(record.tallies[key])), place))
    return Table("Made, but discarded", ("operation", "source", "holds"), tuple(rows))
