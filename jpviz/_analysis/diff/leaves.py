"""Pairing the inputs, or the outputs, of two programs by their pytree paths."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from jpviz._ir import Graph, Leaf, Type
from jpviz._ir.comparison import Difference

_NUMBER = re.compile(r"\d+")


class Leaves(NamedTuple):
    paths: Sequence[Leaf]
    types: Sequence[Type]

    def children(self, members: list[int], depth: int) -> dict[str, list[int]]:
        """The members by their next key, which is empty for a path that ends here."""
        found = defaultdict(list)
        for at in members:
            found["".join(self.paths[at].keys[depth : depth + 1])].append(at)
        return found

    def content(self, members: list[int], depth: int) -> list[tuple[tuple[str, ...], Type]]:
        return [(self.paths[at].keys[depth + 1 :], self.types[at]) for at in members]


def inputs_of(graph: Graph) -> Leaves:
    return Leaves(graph.inputs, [graph.root.values[value].type for value in graph.root.inputs])


def outputs_of(graph: Graph) -> Leaves:
    return Leaves(graph.outputs, [graph.root.values[value].type for value in graph.root.outputs])


def leaf_differences(
    old: Leaves, new: Leaves, pairs: Sequence[tuple[int, int]], prefix: str
) -> Iterator[Difference]:
    old_of = {b: a for a, b in pairs}
    kept = {new.paths[at].keys[:n] for at in old_of for n in range(len(new.paths[at].keys) + 1)}
    for at, (leaf, type_) in enumerate(zip(*new)):
        place = f"{prefix}{at}"
        if at not in old_of:
            key = next((k for n, k in enumerate(leaf.keys) if leaf.keys[: n + 1] not in kept), "")
            yield Difference("added", after=type_.text, name=leaf.name, key=key, place=place)
        elif (was := old.types[old_of[at]]) != type_:
            yield Difference("type", name=leaf.name, types=(was, type_), place=place)
    for at in sorted(set(range(len(old.paths))) - set(old_of.values())):
        yield Difference("removed", old.types[at].text, name=old.paths[at].name)


def paired_leaves(old: Leaves, new: Leaves) -> tuple[tuple[int, int], ...]:
    """Pairs of old and new leaves: by path, allowing for layers that an insertion renumbered."""
    pairs: list[tuple[int, int]] = []
    pending = [(list(range(len(old.paths))), list(range(len(new.paths))), 0)]
    for olds, news, depth in pending:
        was, now = old.children(olds, depth), new.children(news, depth)
        pairs += zip(was.pop("", ()), now.pop("", ()))
        old_families = _families(was)
        for stem, new_keys in _families(now).items():
            old_keys = old_families[stem]
            steps: Iterator[tuple[str, str]] = ((key, key) for key in new_keys if key in was)
            if old_keys and len(old_keys) != len(new_keys):
                steps = _around_the_gap(
                    {key: old.content(was[key], depth) for key in old_keys},
                    {key: new.content(now[key], depth) for key in new_keys},
                )
            pending += [(was[old_key], now[new_key], depth + 1) for old_key, new_key in steps]
    return tuple(sorted(pairs))


def _families(children: dict[str, list[int]]) -> dict[str, list[str]]:
    """Keys that differ only in their numbers, in the order of those."""
    families = defaultdict(list)
    for key in sorted(children, key=lambda key: (len(key), key)):
        families[_NUMBER.sub("#", key)].append(key)
    return families


def _around_the_gap(
    was: Mapping[str, object], now: Mapping[str, object]
) -> Iterator[tuple[str, str]]:
    """Pair the equal members at the start, then those at the end, then the rest by key."""
    olds, news = list(was), list(now)
    kept = was.keys() & now.keys()
    if all(was[key] == now[key] for key in kept):
        yield from ((key, key) for key in olds if key in kept)
        return
    start = 0
    while start < min(len(olds), len(news)) and was[olds[start]] == now[news[start]]:
        start += 1
    yield from zip(olds[:start], news[:start])
    olds, news = olds[start:], news[start:]
    while olds and news and was[olds[-1]] == now[news[-1]]:
        yield olds.pop(), news.pop()
    left = set(news)
    yield from ((key, key) for key in olds if key in left)
