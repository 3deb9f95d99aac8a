"""The card of an operation that has bodies, and the ports and regions that it opens to."""

from collections.abc import Callable, Sequence
from typing import Any

from jpviz._ir import Graph, Op, Value
from jpviz._ir.keys import keys_of
from jpviz._ir.mesh import is_pmap, manual_axes, mesh_of
from jpviz._ir.primitives import primitive
from jpviz._view.borders import Border, PortOf
from jpviz._view.bundles import Terminal, bundle
from jpviz._view.cards import Card
from jpviz._view.labels import call_label
from jpviz._view.names import is_anonymous

_PORT_WORDS = {
    "next": "next carry", "written": "final {}", "ref": "Ref {}", "join": "join shards",
    "index": "which", "test": "go on?", "returned": "result", "result": "result", "final": "final",
    "passed": "{} unchanged", "stack": "stack", "literal": "{}",
}  # fmt: skip
"""What a port reads, round the name of its value. Any other reads as its role, then the name."""
_FOLDED_PORT_WORDS = _PORT_WORDS | {"carry": "↻ {}", "next": "next {} ↻", "stack": "stack {}"}
"""Where a loop has no back edge, the two ports of a carry have one name."""
_ENTRANCES = frozenset({"literal", "index", "carry", "each", "shard", "ref", "argument"})
_MOST_PORTS = 3
"""More ports of one role than this are one node."""


def higher_order_name(graph: Graph, op: Op) -> str:
    """What the user would call it, and so what `expand` matches."""
    if is_pmap(graph, op):
        return "pmap"
    if op.form != "call":
        return "switch" if op.form == "cond" and len(op.regions) > 2 else op.primitive
    body = graph.bodies[op.regions[0].body]
    given = str(op.param("name", ""))
    name = (op.called or given or body.name) if body.origin == "jax" else (body.name or given)
    name = name.strip("<>") or primitive(op.primitive).label or op.primitive
    if body.origin == "user":
        return name
    name = name.lstrip("_") or name
    spelled = graph.frames[op.frame].callee if op.frame is not None else ""
    return spelled if spelled.rpartition(".")[2] == name else name


def higher_order_card(graph: Graph, owner: int, index: int) -> Card:
    op = graph.bodies[owner].ops[index]
    bodies = [graph.bodies[region.body] for region in op.regions]
    name = higher_order_name(graph, op)
    card = Card(
        f"op{index}", "higher_order", name, "control", start=index, stop=index + 1,
        size=sum(body.size for body in bodies) + (op.form == "opaque"), phase=op.phase,
        frame=op.frame, stem=name, subkind=op.form,
    )  # fmt: skip
    if op.form != "call":
        card.origin = _control_origin(graph, op)
        names = [b.name for b in bodies[-1:] if b.origin == "user" and op.form != "cond"]
        words = [*_settings(op), *(name for name in names if not is_anonymous(name))]
        card.detail = " · ".join(filter(None, words))
        if op.form == "scan":
            length = op.param("length")
            card.title += f" ×{length:,}" if isinstance(length, int) else f" ×{length}"
    elif is_pmap(graph, op):
        card.inline, card.framed = True, False
    else:
        body = bodies[0]
        card.origin, card.package, card.transforms = body.origin, body.package, body.transforms
        card.is_module, card.stem = bool(body.class_name), body.class_name or name
        card.look = "library" if body.origin != "user" and not card.is_module else "group"
        if op.primitive == "unfinished":
            card.detail = f"{op.param('name')}, unfinished".removeprefix("call, ")
        elif body.origin == "user":
            card.detail = primitive(op.primitive).label
        elif body.origin == "jax":
            card.title, card.detail, _ = call_label(graph, owner, index, index + 1)
            card.stem = card.title
    return card


def _control_origin(graph: Graph, op: Op) -> str:
    """Who wrote the loop or branch, whoever wrote its bodies."""
    if op.frame is not None:
        return "library" if graph.frames[op.frame].library else "user"
    return "user" if any(graph.bodies[r.body].origin == "user" for r in op.regions) else "jax"


def _settings(op: Op) -> list[str]:
    words = ["reverse"] if op.param("reverse") is True else []
    if op.form == "scan" and op.param("unroll", 1) != 1:
        words.append(f"unroll={op.param('unroll')}")
    if op.param("grid"):
        words.append(f"grid={op.param('grid')}")
    if op.primitive == "shard_map" and (mesh := mesh_of(op)):
        manual = manual_axes(op)
        axes = (f"{axis}={n}" + ("" if axis in manual else " (auto)") for axis, n in mesh.items())
        words.append(f"mesh({', '.join(axes)})")
    if op.primitive == "xla_pmap":
        axis = str(op.param("axis_name"))
        words.append(f"mesh({axis if axis.isidentifier() else 'pmap'}={op.param('axis_size')})")
    return words


def higher_order_children(
    graph: Graph,
    op: Op,
    owner: Card,
    border: Border,
    values: Sequence[Value],
    value_of: Callable[[PortOf], Value],
    cards_of: Callable[[int], list[Card]],
    types: bool,
    is_folded: bool,
) -> list[Card]:
    by_role: dict[str, list[Terminal]] = {}
    for port in border.ports:
        terminal = _terminal(port, value_of(port))
        if (
            is_folded
            and port.role == "carry"
            and port.value is not None
            and (first := values[port.value].literal)
        ):
            terminal = terminal._replace(note=f"from {first}")
        by_role.setdefault(port.role, []).append(terminal)
    # A library's names for its state tell the reader nothing.
    if is_folded and owner.origin != "user":
        by_role = {
            role: terminals if role == "literal" else [t._replace(path=()) for t in terminals]
            for role, terminals in by_role.items()
        }
    carries = by_role.get("carry", ())
    for role in by_role.keys() & {"next", "final"}:  # They are the same values, so named alike.
        by_role[role] = [t._replace(path=carry.path) for t, carry in zip(by_role[role], carries)]
    before: list[Card] = []
    after: list[Card] = []
    for role, terminals in by_role.items():
        kind: Any = "literal" if role == "literal" else "port"
        table = _FOLDED_PORT_WORDS if is_folded else _PORT_WORDS
        words = table.get(role.rstrip("0123456789_"), f"{role} {{}}")
        is_state = is_folded and role in ("carry", "next")
        unnamed = "state" if is_state else "literals" if role == "literal" else ""
        key = f"{owner.key}_{role}"
        for card in bundle(key, kind, unnamed, terminals, types, role, owner.start, words):
            is_flat = card.count <= 2 or all(len(t.path) == 1 for t in terminals)
            card.is_small &= card.count <= _MOST_PORTS and is_flat
            (before if role in _ENTRANCES else after).append(card)
    regions = [
        _region_card(graph, op, owner, number, cards_of) for number in range(len(op.regions))
    ]
    return [*before, *regions, *after]


def _terminal(port: PortOf, value: Value) -> Terminal:
    path = (value.literal or "",) if port.role == "literal" else keys_of(value.name)
    note = f"if {port.note}" if port.role.startswith("passed") else port.note
    return Terminal(port.key, path, value.type, note)


def _region_card(
    graph: Graph, op: Op, owner: Card, number: int, cards_of: Callable[[int], list[Card]]
) -> Card:
    region = op.regions[number]
    body = graph.bodies[region.body]
    name = "" if is_anonymous(body.name) else body.name
    if not body.ops and op.form == "cond":
        name = name or "no operations"
    is_users = op.form == "opaque" and body.origin == "user"  # Its parameter's name says less.
    title = (name if is_users else "") or region.title or name or "body"
    return Card(
        f"{owner.key}_{number}", "region", title, "branch" if region.title else "group",
        name if name != title else "", owner.start, owner.stop, body.size, frame=owner.frame,
        stem=title, origin=body.origin, index=number, body=region.body, package=body.package,
        is_module=bool(body.class_name), inline=op.form in ("call", "mapped", "kernel", "scan"),
        framed=bool(region.title or (body.class_name and op.form == "scan")),
        make_children=lambda: cards_of(region.body),
    )  # fmt: skip
