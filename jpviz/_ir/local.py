"""Under `jax.distributed`: the parts of the arguments that the drawing process holds."""

from typing import NamedTuple


class LocalShards(NamedTuple):
    """The local shards of one input that is not fully addressable."""

    place: str
    local_devices: int
    devices: int
    ranges: tuple[tuple[tuple[int, int], ...], ...]
    """For each distinct local shard, its start and stop in each dimension."""


class Process(NamedTuple):
    number: int
    processes: int
    inputs: tuple[LocalShards, ...]
