"""Finding the equation of a product or convolution that XLA rewrote and left without its name."""

import itertools
from collections import deque
from collections.abc import Iterator

from jpviz._ir import Graph, Path, ops_along
from jpviz._ir.links import Links
from jpviz._ir.primitives import CONTRACTIONS

PRODUCT_OPCODES = ("dot", "convolution")
_FURTHEST = 64
"""How many equations to look at."""


def product_behind(graph: Graph, links: Links, user: Path, elements: int) -> Path:
    """The nearest product of this size at or before `user`; `user` if there is none."""
    for path in itertools.islice(_upstream(graph, links, user), _FURTHEST):
        body, _, op = ops_along(graph, path)[-1]
        if op.primitive in CONTRACTIONS:
            size = graph.bodies[body].values[op.results[0]].type.size or 0
            if size == elements or (graph.mesh and elements and size % elements == 0):
                return path
    return user


def _upstream(graph: Graph, links: Links, start: Path) -> Iterator[Path]:
    """The equation and those that feed it, nearest first, through calls."""
    pending, seen = deque([start]), {start}
    while pending:
        path = pending.popleft()
        yield path
        for value in ops_along(graph, path)[-1][2].operands:
            maker = _maker(graph, links, path, value)
            if maker is not None and maker not in seen:
                seen.add(maker)
                pending.append(maker)


def _maker(graph: Graph, links: Links, user: Path, value: int) -> Path | None:
    """The equation that made a value, looking back from an equation of the same body."""
    while True:
        *owners, (body, _, _) = ops_along(graph, user)
        if (position := links.position(body, value)) is not None:
            if not owners:
                return None
            owner = owners[-1][2]
            slot = owner.regions[user[-2]].inputs[position].slot
            if slot is None:
                return None
            user, value = user[:-2], owner.operands[slot]
            continue
        at = links.maker(body, value)
        if at is None:
            return None
        op, user = graph.bodies[body].ops[at], (*user[:-1], at)
        inner = graph.bodies[op.regions[0].body] if op.form == "call" else None
        if inner is None or not inner.ops:
            return user
        user, value = (*user, 0, len(inner.ops) - 1), inner.outputs[op.results.index(value)]
