"""The options of a picture, checked once."""

import difflib
import numbers
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Literal

from jpviz._view.theme import THEMES

DIRECTIONS = ("down", "right")
FEWEST_NODES = 3
"""The inputs, the function and the outputs."""


@dataclass(frozen=True)
class Options:
    collapse_primitives: bool = True
    show_avals: bool = True
    max_nodes: int | Literal["auto"] | None = "auto"
    depth: int | None = None
    expand: tuple[str, ...] = ()
    focus: str | None = None
    color_by: str | None = None
    groups: bool = True
    findings: bool = True
    theme: str = "light"
    direction: str = "down"
    title: str | None = None
    opened: tuple[str, ...] | None = None


def checked(**given: Any) -> Options:
    known = [field.name for field in fields(Options)]
    for name in given:
        if name not in known:
            raise TypeError(f"there is no option {name!r}; {suggestion(name, known)}")
    for name in ("collapse_primitives", "show_avals", "groups", "findings"):
        if name in given:
            value = given[name]
            # Any truth value is taken, except one that is probably a misplaced argument.
            if getattr(value, "shape", ()) or not (
                value is None or isinstance(value, int) or hasattr(value, "shape")
            ):
                raise TypeError(
                    f"{name} must be True or False, got {type(value).__name__}; "
                    "the function's own arguments come after: jpviz.draw(f)(x)"
                )
            given[name] = bool(value)
    for name, least in (("max_nodes", FEWEST_NODES), ("depth", 0)):
        value = given.get(name)
        if value is None or (name == "max_nodes" and isinstance(value, str) and value == "auto"):
            continue
        if isinstance(value, bool) or not isinstance(value, numbers.Integral):
            raise TypeError(f"{name} must be an integer or None, got {value!r}")
        if value < least:
            raise ValueError(f"{name} must be at least {least}, got {value}")
        given[name] = int(value)
    given["expand"] = names_in("expand", given.get("expand"))
    if given.get("opened") is not None:
        given["opened"] = names_in("opened", given["opened"])
    for name, what in (("focus", "a name"), ("color_by", "a name"), ("title", "text")):
        if not isinstance(given.get(name), str | None):
            raise TypeError(f"{name} must be {what}, got {given[name]!r}")
    for name, choices in (("theme", tuple(THEMES)), ("direction", DIRECTIONS)):
        if given.get(name, choices[0]) not in choices:
            listed = ", ".join(map(repr, choices))
            raise ValueError(f"{name} must be one of {listed}, got {given[name]!r}")
    return Options(**given)


def names_in(option: str, value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    names = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"{option} must be a name or a sequence of names, got {value!r}")
    return names


def suggestion(name: str, known: Iterable[str]) -> str:
    names = list(dict.fromkeys(known))
    lowered = {known_name.lower(): known_name for known_name in names}
    near = [lowered[match] for match in difflib.get_close_matches(name.lower(), lowered, 6, 0.5)]
    near += [n for n in names if name.lower() in n.lower() and n not in near][: 8 - len(near)]
    if near:
        return "the nearest are " + ", ".join(map(repr, near))
    if not names:
        return "this program has none"
    return "there are " + ", ".join(map(repr, names[:12])) + (", …" if len(names) > 12 else "")
