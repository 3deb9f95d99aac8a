"""Each of a program's figures as a roll-up. None stands for one that was not measured."""

from collections import defaultdict
from typing import NamedTuple

from jpviz._analysis.parallel.communication import sent_bytes
from jpviz._analysis.roofline import Bound, Roofline
from jpviz._ir import Graph, Overlay, path_of, place_of
from jpviz._ir.cache import per_graph
from jpviz._ir.device import Device
from jpviz._ir.index import index_of
from jpviz._report.breakdown import By
from jpviz._report.rollup import Rollup


@per_graph
def seconds(graph: Graph) -> Rollup | None:
    if graph.profile is not None:
        unplaced = (
            graph.profile.unplaced_seconds if graph.profile.kernels else graph.profile.run_seconds
        )
        return Rollup(graph, {**graph.profile.seconds_by_place(), "": unplaced})
    saved = _saved_overlay(graph, "time")
    return Rollup(graph, _own_amounts(graph, saved)) if saved and saved.amounts else None


@per_graph
def communication(graph: Graph) -> Rollup | None:
    """The bytes that each device sends."""
    sent = _sent_bytes(graph)
    return None if sent is None else Rollup(graph, sent, per_device=True)


def _sent_bytes(graph: Graph) -> dict[str, float | None] | None:
    """Bytes sent, by place; None for an uncompiled program that writes no collective."""
    if (saved := _saved_overlay(graph, "communication")) is not None:
        return {**sent_bytes(graph), **_own_amounts(graph, saved)}
    return sent_bytes(graph) or (None if graph.compiled is None else {})


class LeastTime(NamedTuple):
    seconds: Rollup
    by_bound: dict[Bound, Rollup]
    nbytes: Rollup
    """What the kernels read and write."""
    main_rate: float
    """The peak FLOP/s at which most of the arithmetic runs."""

    def bound(self, by: By, name: str) -> Bound:
        """The bound that sets most of a row's time. Only transfers can be unplaced."""
        times = {bound: part.by(by).get(name) for bound, part in self.by_bound.items()}
        known = {bound: entry.amount for bound, entry in times.items() if entry is not None}
        return max(known, key=known.__getitem__, default="communication")


@per_graph
def least_time(graph: Graph) -> LeastTime | None:
    device = graph.device
    if device is None:
        return None
    roofline = Roofline(graph, device)
    figures = roofline.by_place.items()
    parts: dict[Bound, dict[str, float | None]] = {
        "compute": {place: least and least.compute_seconds for place, least in figures},
        "memory": {place: least and least.memory_seconds for place, least in figures},
        "communication": _sending_seconds(graph, device),
    }
    whole: dict[str, float | None] = {}
    for part in parts.values():
        for place, amount in part.items():
            known = whole.get(place, 0)
            whole[place] = None if amount is None or known is None else known + amount
    rates = roofline.flops_by_rate
    return LeastTime(
        Rollup(graph, whole, per_device=True),
        {bound: Rollup(graph, part, per_device=True) for bound, part in parts.items()},
        Rollup(graph, {place: least and least.nbytes for place, least in figures}, per_device=True),
        max(rates, key=rates.__getitem__, default=max(device.flops_per_second.values())),
    )


def _sending_seconds(graph: Graph, device: Device) -> dict[str, float | None]:
    link = device.link_bytes_per_second
    return {
        place: None if sent is None or link is None else sent / link
        for place, sent in (_sent_bytes(graph) or {}).items()
        if sent != 0
    }


def _saved_overlay(graph: Graph, name: str) -> Overlay | None:
    """The finished overlay that a file of format version 1 has in place of records."""
    return next((overlay for overlay in graph.overlays if overlay.name == name), None)


def _own_amounts(graph: Graph, overlay: Overlay) -> dict[str, float | None]:
    """An overlay's amounts at paths, over all trips, and less what each operation's bodies hold."""
    own: dict[str, float] = defaultdict(float)
    for place, amount in overlay.amounts.items():
        if amount and (path := path_of(place)):
            whole = amount * index_of(graph).trips(path) if overlay.per_trip else amount
            own[place] += whole
            if len(path) > 2:
                own[place_of(path[:-2])] -= whole
    rounding = 1e-9 * max(own.values(), default=0)
    return {"": overlay.unplaced, **{p: a for p, a in own.items() if abs(a) > rounding}}
