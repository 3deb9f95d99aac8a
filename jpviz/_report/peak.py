"""How near measured time comes to the least that the device allows."""

from jpviz._format import quantity
from jpviz._ir import Graph, Note, Overlay, Path, group_place, ops_along, path_of, place_of
from jpviz._ir.index import index_of
from jpviz._report import measures


def percent_of_peak(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 else f"{share:.1%}"


def with_shares_of_peak(graph: Graph, timing: Overlay) -> Overlay:
    """The `time` overlay, with a note on each group and each operation that took any time."""
    least, measured = measures.least_time(graph), measures.seconds(graph)
    if least is None or measured is None or graph.device is None or not measured.total.amount:
        return timing
    notes = dict(timing.notes)
    for place, span in _timed_ranges(graph, timing).items():
        best, taken = least.seconds.of_range(*span).amount, measured.of_range(*span).amount
        if best and taken > 0:
            bound = max(least.by_bound, key=lambda name: least.by_bound[name].of_range(*span))
            badge = f"{percent_of_peak(best / taken)} of peak"
            text = f"{badge}: it is {bound}-bound, and could take {quantity(best, 's')}."
            known = notes.get(place, Note(""))
            badges = " · ".join(filter(None, (badge, known.badge)))
            notes[place] = known._replace(text=f"{text}\n{known.text}".strip(), badge=badges)
    share = percent_of_peak(least.seconds.total.amount / measured.total.amount)
    summary = f"{timing.summary}; {share} of the peak of {graph.device.name}"
    if any(op.form == "while" for body in graph.bodies for op in body.ops):
        summary += ", or more: each while loop's work is counted for one iteration"
    return timing._replace(summary=summary, notes=notes)


def _timed_ranges(graph: Graph, timing: Overlay) -> dict[str, tuple[Path, int, int]]:
    """By place: the region, start and stop of each timed operation and of the groups round it."""
    index, ranges = index_of(graph), {}
    for path in filter(None, map(path_of, timing.amounts)):
        region, (body, at, _) = path[:-1], ops_along(graph, path)[-1]
        ranges[place_of(path)] = (region, at, at + 1)
        number = index.group(body, at)
        while number is not None:
            group = graph.bodies[body].groups[number]
            ranges[group_place(region, number)] = (region, group.start, group.stop)
            number = group.parent
    return ranges
