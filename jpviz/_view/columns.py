"""Invisible frames that keep a forward pass and its derivative side by side."""

from collections.abc import Sequence

from jpviz._view.diagram import Box

LAYOUT = "layout"
"""The class of such a frame."""


def in_columns(
    frames: list[Box],
    nodes: list[Box],
    sides: Sequence[set[str]],
    ends: Sequence[set[str]],
    name: str,
) -> tuple[list[Box], list[Box]]:
    """`sides` has the ids of each column's nodes, from right to left.

    `ends` has those of the nodes that join a column if they are in the same frame as it.
    """
    around: dict[str, list[str]] = {}
    for box in (*frames, *nodes):
        around[box.id] = [*(around[box.parent] if box.parent else ()), box.id]
    chains = [[around[id_] for id_ in side if id_ in around] for side in sides]
    if not all(chains):
        return frames, nodes
    every = [chain for side in chains for chain in side]
    depth = next(at for at, ids in enumerate(zip(*every)) if len(set(ids)) > 1)
    columns = {chain[depth]: f"{name}_{at}" for at, side in enumerate(chains) for chain in side}
    shared = every[0][:depth]
    for at, ids in enumerate(ends):
        columns |= {id_: f"{name}_{at}" for id_ in ids if around[id_][:-1] == shared}
    added = [Box(name, LAYOUT, "part", (), parent=shared[-1] if shared else None)]
    added += [Box(f"{name}_{at}", LAYOUT, "part", (), parent=name) for at in range(len(sides))]

    def moved(boxes: list[Box]) -> list[Box]:
        return [box._replace(parent=columns.get(box.id, box.parent)) for box in boxes]

    first = next((at for at, frame in enumerate(frames) if frame.id in columns), len(frames))
    return [*frames[:first], *added, *moved(frames[first:])], moved(nodes)
