"""A diff of two bodies as a list of changes, in which a whole added layer is one change."""

import itertools
from collections.abc import Container, Iterator
from typing import Literal, NamedTuple, TypeAlias

from jpviz._analysis.diff.bodies import BodyDiff
from jpviz._analysis.diff.dataflow import Dataflow
from jpviz._analysis.diff.edits import REWIRED
from jpviz._analysis.diff.names import is_lambda, op_name
from jpviz._ir.comparison import Change

Side: TypeAlias = Literal["before", "after", "near", "replaced"]


class BodyChange(NamedTuple):
    """A change that is not yet placed in the whole program."""

    change: Change
    old_ops: list[int]
    new_ops: list[int]
    marked: list[int]
    """The operations of the new body that show it; none if nothing near it survives."""


class _Stretch(NamedTuple):
    """Unpaired operations that belong together."""

    ops: list[int]
    names: list[str]


def changes_in(diff: BodyDiff) -> list[BodyChange]:
    changes = [*_edited(diff), *_added_and_removed(diff)]
    return sorted(changes, key=lambda one: (one.marked[:1], one.change.mark == "removed"))


def _edited(diff: BodyDiff) -> Iterator[BodyChange]:
    for at, edits in diff.edits.items():
        is_retyped = any(edit.types for edit in edits) and not any(
            edit.aspect in ("operation", "constant") or edit.aspect in REWIRED for edit in edits
        )
        change = Change("changed", (op_name(diff.new, at),), 1, tuple(edits), is_retyped)
        yield BodyChange(change, [diff.matching.old_of[at]], [at], [at])


def _added_and_removed(diff: BodyDiff) -> Iterator[BodyChange]:
    old, new, matching = diff.old, diff.new, diff.matching
    added, removed = _stretches(new, matching.old_of), _stretches(old, matching.new_of)
    added_at = {at: stretch for stretch in added for at in stretch.ops}
    # By its first operation, what an added stretch stands in place of.
    replaced: dict[int, list[str]] = {}
    for (ops, names), (survivor, side) in zip(removed, _survivors(diff, removed)):
        marked = [] if survivor is None else [matching.new_of[survivor]]
        beside = (added_at.get(at) for at, where in _neighbours(new, marked) if where != side)
        phase = old.body.ops[ops[0]].phase
        substitute = next((s for s in beside if s and new.body.ops[s.ops[0]].phase == phase), None)
        if substitute is not None and side != "near":
            replaced.setdefault(substitute.ops[0], []).extend(names)
            marked, side = substitute.ops, "replaced"
        change = Change("removed", _distinct(names), _size(old, ops), side=side if marked else "")
        yield BodyChange(change, ops, [], marked)
    for ops, names in added:
        replaces = _distinct(replaced.get(ops[0], []))
        change = Change("added", _distinct(names), _size(new, ops), replaces=replaces)
        yield BodyChange(change, [], ops, ops)


def _distinct(names: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _size(flow: Dataflow, ops: list[int]) -> int:
    regions = (flow.body.ops[at].regions for at in ops)
    return sum(max(1, sum(flow.graph.bodies[r.body].size for r in inner)) for inner in regions)


def _stretches(flow: Dataflow, paired: Container[int]) -> list[_Stretch]:
    """Split the unpaired operations into runs that share data, a group or a source line."""
    body = flow.body
    kept = [0, *itertools.accumulate(at in paired for at in range(len(body.ops)))]
    # For each group, the outermost one around it, or itself, of which nothing is paired.
    lost: list[int | None] = []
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
        home = flow.group_of(at)
        unit = None if home is None else lost[home]
        setting = (home if unit is None else body.groups[unit].parent, op.phase)
        origin = op.frame if unit is None else body.groups[unit].frame
        feeders = (op for op in map(flow.op_of, flow.predecessors[at]) if op is not None)
        joins = setting == last_setting and (
            origin == last_origin or max(feeders, default=-1) >= stretches[-1].ops[0]
        )
        if not joins:
            stretches.append(_Stretch([], []))
        stretches[-1].ops.append(at)
        name = "lambda" if unit is None else body.groups[unit].name
        stretches[-1].names.append(op_name(flow, at) if is_lambda(name) else name)
        last_setting, last_origin = setting, origin
    return stretches


def _survivors(diff: BodyDiff, removed: list[_Stretch]) -> list[tuple[int | None, Side]]:
    """For each stretch, the nearest operation that is still there, and where the stretch was."""
    old, paired = diff.old, diff.matching.new_of
    stretch_of = {at: number for number, stretch in enumerate(removed) for at in stretch.ops}
    near = [list(_neighbours(old, stretch.ops)) for stretch in removed]
    chosen: dict[int, tuple[int | None, Side]] = {}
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


def _neighbours(flow: Dataflow, ops: list[int]) -> Iterator[tuple[int, Side]]:
    """The users, then the producers, of `ops`, each with the side of it that `ops` are on."""
    for at in reversed(ops):
        for node in flow.results.get(at, [at]):
            yield from (
                (user, "before") for user in flow.successors[node] if flow.kinds[user] == "op"
            )
    for at in ops:
        yield from (
            (op, "after") for op in map(flow.op_of, flow.predecessors[at]) if op is not None
        )


def _beside(ops: list[int], paired: Container[int]) -> int | None:
    return ops[0] - 1 if ops[0] - 1 in paired else None
