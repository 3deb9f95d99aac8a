"""Reading a pydot graph as a user's script would, and checking it against the model."""

import html
import re
from typing import NamedTuple

PLUMBING = {
    "broadcast_in_dim", "convert_element_type", "reshape", "squeeze", "transpose",
    "expand_dims", "copy", "pvary", "reshard",
}  # fmt: skip


def unquoted(value):
    return str(value or "").replace("\\\n", "").strip('"')


def words(label):
    """The text of an HTML-like label."""
    text = re.sub(r"<[^<>]*>", "", re.sub(r"</tr>", " ", unquoted(label)[1:-1]))
    return " ".join(html.unescape(text).replace("\\\\", "\\").split())


class Node(NamedTuple):
    id: str
    classes: list
    text: str
    covers: str
    source: str
    clusters: tuple

    @property
    def kind(self):
        return self.classes[0]


class Edge(NamedTuple):
    source: str
    target: str
    classes: list
    text: str


class Picture:
    def __init__(self, dot):
        self.nodes, self.clusters = {}, []
        pending = [(dot, ())]
        while pending:
            graph, around = pending.pop()
            if graph is not dot and graph.get("style") == '"rounded,filled"':
                around = (*around, words(graph.get("label")))
                self.clusters.append(around[-1])
            for node in graph.get_nodes():
                if node.get_name() not in ("node", "edge", "graph"):
                    get = lambda name, node=node: unquoted(node.get(name))  # noqa: E731
                    assert get("id") == node.get_name() and get("id") not in self.nodes
                    self.nodes[get("id")] = Node(
                        get("id"),
                        get("class").split(),
                        words(node.get("label")),
                        get("covers"),
                        get("source"),
                        around,
                    )
            pending += [(inner, around) for inner in reversed(graph.get_subgraphs())]
        self.arrows = [
            Edge(
                self.nodes[e.get_source()].source or e.get_source(),
                e.get_destination(),
                unquoted(e.get("class")).split(),
                words(e.get("label")),
            )
            for e in dot.get_edges()
        ]
        # One arrow may stand for several edges: at a frame's border, or to a derivative.
        self.edges = [
            arrow._replace(source=source, target=target)
            for arrow, e in zip(self.arrows, dot.get_edges())
            for source in (arrow.source, *unquoted(e.get("sources")).split())
            for target in (arrow.target, *unquoted(e.get("targets")).split())
        ]
        assert all(edge.source in self.nodes and edge.target in self.nodes for edge in self.edges)

    def texts(self, kind=None):
        return [node.text for node in self.nodes.values() if kind in (None, node.kind)]

    def node(self, text):
        (found,) = [node for node in self.nodes.values() if node.text.startswith(text)]
        return found

    def links(self, kind):
        """(source's text, target's text) for each edge of a kind."""
        return {
            (self.nodes[e.source].text, self.nodes[e.target].text)
            for e in self.edges
            if e.classes[0] == kind
        }

    def holds_ports(self, id_):
        """Whether a node is a port, or a library's work with the ports of its inner loops."""
        node = self.nodes[id_]
        ports = [key for key in node.covers.split() if key[0] == "o" and "const" not in key]
        return node.kind == "port" or (node.kind == "folded" and bool(ports))

    def dependencies(self, without=()):
        """Edges between the nodes that are not ports, followed through any ports."""
        before = {}
        for edge in self.edges:
            if edge.classes[0] != "effect" and edge not in without:
                before.setdefault(edge.target, set()).add(edge.source)
        found = set()
        for target in (id_ for id_, node in self.nodes.items() if node.kind != "port"):
            seen, pending = set(), list(before.get(target, ()))
            while pending:
                source = pending.pop()
                if source not in seen and self.holds_ports(source):
                    pending += before.get(source, ())
                seen.add(source)
            found |= {
                (s, target)
                for s in seen
                if self.nodes[s].kind not in ("port", "literal") and s != target
            }
        return found

    def has_cycle(self):
        edges = {(e.source, e.target) for e in self.edges if e.classes[0] != "carry"}
        while edges:
            targets = {target for _, target in edges}
            remaining = {(source, target) for source, target in edges if source in targets}
            if remaining == edges:
                return True
            edges = remaining
        return False


def model_dependencies(graph, picture):
    """What the model says about the nodes of this picture, worked out without the view's code."""
    owner = {}
    for node in picture.nodes.values():
        covered = []
        for key in node.covers.split() or ["" if node.kind == "folded" else node.id]:
            if key[:1].isalpha():
                covered.append(key)
                continue
            place, _, stop = key.partition(":")
            path = tuple(int(step) for step in place.split(".") if step)
            covered += [(*path[:-1], at) for at in range(path[-1], int(stop))] if stop else [path]
        assert not any(key in owner for key in covered)
        owner.update(dict.fromkeys(covered, node.id))
    found = set()

    def consume(node, sources, count):
        found.update((source, node) for each in sources for source in each if source != node)
        return [{node}] * count

    def enter(body, path, inputs):
        if path in owner:
            return consume(owner[path], inputs, len(body.outputs))
        prefix = "".join(f"op{path[at]}_{path[at + 1]}_" for at in range(0, len(path), 2))
        known = dict(zip(body.inputs, inputs))
        known.update((value, {owner[f"{prefix}const{at}"]}) for at, value in enumerate(body.consts))
        for index, op in enumerate(body.ops):
            operands, here = [known.get(value, set()) for value in op.operands], (*path, index)
            results = consume(owner[here], operands, len(op.results)) if here in owner else None
            if results is None and not op.regions:  # Only JAX's plumbing may go without a node.
                assert op.primitive in PLUMBING, f"{here} is not in the picture"
                results = [set().union(*operands)] * len(op.results)
            elif results is None or (
                op.form == "opaque" and picture.nodes[owner[here]].kind == "op"
            ):
                inside = hold(op, here, operands)
                results = results or inside
            known.update(zip(op.results, results))
        return [known.get(value, set()) for value in body.outputs]

    def hold(op, path, operands):
        results = [set(operands[0]) if op.form == "cond" else set() for _ in op.results]
        operands = [set(sources) for sources in operands]
        before = None
        while before != operands:  # A carry may reach another carry only on a later trip.
            before = [set(sources) for sources in operands]
            for number, region in enumerate(op.regions):
                body = graph.bodies[region.body]
                inputs = [
                    set() if port.slot is None else set(operands[port.slot])
                    for port in region.inputs
                ]
                carries = iter([port.slot for port in region.inputs if port.role == "carry"])
                for port, sources in zip(region.outputs, enter(body, (*path, number), inputs)):
                    if port.role == "test":
                        results = [each | sources for each in results]
                    elif port.role == "carry":
                        slot = next(carries)
                        operands[slot] |= sources
                        results[port.slot] |= operands[slot] if op.form == "while" else sources
                    elif port.slot is not None:
                        results[port.slot] |= sources
                for at, slot in region.written:
                    writes = [
                        i
                        for i, inner in enumerate(body.ops)
                        if ("write", body.inputs[at]) in inner.ref_accesses()
                    ]
                    results[slot] = {owner[(*path, number, writes[-1])]}
        return results

    outputs = enter(graph.root, (), [{owner[f"in{at}"]} for at in range(len(graph.inputs))])
    for at, sources in enumerate(outputs):
        consume(owner[f"out{at}"], [sources], 0)
    return found


def assert_exact(graph, dot):
    picture = Picture(dot)
    drawn, expected = picture.dependencies(), model_dependencies(graph, picture)
    assert expected - drawn == set()
    # The one arrow to a derivative joins two nodes or frames, whichever of their work is read.
    kept = [e for e in picture.edges if {"residual", "level"} <= set(e.classes)]
    drawn = picture.dependencies(without=kept) if kept else drawn
    is_bundled = any(
        "bundle" in node.classes or node.kind == "folded"
        for node in picture.nodes.values()
        if picture.holds_ports(node.id)
    )
    if is_bundled:  # Paths through a bundle of ports cannot be told apart.
        plain = (e for e in picture.edges if e.classes[0] != "effect")
        drawn &= {e[:2] for e in plain if not any(map(picture.holds_ports, e[:2]))}
    assert drawn - expected - {e[:2] for e in kept} == set()
    assert not picture.has_cycle()
    return picture


def count_operations(closed):
    """The equations without a body, once per call site, counted on the jaxpr itself."""
    count = 0
    for eqn in getattr(closed, "jaxpr", closed).eqns:
        params = [
            p
            for value in eqn.params.values()
            for p in (value if isinstance(value, tuple) else [value])
        ]
        bodies = [p for p in params if hasattr(p, "eqns")]
        count += (
            1
            if not bodies or eqn.primitive.name.startswith("scatter")
            else sum(map(count_operations, bodies))
        )
    return count
