"""Comparing two bodies and those inside them: each pair once, and without recursion."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from jpviz._analysis.diff.align import align
from jpviz._analysis.diff.dataflow import Dataflow
from jpviz._analysis.diff.edits import EditReader, is_same_work
from jpviz._analysis.diff.matching import Matching, Pair
from jpviz._analysis.recursion import solved
from jpviz._ir import Graph, Port, Region
from jpviz._ir.comparison import Difference
from jpviz._ir.fingerprints import Fingerprints, Numbers

_MOST_SWAPPED = 8
"""With more operands and results out of place than this, a call's pytrees have shifted."""


class BodyPair(NamedTuple):
    """Two bodies, and what is known of which inputs and outputs belong together."""

    old: int
    new: int
    inputs: tuple[Pair, ...] = ()
    outputs: tuple[Pair, ...] = ()


class InnerDiff(NamedTuple):
    """The diff of one region of two paired operations."""

    old_op: int
    new_op: int
    region: int
    diff: "BodyDiff"


@dataclass(eq=False)
class BodyDiff:
    """The pairing of two bodies, and how the paired operations differ."""

    bodies: BodyPair
    old: Dataflow
    new: Dataflow
    matching: Matching
    inputs: list[Pair]
    outputs: list[Pair]
    edits: dict[int, list[Difference]] = field(default_factory=dict)
    """The differences of each changed operation, by its index in the new body."""
    output_edits: dict[int, Difference] = field(default_factory=dict)
    inner: list[InnerDiff] = field(default_factory=list)


def compare(before: Graph, after: Graph, bodies: BodyPair) -> list[BodyDiff]:
    """The diffs of two bodies and of all inside them, innermost first."""
    numbers = Numbers()
    comparer = _Comparer(Fingerprints(before, numbers), Fingerprints(after, numbers))
    return list(solved(bodies, comparer.diff).values())


class _Comparer:
    def __init__(self, before: Fingerprints, after: Fingerprints) -> None:
        self._before, self._after = before, after

    def diff(self, bodies: BodyPair) -> Generator[BodyPair, BodyDiff, BodyDiff]:
        """Yields each pair of inner bodies, and is sent their diff."""
        old, new = Dataflow(self._before, bodies.old), Dataflow(self._after, bodies.new)
        in_step = self._before.of_body(bodies.old, "wiring") == self._after.of_body(
            bodies.new, "wiring"
        )
        in_step &= all(a == b for a, b in (*bodies.inputs, *bodies.outputs))
        if in_step:
            matching = Matching((node, node) for node in range(len(new.kinds)))
        else:
            seeds = [(old.inputs[a], new.inputs[b]) for a, b in bodies.inputs]
            seeds += [(old.outputs[a], new.outputs[b]) for a, b in bodies.outputs]
            matching = align(old, new, seeds)
        inputs = _positions(matching, old.inputs, new.inputs)
        outputs = _positions(matching, old.outputs, new.outputs)
        diff = BodyDiff(bodies, old, new, matching, inputs, outputs)
        ops = sorted((b, a) for a, b in matching.new_of.items() if old.kinds[a] == "op")
        by_position = {b for b, a in ops if b in new.results and _settle_results(diff, a, b)}
        reader = EditReader(old, new, matching)
        for b, a in ops:
            if new.body.ops[b].regions and is_same_work(old, a, new, b):
                edits = yield from _owner_edits(diff, reader, a, b, b in by_position)
            else:
                edits = reader.of_plain(a, b)
            if edits:
                diff.edits[b] = edits
        for b in _out_of_order(new, ops):
            diff.edits.setdefault(b, []).append(Difference("effect order"))
        for a, b in outputs:
            if edit := reader.of_value(old.body.outputs[a], new.body.outputs[b]):
                diff.output_edits[b] = edit
        return diff


def _positions(matching: Matching, olds: Sequence[int], news: Sequence[int]) -> list[Pair]:
    """The pairs among two lists of nodes, by their positions in the lists."""
    position = {node: at for at, node in enumerate(news)}
    partners = (matching.new_of.get(node) for node in olds)
    return [(at, position[node]) for at, node in enumerate(partners) if node in position]


def _settle_results(diff: BodyDiff, a: int, b: int) -> bool:
    """Pair two operations' results by position, unless a body has changed what they stand for."""
    old, new, matching = diff.old, diff.new, diff.matching
    was, now = old.body.ops[a], new.body.ops[b]
    olds, news = old.results.get(a, []), new.results[b]
    if now.regions and is_same_work(old, a, new, b):
        pairs = _positions(matching, olds, news) + _operand_pairs(diff, a, b)
        is_alike = old.fingerprints.of_regions(was, "wiring") == new.fingerprints.of_regions(
            now, "wiring"
        )
        if not is_alike or sum(x != y for x, y in pairs) > _MOST_SWAPPED:
            return False
    for pair in zip(olds, news):
        matching.add(*pair)
    return True


def _operand_pairs(diff: BodyDiff, a: int, b: int) -> list[Pair]:
    return _paired(
        diff.matching, enumerate(diff.old.predecessors[a]), enumerate(diff.new.predecessors[b])
    )


def _paired(matching: Matching, olds: Iterable[Pair], news: Iterable[Pair]) -> list[Pair]:
    """From (position, node) on each side, the positions whose nodes are paired."""
    positions = defaultdict(list)
    for at, node in reversed(list(news)):
        positions[node].append(at)
    partners = ((at, matching.new_of.get(node)) for at, node in olds)
    return [(at, positions[n].pop()) for at, n in partners if n is not None and positions[n]]


def _owner_edits(
    diff: BodyDiff, reader: EditReader, a: int, b: int, by_position: bool
) -> Generator[BodyPair, BodyDiff, list[Difference]]:
    old, new = diff.old, diff.new
    was, now = old.body.ops[a], new.body.ops[b]
    operands: dict[Pair, None] = {}
    results: dict[Pair, None] = {}
    edits = []
    for number, (first, second) in enumerate(zip(was.regions, now.regions)):
        bodies = BodyPair(first.body, second.body)
        if not by_position:
            bodies = _paired_bodies(diff, a, b, first, second)
        inner = yield bodies
        diff.inner.append(InnerDiff(a, b, number, inner))
        for slots, pairs, olds, news in (
            (operands, inner.inputs, first.inputs, second.inputs),
            (results, inner.outputs, first.outputs, second.outputs),
        ):
            for x, y in ((olds[i], news[j]) for i, j in pairs):
                if x.slot is not None and y.slot is not None:
                    slots[x.slot, y.slot] = None
                if x.role != y.role:
                    edits.append(Difference("port", x.role, y.role))
        edits += [
            edit if edit.aspect == "constant" else edit._replace(aspect="returned")
            for edit in inner.output_edits.values()
        ]
        if not _carries_agree(inner, first, second):
            edits.append(Difference("carry order"))
    # Some operands meet no body: a branch's index, or any of an operation that has no rule.
    operands.update(
        dict.fromkeys(
            zip(
                _unwired_slots(was.regions, old.predecessors[a]),
                _unwired_slots(now.regions, new.predecessors[b]),
            )
        )
    )
    return list(dict.fromkeys([*reader.of_owner(a, b, list(operands), list(results)), *edits]))


def _unwired_slots(regions: Sequence[Region], operands: Sequence[int]) -> list[int]:
    wired = {port.slot for region in regions for port in region.inputs}
    return [slot for slot in range(len(operands)) if slot not in wired]


def _paired_bodies(diff: BodyDiff, a: int, b: int, first: Region, second: Region) -> BodyPair:
    """Two regions' bodies, with inputs paired by their operands and outputs by their uses."""
    old, new = diff.old, diff.new

    def used(flow: Dataflow, op: int, ports: Sequence[Port]) -> list[Pair]:
        return [
            (at, node) for at, node in _nodes_at(ports, flow.results[op]) if flow.successors[node]
        ]

    inputs = (
        _nodes_at(first.inputs, old.predecessors[a]),
        _nodes_at(second.inputs, new.predecessors[b]),
    )
    outputs = used(old, a, first.outputs), used(new, b, second.outputs)
    return BodyPair(
        first.body,
        second.body,
        tuple(_paired(diff.matching, *inputs)),
        tuple(_paired(diff.matching, *outputs)),
    )


def _nodes_at(ports: Sequence[Port], nodes: Sequence[int]) -> list[Pair]:
    return [(at, nodes[port.slot]) for at, port in enumerate(ports) if port.slot is not None]


def _carries_agree(inner: BodyDiff, first: Region, second: Region) -> bool:
    was, now = dict(first.carry_positions()), dict(second.carry_positions())
    outputs = dict(inner.outputs)
    return all(
        outputs.get(was[a], now[b]) == now[b] for a, b in inner.inputs if a in was and b in now
    )


def _out_of_order(new: Dataflow, ops: Sequence[Pair]) -> list[int]:
    """The operations that moved past another with which they share an ordered effect or a Ref."""
    latest: dict[tuple[str | int, bool], int] = {}
    moved = []
    for b, a in ops:
        op = new.body.ops[b]
        uses: list[tuple[str | int, bool]] = [
            (e, True) for e in op.effects if e.startswith("ordered")
        ]
        uses += [(ref, verb == "write") for verb, ref in op.ref_accesses()]
        rivals = [(thing, kind) for thing, writes in uses for kind in {True, not writes}]
        if any(latest.get(rival, -1) > a for rival in rivals):
            moved.append(b)
        latest.update({use: max(a, latest.get(use, -1)) for use in uses})
    return moved
