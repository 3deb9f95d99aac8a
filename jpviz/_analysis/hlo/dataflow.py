"""Following a value through a module, as if no tuple, fusion or call stood in its way."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from jpviz._analysis.hlo.text import Instruction

MOVES = frozenset({"bitcast", "copy", "copy-start", "reshape", "transpose", "convert"})
"""Opcodes that keep every element of their operand."""
_CALLS = ("fusion", "call", "async-start")
_FURTHEST = 64
"""Instructions to look through. Further off, a cause would be no more than a guess."""

_Member = tuple[int, ...]
"""The indices of a value within nested tuples, outermost first."""


def _is_transparent(instruction: Instruction) -> bool:
    opcode = instruction.opcode
    return opcode == "opt-barrier" or opcode.endswith(("-done", "-update"))


def producer(instruction: Instruction) -> Instruction:
    """The instruction that computes a value.

    Within a loop, its state is followed to the first value; after the loop, to the last.
    """
    member: _Member = ()
    while True:
        opcode, operands, caller = (
            instruction.opcode,
            instruction.operands,
            instruction.computation.caller,
        )
        is_entered = opcode in _CALLS or (opcode == "while" and member)
        if is_entered and instruction.called and instruction.called[-1].root:
            instruction = instruction.called[-1].root
            continue
        slot = 0
        if opcode == "get-tuple-element":
            member = (*instruction.numbers("index"), *member)
        elif opcode == "tuple" and member:
            slot, member = member[0], member[1:]
        elif opcode == "parameter" and caller is not None and caller.opcode == "conditional":
            operands, slot = caller.operands, caller.called.index(instruction.computation) + 1
        elif opcode == "parameter" and caller is not None:
            operands, slot = caller.operands, sum(instruction.numbers("value"))
        elif not _is_transparent(instruction):
            return instruction
        if slot >= len(operands):
            return instruction
        instruction = operands[slot]


def consumers(instruction: Instruction, member: _Member = ()) -> Iterator[Instruction]:
    """The instructions that compute with a value, or with one member of a tuple."""
    pending = deque([(instruction, member)])
    while pending:
        value, member = pending.popleft()
        caller = value.computation.caller
        if value is value.computation.root and caller is not None and caller.opcode in _CALLS:
            pending.append((caller, member))
        for user in value.users:
            slot = user.operands.index(value)
            if user.opcode == "get-tuple-element":
                if list(member[:1]) in ([], user.numbers("index")):
                    pending.append((user, member[1:]))
            elif user.opcode == "tuple":
                pending.append((user, (slot, *member)))
            elif user.opcode in _CALLS and user.called and slot in user.called[0].parameters:
                pending.append((user.called[0].parameters[slot], member))
            elif _is_transparent(user):
                pending.append((user, member))
            else:
                yield user


def producers(instruction: Instruction) -> Iterator[Instruction]:
    return map(producer, instruction.operands)


def search(
    start: Iterable[Instruction],
    step: Callable[[Instruction], Iterable[Instruction]],
    passes: Callable[[Instruction], bool],
) -> Iterator[Instruction]:
    """Nearest first, the instructions at which a walk by `consumers` or `producers` stops."""
    pending = list(dict.fromkeys(start))
    seen = set(pending)
    for instruction in islice(pending, _FURTHEST):
        if passes(instruction):
            following = [other for other in dict.fromkeys(step(instruction)) if other not in seen]
            seen.update(following)
            pending += following
        else:
            yield instruction
