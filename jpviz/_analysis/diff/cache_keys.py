"""How two of jit's cache keys differ, which is why JAX compiles a function again."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from jpviz._analysis.diff.leaves import inputs_of
from jpviz._analysis.diff.names import is_lambda
from jpviz._analysis.liveness import liveness_of
from jpviz._ir import Graph
from jpviz._ir.cache_key import Compared, KeyPart
from jpviz._ir.comparison import Aspect, Difference

Key: TypeAlias = Sequence[KeyPart]

_ASPECTS: dict[str, Aspect] = {
    "static": "static", "flag": "flag", "object": "static", "container": "structure",
    "passing": "passing", "setting": "setting", "function": "function",
}  # fmt: skip
_BESIDE_THE_ARGUMENTS = ("passing", "setting", "function")


def key_differences(old: Key, new: Key) -> list[Difference]:
    """The differences between two keys. A subtree that is new or gone is listed by its root."""
    olds, news = _by_path(old), _by_path(new)
    found: list[Difference] = []
    replaced: tuple[str, ...] = ()
    opaque: tuple[str, ...] = ()
    for scope, path in {**news, **olds}:
        if path.startswith(replaced):
            continue
        was, now = olds.get((scope, path)), news.get((scope, path))
        if was is not None and now is not None:
            differences = list(_differences(was, now))
            if now.kind == "object" and not isinstance(now.text, Compared):
                opaque += _member_prefixes(path)
        elif scope == "passing" and ("", path) in olds.keys() & news.keys():
            before, after = ("position" if part is None else "keyword" for part in (was, now))
            differences = [Difference("passing", before, after, path)]
        elif scope:
            continue
        else:
            aspect: Aspect = "added" if was is None else "removed"
            differences = [Difference(aspect, _text(was), _text(now), path)]
        if any(d.aspect in ("added", "removed", "kind", "structure") for d in differences):
            replaced += _member_prefixes(path)
        if path.startswith(opaque):
            differences = [d._replace(excuse="own equality") for d in differences]
        found += differences
    if sum(d.aspect == "setting" for d in found) > 1:  # The nameless one stands for all of them.
        found = [d for d in found if d.aspect != "setting" or d.name]
    return found


def _member_prefixes(path: str) -> tuple[str, str]:
    return f"{path}[", f"{path}."


def _by_path(key: Key) -> dict[tuple[str, str], KeyPart]:
    return {(p.kind if p.kind in _BESIDE_THE_ARGUMENTS else "", p.path): p for p in key}


def _differences(was: KeyPart, now: KeyPart) -> Iterator[Difference]:
    if was.type is not None and now.type is not None:
        if was.type != now.type:
            yield Difference("type", name=now.path, types=(was.type, now.type))
        elif was.devices != now.devices:
            yield Difference("devices", was.devices, now.devices, now.path)
        elif was.text and now.text and was.text != now.text:
            yield Difference("value", was.text, now.text, now.path)
    elif was.kind != now.kind:
        is_static = was.type is None and now.type is None and was.text != "None" != now.text
        yield Difference("static" if is_static else "kind", _text(was), _text(now), now.path)
    elif not _are_equal(was, now):
        aspect = _ASPECTS[now.kind]
        if was.text == now.text and aspect not in ("function", "setting"):
            aspect = "identity"
        yield Difference(aspect, str(was.text), str(now.text), now.path)


def _text(part: KeyPart | None) -> str:
    if part is None:
        return ""
    return str(part.text) if part.type is None else part.type.text


def _are_equal(was: KeyPart, now: KeyPart) -> bool:
    if isinstance(was.text, Compared) and isinstance(now.text, Compared):
        return was.text.token == now.text.token
    return was.text == now.text


def uncompared_paths(old: Key, new: Key) -> tuple[str, ...]:
    """The objects that read alike in both keys, but that JAX may tell apart."""
    objects = (part for part in (*new, *old) if part.kind == "object")
    return tuple(dict.fromkeys(p.path for p in objects if not isinstance(p.text, Compared)))


def compare_calls(
    before: Graph, after: Graph
) -> tuple[tuple[Difference, ...], tuple[str, ...] | None]:
    """The differences between two programs' keys, and what could not be compared."""
    keys = [graph.call.cache_key if graph.call else () for graph in (before, after)]
    if all(keys):
        old, new = ([*key, *_arrays(graph, held=True)] for key, graph in zip(keys, (before, after)))
    else:
        old, new = _partial_key(before), _partial_key(after)
        if before.structures and after.structures:
            old, new = [*old, *_structures(before)], [*new, *_structures(after)]
    inputs = {leaf.name: at for at, leaf in enumerate(after.inputs)}
    found = (_located(d, after, inputs.get(d.name)) for d in key_differences(old, new))
    return tuple(found), uncompared_paths(old, new) if all(keys) else None


def _located(difference: Difference, graph: Graph, at: int | None) -> Difference:
    if at is None:
        return difference
    types = {type_._replace(sharding=None) for type_ in difference.types or ()}
    difference = difference._replace(place=f"in{at}")
    if difference.aspect != "devices" and len(types) != 1:
        return difference
    if graph.root.inputs[at] not in liveness_of(graph).root.values:
        return difference._replace(excuse="unused")
    if any(op.param("in_shardings") for op in graph.root.ops):
        return difference._replace(excuse="in_shardings")
    return difference


def _arrays(graph: Graph, held: bool) -> list[KeyPart]:
    leaves = zip(*inputs_of(graph))
    return [KeyPart(leaf.name, "array", type=type_) for leaf, type_ in leaves if leaf.held == held]


def _partial_key(graph: Graph) -> list[KeyPart]:
    """What is known of a ready-made jaxpr, or of a program that an earlier release saved."""
    statics = [KeyPart(name, "static", text) for name, text in graph.statics]
    return [*_arrays(graph, held=False), *_arrays(graph, held=True), *statics]


def _structures(graph: Graph) -> Iterator[KeyPart]:
    """A version 1 file has the text of each argument's pytree, and `=` after a keyword."""
    for name, text in graph.structures:
        if text != "*":
            yield KeyPart(name.rstrip("="), "container", text)
        if name.endswith("="):
            yield KeyPart(name.rstrip("="), "passing")


def is_one_function(before: Graph, after: Graph) -> bool:
    """Whether two programs have one function's name; lambdas must also be on one line."""
    if before.name != after.name:
        return False
    if not is_lambda(after.name):
        return True
    first, second = (
        {frame[:2] for frame in graph.frames if frame.function == "<lambda>"}
        for graph in (before, after)
    )
    return first == second
