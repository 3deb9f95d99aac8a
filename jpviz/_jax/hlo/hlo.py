"""XLA's text of a compiled program, as computations and instructions."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from jpviz._ir import Path

_COMPUTATION = re.compile(r"(ENTRY )?%?([\w.\-]+) .*\{(?:,.*)?$")
_INSTRUCTION = re.compile(r"\s+(ROOT )?%?([\w.\-]+) = (\(.*?\)|\S+) ([a-z][\w\-]*)\(")
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_PUNCTUATION = re.compile(_STRING + r"|[()\[\]{},]")
_FLAT = r'[^"()\[\]{}]*'
_FLAT_BRACKETS = re.compile(rf"\(({_FLAT})\)")
_FLAT_ATTRIBUTE = re.compile(rf", (\w+)=([\w%.\-]+|\{{{_FLAT}(?:{_STRING}{_FLAT})*\}})(?=, \w+=|$)")
"""Most lines have no bracket inside another, and are read without counting brackets."""
_OP_NAME = re.compile(f"op_name=({_STRING})")
_NAME = re.compile(r"%([\w.\-]+)")
_CALLING = (
    "calls", "to_apply", "condition", "body", "branch_computations", "false_computation",
    "true_computation", "called_computations", "select", "scatter",
)  # fmt: skip


class Instruction(NamedTuple):
    name: str
    """Unique in the module, without the `%`. The profiler's events carry it."""
    opcode: str
    type: str
    """As XLA writes it, for one device: `f32[4,8]{1,0}`, `(s32[], f32[8]{0})`."""
    operands: tuple[str, ...]
    """Names of instructions in the same computation."""
    attributes: Mapping[str, str]
    """Raw text by name. What a `parameter` or `constant` has in its brackets is under `value`."""
    called: tuple[str, ...]
    """Names of computations. A loop's are its test, then its body."""
    path: Path | None
    """The equation that it came from. What XLA adds for a loop or a call has that one's path."""
    is_root: bool = False


class Computation(NamedTuple):
    name: str
    instructions: tuple[Instruction, ...]


class Module(NamedTuple):
    name: str
    attributes: Mapping[str, str]
    """Raw text by name, such as `num_partitions`."""
    computations: Mapping[str, Computation]
    """By name, each before those that call it."""
    entry: str

    def instructions(self) -> Iterator[Instruction]:
        for computation in self.computations.values():
            yield from computation.instructions


def parse(text: str, path_of: Callable[[str], Path | None] = lambda op_name: None) -> Module:
    header, *lines = text.lstrip().split("\n")
    name, _, rest = header.removeprefix("HloModule ").partition(",")
    computations: dict[str, Computation] = {}
    entry = current = ""
    instructions: list[Instruction] = []
    for line in lines:
        if not current:
            if opening := _COMPUTATION.match(line):
                current, instructions = opening[2], []
                entry = current if opening[1] else entry
        elif line.startswith("}"):
            computations[current] = Computation(current, tuple(instructions))
            current = ""
        elif start := _INSTRUCTION.match(line):
            instructions.append(_instruction(start, path_of))
    return Module(name.strip(), _attributes(rest), computations, entry)


def _instruction(start: re.Match[str], path_of: Callable[[str], Path | None]) -> Instruction:
    root, name, type_, opcode = start.groups()
    inside, rest = _bracketed(start.string, start.end() - 1)
    attributes = _attributes(rest)
    operands = tuple(_NAME.findall(inside))
    if opcode in ("parameter", "constant"):
        operands, attributes["value"] = (), inside
    called = tuple(
        callee for key in _CALLING if key in attributes for callee in _NAME.findall(attributes[key])
    )
    op_name = _OP_NAME.search(attributes.get("metadata", ""))
    path = path_of(op_name[1]) if op_name else None
    return Instruction(name, opcode, type_, operands, attributes, called, path, bool(root))


def _outside_brackets(text: str, start: int = 0) -> Iterator[re.Match[str]]:
    """The commas, and the closing brackets, that no bracket or string encloses."""
    depth = 0
    for mark in _PUNCTUATION.finditer(text, start):
        first = mark[0][0]
        depth += (first in "([{") - (first in ")]}")
        if depth == 0 and first != '"':
            yield mark


def _bracketed(line: str, start: int) -> tuple[str, str]:
    """What the bracket at `start` encloses, and what follows it."""
    if flat := _FLAT_BRACKETS.match(line, start):
        return flat[1], line[flat.end() :]
    closing = next(_outside_brackets(line, start), None)
    end = closing.start() if closing else len(line)
    return line[start + 1 : end], line[end + 1 :]


def _attributes(text: str) -> dict[str, str]:
    flat = _FLAT_ATTRIBUTE.findall(text)
    if sum(len(key) + len(value) + len(", =") for key, value in flat) == len(text):
        return dict(flat)
    commas = [mark.start() for mark in _outside_brackets(text) if mark[0] == ","]
    attributes: dict[str, str] = {}
    key = ""
    for start, end in zip([-1, *commas], [*commas, len(text)]):
        part = text[start + 1 : end]
        word, equals, value = part.strip().partition("=")
        if equals and word.isidentifier():
            key = word
            attributes[key] = value
        elif key:  # A value with a bare comma in it.
            attributes[key] += f",{part}"
    return attributes
