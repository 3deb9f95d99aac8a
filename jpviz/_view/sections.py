"""Grouping a flat list of layers by their names: `conv2_block1_conv` is in `conv2`, in `block1`."""

import itertools
import re
from collections.abc import Callable

from jpviz._view.cards import Card, Pack, spanning
from jpviz._view.names import without_numbers

_FEWEST_LAYERS = 12
"""A shorter list reads well as it is."""
_WORD = re.compile(r"[^_/]*[^\d_/]_\d+(?![^_/])|[^_/]+")
"""`block_1` is one word, as `block1` is."""


def in_sections(cards: list[Card], is_layer: Callable[[Card], bool], pack: Pack) -> list[Card]:
    """A long list of layers, grouped into sections whose children `pack` folds."""
    is_long = len(cards) >= _FEWEST_LAYERS and sum(map(is_layer, cards)) >= _FEWEST_LAYERS
    return _sections(cards, 0, pack) if is_long else cards


def _sections(cards: list[Card], depth: int, pack: Pack) -> list[Card]:
    """Grouped by the word of their names at `depth`."""
    prefixes = [_prefix(card, depth) for card in cards]
    for at in range(1, len(cards) - 1):  # What lies between two layers of a section is in it.
        if prefixes[at] is None:
            following = next((p for p in prefixes[at:] if p is not None), None)
            prefixes[at] = following if following == prefixes[at - 1] else None
    runs = [
        (prefix or "", [card for _, card in run])
        for prefix, run in itertools.groupby(zip(prefixes, cards), lambda pair: pair[0])
    ]
    # If `stage1` is a section, so is a `stage2` that is too short to be taken for one by itself.
    stems = {without_numbers(prefix) for prefix, members in runs if _is_section(members, depth)}
    grouped: list[Card] = []
    for prefix, members in runs:
        if not prefix or len(members) < 2 or without_numbers(prefix) not in stems:
            grouped += members
        elif len(members) == len(cards):
            return _sections(cards, depth + 1, pack)
        else:
            grouped.append(_section(prefix, members, depth, pack))
    return grouped


def _is_section(members: list[Card], depth: int) -> bool:
    """`dense_1`, `dense_2` are repeats, not a section."""
    roles = {without_numbers(card.title) for card in members if card.is_module}
    return len(members) >= 3 and len(roles) >= (3 if depth else 2)


def _prefix(card: Card, depth: int) -> str | None:
    if not card.is_module:
        return None
    words = list(_WORD.finditer(card.title))
    return card.title[: words[depth].end()] if depth < len(words) - 1 else ""


def _section(prefix: str, members: list[Card], depth: int, pack: Pack) -> Card:
    card = spanning("n", "group", prefix, "group", members)
    card.subkind, card.is_module = "section", True
    card.stem = without_numbers(prefix)
    card.make_children = lambda: pack(_sections(members, depth + 1, pack))
    return card
