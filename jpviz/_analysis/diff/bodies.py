"""Comparing two bodies and those inside them: each pair once, and without recursion."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from jpviz._analysis.diff.align import align
from jpviz._analysis.diff.edits import Edit, Editor, is_same_work
from jpviz._analysis.diff.fingerprints import Numbers, Prints
from jpviz._analysis.diff.matching import Matching, Pair
from jpviz._analysis.diff.network import Network
from jpviz._ir import Graph, Port, Region

_MOST_SWAPPED = 8
"""With more operands and results out of place than this, a call's pytrees have shifted."""


class Question(NamedTuple):
    """Two bodies, and what is known of which inputs and outputs belong together."""

    old: int
    new: int
    inputs: tuple[Pair, ...] = ()
    outputs: tuple[Pair, ...] = ()


class Inside(NamedTuple):
    old_op: int
    new_op: int
    region: int
    comparison: "Comparison"


@dataclass(eq=False)
class Comparison:
    question: Question
    old: Network
    new: Network
    matching: Matching
    inputs: list[Pair]
    outputs: list[Pair]
    edits: dict[int, list[Edit]] = field(default_factory=dict)
    """By new operation."""
    output_edits: dict[int, Edit] = field(default_factory=dict)
    inside: list[Inside] = field(default_factory=list)


def compare(before: Graph, after: Graph, question: Question) -> list[Comparison]:
    """Each comparison comes after those inside it, so the answer to `question` is last."""
    numbers = Numbers()
    comparer = _Comparer(Prints(before, numbers), Prints(after, numbers))
    done: dict[Question, Comparison] = {}
    pending = [comparer.answer(question)]
    reply = None
    while pending:
        try:
            asked = next(pending[-1]) if reply is None else pending[-1].send(reply)
        except StopIteration as finished:
            pending.pop()
            reply = done[finished.value.question] = finished.value
        else:
            reply = done.get(asked)
            if reply is None:
                pending.append(comparer.answer(asked))
    return list(done.values())


class _Comparer:
    def __init__(self, before: Prints, after: Prints) -> None:
        self._before, self._after = before, after

    def answer(self, question: Question) -> Generator[Question, Comparison, Comparison]:
        old, new = Network(self._before, question.old), Network(self._after, question.new)
        in_step = self._before.skeletons[question.old] == self._after.skeletons[question.new]
        in_step &= all(a == b for a, b in (*question.inputs, *question.outputs))
        if in_step:
            matching = Matching((node, node) for node in range(len(new.kinds)))
        else:
            seeds = [(old.inputs[a], new.inputs[b]) for a, b in question.inputs]
            seeds += [(old.outputs[a], new.outputs[b]) for a, b in question.outputs]
            matching = align(old, new, seeds)
        inputs = _positions(matching, old.inputs, new.inputs)
        outputs = _positions(matching, old.outputs, new.outputs)
        found = Comparison(question, old, new, matching, inputs, outputs)
        ops = sorted((b, a) for a, b in matching.new_of.items() if old.kinds[a] == "op")
        by_position = {b for b, a in ops if b in new.results and _settle_results(found, a, b)}
        editor = Editor(old, new, matching)
        for b, a in ops:
            if new.body.ops[b].regions and is_same_work(old, a, new, b):
                edits = yield from _holder_edits(found, editor, a, b, b in by_position)
            else:
                edits = editor.of_plain(a, b)
            if edits:
                found.edits[b] = edits
        for b in _out_of_order(new, ops):
            found.edits.setdefault(b, []).append(Edit("order", "effect now comes later"))
        for a, b in outputs:
            if edit := editor.of_value(old.body.outputs[a], new.body.outputs[b]):
                found.output_edits[b] = edit
        return found


def _positions(matching: Matching, olds: Sequence[int], news: Sequence[int]) -> list[Pair]:
    """The pairs among two lists of nodes, by their positions in the lists."""
    position = {node: at for at, node in enumerate(news)}
    partners = (matching.new_of.get(node) for node in olds)
    return [(at, position[node]) for at, node in enumerate(partners) if node in position]


def _settle_results(found: Comparison, a: int, b: int) -> bool:
    """Pair two operations' results by position, unless a body has changed what they stand for."""
    old, new, matching = found.old, found.new, found.matching
    was, now = old.body.ops[a], new.body.ops[b]
    olds, news = old.results.get(a, []), new.results[b]
    if now.regions and is_same_work(old, a, new, b):
        pairs = _positions(matching, olds, news) + _operand_pairs(found, a, b)
        is_alike = old.prints.inner_skeletons(was) == new.prints.inner_skeletons(now)
        if not is_alike or sum(x != y for x, y in pairs) > _MOST_SWAPPED:
            return False
    for pair in zip(olds, news):
        matching.add(*pair)
    return True


def _operand_pairs(found: Comparison, a: int, b: int) -> list[Pair]:
    return _paired(found.matching, enumerate(found.old.ups[a]), enumerate(found.new.ups[b]))


def _paired(matching: Matching, olds: Iterable[Pair], news: Iterable[Pair]) -> list[Pair]:
    """From (position, node) on each side, the positions whose nodes are paired."""
    positions = defaultdict(list)
    for at, node in reversed(list(news)):
        positions[node].append(at)
    partners = ((at, matching.new_of.get(node)) for at, node in olds)
    return [(at, positions[n].pop()) for at, n in partners if n is not None and positions[n]]


def _holder_edits(
    found: Comparison, editor: Editor, a: int, b: int, by_position: bool
) -> Generator[Question, Comparison, list[Edit]]:
    old, new = found.old, found.new
    was, now = old.body.ops[a], new.body.ops[b]
    operands: dict[Pair, None] = {}
    results: dict[Pair, None] = {}
    edits = []
    for number, (first, second) in enumerate(zip(was.regions, now.regions)):
        question = Question(first.body, second.body)
        if not by_position:
            question = _hinted(found, a, b, first, second)
        inner = yield question
        found.inside.append(Inside(a, b, number, inner))
        for slots, pairs, olds, news in (
            (operands, inner.inputs, first.inputs, second.inputs),
            (results, inner.outputs, first.outputs, second.outputs),
        ):
            for x, y in ((olds[i], news[j]) for i, j in pairs):
                if x.slot is not None and y.slot is not None:
                    slots[x.slot, y.slot] = None
                if x.role != y.role:
                    edits.append(Edit("wiring", f"{x.role} → {y.role}"))
        edits += [
            edit._replace(text=f"returns {edit.text}") for edit in inner.output_edits.values()
        ]
        if not _carries_agree(inner, first, second):
            edits.append(Edit("wiring", "carries swapped"))
    # Some operands meet no body: a branch's index, or any of an operation that has no rule.
    operands.update(
        dict.fromkeys(zip(_loose(was.regions, old.ups[a]), _loose(now.regions, new.ups[b])))
    )
    return list(dict.fromkeys([*editor.of_holder(a, b, list(operands), list(results)), *edits]))


def _loose(regions: Sequence[Region], operands: Sequence[int]) -> list[int]:
    wired = {port.slot for region in regions for port in region.inputs}
    return [slot for slot in range(len(operands)) if slot not in wired]


def _hinted(found: Comparison, a: int, b: int, first: Region, second: Region) -> Question:
    """Inputs belong together if their operands do, and outputs if their results' uses do."""
    old, new = found.old, found.new

    def used(net: Network, op: int, ports: Sequence[Port]) -> list[Pair]:
        return [(at, node) for at, node in _nodes_at(ports, net.results[op]) if net.downs[node]]

    inputs = _nodes_at(first.inputs, old.ups[a]), _nodes_at(second.inputs, new.ups[b])
    outputs = used(old, a, first.outputs), used(new, b, second.outputs)
    return Question(
        first.body,
        second.body,
        tuple(_paired(found.matching, *inputs)),
        tuple(_paired(found.matching, *outputs)),
    )


def _nodes_at(ports: Sequence[Port], nodes: Sequence[int]) -> list[Pair]:
    return [(at, nodes[port.slot]) for at, port in enumerate(ports) if port.slot is not None]


def _carries_agree(inner: Comparison, first: Region, second: Region) -> bool:
    def next_of(region: Region) -> dict[int, int]:
        sides = (region.inputs, region.outputs)
        return dict(zip(*([i for i, p in enumerate(side) if p.role == "carry"] for side in sides)))

    was, now, outputs = next_of(first), next_of(second), dict(inner.outputs)
    return all(
        outputs.get(was[a], now[b]) == now[b] for a, b in inner.inputs if a in was and b in now
    )


def _out_of_order(new: Network, ops: Sequence[Pair]) -> list[int]:
    """Order matters only among the operations that share an ordered channel or a Ref."""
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
