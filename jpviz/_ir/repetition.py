"""How often one operation runs its bodies."""

import math
from typing import Any

from jpviz._ir.graph import Op, Region
from jpviz._ir.mesh import manual_axes, mesh_of, shard_count


def running_regions(op: Op) -> list[tuple[int, Region]]:
    """The regions that can run. A linear solve also holds some that only its derivative would."""
    if op.form == "opaque":
        return []
    return [(at, r) for at, r in enumerate(op.regions) if op.form != "solve" or r.title == "solve"]


def trips_of(op: Op) -> int | None:
    """A scan's length, None if that is symbolic. Anything else, even a while loop, counts as 1."""
    length = op.param("length") if op.form == "scan" else 1
    return length if isinstance(length, int) else None


def devices_of(op: Op) -> int:
    """How many devices run a mapped operation's body side by side."""
    if op.form != "mapped":
        return 1
    if isinstance(count := op.param("axis_size"), int):
        return count
    return shard_count(manual_axes(op), mesh_of(op))


def copies_of(op: Op) -> int | None:
    """The devices or grid points that each run the body; None for a grid set at run time."""
    grid: Any = op.param("grid", ()) if op.form == "kernel" else (devices_of(op),)
    return math.prod(grid) if all(isinstance(extent, int) for extent in grid) else None


def runs_of(op: Op, per_device: bool = False) -> int | None:
    """Trips times copies: how often one run of an operation runs its body."""
    trips = trips_of(op)
    copies = 1 if per_device and op.form == "mapped" else copies_of(op)
    return None if trips is None or copies is None else trips * copies
