"""What joins the operands and results of an operation to the bodies that it holds."""

from typing import NamedTuple

from jpviz._ir import Body, Graph, Op
from jpviz._view.wires import BORDER, TERMINAL, EdgeKind, Slot, Wire, channels


class PortOf(NamedTuple):
    key: str
    role: str
    value: int | None
    """The operand or result that it stands for."""
    inner: tuple[int, int] | None
    """The body and value that it is inside."""
    note: str


class Border:
    """An operation's ports, and the wires between its operands, ports, regions and results."""

    def __init__(self, graph: Graph, body: Body, index: int) -> None:
        self.wires: list[Wire] = []
        self.ports: list[PortOf] = []
        self._graph, self._body, self._op, self._key = graph, body, body.ops[index], f"op{index}"
        op = self._op
        self.is_transparent = _is_transparent(body, op)
        """Each operand and result is that of its one region, so it needs no wires."""
        if self.is_transparent:
            return
        for slot, value in enumerate(op.operands):
            if body.values[value].literal is not None and self._is_used(slot):
                self._port("literal", slot, value)
        if op.form == "opaque":
            self._join_opaque()
        test = self._port("index", 0, op.operands[0]) if op.form == "cond" else None
        if test is not None:
            self._wire(self._operand(0), test, "control", op.operands[0])
        for number in range(len(op.regions)):
            self._enter(number)
            self._leave(number)
            self._order(number)
        if op.form == "while":
            test = (TERMINAL, f"{self._key}_test0")
            first = len(op.operands) - len(op.results)
            for slot, value in enumerate(op.results):
                final = self._port("final", slot, value)
                self._wire(self._port("carry", first + slot, value), final)
                self._wire(final, (BORDER, slot), value=value)
        if test is not None:
            role = "result" if op.form == "cond" else "final"
            for slot, value in enumerate(op.results):
                self._wire(test, self._port(role, slot, value), "control")
        self.wires = list(dict.fromkeys(self.wires))
        ports: dict[str, PortOf] = {}
        for port in self.ports:  # A while's carry goes by the name that its body gives it.
            ports[port.key] = port if port.inner else ports.get(port.key, port)
        self.ports = list(ports.values())

    def _port(
        self,
        role: str,
        number: Slot,
        value: int | None,
        inner: tuple[int, int] | None = None,
        note: str = "",
    ) -> tuple[int, Slot]:
        key = f"{self._key}_{role}{number}"
        self.ports.append(PortOf(key, role, value, inner, note))
        return TERMINAL, key

    def _wire(
        self,
        source: tuple[int, Slot],
        target: tuple[int, Slot],
        kind: EdgeKind = "data",
        value: int | None = None,
    ) -> None:
        self.wires.append(Wire(*source, *target, kind, value))

    def _is_used(self, slot: int) -> bool:
        """Whether a body reads an operand. An unread literal would be a node with no edge."""
        if self._op.form != "call":
            return self._op.form != "opaque"
        body = self._graph.bodies[self._op.regions[0].body]
        value = body.inputs[slot]
        return value in body.outputs or any(value in op.operands for op in body.ops)

    def _operand(self, slot: int) -> tuple[int, Slot]:
        if self._body.values[self._op.operands[slot]].literal is None or not self._is_used(slot):
            return BORDER, slot
        return TERMINAL, f"{self._key}_literal{slot}"

    def _join_opaque(self) -> None:
        itself = (TERMINAL, f"{self._key}_op")
        for slot, value in enumerate(self._op.operands):
            self._wire((BORDER, slot), itself, value=value)
        for slot, value in enumerate(self._op.results):
            self._wire(itself, (BORDER, slot), value=value)
        for channel, _, _ in channels(self._op):
            self._wire((BORDER, channel), itself, "effect")
            self._wire(itself, (BORDER, channel), "effect")

    def _enter(self, number: int) -> None:
        op, region = self._op, self._op.regions[number]
        for at, port in enumerate(region.inputs):
            inner = (region.body, self._graph.bodies[region.body].inputs[at])
            value = None if port.slot is None else op.operands[port.slot]
            if port.role == "pass" and port.slot is not None:
                self._wire(self._operand(port.slot), (number, at), value=value)
                continue
            own = port.slot if port.role == "carry" and port.slot is not None else f"{number}_{at}"
            node = self._port(
                "argument" if port.role == "unbound" else port.role, own, value, inner, port.note
            )
            if port.slot is not None:
                self._wire(self._operand(port.slot), node, value=value)
            self._wire(node, (number, at))

    def _leave(self, number: int) -> None:
        op, region = self._op, self._op.regions[number]
        inside = self._graph.bodies[region.body]
        carries = iter(region.carry_slots())
        for at, port in enumerate(region.outputs):
            inner = (region.body, inside.outputs[at])
            value = None if port.slot is None else op.results[port.slot]
            if port.role == "pass" and op.form != "cond":
                self._wire((number, at), (BORDER, port.slot or 0), value=value)
                continue
            role = {"pass": "result", "carry": "next", "shard": "join", "unbound": "returned"}.get(
                port.role, port.role
            )
            node = self._port(
                role, f"{number}_{at}" if role == "returned" else at, value, inner, port.note
            )
            source: tuple[int, Slot] = (number, at)
            if op.form == "cond" and inside.outputs[at] in inside.inputs:
                # With no operation on the way, only a port can say which branch this is.
                source = self._port(f"passed{number}_", at, value, inner, region.title)
                self._wire((number, at), source)
            self._wire(source, node, "control" if role == "test" else "data")
            if role == "next":
                carry = (TERMINAL, f"{self._key}_carry{next(carries)}")
                self._wire(node, carry, "carry")
                node = carry if op.param("length") == 0 else node
            if port.slot is not None and op.form != "while":
                self._wire(node, (BORDER, port.slot), value=value)
        written = (
            {
                ref
                for inner_op in inside.ops
                for verb, ref in inner_op.ref_accesses()
                if verb == "write"
            }
            if region.written
            else ()
        )
        for at, slot in region.written:
            node = self._port("written", slot, op.results[slot], (region.body, inside.inputs[at]))
            unchanged = (TERMINAL, f"{self._key}_ref{number}_{at}")
            self._wire((number, f"ref {at}") if inside.inputs[at] in written else unchanged, node)
            self._wire(node, (BORDER, slot), value=op.results[slot])

    def _order(self, number: int) -> None:
        """Lead each order through the region, or past it if the region takes no part."""
        op, region = self._op, self._op.regions[number]
        if op.form == "opaque" or not op.effects:
            return
        inside = self._graph.bodies[region.body]
        inputs = {value: f"ref {at}" for at, value in enumerate(inside.inputs)}
        used = {
            slot if ref is None else inputs.get(ref)
            for inner in inside.ops
            for slot, ref, _ in channels(inner)
        }
        for channel, ref, _ in channels(op):
            bound = [
                f"ref {at}"
                for at, port in enumerate(region.inputs)
                if f"ref {port.slot}" == channel
            ]
            through = [name for name in (bound if ref is not None else [channel]) if name in used]
            for name in through:
                self._wire((BORDER, channel), (number, name), "effect")
                self._wire((number, name), (BORDER, channel), "effect")
            if not through and op.form == "cond":
                self._wire((BORDER, channel), (BORDER, channel), "effect")


def _is_transparent(body: Body, op: Op) -> bool:
    if op.form != "call" or op.effects or op.regions[0].written:
        return False
    sides = op.regions[0].inputs, op.regions[0].outputs
    is_in_order = all(port[:2] == ("pass", at) for side in sides for at, port in enumerate(side))
    return is_in_order and all(body.values[value].literal is None for value in op.operands)
