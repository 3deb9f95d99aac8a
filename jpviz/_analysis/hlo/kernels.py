"""Which operations a kernel stands for, and what part of its work is each one's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from jpviz._analysis.hlo.collectives import Collective
from jpviz._analysis.hlo.dataflow import consumers, search
from jpviz._analysis.hlo.origins import Fractions, normalised, origins
from jpviz._analysis.hlo.schedule import CONTROL_FLOW
from jpviz._analysis.hlo.text import Instruction
from jpviz._analysis.hlo.work import work
from jpviz._ir import Graph, Path, place_of
from jpviz._ir.compiled import Kernel

_WRAPPERS = ("fusion", "async-start", *CONTROL_FLOW)


class Placer:
    """Makes the record of a launched instruction."""

    def __init__(self, graph: Graph, collectives: Iterable[Collective]) -> None:
        self._graph = graph
        self._collectives = {found.instruction: found.fractions for found in collectives}

    def kernel(self, instruction: Instruction) -> Kernel:
        name = instruction.name
        while instruction.opcode.endswith(("-done", "-update")) and instruction.operands:
            instruction = instruction.operands[0]
        if instruction.opcode == "while":  # It has no events inside it, so its body never ran.
            return Kernel(name, {place_of(instruction.path): 1} if instruction.path else {})
        weights: Fractions = defaultdict(float)
        is_named = instruction.path is not None
        for part, times, branching in _parts(instruction):
            amount = work(part) * times
            fractions = {branching: 1} if branching else self._fractions(part) if amount else {}
            for path, fraction in fractions.items():
                weights[path] += amount * fraction
                is_named |= part.path is not None or part in self._collectives
        fractions = normalised(weights) or self._fractions(instruction)
        places = {place_of(path): fraction for path, fraction in fractions.items()}
        return Kernel(name, places, bool(places) and not is_named)

    def _fractions(self, instruction: Instruction) -> Fractions:
        """Each operation's part of an instruction. A combined collective is divided by bytes."""

        def passes(other: Instruction) -> bool:
            return other.path is None and other not in self._collectives

        nearest = next(search([instruction], consumers, passes), instruction)
        return self._collectives.get(nearest) or origins(self._graph, instruction)


def _parts(kernel: Instruction) -> Iterator[tuple[Instruction, int, Path | None]]:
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
        times *= instruction.trips or 1
        for computation in instruction.called:
            pending += [(inner, times, branching) for inner in computation.instructions]
