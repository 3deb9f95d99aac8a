"""XLA's text of a compiled program (HLO), as linked computations and instructions.

jaxlib's own reader gives an instruction neither its shape nor its metadata, so the text is parsed.
"""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from jpviz._ir import Path, Type

_COMPUTATION = re.compile(r"(ENTRY )?%?([\w.\-]+) .*\{(?:,.*)?$")
_INSTRUCTION = re.compile(r"\s+(ROOT )?%?([\w.\-]+) = (\(.*?\)|\S+) ([a-z][\w\-]*)\(")
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_PUNCTUATION = re.compile(_STRING + r"|[()\[\]{},]")
_FLAT = r'[^"()\[\]{}]*'
_FLAT_BRACKETS = re.compile(rf"\(({_FLAT})\)")
_KEY = r"[A-Za-z_][\w\-]*"
_FLAT_ATTRIBUTE = re.compile(
    rf", ({_KEY})=([\w%.\-]+|\{{{_FLAT}(?:{_STRING}{_FLAT})*\}})(?=, {_KEY}=|$)"
)
"""Most lines have no bracket inside another, and are read without counting brackets."""
_OP_NAME = re.compile(f"op_name=({_STRING})")
_NAME = re.compile(r"%([\w.\-]+)")
_ARRAY = re.compile(r"([a-z]\w*)\[([\d,<=]*)\]")
_TRIPS = re.compile(r'"known_trip_count":\{"n":"(\d+)"')
_CALLING = (
    "calls", "to_apply", "condition", "body", "branch_computations", "true_computation",
    "false_computation", "called_computations", "select", "scatter",
)  # fmt: skip


@dataclass(eq=False, repr=False)
class Instruction:
    name: str
    """Its name without the `%`. The profiler's events carry it."""
    opcode: str
    type: str
    """Its type as XLA writes it, for one device: `f32[4,8]{1,0}`, `(s32[], f32[8]{0})`."""
    attribute_text: str
    """What follows its operands. Few instructions need it parsed."""
    computation: Computation
    operands: list[Instruction] = field(default_factory=list)
    users: list[Instruction] = field(default_factory=list)
    called: list[Computation] = field(default_factory=list)
    """A loop's are its test, then its body."""
    path: Path | None = None
    """The equation whose name it bears. What XLA adds for a loop or a call bears that one's."""

    @functools.cached_property
    def attributes(self) -> dict[str, str]:
        """Raw text by name. What a `parameter` has in its brackets is under `value`."""
        return _attributes(self.attribute_text)

    @property
    def op_name(self) -> str:
        """JAX's name stack and primitive: `jit(f)/Dense_0/dot_general`."""
        found = _OP_NAME.search(self.attribute_text)
        # XLA joins the names of merged instructions with a semicolon.
        return found[1][1:-1].partition(";")[0] if found else ""

    @property
    def arrays(self) -> tuple[Type, ...]:
        return _arrays(self.type)

    @property
    def array(self) -> Type:
        """Its result, or the first member of a tuple."""
        return self.arrays[0] if self.arrays else Type(self.type, (), 0)

    @property
    def size(self) -> int:
        return self.array.size or 0

    @property
    def target(self) -> str:
        """The function that a `custom-call` calls."""
        is_call = self.opcode == "custom-call"
        return self.attributes.get("custom_call_target", "").strip('"') if is_call else ""

    @property
    def trips(self) -> int | None:
        """A loop's trip count, if XLA knows it."""
        known = _TRIPS.search(self.attribute_text)
        return int(known[1]) if known else None

    def numbers(self, attribute: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", self.attributes.get(attribute, ""))]


@dataclass(eq=False, repr=False, slots=True)
class Computation:
    name: str
    instructions: list[Instruction] = field(default_factory=list)
    """The instructions, each after its operands."""
    parameters: dict[int, Instruction] = field(default_factory=dict)
    root: Instruction | None = None
    caller: Instruction | None = None
    """The instruction that calls it. Only a scalar combiner has several: this is the first."""

    @property
    def is_fused(self) -> bool:
        return self.caller is not None and self.caller.opcode == "fusion"


class Module(NamedTuple):
    name: str
    attributes: dict[str, str]
    """Raw text by name, such as `num_partitions`."""
    computations: list[Computation]
    """The computations, each before those that call it."""
    entry: Computation

    @property
    def devices(self) -> int:
        return math.prod(
            int(self.attributes.get(key, 1)) for key in ("num_partitions", "replica_count")
        )

    @property
    def is_partitioned(self) -> bool:
        """Whether its arrays may be shards. A module in a trace has lost its count of devices."""
        return self.devices > 1 or "_spmd" in self.entry.name or self.name.startswith("pmap_")

    def instructions(self) -> Iterator[Instruction]:
        for computation in self.computations:
            yield from computation.instructions


def parse(text: str) -> Module:
    """Parse a module. A line that cannot be read is left out, and so is any reference to it."""
    header, *lines = text.lstrip().split("\n")
    name, _, rest = header.removeprefix("HloModule ").partition(",")
    computations: dict[str, Computation] = {}
    entry = Computation("")
    current: Computation | None = None
    named: dict[str, Instruction] = {}
    for line in lines:
        if current is None:
            if opening := _COMPUTATION.match(line):
                current, named = Computation(opening[2]), {}
                entry = current if opening[1] else entry
        elif line.startswith("}"):
            computations[current.name], current = current, None
        elif start := _INSTRUCTION.match(line):
            instruction = named[start[2]] = _instruction(start, current, named)
            if "%" in instruction.attribute_text:
                _link_calls(instruction, computations)
    return Module(name.strip(), _attributes(rest), list(computations.values()), entry)


def _instruction(
    start: re.Match[str], computation: Computation, named: dict[str, Instruction]
) -> Instruction:
    is_root, name, type_, opcode = start.groups()
    inside, rest = _bracketed(start.string, start.end() - 1)
    rest = f", value={inside}{rest}" if opcode == "parameter" else rest
    instruction = Instruction(name, opcode, type_, rest, computation)
    computation.instructions.append(instruction)
    if is_root:
        computation.root = instruction
    if opcode not in ("parameter", "constant"):
        instruction.operands = [named[name] for name in _NAME.findall(inside) if name in named]
    if opcode == "parameter" and inside.isdecimal():
        computation.parameters[int(inside)] = instruction
    for operand in dict.fromkeys(instruction.operands):
        operand.users.append(instruction)
    return instruction


def _link_calls(instruction: Instruction, computations: dict[str, Computation]) -> None:
    if instruction.opcode in ("async-update", "async-done"):  # They repeat their start's.
        return
    texts = (instruction.attributes[key] for key in _CALLING if key in instruction.attributes)
    names = (name for text in texts for name in _NAME.findall(text))
    instruction.called = [computations[name] for name in names if name in computations]
    for computation in instruction.called:
        computation.caller = computation.caller or instruction


@functools.lru_cache(maxsize=4096)
def _arrays(text: str) -> tuple[Type, ...]:
    arrays = []
    for dtype, extents in _ARRAY.findall(text):
        bits = re.search(r"\d+", dtype)
        name = "bool" if dtype == "pred" else re.sub(r"^s(?=\d)", "i", dtype)
        shape = tuple(int(extent) for extent in re.findall(r"\d+", extents))
        arrays.append(Type(name, shape, -(-int(bits[0]) // 8) if bits else 1))
    return tuple(arrays)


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
        if equals and re.fullmatch(_KEY, word):
            key = word
            attributes[key] = value
        elif key:  # A value with a bare comma in it.
            attributes[key] += f",{part}"
    return attributes
