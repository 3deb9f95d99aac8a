"""The table of every card, once for each body. `viewer/src/model/data.ts` describes the result."""

import itertools
import string
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from jpviz._output.viewer.columns import NONE, Strings, differences, lists
from jpviz._view.cards import Card
from jpviz._view.items import Item
from jpviz._view.view import View
from jpviz._view.wording import own_name

_TEXTS = ("kind", "detail", "subkind", "phase")
_NUMBERS = ("start", "stop", "index", "body", "frame", "inline")
"""The fields of a card that are columns as they are."""
_NAMED = ("group", "higher_order", "region")


class Cards:
    """Each card has a row, and an item in the first call of its body.

    The roots count as one more body. Its first card holds them, and after them the first picture's
    nodes that join several items.
    """

    def __init__(self, view: View) -> None:
        self.roots = list(view.sight.roots)
        self.joined = [members for members in view.nodes.members.values() if len(members) > 1]
        self.bodies: list[list[Item]] = [[] for _ in view.scene.graph.bodies]
        self.outermost = items_in(self.roots)
        pending = [self.outermost]
        for items in pending:
            for item in items:
                if item.card.body is not None and not self.bodies[item.card.body]:
                    self.bodies[item.card.body] = items_in(item.children)
                    pending.append(self.bodies[item.card.body])
        self.starts = list(itertools.accumulate(map(len, self.bodies), initial=0))
        count = len(self.roots)
        added = [Card(f"+{members[0].id}", "part", "", "") for members in self.joined]
        self.cards = [
            *(item.card for items in self.bodies for item in items),
            Card("top", "part", view.scene.graph.name, "", inline=True),
            *(item.card for item in self.outermost[:count]),
            *added,
            *(item.card for item in self.outermost[count:]),
        ]
        self.rows = {card: row for row, card in enumerate(self.cards)}
        self.top = self.starts[-1]
        self.joined_rows = [self.rows[card] for card in added]

    def data(self, joined_titles: Sequence[str]) -> dict[str, Any]:
        cards, strings = self.cards, Strings({"": 0})
        ends = [*self.starts[1:], len(cards)]
        columns = {name: list(map(attrgetter(name), cards)) for name in (*_TEXTS, *_NUMBERS)}
        columns |= {
            "key": ["" if card.key == f"op{card.start}" else card.key for card in cards],
            "title": list(map(_title, cards)),
            "alias": list(map(_alias, cards)),
            "home": [n for n, span in enumerate(zip(self.starts, ends)) for _ in range(*span)],
            "named": [kind in _NAMED for kind in columns["kind"]],
            "place": [card.kind in _NAMED and _is_place(card) for card in cards],
            "first": [self.rows[card.children[0]] if card.children else 0 for card in cards],
            "children": [len(card.children) for card in cards],
        }
        # A module that is named by its number alone goes by its list's name too: `layer[3]`.
        for item in itertools.chain(*self.bodies):
            if item.card.is_module and item.card.title.isdecimal():
                columns["title"][self.rows[item.card]] = own_name(item)
        for row, title in zip(self.joined_rows, joined_titles):
            columns["kind"][row], columns["title"][row] = "joined", title
        columns["first"][self.top] = self.top + 1
        columns["children"][self.top] = len(self.roots) + len(self.joined)
        for name in _NUMBERS:
            columns[name] = [NONE if number is None else number for number in columns[name]]
        for name in (*_TEXTS, "key", "title", "alias"):
            columns[name] = list(map(strings.__getitem__, columns[name]))
        return {
            "cards": {name: differences(column) for name, column in columns.items()},
            "starts": self.starts,
            "leaves": lists([_positions(card) if card.leaves else () for card in cards]),
            "strings": strings.texts(),
        }


def items_in(top: Sequence[Item]) -> list[Item]:
    """The items of one call of a body, level by level, so that siblings are neighbours."""
    items = list(top)
    for item in items:
        if item.card.can_open and item.card.body is None:
            items += item.children
    return items


def route_to(item: Item, owner: Item | None, top: Sequence[Item]) -> list[int]:
    """The positions of the children that lead to an item from its owner, whose own are `top`."""
    route = []
    while item.parent is not owner and item.parent is not None:
        route.append(item.parent.children.index(item))
        item = item.parent
    return [top.index(item), *reversed(route)]


def _title(card: Card) -> str:
    return card.code if card.code and card.kind in ("op", "statement") else card.title


def _alias(card: Card) -> str:
    """Another name to find it by: a module's class, or the function that a branch is."""
    if card.kind == "region":
        return card.detail
    return card.stem if card.is_module and card.kind in _NAMED else ""


def _is_place(card: Card) -> bool:
    """Whether its name helps to say where something is."""
    is_plumbing = card.inline or card.kind == "region" or (card.itself and not card.phase)
    return not is_plumbing and (card.origin != "jax" or card.is_control)


def _positions(card: Card) -> list[int]:
    """Which inputs, outputs or constants it holds: 3 for `in3`."""
    if card.kind not in ("input", "output", "const"):
        return []
    return [int(key.lstrip(string.ascii_letters)) for key in card.leaves]
