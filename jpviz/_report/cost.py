"""The wording of the `flops` and `bytes` overlays."""

from collections.abc import Callable

from jpviz._analysis.cost import are_flops_partial, kernels, live_flops
from jpviz._analysis.liveness import liveness_of
from jpviz._analysis.per_device import per_device_of
from jpviz._analysis.totals import Total, Totals
from jpviz._format import counted, printable, quantity
from jpviz._ir import Graph, Note, Op, Overlay, Row, Table, primitives
from jpviz._ir.index import source_of
from jpviz._ir.places import place_of, shared_place
from jpviz._report.rollup import MOST_ROWS, Rollup

CONTROL_FLOW = (
    "A scan counts once for each step, a while loop for one iteration, and a cond as its costliest "
    "branch. Work that reaches no output is left out, since compilation drops it. Figures "
    "per device assume that a split dimension stays split from operand to result."
)
_DEAD = "Nothing uses its result, so compilation drops it and it is not counted."
_ASSUMPTIONS = {
    "per iteration": (
        "Counted for one iteration: their number is known only when it runs.",
        "each while loop counted for one iteration",
    ),
    "costliest branch": ("Counted as its costliest branch.", "each cond as its costliest branch"),
    "upper bound": (
        "An upper bound: the kernel may skip blocks, such as those that a mask hides.",
        "an upper bound for kernels that may skip blocks",
    ),
    "own estimate": ("From the kernel's own cost_estimate.", "with kernels' own estimates"),
}
"""By badge: the note on an operation, and the words in the summary."""


def cost_overlay(graph: Graph, blank: Overlay, cost: Callable[[Graph, bool], Totals]) -> Overlay:
    whole = cost(graph, False)
    each = cost(graph, True) if per_device_of(graph).devices > 1 else None
    rollup = Rollup.of_totals(graph, whole)
    badges = _badges(graph, whole, blank.unit)
    notes = _dead_notes(graph)
    for body, at in whole.counted_ops():
        share = each.ops[body].get(at, Total()).amount if each else 0
        lines = [_ASSUMPTIONS[badge][0] for badge in badges.get((body, at), ())]
        if not whole.ops[body][at].amount:
            lines.insert(0, "Its cost is not known, and is left out of every total.")
        if share:
            lines.append(f"{quantity(share, blank.unit)} on each device, each time it runs.")
        if lines:
            badge = next(iter(badges.get((body, at), ())), "")
            notes[shared_place(body, at)] = Note("\n".join(lines), badge)
    tables = [rollup.table("line", blank.unit), rollup.table("primitive", blank.unit)]
    tables.append(_unknown_table(graph, whole))
    return rollup.onto(blank)._replace(
        summary=_summary(graph, whole, each, blank.unit),
        notes=notes,
        tables=tuple(table for table in tables if table.rows),
    )


def assumptions(graph: Graph, totals: Totals, unit: str) -> list[str]:
    """What a total assumes or leaves out, as phrases."""
    used = {badge for badges in _badges(graph, totals, unit).values() for badge in badges}
    phrases = [words for badge, (_, words) in _ASSUMPTIONS.items() if badge in used]
    if unknown := totals.total.unknown:
        phrases.append(f"without {counted(unknown, 'operation')} of unknown cost")
    return phrases


def partial_flops_warning(graph: Graph) -> str:
    """What to tell someone who reads the total as a plain number; empty if it is whole."""
    if not are_flops_partial(graph):
        return ""
    totals = live_flops(graph, False)
    name, source = _unknown_table(graph, totals).rows[0].cells
    example = printable(f"{name} at {source}" if source else name)
    return (
        f"program.flops is only a lower bound: it leaves out "
        f"{counted(totals.total.unknown, 'operation')} of unknown cost, such as {example}. "
        "program.totals has the same figures, with no warning."
    )


def _summary(graph: Graph, whole: Totals, each: Totals | None, unit: str) -> str:
    figure = quantity(whole.total.amount, unit)
    used = {badge for badges in _badges(graph, whole, unit).values() for badge in badges}
    if whole.total.unknown and "upper bound" not in used:
        figure = f"at least {figure}" if whole.total.amount else "unknown"
    elif "upper bound" in used and "per iteration" not in used and not whole.total.unknown:
        figure = f"at most {figure}"
    if each is not None:
        figure += f" in all, {quantity(each.total.amount, unit)} per device"
    if unit == "B":
        figure += ", before fusion"
    return ", ".join([figure, *assumptions(graph, whole, unit)])


def _badges(graph: Graph, totals: Totals, unit: str) -> dict[tuple[int, int], list[str]]:
    found = {}
    for body, at in totals.counted_ops():
        op = graph.bodies[body].ops[at]
        if op.regions or op.primitive in primitives.CONTRACTIONS:
            caveats = () if unit == "B" else kernels.caveats(graph, op)
            applies = {
                "per iteration": op.form == "while" or "open loop" in caveats,
                "costliest branch": op.form == "cond",
                "upper bound": "skips" in caveats and "open loop" not in caveats,
                "own estimate": kernels.estimate(op, "bytes_accessed" if unit == "B" else "flops"),
            }
            found[body, at] = [badge for badge, holds in applies.items() if holds]
    return found


def _dead_notes(graph: Graph) -> dict[str, Note]:
    notes = {}
    for body, live in liveness_of(graph).ops.items():
        ops = graph.bodies[body].ops
        for at in sorted(set(range(len(ops))).difference(live)):
            notes[shared_place(body, at)] = Note(_DEAD, "not needed" if _is_dear(ops[at]) else "")
    return notes


def _is_dear(op: Op) -> bool:
    return bool(op.regions) or op.primitive in primitives.CONTRACTIONS


def _unknown_table(graph: Graph, totals: Totals) -> Table:
    rows = {}
    for body, at in totals.unknown_ops():
        path = liveness_of(graph).path(body, at)
        cells = (primitives.name_of(graph.bodies[body].ops[at]), source_of(graph, path))
        rows[cells] = Row(cells, place_of(path))
    return Table("Of unknown cost", ("Primitive", "Line"), tuple(rows.values())[:MOST_ROWS])
