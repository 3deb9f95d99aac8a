"""Under `jax.distributed`: which shards of each argument this process holds."""

from collections.abc import Sequence
from typing import Any

import jax

from jpviz._format import counted
from jpviz._ir import Graph, Note, Overlay, Row, Table

_MOST_LISTED = 4


def with_local_shards(graph: Graph, arguments: Sequence[Any]) -> Graph:
    """With the `local` overlay, if another process holds part of an argument."""
    notes, rows = {}, []
    for at, (leaf, argument) in enumerate(zip(graph.inputs, arguments)):
        if (note := _local_shards(argument)) is not None:
            notes[f"in{at}"] = note
            rows.append(Row((leaf.name, note.badge, note.text), f"in{at}"))
    if not notes:
        return graph
    summary = (
        f"process {jax.process_index()} of {jax.process_count()}; "
        f"{counted(len(notes), 'input')} not fully addressable"
    )
    table = Table("Shards of this process", ("Input", "Devices", "Ranges"), tuple(rows))
    overlay = Overlay("local", "Local shards", summary, notes=notes, tables=(table,))
    return graph._replace(overlays=(overlay, *graph.overlays))


def _local_shards(array: Any) -> Note | None:
    """None if this process has them all. It reads no data, and waits for no other process."""
    if isinstance(array, jax.core.Tracer):
        return None
    sharding: Any = getattr(array, "sharding", None)
    is_placed = isinstance(getattr(sharding, "mesh", None), jax.sharding.Mesh)
    if not is_placed or sharding.is_fully_addressable:
        return None
    indices = sharding.addressable_devices_indices_map(array.shape).values()
    shards = sorted(
        {tuple(part.indices(n)[:2] for part, n in zip(index, array.shape)) for index in indices}
    )
    listed = [f"[{', '.join(f'{a}:{b}' for a, b in shard)}]" for shard in shards[:_MOST_LISTED]]
    more = f" and {len(shards) - _MOST_LISTED} more" if len(shards) > _MOST_LISTED else ""
    text = f"local shards {', '.join(listed)}{more}" if shards else "no local shards"
    return Note(text, f"{len(indices)} of {len(sharding.device_set)} local")
