"""Opening a library down to the user's code, as one frame with a few nodes round that code."""

import itertools
from collections.abc import Sequence

from jpviz._view.contents import Contents
from jpviz._view.items import Item
from jpviz._view.sight import Sight

_MOST_CALLBACKS = 3
_MOST_SEARCHED = 3000


def is_foreign(item: Item) -> bool:
    """Whether it is a function, loop or branch of a library or of JAX. A module is not."""
    card = item.card
    is_code = card.kind in ("group", "higher_order", "region") and card.subkind != "scope"
    return is_code and card.origin != "user" and not card.is_module and not card.itself


def open_way(sight: Sight, way: Sequence[Item]) -> None:
    """Open each item on the way down to the last one, which stays as it is.

    Of the library's functions on the way only the first has a frame, and of its loops the first.
    """
    in_library = has_loop = False
    ends_with_user = way[-1].card.origin == "user"
    for item, following in itertools.pairwise(way):
        card = item.card
        sight.open.add(item)
        # A region, part or scope is in whoever's code is round it.
        is_own = card.kind in ("group", "higher_order") and card.subkind != "scope"
        is_users = card.kind == "region" and (card.origin == "user" or card.is_module)
        is_users &= card.title != "solve"
        if card.is_module and card.origin != "user" and ends_with_user:
            is_own = is_users = False  # A solver wraps the user's function in modules of its own.
        if is_foreign(item) and not in_library and card.kind != "region":
            in_library, has_loop = True, card.is_loop
        elif (is_own and not is_foreign(item)) or is_users:
            in_library = False
        elif in_library and card.is_loop and not has_loop:
            has_loop = True
        elif in_library and item not in sight.whole:
            sight.unframed.add(item)
        if card.subkind == "opaque":  # Such as a linear solve, whose loop only XLA is given.
            sight.whole.update(child for child in item.children if child.card.kind == "op")
        if in_library:
            sight.flattened.add(item)
        elif card.subkind == "while" and following.card.index == 1:
            sight.unframed.add(following)
    sight.whole.add(way[-1])
    sight.unframed.difference_update(way[-1:] if in_library else ())


def ways_inside(library: Item, contents: Contents) -> list[list[Item]]:
    """From a library's call to the calls in it that matter: the user's, else its own modules."""
    callbacks, modules = _search(library, contents)
    best: dict[str, Item] = {}
    for item in sorted(callbacks or modules, key=lambda item: _merit(item, library, contents)):
        best[_function(item)] = item
    chosen = sorted(best.values(), key=lambda item: _merit(item, library, contents), reverse=True)
    in_loop = _merit(chosen[0], library, contents)[0] > 0 if chosen else False
    chosen = [item for item in chosen if not in_loop or _merit(item, library, contents)[0]]
    return [_way(library, item) for item in chosen[:_MOST_CALLBACKS]]


def main_loop(library: Item, contents: Contents) -> list[Item]:
    """From a library's call to the body of the loop that does most of its work, if one does."""
    whole, item = contents.work(library.body, library.card), library
    while item.card.can_open:
        working = [child for child in item.children if not child.is_terminal]
        heaviest = max(
            working, key=lambda child: contents.work(child.body, child.card), default=None
        )
        if heaviest is None:
            break
        if item.card.is_loop:
            return _way(library, heaviest)
        if 2 * contents.work(heaviest.body, heaviest.card) < whole:
            break
        item = heaviest
    return []


def _search(library: Item, contents: Contents) -> tuple[list[Item], list[Item]]:
    callbacks: list[Item] = []
    modules: list[Item] = []
    has_callbacks = bool(contents.callbacks(library.body, library.card))
    pending = list(library.children)
    for item in pending:
        card = item.card
        if item.is_terminal or card.subkind == "hoisted" or len(pending) > _MOST_SEARCHED:
            continue
        is_in_solve = item.parent is not None and item.parent.card.subkind == "solve"
        if is_in_solve and card.title != "solve":
            continue  # It is kept only for a derivative, and does not run.
        is_call = card.kind in ("group", "region") or card.subkind == "call"
        if (
            is_call and card.origin == "user" and card.subkind != "scope" and not is_in_solve
        ) or _is_line(item, contents):
            callbacks.append(item)
        elif is_call and card.is_module and not has_callbacks:
            modules.append(item)
        elif card.can_open and (
            contents.callbacks(item.body, card)
            if has_callbacks
            else contents.has_module(item.body, card)
        ):
            pending += item.children
    return callbacks, modules


def _is_line(item: Item, contents: Contents) -> bool:
    """A callback too short to be a group, such as `lambda t, y, args: -y`."""
    card = item.card
    return bool(card.code) and card.kind != "repeat" and contents.is_users(card)


def _function(item: Item) -> str:
    card = item.card
    return card.detail or card.title if card.kind == "region" else card.code or card.stem


def _merit(item: Item, library: Item, contents: Contents) -> tuple[int, bool, int]:
    loops = sum(above.card.is_loop for above in _way(library, item)[:-1])
    return loops, not item.is_backward, contents.work(item.body, item.card)


def _way(top: Item, item: Item) -> list[Item]:
    way = [item]
    while way[-1] is not top and way[-1].parent is not None:
        way.append(way[-1].parent)
    return way[::-1]
