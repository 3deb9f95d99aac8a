"""One table for all the arrays of a pytree."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import jax
from jax.sharding import NamedSharding
from rich.table import Table

from jpviz._format import counted, size
from jpviz.arrays._console import new_console, show, table, text
from jpviz.arrays._facts import Facts, array_leaves
from jpviz.arrays._layout import device_names, spec_text

Path = tuple[str, ...]

_HEADERS = ["array", "shape", "dtype", "size", "per device", "sharding"]


def tree_printer(tree: Any, name: str) -> Callable[[list[Facts]], None]:
    """A function that prints the table, given each array's facts. It does not hold `tree`."""
    paths = [
        tuple(jax.tree_util.keystr((key,), simple=True) for key in path)
        for path in array_leaves(tree)
    ]
    title = name or type(tree).__name__
    if isinstance(tree, list | tuple):
        title += f" (length {len(tree)})"
    others = len(jax.tree.leaves(tree)) - len(paths)
    return lambda facts: show(_tree_table(title, paths, facts, others))


def _tree_table(title: str, paths: list[Path], leaves: list[Facts], others: int) -> Table:
    live = [facts for facts in leaves if not facts.deleted]
    total = [counted(len(leaves), "array"), "", "", _size(live), _per_device(live), ""]
    rows = [
        [".".join(path), str(f.shape), str(f.dtype), _size([f]), _per_device([f]), _placement(f)]
        for path, f in zip(paths, leaves)
    ]
    result = table(title, _HEADERS, numeric={"size", "per device"})
    widths = [max(map(len, column)) + 3 for column in zip(_HEADERS, total, *rows)]
    if sum(widths) >= new_console().width:
        rows = list(_outline(paths, rows))
        result.padding = 0
    for row in rows:
        result.add_row(*map(text, row))
    result.add_section()
    result.add_row(*total, style="bold")
    if others:
        result.caption = text(f"not shown: {counted(others, 'non-array value')}")
    return result


def _outline(paths: list[Path], rows: list[list[str]]) -> Iterator[list[str]]:
    """Narrower rows, in which each key is given once and indented under its parent."""
    for previous, path, row in zip([(), *paths], paths, rows):
        for depth, key in enumerate(path[:-1]):
            if path[: depth + 1] != previous[: depth + 1]:
                yield [" " * depth + key]
        yield [" " * (len(path) - 1) + path[-1], *row[1:]]


def _size(leaves: list[Facts]) -> str:
    return "?" if any(f.symbolic for f in leaves) else size(sum(f.nbytes for f in leaves))


def _per_device(leaves: list[Facts]) -> str:
    """The bytes on the device that holds the most."""
    if any(f.symbolic or f.undecided or (f.kind == "struct" and not f.sharding) for f in leaves):
        return "?"
    everywhere = 0
    loads: Counter[tuple[str, int]] = Counter()
    for facts in leaves:
        if facts.deleted or facts.kind == "numpy":
            continue
        nbytes = facts.device_bytes
        if layout := facts.layout:
            for shard in layout.shards:
                loads[shard.platform, shard.id] += nbytes
        else:
            everywhere += nbytes
    return size(everywhere + max(loads.values(), default=0))


def _placement(facts: Facts) -> str:
    if facts.deleted:
        return "deleted"
    if facts.kind == "numpy":
        return "numpy array"
    layout = facts.layout
    if layout is None:
        return "per-device block" if facts.manual_axes else "unknown"
    if len(layout.shards) == 1:
        where = device_names(layout.shards)
    elif not layout.sharded_axes and not facts.unreduced:
        where = f"replicated ×{layout.copies}"
    elif isinstance(facts.sharding, NamedSharding):
        where = spec_text(facts.sharding.spec)
    else:
        where = "×".join(map(str, layout.parts)) + " tiles"
    if facts.batch_axes:
        where += f" as a batch {facts.batch_shape}"
    return where + layout.locality
