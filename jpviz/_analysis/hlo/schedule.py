"""Which instructions a program launches, and how often."""

from typing import NamedTuple

from jpviz._analysis.hlo.text import Computation, Instruction, Module
from jpviz._ir import Graph, Op
from jpviz._ir.sites import op_at

CONTROL_FLOW = ("while", "conditional", "call")
_NO_KERNEL = (
    "parameter", "constant", "tuple", "get-tuple-element", "bitcast", "opt-barrier", "after-all",
)  # fmt: skip


class Runs(NamedTuple):
    """How often something runs in one call."""

    times: int = 1
    """A loop of unknown length counts once, and so does every branch."""
    is_exact: bool = True


def runs_by_computation(graph: Graph, module: Module) -> dict[Computation, Runs]:
    runs = {module.entry: Runs()}
    for computation in reversed(module.computations):
        count, is_exact = runs.setdefault(computation, Runs(0))
        for instruction in computation.instructions:
            trips = _trips(graph, instruction) if instruction.called else None
            for callee in instruction.called:
                before = runs.get(callee, Runs(0))
                runs[callee] = Runs(
                    before.times + count * (1 if trips is None else trips),
                    before.is_exact and is_exact and trips is not None,
                )
    return runs


def _trips(graph: Graph, instruction: Instruction) -> int | None:
    if instruction.opcode != "while":
        return None if instruction.opcode == "conditional" else 1
    if instruction.trips is not None or instruction.path is None:
        return instruction.trips
    return scan_trips(op_at(graph, instruction.path))


def scan_trips(op: Op) -> int | None:
    """The trip count of the loop that a scan is lowered to. None for any other operation."""
    length, unroll = op.param("length"), op.param("unroll", 1)
    return length // (unroll or 1) if isinstance(length, int) and isinstance(unroll, int) else None


def holds_kernels(instruction: Instruction) -> bool:
    """Whether its bodies' instructions are launched one by one. A CPU fuses whole small loops."""
    is_small = "small_call" in instruction.attributes.get("frontend_attributes", "")
    return instruction.opcode in CONTROL_FLOW and not is_small


def launches(graph: Graph, module: Module) -> dict[Instruction, Runs]:
    """The kernels, and the loops, branches and calls that hold them."""
    runs = runs_by_computation(graph, module)
    found = {}
    pending = [module.entry]
    for computation in pending:
        for instruction in computation.instructions:
            if instruction.opcode not in _NO_KERNEL and instruction not in found:
                found[instruction] = runs.get(computation, Runs())
                pending += instruction.called if holds_kernels(instruction) else ()
    return found
