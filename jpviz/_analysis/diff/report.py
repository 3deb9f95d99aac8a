"""Placing the changes in the new program: notes, table rows and what to reveal."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from jpviz._analysis.diff.bodies import Comparison
from jpviz._analysis.diff.changes import Change, changes_in
from jpviz._analysis.diff.words import listed, op_name
from jpviz._format import counted
from jpviz._ir import Graph, Note, Path, Row, Table, ops_along, place_of, shared_place, source_of

_MOST_SITES = 256
_MOST_ROWS = 500
_MOST_REVEALED = 24
_MOST_LINES = 8


class _Site(NamedTuple):
    """Where two compared bodies are called."""

    old: Path
    new: Path
    where: tuple[str, ...] = ()


class _Entry(NamedTuple):
    change: Change
    found: Comparison
    site: _Site
    place: str


class Report:
    def __init__(
        self, before: Graph, after: Graph, comparisons: Sequence[Comparison], old: Path, new: Path
    ) -> None:
        """`old` and `new` lead to the bodies of the last comparison."""
        self._before, self._after = before, after
        self._notes: dict[str, list[Note]] = defaultdict(list)
        self._entries: list[_Entry] = []
        self.counts: Counter[str] = Counter()
        """Operations by mark, with calls unfolded."""
        sites: dict[Comparison, list[_Site]] = defaultdict(list)
        sites[comparisons[-1]].append(_Site(old, new))
        calls = Counter({comparisons[-1]: 1})
        all_calls = _calls_of_bodies(after)
        for found in reversed(comparisons):
            for old_op, new_op, region, inner in found.inside:
                calls[inner] += calls[found]
                for site in sites[found][: _MOST_SITES - len(sites[inner])]:
                    where = (
                        *site.where,
                        *_group_names(found, "", new_op),
                        op_name(found.new, new_op),
                    )
                    sites[inner].append(
                        _Site((*site.old, old_op, region), (*site.new, new_op, region), where)
                    )
            everywhere = 1 < calls[found] == all_calls[found.question.new]
            for change in changes_in(found):
                self.counts[change.mark] += change.size * calls[found]
                self._place(change, found, sites[found], everywhere)
        self._entries.sort(key=lambda entry: (*entry.site.new, *entry.change.marked[:1]))

    def _place(
        self, change: Change, found: Comparison, sites: list[_Site], everywhere: bool
    ) -> None:
        if not change.marked:  # The call that held it stands in, or else the program's border.
            border = "out0" if self._after.outputs else "in0" if self._after.inputs else ""
            places = [place_of(site.new[:-1]) or border for site in sites]
        elif everywhere:
            places = [shared_place(found.question.new, at) for at in change.marked]
        else:
            places = [place_of((*site.new, at)) for site in sites for at in change.marked]
        first = place_of((*sites[0].new, change.marked[0])) if change.marked else places[0]
        entry = _Entry(change, found, sites[0], first)
        self._entries.append(entry)
        text = "\n".join(change.details[:_MOST_LINES]) or f"{change.mark} {change.what}"
        if change.mark == "removed" and (source := self._source(entry)):
            text += f", from {source}"
        for place in places:
            self.add_note(place, Note(text, change.badge, change.mark))

    def add_note(self, place: str, note: Note) -> None:
        if place:
            self._notes[place].append(note)

    def notes(self) -> dict[str, Note]:
        """What happened to an operation itself comes before what was removed near it."""
        merged = {}
        for place, notes in self._notes.items():
            notes = sorted(dict.fromkeys(notes), key=lambda note: note.mark == "removed")
            text = "\n".join(note.text for note in notes[:_MOST_LINES])
            merged[place] = notes[0]._replace(text=text)
        return merged

    def reveal(self) -> tuple[str, ...]:
        """Where the changes begin. What follows from them stays folded, and marked: new types
        further down, and the gradients and updates of a change in the forward pass."""
        entries = [entry for entry in self._entries if entry.place[:1].isdigit()]
        first_retyped = next((entry for entry in entries if entry.change.retyped), None)
        entries = [e for e in entries if e is first_retyped or not e.change.retyped]
        if forward := [entry for entry in entries if self._phase(entry) == "forward"]:
            edited = (entry for entry in entries if entry.change.mark == "changed")
            entries = forward + [entry for entry in edited if not self._phase(entry)]
        return tuple(dict.fromkeys(entry.place for entry in entries))[:_MOST_REVEALED]

    def table(self) -> Table:
        """New types come last, one row for each line and group, since most merely follow."""
        rows = [self._row(entry) for entry in self._entries if not entry.change.retyped]
        retyped: dict[tuple[str, ...], list[Row]] = defaultdict(list)
        for row in (self._row(entry) for entry in self._entries if entry.change.retyped):
            retyped[row.cells[3:]].append(row)
        rows += map(_merged, retyped.values())
        cut = f" (the first {_MOST_ROWS} of {len(rows):,})" * (len(rows) > _MOST_ROWS)
        columns = ("Change", "What", "Detail", "In", "Source")
        return Table(f"Operations{cut}", columns, tuple(rows[:_MOST_ROWS]))

    def _row(self, entry: _Entry) -> Row:
        change = entry.change
        is_edit = change.mark == "changed"
        detail = "; ".join(change.details[:3]) if is_edit else counted(change.size, "operation")
        names = [*entry.site.where, *_group_names(entry.found, change.mark, *change.ops)]
        phase = self._phase(entry)
        where = "/".join(name for name in names if name not in ("lambda", self._after.name))
        where += f" ({phase})" * (phase not in ("", "forward"))
        return Row(
            (change.mark, change.what, detail, where.strip(), self._source(entry)), entry.place
        )

    def _origin(self, entry: _Entry) -> tuple[Graph, Path]:
        if entry.change.mark == "removed":
            return self._before, (*entry.site.old, entry.change.ops[0])
        return self._after, (*entry.site.new, entry.change.ops[0])

    def _source(self, entry: _Entry) -> str:
        return source_of(*self._origin(entry))

    def _phase(self, entry: _Entry) -> str:
        steps = reversed(ops_along(*self._origin(entry)))
        return next((op.phase for _, _, op in steps if op.phase), "")


def _merged(rows: list[Row]) -> Row:
    mark, _, detail, *where = rows[0].cells
    more = f" (and {len(rows) - 1:,} more)" * (len(rows) > 1)
    return Row((mark, listed(row.cells[1] for row in rows), detail + more, *where), rows[0].place)


def _group_names(found: Comparison, mark: str, *ops: int) -> list[str]:
    """The groups around some operations, less any that consists of just those."""
    net = found.old if mark == "removed" else found.new
    groups = (net.body.groups[number] for number in net.groups_around(ops[0]))
    is_whole = mark in ("added", "removed")
    return [
        g.name for g in groups if not (is_whole and ops[0] <= g.start and g.stop <= ops[-1] + 1)
    ]


def _calls_of_bodies(graph: Graph) -> list[int]:
    calls = [0] * (len(graph.bodies) - 1) + [1]
    for index in reversed(range(len(graph.bodies))):
        for op in graph.bodies[index].ops:
            for region in op.regions:
                calls[region.body] += calls[index]
    return calls
