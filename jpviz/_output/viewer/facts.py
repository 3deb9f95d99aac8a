"""What the page reads only when asked: the details of operations, and overlays."""

import math
from typing import Any

from jpviz._format import printable, shorten
from jpviz._ir import Graph, Note, Overlay, Param, shared_place
from jpviz._output.viewer.columns import Strings, lists, or_none, table
from jpviz._view.paint import Painter

_LONGEST_PARAM = 2000


def details_data(graph: Graph) -> dict[str, Any]:
    strings = Strings()
    ops = [op for body in graph.bodies for op in body.ops]
    # Keyed by `repr`, since 1, 1.0 and True are equal.
    described = {repr(op.params): op.params for op in ops}
    params = {key: at for at, key in enumerate(described)}
    rows = [
        (
            strings[op.primitive],
            params[repr(op.params)],
            strings[", ".join(op.effects)],
            or_none(op.frame),
        )
        for op in ops
    ]
    frames = [
        (strings[f.file], f.line, strings[f.function], or_none(f.caller), f.library)
        for f in graph.frames
    ]
    return {
        "ops": table("primitive params effects frame", rows),
        "operands": lists([op.operands for op in ops]),
        "results": lists([op.results for op in ops]),
        "params": [[(name, _param(value)) for name, value in p] for p in described.values()],
        "frames": table("file line name caller library", frames),
        "sources": [
            (printable(file), [(n, printable(lines[n].expandtabs(4))) for n in sorted(lines)])
            for file, lines in graph.sources.items()
        ],
        "inputs": [printable(leaf.name) for leaf in graph.inputs],
        "outputs": [printable(leaf.name) for leaf in graph.outputs],
        "strings": strings.texts(),
    }


def _param(value: Param) -> str:
    return shorten(printable(str(value)), _LONGEST_PARAM)


def overlay_data(graph: Graph, overlay: Overlay) -> dict[str, Any]:
    painter = Painter(graph, overlay, ())
    notes: dict[Note, int] = {}
    numbers = [notes.setdefault(note, len(notes)) for note in overlay.notes.values()]
    return {
        "title": overlay.title,
        "summary": overlay.summary,
        "method": overlay.method,
        "unit": overlay.unit,
        "combine": overlay.combine,
        "total": _finite(painter.total) or 0,
        "legend": painter.legend(),
        "colours": list(painter.category_colours.items()),
        "amounts": (list(overlay.amounts), list(map(_finite, overlay.amounts.values()))),
        "categories": (list(overlay.categories), list(overlay.categories.values())),
        "notes": (list(overlay.notes), numbers),
        "texts": [note._asdict() for note in notes],
        "fadesResiduals": overlay.name != "memory",
        "partial": overlay.partial,
        "trips": _trips(graph) if overlay.per_trip else [],
        "tables": [shown._asdict() for shown in overlay.tables],
        "series": [(place, _finite(amount) or 0) for place, amount in overlay.series],
    }


def _finite(amount: float | None) -> float | None:
    return float(amount) if amount is not None and math.isfinite(amount) else None


def _trips(graph: Graph) -> list[tuple[str, int]]:
    """The length of each scan, by its shared place."""
    return [
        (shared_place(number, at), length)
        for number, body in enumerate(graph.bodies)
        for at, op in enumerate(body.ops)
        if op.form == "scan" and isinstance(length := op.param("length"), int)
    ]
