"""From options to a view: the scene, and which of its items are open and in sight."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from jpviz._ir import Graph, Overlay, path_of
from jpviz._view import fold, targets
from jpviz._view.flows import Flow, feeding, flows
from jpviz._view.fold import Folding, Policy, Rule
from jpviz._view.items import Item, shown
from jpviz._view.options import Options
from jpviz._view.paint import Painter
from jpviz._view.scene import WIDEST, Scene
from jpviz._view.targets import Finder, Target

_MOST_REVEALED = 24


class View(NamedTuple):
    scene: Scene
    painter: Painter
    roots: list[Item]
    open: set[Item]
    counts: Rule
    """False for what a focus leaves out."""
    flows: list[Flow]
    focus: Item | None
    limit: float
    """The most nodes that the picture may have."""
    remarks: list[str]


def choose(
    graph: Graph, options: Options, colouring: Overlay | None, noted: Sequence[Overlay]
) -> View:
    return _Chooser(graph, options, colouring, noted).view()


class _Chooser:
    def __init__(
        self, graph: Graph, options: Options, colouring: Overlay | None, noted: Sequence[Overlay]
    ) -> None:
        self._graph, self._options = graph, options
        self._remarks: list[str] = []
        most = options.max_nodes
        self._limit: float = fold.MOST_NODES if most == "auto" else most or math.inf
        self._quiet = colouring is not None and colouring.quiet
        self._expanded: list[Target] = []
        self._asked = 0
        self._focused: Target | None = None
        self._outputs: list[int] = []
        if options.expand or options.focus is not None:
            self._find(Finder(graph, options.groups))
        places = colouring.reveal[:_MOST_REVEALED] if colouring else ()
        self._revealed = [
            targets.target_at(graph, path) for place in places if (path := path_of(place))
        ]
        pinned = [*([self._focused] if self._focused else []), *self._expanded, *self._revealed]
        self._scene = Scene(
            graph,
            types=options.show_avals,
            groups=options.groups,
            widest=int(min(WIDEST, max(2, (self._limit - 2) * 0.6))),
            pins=targets.pins_for(
                graph, pinned if self._limit < math.inf else pinned[:_MOST_REVEALED]
            ),
        )
        self._painter = Painter(graph, colouring, noted)
        self._roots = [
            Item(card, None, len(graph.bodies) - 1, (), "") for card in self._scene.roots
        ]
        self._function = next(item for item in self._roots if not item.is_terminal)

    def _find(self, finder: Finder) -> None:
        options = self._options
        for pattern in options.expand:
            found = finder.find(pattern)
            if not found:
                raise finder.missing("expand", pattern)
            self._expanded += found
        self._asked = len(self._expanded)
        if self._limit < math.inf:  # An open group shows two nodes or more.
            del self._expanded[max(1, int(self._limit) // 6) :]
        if options.focus is not None:
            found = finder.find(options.focus)
            self._outputs = [] if found else targets.outputs_named(self._graph, options.focus)
            if not found and not self._outputs:
                others = [
                    name
                    for names in targets.output_names(self._graph)
                    for name in names[::2]
                    if name
                ]
                raise finder.missing("focus", options.focus, others)
            self._focused = found[0] if found else None
            if len(found) > 1:
                self._remarks.append(
                    f"the first of {len(found)} matches; focus='{options.focus}#2' is the next"
                )

    def view(self) -> View:
        focus = None
        counts: Rule = _anything
        live: dict[str, set[int]] | None = None
        if self._focused is not None:
            way = targets.way_to(self._function, self._focused)
            focus = way[-1]
            counts = lambda item: item is focus or focus in item.ancestors()  # noqa: E731
        folding, remarks = self._fold(counts, focus)
        if self._outputs:
            # Fold again, now that what does not feed the output costs nothing.
            live = self._live(folding)
            folding, remarks = self._fold(_holding(live), None)
            live = self._live(folding)
        wanted = None if live is None else (lambda prefix, index: index in live.get(prefix, ()))
        edges = flows(self._scene, self._roots, folding.open.__contains__, wanted)
        if self._outputs:
            nodes = feeding(edges, self._output_items(folding))
            edges = [edge for edge in edges if edge.target in nodes]
            counts = (nodes | {above for node in nodes for above in node.ancestors()}).__contains__
        return View(
            self._scene, self._painter, self._roots, folding.open, counts, edges, focus,
            self._limit, self._remarks + remarks,
        )  # fmt: skip

    def _fold(self, counts: Rule, focus: Item | None) -> tuple[Folding, list[str]]:
        options, limit = self._options, self._limit
        folding = Folding(self._roots, counts)
        policy = Policy(options, self._painter, focus.level + focus.is_level if focus else 0)
        if focus is not None:
            limit = max(limit - 2, 1)  # Room for its border.
            self._open_focus(folding, policy, focus, limit)
        if limit == math.inf:
            self._open_asked(folding, limit)
            if not (self._may_fit() and folding.fill_whole(policy.unlimited, fold.LARGEST_PICTURE)):
                raise ValueError(
                    f"the picture would have more than {fold.LARGEST_PICTURE:,} nodes, far beyond "
                    "what Graphviz can lay out; set max_nodes, depth or focus"
                )
            return folding, []
        auto = options.max_nodes == "auto"
        folding.fill(lambda item: item.card.itself, policy.weight, limit)
        for output in self._outputs if len(self._outputs) == 1 else ():
            self._open_output(folding, output)
        folding.fill(policy.essential, policy.weight, min(limit, fold.WHOLE_NODES))
        remarks = self._open_asked(folding, limit * 0.9 if auto else limit)
        if self._quiet:
            return folding, remarks
        unasked: Rule = self._unasked(folding)
        asked_for_more = not (auto and options.collapse_primitives)
        folding.charges_depth = not asked_for_more and options.depth is None
        whole = limit if not auto or options.depth is not None else fold.WHOLE_NODES
        if asked_for_more and folding.fill_whole(policy.unlimited, whole):
            return folding, remarks
        usual = fold.USUAL_NODES if auto and options.depth is None else limit * 0.85
        rule: Rule = lambda item: unasked(item) and policy.usual(item)  # noqa: E731
        fitted = folding.fill_whole(rule, whole) or folding.fill(rule, policy.weight, usual)
        if asked_for_more:
            folding.fill(policy.uncollapsed, policy.weight, usual)
            if not auto:
                folding.fill(policy.unlimited, policy.weight, usual)
        if asked_for_more or not fitted:
            remarks.append("folded to fit; expand, focus or max_nodes show more")
        return folding, remarks

    def _open_focus(self, folding: Folding, policy: Policy, focus: Item, limit: float) -> None:
        """Open the way down to it, and the arguments that will be named at its border."""

        def is_named(item: Item) -> bool:
            return item.is_terminal and policy.essential(item)

        folding.try_open(filter(is_named, shown(self._roots, is_named)), math.inf)
        for item in reversed(list(focus.ancestors())):
            folding.try_open([item], math.inf)
        inside = shown([focus], folding.open.__contains__)
        folding.nodes = sum(item not in folding.open for item in inside)
        folding.try_open([focus], limit)

    def _may_fit(self) -> bool:
        """Refuse a hopeless picture at once, not after making most of it."""
        options = self._options
        everything = (
            not options.collapse_primitives and options.depth is None and options.focus is None
        )
        return not everything or self._graph.root.size <= fold.LARGEST_PICTURE

    def _unasked(self, folding: Folding) -> Rule:
        """`expand` opens one level: what is inside stays closed, so that the level can be read."""
        inside = {targets.way_to(self._function, target)[-1] for target in self._expanded}
        if self._options.depth is not None or not inside:
            return _anything

        def unasked(item: Item) -> bool:
            if item.is_terminal:
                return True
            if inside.isdisjoint(item.ancestors()):
                return folding.nodes < fold.USUAL_NODES // 2
            return item.card.kind in ("part", "region")

        return unasked

    def _open_asked(self, folding: Folding, limit: float) -> list[str]:
        def reach(way: list[Item]) -> bool:
            return all(folding.try_open([item], limit) for item in way)

        opened = sum(reach(targets.way_to(self._function, target)) for target in self._expanded)
        budget = limit
        for target in self._revealed:
            way = targets.way_to(self._function, target)
            # The inside of a JAX function says less than its name does.
            stop = next(
                (at for at, item in enumerate(way) if item.is_level and item.card.origin == "jax"),
                -1,
            )
            all(folding.try_open([item], budget) for item in way[:stop])
            budget = min(limit, fold.WHOLE_NODES) if self._options.max_nodes == "auto" else limit
        if self._expanded and opened < self._asked:
            return [
                f"{opened} of the {self._asked} groups to expand fit; raise max_nodes, or use focus"
            ]
        return []

    def _open_output(self, folding: Folding, output: int) -> None:
        """Bring the one output out of its bundle; its siblings will be left out."""
        level = [item for item in self._roots if item.card.kind == "output"]
        while holder := next(
            (i for i in level if f"out{output}" in i.card.leaves and i.card.can_open), None
        ):
            nodes = folding.nodes
            folding.try_open([holder], math.inf)
            folding.nodes, level = nodes, holder.children

    def _output_items(self, folding: Folding, everything: bool = False) -> list[Item]:
        keys = {f"out{output}" for output in self._outputs}
        is_open = (lambda item: item.card.can_open) if everything else folding.open.__contains__
        outputs = shown([item for item in self._roots if item.card.kind == "output"], is_open)
        return [
            item for item in outputs if not is_open(item) and not keys.isdisjoint(item.card.leaves)
        ]

    def _live(self, folding: Folding) -> dict[str, set[int]]:
        """By prefix, the equations that feed the focused outputs, as finely as calls are open."""

        def is_open(item: Item) -> bool:
            return item in folding.open or (
                item.card.can_open and item.card.kind not in ("holder", "region")
            )

        live: dict[str, set[int]] = {}
        nodes = feeding(flows(self._scene, self._roots, is_open), self._output_items(folding, True))
        for item in nodes | {above for node in nodes for above in node.ancestors()}:
            if item.card.kind in ("op", "holder"):
                live.setdefault(item.prefix, set()).add(item.card.start)
        return live


def _anything(_: Item) -> bool:
    return True


def _holding(live: dict[str, set[int]]) -> Rule:
    def holds_live(item: Item) -> bool:
        if item.is_terminal or item.card.kind == "region" or item.prefix not in live:
            return True
        return not live[item.prefix].isdisjoint(range(item.card.start, item.card.stop))

    return holds_live
