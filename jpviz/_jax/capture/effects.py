"""An equation's effects, in the words of `Op.effects`."""

from collections.abc import Sequence
from typing import Any

from jpviz._ir import Body, Region, Value
from jpviz._jax import compat


def effects_of(
    eqn: Any, operands: Sequence[Value], regions: Sequence[Region], bodies: Sequence[Body]
) -> tuple[str, ...]:
    found = set()
    for effect in eqn.effects:
        name = compat.effect_name(effect)
        if compat.is_ordered(effect):
            found.add(f"ordered {name}")
        elif name not in compat.BOOKKEEPING_EFFECTS:
            found.add(name)
    for slot, operand in enumerate(operands):
        if operand.type.kind == "ref":
            direct = "read" if eqn.primitive.name == "get" else "write"
            access = _access(slot, regions, bodies) if regions else direct
            found.update([f"{access} {slot}"] if access else [])
    return tuple(sorted(found))


def _access(slot: int, regions: Sequence[Region], bodies: Sequence[Body]) -> str:
    """What an operation's bodies do to the Ref that it is given."""
    accesses: set[str] = set()
    for region in regions:
        body = bodies[region.body]
        if any(port.role == "unbound" for port in region.inputs):
            return "write"
        inside = {value for value, port in zip(body.inputs, region.inputs) if port.slot == slot}
        for op in body.ops:
            accesses.update(access for access, ref in op.ref_accesses() if ref in inside)
    return max(accesses, default="")
