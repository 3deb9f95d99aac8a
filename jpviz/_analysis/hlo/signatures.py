"""What JAX writes of an equation into its instructions' metadata, read from either side."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from jpviz._analysis.hlo.stack_frames import Location, location, stack_reader
from jpviz._analysis.hlo.text import Instruction, Module
from jpviz._ir import Graph, Op, Path, call_stack
from jpviz._ir.graph import BACKWARD_PHASES
from jpviz._ir.index import index_of
from jpviz._ir.repetition import running_regions

_WORD = re.compile(r"[\w.]+")
_LOWERED_AS = {"scan": "while", "pjit": "jit", "remat2": "checkpoint"}

_Line = tuple[str, int]


class Signature(NamedTuple):
    primitive: str
    is_backward: bool
    scopes: frozenset[str]
    """The words of its name stack."""
    lines: tuple[_Line, ...]
    """File and line, innermost first."""


class Signatures:
    """The signatures of a graph's operations, in each call, and of a module's instructions."""

    def __init__(self, graph: Graph, module: Module, text: str) -> None:
        self.equations: dict[Signature, list[Path]] = defaultdict(list)
        self.instructions: dict[Signature, list[Instruction]] = defaultdict(list)
        self._by_primitive: dict[str, list[Signature]] = defaultdict(list)
        self._by_line: dict[_Line, list[Signature]] = defaultdict(list)
        self._locations: dict[str, set[Location]] = defaultdict(set)
        for path, op, scopes in _walk(graph):
            self._add_equation(graph, path, op, scopes)
        named = list(_named(module, text))
        moved = self._moved({(one.primitive, stack) for _, one, stack in named})
        for instruction, signature, stack in named:
            self.instructions[signature._replace(lines=tuple(map(moved, stack)))].append(
                instruction
            )

    def at_line(self, wanted: Signature) -> Sequence[Signature]:
        """The equations that were made by the same line as an instruction."""
        return next((self._by_line[line] for line in wanted.lines if line in self._by_line), ())

    def of_primitive(self, name: str) -> Sequence[Signature]:
        return self._by_primitive.get(name, ())

    def _add_equation(self, graph: Graph, path: Path, op: Op, scopes: frozenset[str]) -> None:
        frames = call_stack(graph, path)
        stack = [location(frame.file, frame.line, frame.function) for frame in frames]
        signature = Signature(
            # JAX lowers each of its cuDNN wrappers to the primitive inside.
            _LOWERED_AS.get(op.primitive, op.primitive.removesuffix("_wrapper")),
            index_of(graph).phase(path) in BACKWARD_PHASES,
            scopes,
            tuple((where.file, where.line) for where in stack),
        )
        if signature not in self.equations:
            self._by_primitive[signature.primitive].append(signature)
            self._locations[signature.primitive].update(stack)
            # JAX leaves the frames of some libraries out, so any up to the user's may be first.
            own = next((at for at, frame in enumerate(frames) if not frame.library), len(frames))
            for line in set(signature.lines[: own + 1]):
                self._by_line[line].append(signature)
        self.equations[signature].append(path)

    def _moved(self, stacks: set[tuple[str, tuple[Location, ...]]]) -> Callable[[Location], _Line]:
        """Where each recorded line is now. Edits above a function shift it, and cells are renamed.

        A function has moved by whatever puts most of its primitives on lines that have them.
        """
        votes: dict[tuple[str, str], Counter[_Line]] = defaultdict(Counter)
        for primitive, then in {(name, where) for name, stack in stacks for where in stack}:
            votes[then.file, then.function].update(
                (now.file, now.line - then.line)
                for now in self._locations.get(primitive, ())
                if (now.function == then.function if then.function else now.file == then.file)
            )
        moves = {
            key: max(found, key=lambda m: (found[m], m[0] == key[0], -abs(m[1]), m))
            for key, found in votes.items()
            if found
        }

        def moved(then: Location) -> _Line:
            file, shift = moves.get((then.file, then.function), (then.file, 0))
            return file, then.line + shift

        return moved


def _named(
    module: Module, text: str
) -> Iterator[tuple[Instruction, Signature, tuple[Location, ...]]]:
    """The instructions that came from an equation. Their lines are as they were recorded."""
    stack = stack_reader(text)
    for instruction in module.instructions():
        scopes, slash, last = instruction.op_name.rpartition("/")
        if slash and instruction.opcode != "parameter":
            # Old versions put the parameters after the primitive, and a call is `jit(name)`.
            primitive = re.split(r"[\[(]", last)[0]
            words = frozenset(_WORD.findall(f"{scopes}/{last}" if "(" in last else scopes))
            signature = Signature(primitive, "transpose(" in scopes, words, ())
            yield instruction, signature, stack(instruction)


def _walk(graph: Graph) -> Iterator[tuple[Path, Op, frozenset[str]]]:
    """Each operation in each call, with the words that JAX's name stack would have for it."""
    index = index_of(graph)
    pending: list[tuple[Path, int, frozenset[str]]] = [((), len(graph.bodies) - 1, frozenset())]
    for region, number, outside in pending:
        body = graph.bodies[number]
        by_group: dict[int | None, frozenset[str]] = {None: outside}
        for at, group in enumerate(body.groups):
            name = group.name if group.kind in ("module", "scope") else ""
            by_group[at] = by_group[group.parent].union(_WORD.findall(name))
        for at, op in enumerate(body.ops):
            scopes = by_group[index.group(number, at)]
            if op.phase == "recompute":
                scopes |= {"rematted_computation"}
            if op.regions:
                scopes = scopes.union(_WORD.findall(str(op.param("name", ""))))
            yield (*region, at), op, scopes
            for slot, inner in running_regions(op) if op.form != "kernel" else ():
                word = f"branch_{slot}_fun" if op.form == "cond" else op.form
                words = scopes | {_LOWERED_AS.get(word, word)}
                pending.append(((*region, at, slot), inner.body, words))
