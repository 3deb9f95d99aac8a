"""The `resharding` finding: the compiler gathers a large array that was meant to stay split."""

from collections import defaultdict
from collections.abc import Iterator

from jpviz._analysis.parallel.resharding import Gather, unintended_gathers
from jpviz._format import size
from jpviz._ir import Finding, Graph, Type, path_of, source_of
from jpviz._report.xla import over

_ACTIVATION = (
    "Every device then holds it and works on it. Keep it split with "
    "jax.lax.with_sharding_constraint or out_shardings, or shard the operands alike."
)
_WEIGHT = (
    "The batch is not split over that axis, so this undoes the weight's sharding for nothing. "
    "Shard it along another dimension, or constrain the activations to match it."
)


def find(graph: Graph) -> Iterator[Finding]:
    """A finding for each line and type, so that a model's layers do not each repeat it."""
    alike: dict[tuple[str, Type, str], list[Gather]] = defaultdict(list)
    for gather in unintended_gathers(graph):
        transfer = gather.transfer
        source = source_of(graph, path_of(transfer.place) or ())
        alike[source, transfer.array, over(transfer.axes, transfer.devices)].append(gather)
    for (source, array, axes), gathers in alike.items():
        first = min(gathers, key=lambda gather: path_of(gather.transfer.place) or ())
        what = f"{first.name} {array.text}" if first.name and len(gathers) == 1 else array.text
        message = f"XLA gathers {what} ({size(array.nbytes)}) over {axes}"
        if first.is_whole:
            message += " onto every device"
        if (times := sum(gather.transfer.runs for gather in gathers)) > 1:
            message += f", {times:,} times"
        remedy = _WEIGHT if first.is_weight else _ACTIVATION
        yield Finding("resharding", message, source, remedy, first.transfer.place)
