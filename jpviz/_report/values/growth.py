"""A carry that grows without bound, in words."""

from collections.abc import Iterator

from jpviz._analysis.values.growth import blow_ups
from jpviz._ir import Finding, Graph, place_of, source_of
from jpviz._ir.index import index_of
from jpviz._report.values import remedies, words

_EXPLODING_GRADIENT = "Clip the gradient, shorten the sequence, or make the recurrence contract."


def findings(graph: Graph) -> Iterator[Finding]:
    for found in blow_ups(graph):
        update, is_backward = found.carry.update, index_of(graph).phase(found.loop) == "backward"
        name = found.carry.name or ("A gradient" if is_backward else "A carry")
        rate = f"{found.rate:.2g}" if found.rate >= 1.1 else f"{found.rate:.5g}"
        message = (
            f"{name}{words.in_library(graph, update)} grows {rate} times in each iteration of the "
            f"loop{words.at(graph, found.loop)}, to {found.size:.2g} after {found.trips:,}"
            f"{', and then overflows' if found.overflows else ''}."
        )
        source = source_of(graph, update) or source_of(graph, found.loop)
        remedy = _EXPLODING_GRADIENT if is_backward else remedies.BLOW_UP
        yield Finding("blow_up", message, source, remedy, place_of(update), f"grows ×{rate}")
