"""The `opened` option: a view that was reached in the viewer, as changes to its first picture.

An entry is the id of an open item, or else one of these:

- `+id`: the members of this joined node have a node each.
- `id!`: this item shows all its children, where the first picture hid or joined some.
  `top!` says that of the whole program.
- `focus=…`, `color_by=…`: the first picture was chosen with this option, in place of the call's.
- `page=window`: the first picture was chosen to fit a window.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

from jpviz._view.extent import SHEETS, WINDOW, Pages
from jpviz._view.flows import flows
from jpviz._view.items import Item, shown
from jpviz._view.options import Options
from jpviz._view.sight import Nodes
from jpviz._view.view import View

_CHOOSING = ("focus=", "color_by=")
_IN_WINDOW = "page=window"


def first_choice(options: Options) -> tuple[Options, Pages]:
    """What the viewer's first picture was chosen with."""
    entries = options.opened or ()
    pairs = (entry.split("=", 1) for entry in reversed(entries) if entry.startswith(_CHOOSING))
    changes: dict[str, Any] = dict(pairs)
    pages = WINDOW if _IN_WINDOW in entries else SHEETS
    return dataclasses.replace(options, opened=None, **changes), pages


def modifiers(view: View) -> list[str] | None:
    """The entries besides ids that give this view. None if its options do without `opened`."""
    if view.options.opened is None:
        return [_IN_WINDOW] if view.pages == WINDOW else None
    return list(filter(_is_modifier, view.options.opened))


def _is_modifier(entry: str) -> bool:
    return entry.startswith(("+", *_CHOOSING, _IN_WINDOW)) or entry.endswith("!")


def reopened(first: View, entries: Sequence[str]) -> View:
    said = set(entries)
    wanted = {entry for entry in said if not _is_modifier(entry)}
    sight, before = first.sight.copy(), first.sight
    in_sight = list(shown(sight.roots, lambda item: item.id in wanted or item.card.inline))
    if unknown := wanted - {item.id for item in in_sight}:
        raise ValueError(f"opened has {min(unknown)!r}, which this program does not have")
    sight.open = {item for item in in_sight if item.id in wanted or item.card.inline}
    # What the viewer opens shows each of its children. None is the whole program.
    complete: set[Item | None] = {None} if "top!" in said else set()
    for item in filter(sight.open.__contains__, in_sight):
        if item not in before.open or f"{item.id}!" in said or item.parent in complete:
            complete.add(item)
    sight.whole |= {item for item in in_sight if item.parent in complete}
    sight.whole |= before.open - sight.open
    for node, members in first.nodes.members.items():
        sight.whole.update(members if f"+{node.id}" in said else ())
    sight.flattened -= complete
    sight.unframed -= complete
    sight.counts = lambda item: item.parent in complete or before.counts(item)
    sight.is_needed = lambda item: item.parent in complete or before.is_needed(item)
    nodes = Nodes(sight, first.scene.statements)
    view = first._replace(sight=sight, nodes=nodes, flows=flows(first.scene, sight, nodes))
    return view._replace(focus=None, remarks=()) if None in complete else view
