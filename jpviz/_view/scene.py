"""The cards and wires of a whole program, made as they are asked for, whatever is open."""

import functools
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence

from jpviz._format import counted
from jpviz._ir import Graph, Leaf, Value
from jpviz._view.borders import Border, PortOf
from jpviz._view.bundles import Terminal, bundle
from jpviz._view.callbacks import Callbacks
from jpviz._view.cards import Card, Kind
from jpviz._view.holders import holder_card, holder_children
from jpviz._view.labels import Label, label, named_axes
from jpviz._view.names import brief, keys_of
from jpviz._view.packing import Packer, Pin
from jpviz._view.structure import Structure
from jpviz._view.wires import Wire, body_wires

WIDEST = 40
"""The most children that a card opens to."""


class Scene:
    def __init__(
        self,
        graph: Graph,
        *,
        types: bool = True,
        groups: bool = True,
        widest: int = WIDEST,
        pins: Mapping[int, Sequence[Pin]] | None = None,
    ) -> None:
        self.graph = graph
        self.types = types
        self.groups = groups
        self.widest = widest
        self.pins = pins or {}
        self.structure = Structure(graph)
        self.callbacks = Callbacks(graph)
        self._panels: dict[int, Panel] = {}
        self._inherited = _inherited_names(graph)
        root = len(graph.bodies) - 1
        function = Card(
            "function", "region", graph.name, "group", holds=counted(graph.root.size, "op"),
            size=graph.root.size, body=root, framed=False, itself=True,
            make_children=lambda: _mark_itself(self.panel(root).cards),
        )  # fmt: skip
        self.roots = [
            *self._leaves("input", "in", graph.inputs, graph.root.inputs),
            function,
            *self._leaves("output", "out", graph.outputs, graph.root.outputs),
        ]

    def panel(self, body: int) -> "Panel":
        if body not in self._panels:
            self._panels[body] = Panel(self, body)
        return self._panels[body]

    def value(self, body: int, index: int) -> Value:
        value = self.graph.bodies[body].values[index]
        name = self._inherited.get((body, index))
        return value._replace(name=name) if name else value

    def _leaves(
        self, kind: Kind, prefix: str, leaves: Sequence[Leaf], values: Sequence[int]
    ) -> list[Card]:
        terminals = [
            Terminal(
                f"{prefix}{at}",
                leaf.keys,
                self.graph.root.values[value].type,
                "updated" * (leaf.held and kind == "output"),
            )
            for at, (leaf, value) in enumerate(zip(leaves, values))
        ]
        return bundle(f"{kind}s", kind, f"{kind}s", terminals, self.types)


def _mark_itself(cards: list[Card]) -> list[Card]:
    """What no line of the user's calls is the function itself, inside jit, grad or pmap."""
    levels = [cards]
    for level in levels:
        alone = sum(card.stop > card.start for card in level) == 1
        for card in level:
            is_call = card.subkind in ("call", "mapped", "function", "module", "primitive")
            if card.inline or (is_call and card.frame is None and card.can_open):
                card.itself = True
                card.framed &= not (
                    alone and card.subkind != "mapped" and card.detail in ("", "jit")
                )
                if card.kind != "group" and (card.origin != "jax" or alone):
                    levels.append(card.children)
    return cards


def _inherited_names(graph: Graph) -> dict[tuple[int, int], str]:
    """A body with one caller knows the values that it closes over by that caller's names."""
    uses = Counter(region.body for body in graph.bodies for op in body.ops for region in op.regions)
    names: dict[tuple[int, int], str] = {}
    for index, body in reversed(list(enumerate(graph.bodies))):
        for op in body.ops:
            for region in op.regions:
                inner = graph.bodies[region.body]
                if uses[region.body] > 1:
                    continue
                for value, port in zip(inner.inputs, region.inputs):
                    if (
                        port.role == "pass"
                        and port.slot is not None
                        and not inner.values[value].name
                    ):
                        operand = op.operands[port.slot]
                        if name := names.get((index, operand)) or body.values[operand].name:
                            names[region.body, value] = name
    return names


class Panel:
    """The cards and wires of one body."""

    def __init__(self, scene: Scene, index: int) -> None:
        self._scene = scene
        self.index = index
        self.body = scene.graph.bodies[index]
        self._packer = Packer(
            scene.graph, index, scene.structure, scene.widest, scene.pins.get(index, ())
        )
        self._labels: dict[int, Label] = {}
        self._borders: dict[int, Border] = {}
        self._inside: dict[int | None, list[int]] = {}
        for number, group in enumerate(self.body.groups if scene.groups else ()):
            self._inside.setdefault(group.parent, []).append(number)
        bodies = scene.graph.bodies
        sizes = (
            sum(bodies[r.body].size for r in op.regions) + (op.form == "opaque")
            if op.regions
            else 1
            for op in self.body.ops
        )
        self._size_before = [0, *itertools.accumulate(sizes)]

    @functools.cached_property
    def wires(self) -> list[Wire]:
        return body_wires(self.body)

    @functools.cached_property
    def cards(self) -> list[Card]:
        body, types = self.body, self._scene.types
        consts = [
            Terminal(f"const{at}", tuple(keys_of(body.values[value].name)), body.values[value].type)
            for at, value in enumerate(body.consts)
        ]
        literals = [
            Terminal(f"literal{at}", (body.values[value].literal or "",), body.values[value].type)
            for at, value in enumerate(body.outputs)
            if body.values[value].literal is not None
        ]
        return [
            *bundle("consts", "const", "constants", consts, types),
            *self._between(None, 0, len(body.ops), body.name),
            *bundle("literals", "literal", "literals", literals, types),
        ]

    def border(self, index: int) -> Border:
        if index not in self._borders:
            self._borders[index] = Border(self._scene.graph, self.body, index)
        return self._borders[index]

    def label(self, index: int) -> Label:
        if index not in self._labels:
            op = self.body.ops[index]
            self._labels[index] = label(
                op, self._values(op.operands), self._values(op.results), self._scene.types
            )
        return self._labels[index]

    def _values(self, indices: Sequence[int]) -> list[Value]:
        return [self._scene.value(self.index, index) for index in indices]

    def _between(self, parent: int | None, start: int, stop: int, name: str) -> list[Card]:
        cards: list[Card] = []
        for number in self._inside.get(parent, ()):
            group = self.body.groups[number]
            inside = self.body.ops[group.start : group.stop] if group.kind == "primitive" else ()
            if any(map(named_axes, inside)):
                continue  # A collective stays in sight.
            cards += map(self._equation, range(start, group.start))
            cards.append(self._group(number))
            start = group.stop
        cards += map(self._equation, range(start, stop))
        is_top = parent is None and self.index == len(self._scene.graph.bodies) - 1
        if (
            len(cards) == 1
            and not is_top
            and cards[0].subkind == "call"
            and cards[0].stem.rpartition(".")[2] == name.rpartition(".")[2]
        ):
            cards[0].inline, cards[0].framed = True, False  # One function in two wrappers.
        return self._packer.pack(cards)

    def _group(self, number: int) -> Card:
        group = self.body.groups[number]
        size = self._size_before[group.stop] - self._size_before[group.start]
        title = brief(group.name, 48)
        if group.class_name and not group.name.startswith(group.class_name):
            title += f": {group.class_name}"
        origin = "jax" if group.kind == "primitive" else "library" if group.library else "user"
        look = group.phase if group.phase in ("backward", "recompute") else "group"
        holds = counted(size, "op")
        if origin == "library":
            holds += self._scene.callbacks.text(self.index, group.start, group.stop, number)
        return Card(
            f"g{number}", "group", title, "library" if origin == "jax" else look, "",
            holds, group.start, group.stop, size, group.phase, group.frame,
            group.class_name or group.name, group.kind, origin, index=number,
            make_children=lambda: self._between(number, group.start, group.stop, group.name),
        )  # fmt: skip

    def _equation(self, index: int) -> Card:
        op = self.body.ops[index]
        if not op.regions:
            return self._operation(index, f"op{index}")
        card = holder_card(self._scene.graph, op, index, self._values(op.operands))
        if card.look == "group" and op.phase in ("backward", "recompute"):
            card.look = op.phase
        if card.origin == "library":
            card.holds += self._scene.callbacks.text(self.index, index, index + 1)
        card.make_children = lambda: self._opened(card)
        return card

    def _operation(self, index: int, key: str) -> Card:
        op = self.body.ops[index]
        title, detail, _ = self.label(index)
        has_effect = any(not effect.startswith(("read", "write")) for effect in op.effects)
        look = "effect" if has_effect or op.primitive == "pure_callback" else "op"
        return Card(
            key, "op", title, "collective" if named_axes(op) else look, detail, start=index,
            stop=index + 1, size=1, phase=op.phase, frame=op.frame, stem=op.primitive,
            subkind=op.primitive, origin="jax",
        )  # fmt: skip

    def _opened(self, holder: Card) -> list[Card]:
        scene, index = self._scene, holder.start
        op = self.body.ops[index]

        def value_of(port: PortOf) -> Value:
            return (
                scene.value(*port.inner) if port.inner else scene.value(self.index, port.value or 0)
            )

        cards = holder_children(
            scene.graph,
            op,
            holder,
            self.border(index),
            value_of,
            lambda body: scene.panel(body).cards,
            scene.types,
        )
        if op.form == "opaque":
            itself = self._operation(index, f"op{index}_op")
            itself.leaves = (itself.key,)
            cards.insert(0, itself)
        return cards
