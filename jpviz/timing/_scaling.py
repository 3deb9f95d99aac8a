"""The figures of a scaling study: which rows form a line, and their speed-up and efficiency."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Literal, TypeVar

from jpviz._format import counted
from jpviz.timing._row import SIZES, TIMES, Row, shape_text, volume_text
from jpviz.timing._select import decomposed_as, equal_to, listed, notes, select, sized
from jpviz.timing._tables import Files, load

View = Literal["strong", "weak", "size"]
Entry = tuple[str, Row]  # A file's name and one of its rows.
Item = TypeVar("Item")

STRATEGIES = ("plot_fastest", "plot_all", "slab_yz", "slab_xy", "pencils")
_SHORT_SCALINGS = {"s": "strong", "w": "weak", "wf": "weakfixed", "d": "data", "g": "gpus"}


@dataclasses.dataclass(frozen=True)
class Point:
    """One row's place in a scaling plot.

    `value` is the row's `column`, and `ideal` what perfect scaling would make it. `speedup` and
    `efficiency` compare it with the best run on the fewest devices; they are None for memory.
    """

    view: View
    panel: str
    file: str
    column: str
    strategy: str
    row: Row
    value: float
    ideal: float
    speedup: float | None
    efficiency: float | None


def scaling_points(
    csv_files: Files,
    scaling: str = "strong",
    *,
    columns: str | Sequence[str] = "mean_time",
    devices: int | Sequence[int] | None = None,
    sizes: int | str | Sequence[int | str] | None = None,
    functions: str | Sequence[str] | None = None,
    precisions: str | Sequence[str] | None = None,
    backends: str | Sequence[str] | None = None,
    pdims: str | Sequence[str] | None = None,
    pdims_strategy: str | Sequence[str] = "plot_fastest",
    cube_notation: bool = True,
) -> list[Point]:
    """The points that `plot_scaling` draws. Every filter defaults to all rows.

    `scaling` is "strong" (a panel per size, against devices), "weak" (a panel per size per
    device, against devices) or "gpus" (a panel per device count, against size).
    """
    scaling = _SHORT_SCALINGS.get(scaling.lower(), scaling.lower())
    choices("scaling", scaling, _SHORT_SCALINGS.values())
    names = ["std_time" if name == "std_div" else name for name in listed(columns)]
    names = choices("column", names, TIMES + SIZES)
    if len({name in TIMES for name in names}) > 1:
        raise ValueError("times and memory sizes cannot share a plot")
    strategies = choices("decomposition strategy", pdims_strategy, STRATEGIES)
    size_filter = sized(sizes, bare_is_x=scaling not in ("data", "gpus"))
    filters = {
        "functions": equal_to("function", functions),
        "precisions": equal_to("precision", precisions),
        "backends": equal_to("backend", backends),
        "device counts": equal_to("devices", devices),
        "decompositions": decomposed_as(pdims),
        "sizes": size_filter,
    }
    entries = select(load(csv_files), filters)
    per_device = next(iter(size_filter), "").startswith("local_")
    view, panels = _panels(entries, scaling, per_device, cube_notation)
    points = [
        point
        for panel, members in panels.items()
        for family in grouped(
            members, lambda e: (e[0], e[1].function, e[1].precision, e[1].backend)
        )
        for column in names
        for point in _family_points(view, panel, family, column, strategies)
    ]
    _check_coverage(points, [row for _, row in entries], names)
    return _by_device_count(points) if view == "size" else points


def choices(what: str, given: Any, known: Iterable[str]) -> list[str]:
    values, known = list(dict.fromkeys(listed(given))), list(known)
    for value in values or [None]:
        if value not in known:
            raise ValueError(f"unknown {what} {value!r}; choose from {', '.join(known)}")
    return values


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def line_of(point: Point) -> tuple[str, ...]:
    """The key by which points are grouped into lines."""
    row = point.row
    return point.file, row.function, point.column, row.precision, row.backend, point.strategy


def _panels(
    entries: list[Entry], scaling: str, per_device: bool, cubes: bool
) -> tuple[View, dict[str, list[Entry]]]:
    if scaling == "weak" or (scaling == "data" and per_device):
        if panels := _weak_panels(entries, per_device, cubes):
            return "weak", panels
        notes.warning(
            "no two device counts have the same size per device, so this is not weak scaling: "
            "showing each device count against size instead"
        )
    by_volume = sorted(entries, key=lambda entry: entry[1].volume)
    shapes = grouped(by_volume, lambda entry: shape_text(entry[1]))
    view: View = "strong" if scaling in ("strong", "data") else "size"
    return view, {f"Size {shape_text(group[0][1], cubes)}": group for group in shapes}


def _weak_panels(entries: list[Entry], keep_all: bool, cubes: bool) -> dict[str, list[Entry]]:
    # 4,096 elements of a matrix or a vector are no 16³.
    cubes = cubes and any(min(row.x, row.y, row.z) > 1 for _, row in entries)
    by_load = sorted(entries, key=lambda entry: entry[1].local_volume)
    panels = {
        f"{volume_text(group[0][1].local_volume, cubes)} elements per device": group
        for group in grouped(by_load, lambda entry: entry[1].local_volume)
        if keep_all or len({row.devices for _, row in group}) > 1
    }
    if keep_all or sum(map(len, panels.values())) == len(entries):
        return panels
    # A cube cannot double, so a study may only approximate one size per device.
    counts, volumes = zip(*sorted({(row.devices, row.volume) for _, row in entries}))
    if len(set(counts)) == len(counts) > 1 and list(volumes) == sorted(set(volumes)):
        least, most = (volume_text(by_load[end][1].local_volume, cubes) for end in (0, -1))
        return {f"{least} to {most} elements per device": entries}
    if panels:
        left_out = counted(len(entries) - sum(map(len, panels.values())), "row")
        notes.warning(f"left out {left_out} whose size per device no other device count has")
    return panels


def _family_points(
    view: View, panel: str, family: list[Entry], column: str, strategies: list[str]
) -> list[Point]:
    """The points of one file, function, precision and backend in one panel."""
    rows = [row for _, row in family if getattr(row, column) is not None]
    rows.sort(key=lambda row: (row.devices, getattr(row, column)))
    if not rows:
        return []
    base = getattr(rows[0], column)

    def point(row: Row, strategy: str) -> Point:
        value, more = getattr(row, column), row.devices / rows[0].devices
        ideal = base if view == "weak" else base / more
        speedup = efficiency = None
        if column in TIMES and base and value:
            speedup = base / value * (more if view == "weak" else 1)
            efficiency = speedup / more
        file = family[0][0]
        return Point(view, panel, file, column, strategy, row, value, ideal, speedup, efficiency)

    points = []
    for strategy in strategies:
        if strategy == "plot_all":
            points += [point(row, _decomposition_line(row)) for row in rows]
        else:
            kept = [row for row in rows if strategy in ("plot_fastest", _decomposition_kind(row))]
            points += [point(best, strategy) for best, *_ in grouped(kept, lambda r: r.devices)]
    return points


def _decomposition_kind(row: Row) -> str:
    if (row.px > 1) == (row.py > 1):
        return "pencils"
    return "slab_yz" if row.px > 1 else "slab_xy"


def _decomposition_line(row: Row) -> str:
    """The name of the line that joins the decompositions growing along one axis."""
    return "N×1" if row.py == 1 else f"{row.px}×N"


def _check_coverage(points: list[Point], rows: list[Row], columns: list[str]) -> None:
    measured = [
        name for name in TIMES + SIZES if any(getattr(row, name) is not None for row in rows)
    ]
    if missing := [name for name in columns if name not in measured]:
        message = f"these rows have no {', '.join(missing)}; they have {', '.join(measured)}"
        if not points:
            raise ValueError(message)
        notes.warning(message)
    if not points:
        kinds = ", ".join(sorted(set(map(_decomposition_kind, rows))))
        raise ValueError(f"nothing matches the decomposition strategy; these rows are {kinds}")


def _by_device_count(points: list[Point]) -> list[Point]:
    """Strong scaling's points, regrouped; the ideal is now in proportion to the size."""
    ordered = sorted(points, key=lambda point: (point.row.devices, point.row.volume))
    return [
        dataclasses.replace(
            point,
            panel=counted(point.row.devices, "device"),
            ideal=line[0].value * point.row.volume / line[0].row.volume,
        )
        for line in grouped(ordered, lambda point: (point.row.devices, line_of(point)))
        for point in line
    ]
