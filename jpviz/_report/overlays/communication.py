"""The `communication` overlay: what each device sends, where, and over which mesh axes."""

from collections import Counter, defaultdict

from jpviz._analysis.parallel.collectives import Collective, written
from jpviz._analysis.parallel.communication import Traffic, added_transfers, sent_bytes, traffic_of
from jpviz._format import counted, size
from jpviz._ir import Graph, Note, Overlay, Row, Table, path_of, place_of, shared_place
from jpviz._ir.compiled import Compiled, Transfer
from jpviz._ir.index import index_of
from jpviz._report.rollup import Rollup
from jpviz._report.xla import cause_cells, listed, over

_METHOD = (
    "Bytes that each device sends round a ring. For n devices that each start with B bytes: "
    "2B(n−1)/n for an all-reduce, B(n−1) for an all-gather, B(n−1)/n for a reduce-scatter or "
    "all-to-all, B for a permutation. A scan counts every trip, a while loop one, and a cond "
    "its heaviest branch."
)
_COLUMNS = ("collective", "over", "array", "each device sends", "runs", "operation", "source")
_MOST_REVEALED = 8


def overlay(graph: Graph) -> Overlay | None:
    collectives, added = written(graph), added_transfers(graph)
    if not collectives and not added:
        return None
    traffic = traffic_of(graph)
    by_place: dict[str, list[Transfer]] = defaultdict(list)
    for transfer in sorted(added, key=lambda transfer: -transfer.total_bytes):
        if transfer.place:
            by_place[transfer.place].append(transfer)
    notes = {shared_place(found.body, found.at): _written_note(found) for found in collectives}
    notes.update((place, _added_note(found)) for place, found in by_place.items())
    axis_rows = tuple(Row((over(axes), size(sent))) for axes, sent in _ranked_axes(traffic))
    tables = (
        Table("By mesh axis", ("over", "each device sends"), axis_rows),
        Table("Written in the program", _COLUMNS, _written_rows(graph)),
        Table(
            "Added by the compiler", ("#", *_COLUMNS), tuple(_added_row(graph, t) for t in added)
        ),
    )
    summary, method = _summary(traffic), _METHOD
    if graph.compiled is None:
        method += " What the compiler adds needs compiled=True."
    else:
        summary += _added_summary(graph.compiled)
    blank = Overlay(
        "communication",
        "Communication",
        summary,
        method,
        "B",
        notes=notes,
        reveal=_heaviest(graph, by_place, traffic.total),
        tables=tuple(table for table in tables if table.rows),
    )
    return Rollup(graph, sent_bytes(graph), per_device=True).onto(blank)


def _heaviest(graph: Graph, added: dict[str, list[Transfer]], total: float) -> tuple[str, ...]:
    index = index_of(graph)
    sent = {
        place_of(index.first_path(found.body, found.at)): (found.sent or 0) * index.runs(found.body)
        for found in written(graph)
    }
    sent |= {place: sum(t.total_bytes for t in found) for place, found in added.items()}
    places = sorted(sent, key=lambda place: -sent[place])
    if len(places) <= _MOST_REVEALED:
        return tuple(places)
    # Opening a whole model down to each would leave nothing readable.
    return tuple(place for place in places[:_MOST_REVEALED] if sent[place] > total / _MOST_REVEALED)


def _written_note(collective: Collective) -> Note:
    among = counted(collective.devices, "device") if collective.devices else "devices"
    sent = "an unknown amount" if collective.sent is None else size(collective.sent)
    text = f"{collective.kind} among {among} over {over(collective.axes)}: each sends {sent}"
    return Note(text, "" if collective.sent is None else f"sends {sent}")


def _added_note(transfers: list[Transfer]) -> Note:
    lines = [
        f"XLA adds {t.kind} → {t.array.text} over {over(t.axes, t.devices)}: "
        f"each device sends {size(t.sent_bytes)}" + ("" if t.runs == 1 else f", {t.runs:,} times")
        for t in transfers
    ]
    badge = listed((f"{t.kind} over {over(t.axes, t.devices)}" for t in transfers), 2)
    return Note("\n".join(lines), badge, "added")


def _ranked_axes(traffic: Traffic) -> list[tuple[tuple[str, ...], float]]:
    return sorted(traffic.by_axes.items(), key=lambda item: (-item[1], item[0]))


def _written_rows(graph: Graph) -> tuple[Row, ...]:
    index, rows = index_of(graph), []
    for path, found in sorted((index.first_path(c.body, c.at), c) for c in written(graph)):
        arrays = listed((array.text for array in found.arrays), 3)
        cells = (found.kind, over(found.axes), arrays, size(found.sent))
        runs = f"{index.runs(found.body):,}"
        rows.append(Row((*cells, runs, *cause_cells(graph, path)), place_of(path)))
    return tuple(rows)


def _added_row(graph: Graph, transfer: Transfer) -> Row:
    what = (str(transfer.number), transfer.kind, over(transfer.axes, transfer.devices))
    figures = (transfer.array.text, size(transfer.sent_bytes), f"{transfer.runs:,}")
    return Row((*what, *figures, *cause_cells(graph, path_of(transfer.place))), transfer.place)


def _summary(traffic: Traffic) -> str:
    axes, amount = _ranked_axes(traffic), size(traffic.total)
    if traffic.is_partial:
        amount = f"at least {amount}" if axes else "an unknown amount"
    text = f"each device sends {amount}"
    if len(axes) == 1 and axes[0][0]:
        text += f" over {over(axes[0][0])}"
    elif len(axes) > 1:
        text += f" ({', '.join(f'{size(sent)} over {over(name)}' for name, sent in axes)})"
    return f"{text}, each while loop counted once" if traffic.has_open_loop else text


def _added_summary(compiled: Compiled) -> str:
    added = compiled.transfers
    kinds = Counter({transfer.number: transfer.kind for transfer in added}.values())
    text = "; XLA adds " + (", ".join(counted(n, kind) for kind, n in kinds.items()) or "nothing")
    if len(added) > kinds.total():
        text += f", for {len(added):,} arrays"
    if lost := [transfer for transfer in added if not transfer.place]:
        sent = size(sum(transfer.total_bytes for transfer in lost))
        names = ", ".join(dict.fromkeys(transfer.kind for transfer in lost))
        text += f"; {counted(len(lost), 'transfer')} ({names}, {sent}) not placed"
    if widened := next((transfer for transfer in added if transfer.widened_to), None):
        text += f"; {widened.array.dtype} is counted as such, though the CPU sends it as "
        text += widened.widened_to
    return text
