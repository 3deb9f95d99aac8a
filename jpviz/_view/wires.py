"""Every dependency inside one body.

The order of effects travels like a value, on slots named for its channel, so that whatever joins
and folds wires needs to know nothing about effects.
"""

from typing import Literal, NamedTuple

from jpviz._ir import Body, Op

Slot = int | str
EdgeKind = Literal["data", "carry", "control", "effect"]

BORDER = -1
"""In place of an equation: the body's inputs as a source, its outputs as a target."""
TERMINAL = -2
"""In place of an equation or region: a constant, literal or port, whose key is the slot."""


class Wire(NamedTuple):
    """Inside a body, an end is an equation and a slot. At a holder, it is a region and a slot,
    and `BORDER` is the holder's own operands or results."""

    source: int
    source_slot: Slot
    target: int
    target_slot: Slot
    kind: EdgeKind = "data"
    value: int | None = None
    """What it carries, among the values of the body that it is in."""


def body_wires(body: Body) -> list[Wire]:
    made: dict[int, tuple[int, Slot]] = {
        value: (BORDER, slot) for slot, value in enumerate(body.inputs)
    }
    made.update((value, (TERMINAL, f"const{slot}")) for slot, value in enumerate(body.consts))
    wires = []
    for index, op in enumerate(body.ops):
        for slot, value in enumerate(op.operands):
            if value in made:
                wires.append(Wire(*made[value], index, slot, "data", value))
        for slot, value in enumerate(op.results):
            made[value] = (index, slot)
    for slot, value in enumerate(body.outputs):
        wires.append(
            Wire(*made.get(value, (TERMINAL, f"literal{slot}")), BORDER, slot, "data", value)
        )
    return wires + _effect_wires(body)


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
    """A read follows the last write; a write follows that, and every read since."""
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
