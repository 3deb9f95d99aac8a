"""The `roofline` overlay: the least time on a device, and what bounds it."""

from jpviz._analysis.cost import live_flops
from jpviz._analysis.memory import device_estimate, needed_bytes
from jpviz._analysis.per_device import per_device_of
from jpviz._format import quantity, size
from jpviz._ir import Graph, Overlay, Row, Table, place_of
from jpviz._ir.device import Device
from jpviz._ir.overlay import Axis, Curve, Plot, Point
from jpviz._report import measures
from jpviz._report.cost import assumptions
from jpviz._report.measures import LeastTime
from jpviz._report.rollup import MOST_ROWS, Rollup

_METHOD = (
    "Each kernel takes the longer of its arithmetic at the peak rate and its reads and writes at "
    "the peak bandwidth. A product is a kernel of its own; connected elementwise operations and "
    "reductions are one. Launches and caches are left out, and communication is not overlapped."
)
_DEFAULT_GPU_FRACTION = 0.75
"""The default of XLA_PYTHON_CLIENT_MEM_FRACTION."""


def overlay(graph: Graph) -> Overlay | None:
    least, device = measures.least_time(graph), graph.device
    if least is None or device is None:
        return None
    summary = f"{_summary(graph, least)}; {_memory_use(graph, device)}"
    blank = Overlay("roofline", f"Least time on {device.name}", summary, _METHOD, "s")
    filled = least.seconds.onto(blank)
    parts = {bound: part.onto(blank).amounts for bound, part in least.by_bound.items()}
    categories = {
        place: max(parts, key=lambda bound: parts[bound].get(place) or 0) + "-bound"
        for place, amount in filled.amounts.items()
        if amount
    }
    tables = (_by_line(least), _figures(device))
    return filled._replace(
        categories=categories,
        tables=tuple(table for table in tables if table.rows),
        plots=_plots(graph, device, least),
    )


def _summary(graph: Graph, least: LeastTime) -> str:
    total = least.seconds.total.amount
    times = {bound: part.total.amount for bound, part in least.by_bound.items()}
    ranked = sorted(filter(times.get, times), key=lambda bound: -times[bound])
    whole = sum(times.values())
    bounds = [f"{times[b] / whole:.0%} {b}-bound" for b in ranked if times[b] >= 0.005 * whole]
    parts = [quantity(total, "s") + (f" ({', '.join(bounds)})" if bounds else "")]
    parts += assumptions(graph, live_flops(graph, True), "FLOP")
    if least.by_bound["communication"].total.unknown:
        parts.append("without communication of unknown time")
    if per_device_of(graph).devices > 1 and graph.compiled is None and graph.mesh:
        parts.append("without any communication that XLA adds, which compiled=True shows")
    return ", ".join(parts)


def _memory_use(graph: Graph, device: Device) -> str:
    needed = needed_bytes(graph)
    about = "about" if device_estimate(graph).is_complete else "at least"
    text = f"needs {about} {size(needed)} of {size(device.memory_bytes)}"
    if device.is_gpu and _DEFAULT_GPU_FRACTION < needed / device.memory_bytes <= 1:
        text += f", over the {_DEFAULT_GPU_FRACTION:.0%} that JAX takes by default"
    return text


def _by_line(least: LeastTime) -> Table:
    table = least.seconds.table("line", "s")
    rows = (
        row._replace(cells=(*row.cells, least.bound("line", row.cells[0]))) for row in table.rows
    )
    return Table(table.title, (*table.columns, "Bound by"), tuple(rows))


def _figures(device: Device) -> Table:
    rows = [
        ("memory", quantity(device.memory_bytes, "B")),
        ("bandwidth", _bytes_per_second(device.bytes_per_second)),
        *((dtype, quantity(rate, "FLOP/s")) for dtype, rate in device.flops_per_second.items()),
    ]
    if device.link_bytes_per_second is not None:
        rows.append(("links", _bytes_per_second(device.link_bytes_per_second)))
    rows.append(("source", device.source or "as given"))
    return Table(device.name, ("Figure", "Peak"), tuple(map(Row, rows)))


def _bytes_per_second(rate: float) -> str:
    """In decimal units, as makers give it."""
    return f"{rate / 1e9:,.0f} GB/s"


def _plots(graph: Graph, device: Device, least: LeastTime) -> tuple[Plot, ...]:
    """The roofline plot, with a point for each of the slowest lines, as measured or as modelled."""
    measured = measures.seconds(graph)
    flops = Rollup.of_totals(graph, live_flops(graph, True)).by("line")
    moved = least.nbytes.by("line")
    timed = sorted((measured or least.seconds).by("line").items(), key=lambda p: -p[1].amount)
    points = tuple(
        Point(work / nbytes, work / time.amount, line, place_of(time.path))
        for line, time in timed[:MOST_ROWS]
        if time.amount > 0 and line in flops and line in moved
        if (work := flops[line].amount) and (nbytes := moved[line].amount)
    )
    if not points:
        return ()
    rate, bandwidth = least.main_rate, device.bytes_per_second
    ridge = rate / bandwidth
    xs = [ridge, *(point.x for point in points)]
    roof = tuple(Point(x, min(rate, x * bandwidth)) for x in (min(xs) / 2, ridge, max(xs) * 2))
    curves = (
        Curve("peak", roof),
        Curve("source lines, " + ("measured" if measured else "at best"), points, joined=False),
    )
    axes = Axis("Arithmetic intensity", "FLOP/B", log=True), Axis("Rate", "FLOP/s", log=True)
    return (Plot(f"Roofline of {device.name}", *axes, curves),)
