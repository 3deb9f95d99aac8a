"""The items on the way down from the function to something that is asked for or marked."""

from jpviz._view.items import Item
from jpviz._view.libraries import is_foreign
from jpviz._view.scene import Scene
from jpviz._view.targets import Target


def way_to(function: Item, target: Target) -> list[Item]:
    """The items from the function down to the target, which comes last."""
    way = _descend(function, target)
    lines = [at for at, item in enumerate(way) if _is_line(item)] if target.is_statement else []
    return way[: lines[-1] + 1] if lines else way


def way_to_cause(scene: Scene, way: list[Item]) -> list[Item]:
    """The way to a marked operation, cut at the last of the user's statements or layers."""
    if not scene.statements:  # The inside of a JAX function says less than its name does.
        inside = [at for at, item in enumerate(way) if item.is_level and item.card.origin == "jax"]
        return way[: inside[0] + 1] if inside else way
    last = max(at for at, item in enumerate(way) if not at or _is_known(item))
    card = way[last].card
    if not (card.code and (is_foreign(way[last]) or card.kind in ("statement", "op"))):
        last = min(last + 1, len(way) - 1)  # It is a function: go on to one of its steps.
    while last < len(way) - 1 and (
        way[last].card.kind in ("part", "repeat") or way[last].card.inline
    ):
        last += 1
    layer = next((at for at, item in enumerate(way[:last]) if _is_layer(scene, item)), last)
    return way[: layer + 1]


def _is_line(item: Item) -> bool:
    return bool(item.card.code) and item.card.kind != "repeat"


def _is_known(item: Item) -> bool:
    card = item.card
    return card.is_module or (card.origin == "user" and not card.inline) or _is_line(item)


def _is_layer(scene: Scene, item: Item) -> bool:
    card = item.card
    return card.kind != "repeat" and scene.contents.is_layer(item.body, card)


def _descend(function: Item, target: Target) -> list[Item]:
    way = [function]
    while True:
        here = way[-1]
        path = here.inner[1]
        arrived = path == target.path
        start, stop = (
            (target.start, target.stop)
            if arrived
            else (target.path[len(path)], target.path[len(path)] + 1)
        )
        if here.card.kind == "higher_order":
            region = target.region if arrived else target.path[len(path) + 1]
            if region is None:
                return way
            way.append(
                next(c for c in here.children if c.card.kind == "region" and c.card.index == region)
            )
            if arrived:
                return way
            continue
        if here.card.kind == "op" or (
            arrived and here.card.kind == "group" and here.card.index == target.group
        ):
            return way
        way.append(next(c for c in here.children if c.card.start <= start and stop <= c.card.stop))
