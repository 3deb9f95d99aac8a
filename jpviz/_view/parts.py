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
    if not (scene.statements and card.can_open) or item.is_backward or card.subkind == "rest":
        return []
    parameters = parameters_of(scene.graph)
    held = parameters.in_range(item.path, card.start, card.stop) / max(parameters.total, 1)
    # A library's call counts only as a model: a solver's own modules say nothing.
    if max(held, scene.contents.share(item.body, card) if is_own else 0) < _LARGE_SHARE:
        return []
    items = list(_parts(scene, item, _DEEPEST))
    # A collection of layers, or the call in a statement, adds nothing to what the node says.
    while len(items) == 1 and (inner := list(_parts(scene, items[0], _DEEPEST))):
        items = inner
    parts = [each.card for each in items]
    titles = {part.title for part in parts}
    alike = Counter(without_numbers(title) for title in titles)
    sizes: Counter[str] = Counter()
    for part in parts:
        sizes[_name(part, alike[without_numbers(part.title)] == 2)] += part.size
    largest = dict(sizes.most_common(_MOST_PARTS))
    names = [name for name in sizes if name in largest and name not in card.code]
    return names if len(sizes) > 1 or not all(part.is_module for part in parts) else []


def _parts(scene: Scene, item: Item, depth: int) -> Iterator[Item]:
    for child in item.children[:1] if item.card.kind == "repeat" else item.children:
        card = child.card
        is_call = card.kind == "group" or card.subkind == "call"
        is_users = card.origin == "user" and not is_anonymous(card.stem)
        if card.phase == "backward" or not card.can_open:
            continue
        # A solver wraps the user's function in modules of its own.
        is_module = card.is_module and (is_users or not scene.contents.callbacks(child.body, card))
        if is_call and (is_module or (is_users and card.subkind != "scope")):
            yield child
        elif depth and (
            card.origin == "user" or card.is_module or card.inline or _wraps_a_model(scene, child)
        ):
            yield from _parts(scene, child, depth - 1)


def _wraps_a_model(scene: Scene, item: Item) -> bool:
    card = item.card
    return parameters_of(scene.graph).in_range(item.path, card.start, card.stop) > 0


def _name(part: Card, is_paired: bool) -> str:
    """`attention` for `blocks[3].attention`, and a class for what has only a number.

    Two names that the author numbered, such as `conv1` and `conv2`, stay as they are.
    """
    name = part.title.rpartition(".")[2]
    is_chosen = is_paired and name.isidentifier() and not name.rstrip("0123456789").endswith("_")
    return name if is_chosen else without_numbers(name) or part.stem
