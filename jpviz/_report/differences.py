"""The wording of one difference between two programs, or two calls."""

from collections.abc import Iterable

from jpviz._format import shorten
from jpviz._ir import Type
from jpviz._ir.comparison import Difference

_LONGEST_SIDE = 40
_TITLES = {
    "static": "static value", "flag": "value", "identity": "identity", "operand": "wiring",
    "operand count": "wiring", "operand order": "wiring", "carry order": "wiring", "port": "wiring",
    "returned": "wiring", "effect order": "order", "branch count": "branches",
}  # fmt: skip
_DETAILS = {
    "added": "{after}",
    "removed": "{before}",
    "passing": "by {before} → by {after}",
    "identity": "a new {after}",
    "value": "{change}, which is traced",
    "parameter": "{name} {change}",
    "operand type": "operand {change}",
    "operand count": "{change} operands",
    "operand order": "operands swapped",
    "carry order": "carries swapped",
    "effect order": "effect now comes later",
    "branch count": "{change} branches",
    "returned": "returns {change}",
}
_CAUSES = {
    "added": "{name} is new",
    "removed": "{name} is gone",
    "static": "static {name} changed, {detail}",
    "flag": "{name} changed, {detail}",
    "identity": "static {name} is a new object",
    "function": "it is a new function",
    "passing": "{name} is passed differently, {detail}",
    "setting": "{name} changed, {detail}",
}


def title(difference: Difference) -> str:
    """What differs: `shape and dtype`, `literal`."""
    if difference.types is None:
        return _TITLES.get(difference.aspect, difference.aspect)
    old, new = difference.types
    fields = ("weak type" if name == "weak" else name for name in old.differing_fields(new))
    return " and ".join(fields) or "type"


def detail(difference: Difference) -> str:
    """How it differs: `f32[8] → f32[16]`."""
    aspect, before, after, name = difference[:4]
    if difference.types is not None:
        change = _type_change(*difference.types)
    elif aspect == "constant":
        change = "has other values" if after.startswith("#") else _change(before, after)
        return f"{name or 'a constant'} {change}"
    elif aspect == "devices":
        change = _change(before or "uncommitted", after or "uncommitted")
    elif before == after:
        change = f"another {after}"
    else:
        change = _change(before, after)
    before, after = shorten(before, _LONGEST_SIDE), shorten(after, _LONGEST_SIDE)
    template = _DETAILS.get(aspect, "{change}")
    return template.format(before=before, after=after, name=name, change=change)


def cause(difference: Difference) -> str:
    """A difference between two cache keys, as the clause after "JAX compiles again because"."""
    if difference.aspect == "function" and difference.name:
        return f"it ran outside jit, with a new {difference.name}"
    if difference.aspect == "setting" and not difference.name:
        return "one of JAX's settings or context managers changed"
    template = _CAUSES.get(difference.aspect, "{name} changed {title}, {detail}")
    return template.format(
        name=difference.name,
        title=title(difference),
        detail=detail(difference),
    )


def listed(names: Iterable[str], most: int = 3) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join([*distinct[:most], "…"] if len(distinct) > most else distinct)


def and_more(text: str, count: int) -> str:
    """The text of the first of `count` things."""
    return f"{text} (and {count - 1:,} more)" if count > 1 else text


def _type_change(old: Type, new: Type) -> str:
    texts = [f"weak {type_.text}" if type_.weak else type_.text for type_ in (old, new)]
    if texts[0] == texts[1] and old.sharding != new.sharding:  # No dimension is split.
        texts[old.sharding is None] += " replicated"
    return " → ".join(texts)


def _change(old: str, new: str) -> str:
    """`old → new`; of long texts, the part where they begin to differ."""
    if max(len(old), len(new)) > _LONGEST_SIDE:
        differing = (at for at, (a, b) in enumerate(zip(old, new)) if a != b)
        start = next(differing, min(len(old), len(new))) - _LONGEST_SIDE // 2
        if start > 0:
            old, new = f"…{old[start:]}", f"…{new[start:]}"
    return f"{shorten(old, _LONGEST_SIDE)} → {shorten(new, _LONGEST_SIDE)}"
