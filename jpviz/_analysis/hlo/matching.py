"""Tying instructions to equations without tags, by what JAX itself writes into their metadata.

That is a primitive, a name stack and source lines. Equations that agree in all three, as a Python
loop makes them, are paired with their instructions by size and then in the order of the dataflow.
"""

from collections import defaultdict
from collections.abc import Sequence

from jpviz._analysis.hlo.equations import product_under_layout, types_at
from jpviz._analysis.hlo.signatures import Signature, Signatures
from jpviz._analysis.hlo.text import Instruction, Module
from jpviz._analysis.hlo.work import is_product
from jpviz._ir import Graph, Path
from jpviz._ir.primitives import CONTRACTIONS


def match(graph: Graph, module: Module, known: Signatures) -> None:
    """Set the `path` of each instruction."""
    words = [
        {w for one in side for w in one.scopes} for side in (known.equations, known.instructions)
    ]
    common = words[0] & words[1]
    groups: dict[tuple[tuple[Signature, ...], str, object], list[Instruction]] = defaultdict(list)
    for wanted, instructions in known.instructions.items():
        scores = {option: _score(wanted, option, common) for option in _options(known, wanted)}
        top = max(scores.values(), default=None)
        best = tuple(option for option, score in scores.items() if score == top)
        for instruction in instructions if best else ():
            groups[best, instruction.opcode, instruction.arrays].append(instruction)
    depths = _depths(module)
    taken: set[Path | None] = {None}
    # A product that bears a transpose's name has fewer equations to choose from, so it goes first.
    for (best, _, _), instructions in sorted(groups.items(), key=lambda pair: _is_dot(pair[0][0])):
        paths = sorted(path for option in best for path in known.equations[option])
        if is_product(instructions[0]):
            products = {path: product_under_layout(graph, path) for path in paths}
            paths = [path for path in paths if products[path] not in taken] or paths
        paths = _of_size(graph, paths, instructions[0].size, module.is_partitioned)
        for at, instruction in enumerate(sorted(instructions, key=depths.__getitem__)):
            instruction.path = paths[at * len(paths) // len(instructions)]
            if is_product(instruction):
                taken.add(products[instruction.path])


def _options(known: Signatures, wanted: Signature) -> Sequence[Signature]:
    at_line, alike = known.at_line(wanted), known.of_primitive(wanted.primitive)
    if wanted.primitive in CONTRACTIONS and not any(_is_dot([one]) for one in at_line):
        return alike or at_line  # The function was edited.
    if not wanted.lines and "while" in wanted.scopes:  # It may be the loop's own bookkeeping.
        return [*alike, *known.of_primitive("while")]
    return at_line or alike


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


def _of_size(graph: Graph, paths: list[Path], size: int, may_be_shard: bool) -> list[Path]:
    """The equations whose result has this size, whole, sharded or split; all if none has."""
    sizes = {path: sum(one.size or 0 for one in types_at(graph, path)[1][:1]) for path in paths}
    fitting = [
        p for p in paths if sizes[p] == size or (may_be_shard and size and not sizes[p] % size)
    ]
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
