"""Whether a module without tags was compiled from the program in a graph."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from jpviz._analysis.hlo.equations import INPUT, upstream
from jpviz._analysis.hlo.schedule import scan_trips
from jpviz._analysis.hlo.signatures import Signature, Signatures
from jpviz._analysis.hlo.text import Instruction, Module
from jpviz._analysis.hlo.work import is_product
from jpviz._analysis.liveness import liveness_of
from jpviz._ir import Graph, Type, ops_along, primitives
from jpviz._ir.sites import op_at

_OPCODES = {
    "tanh": "tanh", "exp": "exponential", "log": "log", "sin": "sine", "cos": "cosine",
    "sort": "sort", "dot_general": "dot", "conv_general_dilated": "convolution",
}  # fmt: skip
"""Primitives that a compiler all but never optimises away."""
_ELEMENTARY = _OPCODES.keys() | primitives.family(
    "add sub mul div neg abs max min sqrt rsqrt reduce_sum reduce_max reduce_min"
)
"""Primitives that JAX lowers to one instruction. Any other may be lowered to some of these."""
_NO_ARITHMETIC = primitives.VIEWS | primitives.REARRANGEMENTS | {"convert_element_type", "jit"}


class Mismatch(NamedTuple):
    kind: Literal["argument", "result", "extra", "missing", "loop"]
    """What only the module has (argument, extra primitive, loop length), or only the graph."""
    what: str


def mismatch(graph: Graph, module: Module, known: Signatures, is_namesake: bool) -> Mismatch | None:
    """The first difference, if any. Under another name, every primitive has to be there."""
    found = itertools.chain(
        _type_mismatches(graph, module),
        _primitive_mismatches(graph, module, known, is_namesake),
        _loop_mismatches(graph, known),
    )
    return next(found, None)


def _type_mismatches(graph: Graph, module: Module) -> Iterator[Mismatch]:
    """The arguments and results whose types differ between the graph and the module.

    Scalars may be static on one side, and JAX drops unused arguments.
    """
    root, tiles = graph.root, None if module.is_partitioned else 1
    given = [root.values[value].type for value in root.inputs]
    given += [body.values[value].type for body in graph.bodies for value in body.consts]
    # The largest first, so that none finds its array taken by a shard that would fit several.
    for parameter in sorted(module.entry.parameters.values(), key=lambda one: -one.size):
        fitting = [w for w in given if _is_shard(parameter.array, w, _tiles(parameter) or tiles)]
        if fitting:
            given.remove(min(fitting, key=lambda whole: whole.size or 0))
        elif parameter.size > 1:
            yield Mismatch("argument", parameter.array.text)
    results = module.entry.root.arrays if module.entry.root else ()
    for leaf, value in zip(graph.outputs, root.outputs):
        whole = root.values[value].type
        is_computed = not leaf.held and value not in root.inputs and whole.size != 1
        if is_computed and not any(_is_shard(part, whole, tiles) for part in results):
            yield Mismatch("result", whole.text)


def _tiles(parameter: Instruction) -> int | None:
    """Into how many distinct shards an argument is cut, if its sharding says."""
    sharding = parameter.attributes.get("sharding", "")
    if listed := re.search(r"devices=\[([\d,]+)\]", sharding):
        counts = [int(count) for count in listed[1].split(",")]
        return math.prod(counts[: len(parameter.array.shape)])
    return 1 if "replicated" in sharding else None


def _is_shard(part: Type, whole: Type, tiles: int | None) -> bool:
    """Whether it is one of that many shards; with None, of any number."""
    is_plain = whole.kind == "array" and not whole.dtype.startswith("key")  # To XLA, keys are u32.
    if is_plain and part.dtype != whole.dtype and max(part.itemsize, whole.itemsize) > 1:
        return False
    if is_plain and tiles == 1:
        return part.shape == whole.shape
    count, rest = divmod(whole.nbytes or 0, part.nbytes or 1)
    return not rest and tiles in (None, count)


def _primitive_mismatches(
    graph: Graph, module: Module, known: Signatures, is_namesake: bool
) -> Iterator[Mismatch]:
    named = known.instructions
    for wanted in named:
        if wanted.primitive in _ELEMENTARY and not known.of_primitive(wanted.primitive):
            near = known.at_line(wanted) or known.equations
            if {one.primitive for one in near} <= _ELEMENTARY | _NO_ARITHMETIC:
                yield Mismatch("extra", wanted.primitive)
    present = {one.primitive for one in named} | {one.opcode for one in module.instructions()}
    if any(map(is_product, module.instructions())):
        present |= primitives.CONTRACTIONS
    if any(map(_absorbs_a_function, module.instructions())):
        present |= {"tanh", "exp"}
    liveness = liveness_of(graph)
    for body, live in liveness.ops.items():
        for at in live:
            op = graph.bodies[body].ops[at]
            name = "while" if op.form == "while" or (scan_trips(op) or 0) > 1 else op.primitive
            is_expected = name in (_OPCODES if is_namesake else _ELEMENTARY | {"while"})
            if is_expected and name not in present and _OPCODES.get(name) not in present:
                path = liveness.path(body, at)
                is_launched = all(op.form != "kernel" for _, _, op in ops_along(graph, path))
                if is_launched and INPUT in upstream(graph, path):
                    yield Mismatch("missing", name)


def _loop_mismatches(graph: Graph, known: Signatures) -> Iterator[Mismatch]:
    """The scans whose length no loop of their line has, even with trips peeled or paired."""
    trips: dict[tuple[Signature, ...], set[int | None]] = defaultdict(set)
    for wanted, instructions in known.instructions.items():
        if loops := [one.trips for one in instructions if one.opcode == "while"]:
            scans = tuple(one for one in known.at_line(wanted) if one.primitive == "while")
            trips[scans].update(loops)
    for scans, found in trips.items():
        lengths = [scan_trips(op_at(graph, path)) for one in scans for path in known.equations[one]]
        allowed = {(n - peeled) // by for n in lengths if n for peeled in range(3) for by in (1, 2)}
        is_certain = lengths and None not in found and all(n and n > 1 for n in lengths)
        if is_certain and found.isdisjoint(allowed):
            yield Mismatch("loop", str(max(n or 0 for n in found)))


def _absorbs_a_function(call: Instruction) -> bool:
    has_activation = re.search(
        r'"epilogue":"\w*(GELU|SILU)', call.attributes.get("backend_config", "")
    )
    return bool(has_activation) or call.target.startswith("__cudnn$fmha")
