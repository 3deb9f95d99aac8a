"""Every dependency inside one body.

The order of effects travels like a value, on slots named for its channel, so that whatever joins
and folds wires needs to know nothing about effects.
"""

import functools
from typing import Literal, NamedTuple

from jpviz._ir import Body, Op

Slot = int | str
EdgeKind = Literal["data", "carry", "control", "effect"]

BORDER = -1
"""In place of an equation: the body's inputs as a source, its outputs as a target."""
TERMINAL = -2
"""In place of an equation or region: a constant, literal or port, whose key is the slot."""


class Wire(NamedTuple):
    """Inside a body, an end is an equation and a slot. At a higher-order operation, it is a
    region and a slot, and `BORDER` is the operation's own operands or results."""

    source: int
    source_slot: Slot
    target: int
    target_slot: Slot
    kind: EdgeKind = "data"
    value: int | None = None
    """What it carries, among the values of the body that it is in."""


class Wires:
    """The wires of one body, found for a range of its operations at a time."""

    def __init__(self, body: Body) -> None:
        self._body = body

    def entering(self, start: int, stop: int) -> list[tuple[int, int]]:
        """The slot and value of what a range reads from before it: each operand of a single
        operation, else each value once."""
        ops, sources = self._body.ops[start:stop], self.sources
        used = (
            ops[0].operands
            if len(ops) == 1
            else dict.fromkeys([value for op in ops for value in op.operands])
        )
        return [
            (slot, value)
            for slot, value in enumerate(used)
            if (source := sources.get(value)) and source[0] < start
        ]

    def effects_into(self, start: int, stop: int) -> list[Wire]:
        return [wire for wire in self._effects if wire.source < start <= wire.target < stop]

    def effects_returned(self) -> list[Wire]:
        return [wire for wire in self._effects if wire.target == BORDER]

    @functools.cached_property
    def sources(self) -> dict[int, tuple[int, Slot]]:
        """Where each value but a literal comes from."""
        body = self._body
        sources: dict[int, tuple[int, Slot]] = {
            value: (at, slot)
            for at, op in enumerate(body.ops)
            for slot, value in enumerate(op.results)
        }
        sources.update((value, (BORDER, slot)) for slot, value in enumerate(body.inputs))
        sources.update((value, (TERMINAL, f"const{at}")) for at, value in enumerate(body.consts))
        return sources

    @functools.cached_property
    def _effects(self) -> list[Wire]:
        return _effect_wires(self._body)


def channels(op: Op) -> list[tuple[str, int | None, bool]]:
    """(slot, the Ref's value, whether it only reads) for each order that it takes part in."""
    found: list[tuple[str, int | None, bool]] = []
    for effect in op.effects:
        verb, _, rest = effect.partition(" ")
        if verb == "ordered":
            found.append((effect, None, False))
        elif verb in ("read", "write"):
            found.append((f"ref {rest}", op.operands[int(rest)], verb == "read"))
    return found


def _effect_wires(body: Body) -> list[Wire]:
    """The order of effects: a read follows the last write, and a write every read since."""
    wires = []
    outside = {value: f"ref {slot}" for slot, value in enumerate(body.inputs)}
    last: dict[Slot, tuple[int, Slot]] = {}
    reads: dict[Slot, list[tuple[int, Slot]]] = {}
    for index, op in enumerate(body.ops):
        for slot, ref, only_reads in channels(op) if op.effects else ():
            channel = slot if ref is None else outside.get(ref, ref)
            before = [last.get(channel, (BORDER, channel))]
            if only_reads:
                reads.setdefault(channel, []).append((index, slot))
            else:
                before += reads.pop(channel, [])
                last[channel] = (index, slot)
            wires += [
                Wire(*end, index, slot, "effect")
                for end in before
                if end[0] != index and isinstance(end[1], str)
            ]
    for channel in dict.fromkeys([*last, *reads]):
        if isinstance(channel, str):
            ends = [last.get(channel, (BORDER, channel)), *reads.get(channel, [])]
            wires += [Wire(*end, BORDER, channel, "effect") for end in ends]
    return wires
