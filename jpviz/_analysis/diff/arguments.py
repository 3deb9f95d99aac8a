"""How two calls' arguments differ, which is why JAX would compile the second one afresh."""

import re
from collections.abc import Iterator, Sequence

from jpviz._analysis.diff.leaves import Difference, inputs_of
from jpviz._analysis.diff.words import text_change, type_aspects, type_change, type_text
from jpviz._ir import Graph, Type

_BY_IDENTITY = re.compile(r"<[^:]*>|(?!(?:True|False|None|nan|inf)$)[^\W\d]\w*")
"""The text of a function, or of an object with the default `repr`."""
_REASONS = {
    "added": "{name} is new",
    "removed": "{name} is gone",
    "static value": "static {name} changed, {text}",
    "passing": "{name} is passed differently, {text}",
}


def argument_differences(before: Graph, after: Graph) -> list[Difference]:
    """By path, as JAX compares them."""
    olds, news = _arguments(before), _arguments(after)
    places = {leaf.name: f"in{at}" for at, leaf in enumerate(after.inputs)}
    found = []
    for name in {**news, **olds}:
        old, new, place = olds.get(name), news.get(name), places.get(name, "")
        if old == new:
            continue
        if old is None or new is None:
            aspect, there = ("added", news) if old is None else ("removed", olds)
            found.append(Difference(name, aspect, _text(there[name]), place))
        elif isinstance(old, Type) and isinstance(new, Type):
            found.append(Difference(name, type_aspects(old, new), type_change(old, new), place))
        else:
            aspect = "static value" if type(old) is type(new) else "kind"
            found.append(Difference(name, aspect, text_change(_text(old), _text(new)), place))
    explained = {d.name for d in found if d.aspect in ("added", "removed", "kind")}
    found += [d for d in _containers(before, after) if not _holds_any(d.name, explained)]
    if before.mesh != after.mesh:
        meshes = (", ".join(f"{a}={n}" for a, n in g.mesh) or "none" for g in (before, after))
        found.append(Difference("the mesh", "axes", text_change(*meshes)))
    return found


def _arguments(graph: Graph) -> dict[str, Type | str]:
    leaves, types = inputs_of(graph)
    return {**{leaf.name: type_ for leaf, type_ in zip(leaves, types)}, **dict(graph.statics)}


def _text(argument: Type | str) -> str:
    return type_text(argument) if isinstance(argument, Type) else argument


def _holds_any(argument: str, paths: set[str]) -> bool:
    return any(
        path == argument or path.startswith((f"{argument}[", f"{argument}.")) for path in paths
    )


def _containers(before: Graph, after: Graph) -> Iterator[Difference]:
    """What the leaves do not show: a list for a tuple, a module's static field, a keyword."""
    olds = {name.rstrip("="): (name, text) for name, text in before.structures}
    for spelling, text in after.structures:
        name = spelling.rstrip("=")
        old_spelling, old_text = olds.get(name, (spelling, text))
        if old_text != text:
            yield Difference(name, "structure", text_change(old_text, text))
        if old_spelling != spelling:
            ways = (
                "by keyword" if s.endswith("=") else "by position" for s in (old_spelling, spelling)
            )
            yield Difference(name, "passing", text_change(*ways))


def is_one_function(before: Graph, after: Graph) -> bool:
    """As far as a name can tell; lambdas must also be on one line."""
    if before.name != after.name:
        return False
    if after.name != "lambda":
        return True
    first, second = (
        {frame[:2] for frame in graph.frames if frame.function == "<lambda>"}
        for graph in (before, after)
    )
    return first == second


def no_recompile(graph: Graph) -> str:
    objects = [name for name, text in graph.statics if _BY_IDENTITY.fullmatch(text)]
    unless = f", unless {objects[0]} is a new object" if objects else ""
    return f"JAX would not recompile for these arguments{unless}"


def why_it_recompiles(differences: Sequence[Difference]) -> str:
    (name, aspect, text, _), more = differences[0], len(differences) - 1
    reason = _REASONS.get(aspect, "{name} changed {aspect}, {text}")
    reason = reason.format(name=name, aspect=aspect, text=text)
    return f"JAX would recompile because {reason}" + f" (and {more:,} more)" * bool(more)
