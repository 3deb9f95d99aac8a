"""`too_big`: the program needs more memory than the device has."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from jpviz._format import size
from jpviz._ir import Finding, Graph, place_of, source_of
from jpviz._report.findings._wording import definition_of, joined

if TYPE_CHECKING:
    from jpviz._analysis.findings.too_big import Saving
    from jpviz._report.memory_tables import Alike

_MOST_ARRAYS = 3
_ADVICE = {
    "donate": "donate {} (saves {})",
    "checkpoint": "put jax.checkpoint round {} (saves up to {})",
    "checkpoint_line": "move the work at {} into a function under jax.checkpoint (saves up to {})",
    "shard": "shard {} across devices (saves {} or more on each)",
    "shrink": "make {} in pieces, as with jax.lax.map or a smaller batch (saves up to {})",
}


def find(graph: Graph) -> Iterator[Finding]:
    if graph.device is None:
        return
    # A plain picture has no use for the estimate, so it does not pay to import it.
    from jpviz._analysis.findings.too_big import excess_memory
    from jpviz._report.memory_tables import grouped, parts_text

    name, capacity = graph.device.name, graph.device.memory_bytes
    if (excess := excess_memory(graph, capacity)) is None:
        return
    needed, peak, savings = excess
    largest = map(_described, grouped(graph, peak.arrays)[:_MOST_ARRAYS])
    message = (
        f"The program needs about {size(needed)} on a device, {size(needed - capacity)} more than "
        f"the {size(capacity)} of the {name}. Alive at the peak: {parts_text(peak)}. "
        f"The largest: {'; '.join(largest)}."
    )
    source = source_of(graph, peak.path) or definition_of(graph)
    badge = f"{size(needed - capacity)} too big"
    yield Finding("too_big", message, source, _remedy(savings), place_of(peak.path), badge)


def _described(group: Alike) -> str:
    """`name (type, size)`, with the module or line of an array that is not an argument."""
    first, count = group.arrays[0], len(group.arrays)
    where = "/".join(group.module.split("/")[-2:]) or group.source
    name = f"{group.name} in {where}" if first.path and where else group.name
    types = first.type.text if count == 1 else f"{count:,} × {first.type.text}"
    return f"{name} ({types}, {size(group.nbytes)})"


def _remedy(savings: list[Saving]) -> str:
    advice = [_ADVICE[s.action].format(joined(s.names), size(s.nbytes)) for s in savings]
    if not advice:
        return "Use smaller arrays, a narrower dtype or more devices."
    return f"What would help most: {'; '.join(advice)}."
