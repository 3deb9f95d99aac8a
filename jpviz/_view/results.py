"""What a card gives to the rest of the program, and how that is written on its node."""

import functools
from collections.abc import Sequence

from jpviz._ir import Body, Value
from jpviz._view.cards import BACKWARD, Card, arrays_text

_LONGEST_LIST = 34


class Results:
    """The results of the cards of one body."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self._main: dict[Card, list[int]] = {}

    def leaving(self, start: int, stop: int) -> list[int]:
        """The values that are made in a range of operations and are used after it."""
        last = self.last_uses[0]
        made = (value for op in self._body.ops[start:stop] for value in op.results)
        return [value for value in made if last.get(value, -1) >= stop]

    def kept(self, start: int, stop: int) -> list[int]:
        """The values that leave a range of operations for a backward pass alone."""
        forward = self.last_uses[1]
        return [value for value in self.leaving(start, stop) if forward.get(value, -1) < stop]

    def main(self, card: Card) -> list[int]:
        """What the source says it gives: without what only a backward pass reads."""
        if card not in self._main:
            self._main[card] = self._given_by(card)
        return self._main[card]

    def _given_by(self, card: Card) -> list[int]:
        body = self._body
        given = self.leaving(card.start, card.stop) or list(body.ops[card.stop - 1].results)
        if card.phase not in BACKWARD:
            forward = self.last_uses[1]
            onward = [value for value in given if forward.get(value, -1) >= card.stop]
            # Under `grad` nothing reads the loss itself.
            made = (value for op in body.ops[card.start : card.stop] for value in op.results)
            given = onward or [v for v in made if v not in self.last_uses[0]][-1:] or given
        is_layer = card.is_module and card.kind in ("group", "repeat", "part")
        read = [value for value in given if self.last_uses[1].get(value, 0) < len(body.ops)]
        if is_layer and read:  # The statistics that it updates are only returned.
            given = read
        elif card.phase == "forward" and len(given) > 1:  # A body returns its residuals too.
            given = [value for value in given if body.values[value].name] or given
        return given[-1:] if is_layer or (card.kind == "repeat" and len(given) > 3) else given

    @functools.cached_property
    def last_uses(self) -> tuple[dict[int, int], dict[int, int]]:
        """For each value, its last reader, and its last outside a backward pass."""
        ops = self._body.ops
        returned = dict.fromkeys(self._body.outputs, len(ops))
        every: dict[int, int] = {}
        forward: dict[int, int] = {}
        for at, op in enumerate(ops):
            is_forward = op.phase not in BACKWARD
            for value in op.operands:
                every[value] = at
                if is_forward:
                    forward[value] = at
        every |= returned
        forward |= returned
        return every, forward


def types_text(values: Sequence[Value], show_types: bool) -> str:
    """`f32[8]`, `4 × f32[32]`, `f32[8], i32[]` or `19 arrays · 2.1 KiB`."""
    types = [value.type for value in values]
    if len(types) <= 1:
        return types[0].text if types and show_types else ""
    texts = [type_.text for type_ in types[:9]]
    if show_types and len(types) <= 8 and len(set(texts)) == 1:
        return f"{len(types)} × {texts[0]}"
    if show_types and len(types) <= 4 and len(", ".join(texts)) <= _LONGEST_LIST:
        return ", ".join(texts)
    return arrays_text(types, show_types)
