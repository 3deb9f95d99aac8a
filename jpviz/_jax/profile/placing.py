"""Which operations a kernel stands for, and what share of its time is each one's."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from jpviz._ir import Graph, Path, ops_along
from jpviz._ir.links import Links
from jpviz._jax.hlo import Instruction, Module
from jpviz._jax.profile.products import PRODUCT_OPCODES, product_behind
from jpviz._jax.profile.timeline import CONTROL_FLOW
from jpviz._jax.profile.work import elements_of, trips, work

_WRAPPERS = ("fusion", "async-start", "async-done", *CONTROL_FLOW)
_NEVER_BOOKKEEPING = ("dot", "convolution", "reduce", "reduce-window")
"""If one of these bears the name of a loop or a call, it has lost its own."""
_FURTHEST = 32
"""How many instructions to pass in search of one with a name."""


class Placement(NamedTuple):
    shares: dict[Path, float]
    """They sum to 1; there are none if the kernel cannot be placed."""
    is_inferred: bool = False
    """XLA gave it no name, so it goes with the operation that it works for."""


class Placer:
    def __init__(self, graph: Graph, module: Module) -> None:
        self._graph, self._module = graph, module
        self._links = Links(graph)
        self._by_name = {instruction.name: instruction for instruction in module.instructions()}
        self._users: dict[str, list[Instruction]] = defaultdict(list)
        """What takes an instruction's result next, as if no fusion stood round either."""
        for instruction in module.instructions():
            self._link(instruction)

    def _link(self, instruction: Instruction) -> None:
        if instruction.opcode not in ("fusion", "call") or not instruction.called:
            for operand in instruction.operands:
                self._users[operand].append(instruction)
            return
        for inner in self._module.computations[instruction.called[0]].instructions:
            if inner.opcode == "parameter":
                self._users[instruction.operands[int(inner.attributes["value"])]].append(inner)
            if inner.is_root:
                self._users[inner.name].append(instruction)

    def place(self, kernel: str) -> Placement:
        instruction = self._by_name.get(kernel)
        if instruction is None:
            return Placement({})
        if instruction.opcode == "while":  # It has no events inside it, so its body never ran.
            return Placement({instruction.path: 1} if instruction.path else {})
        weights: dict[Path, float] = defaultdict(float)
        is_named = instruction.path is not None
        for part, times, branching in self._parts(instruction):
            amount = work(part, self._by_name) * times
            if amount and (path := branching or self._path(part)) is not None:
                weights[path] += amount
                is_named |= part.path is not None
        if not weights and (path := self._path(instruction)) is not None:
            weights[path] = 1
        total = sum(weights.values())
        return Placement({path: weight / total for path, weight in weights.items()}, not is_named)

    def _parts(self, kernel: Instruction) -> Iterator[tuple[Instruction, int, Path | None]]:
        """The instructions that do a kernel's work, and how often in one launch.

        Nothing says which branch ran inside a kernel, so a branch's work goes to its `cond`.
        """
        pending: list[tuple[Instruction, int, Path | None]] = [(kernel, 1, None)]
        while pending:
            instruction, times, branching = pending.pop()
            if instruction.opcode not in _WRAPPERS:
                yield instruction, times, branching
                continue
            if instruction.opcode == "conditional":
                branching = branching or instruction.path
            times *= trips(instruction) or 1
            for name in instruction.called:
                inside = self._module.computations[name].instructions
                pending += [(inner, times, branching) for inner in inside]

    def _path(self, instruction: Instruction) -> Path | None:
        path, opcode = instruction.path, instruction.opcode
        if path is None:
            path = self._served(instruction, ())
        elif opcode in _NEVER_BOOKKEEPING:
            op = ops_along(self._graph, path)[-1][2]
            if op.regions:
                path = self._served(instruction, path) or path
            elif op.primitive != "transpose":  # XLA folds one into a product, and keeps its name.
                return path
        if path is None or opcode not in PRODUCT_OPCODES:
            return path
        return product_behind(self._graph, self._links, path, elements_of(instruction))

    def _served(self, instruction: Instruction, within: Path) -> Path | None:
        """The nearest operation inside `within` that takes the instruction's result."""
        pending, seen = deque([instruction]), {instruction.name}
        while pending and len(seen) < _FURTHEST:
            for user in self._users.get(pending.popleft().name, ()):
                path = None if user.opcode in ("parameter", "tuple") else user.path
                if path is not None and path != within and path[: len(within)] == within:
                    return path
                if user.name not in seen:
                    seen.add(user.name)
                    pending.append(user)
        return None
