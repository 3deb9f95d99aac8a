"""Pytree paths as text."""

import re
from collections.abc import Iterable

from jpviz._format import shorten
from jpviz._ir.keys import keys_of
from jpviz._ir.mesh import PMAP_WRAPPER

_NUMBER = re.compile(r"\[\d+\]|_?\d+(?=_|$|\.)")


def common_name(names: Iterable[str]) -> str:
    """The path that all the names start with: `grads` for `grads['w']` and `grads['b']`."""
    distinct = set(names)
    if len(distinct) <= 1:
        return "".join(distinct)
    # The first and last in order differ soonest.
    shared = []
    for first, last in zip(keys_of(min(distinct)), keys_of(max(distinct))):
        if first != last:
            break
        shared.append(first)
    return "".join(shared)


def brief(name: str, limit: int = 32) -> str:
    """Shorten a path in the middle, where it says least."""
    if len(name) <= limit:
        return name
    head, *rest = keys_of(name)
    tail = rest.pop() if rest else ""
    while rest and len(head) + len(rest[-1]) + len(tail) < limit:
        tail = rest.pop() + tail
    return shorten(f"{head}…{tail}" if rest else head + tail, limit + 16)


def without_numbers(name: str) -> str:
    """What a layer's name shares with those of its repeats: `Block` for `Block_3`."""
    return _NUMBER.sub("", name)


def is_anonymous(name: str) -> bool:
    """Whether a function has no name of the user's: a lambda, or JAX's wrapper for pmap."""
    return name in ("lambda", PMAP_WRAPPER) or name.startswith("lambda ")


def cut(text: str, limit: int) -> str:
    """Shorten at the end, with the ellipsis attached so that it does not read as an operand."""
    return text if len(text) <= limit else text[: limit - 1].rstrip(" (,") + "…"
