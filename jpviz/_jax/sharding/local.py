"""Under `jax.distributed`: which shards of each argument this process holds."""

from collections.abc import Sequence
from typing import Any

import jax

from jpviz._ir.local import LocalShards, Process


def this_process(arguments: Sequence[Any]) -> Process | None:
    """This process's shards; None if it has all. It reads no data and waits for no other."""
    found = (_local_shards(f"in{at}", argument) for at, argument in enumerate(arguments))
    inputs = tuple(shards for shards in found if shards is not None)
    return Process(jax.process_index(), jax.process_count(), inputs) if inputs else None


def _local_shards(place: str, array: Any) -> LocalShards | None:
    if isinstance(array, jax.core.Tracer):
        return None
    sharding: Any = getattr(array, "sharding", None)
    is_placed = isinstance(getattr(sharding, "mesh", None), jax.sharding.Mesh)
    # The devices of a topology that is only compiled for belong to no process at all.
    if not is_placed or sharding.is_fully_addressable or jax.process_count() == 1:
        return None
    indices = sharding.addressable_devices_indices_map(array.shape).values()
    ranges = {
        tuple(part.indices(n)[:2] for part, n in zip(index, array.shape)) for index in indices
    }
    return LocalShards(place, len(indices), len(sharding.device_set), tuple(sorted(ranges)))
