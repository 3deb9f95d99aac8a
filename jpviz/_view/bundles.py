"""Inputs, outputs, constants and ports, bundled along their pytree paths."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from jpviz._format import counted, quantity
from jpviz._ir import Type
from jpviz._view.cards import FEW, Card, Kind, arrays_text
from jpviz._view.names import brief

_WIDEST = 24
_ROW = 100
"""The characters of names that fit side by side."""
_MOST_NAMELESS = 3
_LONGEST_NAME, _LONGEST_LIST = 40, 32


class Terminal(NamedTuple):
    key: str
    path: tuple[str, ...]
    type: Type
    note: str = ""
    is_parameter: bool = False
    same_as: str = ""
    """The name of an earlier input that is the very same array."""


def bundle(
    key: str,
    kind: Kind,
    unnamed: str,
    terminals: Sequence[Terminal],
    types: bool,
    role: str = "",
    at: int = 0,
    words: str = "{}",
) -> list[Card]:
    """One card for all the terminals, or none if there are none.

    A card's title is `words` round its name, or round `unnamed`. `at` is the owning equation.
    """

    def titled(name: str) -> str:
        return " ".join(words.replace("{}", name).split())

    def card(members: Sequence[Terminal], depth: int) -> Card:
        first = members[0]
        if len(members) == 1:
            name = brief("".join(first.path), _LONGEST_NAME) or unnamed.removesuffix("s")
            typed = first.type.text if types and kind != "port" else ""
            same = f"· same as {first.same_as}" if first.same_as else ""
            detail = " ".join(filter(None, (typed, first.note, same)))
            return Card(
                first.key, kind, titled(name), kind, detail, at, at, subkind=role,
                leaves=(first.key,),
            )  # fmt: skip
        # Named by the shortest path that only these have: `params`, not `params['params']`.
        named = depth + 1
        while all(len(m.path) > depth and m.path[depth] == first.path[depth] for m in members):
            depth += 1
        name = brief("".join(first.path[: min(named, depth)]), _LONGEST_NAME)
        return Card(
            key if members is terminals else f"{first.key}_{members[-1].key}",
            kind,
            titled(name or (_listed(members) if kind == "port" else "") or unnamed),
            kind,
            _contents(members, types and kind != "port"),
            at,
            at,
            subkind=role or ("tuple" if _is_sequence(members, depth) else ""),
            count=len(members),
            leaves=tuple(member.key for member in members),
            is_small=_is_small(members, kind),
            holds_parameters=any(member.is_parameter for member in members),
            framed=False,
            make_children=lambda: [card(branch, depth) for branch in _branches(members, depth)],
        )

    return [card(terminals, 0)] if terminals else []


def parameters_text(count: int) -> str:
    """`6,272 parameters`, or `1.2M parameters`."""
    if count < 10_000:
        return counted(count, "parameter")
    return f"{quantity(count, '').replace(' ', '').replace('G', 'B')} parameters"


def _contents(members: Sequence[Terminal], types: bool) -> str:
    count = sum(member.type.size or 0 for member in members if member.is_parameter)
    shared = [member for member in members if member.same_as]
    first, *size = arrays_text([m.type for m in members], types and not count).split(" · ")
    words = [f"{first}, {len(shared):,} shared" if shared else first, *size]
    words += [parameters_text(count)] if types and count else []
    notes = {member.note for member in members}
    words += notes if len(notes) == 1 else ()
    if len(shared) == 1:
        words.append(f"{brief(''.join(shared[0].path[1:]))} is {shared[0].same_as}")
    return " · ".join(filter(None, words))


def _listed(members: Sequence[Terminal]) -> str:
    """The variables that hold them if those are few, or the one that holds most of them."""
    counts = Counter(member.path[0] for member in members if member.path)
    names = ", ".join(counts)
    if counts.total() == len(members) and len(counts) <= 4 and len(names) <= _LONGEST_LIST:
        return names
    return next((name for name, count in counts.items() if 2 * count > len(members)), "")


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
