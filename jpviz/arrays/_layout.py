"""Which device holds which part of an array."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec, Sharding

from jpviz._jax.compat import partitions

Tile = tuple[int, ...]  # The number of the part along each axis.

_LISTED_DEVICES = 8


class Shard(NamedTuple):
    """A device and the tile that it holds."""

    platform: str
    id: int
    local: bool
    tile: Tile


@dataclass(frozen=True)
class Layout:
    shape: tuple[int, ...]
    parts: tuple[int, ...]
    shards: tuple[Shard, ...]

    @property
    def sharded_axes(self) -> list[int]:
        return [axis for axis, count in enumerate(self.parts) if count > 1]

    @property
    def shard_shape(self) -> tuple[int, ...]:
        """A shard's shape as allocated: XLA pads an axis that does not divide evenly."""
        return tuple(-(-length // count) for length, count in zip(self.shape, self.parts))

    @property
    def copies(self) -> int:
        return len(self.shards) // math.prod(self.parts)

    @property
    def local(self) -> list[Shard]:
        return [shard for shard in self.shards if shard.local]

    @property
    def spans_processes(self) -> bool:
        return not all(shard.local for shard in self.shards)

    @property
    def locality(self) -> str:
        """A suffix for tables: how many of the shards this process has, unless it has all."""
        return f", {len(self.local)} of {len(self.shards)} local" if self.spans_processes else ""

    def span(self, axis: int, part: int) -> str:
        step, length = self.shard_shape[axis], self.shape[axis]
        return f"{min(part * step, length)}:{min((part + 1) * step, length)}"


def device_names(shards: Sequence[Shard], star_local: bool = False) -> str:
    """As `CPU 0,1`; a long list becomes a range or is cut short."""
    shards = sorted(shards, key=lambda shard: shard.id)
    names = [f"{h.id}{'*' if star_local and h.local else ''}" for h in shards]
    if len(names) <= _LISTED_DEVICES:
        return f"{shards[0].platform} {','.join(names)}"
    unbroken = shards[-1].id - shards[0].id + 1 == len(shards)
    listed = f"{shards[0].id}-{shards[-1].id}"
    if not unbroken:
        listed = f"{shards[0].id},{shards[1].id},…,{shards[-1].id} ({len(shards)} in all)"
    star = "*" if star_local and any(shard.local for shard in shards) else ""
    return f"{shards[0].platform} {listed}{star}"


@lru_cache(maxsize=256)
def layout_of(sharding: Sharding, shape: tuple[int, ...]) -> Layout:
    if isinstance(sharding, NamedSharding):
        return _from_spec(sharding, shape)
    return _from_indices(sharding, shape)


def spec_entries(spec: Any) -> list[tuple[Any, ...]]:
    """The mesh axes that split each axis of an array."""
    unsplit = (None, PartitionSpec.UNCONSTRAINED)
    return [() if e in unsplit else e if isinstance(e, tuple) else (e,) for e in partitions(spec)]


def spec_text(spec: PartitionSpec) -> str:
    return repr(spec).replace("PartitionSpec(", "P(", 1).replace(",)", ")")


def _shards(sharding: Sharding, placed: Iterable[tuple[Any, Tile]]) -> tuple[Shard, ...]:
    local = sharding.addressable_devices
    return tuple(Shard(d.platform.upper(), d.id, d in local, tile) for d, tile in placed)


def _from_spec(sharding: NamedSharding, shape: tuple[int, ...]) -> Layout:
    """The layout of a spec, even for an uneven shape or an abstract mesh."""
    mesh, entries = sharding.mesh, spec_entries(sharding.spec)
    if any(entries[len(shape) :]):
        raise ValueError(f"{sharding.spec} shards more axes than the shape {shape} has")
    positions = dict(zip(mesh.axis_names, np.indices(mesh.axis_sizes).reshape(-1, mesh.size)))
    parts = [1] * len(shape)
    numbers = np.zeros((mesh.size, len(shape)), int)
    for axis, names in enumerate(entries):
        for name in names:
            parts[axis] *= mesh.shape[name]
            numbers[:, axis] = numbers[:, axis] * mesh.shape[name] + positions[name]
    tiles = [tuple(row) for row in numbers.tolist()]
    if isinstance(mesh, AbstractMesh):
        shards = tuple(Shard("device", index, True, tile) for index, tile in enumerate(tiles))
    else:
        shards = _shards(sharding, zip(mesh.devices.flat, tiles))
    return Layout(shape, tuple(parts), shards)


def _from_indices(sharding: Sharding, shape: tuple[int, ...]) -> Layout:
    try:
        indices: Any = sharding.devices_indices_map(shape)
    except ValueError:  # Uneven: ask about a shape that every tiling divides.
        indices = sharding.devices_indices_map((len(sharding.device_set),) * len(shape))
    starts = {
        device: [item.start or 0 if isinstance(item, slice) else item for item in index]
        for device, index in indices.items()
    }
    edges = [sorted(set(column)) for column in zip(*starts.values())]
    placed = (
        (device, tuple(edge.index(start) for edge, start in zip(edges, corner)))
        for device, corner in starts.items()
    )
    return Layout(shape, tuple(map(len, edges)), _shards(sharding, placed))
