"""The `communication` overlay: what each device sends, where, and over which mesh axes."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jpviz._analysis.parallel.collectives import Collective, written
from jpviz._format import counted, size
from jpviz._ir import (
    Graph,
    Note,
    Op,
    Overlay,
    Path,
    Row,
    Table,
    Type,
    ops_along,
    place_of,
    shared_place,
    source_of,
)

_METHOD = (
    "Bytes that each device sends round a ring. For n devices that each start with B bytes: "
    "2B(n−1)/n for an all-reduce, B(n−1) for an all-gather, B(n−1)/n for a reduce-scatter or "
    "all-to-all, B for a permutation. A scan counts every trip, a while loop one, and a cond "
    "its heaviest branch."
)
_COLUMNS = ("collective", "over", "array", "each device sends", "runs", "operation", "source")
_FEW = 8

Axes = tuple[str, ...]


class Transfer(NamedTuple):
    """One array in a collective that the compiler added."""

    number: int
    """Of the collective, from 1. XLA may combine the transfers of several arrays into one."""
    kind: str
    axes: Axes
    """Empty if its devices do not lie along the axes of a known mesh."""
    devices: int | None
    array: Type
    """What each device has afterwards."""
    sent: float | None
    """Bytes, by each device, each time that it runs."""
    runs: int
    path: Path | None
    """The operation that caused it."""

    @property
    def total(self) -> float:
        return (self.sent or 0) * self.runs


class _Traffic(NamedTuple):
    by_axes: dict[Axes, float]
    unknown: bool = False
    open_ended: bool = False
    """Some of it is in a while loop."""

    @property
    def total(self) -> float:
        return sum(self.by_axes.values())


def communication_overlay(graph: Graph, added: Sequence[Transfer] | None = None) -> Overlay | None:
    """`added` is None if the program was not compiled."""
    collectives = written(graph)
    if not collectives and not added:
        return None
    amounts: dict[str, float | None] = {}
    partial: list[str] = []
    traffic = _written_traffic(graph, collectives, amounts, partial)
    traffic = _together([traffic, _added_traffic(graph, added or (), amounts, partial)])
    sites = _call_sites(graph)
    notes = {shared_place(c.body, c.at): _written_note(c) for c in collectives}
    by_path: dict[Path, list[Transfer]] = {}
    for transfer in sorted(added or (), key=lambda t: -t.total):
        if transfer.path is not None:
            by_path.setdefault(transfer.path, []).append(transfer)
    notes.update((place_of(path), _added_note(found)) for path, found in by_path.items())
    weights = {(*sites[c.body][0], c.at): (c.sent or 0) * sites[c.body][1] for c in collectives}
    weights |= {path: sum(t.total for t in found) for path, found in by_path.items()}
    reveal = sorted(weights, key=lambda path: -weights[path])
    if len(reveal) > _FEW:  # Opening a whole model down to each would leave nothing readable.
        reveal = [path for path in reveal[:_FEW] if weights[path] > traffic.total / _FEW]
    tables = (
        Table("By mesh axis", ("over", "each device sends"), _axis_rows(traffic)),
        Table("Written in the program", _COLUMNS, _written_rows(graph, collectives, sites)),
        Table("Added by the compiler", ("#", *_COLUMNS), _added_rows(graph, added or ())),
    )
    method = _METHOD + " What the compiler adds needs compiled=True." * (added is None)
    return Overlay(
        "communication", "Communication", _summary(traffic, added), method, "B",
        amounts=amounts, partial=tuple(dict.fromkeys(partial)), per_trip=True, notes=notes,
        reveal=tuple(map(place_of, reveal)), tables=tuple(t for t in tables if t.rows),
        unplaced=sum(t.total for t in added or () if t.path is None),
    )  # fmt: skip


def _trips(op: Op) -> int:
    length = op.param("length") if op.form == "scan" else 1
    return length if isinstance(length, int) else 1


def trips_around(graph: Graph, path: Path) -> int:
    """How often the scans that hold an operation run it."""
    return math.prod(_trips(op) for _, _, op in ops_along(graph, path)[:-1])


def _together(parts: Iterable[_Traffic], times: int = 1) -> _Traffic:
    by_axes: dict[Axes, float] = {}
    unknown = open_ended = False
    for part in parts:
        unknown, open_ended = unknown or part.unknown, open_ended or part.open_ended
        for axes, sent in part.by_axes.items():
            by_axes[axes] = by_axes.get(axes, 0) + sent * times
    return _Traffic(by_axes, unknown, open_ended)


def _of_regions(op: Op, regions: dict[int, _Traffic], times: int) -> _Traffic:
    if op.form == "solve":  # Its other bodies are kept only for differentiation.
        regions = {at: part for at, part in regions.items() if op.regions[at].title == "solve"}
    traffic = _together(regions.values(), times)
    if op.form == "cond":
        return traffic._replace(by_axes=max(regions.values(), key=lambda r: r.total).by_axes)
    symbolic = op.form == "scan" and not isinstance(op.param("length"), int)
    return traffic._replace(
        unknown=traffic.unknown or symbolic, open_ended=traffic.open_ended or op.form == "while"
    )


def _of_one(axes: Axes, sent: float | None, runs: int = 1) -> _Traffic:
    return _Traffic({}, True) if sent is None else _Traffic({axes: sent * runs})


def _written_traffic(
    graph: Graph,
    collectives: list[Collective],
    amounts: dict[str, float | None],
    partial: list[str],
) -> _Traffic:
    """The whole program's; also fills in each operation's amount."""
    own = {(c.body, c.at): _of_one(c.axes, c.sent) for c in collectives}
    of_body: dict[int, _Traffic] = {}
    for number, body in enumerate(graph.bodies):
        parts = []
        for at, op in enumerate(body.ops):
            inside = {n: of_body[r.body] for n, r in enumerate(op.regions) if r.body in of_body}
            traffic = _of_regions(op, inside, _trips(op)) if inside else own.get((number, at))
            if traffic is not None:
                parts.append(traffic)
                place = shared_place(number, at)
                amounts[place] = None if traffic.unknown and not inside else traffic.total
                partial += [place] * (traffic.unknown and bool(inside))
        if parts:
            of_body[number] = _together(parts)
    return of_body.get(len(graph.bodies) - 1, _Traffic({}))


def _added_traffic(
    graph: Graph, added: Sequence[Transfer], amounts: dict[str, float | None], partial: list[str]
) -> _Traffic:
    """Likewise. XLA moves transfers out of loops, so these count its runs, not the scans' trips."""
    own: dict[Path, list[_Traffic]] = {}
    for transfer in added:
        traffic = _of_one(transfer.axes, transfer.sent, transfer.runs)
        own.setdefault(transfer.path or (), []).append(traffic)
    paths = {path[:end] for path in own for end in range(1, len(path) + 1, 2)}
    inside: dict[Path, dict[int, _Traffic]] = {}
    whole = own.get((), [])
    for path in sorted(paths, key=lambda path: (-len(path), path)):
        parts = own.get(path, [])
        if path in inside:
            parts = [*parts, _of_regions(ops_along(graph, path)[-1][2], inside[path], 1)]
        traffic = _together(parts)
        amounts[place_of(path)] = traffic.total / (trips_around(graph, path) or 1)
        partial += [place_of(path)] * traffic.unknown
        if len(path) == 1:
            whole.append(traffic)
        else:
            regions = inside.setdefault(path[:-2], {})
            regions[path[-2]] = _together([regions.get(path[-2], _Traffic({})), traffic])
    return _together(whole)


def _call_sites(graph: Graph) -> dict[int, tuple[Path, int]]:
    """For each body: the first path that leads into it, and how often it runs."""
    sites: dict[int, tuple[Path, int]] = {len(graph.bodies) - 1: ((), 1)}
    for number in reversed(range(len(graph.bodies))):
        path, runs = sites[number]
        for at, op in enumerate(graph.bodies[number].ops):
            for n, region in enumerate(op.regions):
                first, before = sites.get(region.body) or ((*path, at, n), 0)
                sites[region.body] = min(first, (*path, at, n)), before + runs * _trips(op)
    return sites


def over(axes: Axes, devices: int | None = None) -> str:
    return "+".join(axes) or (counted(devices, "device") if devices else "other groups")


def _written_note(collective: Collective) -> Note:
    among = counted(collective.devices, "device") if collective.devices else "devices"
    sent = "an unknown amount" if collective.sent is None else size(collective.sent)
    text = f"{collective.kind} among {among} over {over(collective.axes)}: each sends {sent}"
    return Note(text, "" if collective.sent is None else f"sends {sent}")


def _added_note(transfers: list[Transfer]) -> Note:
    lines = [
        f"XLA adds {t.kind} → {t.array.text} over {over(t.axes, t.devices)}: "
        f"each device sends {size(t.sent)}" + f", {t.runs:,} times" * (t.runs != 1)
        for t in transfers
    ]
    names = Counter(f"{t.kind} over {over(t.axes, t.devices)}" for t in transfers)
    words = [name + f" ×{count}" * (count > 1) for name, count in names.items()]
    return Note("\n".join(lines), ", ".join(words[:2]) + ", …" * (len(words) > 2), "added")


def _by_weight(traffic: _Traffic) -> list[tuple[Axes, float]]:
    return sorted(traffic.by_axes.items(), key=lambda item: (-item[1], item[0]))


def _axis_rows(traffic: _Traffic) -> tuple[Row, ...]:
    return tuple(Row((over(axes), size(sent))) for axes, sent in _by_weight(traffic))


def _written_rows(
    graph: Graph, collectives: list[Collective], sites: dict[int, tuple[Path, int]]
) -> tuple[Row, ...]:
    rows = []
    for path, c in sorted(((*sites[c.body][0], c.at), c) for c in collectives):
        arrays = ", ".join(array.text for array in c.arrays[:3]) + ", …" * (len(c.arrays) > 3)
        cells = (c.kind, over(c.axes), arrays, size(c.sent), f"{sites[c.body][1]:,}")
        rows.append(Row((*cells, *_cause(graph, path)), place_of(path)))
    return tuple(rows)


def _added_rows(graph: Graph, added: Sequence[Transfer]) -> tuple[Row, ...]:
    rows = []
    for t in added:
        cells = (t.kind, over(t.axes, t.devices), t.array.text, size(t.sent), f"{t.runs:,}")
        rows.append(Row((str(t.number), *cells, *_cause(graph, t.path)), place_of(t.path or ())))
    return tuple(rows)


def _cause(graph: Graph, path: Path | None) -> tuple[str, str]:
    if path is None:
        return "not placed", ""
    return ops_along(graph, path)[-1][2].primitive, source_of(graph, path)


def _summary(traffic: _Traffic, added: Sequence[Transfer] | None) -> str:
    axes = _by_weight(traffic)
    amount = "at least " * traffic.unknown + size(traffic.total)
    text = f"each device sends {amount if axes or not traffic.unknown else 'an unknown amount'}"
    if len(axes) == 1 and axes[0][0]:
        text += f" over {over(axes[0][0])}"
    elif len(axes) > 1:
        text += f" ({', '.join(f'{size(sent)} over {over(name)}' for name, sent in axes)})"
    text += ", each while loop counted once" * traffic.open_ended
    if added is None:
        return text
    kinds = Counter({t.number: t.kind for t in added}.values())
    text += "; XLA adds " + (", ".join(counted(n, kind) for kind, n in kinds.items()) or "nothing")
    text += f", for {len(added):,} arrays" * (len(added) > kinds.total())
    lost = [t for t in added if t.path is None]
    if lost:
        sent = size(sum(t.total for t in lost))
        names = ", ".join(dict.fromkeys(t.kind for t in lost))
        text += f"; {counted(len(lost), 'transfer')} ({names}, {sent}) not placed"
    return text
