"""The card of an operation that has bodies, and the ports and regions that it opens to."""

from collections.abc import Callable
from typing import Any

from jpviz._format import counted, shorten
from jpviz._ir import Graph, Op, Value
from jpviz._view.borders import Border, PortOf
from jpviz._view.bundles import Terminal, bundle
from jpviz._view.cards import Card
from jpviz._view.names import keys_of

_WRAPPERS = {
    "jit": "jit", "pjit": "jit", "remat2": "checkpoint", "custom_jvp_call": "custom_jvp",
    "custom_vjp_call": "custom_vjp", "custom_vmap_call": "custom_vmap", "call_hi_primitive": "",
    "closed_call": "", "eval_jaxpr": "",
}  # fmt: skip
_PORT_WORDS = {
    "next": "next carry", "written": "final", "ref": "Ref", "join": "join shards", "index": "which",
    "test": "go on?", "returned": "result",
}  # fmt: skip
_NAMED_PORTS = frozenset({"carry", "each", "shard", "ref", "argument", "written"})
_ENTRANCES = frozenset({"literal", "index", "carry", "each", "shard", "ref", "argument"})


def _is_pmap(graph: Graph, op: Op) -> bool:
    """From JAX 0.10, pmap is a jit around a shard_map, both of a function `_fun` of JAX's."""
    is_wrapper = op.primitive in ("jit", "shard_map")
    return op.primitive == "xla_pmap" or (
        is_wrapper and graph.bodies[op.regions[0].body].name == "_fun"
    )


def holder_name(graph: Graph, op: Op) -> str:
    """What the user would call it, and so what `expand` matches."""
    if _is_pmap(graph, op):
        return "pmap"
    if op.form != "call":
        return "switch" if op.form == "cond" and len(op.regions) > 2 else op.primitive
    body = graph.bodies[op.regions[0].body]
    given = str(op.param("name", ""))
    name = (given or body.name) if body.origin == "jax" else (body.name or given)
    name = name.strip("<>") or op.primitive
    if body.origin == "user":
        return name
    name = name.lstrip("_") or name
    spelled = graph.frames[op.frame].callee if op.frame is not None else ""
    return spelled if spelled.rpartition(".")[2] == name else name


def holder_card(graph: Graph, op: Op, index: int, operands: list[Value]) -> Card:
    bodies = [graph.bodies[region.body] for region in op.regions]
    size = sum(body.size for body in bodies) + (op.form == "opaque")
    title = name = holder_name(graph, op)
    origin, look = "user", "control"
    if op.form == "call":
        origin = bodies[0].origin
        look = "library" if origin == "jax" else "group"
        words = [] if origin == "jax" else [_WRAPPERS.get(op.primitive, op.primitive)]
    else:
        words = _frame_words(op) + [
            body.name
            for body in bodies
            if len(bodies) == 1 and body.origin != "jax" and body.name not in ("lambda", "_fun")
        ]
        title += f" ×{op.param('length')}" * (op.form == "scan")
    literals = [value.literal for value in operands if value.literal is not None]
    given = f" · with {shorten(', '.join(literals), 24)}" if literals else ""
    only_wraps = op.form == "call" and _is_pmap(graph, op)
    card = Card(
        f"op{index}", "holder", title, look, " · ".join(filter(None, words)),
        counted(size, "op") + given, index, index + 1, size, op.phase, op.frame, name, op.form,
        origin,
    )  # fmt: skip
    if only_wraps:
        card.inline, card.framed, card.origin = True, False, "user"
    return card


def _frame_words(op: Op) -> list[str]:
    words = ["reverse"] * (op.param("reverse") is True)
    if op.form == "scan" and op.param("unroll", 1) != 1:
        words.append(f"unroll={op.param('unroll')}")
    if op.param("grid"):
        words.append(f"grid={op.param('grid')}")
    mesh: Any = op.param("mesh") if op.primitive == "shard_map" else None
    if mesh:
        manual: Any = op.param("newly_manual_axes", op.param("manual_axes", ()))
        axes = (f"{axis}={size}" + ("" if axis in manual else " (auto)") for axis, size in mesh)
        words.append(f"mesh({', '.join(axes)})")
    if op.primitive == "xla_pmap":
        axis = str(op.param("axis_name"))
        words.append(f"mesh({axis if axis.isidentifier() else 'pmap'}={op.param('axis_size')})")
    return words


def holder_children(
    graph: Graph,
    op: Op,
    holder: Card,
    border: Border,
    value_of: Callable[[PortOf], Value],
    cards_of: Callable[[int], list[Card]],
    types: bool,
) -> list[Card]:
    by_role: dict[str, list[Terminal]] = {}
    for port in border.ports:
        by_role.setdefault(port.role, []).append(_terminal(port, value_of(port)))
    before: list[Card] = []
    after: list[Card] = []
    for role, terminals in by_role.items():
        kind: Any = "literal" if role == "literal" else "port"
        title = "literals" if role == "literal" else _port_word(role)
        cards = bundle(f"{holder.key}_{role}", kind, title, terminals, types, role, holder.start)
        (before if role in _ENTRANCES else after).extend(cards)
    carry = next((card for card in before if card.subkind == "carry"), None)
    for card in after:
        if carry is not None and card.subkind in ("next", "final"):
            card.is_small = carry.is_small  # They are the same values, so they bundle alike.
    regions = [
        _region_card(graph, op, holder, number, cards_of) for number in range(len(op.regions))
    ]
    return [*before, *regions, *after]


def _port_word(role: str) -> str:
    return "unchanged" if role.startswith("passed") else _PORT_WORDS.get(role, role)


def _terminal(port: PortOf, value: Value) -> Terminal:
    if port.role == "literal":
        return Terminal(port.key, (value.literal or "",), value.type)
    path = tuple(keys_of(value.name)) if port.role in _NAMED_PORTS else ()
    return Terminal(port.key, path, value.type, _port_word(port.role), port.note)


def _region_card(
    graph: Graph, op: Op, holder: Card, number: int, cards_of: Callable[[int], list[Card]]
) -> Card:
    region = op.regions[number]
    body = graph.bodies[region.body]
    name = "" if body.name == "lambda" and region.title else body.name
    if not body.ops and op.form == "cond":
        name = name or "no operations"
    title = region.title or name or "body"
    return Card(
        f"{holder.key}_{number}", "region", title, "branch" if region.title else "group",
        name if name != title else "", counted(body.size, "op"), holder.start, holder.stop,
        body.size, frame=holder.frame, stem=title, origin=body.origin, index=number,
        body=region.body, inline=op.form in ("call", "mapped", "kernel"),
        framed=bool(region.title), make_children=lambda: cards_of(region.body),
    )  # fmt: skip
