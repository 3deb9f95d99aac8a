"""What differs between two operations that were paired."""

from collections.abc import Iterator, Sequence

from jpviz._analysis.diff.dataflow import LITERAL, Dataflow
from jpviz._analysis.diff.matching import Matching, Pair
from jpviz._analysis.diff.names import op_name, param_text, value_name
from jpviz._ir import Op, Param
from jpviz._ir.comparison import Aspect, Difference
from jpviz._ir.fingerprints import own_params

REWIRED = frozenset({"operand", "operand count", "operand order", "carry order", "port"})
_BY_OPERAND = frozenset(
    {"donated_invars", "in_shardings", "in_layouts", "in_specs", "in_axes", "in_names", "linear"}
)
_BY_RESULT = frozenset({"out_shardings", "out_layouts", "out_specs", "out_axes", "out_names"})


class EditReader:
    """Finds how the paired operations and values of two bodies differ."""

    def __init__(self, old: Dataflow, new: Dataflow, matching: Matching) -> None:
        self._old, self._new, self._matching = old, new, matching

    def of_plain(self, old: int, new: int) -> list[Difference]:
        was, now = self._old.body.ops[old], self._new.body.ops[new]
        edits = list(self._retyped("type", was.results, now.results))
        if not is_same_work(self._old, old, self._new, new):
            names = op_name(self._old, old), op_name(self._new, new)
            return [Difference("operation", *names), *edits]
        edits += _parameters(was, now, (), ())
        if len(was.operands) != len(now.operands):
            return [_counts("operand count", was.operands, now.operands), *edits]
        slots = [(slot, slot) for slot in range(len(now.operands))]
        edits = [*self._rewired(was, now, slots), *edits]
        if not any(edit.types or edit.aspect in REWIRED for edit in edits):
            edits += self._retyped("operand type", was.operands, now.operands)
        return edits

    def of_owner(
        self, old: int, new: int, operands: Sequence[Pair], results: Sequence[Pair]
    ) -> list[Difference]:
        """The edits of an operation with bodies. Types are left to the operations inside it."""
        was, now = self._old.body.ops[old], self._new.body.ops[new]
        edits = [*self._rewired(was, now, operands), *_parameters(was, now, operands, results)]
        if len(was.regions) != len(now.regions):
            edits.append(_counts("branch count", was.regions, now.regions))
        return edits

    def of_value(self, old: int, new: int) -> Difference | None:
        """How an operand differs; None if it is the same, or comes from added or removed work."""
        was, now = self._old.source[old], self._new.source[new]
        if was == now == LITERAL:
            if self._old.body.values[old].literal == self._new.body.values[new].literal:
                return None
        elif self._matching.new_of.get(was) == now:
            return self._of_constant(old, new)
        elif LITERAL not in (was, now):
            old_op, new_op = self._old.op_of(was), self._new.op_of(now)
            if old_op is not None and old_op not in self._matching.new_of:
                return None
            if new_op is not None and new_op not in self._matching.old_of:
                return None
        names = value_name(self._old, old), value_name(self._new, new)
        return Difference("literal" if was == now == LITERAL else "operand", *names)

    def _of_constant(self, old: int, new: int) -> Difference | None:
        was, now = self._old.body.values[old], self._new.body.values[new]
        if was.content and now.content and was.content != now.content and was.type == now.type:
            return Difference("constant", was.content, now.content, now.name)
        return None

    def _rewired(self, was: Op, now: Op, slots: Sequence[Pair]) -> list[Difference]:
        pairs = [(was.operands[old], now.operands[new]) for old, new in slots]
        found = [(pair, edit) for pair in pairs if (edit := self.of_value(*pair))]
        if len(found) > 1 and all(edit.aspect != "constant" for _, edit in found):
            olds = (self._identity(self._old, old) for (old, _), _ in found)
            news = (self._identity(self._new, new) for (_, new), _ in found)
            if sorted(olds) == sorted(news):
                # JAX sums a value's cotangents in whatever order it meets them.
                return [] if now.primitive == "add_any" else [Difference("operand order")]
        return [edit for _, edit in found]

    def _identity(self, flow: Dataflow, value: int) -> tuple[int, str]:
        node = flow.source[value]
        partner = self._matching.new_of.get(node, LITERAL) if flow is self._old else node
        return partner, flow.body.values[value].literal or ""

    def _retyped(
        self, aspect: Aspect, olds: Sequence[int], news: Sequence[int]
    ) -> Iterator[Difference]:
        for old, new in zip(olds, news):
            types = self._old.body.values[old].type, self._new.body.values[new].type
            if types[0] != types[1]:
                yield Difference(aspect, types=types)


def _counts(aspect: Aspect, olds: Sequence[object], news: Sequence[object]) -> Difference:
    return Difference(aspect, str(len(olds)), str(len(news)))


def is_same_work(old: Dataflow, old_op: int, new: Dataflow, new_op: int) -> bool:
    """Whether two paired operations are versions of one, and not one replaced by another."""
    was, now = old.body.ops[old_op], new.body.ops[new_op]
    if (was.primitive, was.form) != (now.primitive, now.form):
        return False
    if was.form != "call":
        return True
    inner = old.graph.bodies[was.regions[0].body], new.graph.bodies[now.regions[0].body]
    return inner[0].name == inner[1].name or all(body.origin != "jax" for body in inner)


def _parameters(
    was: Op, now: Op, operands: Sequence[Pair], results: Sequence[Pair]
) -> list[Difference]:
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
                edits.append(Difference("parameter", param_text(before), param_text(after), label))
    return edits


def _entry(param: Param, slot: int) -> Param:
    return param[slot] if isinstance(param, tuple) and slot < len(param) else param
