"""The `local` overlay: under `jax.distributed`, the shards of each input that this process has."""

from jpviz._format import counted
from jpviz._ir import Graph, Note, Overlay, Row, Table
from jpviz._ir.local import LocalShards

_MOST_LISTED = 4


def overlay(graph: Graph) -> Overlay | None:
    if graph.process is None:
        return None
    number, processes, inputs = graph.process
    notes = {shards.place: _note(shards) for shards in inputs}
    rows = tuple(
        Row((leaf.name, note.badge, note.text), f"in{at}")
        for at, leaf in enumerate(graph.inputs)
        if (note := notes.get(f"in{at}"))
    )
    summary = (
        f"process {number} of {processes}; {counted(len(inputs), 'input')} not fully addressable"
    )
    table = Table("Shards of this process", ("Input", "Devices", "Ranges"), rows)
    return Overlay("local", "Local shards", summary, notes=notes, tables=(table,))


def _note(shards: LocalShards) -> Note:
    shown, more = shards.ranges[:_MOST_LISTED], len(shards.ranges) - _MOST_LISTED
    text = ", ".join(f"[{', '.join(f'{a}:{b}' for a, b in shard)}]" for shard in shown)
    if more > 0:
        text += f" and {more} more"
    badge = f"{shards.local_devices} of {shards.devices} local"
    return Note(f"local shards {text}" if shown else "no local shards", badge)
