"""The diff of two whole programs, as an overlay on the second."""

from collections.abc import Sequence
from typing import Literal

from jpviz._analysis.cost import total_flops
from jpviz._analysis.diff.arguments import (
    argument_differences,
    is_one_function,
    no_recompile,
    why_it_recompiles,
)
from jpviz._analysis.diff.bodies import Question, compare
from jpviz._analysis.diff.leaves import (
    Difference,
    inputs_of,
    leaf_differences,
    outputs_of,
    paired_leaves,
)
from jpviz._analysis.diff.report import Report
from jpviz._analysis.diff.words import listed
from jpviz._analysis.memory import peak_bytes
from jpviz._format import counted, quantity
from jpviz._ir import Graph, Note, Overlay, Param, Path, Row, Table

_JIT = ("jit", "pjit")
_METHOD = (
    "Operations are paired along the flow of data. Names, source lines and the order of "
    "independent operations are not changes, and the contents of arrays are not compared."
)


def compared(before: Graph, after: Graph) -> Graph:
    """`after`, with an overlay named `diff` in place of any that it had."""
    (old, old_path), (new, new_path) = _entry(before, after), _entry(after, before)
    inputs = inputs_of(before), inputs_of(after)
    outputs = outputs_of(before), outputs_of(after)
    question = Question(old, new, paired_leaves(*inputs), paired_leaves(*outputs))
    comparisons = compare(before, after, question)
    whole = comparisons[-1]
    report = Report(before, after, comparisons, old_path, new_path)
    returned = [
        (Difference(after.outputs[at].name, edit.aspect, edit.text, f"out{at}"), edit.text)
        for at, edit in whole.output_edits.items()
    ]
    returned += leaf_differences(*outputs, whole.outputs, "out")
    for (name, aspect, text, place), badge in (
        *leaf_differences(*inputs, whole.inputs, "in"),
        *returned,
    ):
        mark: Literal["added", "changed"] = "added" if aspect == "added" else "changed"
        report.add_note(place, Note(f"{mark} {name}: {text}", badge, mark))

    given = argument_differences(before, after)
    work = _operation_words(report) or [f"{counted(len(returned), 'result')} changed"] * bool(
        returned
    )
    if old_path != new_path:
        work.append("now under jit" if new_path else "no longer under jit")
    totals = [
        ("FLOPs", total_flops(before), total_flops(after), ""),
        ("peak memory", peak_bytes(before), peak_bytes(after), "B"),
    ]
    words = [
        *_verdict(before, after, given, work),
        *(f"{name} {_growth(a, b, unit)}" for name, a, b, unit in totals if a != b),
    ]
    figures = (
        Row((name, quantity(a, u), quantity(b, u), _share(a, b))) for name, a, b, u in totals
    )
    tables = (
        _table("Arguments", given),
        report.table(),
        _table("Results", [difference for difference, _ in returned]),
        Table("Totals", ("Figure", "Before", "After", "Change"), tuple(figures)),
    )
    overlay = Overlay(
        "diff",
        "Diff",
        "; ".join(words),
        _METHOD,
        notes=report.notes(),
        reveal=report.reveal(),
        quiet=True,
        tables=tuple(table for table in tables if table.rows),
    )
    return after._replace(overlays=(*(o for o in after.overlays if o.name != "diff"), overlay))


def _verdict(before: Graph, after: Graph, given: list[Difference], work: list[str]) -> list[str]:
    """With equal arguments and different work, it cannot be one function, whatever its name."""
    if is_one_function(before, after) and given:
        return [why_it_recompiles(given), *(work or ["no operation changed"])]
    if work:
        return work
    if given:
        return [
            f"no operation changed, but the arguments differ in {listed(d.name for d in given)}"
        ]
    return ["no change", *[no_recompile(after)] * is_one_function(before, after)]


def _entry(graph: Graph, other: Graph) -> tuple[int, Path]:
    """The body to begin at, and its path. Against a plain `f`, that is the inside of `jit(f)`."""
    name = _jitted_whole(graph)
    if name is None or _jitted_whole(other) is not None:
        return len(graph.bodies) - 1, ()
    if any(op.primitive in _JIT and op.param("name") == name for op in other.root.ops):
        return len(graph.bodies) - 1, ()
    return graph.root.ops[0].regions[0].body, (0, 0)


def _jitted_whole(graph: Graph) -> Param:
    """The name of the jitted function that is the whole program, if there is one."""
    root = graph.root
    if len(root.ops) != 1 or root.ops[0].primitive not in _JIT or root.ops[0].form != "call":
        return None
    (op,) = root.ops
    is_whole = (op.operands, op.results) == (root.inputs, root.outputs)
    is_users = graph.bodies[op.regions[0].body].origin != "jax"
    return op.param("name") if is_whole and is_users else None


def _operation_words(report: Report) -> list[str]:
    counts = [(report.counts[mark], mark) for mark in ("added", "removed", "changed")]
    counts = [(count, mark) for count, mark in counts if count]
    words = [
        f"{f'{count:,}' if at else counted(count, 'operation')} {mark}"
        for at, (count, mark) in enumerate(counts)
    ]
    return [", ".join(words)] if words else []


def _growth(old: int, new: int, unit: str) -> str:
    return f"{quantity(old, unit)} → {quantity(new, unit)}" + f" ({_share(old, new)})" * bool(old)


def _share(old: int, new: int) -> str:
    if old == new or not old:
        return "none" if old == new else "new"
    percent = 100 * abs(new - old) / old
    digits = (
        f"{percent:,.0f}" if percent >= 10 else f"{percent:.2g}" if percent >= 0.01 else "<0.01"
    )
    return f"{'+' if new > old else '−'}{digits}%"


def _table(title: str, differences: Sequence[Difference]) -> Table:
    rows = (Row(difference[:3], difference.place) for difference in differences)
    return Table(title, ("Name", "Change", "Detail"), tuple(rows))
