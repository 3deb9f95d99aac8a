"""Inputs, outputs, constants and ports, bundled along their pytree paths."""

from collections.abc import Sequence
from typing import NamedTuple

from jpviz._ir import Type
from jpviz._view.cards import FEW, Card, Kind, arrays_text
from jpviz._view.names import brief

_WIDEST = 24
_ROW = 100
"""The characters of names that fit side by side."""
_MOST_NAMELESS = 3


class Terminal(NamedTuple):
    key: str
    path: tuple[str, ...]
    type: Type
    prefix: str = ""
    """Said before its name: `carry`."""
    note: str = ""


def bundle(
    key: str,
    kind: Kind,
    title: str,
    terminals: Sequence[Terminal],
    types: bool,
    role: str = "",
    at: int = 0,
) -> list[Card]:
    """One card for all the terminals, or none if there are none. `at` is the owning equation."""

    def card(members: Sequence[Terminal], depth: int) -> Card:
        first = members[0]
        if len(members) == 1:
            name = brief("".join(first.path), 44)
            typed = first.type.text if types and kind != "port" else ""
            words = _titled(first.prefix, name) or title.removesuffix("s")
            detail = " ".join(filter(None, (typed, first.note)))
            return Card(
                first.key,
                kind,
                words,
                kind,
                detail,
                start=at,
                stop=at,
                subkind=role,
                leaves=(first.key,),
            )
        # Named by the shortest path that only these have: `params`, not `params['params']`.
        named = depth + 1
        while all(len(m.path) > depth and m.path[depth] == first.path[depth] for m in members):
            depth += 1
        name = brief("".join(first.path[: min(named, depth)]), 44)
        return Card(
            key if members is terminals else f"{first.key}_{members[-1].key}",
            kind,
            _titled(first.prefix, name) if name else title,
            kind,
            holds=arrays_text([member.type for member in members], types),
            start=at,
            stop=at,
            subkind=role or ("tuple" if _is_sequence(members, depth) else ""),
            count=len(members),
            leaves=tuple(member.key for member in members),
            is_small=_is_small(members, kind),
            framed=False,
            make_children=lambda: [card(branch, depth) for branch in _branches(members, depth)],
        )

    return [card(terminals, 0)] if terminals else []


def _titled(prefix: str, name: str) -> str:
    """`carry state`, but not `carry carry[0]`."""
    return name if name.partition("[")[0] == prefix else " ".join(filter(None, (prefix, name)))


def _is_small(members: Sequence[Terminal], kind: Kind) -> bool:
    if len(members) > FEW:
        return False
    nameless = sum(kind == "literal" or (kind == "const" and not m.path) for m in members)
    return nameless <= _MOST_NAMELESS and sum(len(key) for m in members for key in m.path) <= _ROW


def _is_sequence(members: Sequence[Terminal], depth: int) -> bool:
    """Whether it is the arguments or a tuple of results: separate things, to a reader."""
    return depth == 0 or (
        members[0].path[0] == "result" and depth == 1 and "".join(members[0].path[1:2]) == "[0]"
    )


def _branches(members: Sequence[Terminal], depth: int) -> list[list[Terminal]]:
    by_key: dict[object, list[Terminal]] = {}
    for member in members:
        by_key.setdefault(
            member.path[depth] if len(member.path) > depth else (member.key,), []
        ).append(member)
    branches = list(by_key.values())
    if len(branches) <= _WIDEST:
        return branches
    step = max(_WIDEST, -(-len(branches) // _WIDEST))
    return [
        [m for branch in branches[at : at + step] for m in branch]
        for at in range(0, len(branches), step)
    ]
