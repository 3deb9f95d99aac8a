"""Tables of the live arrays, and of a device's allocator."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
from rich.text import Text

from jpviz._format import size
from jpviz._jax.compat import local_shards
from jpviz.arrays._console import show, table, text
from jpviz.arrays._facts import Facts, facts_of
from jpviz.arrays._labels import label_of
from jpviz.arrays._layout import device_names

_SMALL_BYTES = 3 * 1024


class _Row(NamedTuple):
    nbytes: int
    shape: str
    dtype: str = ""
    sharded: str = ""
    label: str = ""


def print_array_stats(hide_small_arrays: bool = False) -> None:
    """Print the live JAX arrays of this process, largest first, with their size per device.

    `hide_small_arrays` merges the unlabelled arrays under 3 KiB into one row.
    """
    arrays, loads = _live_arrays()
    rows = _rows(arrays, hide_small_arrays)
    headers = ["size", "shape", "dtype"]
    if jax.device_count() > 1:
        headers.append("sharded")
    if any(row.label for row in rows):
        headers.append("label")
    result = table("allocated jax arrays", headers, numeric={"size"})
    for row in rows:
        result.add_row(size(row.nbytes), *(text(getattr(row, key)) for key in headers[1:]))
    result.add_section()
    result.add_row(size(max(loads.values(), default=0)), "total", style="bold")
    if len(loads) > 1:
        together = f"{size(loads.total())} on all {len(loads)} local devices"
        result.caption = Text(f"total: on the fullest device\n{together}")
    show(result)


def _live_arrays() -> tuple[list[tuple[Facts, str]], Counter[Any]]:
    """Each array with its label, and the bytes on each device.

    JAX also lists views: the shards of an array that was printed or indexed, say. A buffer
    counts once, and a view gets a row only if it has a label.
    """
    live = [array for array in jax.live_arrays() if not array.is_deleted()]
    live.sort(key=lambda array: (-len(array.sharding.device_set), not label_of(array)))
    arrays = []
    seen: set[Hashable] = set()
    loads: Counter[Any] = Counter()
    for array in live:
        facts, label, buffers = facts_of(array), label_of(array), _buffers(array)
        fresh = buffers - seen
        seen |= fresh
        loads.update(dict.fromkeys((device for device, _ in fresh), facts.device_bytes))
        if fresh or label:
            arrays.append((facts, label))
    return arrays, loads


def _buffers(array: Any) -> set[tuple[Any, Hashable]]:
    if array.size:
        try:
            shards = local_shards(array)
            return {(shard.device, shard.unsafe_buffer_pointer()) for shard in shards}
        except (jax.errors.JaxRuntimeError, NotImplementedError):
            pass  # This backend hides its addresses: take the buffers to be the array's own.
    return {(device, (id(array),)) for device in array.sharding.addressable_devices}


def _rows(arrays: list[tuple[Facts, str]], hide_small: bool) -> list[_Row]:
    rows, small = [], []
    scalars: dict[str, list[int]] = {}
    for facts, label in arrays:
        nbytes, dtype = facts.device_bytes, str(facts.dtype)
        if not label and hide_small and nbytes < _SMALL_BYTES:
            small.append(nbytes)
        elif not label and not facts.shape:
            scalars.setdefault(dtype, []).append(nbytes)
        else:
            rows.append(_Row(nbytes, str(facts.shape), dtype, _sharded(facts), label))
    rows += [_Row(sum(sizes), f"{len(sizes)}×s", dtype) for dtype, sizes in scalars.items()]
    rows.sort(key=lambda row: (-row.nbytes, row))
    return rows + ([_Row(sum(small), f"{len(small)} small arrays")] if small else [])


def _sharded(facts: Facts) -> str:
    layout = facts.layout
    assert layout is not None
    if layout.sharded_axes:
        where = f"✔ ({size(facts.nbytes)} total)"
    elif layout.copies > 1:
        where = f"{'unreduced' if facts.unreduced else 'replicated'} ×{layout.copies}"
    else:
        where = f"only on {device_names(layout.shards)}"
    return where + layout.locality


def pretty_memory_stats(device: Any, override: Mapping[str, Any] | None = None) -> None:
    """Print the statistics of a device's allocator, or those in `override` in their place."""
    stats = override
    if stats is None:
        if not isinstance(device, jax.Device):
            raise TypeError(f"expected a device, such as jax.local_devices()[0], not {device!r}")
        if device.process_index != device.client.process_index():
            show(text(f"No memory stats for {device} (it is on process {device.process_index})"))
            return
        stats = device.memory_stats()
    if not stats:
        show(text(f"No memory stats for {device} (its backend keeps none)"))
        return
    title = f"Memory Stats of {device}"
    result = table(title, ["name", "size", "size (raw)"], numeric={"size", "size (raw)"})
    if "num_allocs" in stats:
        result.title = text(title, "bold") + "\n" + text(f"{stats['num_allocs']} allocs")
    for name, value in stats.items():
        if name != "num_allocs":
            is_amount = isinstance(value, int | float | np.number) and value >= 0
            in_bytes = is_amount and not name.startswith("num_")
            result.add_row(text(name), size(float(value)) if in_bytes else "", text(value))
    show(result)
