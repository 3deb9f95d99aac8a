"""What a node or a frame says. The picture, the outline and the viewer all read this."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from jpviz._analysis.parameters import parameters_of
from jpviz._format import counted, shorten
from jpviz._view.bundles import parameters_text
from jpviz._view.cards import Card
from jpviz._view.items import Item
from jpviz._view.names import brief, common_name, cut
from jpviz._view.parts import part_names
from jpviz._view.results import types_text
from jpviz._view.scene import Scene
from jpviz._view.statements import assigned_in

_CODE_WIDTH, _CODE_LINES = 46, 3
_DERIVATIVE_WIDTH = 34
_PHASE_WORDS = {"forward": "forward", "backward": "backward", "recompute": "recomputed"}
_FEW_OPERATIONS = 16
"""A statement of no more operations does not say how many it has."""
_MOST_NAMED = 2
_LONGEST_ASIDE = 24
_METHOD_WEIGHT = 5
"""`Tsit5.step` says more than `loop` does."""
_PUBLIC = re.compile(r"(?!_|lambda)\w+(\.\w+)?")
"""A function or a method, but not a path through a library's objects."""
_PIECE = re.compile(r"(?:[^ (\[]|\[[^\]]{0,24}\]|\[|(?<![\w)])\(|\((?=\)))*(?:\(| +|$)")
"""What a line of source may break after."""


class Words(NamedTuple):
    title: str = ""
    code: str = ""
    """Source, which takes the place of the title."""
    detail: str = ""
    name: str = ""
    """The variable that holds what it gives."""
    type: str = ""
    holds: tuple[str, ...] = ()
    """What it hides: parameters, operations, callbacks."""
    parts: tuple[str, ...] = ()
    """For much of the program: the names of the modules and functions that it hides."""


def words_of(scene: Scene, item: Item, phase_around: str, is_open: bool) -> Words:
    card = item.card
    if item.is_terminal:
        return Words(card.title, detail=card.detail)
    is_repeated = is_open and card.is_module and (item.is_backward or card.kind == "repeat")
    details = [_transformed(item), "" if is_repeated else card.detail]
    if item.phase and item.phase != phase_around and card.kind != "op":
        details.append(_PHASE_WORDS[item.phase])
    title, code = own_name(item), card.code.removeprefix("return ")
    if card.subkind == "hoisted":
        title, code, details = "loop invariants", "", [f"of {card.title}"]
    if card.kind == "op" and code and item.phase and scene.is_spelled_out:
        code = code if not item.is_backward and _is_named(scene, item) else ""
    code = code or card.expression
    if code and not is_open:
        details = [f"×{card.count:,} {card.detail}".strip()] if card.kind == "repeat" else []
        details += [_PHASE_WORDS[item.phase]] if item.is_backward and not phase_around else []
    elif card.kind == "statement" and is_open:
        details = []
    elif is_open:
        code = ""
    if card.is_rule:
        code, details = "", ["custom rule"]
    elif item.phase == "backward" and (code or not is_open) and (code or card.kind != "op"):
        title, code = f"∂ {title}", code and f"∂ {cut(code.splitlines()[0], _DERIVATIVE_WIDTH)}"
    detail = " · ".join(filter(None, details))
    parameters = _parameters(scene, item)
    if is_open:
        return Words(title, cut(code, _CODE_WIDTH), detail, holds=parameters)
    name, type_ = result_of(scene, item)
    if not scene.statements and card.kind == "op":
        name = type_ = ""  # Its edges say these.
    if code and (assigned_in(code) or card.code.startswith("return")):
        name = ""
    is_telling = len(name) > 3 and name != title and scene.contents.is_users(card)
    if card.kind == "repeat" or (card.is_module and not is_telling):
        name = ""
    calls = item.children if card.subkind == "calls" else []
    layers = [own_name(call) for call in calls if call.card.is_module]
    parts = tuple(part_names(scene, item))
    has_passes = not item.phase and any(call.phase == "backward" for call in calls)
    passes = ("forward and backward",) if has_passes else ()
    holds = (*layers[:1], *passes, *parameters, *_operations(item, bool(parameters)))
    return Words(
        title, code, detail, name, type_, holds + (() if parts else _calls(scene, [item])), parts
    )


def are_branches(members: Sequence[Item]) -> bool:
    return all(item.card.kind == "region" and item.card.look == "branch" for item in members)


def joined_words(scene: Scene, members: Sequence[Item], frame: Item | None, position: str) -> Words:
    """For a run of a library's work, or of branches. `position` is `set-up`, `before` and so on."""
    working = [item for item in members if not item.is_terminal]
    if not working:
        return Words(members[0].card.title, detail=members[0].card.detail)
    size = counted(sum(item.card.size for item in working), "operation")
    if are_branches(members) and len(members) > 1:
        title = f"{working[0].card.title} … {working[-1].card.title}"
        return Words(title, detail=f"×{len(working):,}", holds=(size,))
    weights: Counter[str] = Counter()
    for item in working:
        name = _function_name(item, frame)
        weights[name] += item.card.size * (_METHOD_WEIGHT if "." in name else 1)
    heaviest = [
        n for n, weight in weights.most_common(_MOST_NAMED) if n and 5 * weight >= weights.total()
    ]
    names = ", ".join(shorten(name, 28) for name in weights if name in heaviest)
    names = names if len(names) <= 40 or not heaviest else shorten(heaviest[0], 40)
    is_backward = [item.is_backward for item in working]
    has_pass = any(is_backward) and not (frame and frame.is_backward) and "∂" not in names
    passes = ("backward" if all(is_backward) else "with the backward pass",) if has_pass else ()
    holds = (size, *passes, *_calls(scene, working))
    if position in ("set-up", "results") or not names:
        return Words(position, detail=names if len(names) <= _LONGEST_ASIDE else "", holds=holds)
    return Words(names, detail=position, holds=holds)


def wrapped(code: str) -> list[str]:
    """Source on a few lines of about one length."""
    lines: list[str] = []
    for statement in code.splitlines():
        rows = _filled(statement, _CODE_WIDTH)
        even = _filled(statement, len(statement) // len(rows) + 8)
        rows = (
            even if len(even) == len(rows) and max(map(len, even)) < max(map(len, rows)) else rows
        )
        if len(rows) > _CODE_LINES:
            rows[_CODE_LINES - 1 :] = ["".join(rows[_CODE_LINES - 1 :])]
        lines += [cut(row.rstrip(), _CODE_WIDTH + 6) for row in rows]
    return lines


def parts_text(words: Words) -> list[str]:
    return (
        [row.rstrip() for row in _filled(f"calls {', '.join(words.parts)}", _CODE_WIDTH)]
        if words.parts
        else []
    )


def _filled(text: str, width: int) -> list[str]:
    rows = [""]
    for piece in _PIECE.findall(text):
        if rows[-1] and len(rows[-1] + piece.rstrip()) > width:
            rows.append("")
        rows[-1] += piece
    return rows


def own_name(item: Item) -> str:
    """A module's name, less that of the module round it: `conv` inside `blocks[2]`."""
    title = item.card.title
    around = (a.card.title for a in item.ancestors() if a.card.is_module and a.card.kind == "group")
    prefix = next(around, "")
    if title.isdecimal():
        return f"{prefix}[{title}]"
    is_inside = item.card.is_module and prefix and title.startswith(f"{prefix}.")
    return title[len(prefix) + 1 :] if is_inside else title


def _transformed(item: Item) -> str:
    """A gradient shows as its two passes, so only the other transformations are named."""
    card = item.card
    shown = [name for name in card.transforms if not (item.phase and "grad" in name)]
    is_said = card.itself or card.kind == "statement" or card.detail in shown
    return "" if is_said else " of ".join(shown)


def _is_named(scene: Scene, item: Item) -> bool:
    results = scene.graph.bodies[item.body].ops[item.card.start].results
    return any(scene.value(item.body, value).name for value in results)


def result_of(scene: Scene, item: Item) -> tuple[str, str]:
    """The name and the type of what an item gives."""
    card = item.card
    if card.kind == "region":
        panel = scene.panel(item.inner[0])
        values = panel.values(panel.body.outputs) if item.parent else []
    elif item.is_backward and card.kind != "op" and not scene.is_spelled_out:
        values = []
    else:
        panel = scene.panel(item.body)
        values = panel.values(panel.results.main(card))
    text = types_text(values, scene.types)
    if card.kind == "repeat" and values and scene.types and not card.code.count("\n"):
        ends = (card.children[0], card.children[-1])
        first = types_text(panel.values(panel.results.main(ends[0])[-1:]), True)
        is_range = card.subkind == "whole" and len(values) == 1 and first != text
        text = f"{first} … {text}" if is_range else text
    return brief(common_name(value.name for value in values), 24), text


def frame_parameters(scene: Scene, frame: Item | None) -> tuple[str, ...]:
    """The parameter count of a frame, or of the whole program."""
    total = parameters_of(scene.graph).total
    return (frame and not frame.card.itself and _parameters(scene, frame)) or (
        parameters_text(total),
    )


def _parameters(scene: Scene, item: Item) -> tuple[str, ...]:
    card = item.card
    if not (
        card.is_module or card.subkind in ("calls", "function", "scan") or card.kind == "repeat"
    ):
        return ()
    count = parameters_of(scene.graph).in_range(item.path, card.start, card.stop)
    return (parameters_text(count),) if count and not item.is_backward else ()


def _operations(item: Item, has_parameters: bool) -> tuple[str, ...]:
    card = item.card
    is_plain = card.code and card.size <= _FEW_OPERATIONS and card.kind != "repeat"
    is_layer = card.is_module and not item.is_backward and (has_parameters or card.size <= 2)
    if not card.can_open or is_layer or (is_plain and not item.is_backward):
        return ()
    if card.kind == "repeat" and card.size % card.count == 0 and not card.is_module:
        return (f"{counted(card.size // card.count, 'operation')} each",)
    return (counted(card.size, "operation"),)


def _calls(scene: Scene, items: Sequence[Item]) -> tuple[str, ...]:
    """The user's functions that a statement, a library's node, a loop or a branch hides."""
    first, contents = items[0], scene.contents
    names: list[str] = []
    if first.card.subkind == "calls" and len(items) == 1:
        items = first.children
    for item in () if first.is_backward else items:
        card = item.card
        is_function = card.subkind in ("function", "call") and not card.is_module
        if first.card.code and card.origin == "user" and is_function:  # As in `k1 = f(x)`.
            names += [card.title] if _PUBLIC.fullmatch(card.title) else []
        elif card.origin == "library" or card.is_control:
            functions = [frame.function for frame in contents.callbacks(item.body, card)]
            names += contents.users_modules(item.body, card) if "__call__" in functions else []
            names += [name for name in functions if name[0] not in "<_"]
    names = [n for n in dict.fromkeys(names) if n not in first.card.code + first.card.detail]
    return (f"calls {', '.join(names[:_MOST_NAMED])}",) if names else ()


def _function_name(item: Item, frame: Item | None) -> str:
    """The public function that an item is, or is in below its frame. A method is best."""
    names = []
    for each in itertools.takewhile(lambda above: above is not frame, (item, *item.ancestors())):
        card = each.card
        is_call = card.subkind in ("function", "module", "call") and card.origin != "jax"
        if is_call and _PUBLIC.fullmatch(card.title) and not _is_wrapper(card):
            is_derivative = card.phase == "backward" and card.origin == "user"
            names.append(f"∂ {card.title}" if is_derivative else card.title)
    return next((name for name in names if "." in name or "∂" in name), names[0] if names else "")


def _is_wrapper(card: Card) -> bool:
    """A library's module that is no attribute of anything, and so goes by its class."""
    return card.is_module and card.origin == "library" and card.title == card.stem
