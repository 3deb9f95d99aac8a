"""From a comparison to changes as people would list them: a whole added layer is one change."""

import itertools
from collections.abc import Container, Iterator
from typing import Literal, NamedTuple

from jpviz._analysis.diff.bodies import Comparison
from jpviz._analysis.diff.network import Network
from jpviz._analysis.diff.words import listed, op_name


class Change(NamedTuple):
    mark: Literal["added", "removed", "changed"]
    ops: list[int]
    """Of the old body if they were removed, else of the new."""
    marked: list[int]
    """The operations of the new body that carry its note; none if nothing near it survives."""
    what: str
    badge: str
    details: tuple[str, ...]
    size: int
    """How many operations it stands for, with calls unfolded."""
    retyped: bool = False
    """A type changed, which may merely follow from a change further up."""


class _Stretch(NamedTuple):
    """Unpaired operations that belong together."""

    ops: list[int]
    names: list[str]


def changes_in(found: Comparison) -> list[Change]:
    old, new, matching = found.old, found.new, found.matching
    changes = []
    for at, edits in found.edits.items():
        retyped = any(edit.retyped for edit in edits) and all(
            edit.aspect not in ("operation", "wiring") for edit in edits
        )
        details = tuple(f"{edit.aspect}: {edit.text}" for edit in edits)
        badge = next((e for e in edits if e.aspect == "operation" or e.retyped), edits[0]).text
        changes.append(Change("changed", [at], [at], op_name(new, at), badge, details, 1, retyped))
    added, removed = _stretches(new, matching.old_of), _stretches(old, matching.new_of)
    added_at = {at: stretch for stretch in added for at in stretch.ops}
    replaced: dict[int, list[str]] = {}
    """By its first operation, what an added stretch stands in place of."""
    for (ops, names), (survivor, side) in zip(removed, _survivors(found, removed)):
        what, marked = listed(names), [] if survivor is None else [matching.new_of[survivor]]
        beside = (added_at.get(at) for at, where in _neighbours(new, marked) if where != side)
        phase = old.body.ops[ops[0]].phase
        heir = next((s for s in beside if s and new.body.ops[s.ops[0]].phase == phase), None)
        if heir is not None and side != "near":
            replaced.setdefault(heir.ops[0], []).extend(names)
            marked, side = heir.ops, "in favour of"
        details = (f"removed {what} {side} this operation",) if marked else ()
        changes.append(
            Change("removed", ops, marked, what, f"removed {what}", details, _size(old, ops))
        )
    for ops, names in added:
        what, gone = listed(names), listed(replaced.get(ops[0], ()))
        badge = f"{what} replaces {gone}" if gone else f"added {what}"
        changes.append(Change("added", ops, ops, what, badge, (), _size(new, ops)))
    return sorted(changes, key=lambda change: (change.marked[:1], change.mark == "removed"))


def _size(net: Network, ops: list[int]) -> int:
    regions = (net.body.ops[at].regions for at in ops)
    return sum(max(1, sum(net.graph.bodies[r.body].size for r in inner)) for inner in regions)


def _stretches(net: Network, paired: Container[int]) -> list[_Stretch]:
    """Runs in one surviving group that are joined by data, a lost group or a source line."""
    body = net.body
    kept = [0, *itertools.accumulate(at in paired for at in range(len(body.ops)))]
    lost: list[int | None] = []
    """For each group, the outermost one around it, or itself, of which nothing is paired."""
    for number, group in enumerate(body.groups):
        above = None if group.parent is None else lost[group.parent]
        is_lost = kept[group.start] == kept[group.stop]
        lost.append(above if above is not None else number if is_lost else None)
    stretches: list[_Stretch] = []
    last_setting: object = None
    last_origin: object = None
    for at, op in enumerate(body.ops):
        if at in paired:
            last_setting = None
            continue
        home = net.homes[at]
        unit = None if home is None else lost[home]
        setting = (home if unit is None else body.groups[unit].parent, op.phase)
        origin = op.frame if unit is None else body.groups[unit].frame
        feeders = (op for op in map(net.op_of, net.ups[at]) if op is not None)
        joins = setting == last_setting and (
            origin == last_origin or max(feeders, default=-1) >= stretches[-1].ops[0]
        )
        if not joins:
            stretches.append(_Stretch([], []))
        stretches[-1].ops.append(at)
        name = "lambda" if unit is None else body.groups[unit].name
        stretches[-1].names.append(op_name(net, at) if name == "lambda" else name)
        last_setting, last_origin = setting, origin
    return stretches


def _survivors(found: Comparison, removed: list[_Stretch]) -> list[tuple[int | None, str]]:
    """For each stretch, the nearest operation that is still there, and where the stretch was."""
    old, paired = found.old, found.matching.new_of
    stretch_of = {at: number for number, stretch in enumerate(removed) for at in stretch.ops}
    near = [list(_neighbours(old, stretch.ops)) for stretch in removed]
    chosen: dict[int, tuple[int | None, str]] = {}
    for number, stretch in enumerate(removed):
        around = set(old.groups_around(stretch.ops[0]))
        if survivors := [pair for pair in near[number] if pair[0] in paired]:
            chosen[number] = max(
                survivors, key=lambda pair: len(around.intersection(old.groups_around(pair[0])))
            )
    reached = list(chosen)
    for number in reached:
        for at, _ in near[number]:
            if at in stretch_of and stretch_of[at] not in chosen:
                chosen[stretch_of[at]] = chosen[number][0], "near"
                reached.append(stretch_of[at])
    return [
        chosen.get(number) or (_beside(stretch.ops, paired), "near")
        for number, stretch in enumerate(removed)
    ]


def _neighbours(net: Network, ops: list[int]) -> Iterator[tuple[int, str]]:
    """Those that use it come first."""
    for at in reversed(ops):
        for node in net.results.get(at, [at]):
            yield from ((down, "before") for down in net.downs[node] if net.kinds[down] == "op")
    for at in ops:
        yield from ((op, "after") for op in map(net.op_of, net.ups[at]) if op is not None)


def _beside(ops: list[int], paired: Container[int]) -> int | None:
    return ops[0] - 1 if ops[0] - 1 in paired else None
