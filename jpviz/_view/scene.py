"""The cards and wires of a whole program, made as they are asked for, whatever is open."""

import functools
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence

from jpviz._ir import Body, Graph, Group, Region, Value
from jpviz._ir.keys import keys_of
from jpviz._view.borders import Border, PortOf
from jpviz._view.bundles import Terminal, bundle
from jpviz._view.cards import Card
from jpviz._view.contents import Contents
from jpviz._view.higher_order import higher_order_card, higher_order_children
from jpviz._view.labels import Label, call_label, label, named_axes
from jpviz._view.names import brief
from jpviz._view.packing import Packer, Pin
from jpviz._view.results import Results
from jpviz._view.sections import in_sections
from jpviz._view.statements import Statements
from jpviz._view.wires import Wires

WIDEST = 40
"""The most children that a card opens to."""
_HANDFUL, _HANDFUL_OF_NUMBERS, _HANDFUL_OPERATIONS = 4, 6, 24
"""Expressions of the source, and the operations that they may have become."""


class Scene:
    def __init__(
        self,
        graph: Graph,
        *,
        types: bool = True,
        groups: bool = True,
        statements: bool = True,
        widest: int = WIDEST,
        pins: Mapping[int, Sequence[Pin]] | None = None,
    ) -> None:
        self.graph = graph
        self.types = types
        self.groups = groups
        self.statements = statements
        self.widest = widest
        self.pins = pins or {}
        self.contents = Contents(graph)
        self.is_spelled_out = _is_a_handful(graph)
        """The program is so small that its first picture shows each operation."""
        self._panels: dict[int, Panel] = {}
        self.values = _with_inherited_names(graph)
        root = len(graph.bodies) - 1
        function = Card(
            "function", "region", graph.name, "group", size=graph.root.size, body=root,
            framed=statements and bool(graph.root.class_name), itself=True,
            make_children=lambda: _mark_itself(self.panel(root).cards),
        )  # fmt: skip
        self.roots = [
            *bundle("inputs", "input", "inputs", _inputs(graph), types),
            function,
            *bundle("outputs", "output", "outputs", _outputs(graph), types),
        ]

    @functools.cached_property
    def _called_forward(self) -> set[str]:
        groups = [group for body in self.graph.bodies for group in body.groups]
        names = {group.name for group in groups if group.phase != "backward"}
        has_forward = any(group.phase == "forward" for group in groups)
        return names | {body.name for body in self.graph.bodies} if has_forward else set()

    def is_rule(self, group: Group) -> bool:
        """Whether it is a function of the user's that only the backward pass calls."""
        if group.phase != "backward" or group.kind != "function" or group.library:
            return False
        return bool(self._called_forward) and group.name not in self._called_forward

    def panel(self, body: int) -> "Panel":
        if body not in self._panels:
            self._panels[body] = Panel(self, body)
        return self._panels[body]

    def value(self, body: int, index: int) -> Value:
        return self.values[body][index]


def _is_a_handful(graph: Graph) -> bool:
    """A derivative worked out on numbers, as in a lecture, may be a little longer."""
    if graph.root.size > _HANDFUL_OPERATIONS:
        return False
    own = {op.frame for body in graph.bodies if body.origin != "jax" for op in body.ops} - {None}
    is_scalar = not any(value.type.shape for value in graph.root.values)
    return len(own) <= (_HANDFUL_OF_NUMBERS if is_scalar else _HANDFUL) and not graph.mesh


def _inputs(graph: Graph) -> list[Terminal]:
    return [
        Terminal(
            f"in{at}",
            leaf.keys,
            graph.root.values[value].type,
            is_parameter=leaf.role == "parameter",
            same_as="" if leaf.same_as is None else brief(graph.inputs[leaf.same_as].name),
        )
        for at, (leaf, value) in enumerate(zip(graph.inputs, graph.root.inputs))
    ]


def _outputs(graph: Graph) -> list[Terminal]:
    names = graph.output_names or [
        (f"updated {leaf.keys[0]}", *leaf.keys[1:]) if leaf.held else leaf.keys
        for leaf in graph.outputs
    ]
    return [
        Terminal(f"out{at}", keys, graph.root.values[value].type)
        for at, (keys, value) in enumerate(zip(names, graph.root.outputs))
    ]


def _is_users(group: Group) -> bool:
    return group.kind == "scope" or (group.kind != "primitive" and not group.library)


def _mark_itself(cards: list[Card]) -> list[Card]:
    """What no line of the user's calls is the function itself, inside jit, grad or pmap."""
    levels = [cards]
    for level in levels:
        alone = sum(card.stop > card.start and not card.is_added for card in level) == 1
        for card in level:
            is_call = card.subkind in ("call", "mapped", "function", "module", "primitive")
            if card.inline or (is_call and card.frame is None and card.can_open):
                card.itself = True
                is_wrapper = card.subkind != "mapped" and card.detail in ("", "jit")
                card.framed &= not (alone and is_wrapper and card.subkind != "module")
                if card.kind != "group" and (card.origin != "jax" or alone):
                    levels.append(card.children)
    return cards


def _with_inherited_names(graph: Graph) -> list[list[Value]]:
    """A body with one caller knows the values that it closes over by that caller's names."""
    uses = Counter(region.body for body in graph.bodies for op in body.ops for region in op.regions)
    values = [list(body.values) for body in graph.bodies]
    for index, body in reversed(list(enumerate(graph.bodies))):
        for op in body.ops:
            for region in op.regions:
                inner = values[region.body]
                counter = _counter(graph.bodies[region.body], region)
                if counter is not None:
                    inner[counter] = inner[counter]._replace(name="counter")
                if uses[region.body] > 1:
                    continue
                for at, port in zip(graph.bodies[region.body].inputs, region.inputs):
                    if port.role == "pass" and port.slot is not None and not inner[at].name:
                        name = values[index][op.operands[port.slot]].name
                        inner[at] = inner[at]._replace(name=name) if name else inner[at]
    return values


def _counter(body: Body, region: Region) -> int | None:
    """The carry that `fori_loop` adds, if the user has no name for it."""
    carries = iter(region.carries(body.inputs))
    first, step = next(carries, None), next(iter(body.ops), None)
    if first is None or step is None or body.values[first].name or step.frame is not None:
        return None
    is_counted = step.primitive == "add" and step.operands[0] == first
    return first if is_counted and step.results == body.outputs[:1] else None


class Panel:
    """The cards and wires of one body."""

    def __init__(self, scene: Scene, index: int) -> None:
        self._scene = scene
        self.index = index
        self.body = scene.graph.bodies[index]
        self.wires = Wires(self.body)
        self.results = Results(self.body)
        self._packer = Packer(scene.graph, index, scene.widest, scene.pins.get(index, ()))
        self._statements = Statements(scene.graph, index, scene.contents, self._packer.pack)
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
    def cards(self) -> list[Card]:
        body, types = self.body, self._scene.types
        consts = [
            Terminal(f"const{at}", keys_of(body.values[value].name), body.values[value].type)
            for at, value in enumerate(body.consts)
        ]
        literals = [
            Terminal(f"literal{at}", (body.values[value].literal or "",), body.values[value].type)
            for at, value in enumerate(body.outputs)
            if body.values[value].literal is not None
        ]
        return [
            *bundle("consts", "const", "constants", consts, types),
            *self._between(None, 0, len(body.ops)),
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
                op, self.values(op.operands), self.values(op.results), self._scene.types
            )
        return self._labels[index]

    def values(self, indices: Sequence[int]) -> list[Value]:
        return list(map(self._scene.values[self.index].__getitem__, indices))

    def _between(self, parent: int | None, start: int, stop: int) -> list[Card]:
        """The children of a group, or of the whole body."""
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
        around = None if parent is None else self.body.groups[parent]
        name = (around or self.body).name.rpartition(".")[2]
        is_top = parent is None and self.body is self._scene.graph.root
        writer = self.body.origin if around is None else "user" if _is_users(around) else "library"
        for card in cards if writer != "user" and not is_top else ():
            if card.is_control and card.frame in (None, around and around.frame):
                card.origin = writer  # No line of anyone's lies between the function and it.
        only = cards[0] if len(cards) == 1 and not is_top else None
        is_counted = parent is None and len(cards) == 2 and cards[0].subkind == "add"
        if only and only.subkind == "call" and only.title.rpartition(".")[2] == name:
            only.inline, only.framed = True, False  # One function in two wrappers.
        elif is_counted and not is_top and self._is_loop_body(*cards):
            cards[1].inline, cards[1].framed = True, False
        elif self._scene.statements:
            self._mark_hoisted(cards)
            cards = self._statements.gather(
                cards, self._caller(parent), bool(around and around.phase)
            )
            cards = in_sections(cards, self._statements.is_layer, self._packer.pack)
        return self._packer.pack(cards)

    def _is_loop_body(self, count: Card, call: Card) -> bool:
        """`fori_loop` wraps the user's function in one that counts."""
        is_users = call.subkind == "function" and call.origin == "user"
        return self._scene.statements and is_users and count.frame is None and call.frame is None

    def _caller(self, number: int | None) -> int | None:
        """The frame that called the function which a group is, or is a scope in."""
        while number is not None and self.body.groups[number].kind == "scope":
            number = self.body.groups[number].parent
        return None if number is None else self.body.groups[number].frame

    def _mark_hoisted(self, cards: list[Card]) -> None:
        """A transformation lifts the work that no trip changes out of a loop, to just before it."""
        for at, loop in enumerate(cards):
            for card in reversed(cards[:at]) if loop.is_loop else ():
                if card.frame is None or card.frame != loop.frame or card.is_control:
                    break
                card.subkind = "hoisted" if card.kind != "op" else card.subkind
                card.is_module = False

    def _group(self, number: int) -> Card:
        group = self.body.groups[number]
        is_module = group.kind == "module"
        origin = "jax" if group.kind == "primitive" else "library" if group.library else "user"
        name = group.name
        if name.startswith(("index", "at[")) and origin == "jax":
            name = call_label(self._scene.graph, self.index, group.start, group.stop).title
        return Card(
            f"g{number}", "group", brief(name, 48),
            "group" if origin == "user" or is_module else "library",
            "" if group.name.startswith(group.class_name) else group.class_name,
            group.start, group.stop, self._size_before[group.stop] - self._size_before[group.start],
            group.phase, group.frame, group.class_name if is_module else group.name, group.kind,
            origin, index=number, package=group.package, transforms=group.transforms,
            is_module=is_module, is_rule=self._scene.is_rule(group), is_added=self._is_zeros(group),
            make_children=lambda: self._between(number, group.start, group.stop),
        )  # fmt: skip

    def _is_zeros(self, group: Group) -> bool:
        """Differentiating a loop leaves the zeros for a tangent under the name of its caller."""
        if group.phase != "forward":
            return False
        ops, values = self.body.ops[group.start : group.stop], self.body.values
        are_zeros = all(
            op.primitive == "broadcast_in_dim" and values[op.operands[0]].literal == "0"
            for op in ops
        )
        earlier = (g for g in self.body.groups if g.call == group.call and g.stop <= group.start)
        return are_zeros and (group.kind == "module" or any(earlier))

    def _equation(self, index: int) -> Card:
        op = self.body.ops[index]
        if not op.regions:
            return self._operation(index, f"op{index}")
        card = higher_order_card(self._scene.graph, self.index, index)
        card.make_children = lambda: self._opened(card)
        return card

    def _operation(self, index: int, key: str) -> Card:
        op = self.body.ops[index]
        title, detail, _ = self.label(index)
        has_effect = any(not effect.startswith(("read", "write", "error")) for effect in op.effects)
        look = "effect" if has_effect or op.primitive == "pure_callback" else "op"
        return Card(
            key, "op", title, "collective" if named_axes(op) else look, detail, index, index + 1,
            1, op.phase, op.frame, op.primitive, op.primitive, "jax",
        )  # fmt: skip

    def _opened(self, owner: Card) -> list[Card]:
        scene, index = self._scene, owner.start
        op = self.body.ops[index]

        def value_of(port: PortOf) -> Value:
            outer = scene.value(self.index, port.value) if port.value is not None else None
            inner = scene.value(*port.inner) if port.inner else outer
            assert inner is not None
            return inner if inner.name or outer is None else inner._replace(name=outer.name)

        cards = higher_order_children(
            scene.graph, op, owner, self.border(index), self.body.values, value_of,

            lambda body: scene.panel(body).cards, scene.types, scene.statements,
        )  # fmt: skip
        if op.form == "opaque":
            itself = self._operation(index, f"op{index}_op")
            itself.leaves = (itself.key,)
            cards.insert(0, itself)
        return cards
