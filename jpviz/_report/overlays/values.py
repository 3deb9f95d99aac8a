"""What a run saw: each value's range, the path of a NaN, and the carries of loops."""

import math
from collections.abc import Iterator, Sequence

from jpviz._analysis.values.blame import Blame, unfinished_solve
from jpviz._analysis.values.growth import Carried, blow_ups, carries_of
from jpviz._analysis.values.indices import out_of_bounds
from jpviz._analysis.values.paths import key_of
from jpviz._format import counted
from jpviz._ir import Graph, Note, Overlay, Path, Row, Table, path_of, place_of, source_of
from jpviz._ir.index import index_of
from jpviz._ir.overlay import Axis, Curve, Plot, Point
from jpviz._ir.run import Run
from jpviz._ir.sites import op_at, summary_at, value_at
from jpviz._report.findings import error
from jpviz._report.values import words
from jpviz._report.values.breakpoints import reached
from jpviz._report.values.faults import Explanation, explanations_of
from jpviz._report.values.notes import notes_of

_METHOD = (
    "Run once, one operation at a time; very long loops and per-device bodies are compiled. "
    "Figures cover every time that a value was made. XLA's fused code can round differently."
)
_MOST_ROWS = 50
_MOST_CURVES = 6
_MOST_TOLD = 2
_SMALL = 60
"""A program of more operations shows the cause of a NaN with everything else folded."""


def overlay(graph: Graph) -> Overlay | None:
    if graph.run is None:
        return None
    notes, explanations = dict(notes_of(graph)), explanations_of(graph)
    blames = [one.blame for one in explanations]
    tables = [_operands(graph, blame, blame.operation) for blame in blames if blame.operation]
    tables += [_way(graph, blame) for blame in blames if blame.path.steps]
    if graph.run.births and not blames:
        tables.append(_discarded(graph, graph.run))
    reveal = _mark(graph, notes, explanations)
    if graph.call is not None and (failure := graph.call.failure) is not None and failure.place:
        (finding,) = error.find(graph)
        notes[failure.place] = Note(finding.message, finding.badge, "alert")
        reveal.insert(0, failure.place)
    indices, growing = out_of_bounds(graph)[:_MOST_TOLD], blow_ups(graph)[:_MOST_TOLD]
    reveal += [place_of(one.path) for one in indices]
    reveal += [place_of(one.carry.update) for one in growing]
    answers = [f"index {one.value} out of bounds{words.at(graph, one.path)}" for one in indices]
    answers += [f"a carry blows up{words.at(graph, one.carry.update)}" for one in growing]
    answers += [one.headline for one in explanations] or [_without_blame(graph, graph.run)]
    breakpoints = list(reached(graph))
    for by_lane, callers in breakpoints:
        notes.update(by_lane)
        reveal.append(first := next(iter(by_lane)))
        if not blames:  # A mark shows through folded nodes, but beside a NaN it would distract.
            notes[first] = notes[first]._replace(mark="alert")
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
        plots=tuple(_plots(graph)),
    )


def _mark(graph: Graph, notes: dict[str, Note], explanations: Sequence[Explanation]) -> list[str]:
    """Mark each cause and its path to the result, and return the places to open down to."""
    reveal: list[str] = []
    blank = Note("")
    for blame, finding, _ in explanations:
        steps, output, escape, mask = blame.path
        for place in (*map(place_of, steps), f"out{output}"):
            notes[place] = notes.get(place, blank)._replace(mark="path")
        reveal += [finding.place] if blame.operation else map(place_of, steps[:1])
        if mask is not None and escape is not None:
            text = notes.get(place_of(mask), blank).text
            notes[place_of(mask)] = Note(text, "masks it, but only going forward", "warning")
            reveal += [place_of(mask), place_of(escape)]
    for blame, finding, _ in explanations:
        operands = _operands(graph, blame, blame.operation).rows if blame.operation else ()
        lines = [finding.message, *(" ".join(row.cells) for row in operands)]
        lines += [notes.get(finding.place, blank).text, finding.remedy]
        notes[finding.place] = Note("\n".join(filter(None, lines)), finding.badge, "alert")
    return reveal


def _without_blame(graph: Graph, run: Run) -> str:
    if graph.call is not None and (failure := graph.call.failure) is not None:
        return f"failed at {failure.source}" if failure.source else "failed"
    if run.failed_solves:
        failed = f"the solve{words.at(graph, path_of(run.failed_solves[0].place))} failed"
        return f"{failed}, and left Inf in the result" if unfinished_solve(graph) else failed
    results = [summary_at(graph, ((), index)) for index in graph.root.outputs]
    literals = {graph.root.values[index].literal for index in graph.root.outputs}
    if "nan" in literals or any(summary.nans for summary in results):
        return "the result holds NaN that no operation made: the code returns a constant"
    if {"inf", "-inf"} & literals or any(summary.infs for summary in results):
        return "no NaN; the only Inf in the result is one that the code asks for, such as a mask"
    discarded = "; some are made and discarded" if run.births else ""
    return f"no NaN or Inf reaches the result{discarded}"


def _operands(graph: Graph, blame: Blame, path: Path) -> Table:
    op, rows = op_at(graph, path), []
    for slot, (index, summary) in enumerate(zip(op.operands, blame.operands)):
        value = value_at(graph, (path[:-1], index))
        text = f"= {value.literal}" if value.literal else words.in_full(summary, value.type.dtype)
        rows.append(Row((value.name or f"#{slot + 1}", value.type.text, text), place_of(path)))
    when = "" if blame.fault.birth.operands else ", over the whole run"
    return Table(f"Operands of {op.primitive}{when}", ("operand", "type", "values"), tuple(rows))


def _way(graph: Graph, blame: Blame) -> Table:
    rows = []
    for path in blame.path.steps[:_MOST_ROWS]:
        op, phase = op_at(graph, path), index_of(graph).phase(path)
        holds = (words.faults(summary_at(graph, (path[:-1], result))) for result in op.results)
        cells = (op.primitive, phase, source_of(graph, path), ", ".join(filter(None, holds)))
        rows.append(Row(cells, place_of(path)))
    if (more := len(blame.path.steps) - _MOST_ROWS) > 0:
        rows.append(Row((f"and {more:,} more", "", "", "")))
    title = f"Its way to {graph.outputs[blame.path.output].name}"
    return Table(title, ("operation", "pass", "source", "holds"), tuple(rows))


def _discarded(graph: Graph, run: Run) -> Table:
    rows = []
    for birth in run.births[:_MOST_ROWS]:
        key = key_of(birth)
        if path := path_of(birth.place):
            what, source = op_at(graph, path).primitive, source_of(graph, path)
        else:
            what, source = f"input {graph.inputs[graph.root.inputs.index(key[1])].name}", ""
        rows.append(Row((what, source, words.faults(summary_at(graph, key))), birth.place))
    return Table("Made, but discarded", ("operation", "source", "holds"), tuple(rows))


def _plots(graph: Graph) -> Iterator[Plot]:
    """A plot for each loop: first those that blow up, then those with named carries."""
    loops: dict[Path, list[Carried]] = {found.loop: [] for found in blow_ups(graph)}
    for carried in sorted(carries_of(graph), key=lambda carried: not carried.name):
        loops.setdefault(carried.loop, []).append(carried)
    for loop, carries in loops.items():
        curves = [_curve(carried) for carried in carries if len(carried.record.sizes) > 2]
        sizes = [point.y for curve in curves for point in curve.points if 0 < point.y < math.inf]
        if sizes:
            phase = "backward " if index_of(graph).phase(loop) == "backward" else ""
            title = f"Carries of the {phase}{op_at(graph, loop).form}{words.at(graph, loop)}"
            size = Axis("largest magnitude", log=max(sizes) > 100 * min(sizes))
            yield Plot(title, Axis("iteration"), size, tuple(curves[:_MOST_CURVES]))


def _curve(carried: Carried) -> Curve:
    place = place_of(carried.update)
    points = tuple(Point(trip, size, place=place) for trip, size in carried.record.sizes)
    return Curve(carried.name or f"carry {carried.record.position}", points)
