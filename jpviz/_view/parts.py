"""The named parts of a closed node that is much of the program, for a line that lists them."""

from collections import Counter
from collections.abc import Iterator

from jpviz._analysis.parameters import parameters_of
from jpviz._view.cards import Card
from jpviz._view.items import Item
from jpviz._view.names import is_anonymous, without_numbers
from jpviz._view.scene import Scene

_LARGE_SHARE = 0.15
"""Of the program's work, or of its parameters."""
_MOST_PARTS = 6
_DEEPEST = 8


def part_names(scene: Scene, item: Item) -> list[str]:
    """Its largest modules and functions of the user's, in the order in which they run."""
    card = item.card
    is_own = card.is_module or (card.origin == "user" and card.look != "library")
    if not (scene.statements and card.can_open and is_own) or item.is_backward:
        return []
    if card.subkind == "rest" or not _is_large(scene, item):
        return []
    parts = list(_parts(card, _DEEPEST))
    # A collection of layers, or the call in a statement, adds nothing to what the node says.
    while len(parts) == 1 and (inner := list(_parts(parts[0], _DEEPEST))):
        parts = inner
    titles = {part.title for part in parts}
    alike = Counter(without_numbers(title) for title in titles)
    sizes: Counter[str] = Counter()
    for part in parts:
        sizes[_name(part, alike[without_numbers(part.title)] == 2)] += part.size
    largest = dict(sizes.most_common(_MOST_PARTS))
    names = [name for name in sizes if name in largest and name not in card.code]
    return names if len(sizes) > 1 or not all(part.is_module for part in parts) else []


def _is_large(scene: Scene, item: Item) -> bool:
    card, parameters = item.card, parameters_of(scene.graph)
    held = parameters.in_range(item.path, card.start, card.stop) / max(parameters.total, 1)
    return max(held, scene.contents.share(item.body, card)) >= _LARGE_SHARE


def _parts(card: Card, depth: int) -> Iterator[Card]:
    for child in card.children[:1] if card.kind == "repeat" else card.children:
        is_call = child.kind == "group" or child.subkind == "call"
        is_users = child.origin == "user" and not is_anonymous(child.stem)
        if child.phase == "backward" or not child.can_open:
            continue
        if is_call and (child.is_module or (is_users and child.subkind != "scope")):
            yield child
        elif depth and (child.origin == "user" or child.is_module or child.inline):
            yield from _parts(child, depth - 1)


def _name(part: Card, is_paired: bool) -> str:
    """`attention` for `blocks[3].attention`, and a class for what has only a number.

    Two names that the author numbered, such as `conv1` and `conv2`, stay as they are.
    """
    name = part.title.rpartition(".")[2]
    is_chosen = is_paired and name.isidentifier() and not name.rstrip("0123456789").endswith("_")
    return name if is_chosen else without_numbers(name) or part.stem
