"""Tying instructions to equations without tags, by what JAX itself writes into their metadata.

That is a primitive, a name stack and source lines. Equations that agree in all three, as a Python
loop makes them, are paired with their instructions by size and then in the order of the dataflow.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jpviz._analysis.hlo.equations import product_under_layout, types_at
from jpviz._analysis.hlo.stack_frames import SourceLine, source_line, stack_reader
from jpviz._analysis.hlo.text import Instruction, Module
from jpviz._analysis.hlo.work import is_product
from jpviz._ir import Graph, Op, Path, call_stack
from jpviz._ir.index import index_of
from jpviz._ir.primitives import CONTRACTIONS
from jpviz._ir.repetition import running_regions

_WORD = re.compile(r"[\w.]+")
_LOWERED_AS = {"scan": "while", "pjit": "jit", "remat2": "checkpoint"}
_PHASE_WORDS = {"recompute": "rematted_computation"}


class Signature(NamedTuple):
    primitive: str
    is_backward: bool
    scopes: frozenset[str]
    lines: tuple[SourceLine, ...]
    """Innermost first."""


class Equations:
    """The graph's operations in each of their calls, by what their metadata would say."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.paths: dict[Signature, list[Path]] = defaultdict(list)
        self._by_primitive: dict[str, list[Signature]] = defaultdict(list)
        self._by_line: dict[SourceLine, list[Signature]] = defaultdict(list)
        for path, op, scopes in _walk(graph):
            stack = call_stack(graph, path)
            lines = tuple(source_line(frame.file, frame.line) for frame in stack)
            is_backward = index_of(graph).phase(path) in ("backward", "recompute")
            signature = Signature(
                _LOWERED_AS.get(op.primitive, op.primitive), is_backward, scopes, lines
            )
            if signature not in self.paths:
                self._by_primitive[signature.primitive].append(signature)
                # JAX leaves the frames of some libraries out, so any up to the user's may be first.
                own = next((at for at, frame in enumerate(stack) if not frame.library), len(stack))
                for line in set(lines[: own + 1]):
                    self._by_line[line].append(signature)
            self.paths[signature].append(path)

    def at_line(self, wanted: Signature) -> Sequence[Signature]:
        return next((self._by_line[line] for line in wanted.lines if line in self._by_line), ())

    def of_primitive(self, name: str) -> Sequence[Signature]:
        return self._by_primitive.get(name, ())


def signatures(module: Module, text: str) -> dict[Signature, list[Instruction]]:
    """Of the instructions that came from an equation."""
    stack, found = stack_reader(text), defaultdict(list)
    for instruction in module.instructions():
        scopes, slash, last = instruction.op_name.rpartition("/")
        if slash and instruction.opcode != "parameter":
            # Old versions put the parameters after the primitive, and a call is `jit(name)`.
            primitive = re.split(r"[\[(]", last)[0]
            words = frozenset(_WORD.findall(f"{scopes}/{last if '(' in last else ''}"))
            signature = Signature(primitive, "transpose(" in scopes, words, stack(instruction))
            found[signature].append(instruction)
    return found


def lines_agree(equations: Equations, wanted: Sequence[Signature]) -> bool:
    """False if the source has been edited, or the trace has none of it."""
    known = [one for one in wanted if equations.of_primitive(one.primitive)]
    agreeing = sum(
        any(other.primitive == one.primitive for other in equations.at_line(one)) for one in known
    )
    return 2 * agreeing > len(known)


def match(graph: Graph, module: Module, text: str) -> None:
    """Set the `path` of each instruction."""
    equations, named = Equations(graph), signatures(module, text)
    words = [{word for one in side for word in one.scopes} for side in (equations.paths, named)]
    common, uses_lines = words[0] & words[1], lines_agree(equations, list(named))
    groups: dict[tuple[tuple[Signature, ...], str, object], list[Instruction]] = defaultdict(list)
    for wanted, instructions in named.items():
        options = equations.at_line(wanted) if uses_lines else ()
        if uses_lines and not options and "while" in wanted.scopes:  # A loop's own bookkeeping.
            options = equations.of_primitive("while")
        options = options or equations.of_primitive(wanted.primitive)
        scores = {option: _score(wanted, option, common) for option in options}
        top = max(scores.values(), default=None)
        best = tuple(option for option in options if scores[option] == top)
        for instruction in instructions if best else ():
            groups[best, instruction.opcode, instruction.arrays].append(instruction)
    depths = _depths(module)
    taken: set[Path | None] = {None}
    # A product that bears a transpose's name has fewer equations to choose from, so it goes first.
    for (best, _, _), instructions in sorted(groups.items(), key=lambda pair: _is_dot(pair[0][0])):
        paths = sorted(path for option in best for path in equations.paths[option])
        if is_product(instructions[0]):
            products = {path: product_under_layout(graph, path) for path in paths}
            paths = [path for path in paths if products[path] not in taken] or paths
        paths = _of_size(graph, paths, instructions[0].size, module.devices)
        for at, instruction in enumerate(sorted(instructions, key=depths.__getitem__)):
            instruction.path = paths[at * len(paths) // len(instructions)]
            if is_product(instruction):
                taken.add(products[instruction.path])


def _is_dot(options: Sequence[Signature]) -> bool:
    return options[0].primitive in CONTRACTIONS


def _score(wanted: Signature, option: Signature, common: set[str]) -> tuple[int, ...]:
    return (
        option.primitive == wanted.primitive,
        option.is_backward == wanted.is_backward,
        -len((option.scopes ^ wanted.scopes) & common),
        # An operation that JAX lowers to several names them after it.
        option.primitive in wanted.scopes,
        len(set(option.lines) & set(wanted.lines)),
    )


def _of_size(graph: Graph, paths: list[Path], size: int, devices: int) -> list[Path]:
    """Those of whose result this is the size or a shard's, else a split product's, else all."""
    sizes = {path: sum(one.size or 0 for one in types_at(graph, path)[1][:1]) for path in paths}
    wholes = {size * count for count in range(1, devices + 1) if devices % count == 0}
    fitting = [path for path in paths if sizes[path] in wholes]
    return fitting or [path for path in paths if sizes[path] and size % sizes[path] == 0] or paths


def _depths(module: Module) -> dict[Instruction, tuple[int, ...]]:
    """The longest chain of operands behind each instruction, after that of what calls it."""
    depths: dict[Instruction, tuple[int, ...]] = {}
    for computation in reversed(module.computations):
        outside = depths.get(computation.caller, ()) if computation.caller else ()
        for instruction in computation.instructions:
            depth = max((depths[operand][-1] for operand in instruction.operands), default=0)
            depths[instruction] = (*outside, depth + 1)
    return depths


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
            if op.phase in _PHASE_WORDS:
                scopes |= {_PHASE_WORDS[op.phase]}
            if op.regions:
                scopes = scopes.union(_WORD.findall(str(op.param("name", ""))))
            yield (*region, at), op, scopes
            for slot, inner in running_regions(op) if op.form != "kernel" else ():
                word = f"branch_{slot}_fun" if op.form == "cond" else op.form
                pending.append(
                    ((*region, at, slot), inner.body, scopes | {_LOWERED_AS.get(word, word)})
                )
