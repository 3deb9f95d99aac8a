"""The equations that an instruction computes, which are not always the one whose name it bears.

XLA folds a transpose into a product and keeps the transpose's name, merges products that share an
operand, splits a long contraction into a product and a sum, and leaves some instructions unnamed.
"""

from jpviz._analysis.hlo.dataflow import MOVES, consumers, producers, search
from jpviz._analysis.hlo.equations import product_under_layout, types_at, upstream
from jpviz._analysis.hlo.text import Instruction
from jpviz._analysis.hlo.work import is_product
from jpviz._ir import Graph, Op, Path
from jpviz._ir.primitives import CONTRACTIONS, REARRANGEMENTS, primitive
from jpviz._ir.sites import op_at

Fractions = dict[Path, float]
"""Each operation's part of some work. The parts sum to 1, unless there are none."""


def normalised(weights: Fractions) -> Fractions:
    total = sum(weights.values())
    return {path: weight / total for path, weight in weights.items() if weight}


def origins(graph: Graph, instruction: Instruction) -> Fractions:
    """The equations that an instruction computes.

    One without a name goes with what it feeds, unless it calls something unknown.
    """
    if instruction.path is None and (expanded := _expanded(graph, instruction)) is not None:
        return {expanded: 1}
    if is_product(instruction):
        return _products(graph, instruction)
    if (product := _finished_product(graph, instruction)) is not None:
        return _products(graph, product)
    path = _own_path(graph, instruction)
    if path is not None:
        return {path: 1}
    if instruction.opcode == "custom-call":
        return {}
    if (served := _served(instruction, ())) is not None:
        return origins(graph, served)
    # It lays out a result for the caller.
    sources = search([instruction], producers, lambda one: one.opcode in MOVES and not one.path)
    source = next((one for one in sources if one.path is not None), None)
    return {} if source is None or source is instruction else origins(graph, source)


def _expanded(graph: Graph, instruction: Instruction) -> Path | None:
    """The product that XLA expanded into a call with this instruction in it."""
    caller = instruction.computation.caller
    while caller is not None and caller.opcode == "fusion":
        caller = caller.computation.caller
    path = caller.path if caller is not None and caller.opcode == "call" else None
    return path if path and op_at(graph, path).primitive in CONTRACTIONS else None


def _own_path(graph: Graph, instruction: Instruction) -> Path | None:
    path = instruction.path
    if path is None:
        return None
    op = op_at(graph, path)
    is_join = instruction.opcode == "concatenate" and op.primitive not in REARRANGEMENTS
    if is_join and any(map(is_product, consumers(instruction))):
        return None  # It joins the operands of merged products, under the name of one's maker.
    if op.regions and (
        instruction.opcode in ("reduce", "reduce-window") or is_product(instruction)
    ):
        # No loop or call needs these for its bookkeeping, so it has lost a name of its own.
        served = _served(instruction, path)
        return path if served is None else served.path
    return path


def _served(instruction: Instruction, within: Path) -> Instruction | None:
    """The nearest instruction that takes this one's result, and is named after one in `within`."""

    def is_outside(user: Instruction) -> bool:
        return user.path in (None, within) or (user.path or ())[: len(within)] != within

    return next(search(consumers(instruction), consumers, is_outside), None)


def _products(graph: Graph, product: Instruction) -> Fractions:
    if len(merged := _merged(graph, product)) > 1:
        return normalised(merged)
    path = _own_path(graph, product)
    if path is not None and _is_lowered_to_products(op_at(graph, path)):
        return {path: 1}
    if path is None and (served := _served(product, ())) is not None:
        path = served.path
    if path is None:
        return {}
    return {product_under_layout(graph, path) or _product_of_size(graph, path, product.size): 1}


def _is_lowered_to_products(op: Op) -> bool:
    """Whether XLA may make products of it, as of a triangular solve or an unknown primitive."""
    return not op.regions and primitive(op.primitive).family in ("", "decomposition")


def _merged(graph: Graph, product: Instruction) -> Fractions:
    """The products that XLA merged into one, by size. The slices of its result keep their names."""

    def passes(user: Instruction) -> bool:
        return user.opcode in MOVES or _sums_parts(graph, user)

    sizes: Fractions = {}
    for piece in search(consumers(product), consumers, passes):
        named = piece.path if piece.opcode == "slice" else None
        if named and (path := product_under_layout(graph, named)):
            sizes[path] = piece.size
    return sizes


def _sums_parts(graph: Graph, instruction: Instruction) -> bool:
    """Whether it is the sum that completes a product whose contraction was split."""
    path = instruction.path
    return instruction.opcode == "reduce" and bool(path and product_under_layout(graph, path))


def _finished_product(graph: Graph, instruction: Instruction) -> Instruction | None:
    if not _sums_parts(graph, instruction):
        return None
    sources = search(producers(instruction), producers, lambda source: source.opcode in MOVES)
    return next(filter(is_product, sources), None)


def _product_of_size(graph: Graph, user: Path, size: int) -> Path:
    """The nearest product of this size at or before `user`; `user` if there is none."""
    for path in filter(None, upstream(graph, user)):
        if op_at(graph, path).primitive in CONTRACTIONS:
            whole = types_at(graph, path)[1][0].size or 0
            if whole == size or (graph.mesh and size and whole % size == 0):
                return path
    return user
