"""How types, parameters and operations are spoken of."""

from collections.abc import Iterable, Iterator, Sequence

from jpviz._analysis.diff.network import Network
from jpviz._format import shorten
from jpviz._ir import Param, Type


def type_text(type_: Type) -> str:
    return "weak " * type_.weak + type_.text


def type_change(old: Type, new: Type) -> str:
    texts = [type_text(old), type_text(new)]
    if texts[0] == texts[1] and old.sharding != new.sharding:  # No dimension is split.
        texts[old.sharding is None] += " replicated"
    return " → ".join(texts)


def type_aspects(old: Type, new: Type) -> str:
    """What differs: `shape and dtype`."""
    fields = {"shape": "shape", "dtype": "dtype", "weak": "weak type", "sharding": "sharding"}
    found = [word for field, word in fields.items() if getattr(old, field) != getattr(new, field)]
    return " and ".join(found) or "type"


def param_text(param: Param) -> str:
    if isinstance(param, tuple):
        return f"({','.join(map(param_text, param))})"
    return str(param)


def text_change(old: str, new: str, *, limit: int = 40) -> str:
    """`old → new`; of long texts, the stretch where they begin to differ."""
    if max(len(old), len(new)) > limit:
        same = next(
            (at for at, (a, b) in enumerate(zip(old, new)) if a != b), min(len(old), len(new))
        )
        if same > limit // 2:
            old, new = ("…" + text[same - limit // 2 :] for text in (old, new))
    return f"{shorten(old, limit)} → {shorten(new, limit)}"


def op_name(net: Network, index: int) -> str:
    op = net.body.ops[index]
    if op.form != "call":
        return op.primitive
    name = net.graph.bodies[op.regions[0].body].name or str(op.param("name", ""))
    return name.strip("<>_") or op.primitive


def value_text(net: Network, index: int) -> str:
    value = net.body.values[index]
    if value.literal is not None or value.name:
        return value.literal or value.name
    node = net.source[index]
    op = net.op_of(node)
    if op is None:
        return net.kinds[node]
    results = net.body.ops[op].results
    return op_name(net, op) + (f"(…)[{results.index(index)}]" if len(results) > 1 else "(…)")


def listed(names: Iterable[str], most: int = 3) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + ", …" * (len(distinct) > most)


def type_changes(olds: Sequence[Type], news: Sequence[Type]) -> Iterator[tuple[str, str]]:
    """(what differs, how) for each pair that differs."""
    return ((type_aspects(a, b), type_change(a, b)) for a, b in zip(olds, news) if a != b)
