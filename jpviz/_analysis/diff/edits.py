"""What differs between two operations that were paired."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jpviz._analysis.diff.fingerprints import own_params
from jpviz._analysis.diff.matching import Matching, Pair
from jpviz._analysis.diff.network import LITERAL, Network
from jpviz._analysis.diff.words import (
    op_name,
    param_text,
    text_change,
    type_changes,
    value_text,
)
from jpviz._ir import Op, Param, Type

_BY_OPERAND = frozenset(
    {"donated_invars", "in_shardings", "in_layouts", "in_specs", "in_axes", "in_names", "linear"}
)
_BY_RESULT = frozenset({"out_shardings", "out_layouts", "out_specs", "out_axes", "out_names"})


class Edit(NamedTuple):
    aspect: str
    """`shape`, `literal`, `wiring`, `parameter`, …"""
    text: str
    retyped: bool = False
    """It may merely follow from a change further up."""


class Editor:
    """Reads the edits off a matching."""

    def __init__(self, old: Network, new: Network, matching: Matching) -> None:
        self._old, self._new, self._matching = old, new, matching

    def of_plain(self, old: int, new: int) -> list[Edit]:
        was, now = self._old.body.ops[old], self._new.body.ops[new]
        edits = list(self._retyped(was.results, now.results, ""))
        if not is_same_work(self._old, old, self._new, new):
            names = f"{op_name(self._old, old)} → {op_name(self._new, new)}"
            return [Edit("operation", names), *edits]
        edits += _parameters(was, now, (), ())
        if len(was.operands) != len(now.operands):
            return [Edit("wiring", f"{len(was.operands)} → {len(now.operands)} operands"), *edits]
        slots = [(slot, slot) for slot in range(len(now.operands))]
        edits = [*self._rewired(was, now, slots), *edits]
        if not any(edit.retyped or edit.aspect == "wiring" for edit in edits):
            edits += self._retyped(was.operands, now.operands, "operand ")
        return edits

    def of_holder(
        self, old: int, new: int, operands: Sequence[Pair], results: Sequence[Pair]
    ) -> list[Edit]:
        """Types are left to the operations inside it."""
        was, now = self._old.body.ops[old], self._new.body.ops[new]
        edits = [*self._rewired(was, now, operands), *_parameters(was, now, operands, results)]
        if len(was.regions) != len(now.regions):
            edits.append(Edit("branches", f"{len(was.regions)} → {len(now.regions)} branches"))
        return edits

    def of_value(self, old: int, new: int) -> Edit | None:
        """Whether another value is now used. Work that was added or removed speaks for itself."""
        was, now = self._old.source[old], self._new.source[new]
        if was == now == LITERAL:
            if self._old.body.values[old].literal == self._new.body.values[new].literal:
                return None
        elif self._matching.new_of.get(was) == now:
            return None
        elif LITERAL not in (was, now):
            old_op, new_op = self._old.op_of(was), self._new.op_of(now)
            if old_op is not None and old_op not in self._matching.new_of:
                return None
            if new_op is not None and new_op not in self._matching.old_of:
                return None
        texts = value_text(self._old, old), value_text(self._new, new)
        text = text_change(*texts) if texts[0] != texts[1] else f"another {texts[1]}"
        return Edit("literal" if was == now == LITERAL else "wiring", text)

    def _rewired(self, was: Op, now: Op, slots: Sequence[Pair]) -> list[Edit]:
        pairs = [(was.operands[old], now.operands[new]) for old, new in slots]
        found = [(pair, edit) for pair in pairs if (edit := self.of_value(*pair))]
        if len(found) > 1:
            olds = (self._identity(self._old, old) for (old, _), _ in found)
            news = (self._identity(self._new, new) for (_, new), _ in found)
            if sorted(olds) == sorted(news):
                # JAX sums a value's cotangents in whatever order it meets them.
                words = "operands swapped" if len(found) == 2 else "operands reordered"
                return [] if now.primitive == "add_any" else [Edit("wiring", words)]
        return [edit for _, edit in found]

    def _identity(self, net: Network, value: int) -> tuple[int, str]:
        node = net.source[value]
        partner = self._matching.new_of.get(node, LITERAL) if net is self._old else node
        return partner, net.body.values[value].literal or ""

    def _retyped(self, olds: Sequence[int], news: Sequence[int], word: str) -> Iterator[Edit]:
        for aspect, text in type_changes(types_of(self._old, olds), types_of(self._new, news)):
            yield Edit(aspect, word + text, retyped=True)


def types_of(net: Network, values: Sequence[int]) -> list[Type]:
    return [net.body.values[value].type for value in values]


def is_same_work(old: Network, old_op: int, new: Network, new_op: int) -> bool:
    """False where one operation has taken the place of another."""
    was, now = old.body.ops[old_op], new.body.ops[new_op]
    if (was.primitive, was.form) != (now.primitive, now.form):
        return False
    if was.form != "call":
        return True
    inner = old.graph.bodies[was.regions[0].body], new.graph.bodies[now.regions[0].body]
    return inner[0].name == inner[1].name or all(body.origin != "jax" for body in inner)


def _parameters(was: Op, now: Op, operands: Sequence[Pair], results: Sequence[Pair]) -> list[Edit]:
    if was.params == now.params and not (operands or results):
        return []
    olds, news = dict(own_params(was)), dict(own_params(now))
    edits = []
    for name in sorted(olds.keys() | news.keys()):
        old, new = olds.get(name), news.get(name)
        slots = operands if name in _BY_OPERAND else results if name in _BY_RESULT else ()
        entries = [(f"{name}[{b}]", _entry(old, a), _entry(new, b)) for a, b in slots]
        for label, before, after in entries or [(name, old, new)]:
            if before != after:
                change = text_change(param_text(before), param_text(after))
                edits.append(Edit("parameter", f"{label} {change}"))
    return edits


def _entry(param: Param, slot: int) -> Param:
    return param[slot] if isinstance(param, tuple) and slot < len(param) else param
