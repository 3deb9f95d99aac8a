"""How near measured time comes to the least that the device allows."""

from jpviz._format import percent
from jpviz._ir import Graph, Overlay
from jpviz._report import measures


def with_shares_of_peak(graph: Graph, timing: Overlay) -> Overlay:
    """The `time` overlay, with each operation's least time as its floor."""
    least, measured = measures.least_time(graph), measures.seconds(graph)
    if least is None or measured is None or graph.device is None or not measured.total.amount:
        return timing
    share = percent(least.seconds.total.amount / measured.total.amount)
    summary = f"{timing.summary}; {share} of the peak of {graph.device.name}"
    if any(op.form == "while" for body in graph.bodies for op in body.ops):
        summary += ", or more: each while loop's work is counted for one iteration"
    floors = least.seconds.onto(timing._replace(per_trip=True)).amounts
    return timing._replace(
        summary=summary, floors={p: floor for p, floor in floors.items() if floor}
    )
