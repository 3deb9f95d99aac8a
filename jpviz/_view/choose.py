"""From options to a view: the scene, and which of its items are open and in sight."""

import math

from jpviz._ir import Graph
from jpviz._ir.index import index_of
from jpviz._view import fold, targets
from jpviz._view.extent import Pages
from jpviz._view.first import FirstPicture
from jpviz._view.flows import feeding, flows
from jpviz._view.fold import Folding, with_inline
from jpviz._view.items import Item, shown
from jpviz._view.libraries import open_way
from jpviz._view.options import Options
from jpviz._view.page import SURELY_LEGIBLE, Page
from jpviz._view.paint import Painter
from jpviz._view.policy import Policy
from jpviz._view.scene import WIDEST, Scene
from jpviz._view.sight import Nodes, Rule, Sight, anything
from jpviz._view.targets import Finder, Target
from jpviz._view.twins import Twins
from jpviz._view.view import View
from jpviz._view.ways import way_to, way_to_cause

_MOST_REVEALED = 24
_WIDEST_STATEMENTS = 14
_FIRST_NODES = 40
"""The most nodes that the first picture opens to unasked."""
_LARGE, _TRUSTED = 1500, 20
"""In a gradient of more operations, a picture of so few nodes is measured only at the end."""


def choose(graph: Graph, options: Options, painter: Painter, pages: Pages) -> View:
    return _Chooser(graph, options, painter, pages).view()


class _Chooser:
    def __init__(self, graph: Graph, options: Options, painter: Painter, pages: Pages) -> None:
        self._graph, self._options, self._painter, self._pages = graph, options, painter, pages
        colouring = painter.colouring
        self._remarks: list[str] = []
        most = options.max_nodes
        self._limit: float = fold.MOST_NODES if most == "auto" else most or math.inf
        self._quiet = colouring is not None and colouring.quiet
        self._expanded: list[Target] = []
        self._asked = 0
        self._focused: Target | None = None
        self._focus: Item | None = None
        self._outputs: list[int] = []
        self._measured: View | None = None
        if options.expand or options.focus is not None:
            self._find()
        paths = map(index_of(graph).path, colouring.reveal[:_MOST_REVEALED] if colouring else ())
        self._revealed = [targets.target_at(graph, path) for path in paths if path]
        pinned = [*([self._focused] if self._focused else []), *self._expanded, *self._revealed]
        self._simplify = options.collapse_primitives and options.groups
        widest = _WIDEST_STATEMENTS if self._simplify else WIDEST
        self._scene = Scene(
            graph,
            types=options.show_avals,
            groups=options.groups,
            statements=self._simplify,
            widest=int(min(widest, max(2, (self._limit - 2) * 0.6))),
            pins=targets.pins_for(
                graph, pinned if self._limit < math.inf else pinned[:_MOST_REVEALED]
            ),
        )
        self._twins = Twins(graph)
        root = len(graph.bodies) - 1
        self._roots = [Item(card, None, root, (), "") for card in self._scene.roots]
        self._function = next(item for item in self._roots if not item.is_terminal)
        self._spelled_out: set[Item] = set()
        """The statements that were asked for, which show all of their primitives."""

    def _find(self) -> None:
        options, graph = self._options, self._graph
        finder = Finder(graph, options.groups)

        def statements(pattern: str) -> list[Target]:
            return Finder(graph, options.groups, statements=True).find(pattern)

        for pattern in options.expand:
            found = finder.find(pattern) or statements(pattern)
            if not found:
                raise finder.missing("expand", pattern)
            self._expanded += found
        self._asked = len(self._expanded)
        if self._limit < math.inf:  # An open group shows two nodes or more.
            del self._expanded[max(1, int(self._limit) // 6) :]
        if options.focus is not None:
            found = finder.find(options.focus)
            self._outputs = [] if found else targets.outputs_named(graph, options.focus)
            found = found or ([] if self._outputs else statements(options.focus))
            if not found and not self._outputs:
                others = [n for names in targets.output_names(graph) for n in names[::2] if n]
                raise finder.missing("focus", options.focus, others)
            self._focused = found[0] if found else None
            if len(found) > 1:
                self._remarks.append(
                    f"the first of {len(found)} matches; focus='{options.focus}#2' is the next"
                )

    def view(self) -> View:
        counts: Rule = anything
        if self._focused is not None:
            focus = self._focus = self._way_to(self._focused)[-1]
            counts = lambda item: item is focus or focus in item.ancestors()  # noqa: E731
        folding, remarks = self._fold(counts)
        if not self._outputs:
            return self._view_of(folding.sight)._replace(remarks=self._remarks + remarks)
        # Fold again, now that what does not feed the output costs nothing.
        folding, remarks = self._fold(_contains_live(self._live(folding.sight)))
        sight, live = folding.sight, self._live(folding.sight)
        nodes = Nodes(sight, self._simplify)
        edges = flows(self._scene, sight, nodes, lambda prefix, at: at in live.get(prefix, ()))
        ends = feeding((edge[:2] for edge in edges), self._output_items(sight.open.__contains__))
        kept = {member for node in ends for member in nodes.members.get(node, [node])}
        sight.counts = (kept | {above for item in kept for above in item.ancestors()}).__contains__
        return View(
            self._scene, self._painter, self._options, self._twins, sight,
            Nodes(sight, self._simplify), [edge for edge in edges if edge.target in ends],
            self._limit, None, self._remarks + remarks, self._pages,
        )  # fmt: skip

    def _view_of(self, sight: Sight) -> View:
        if self._measured is not None and self._measured.sight == sight:
            return self._measured
        nodes = Nodes(sight, self._simplify)
        return View(
            self._scene, self._painter, self._options, self._twins, sight.copy(), nodes,
            flows(self._scene, sight, nodes), self._limit, self._focus, (), self._pages,
        )  # fmt: skip

    def _is_needed(self, item: Item) -> bool:
        is_asked = item.parent in self._spelled_out and not item.is_terminal
        return not self._simplify or is_asked or self._painter.is_marked(item)

    def _fold(self, counts: Rule) -> tuple[Folding, list[str]]:
        options, limit, focus = self._options, self._limit, self._focus
        folding = Folding(Sight(self._roots, counts, self._is_needed), self._simplify)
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
        is_first = self._simplify and options.depth is None
        folding.fill(lambda item: item.card.itself, policy.weight, limit)
        for output in self._outputs if len(self._outputs) == 1 else ():
            self._open_output(folding, output)
        essential = policy.essential if is_first else policy.small
        folding.fill(essential, policy.weight, min(limit, fold.WHOLE_NODES))
        remarks = self._open_asked(folding, limit * 0.9 if auto else limit)
        if self._quiet:
            return folding, remarks
        if is_first:
            self._fill_page(folding, _FIRST_NODES if auto else limit * 0.85)
            if auto:
                return folding, remarks
        whole = limit if not auto or options.depth is not None else fold.WHOLE_NODES
        asked_for_more = not (auto and options.collapse_primitives)
        if asked_for_more and folding.fill_whole(policy.unlimited, whole):
            return folding, remarks
        usual = fold.USUAL_NODES if auto and options.depth is None else limit * 0.85
        fitted = folding.fill_whole(policy.usual, whole) or folding.fill(
            policy.usual, policy.weight, usual
        )
        if asked_for_more:
            folding.fill(policy.uncollapsed, policy.weight, usual)
            if not auto:
                folding.fill(policy.unlimited, policy.weight, usual)
        if asked_for_more or not fitted:
            remarks.append("folded to fit; expand, focus or max_nodes show more")
        return folding, remarks

    def _fill_page(self, folding: Folding, most: float) -> None:
        # `expand` opens one level: what is inside stays closed, so that the level can be read.
        inside = {self._way_to(target)[-1] for target in self._expanded}

        def may_open(item: Item) -> bool:
            if inside.isdisjoint(item.ancestors()):
                return not inside or folding.nodes < _FIRST_NODES // 3
            return item.card.kind in ("part", "region")

        def fill(page: Page | None) -> None:
            def fits(is_important: bool) -> bool:
                sight, nodes = folding.sight, folding.nodes
                return nodes <= most and (page is None or page.takes(sight, nodes, is_important))

            FirstPicture(self._scene, self._painter, self._twins, folding, fits).fill(may_open)

        if self._options.max_nodes != "auto":
            return fill(None)
        # Thousands of values cross a large gradient, which makes each measurement dear.
        is_dear = any(
            b.size > _LARGE and b.groups and b.groups[0].phase for b in self._graph.bodies
        )
        page = Page(self._view_of, folding.nodes, _TRUSTED if is_dear else SURELY_LEGIBLE)
        if not folding.attempt(
            lambda _: fill(page), lambda: not is_dear or page.holds(folding.sight)
        ):
            page = Page(self._view_of, folding.nodes, SURELY_LEGIBLE)
            fill(page)
        self._measured = page.measured
        return None

    def _way_to(self, target: Target) -> list[Item]:
        return way_to(self._function, target)

    def _open_focus(self, folding: Folding, policy: Policy, focus: Item, limit: float) -> None:
        """Open the way down to it, and the arguments that will be named at its border."""

        def is_named(item: Item) -> bool:
            return item.is_terminal and policy.small(item)

        folding.try_open(filter(is_named, shown(self._roots, is_named)), math.inf)
        folding.sight.open.update(with_inline(focus.ancestors()))
        self._spelled_out.add(focus)
        folding.recount()
        folding.try_open([focus], limit)

    def _may_fit(self) -> bool:
        """Whether the picture could be within the size limit, judged before making any of it."""
        options = self._options
        everything = (
            not options.collapse_primitives and options.depth is None and options.focus is None
        )
        return not everything or self._graph.root.size <= fold.LARGEST_PICTURE

    def _open_asked(self, folding: Folding, limit: float) -> list[str]:
        opened = 0
        for target in self._expanded:
            way = self._way_to(target)
            self._spelled_out.update(way[-1:] if way[-1].card.kind == "statement" else ())
            opened += self._reach(folding, way, limit, True)
        budget = limit
        for target in self._revealed:
            self._reach(folding, way_to_cause(self._scene, self._way_to(target)), budget, False)
            auto = self._options.max_nodes == "auto"
            budget = (
                min(limit, _FIRST_NODES * 0.7 if self._simplify else fold.WHOLE_NODES)
                if auto
                else limit
            )
        if self._expanded and opened < self._asked:
            return [
                f"{opened} of the {self._asked} groups to expand fit; raise max_nodes, or use focus"
            ]
        return []

    def _reach(self, folding: Folding, way: list[Item], limit: float, opens_last: bool) -> bool:
        if not self._simplify or limit == math.inf:
            return all(
                folding.try_open([item], limit) for item in way[: None if opens_last else -1]
            )

        def change(sight: Sight) -> None:
            open_way(sight, way)
            sight.open.update(with_inline(way[:-1]))
            if opens_last and way[-1].card.can_open:
                sight.open.update(with_inline(way[-1:]))

        return folding.attempt(change, lambda: folding.nodes <= limit)

    def _open_output(self, folding: Folding, output: int) -> None:
        """Bring the one output out of its bundle; its siblings will be left out."""
        level = [item for item in self._roots if item.card.kind == "output"]
        while bundle := next(
            (i for i in level if f"out{output}" in i.card.leaves and i.card.can_open), None
        ):
            folding.sight.open.add(bundle)
            level = bundle.children

    def _output_items(self, is_open: Rule) -> list[Item]:
        keys = {f"out{output}" for output in self._outputs}
        outputs = shown([item for item in self._roots if item.card.kind == "output"], is_open)
        return [i for i in outputs if not is_open(i) and not keys.isdisjoint(i.card.leaves)]

    def _live(self, sight: Sight) -> dict[str, set[int]]:
        """By prefix, the equations that feed the focused outputs, as finely as calls are open."""

        def is_open(item: Item) -> bool:
            is_run = item.card.can_open and item.card.kind not in ("higher_order", "region")
            return is_run or item in sight.open

        fine = Sight(self._roots, open=set(filter(is_open, shown(self._roots, is_open))))
        edges = flows(self._scene, fine, Nodes(fine, False))
        nodes = feeding((edge[:2] for edge in edges), self._output_items(is_open))
        live: dict[str, set[int]] = {}
        for item in nodes | {above for node in nodes for above in node.ancestors()}:
            if item.card.kind in ("op", "higher_order"):
                live.setdefault(item.prefix, set()).add(item.card.start)
        return live


def _contains_live(live: dict[str, set[int]]) -> Rule:
    def contains_live(item: Item) -> bool:
        if item.is_terminal or item.card.kind == "region" or item.prefix not in live:
            return True
        return not live[item.prefix].isdisjoint(range(item.card.start, item.card.stop))

    return contains_live
