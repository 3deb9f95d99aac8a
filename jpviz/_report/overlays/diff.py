"""What was added, removed and changed since an earlier program."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from jpviz._analysis.diff.names import is_lambda
from jpviz._format import counted
from jpviz._ir import Graph, Note, Overlay, Row, Table, path_of
from jpviz._ir.comparison import Change, Comparison, Difference
from jpviz._report.diff_summary import summary, totals_table
from jpviz._report.differences import and_more, detail, listed, title

_METHOD = (
    "Operations are paired along the flow of data. Names, source lines and the order of "
    "independent operations are not changes. Constants are compared by value, arguments by type."
)
_MOST_ROWS = 500
_MOST_REVEALED = 24
_MOST_DETAILS = 8


def overlay(graph: Graph) -> Overlay | None:
    comparison = graph.comparison
    if comparison is None:
        return None
    divergence = comparison.divergence
    parted = [divergence.place] if divergence and path_of(divergence.place) else []
    arguments = [d for d in comparison.cache_key if d.name and d.aspect != "function"]
    tables = (
        _differences_table("Arguments", arguments),
        _source_table(comparison.changes),
        _operations_table(comparison.changes, graph.name),
        _differences_table("Results", comparison.outputs),
        totals_table(comparison),
    )
    return Overlay(
        "diff",
        "Diff",
        summary(graph, comparison),
        _METHOD,
        notes=_notes(comparison),
        reveal=tuple(dict.fromkeys([*parted, *_revealed(comparison.changes)])),
        quiet=True,
        tables=tuple(table for table in tables if table.rows),
    )


def _notes(comparison: Comparison) -> dict[str, Note]:
    """What happened to an operation itself comes before what was removed near it."""
    by_place: dict[str, dict[Note, None]] = defaultdict(dict)
    for change in sorted(comparison.changes, key=lambda change: change.mark == "removed"):
        note = _change_note(change)
        for place in change.places:
            by_place[place][note] = None
    for difference in (*comparison.inputs, *comparison.outputs):
        if difference.place:
            by_place[difference.place][_leaf_note(difference)] = None
    return {
        place: first._replace(text="\n".join(n.text for n in [first, *others][:_MOST_DETAILS]))
        for place, (first, *others) in by_place.items()
    }


def _change_note(change: Change) -> Note:
    what = listed(change.names)
    badge = text = f"{change.mark} {what}"
    if change.differences:
        text = "\n".join(_details(change)[:_MOST_DETAILS])
        foremost = (d for d in change.differences if d.aspect == "operation" or d.types)
        badge = detail(next(foremost, change.differences[0]))
    elif change.replaces:
        badge = f"{what} replaces {listed(change.replaces)}"
    elif change.mark == "removed":
        side = "in favour of" if change.side == "replaced" else change.side
        text += f" {side} this operation" if side else ""
        text += f", from {change.source}" if change.source else ""
    return Note("\n".join([text, *_lines(change)]), badge, change.mark)


def _leaf_note(difference: Difference) -> Note:
    """Its badge must also make sense on a folded bundle of leaves."""
    if difference.aspect == "added":
        badge = f"added {difference.key.lstrip('.')}".strip()
        return Note(f"added {difference.name}: {detail(difference)}", badge, "added")
    return Note(f"changed {difference.name}: {detail(difference)}", detail(difference), "changed")


def _details(change: Change) -> list[str]:
    return [f"{title(difference)}: {detail(difference)}" for difference in change.differences]


def _lines(change: Change) -> list[str]:
    return [f"- {old}" for old in change.old_lines] + [f"+ {new}" for new in change.new_lines]


def _revealed(changes: Sequence[Change]) -> tuple[str, ...]:
    """Where the changes begin. What follows from them stays folded, and marked: new types further
    down, and the gradients and updates of a change in the forward pass."""
    changes = [change for change in changes if change.place[:1].isdigit()]
    first_retyped = next((change for change in changes if change.is_retyped), None)
    changes = [change for change in changes if change is first_retyped or not change.is_retyped]
    if forward := [change for change in changes if change.phase == "forward"]:
        changes = forward + [c for c in changes if c.mark == "changed" and not c.phase]
    return tuple(dict.fromkeys(change.place for change in changes))[:_MOST_REVEALED]


def _source_table(changes: Sequence[Change]) -> Table:
    """Each old and new line once, however many operations it touches."""
    edited = [change for change in changes if change.old_lines or change.new_lines]
    rows: dict[str, Row] = {}
    for place, together in itertools.groupby(edited, lambda change: change.place):
        for change in sorted(together, key=lambda change: change.mark != "removed"):
            for line in _lines(change):
                rows.setdefault(line, Row((change.source, line), place))
    return _cut(Table("Edited lines", ("Source", "Line"), tuple(rows.values())))


def _operations_table(changes: Sequence[Change], function: str) -> Table:
    """Equal changes share a row. New types come last, one row for each line and group."""
    alike: dict[object, list[Change]] = defaultdict(list)
    for change in sorted(changes, key=lambda change: change.is_retyped):
        what = None if change.is_retyped else (change.mark, change.names, change.differences)
        alike[what, _where(change, function), change.source].append(change)
    rows = [_row(members, function) for members in alike.values()]
    return _cut(Table("Operations", ("Change", "What", "Detail", "In", "Source"), tuple(rows)))


def _row(changes: Sequence[Change], function: str) -> Row:
    first = changes[0]
    how = "; ".join(_details(first)[:3]) or counted(first.operations, "operation")
    what = listed(name for change in changes for name in change.names)
    cells = (first.mark, what, and_more(how, len(changes)), _where(first, function), first.source)
    return Row(cells, first.place)


def _where(change: Change, function: str) -> str:
    path = "/".join(name for name in change.groups if name != function and not is_lambda(name))
    return path if change.phase in ("", "forward") else f"{path} ({change.phase})".strip()


def _differences_table(name: str, differences: Sequence[Difference]) -> Table:
    rows = (Row((d.name, title(d), detail(d)), d.place) for d in differences)
    return _cut(Table(name, ("Name", "Change", "Detail"), tuple(rows)))


def _cut(table: Table) -> Table:
    if len(table.rows) <= _MOST_ROWS:
        return table
    heading = f"{table.title} (the first {_MOST_ROWS} of {len(table.rows):,})"
    return table._replace(title=heading, rows=table.rows[:_MOST_ROWS])
